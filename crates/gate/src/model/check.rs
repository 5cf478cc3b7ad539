//! What the gate would do about the contents of a prompt that is not going to be sent.

use std::sync::Arc;

use bytes::Bytes;
use exeat_audit::Found;
use exeat_policy::{Action, Handling};

use crate::content::{self, Destination, Inspector, Pace};
use crate::{Checker, Denial};

pub struct PromptChecker(Inspector);

impl Checker<'_> {
    /// For the first model provider among the agent's integrations, or one with no settings.
    pub fn prompts(&self) -> PromptChecker {
        let bound = self.agent.bindings.iter().map(|binding| &binding.integration.handling);
        let handling = bound.into_iter().find(|handling| handling.is_model).cloned();
        let handling = handling.unwrap_or_else(|| Handling { is_model: true, ..Handling::default() }.into());
        let inspector = self.in_fresh_session(|context| context.inspector(None));
        PromptChecker(Inspector { destination: Destination::Integration(handling), ..inspector })
    }
}

impl PromptChecker {
    /// As for a fresh session. Fails for a body that is refused whatever it holds.
    pub fn check(&self, mut body: Bytes) -> Result<(Action, Vec<Found>), Denial> {
        let inspector = Inspector { vault: Arc::default(), ..self.0.clone() };
        let mut tally = inspector.message(&mut body, Pace::Patient).map_err(|_| content::unfinished())?;
        // What the provider is asked to fetch is a matter of grants, and not of contents.
        tally.hosted.clear();
        if tally.action() < Action::Hold {
            tally.permit(&inspector)?;
        }
        Ok((tally.action(), tally.found(&inspector)))
    }
}
