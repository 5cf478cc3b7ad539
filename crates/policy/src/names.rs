//! What the catalog says of a request by the names in it, where its path does not tell.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;

use crate::Hosted;
use crate::operation::NamePattern;

/// GraphQL's root fields, or a request's arguments.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Names {
    pub closed: Vec<Name>,
    pub irreversible: Vec<Name>,
    pub hosted: BTreeMap<Hosted, Vec<Name>>,
}

/// Only its letters and digits count, in either case. `*` is any of them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Name {
    text: String,
    pattern: NamePattern,
}

/// The methods take a name as its letters and digits alone.
impl Names {
    pub fn is_empty(&self) -> bool {
        self.closed.is_empty() && self.irreversible.is_empty() && self.hosted.is_empty()
    }

    pub fn lists(&self, name: &str) -> bool {
        self.is_closed(name) || self.is_irreversible(name) || self.grant_for(name).is_some()
    }

    pub fn is_closed(&self, name: &str) -> bool {
        has(&self.closed, name)
    }

    pub fn is_irreversible(&self, name: &str) -> bool {
        has(&self.irreversible, name)
    }

    /// Of several, the first in the order of [`Hosted`].
    pub fn grant_for(&self, name: &str) -> Option<&Hosted> {
        self.hosted.iter().find_map(|(grant, names)| has(names, name).then_some(grant))
    }
}

pub(crate) fn has(names: &[Name], name: &str) -> bool {
    names.iter().any(|listed| listed.pattern.fit(name).is_some())
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let pattern = text.replace(|c: char| c != '*' && !c.is_ascii_alphanumeric(), "").parse()?;
        Ok(Self { text, pattern })
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
