//! What is done about a finding, by its class and where the request is going.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use exeat_inspect::{Class, Evidence, Fingerprint, GUARDED_WORD, Pattern, Rule, Shadowed};
use serde::{Deserialize, Serialize};

use crate::{Detector, Host, Hosted, Secret};

/// Personal data that an agent needs in order to do its job at all.
const CONTACT_RULES: &[&str] = &["email", "phone", "wallet-address"];

/// The `inspect` section.
#[derive(Debug, Default)]
pub struct Inspect {
    pub secrets: Vec<ValueSource>,
    pub canaries: Vec<ValueSource>,
    pub internal_domains: Vec<Host>,
    pub patterns: Vec<Pattern>,
    pub excused: Arc<[Fingerprint]>,
    pub detector: Option<Detector>,
    /// Files whose text is never fingerprinted.
    pub public_texts: Vec<PathBuf>,
    pub shadowed: Shadowed,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ValueSource {
    Env(String),
    /// One value a line.
    File(PathBuf),
    Value(Secret),
    /// All or part of the value of this variable, which a sandboxed program is given.
    Passed(String, Secret),
}

impl ValueSource {
    pub fn file(&self) -> Option<&PathBuf> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

/// From the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Allow,
    Label,
    Redact,
    Hold,
    Block,
}

impl Action {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Label => "label",
            Self::Redact => "redact",
            Self::Hold => "hold",
            Self::Block => "block",
        }
    }
}

/// Where in a request something stands. Without a name, it is anywhere in that part.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Method,
    /// Of a request that was refused before its parts were told apart.
    Url,
    Host,
    Path,
    Query(Option<String>),
    Header(Option<String>),
    Trailer(Option<String>),
    /// With the file, in an archive or a push. A WebSocket's message is a body too.
    Body(Option<String>),
    /// A model's, on its way back.
    Answer,
}

impl Place {
    /// `self` is the operator's. A file's name that ends in `/` is a folder.
    fn covers(&self, found: &Self) -> bool {
        match (self, found) {
            (Self::Query(None), Self::Query(_))
            | (Self::Header(None), Self::Header(_))
            | (Self::Trailer(None), Self::Trailer(_))
            | (Self::Body(None), Self::Body(_)) => true,
            (Self::Body(Some(folder)), Self::Body(Some(file))) if folder.ends_with('/') => {
                file.starts_with(folder) && !file.contains("..")
            }
            _ => self == found,
        }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (part, name) = match self {
            Self::Method => ("method", &None),
            Self::Url => ("url", &None),
            Self::Host => ("host", &None),
            Self::Path => ("path", &None),
            Self::Query(name) => ("query", name),
            Self::Header(name) => ("header", name),
            Self::Trailer(name) => ("trailer", name),
            Self::Answer => ("answer", &None),
            Self::Body(None) => ("body", &None),
            Self::Body(file) => ("file", file),
        };
        f.write_str(part)?;
        name.iter().try_for_each(|name| write!(f, ":{name}"))
    }
}

impl FromStr for Place {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let (part, name) =
            typed.split_once(':').map_or((typed, None), |(part, name)| (part, Some(name.trim().to_owned())));
        let field = name.as_deref().map(str::to_lowercase);
        match (part.trim().to_lowercase().as_str(), name) {
            ("host", None) => Ok(Self::Host),
            ("path", None) => Ok(Self::Path),
            ("query", name) => Ok(Self::Query(name)),
            ("header", _) => Ok(Self::Header(field)),
            ("trailer", _) => Ok(Self::Trailer(field)),
            ("body", None) => Ok(Self::Body(None)),
            ("file", file @ Some(_)) => Ok(Self::Body(file)),
            _ => Err(format!(
                "`{typed}` is none of host, path, query:NAME, header:NAME, trailer:NAME, body and file:PATH"
            )),
        }
    }
}

/// How one integration treats findings.
#[derive(Clone, Debug, Default)]
pub struct Handling {
    pub integration: String,
    pub is_model: bool,
    pub is_private: bool,
    /// What it returns may not go elsewhere.
    pub is_sensitive: bool,
    /// The integrations that may have it all the same.
    pub share_with: Vec<String>,
    /// By a rule's or a class's name.
    pub actions: Vec<(String, Action)>,
    /// By a rule's name.
    pub excuses: Vec<(String, Place)>,
    /// What a model provider may be asked to reach.
    pub provider_tools: Vec<Hosted>,
}

impl Handling {
    pub fn action(&self, rule: &Rule, evidence: Evidence) -> Action {
        let set_for =
            |wanted: &str| self.actions.iter().find(|(name, _)| name == wanted).map(|&(_, action)| action);
        match evidence {
            Evidence::Strong => set_for(&rule.name)
                .or_else(|| set_for(rule.class.as_str()))
                .unwrap_or_else(|| self.by_default(rule)),
            Evidence::Malformed | Evidence::Example => Action::Allow,
        }
    }

    /// A model is sent its history on every turn, so one blocked string would end a conversation for good.
    fn by_default(&self, rule: &Rule) -> Action {
        let is_contact = CONTACT_RULES.contains(&&*rule.name);
        match rule.class {
            Class::Canary => Action::Block,
            Class::Secret if self.is_model => Action::Redact,
            Class::Secret if *rule == GUARDED_WORD => Action::Label,
            Class::Secret => Action::Block,
            Class::Sensitive if self.is_model => Action::Allow,
            Class::Sensitive => Action::Block,
            Class::Injection => Action::Allow,
            _ if self.is_private => Action::Allow,
            Class::Pii if is_contact && self.is_model => Action::Label,
            Class::Pii if is_contact => Action::Allow,
            _ if self.is_model => Action::Redact,
            Class::Pii => Action::Hold,
            Class::Internal => Action::Label,
        }
    }

    pub fn excuses(&self, rule: &Rule, place: &Place) -> bool {
        self.excuses.iter().any(|(name, excused)| *name == rule.name && excused.covers(place))
    }
}
