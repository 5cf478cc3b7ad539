//! What a line says about a request.

use std::borrow::Cow;
use std::fmt;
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
    /// A person's verdict on a hold, or its expiry.
    Review,
    /// A session's start.
    Session,
    Revocation,
    Checkpoint,
}

impl Kind {
    pub(crate) fn named(name: &str) -> Option<Self> {
        [
            Self::Decision,
            Self::Outcome,
            Self::Review,
            Self::Session,
            Self::Revocation,
            Self::Checkpoint,
            Self::Start,
        ]
        .into_iter()
        .find(|kind| kind.as_str() == name)
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Decision => "decision",
            Self::Outcome => "outcome",
            Self::Review => "review",
            Self::Session => "session",
            Self::Revocation => "revocation",
            Self::Checkpoint => "checkpoint",
        }
    }
}

macro_rules! record {
    ($($(#[$doc:meta])* $field:ident: $kind:ty,)*) => {
        /// Never a credential, a query value, a body or a finding's value. What does not apply is left out.
        #[derive(Clone, Debug, Default, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Record<'a> {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$kind>,)*
        }

        impl Record<'_> {
            /// With whatever `earlier` has and this does not.
            pub fn or(self, earlier: Self) -> Self {
                Self { $($field: self.$field.or(earlier.$field),)* }
            }
        }
    };
}

/// The findings of one rule at one place.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub class: Cow<'static, str>,
    pub rule: Cow<'static, str>,
    #[serde(rename = "in")]
    pub place: String,
    /// Of a JSON or form body.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<String>,
    pub action: Cow<'static, str>,
    pub count: u64,
    /// The first one's, and only where the value could not be guessed from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// Which registered secret or canary it is, by where the operator keeps it. Not for an agent to see.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl Found {
    /// Where a link or an image that was taken out led.
    pub fn removed_host(&self) -> Option<&str> {
        self.place.split_once(':').filter(|_| self.class == "markup").map(|(_, host)| host)
    }

    /// What it is and where, without what was done about it.
    pub fn described(&self) -> String {
        let Self { class, rule, place, fields, count, name, .. } = self;
        let fields = if fields.is_empty() { String::new() } else { format!(" ({})", fields.join(", ")) };
        let times = if *count > 1 { format!(", {count} times") } else { String::new() };
        format!("{class} ({}) in {place}{fields}{times}", name.as_deref().unwrap_or(rule))
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.action, self.described())
    }
}

record! {
    /// `allow`, `redact`, `hold` or `block`; in an outcome also `fail`, for a request that no rule stopped.
    action: Cow<'a, str>,
    category: Cow<'a, str>,
    /// Finer than the category, and never told to the agent.
    cause: Cow<'a, str>,
    /// `critical` where a canary was found.
    severity: Cow<'a, str>,
    agent: Cow<'a, str>,
    tenant: Cow<'a, str>,
    actor: Cow<'a, str>,
    session: Cow<'a, str>,
    workflow: Cow<'a, str>,
    /// The operator's own, when the request's tag stands in `workflow`.
    session_workflow: Cow<'a, str>,
    /// In a session's start: any replica may serve it, so its lines can be in several records.
    replicated: bool,
    /// What the session has met so far.
    marks: Cow<'a, [Cow<'a, str>]>,
    entrance: Cow<'a, str>,
    purpose: Cow<'a, str>,
    /// How many redirects the broker followed to get here.
    hop: usize,
    method: Cow<'a, str>,
    scheme: Cow<'a, str>,
    host: Cow<'a, str>,
    port: u16,
    path: Cow<'a, str>,
    query_bytes: usize,
    /// The event whose answer first named this destination to the session.
    source: Cow<'a, str>,
    /// Of the destination that a tool call names, where that has a `source`.
    site: Cow<'a, str>,
    /// In a line about an answer or a message, the event of its request.
    answers: Cow<'a, str>,
    /// `open_web`, `integration`, `model`, `private_service` or `tool`.
    destination: Cow<'a, str>,
    integration: Cow<'a, str>,
    /// Of an MCP message. Those of a batch in one HTTP request are listed with commas, as are its tools.
    mcp_method: Cow<'a, str>,
    tool: Cow<'a, str>,
    /// The operator's rules that allowed it, or else the cell of the destination matrix; or the one that stopped it.
    rule: Cow<'a, str>,
    irreversible: bool,
    hold: Cow<'a, str>,
    /// The subset that a session was started with.
    integrations: Cow<'a, [String]>,
    /// Who approved or denied it, or started or revoked the session.
    reviewer: Cow<'a, str>,
    policy: Cow<'a, str>,
    request_bytes: u64,
    /// What the leak meter charged to the site or the integration.
    composed_bytes: u64,
    body_digest: Cow<'a, str>,
    findings: Cow<'a, [Found]>,
    evidence: Cow<'a, [crate::Piece]>,
    /// What rules and detectors in shadow would have done.
    shadow: Cow<'a, [crate::Shadow]>,
    /// The screen could not finish, and that was let pass.
    unchecked: bool,
    addresses: Cow<'a, [IpAddr]>,
    /// The origin's address; the parent proxy's, where only that knows the origin's.
    peer: IpAddr,
    /// The parent proxy that it was sent through.
    parent: Cow<'a, str>,
    status: u16,
    content_type: Cow<'a, str>,
    response_bytes: u64,
    /// Echoes of the key that were replaced.
    scrubbed: u64,
    millis: u64,
    /// Denials of callers with no session, just before this one, that have no line.
    left_out: u64,
    reason: Cow<'a, str>,
    fix: Cow<'a, str>,
    /// What `fix` says, as values. The request needs all of them.
    changes: Cow<'a, [crate::Fix]>,
}

impl Record<'_> {
    /// As a URL starts.
    pub fn origin(&self) -> Option<String> {
        Some(match (self.scheme.as_deref()?, self.host.as_deref()?, self.port?) {
            (scheme @ "https", host, 443) | (scheme @ "http", host, 80) => format!("{scheme}://{host}"),
            (scheme, host, port) => format!("{scheme}://{host}:{port}"),
        })
    }
}
