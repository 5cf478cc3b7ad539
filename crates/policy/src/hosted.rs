//! What a model provider can be asked to reach from its own network.

use std::fmt;
use std::str::FromStr;

use serde::Deserialize;

const TYPE_PREFIX: &str = "type:";
const MAX_TYPE_BYTES: usize = 64;

/// An entry of `provider_tools`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub enum Hosted {
    WebSearch,
    /// A search of the provider's own index, which fetches nothing.
    CachedSearch,
    WebFetch,
    Mcp,
    Downloads,
    Network,
    Callbacks,
    Agents,
    UnreadBatches,
    /// A tool of this type, which we do not know.
    Unknown(Box<str>),
}

impl Hosted {
    pub(crate) const KNOWN: [Self; 9] = [
        Self::WebSearch,
        Self::CachedSearch,
        Self::WebFetch,
        Self::Mcp,
        Self::Downloads,
        Self::Network,
        Self::Callbacks,
        Self::Agents,
        Self::UnreadBatches,
    ];

    /// What is no plausible type is not repeated to the operator, and cannot be granted.
    pub fn unknown(kind: &str) -> Self {
        Self::Unknown(if is_type(kind) { kind } else { "…" }.into())
    }

    /// Holds nothing that the agent wrote.
    pub fn name(&self) -> &'static str {
        self.words().0
    }

    /// Follows "asks the provider to".
    pub fn deed(&self) -> &'static str {
        self.words().1
    }

    fn words(&self) -> (&'static str, &'static str) {
        match self {
            Self::WebSearch => ("web_search", "search the web"),
            Self::CachedSearch => ("cached_search", "search its copy of the web"),
            Self::WebFetch => ("web_fetch", "fetch web pages"),
            Self::Mcp => ("mcp", "call a remote MCP server or a connector"),
            Self::Downloads => ("downloads", "download from a URL"),
            Self::Network => ("network", "run code that has a network"),
            Self::Callbacks => ("callbacks", "send data to another address"),
            Self::Agents => ("agents", "set up or run an agent of its own"),
            Self::UnreadBatches => ("unread_batches", "act on a file of requests"),
            Self::Unknown(_) => ("unknown", "run a tool of an unknown type"),
        }
    }
}

fn is_type(kind: &str) -> bool {
    let is_usual = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.:".contains(&byte);
    (1..=MAX_TYPE_BYTES).contains(&kind.len()) && kind.bytes().all(is_usual)
}

impl fmt::Display for Hosted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unknown(kind) => write!(f, "{TYPE_PREFIX}{kind}"),
            _ => f.write_str(self.name()),
        }
    }
}

impl FromStr for Hosted {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let unknown = typed.strip_prefix(TYPE_PREFIX).filter(|kind| is_type(kind)).map(Self::unknown);
        unknown.or_else(|| Self::KNOWN.into_iter().find(|known| known.name() == typed)).ok_or_else(|| {
            let names = Self::KNOWN.map(|known| known.name()).join(", ");
            format!("`{typed}` is none of {names} and {TYPE_PREFIX}NAME")
        })
    }
}

impl TryFrom<String> for Hosted {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}
