//! The decision: a pure function of the policy, the session and the request.

mod access;
mod addresses;
mod advice;
mod aws;
mod batch;
pub(crate) mod body_fields;
mod contents;
mod cookies;
mod credentials;
mod destination;
mod embeds;
pub(crate) mod github;
mod graphql;
mod headers;
mod key_names;
mod named;
mod previews;
mod refresh;
pub(crate) mod rules;
mod sequence;
mod slots;
mod streams;
mod terms;

pub(crate) use destination::withheld;
use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use addresses::{admit, admit_beside_parent};
use bytes::Bytes;
pub(crate) use contents::{Contents, inspect_refused, inspect_refused_here};
pub(crate) use destination::{kind_at, kind_of};
use exeat_inspect::Scanner;
use exeat_policy::{Agent, Endpoint, Integration, Metering, Policy, Scheme};
pub(crate) use graphql::aliases as graphql_aliases;
pub use headers::{MAX_HEADER_BYTES, MAX_HEADER_FIELDS};
pub(crate) use headers::{end_to_end, is_tracing, media_type, wants_websocket};
use http::uri::PathAndQuery;
use http::{HeaderMap, HeaderName};
pub(crate) use key_names::squeezed;
pub(crate) use refresh::no_login;
pub(crate) use slots::{Fill, attach_key};
pub(crate) use streams::{decide_stream, stream_route};
pub(crate) use terms::{Held, Hold, Marks, Matched, Terms};

use crate::Denial;
use crate::fairness::Turns;
use crate::given::Given;
use crate::intent::Intent;
use crate::model::Vault;
use crate::own::OwnAddresses;
use crate::payload::{Payload, check_length};

/// Why the catalog closes an operation.
const CLOSED: &str = "is closed, as it hands out a credential or can act for a stranger";

/// Everything besides the request that a decision depends on.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub policy: &'a Policy,
    pub agent: &'a Agent,
    pub claims: &'a BTreeMap<String, String>,
    pub marks: Marks,
    pub given: &'a Arc<Given>,
    pub vault: &'a Arc<Vault>,
    pub turns: &'a Arc<Turns>,
    pub own: &'a OwnAddresses,
    /// The policy's. An [`inspector`](Self::inspector) knows the session's own values too.
    pub scanner: &'a Arc<Scanner>,
}

#[derive(Clone, Copy)]
pub(crate) enum Route<'a> {
    OpenWeb,
    Bound {
        integration: &'a Integration,
        endpoint: &'a Endpoint,
    },
    /// A download that this integration redirected to. It is treated as the open web is.
    Redirect(&'a Integration),
    /// A URL that this integration named for an upload. Our key does not go there.
    Upload(&'a Integration),
}

impl<'a> Route<'a> {
    pub fn integration(self) -> Option<&'a Integration> {
        match self {
            Self::OpenWeb => None,
            Self::Bound { integration, .. } | Self::Redirect(integration) | Self::Upload(integration) => {
                Some(integration)
            }
        }
    }

    pub fn is_private(self) -> bool {
        self.integration().is_some_and(|integration| integration.private_addresses.is_some())
    }

    pub fn is_model(self) -> bool {
        self.integration().is_some_and(|integration| integration.handling.is_model)
    }

    /// Whether strangers can learn what is read here.
    pub fn is_metered(self) -> bool {
        self.is_open_web() || self.integration().is_some_and(|integration| integration.composed.is_some())
    }

    pub fn metering(self) -> Metering {
        if let Self::Bound { endpoint, .. } = self { endpoint.metering } else { Metering::Whole }
    }

    pub fn is_open_web(self) -> bool {
        matches!(self, Self::OpenWeb | Self::Redirect(_))
    }
}

/// Proof that all but a request's contents is allowed. Only `decide` makes one.
pub(crate) struct Cleared<'a> {
    leave: destination::Leave<'a>,
    outbound: Outbound,
    terms: Terms,
}

/// Proof that a request is allowed. Only inspecting a [`Cleared`] one makes it.
pub(crate) struct Decision<'a> {
    leave: destination::Leave<'a>,
    outbound: Outbound,
    contents: Contents,
    terms: Terms,
}

/// The request as it will leave, but for the key.
#[derive(Clone)]
pub(crate) struct Outbound {
    pub headers: HeaderMap,
    pub path_and_query: PathAndQuery,
    pub payload: Payload,
    /// Where the key goes, if the integration has one.
    pub fills: Vec<Fill>,
    /// What the agent chose, in headers that are otherwise an origin's or the gate's.
    pub own_parts: Vec<(HeaderName, Vec<u8>)>,
}

