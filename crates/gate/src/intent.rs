//! What an entrance hands to the pipeline.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use exeat_policy::{Agent, Purpose, Readings, Target, UrlError};
use http::HeaderValue;
use http::request::Parts;
use http::uri::PathAndQuery;
use tokio::time::Instant;

use crate::decide::github::Whereabouts;
use crate::denial::quoted;
use crate::payload::Payload;
use crate::{Category, Denial, LiveSession};

#[derive(Clone)]
pub struct Caller {
    /// From authentication, never from what the request says.
    pub session: Arc<LiveSession>,
    /// Names the entrance in the record.
    pub entrance: &'static str,
}

/// Where the agent wants a request to go.
pub enum Address {
    Url(Result<Target, UrlError>),
    /// A path at whichever host this integration has.
    Integration {
        name: String,
        path_and_query: PathAndQuery,
    },
}

pub(crate) struct Intent {
    pub target: Target,
    pub scope: Scope,
    pub bounds: Option<Bounds>,
    pub head: Parts,
    pub payload: Payload,
    /// Set before the decision, where that depends on it.
    pub whereabouts: OnceLock<Whereabouts>,
}

/// Which of the agent's destinations the caller meant.
#[derive(Clone)]
pub(crate) enum Scope {
    Any,
    /// Two integrations may share a host.
    Integration(String),
    /// After a redirect to another origin, no key goes along.
    Purpose {
        purpose: Arc<Purpose>,
        has_crossed: bool,
    },
}

/// The broker's deadlines.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub connect: Duration,
    pub idle: Duration,
    pub deadline: Instant,
}

/// From a method and headers as a person or a program wrote them. No method is GET.
pub fn head_of(method: &str, headers: &[(String, String)]) -> Result<Parts, Denial> {
    let method = if method.is_empty() { "GET" } else { method.trim() };
    let start = http::Request::builder().method(method.to_ascii_uppercase().as_str());
    let request =
        headers.iter().fold(start, |request, (name, value)| request.header(name.trim(), value.trim()));
    let request = request
        .body(())
        .map_err(|_| Denial::new(Category::InvalidRequest, "the method or a header is malformed"))?;
    Ok(request.into_parts().0)
}

impl Intent {
    pub fn new(target: Target, mut head: Parts, payload: Payload) -> Self {
        // h2 lets space round a value through. An origin would strip it, and read another value than was decided.
        for value in head.headers.values_mut() {
            let trimmed = value.as_bytes().trim_ascii();
            if trimmed.len() < value.len()
                && let Ok(trimmed) = HeaderValue::from_bytes(trimmed)
            {
                *value = trimmed;
            }
        }
        Self { target, scope: Scope::Any, bounds: None, head, payload, whereabouts: OnceLock::new() }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.bounds.map(|bounds| bounds.deadline)
    }
}

impl Scope {
    /// `None` is the open web.
    pub fn admits(&self, integration: Option<&str>) -> bool {
        match self {
            Self::Any => true,
            Self::Integration(name) => integration == Some(name),
            Self::Purpose { purpose, .. } => integration == purpose.integration.as_deref(),
        }
    }
}

impl Address {
    /// For evidence, so it must do for one that leads nowhere too.
    pub(crate) fn as_sent(&self, head: &Parts) -> String {
        match self {
            Self::Url(Ok(target)) => target.to_string(),
            Self::Url(Err(_)) => head.uri.to_string(),
            Self::Integration { name, path_and_query } => format!("/to/{name}{path_and_query}"),
        }
    }

    pub(crate) fn locate(self, agent: &Agent) -> Result<(Target, Scope), Denial> {
        let (name, path_and_query) = match self {
            Self::Url(target) => return Ok((target?, Scope::Any)),
            Self::Integration { name, path_and_query } => (name, path_and_query),
        };
        let refused = |reason: String| Denial::new(Category::DestinationNotAllowed, reason);
        let binding = agent.binding(&name);
        let binding = binding.ok_or_else(|| {
            let denial = refused(format!("the agent has no integration {}", quoted(&name)));
            match agent.withheld.iter().find(|binding| binding.integration.name == name) {
                Some(binding) => crate::decide::withheld(denial, binding.spelling()),
                None => denial,
            }
        })?;
        let origin = binding.integration.base_origin(&Readings::of(path_and_query.path()));
        let origin =
            origin.ok_or_else(|| refused(format!("`{name}` has no exact host that serves this path")))?;
        Ok((Target::new(origin, path_and_query)?, Scope::Integration(binding.integration.name.clone())))
    }
}
