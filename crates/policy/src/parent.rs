//! A proxy that is the gate's own way out, and which connections go through it.

use std::net::IpAddr;
use std::str::FromStr;

use percent_encoding::percent_decode_str;
use serde::Deserialize;

use crate::address::{self, Class};
use crate::{Host, HostPattern, Origin, Scheme, Secret, ValueSource};

#[derive(Clone, Debug)]
pub struct ParentProxy {
    pub origin: Origin,
    pub user: Option<String>,
    pub password: Option<ValueSource>,
    pub resolves: Resolves,
    /// Public hosts that do not go through it. Private services never do.
    pub direct: Vec<HostPattern>,
}

/// Who looks up the names that go through the parent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Resolves {
    #[default]
    Gate,
    Parent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Way {
    Direct,
    /// The parent is asked for an address that the gate approved.
    ParentToAddress,
    /// The parent is asked for the name, and the gate never learns the address.
    ParentToName,
}

impl ParentProxy {
    pub fn way_to(&self, host: &Host, is_private: bool) -> Way {
        if is_private || self.direct.iter().any(|pattern| pattern.matches(host)) {
            Way::Direct
        } else if self.resolves == Resolves::Parent && host.address().is_none() {
            Way::ParentToName
        } else {
            Way::ParentToAddress
        }
    }

    /// Whether a destination on this port would be the parent, if it were on the parent's machine. A private
    /// service may share that machine, as it does with a proxy on loopback.
    pub fn claims_port(&self, port: u16, is_private: bool) -> bool {
        !is_private || port == self.origin.port
    }

    pub fn is_same_machine(first: IpAddr, second: IpAddr) -> bool {
        address::unwrap(first) == address::unwrap(second)
            || [first, second].into_iter().all(|each| address::classify(each) == Class::Loopback)
    }
}

/// Reads a URL as `HTTPS_PROXY` has it. No error repeats the text, which may hold a password.
impl FromStr for ParentProxy {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let (scheme, rest) = typed.split_once("://").unwrap_or(("http", typed));
        let scheme: Scheme =
            scheme.parse().map_err(|_| "a parent proxy is reached by `http://` or `https://`")?;
        let (login, place) =
            rest.rsplit_once('@').map_or((None, rest), |(login, place)| (Some(login), place));
        let origin = Origin::parse(scheme, place.strip_suffix('/').unwrap_or(place)).map_err(
            |_| "write the parent proxy as `http://HOST:PORT` or `http://USER:PASSWORD@HOST:PORT`",
        )?;
        let decoded = |text: &str| {
            let text = percent_decode_str(text).decode_utf8();
            text.map(String::from).map_err(|_| "the user and the password must be UTF-8")
        };
        let (user, password) = match login.and_then(|login| login.split_once(':')) {
            Some((user, password)) => (Some(user), Some(password)),
            None => (login, None),
        };
        Ok(Self {
            origin,
            user: user.map(decoded).transpose()?,
            password: password.map(decoded).transpose()?.map(|text| ValueSource::Value(Secret(text))),
            resolves: Resolves::Gate,
            direct: Vec::new(),
        })
    }
}
