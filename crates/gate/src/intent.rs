//! What an entrance hands to the pipeline.

use std::sync::Arc;

use exeat_policy::{Agent, Readings, Target, UrlError};
use http::request::Parts;
use http::uri::PathAndQuery;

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
    /// Set when the caller named one, since two integrations may share a host.
    pub integration: Option<String>,
    pub head: Parts,
    pub payload: Payload,
}

impl Address {
    /// The URL, and the integration if the caller named one.
    pub(crate) fn locate(self, agent: &Agent) -> Result<(Target, Option<String>), Denial> {
        let (name, path_and_query) = match self {
            Self::Url(target) => return Ok((target?, None)),
            Self::Integration { name, path_and_query } => (name, path_and_query),
        };
        let refused = |reason: String| Denial::new(Category::DestinationNotAllowed, reason);
        let binding = agent.bindings.iter().find(|binding| binding.integration.name == name);
        let binding = binding.ok_or_else(|| refused(format!("the agent has no integration `{name:.64}`")))?;
        let origin = binding.integration.base_origin(&Readings::of(path_and_query.path()));
        let origin =
            origin.ok_or_else(|| refused(format!("`{name}` has no exact host that serves this path")))?;
        Ok((Target::new(origin, path_and_query)?, Some(name)))
    }
}
