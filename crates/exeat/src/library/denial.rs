//! Something that the gate stopped, or could not finish.

use std::fmt;
use std::time::Duration;

use crate::Category;

/// It displays as the message for the model. Neither that nor its `Debug` form tells of the network
/// behind the gate.
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
pub struct Denial(pub(crate) exeat_gate::Denial);

impl Denial {
    pub(crate) fn new(category: Category, reason: &str) -> Self {
        Self(exeat_gate::Denial::new(category, reason))
    }

    /// What kind of thing went wrong.
    pub fn category(&self) -> Category {
        self.0.category
    }

    /// Something broke and no rule was at work, so trying again may help.
    pub fn is_failure(&self) -> bool {
        self.0.is_failure
    }

    /// For the operator, and not for the model: it may name a private address.
    pub fn reason(&self) -> &str {
        &self.0.reason
    }

    /// Its line in the record, for `exeat audit show --event`.
    pub fn event(&self) -> Option<String> {
        self.0.event.map(|event| event.to_string())
    }

    /// The id to give `exeat hold approve`, after which the same request passes once.
    pub fn hold(&self) -> Option<&str> {
        self.0.hold()
    }

    /// When a spent rate or budget will let it pass.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after().map(Duration::from_secs)
    }
}

impl fmt::Debug for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Denial")
            .field("category", &self.category())
            .field("message", &self.0.message())
            .field("event", &self.event())
            .finish_non_exhaustive()
    }
}
