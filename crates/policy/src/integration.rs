//! A service that an agent can be bound to, whether from the catalog or the operator's own.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use http::Method;
use ipnet::IpNet;
use serde::Deserialize;

use crate::{
    Handling, HostPattern, Hosted, KeyField, Names, Operation, Origin, PathPattern, Readings, Repositories,
    Rule, Scheme, Slot,
};

#[derive(Clone, Debug)]
pub struct Integration {
    pub name: String,
    /// The name of what it extends in the end, or else its own.
    pub service: String,
    /// The first whose origin and path match takes a request.
    pub endpoints: Vec<Endpoint>,
    /// When set, the service is private and may resolve to these addresses only.
    pub private_addresses: Option<Vec<IpNet>>,
    /// `None` allows every method.
    pub methods: Option<Vec<Method>>,
    /// For GitHub. When set, any write but everyday work in these is held.
    pub repositories: Option<Repositories>,
    pub key: Option<KeySource>,
    /// When set, its key signs requests.
    pub aws: Option<crate::Aws>,
    pub client_certificate: Option<crate::ClientCertificate>,
    pub placeholder_prefix: String,
    /// Hosts to which the service may redirect a download.
    pub redirects: Vec<HostPattern>,
    /// The catalog says where its services take keys. For the others the gate has to be warier.
    pub from_catalog: bool,
    /// Headers, query parameters and cookies that only look like credentials, in lower case.
    pub not_credentials: Vec<String>,
    pub handling: Arc<Handling>,
    pub is_mcp: bool,
    /// The tools that are not HTTP, and that a program asks about at `/v1/guard`.
    pub tools: Vec<String>,
    /// With any list, even an empty one, a write that matches none is denied.
    pub rules: Option<Arc<[Rule]>>,
    /// They are no part of `rules`.
    pub in_shadow: Arc<[crate::Trial]>,
    /// The operations that post a message, whose links the service then fetches.
    pub link_previews: Vec<Operation>,
    /// For a service where strangers can learn what is read: how much a session may compose in its reads.
    pub composed: Option<crate::Rate>,
}

/// What a service speaks, where the gate has a use for knowing.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Api {
    Git,
    Graphql,
    OpenAi,
    Anthropic,
    Gemini,
    Mcp,
}

impl Api {
    pub fn is_model(self) -> bool {
        matches!(self, Self::OpenAi | Self::Anthropic | Self::Gemini)
    }
}

#[derive(Clone, Debug)]
pub enum KeySource {
    /// The variables that the vendor's tools read. With none of them set there is no key.
    Usual(Vec<String>),
    Env(String),
    File(PathBuf),
    /// A tool's own login file.
    Login(PathBuf, Box<Login>),
    /// Asked of a tool before the gate started.
    Given(Secret),
    Recipe(Box<crate::Recipe>),
    PerTenant(BTreeMap<String, KeySource>),
}

#[derive(Clone, PartialEq)]
pub struct Secret(pub String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret")
    }
}

/// Where a tool keeps its login: a JSON file in the home folder, and JSON pointers into it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub file: String,
    /// A program that uses this login even when a key is in the environment.
    pub preferred_by: Option<String>,
    /// The top-level members that the agent's copy keeps. The others may be secrets of their own.
    pub members: Vec<String>,
    pub access_token: String,
    pub refresh_token: Option<String>,
    pub id_token: Option<String>,
    pub expires_at_millis: Option<String>,
    pub refreshed_at: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub host: HostPattern,
    /// The schemes and ports that it answers on, the preferred one first.
    pub ports: Vec<(Scheme, u16)>,
    /// Empty for every path.
    pub paths: Vec<PathPattern>,
    pub read_only: bool,
    pub metering: Metering,
    /// The first takes the key when the client sent no placeholder.
    pub slots: Vec<Slot>,
    pub key_fields: Vec<KeyField>,
    pub reads: Vec<Operation>,
    pub writes: Vec<Operation>,
    pub graphql: Vec<PathPattern>,
    pub irreversible: Vec<Operation>,
    /// Operations that would hand the agent a real credential.
    pub closed: Vec<Operation>,
    /// Operations that have a model provider reach out, by the grant that they need.
    pub hosted: BTreeMap<Hosted, Vec<Operation>>,
    /// What is closed, irreversible or hosted among GraphQL's root fields, and among a write's arguments.
    pub root_fields: Names,
    pub arguments: Names,
    pub embeds: crate::Embeds,
    /// Its requests hold others, in this form.
    pub batch: Option<BatchForm>,
    /// The header of an answer in which the service hands out a token for [`OwnToken::Issued`].
    pub issues_token_in: Option<String>,
    pub own_token: Option<OwnToken>,
    pub uploads: Vec<Upload>,
    /// A token endpoint, which takes a refresh of the gate's own login and nothing else.
    pub refreshes_login: bool,
}

/// How reads are charged to an integration's `composed`. It follows how much of them a stranger sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Metering {
    #[default]
    Whole,
    /// An owner is shown the very paths, so they cost many times as much, and known links no less.
    Watched,
    /// Only the service reads the body. It is free, and so its answer makes no link known.
    Head,
    /// Only URLs that the service signed are answered.
    Free,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum BatchForm {
    Json,
    Multipart,
}

/// What becomes of `Authorization` where a client sends a token that it got from the service.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OwnToken {
    /// It passes if the service issued it in this session.
    Issued,
    /// Whoever's it is, our key takes its place.
    Replaced,
}

/// An operation whose answer names a URL to upload to. A stranger has such URLs too, so only those
/// that a session was given are open to it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upload {
    pub after: Operation,
    pub named_in: UrlSource,
    pub hosts: Vec<HostPattern>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum UrlSource {
    Header(String),
    /// A member of the JSON body, at any depth.
    Field(String),
}

impl Endpoint {
    pub fn serves(&self, origin: &Origin) -> bool {
        self.host.matches(&origin.host) && self.ports.contains(&(origin.scheme, origin.port))
    }

    /// Whether some server would read the path as one of these, even if not all would.
    pub fn may_hold(&self, path: &Readings<'_>) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|pattern| pattern.may_match(path))
    }

    pub fn holds(&self, path: &Readings<'_>) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|pattern| pattern.surely_matches(path))
    }
}

impl Integration {
    /// Live or in shadow.
    pub fn has_any_rule(&self) -> bool {
        self.rules.is_some() || !self.in_shadow.is_empty()
    }

    /// Whether `provider_tools` could change anything.
    pub(crate) fn takes_grants(&self) -> bool {
        let has_any = |it: &Endpoint| {
            !(it.hosted.is_empty() && it.root_fields.hosted.is_empty() && it.arguments.hosted.is_empty())
        };
        self.handling.is_model || self.endpoints.iter().any(has_any)
    }

    pub fn is_github(&self) -> bool {
        let is_api = |endpoint: &Endpoint| matches!(&endpoint.host, HostPattern::Exact(host) if host.as_str() == "api.github.com");
        self.from_catalog && self.endpoints.iter().any(is_api)
    }

    /// Where the base-URL route sends this path.
    pub fn base_origin(&self, path: &Readings<'_>) -> Option<Origin> {
        self.endpoints.iter().filter(|endpoint| endpoint.holds(path)).find_map(|endpoint| {
            let (HostPattern::Exact(host), &(scheme, port)) = (&endpoint.host, endpoint.ports.first()?)
            else {
                return None;
            };
            (scheme != Scheme::Tcp).then(|| Origin { scheme, host: host.clone(), port })
        })
    }
}
