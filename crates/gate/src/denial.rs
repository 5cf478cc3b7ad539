//! A refusal as a value: a stable category for the agent, and a private reason for the operator.

use std::time::Duration;

use bytes::Bytes;
use exeat_audit::{EventId, Fix, Found, Shadow};
pub(crate) use exeat_policy::quoted;
use exeat_policy::{Action, Integration, UrlError};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Cause;
use crate::holds::Ticket;

/// Outside the range that JSON-RPC and MCP reserve, where clients take -32001 for their own timeout.
const JSON_RPC_CODE: i32 = -31000;

macro_rules! categories {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Category {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Category {
            pub const NAMES: &[&str] = &[$($name),*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

categories! {
    InvalidRequest "invalid_request",
    Unauthenticated "unauthenticated",
    DestinationNotAllowed "destination_not_allowed",
    ResolutionFailed "resolution_failed",
    RedirectBlocked "redirect_blocked",
    CredentialNotAllowed "credential_not_allowed",
    ContentBlocked "content_blocked",
    NotAuthorized "not_authorized",
    RateLimited "rate_limited",
    BudgetExceeded "budget_exceeded",
    HeldForReview "held_for_review",
    RequestTooLarge "request_too_large",
    ResponseTooLarge "response_too_large",
    ResponseBlocked "response_blocked",
    DeadlineExceeded "deadline_exceeded",
    UpstreamFailed "upstream_failed",
    Unavailable "unavailable",
}

#[derive(Clone, Debug)]
pub struct Denial {
    pub category: Category,
    /// Set where it is finer than the category's own.
    pub(crate) cause: Option<Cause>,
    /// For the operator. It may name addresses, but never a credential or a query value.
    pub reason: String,
    /// The narrowest changes that would allow the request. It needs them all.
    pub fixes: Vec<Fix>,
    pub event: Option<EventId>,
    /// Something broke, and no rule was at work: trying again may help.
    pub is_failure: bool,
    /// It was a read, and its connection failed.
    pub(crate) may_be_retried: bool,
    pub(crate) caught: Option<Box<Caught>>,
}

/// What few denials have.
#[derive(Clone, Debug, Default)]
pub(crate) struct Caught {
    pub findings: Vec<Found>,
    pub ticket: Option<Ticket>,
    /// What the agent is told in place of the reason.
    pub told: Option<String>,
    pub git_report: Option<Bytes>,
    pub retry_after: Option<Duration>,
    pub integration: Option<String>,
    /// The operator's rule that denied, held or limited it.
    pub rule: Option<String>,
    pub shadow: Vec<Shadow>,
}

impl Denial {
    pub fn new(category: Category, reason: impl Into<String>) -> Self {
        let is_failure =
            matches!(category, Category::DeadlineExceeded | Category::UpstreamFailed | Category::Unavailable);
        Self {
            category,
            cause: None,
            reason: reason.into(),
            fixes: Vec::new(),
            event: None,
            is_failure,
            may_be_retried: false,
            caught: None,
        }
    }

    pub fn because(self, cause: Cause) -> Self {
        Self { cause: Some(cause), ..self }
    }

    pub fn cause(&self) -> Cause {
        let is_canary = |found: &Found| found.class == exeat_inspect::Class::Canary.as_str();
        match self.cause.unwrap_or(if self.is_failure { Cause::Failure } else { self.category.into() }) {
            Cause::Content if self.findings().iter().any(is_canary) => Cause::Canary,
            cause => cause,
        }
    }

    pub fn with_fix(self, fix: Fix) -> Self {
        self.with_fixes([fix])
    }

    pub(crate) fn with_fixes(self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        Self { fixes: fixes.into_iter().collect(), ..self }
    }

    /// Those that it has already stay.
    pub(crate) fn with_findings(mut self, findings: Vec<Found>) -> Self {
        if self.findings().is_empty() && !findings.is_empty() {
            self.caught.get_or_insert_default().findings = findings;
        }
        self
    }

    pub(crate) fn at(mut self, integration: Option<&Integration>) -> Self {
        if let Some(Integration { name, .. }) = integration {
            self.caught.get_or_insert_default().integration = Some(name.clone());
        }
        self
    }

    pub(crate) fn by_rule(mut self, rule: Option<&str>) -> Self {
        if let Some(rule) = rule {
            self.caught.get_or_insert_default().rule = Some(rule.into());
        }
        self
    }

    pub(crate) fn rule(&self) -> Option<&str> {
        self.caught.as_ref()?.rule.as_deref()
    }

    pub(crate) fn with_shadow(mut self, shadow: &[Shadow]) -> Self {
        if !shadow.is_empty() {
            self.caught.get_or_insert_default().shadow = shadow.into();
        }
        self
    }

    /// For the record and the operator only.
    pub fn shadow(&self) -> &[Shadow] {
        self.caught.as_ref().map_or(&[], |caught| &caught.shadow)
    }

    pub fn findings(&self) -> &[Found] {
        self.caught.as_ref().map_or(&[], |caught| &caught.findings)
    }

    pub(crate) fn with_ticket(mut self, ticket: Ticket) -> Self {
        self.caught.get_or_insert_default().ticket = Some(ticket);
        self
    }

    pub(crate) fn ticket(&self) -> Option<&Ticket> {
        self.caught.as_ref()?.ticket.as_ref()
    }

    /// The id of the request's hold.
    pub fn hold(&self) -> Option<&str> {
        self.ticket().map(|ticket| ticket.id.as_str())
    }

    /// Whether the request is to wait for a verdict before it gets this answer.
    pub fn waits(&self) -> bool {
        self.ticket().is_some_and(|ticket| !ticket.wait.is_zero())
    }

    /// For a push, the answer that makes git show the message. It goes with status 200.
    pub fn git_report(&self) -> Option<Bytes> {
        self.caught.as_ref()?.git_report.clone()
    }

    pub(crate) fn with_retry_after(mut self, wait: Option<Duration>) -> Self {
        self.caught.get_or_insert_default().retry_after = wait;
        self
    }

    /// In whole seconds, for a rate or a budget that will have refilled by then.
    pub fn retry_after(&self) -> Option<u64> {
        Some(self.caught.as_ref()?.retry_after?.as_secs() + 1)
    }

    /// The agent is told this in place of its category's usual words.
    pub(crate) fn telling(mut self, told: &str) -> Self {
        self.caught.get_or_insert_default().told = Some(told.into());
        self
    }

    /// Shaped so that the OpenAI, Anthropic, Stripe and MCP SDKs each find their fields.
    pub fn to_json(&self) -> Value {
        let (message, event) = (self.message(), self.event.map(|event| event.to_string()));
        let kind = match self.status() {
            StatusCode::TOO_MANY_REQUESTS => "rate_limit_error",
            _ if self.is_failure => "api_error",
            _ => "permission_error",
        };
        let mut error = json!({"type": kind, "code": JSON_RPC_CODE, "category": self.category, "message": message, "event": event});
        if let Some((members, id)) = error.as_object_mut().zip(self.hold()) {
            members.insert("hold".into(), id.into());
        }
        json!({"jsonrpc": "2.0", "id": null, "type": "error", "message": message, "error": error})
    }

    /// What follows the message in plain text, by which the operator finds it in the record.
    pub fn reference(&self) -> String {
        let event = self.event.map(|event| format!(", event {event}")).unwrap_or_default();
        format!("({}{event})", self.category.as_str())
    }

    /// As the record has it.
    pub fn action(&self) -> Action {
        if self.category == Category::HeldForReview { Action::Hold } else { Action::Block }
    }

    pub fn status(&self) -> StatusCode {
        match self.category {
            Category::Unauthenticated => StatusCode::UNAUTHORIZED,
            Category::RateLimited | Category::BudgetExceeded => StatusCode::TOO_MANY_REQUESTS,
            Category::DeadlineExceeded => StatusCode::GATEWAY_TIMEOUT,
            Category::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ if self.is_failure => StatusCode::BAD_GATEWAY,
            _ => StatusCode::FORBIDDEN,
        }
    }

    /// What the agent is told. A reason is passed on only where it speaks of the agent's own request,
    /// never of the network behind the gate.
    pub fn message(&self) -> String {
        if let Some(id) = self.hold().filter(|_| self.category == Category::HeldForReview) {
            return format!(
                "exeat, the egress gate, has not sent this request: it needs a person's approval, because {}. \
                 Tell the user that hold {id} waits for them in `exeat hold list`. Once they have approved it, \
                 send exactly the same request again, and it will pass once. Do not change it or look for \
                 another route.",
                self.reason
            );
        }
        let held = format!("{}, so a person would have to approve it", self.reason);
        let what = match self.category {
            _ if let Some(told) = self.caught.as_ref().and_then(|caught| caught.told.as_ref()) => told,
            Category::HeldForReview => &held,
            Category::InvalidRequest
            | Category::Unauthenticated
            | Category::CredentialNotAllowed
            | Category::ContentBlocked
            | Category::NotAuthorized
            | Category::RateLimited
            | Category::BudgetExceeded
            | Category::RequestTooLarge
            | Category::ResponseTooLarge
            | Category::ResponseBlocked => &self.reason,
            Category::DestinationNotAllowed => "this agent may not send such a request to this destination",
            Category::ResolutionFailed if self.is_failure => "the name could not be looked up",
            Category::ResolutionFailed => "the name has no address that this agent may reach",
            Category::RedirectBlocked => {
                "the server redirected to a place that could not be fetched, or too often"
            }
            Category::DeadlineExceeded => "it took too long",
            Category::UpstreamFailed => "the server could not be reached securely, or broke off",
            Category::Unavailable => "the gate is not able to pass requests at the moment",
        };
        if self.is_failure {
            format!("exeat, the egress gate, could not complete this request: {what}.")
        } else if let Some(seconds) = self.retry_after() {
            format!(
                "exeat, the egress gate, refused this request: {what}. It can be sent again in {seconds} s."
            )
        } else if matches!(self.category, Category::InvalidRequest | Category::RedirectBlocked) {
            // Neither need be the policy's doing.
            format!(
                "exeat, the egress gate, refused this request: {what}. Sending it again as it is will not help."
            )
        } else {
            format!(
                "exeat, the egress gate, refused this request: {what}. This is the operator's policy, not a \
                 fault. Do not retry it or look for another route; if the task needs it, tell the user."
            )
        }
    }
}

impl std::fmt::Display for Denial {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message())
    }
}

impl std::error::Error for Denial {}

impl From<UrlError> for Denial {
    fn from(error: UrlError) -> Self {
        let category =
            if error == UrlError::TooLong { Category::RequestTooLarge } else { Category::InvalidRequest };
        Self::new(category, error.to_string())
    }
}

/// An error with its causes, which hyper and rustls keep out of their own messages.
pub(crate) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    let messages: Vec<_> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    messages.join(": ")
}
