//! What a line says about a request.

use std::borrow::Cow;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Opens each file.
    Start,
    Decision,
    /// What became of an allowed request.
    Outcome,
    Checkpoint,
}

impl Kind {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Decision => "decision",
            Self::Outcome => "outcome",
            Self::Checkpoint => "checkpoint",
        }
    }
}

macro_rules! record {
    ($($(#[$doc:meta])* $field:ident: $kind:ty,)*) => {
        /// Never a credential, a query value or a body. What does not apply is left out.
        #[derive(Debug, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Record<'a> {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$kind>,)*
        }
    };
}

record! {
    /// `allow` or `block`; in an outcome also `fail`, for a request that no rule stopped.
    action: Cow<'a, str>,
    category: Cow<'a, str>,
    agent: Cow<'a, str>,
    tenant: Cow<'a, str>,
    actor: Cow<'a, str>,
    session: Cow<'a, str>,
    workflow: Cow<'a, str>,
    /// The operator's own, when the request's tag stands in `workflow`.
    session_workflow: Cow<'a, str>,
    entrance: Cow<'a, str>,
    method: Cow<'a, str>,
    scheme: Cow<'a, str>,
    host: Cow<'a, str>,
    port: u16,
    path: Cow<'a, str>,
    query_bytes: usize,
    integration: Cow<'a, str>,
    /// The cell of the destination matrix that allowed it.
    rule: Cow<'a, str>,
    irreversible: bool,
    policy: Cow<'a, str>,
    request_bytes: u64,
    body_digest: Cow<'a, str>,
    addresses: Cow<'a, [IpAddr]>,
    peer: IpAddr,
    status: u16,
    content_type: Cow<'a, str>,
    response_bytes: u64,
    /// Echoes of the key that were replaced.
    scrubbed: u64,
    millis: u64,
    reason: Cow<'a, str>,
    fix: Cow<'a, str>,
}
