//! What the catalog says of posts in which a service fetches images and embeds, and leaves plain links alone.

use serde::Deserialize;

use crate::names::has;
use crate::{HostPattern, Name, Operation};

/// A field is listed by its name, or as `parent.name`. Lists between the two do not count.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Embeds {
    pub operations: Vec<Operation>,
    markdown: Vec<Name>,
    html: Vec<Name>,
    wiki: Vec<Name>,
    urls: Vec<Name>,
    json: Vec<Name>,
    except: Vec<Name>,
    /// The service's own, besides those of its endpoints.
    pub hosts: Vec<HostPattern>,
    pub read_back: Option<ReadBack>,
}

/// Reads in whose answers a field is markdown that the service draws, and that is searched whenever it is written.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadBack {
    pub operations: Vec<Operation>,
    pub field: String,
}

/// How a service reads a string. It may be in several ways.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Drawn {
    pub as_markdown: bool,
    pub as_html: bool,
    /// Atlassian's markup.
    pub as_wiki: bool,
    pub as_url: bool,
    pub as_json: bool,
}

impl Embeds {
    /// A service that draws HTML may also take a whole document of it.
    pub fn takes_html(&self) -> bool {
        !self.html.is_empty()
    }

    /// Takes each name as its letters and digits alone.
    pub fn drawn(&self, parent: &str, name: &str) -> Drawn {
        let joined = [parent, name].concat();
        let is_in = |names: &[Name]| has(names, name) || has(names, &joined);
        if is_in(&self.except) {
            return Drawn::default();
        }
        Drawn {
            as_markdown: is_in(&self.markdown),
            as_html: is_in(&self.html),
            as_wiki: is_in(&self.wiki),
            as_url: is_in(&self.urls),
            as_json: is_in(&self.json),
        }
    }
}
