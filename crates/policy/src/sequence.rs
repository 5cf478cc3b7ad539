//! Settings that depend on what a session has read.

use std::sync::Arc;

use exeat_inspect::Rule;
use serde::Deserialize;

use crate::Handling;

/// The sensitive integrations, which say where their text may go.
#[derive(Clone, Debug, Default)]
pub struct Sharing(Arc<[Arc<Handling>]>);

impl Sharing {
    pub(crate) fn among<'a>(all: impl Iterator<Item = &'a Arc<Handling>>) -> Self {
        Self(all.filter(|handling| handling.is_sensitive).cloned().collect())
    }

    /// Whether `rule` finds text that came from `receiver`, or from one that shares with it.
    pub fn allows(&self, rule: &Rule, receiver: &Handling) -> bool {
        let shares = |source: &str| {
            self.0
                .iter()
                .any(|own| own.integration == source && own.share_with.contains(&receiver.integration))
        };
        rule.source().is_some_and(|source| source == receiver.integration || shares(source))
    }
}

/// What becomes of an irreversible operation once the screen has fired.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum WhenSuspect {
    Allow,
    #[default]
    Hold,
    Deny,
}
