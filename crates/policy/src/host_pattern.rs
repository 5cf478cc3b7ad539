//! One host, or every name below a domain.

use std::fmt;
use std::str::FromStr;

use crate::{Host, UrlError, address};

#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum HostPattern {
    Exact(Host),
    /// `*.domain`: one or more whole labels, never the bare domain.
    Below(Host),
}

impl HostPattern {
    pub fn matches(&self, host: &Host) -> bool {
        match self {
            Self::Exact(exact) => match (exact.address(), host.address()) {
                (Some(ours), Some(theirs)) => address::unwrap(ours) == address::unwrap(theirs),
                _ => exact == host,
            },
            Self::Below(domain) => host.is_below(domain.as_str()),
        }
    }

    /// Of two patterns that match one host, the one that says more about it ranks higher.
    pub fn rank(&self) -> usize {
        match self {
            Self::Exact(_) => usize::MAX,
            Self::Below(domain) => domain.as_str().len(),
        }
    }
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let domain = typed.strip_prefix("*.");
        match domain.unwrap_or(typed).parse::<Host>() {
            Ok(host) if domain.is_none() => Ok(Self::Exact(host)),
            Ok(host) if host.address().is_none() => Ok(Self::Below(host)),
            Err(UrlError::NonAsciiHost) => {
                Err(format!("write `{typed}` in its ASCII form, with `xn--` labels"))
            }
            _ => {
                Err(format!("`{typed}` is not a host; write a name such as `api.example` or `*.example.com`"))
            }
        }
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        typed.parse()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(host) => write!(f, "{host}"),
            Self::Below(domain) => write!(f, "*.{domain}"),
        }
    }
}