impl Outbound {
    pub fn of_body(body: Bytes) -> Self {
        Self {
            headers: HeaderMap::new(),
            path_and_query: PathAndQuery::from_static("/"),
            payload: body.into(),
            fills: Vec::new(),
            own_parts: Vec::new(),
        }
    }
}

pub(crate) fn decide<'a>(context: Context<'a>, intent: &Intent) -> Result<Cleared<'a>, Denial> {
    headers::check(intent)?;
    let leave = destination::decide(context, intent)?;
    let integration = leave.route.integration();
    clear(context, intent, leave).map_err(|denial| denial.at(integration))
}

fn clear<'a>(
    context: Context<'a>,
    intent: &Intent,
    mut leave: destination::Leave<'a>,
) -> Result<Cleared<'a>, Denial> {
    check_length(intent.payload.len(), &context.policy.limits)?;
    if intent.payload.is_pending() && leave.route.is_model() && !leave.route.is_open_web() {
        crate::content::check_prompt_length(intent.target.path(), intent.payload.len())?;
    }
    let mut outbound = Outbound {
        headers: headers::outbound(intent, leave.route)?,
        path_and_query: intent.target.path_and_query().clone(),
        payload: intent.payload.clone(),
        fills: Vec::new(),
        own_parts: Vec::new(),
    };
    if let Some(trailers) = &mut outbound.payload.trailers {
        // A server that adds trailers to the headers would frame or route the request anew.
        let is_harmless = |name: &_| ![http::header::CONTENT_LENGTH, http::header::HOST].contains(name);
        **trailers = end_to_end(std::mem::take(trailers), is_harmless);
    }
    credentials::sort_out(leave.route, intent, context.given, &mut outbound)?;
    aws::judge(&intent.head.method, &mut leave, &mut outbound)?;
    cookies::sort_out(leave.route, intent.target.host(), context.given, &mut outbound)?;
    if let Route::Bound { endpoint: &Endpoint { batch: Some(form), .. }, .. } = leave.route {
        let terms = batch::decide(context, intent, form, &mut leave, &mut outbound)?;
        return Ok(Cleared { leave, outbound, terms });
    }
    named::judge(context, intent, &mut leave, &outbound)?;
    let mut terms = rules::of_request(context, intent, &leave, &outbound)?;
    terms.hold_for(github::hold(intent, &leave, &outbound));
    let is_held = terms.hold.is_some();
    embeds::judge(context, intent, &leave, &outbound, is_held)
        .map_err(|denial| denial.with_shadow(&terms.shadow))?;
    let if_suspect = sequence::hold(context, &leave).map_err(|denial| denial.with_shadow(&terms.shadow))?;
    terms.hold_for(if_suspect);
    Ok(Cleared { leave, outbound, terms })
}

/// Whether the destination alone still allows this request: for what stays open after it.
pub(crate) fn confirm_destination<'a>(context: Context<'a>, intent: &Intent) -> Result<Route<'a>, Denial> {
    destination::decide(context, intent).map(|leave| leave.route)
}

impl<'a> Decision<'a> {
    pub fn route(&self) -> Route<'a> {
        self.leave.route
    }

    pub fn is_irreversible(&self) -> bool {
        self.leave.is_irreversible
    }

    pub fn is_read(&self) -> bool {
        self.leave.is_read
    }

    /// The cell of the destination matrix that allows the request.
    pub fn rule(&self) -> &'static str {
        match self.leave.route {
            Route::OpenWeb => "open web read",
            Route::Redirect(_) => "redirected download",
            Route::Upload(_) => "invited upload",
            Route::Bound { endpoint, .. } if matches!(endpoint.ports[..], [(Scheme::Tcp, _)]) => {
                "uninspected TCP"
            }
            Route::Bound { .. } if self.leave.is_read => "integration read",
            Route::Bound { .. } => "integration write",
        }
    }

    /// For what stops the request after all, with what its line is to say of this decision.
    pub fn overruled(&self, denial: Denial) -> Denial {
        denial.at(self.route().integration()).with_shadow(&self.terms.shadow)
    }

    pub fn terms_mut(&mut self) -> &mut Terms {
        &mut self.terms
    }

    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    pub fn outbound(&self) -> &Outbound {
        &self.outbound
    }

    pub fn headers_mut(&mut self) -> &mut HeaderMap {
        &mut self.outbound.headers
    }

    pub fn into_outbound(self) -> Outbound {
        self.outbound
    }
}
