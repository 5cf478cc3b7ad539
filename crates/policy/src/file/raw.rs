//! The policy file as it is written. A key is listed here only once something enforces it.
//! A field's comment is what an editor shows for it; see `schema.rs`.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use super::spanned::Spanned;
use crate::{Action, Api, OnFailure, OnInjection, Reads, Resolves, SanitizeAnswers, WhenSuspect};

pub type Text = Spanned<String>;

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct File {
    /// The version of this format.
    pub version: Option<Spanned<u32>>,
    /// Each agent by name, with what it may reach.
    pub agents: Spanned<Named<Agent>>,
    /// Settings for services of the catalog, and services of your own.
    #[serde(default)]
    pub integrations: Named<Integration>,
    /// Named limits for `exeat fetch` and `/v1/fetch`.
    #[serde(default)]
    pub purposes: Named<Purpose>,
    /// What to look for besides the built-in detectors.
    #[serde(default)]
    pub inspect: Inspect,
    /// How the gate itself reaches the network.
    #[serde(default)]
    pub network: Network,
    /// Sizes, timeouts and retention.
    #[serde(default)]
    pub limits: Limits,
    /// A webhook to page, or a list of them.
    #[serde(default)]
    pub alerts: super::signals::RawAlerts,
    /// Copies of the record for a log pipeline.
    #[serde(default)]
    pub events: super::signals::RawEvents,
    /// Keeps requests and responses under a public key, `age1…`.
    #[serde(default, deserialize_with = "present")]
    pub evidence: Option<Spanned<WordOr<super::evidence::RawEvidence>>>,
    /// Only to be refused, with the reason.
    #[cfg_attr(test, schemars(skip))]
    pub shadow: Option<Spanned<de::IgnoredAny>>,
    /// `embedded`, the default, or the URL of a Redis that replicas share.
    #[serde(default, deserialize_with = "present")]
    pub store: Option<Spanned<WordOr<super::store::RawStore>>>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Agent {
    /// The only places that it may write to. `NAME:read` binds reads only.
    pub integrations: Vec<Text>,
    /// `public`, the default, allows GET and HEAD on any public HTTPS host; `integrations` no open web.
    pub reads: Reads,
    /// Also allows open-web reads on port 80.
    pub plain_http: bool,
    /// Refused even if bound. `*.` is one or more whole labels.
    pub deny_hosts: Vec<Text>,
    /// Those that it may fetch for, besides `default`.
    pub purposes: Vec<Text>,
    /// What becomes of text with instructions aimed at a model. The default is `label`.
    pub on_injection: OnInjection,
    /// What becomes of an irreversible operation once the screen has fired. The default is `hold`.
    pub when_suspect: WhenSuspect,
    /// Rates and the leak meter, or `unlimited`.
    pub budgets: Option<Spanned<WordOr<Budgets>>>,
    /// URL prefixes that its output may load.
    pub images: Vec<Text>,
    /// URL prefixes that its output may link to, besides known links.
    pub links: Vec<Text>,
    /// What is taken out of a model's answers. The default is `loads`, and `off` under `exeat run`.
    pub sanitize_answers: Option<SanitizeAnswers>,
    /// Only to be refused, with the reason.
    #[cfg_attr(test, schemars(skip))]
    pub shadow: Option<Spanned<de::IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Budgets {
    /// For the agent, over all its sessions. The default is `6000/minute`.
    pub requests: Option<Text>,
    /// Bytes that the agent sends, over all its sessions. The default is `4GiB/hour`.
    pub sent: Option<Text>,
    /// Bytes that a session composes in reads of the open web. The default is `32KiB/hour`.
    pub composed: Option<Text>,
    /// The same for each site. The default is `4KiB/hour`.
    pub composed_per_site: Option<Text>,
    /// Buckets for each agent.
    pub per_agent: Allowance,
    /// Buckets for each tenant and actor.
    pub per_actor: Allowance,
    /// Buckets for each session.
    pub per_session: Allowance,
    /// Buckets for each integration and site.
    pub per_destination: Allowance,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Allowance {
    /// Such as `30/minute`, or `unlimited`.
    pub requests: Option<Text>,
    /// Bytes sent, such as `10MiB/15m`.
    pub sent: Option<Text>,
    /// Bytes composed in reads of the open web, such as `4KiB/hour`.
    pub composed: Option<Text>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Purpose {
    /// Whose hosts and key it uses. Without one: the open web, and no key.
    pub integration: Option<Text>,
    /// The default is GET and HEAD.
    #[serde(deserialize_with = "present")]
    pub methods: Option<Vec<Text>>,
    /// Up to 100. The default is 10.
    pub max_redirects: Option<Text>,
    /// The default is `32MiB`.
    pub max_response: Option<Text>,
    /// Media types, such as `text/*`. The default is all.
    #[serde(deserialize_with = "present")]
    pub types: Option<Vec<Text>>,
    /// For the connection and TLS. The default is `10s`.
    pub connect_timeout: Option<Text>,
    /// For any silence of the site's. The default is `30s`.
    pub idle_timeout: Option<Text>,
    /// For the whole fetch. The default is `1m`.
    pub timeout: Option<Text>,
    /// In place of the detector's `on_failure`.
    pub on_detector_failure: Option<OnFailure>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Integration {
    /// Another integration or a catalog entry, whose hosts, key and settings it takes.
    pub extends: Option<Text>,
    /// Your subdomain, account or project, at a service where anyone can own one.
    pub tenant: Option<Text>,
    /// For `aws`, `bedrock` and `vertex`.
    pub region: Option<Text>,
    /// Your S3 buckets, for `aws`.
    pub buckets: Vec<Text>,
    /// Your AWS account, in 12 digits.
    pub account: Option<Text>,
    /// For a service of your own: `api.shop.example`, `*.shop.example` or `tcp://HOST:PORT`.
    #[serde(deserialize_with = "present")]
    pub hosts: Option<Vec<Text>>,
    /// Makes it a private service, which may resolve only to these ranges.
    #[serde(deserialize_with = "present")]
    pub private_addresses: Option<Vec<Text>>,
    /// The only methods allowed. GET includes HEAD.
    #[serde(deserialize_with = "present")]
    pub methods: Option<Vec<Text>>,
    /// For `github`: where everyday writes pass, as `OWNER/NAME` or `OWNER/*`.
    #[serde(deserialize_with = "present")]
    pub repositories: Option<Vec<Text>>,
    /// What a service of your own speaks.
    pub api: Option<Api>,
    /// Where the gate gets the key, or `none`.
    #[serde(deserialize_with = "present")]
    pub credential: Option<Spanned<Credential>>,
    /// For mutual TLS.
    #[serde(deserialize_with = "present")]
    pub client_certificate: Option<Spanned<super::credentials::Certificate>>,
    /// Names in a request that only look like a credential's.
    pub not_credentials: Vec<String>,
    /// An allowance for what the agent composes in reads, such as `1MiB/hour`.
    pub composed: Option<Text>,
    /// An action for a class of finding, or for a rule.
    pub findings: Named<Action>,
    /// Rules that do not apply in one place.
    pub excuse: Vec<Excuse>,
    /// What it returns goes only back there, to models and to `share_with`.
    pub sensitive: bool,
    /// Integrations that may receive its sensitive text.
    pub share_with: Vec<Text>,
    /// Operations that a suspect session may not do unasked, such as `DELETE /**`.
    pub irreversible: Option<Vec<Text>>,
    /// Operations that post a chat message.
    pub link_previews: Option<Vec<Text>>,
    /// What the provider may be asked to reach from its own network.
    pub provider_tools: Vec<Text>,
    /// The names of tools that are not HTTP, for `/v1/guard`.
    #[serde(deserialize_with = "present")]
    pub tools: Option<Vec<Text>>,
    /// The first match wins. Once there are rules, an unmatched write is denied.
    #[serde(deserialize_with = "present")]
    pub rules: Option<Vec<super::rules::RawRule>>,
    /// Only to be refused, with the reason.
    #[cfg_attr(test, schemars(skip))]
    pub shadow: Option<Spanned<de::IgnoredAny>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Excuse {
    /// One that `exeat scan --rules` lists.
    pub rule: Text,
    /// `host`, `path`, `query:NAME`, `header:NAME`, `trailer:NAME`, `body` or `file:PATH`.
    #[serde(rename = "in")]
    pub place: Text,
}

pub enum WordOr<T> {
    Word(String),
    Settings(T),
}

pub type Credential = WordOr<super::credentials::Key>;

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Inspect {
    /// Values that may not leave. Integrations' credentials need not be listed.
    pub secrets: Vec<Spanned<ValueSource>>,
    /// Values that raise an alarm wherever they are sent.
    pub canaries: Vec<Spanned<ValueSource>>,
    /// Found in text with all below them, and refused as destinations.
    pub internal_domains: Vec<Text>,
    /// Rules of your own.
    pub patterns: Vec<Pattern>,
    /// Single values, by the fingerprint that `exeat scan` gives.
    pub excuse: Vec<Text>,
    /// A service of your own that screens what comes back.
    pub detector: Option<Detector>,
    /// Files, such as licences, whose text is never taken for sensitive.
    pub public_texts: Vec<String>,
    /// Detectors that only record what they would have done.
    pub shadow: Vec<Text>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Detector {
    /// Where the text is posted.
    pub url: Text,
    /// The default is `10s`.
    pub timeout: Option<Text>,
    /// What becomes of text that it could not check. The default is `deny`.
    #[serde(default)]
    pub on_failure: OnFailure,
}

// Untagged, so that every mistake gets the one message, which quotes nothing.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "give one of `{env: NAME}`, `{file: PATH}` and `{value: \"TEXT\"}`"
)]
pub enum ValueSource {
    Env { env: String },
    File { file: String },
    Value { value: String },
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    /// For findings and the record.
    pub name: Text,
    /// Such as `secret`, `internal` or `pii`.
    pub class: Text,
    /// In Rust's regex syntax, over bytes.
    pub regex: Text,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Network {
    /// DNS servers, such as `10.0.0.2:53`. The default is the system's.
    #[serde(deserialize_with = "present")]
    pub resolvers: Option<Spanned<Vec<Text>>>,
    /// A PEM file of CAs to trust besides the system's.
    pub extra_roots: Option<String>,
    /// Where a VPN answers for public names.
    pub fake_ip_ranges: Vec<Text>,
    /// A proxy that is the only way out.
    #[serde(deserialize_with = "present")]
    pub parent_proxy: Option<Spanned<WordOr<ParentProxy>>>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ParentProxy {
    /// `http://` or `https://`.
    pub url: Text,
    /// For Basic authentication.
    pub user: Option<Text>,
    /// For Basic authentication.
    pub password: Option<Spanned<ValueSource>>,
    /// Who looks up names. The default is `gate`.
    #[serde(default)]
    pub resolves: Resolves,
    /// Hosts that do not go through it. Each is still checked.
    #[serde(default)]
    pub direct: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    /// The default is `4GiB`.
    pub request_body: Option<Text>,
    /// Open at once. The default is 20000.
    pub connections: Option<Text>,
    /// How long a client may send nothing. The default is `5m`.
    pub client_idle: Option<Text>,
    /// How long an origin may send nothing. The default is `1h`.
    pub origin_idle: Option<Text>,
    /// The size of one file of the record. The default is `64MiB`.
    pub audit_file: Option<Text>,
    /// How much of the record is kept. The default is `10GiB`.
    pub audit_size: Option<Text>,
    /// How long the record is kept, such as `90d`.
    pub audit_age: Option<Text>,
    /// Nothing younger is pruned. The default is `3d`.
    pub audit_min_age: Option<Text>,
    /// How much evidence is kept. The default is `10GiB`.
    pub evidence_size: Option<Text>,
    /// How long a hold lasts. The default is `24h`.
    pub hold: Option<Text>,
    /// How much sensitive text a session may read. The default is `16MiB`.
    pub sensitive_text: Option<Text>,
}

/// A key left without a value is not a key left out: `methods:` alone must not mean every method.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// A mapping whose keys remember their lines.
pub struct Named<T>(pub Vec<(Text, T)>);

impl<T> Default for Named<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Named<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Entries<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
            type Value = Named<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a mapping from names to settings")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Named<T>, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Named)
            }
        }

        deserializer.deserialize_map(Entries(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for WordOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Forms<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Forms<T> {
            type Value = WordOr<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("settings in braces, or one word")
            }

            fn visit_str<E: de::Error>(self, word: &str) -> Result<WordOr<T>, E> {
                Ok(WordOr::Word(word.into()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<WordOr<T>, A::Error> {
                T::deserialize(de::value::MapAccessDeserializer::new(map)).map(WordOr::Settings)
            }
        }

        deserializer.deserialize_any(Forms(PhantomData))
    }
}
