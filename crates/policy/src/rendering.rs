//! What an agent's words may load and link to once something draws them.

use std::str::FromStr;

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::{Target, UrlError};

/// What is taken out of a model's answers as they pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum SanitizeAnswers {
    Off,
    /// Whatever a renderer would fetch by itself.
    Loads,
    /// Links too.
    All,
}

/// One origin, and whole segments of a path.
#[derive(Clone, Debug)]
pub struct UrlPrefix(Target);

impl UrlPrefix {
    /// The rest of the path, if `url` is under this prefix. No [`Target`] can climb out of one.
    pub fn rest_of<'a>(&self, url: &'a Target) -> Option<&'a str> {
        let mut rest = (url.origin() == self.0.origin()).then(|| url.path())?;
        for wanted in self.0.path().split_terminator('/').skip(1) {
            let below = rest.strip_prefix('/')?;
            let (segment, after) = below.split_at(below.find('/').unwrap_or(below.len()));
            rest = percent_decode_str(segment).eq(percent_decode_str(wanted)).then_some(after)?;
        }
        Some(rest)
    }
}

impl FromStr for UrlPrefix {
    type Err = String;

    /// The text is not repeated, as a pasted URL may hold a key.
    fn from_str(typed: &str) -> Result<Self, String> {
        if typed.contains('*') {
            return Err("a prefix takes no `*`: it names one host, and covers all below its path".into());
        } else if typed.contains(['?', '#']) {
            return Err("a prefix ends with its path; leave out the query and the fragment".into());
        }
        typed.parse().map(Self).map_err(|error| match error {
            UrlError::NonAsciiHost => "write the host in its ASCII form, with `xn--` labels".into(),
            _ => format!("{error}; write a prefix such as `https://cdn.shop.example/products/`"),
        })
    }
}
