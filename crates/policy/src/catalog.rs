//! The services that exeat knows, from the files in `catalog/`. An entry is parsed when it is asked for.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::{
    Api, Aws, BatchForm, Endpoint, Handling, Host, Hosted, Integration, KeyField, KeySource, Login, Metering,
    Names, Operation, OwnToken, PLACEHOLDER_MARK, PathPattern, Scheme, Slot, TENANT, Upload,
};

const REGION: &str = "{region}";

/// A model's name there may start with any registry's host.
const OLLAMA_OPERATIONS: &[(Hosted, &str)] = &[
    (Hosted::Downloads, "POST /api/pull"),
    (Hosted::Downloads, "POST /api/create"),
    (Hosted::Callbacks, "POST /api/push"),
    (Hosted::WebFetch, "POST /api/**/web_fetch"),
    (Hosted::WebSearch, "POST /api/**/web_search"),
];

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../catalog/", $name, ".yaml")))),*] };
}

const FILES: &[(&str, &str)] = files! {
    "anthropic" "aws" "azure-openai" "bedrock" "brave-search" "crates-io" "debian" "gemini" "github"
    "gitlab" "gmail" "go-proxy"
    "google-calendar" "hubspot" "huggingface" "jira" "linear" "maven" "microsoft-graph" "notion" "npm"
    "openai" "openrouter" "pypi" "resend" "salesforce" "sendgrid" "slack" "stripe" "tavily" "twilio"
    "vertex" "zendesk"
};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(skip)]
    pub name: &'static str,
    pub title: String,
    pub docs: Vec<String>,
    pub note: Option<String>,
    pub api: Option<Api>,
    /// Granted to every binding.
    #[serde(default)]
    pub provider_tools: Vec<Hosted>,
    pub key: Option<Key>,
    /// The service's name in an AWS signature.
    pub signs_for: Option<String>,
    pub region: Option<Region>,
    pub composed: Option<String>,
    #[serde(default)]
    pub logins: Vec<Login>,
    pub endpoints: Vec<EntryEndpoint>,
    #[serde(default)]
    pub redirects: Vec<String>,
    #[serde(default)]
    pub link_previews: Vec<Operation>,
    /// Where a message can go to anyone, a preview tells a stranger nothing more until rules narrow that.
    #[serde(default)]
    pub link_previews_under_rules: Vec<Operation>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    #[serde(default)]
    pub env: Vec<String>,
    #[serde(default)]
    pub prefix: String,
    #[serde(default)]
    pub length: usize,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    pub name: String,
    /// Where the vendor's tools look for it.
    pub env: Vec<String>,
}

/// It becomes part of a host's name.
pub fn region(text: &str) -> Result<String, String> {
    let is_word =
        |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit());
    if text.split('-').all(is_word) {
        Ok(text.into())
    } else {
        Err(format!("`{text}` is not a region's name"))
    }
}

/// An [`Endpoint`] before its tenant is known.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct EntryEndpoint {
    pub host: String,
    pub paths: Vec<PathPattern>,
    pub read_only: bool,
    pub metering: Metering,
    pub plain_http: bool,
    pub slots: Vec<Slot>,
    pub key_fields: Vec<KeyField>,
    pub reads: Vec<Operation>,
    pub writes: Vec<Operation>,
    pub graphql: Vec<PathPattern>,
    pub irreversible: Vec<Operation>,
    pub closed: Vec<Operation>,
    pub hosted: BTreeMap<Hosted, Vec<Operation>>,
    pub root_fields: Names,
    pub arguments: Names,
    pub embeds: crate::Embeds,
    pub batch: Option<BatchForm>,
    pub issues_token_in: Option<String>,
    pub own_token: Option<OwnToken>,
    pub uploads: Vec<Upload>,
    pub refreshes_login: bool,
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|&(name, _)| name)
}

pub fn entries() -> impl Iterator<Item = Entry> {
    names().filter_map(entry)
}

#[expect(clippy::panic, reason = "the files are compiled in, and a test reads every one")]
pub fn entry(wanted: &str) -> Option<Entry> {
    let &(name, text) = FILES.iter().find(|&&(name, _)| name == wanted)?;
    let entry = serde_saphyr::from_str(text).unwrap_or_else(|error| panic!("catalog/{name}.yaml: {error}"));
    Some(Entry { name, ..entry })
}

/// For an operator's own model provider, which may be a gateway to the vendor, or an Ollama.
pub(crate) fn hosted_operations(api: Api) -> Result<BTreeMap<Hosted, Vec<Operation>>, String> {
    let vendor = match api {
        Api::OpenAi => "openai",
        Api::Anthropic => "anthropic",
        Api::Gemini => "gemini",
        Api::Git | Api::Graphql | Api::Mcp => return Ok(BTreeMap::new()),
    };
    let endpoints = entry(vendor).into_iter().flat_map(|entry| entry.endpoints);
    let mut hosted: BTreeMap<_, _> = endpoints.flat_map(|endpoint| endpoint.hosted).collect();
    for (grant, operation) in OLLAMA_OPERATIONS {
        hosted.entry(grant.clone()).or_default().push((*operation).to_owned().try_into()?);
    }
    Ok(hosted)
}

/// A stand-in for a key: `length` bytes, if that leaves room for the mark.
pub fn placeholder(prefix: &str, length: usize) -> String {
    let prefix = if prefix.len() + PLACEHOLDER_MARK.len() <= length { prefix } else { "" };
    format!("{:0<length$}", [prefix, PLACEHOLDER_MARK].concat())
}

impl Entry {
    /// Whether anyone can own a host or a path of this service, so that a binding must name its own.
    pub fn needs_tenant(&self) -> bool {
        self.endpoints.iter().any(|endpoint| endpoint.host.contains(TENANT)) || self.has_tenant_in_path()
    }

    fn has_tenant_in_path(&self) -> bool {
        let mut paths = self.endpoints.iter().flat_map(|endpoint| &endpoint.paths);
        paths.any(|path| path.to_string().contains(TENANT))
    }

    /// The tenant that makes `host` one of this service's hosts.
    pub fn tenant_of<'a>(&self, host: &'a str) -> Option<&'a str> {
        // A bucket's host is as often a download of someone else's, which no binding of ours would help.
        let mut endpoints = self.endpoints.iter().filter(|_| self.signs_for.is_none());
        endpoints.find_map(|endpoint| host.strip_suffix(endpoint.host.strip_prefix(TENANT)?))
    }

    /// People paste the whole host as often as its first label.
    pub fn for_tenant(self, typed: &str) -> Result<Integration, String> {
        if self.has_tenant_in_path() {
            let is_word =
                |word: &str| !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-');
            let is_id = typed.split('.').all(is_word);
            return if is_id {
                self.into_integration(typed)
            } else {
                Err(format!("`{typed}` is not an account id"))
            };
        }
        let host: Host = typed.parse().map_err(|_| format!("`{typed}` is not a host label"))?;
        let label = self.tenant_of(host.as_str()).unwrap_or(host.as_str());
        self.into_integration(label)
    }

    pub fn into_integration(self, tenant: &str) -> Result<Integration, String> {
        let region = self.region.map(|region| region.name).unwrap_or_default();
        let host = |pattern: &str| pattern.replace(TENANT, tenant).replace(REGION, &region).parse();
        let aws = self.signs_for.map(|service| {
            let buckets = (service == "s3").then(|| tenant.into()).into_iter().collect();
            Aws { service, region: region.clone(), account: None, buckets }
        });
        let path = |pattern: PathPattern| match pattern.to_string() {
            text if text.contains(TENANT) => text.replace(TENANT, tenant).try_into(),
            _ => Ok(pattern),
        };
        let operation = |operation: Operation| operation.to_string().replace(TENANT, tenant).try_into();
        let slot = |slot| match slot {
            Slot::Basic { user, .. } if user == TENANT => Slot::Basic { user: tenant.into(), fixed: true },
            slot => slot,
        };
        let endpoints = self.endpoints.into_iter().map(|entry| {
            let plain = entry.plain_http.then_some((Scheme::Http, 80));
            Ok(Endpoint {
                host: host(&entry.host)?,
                ports: [(Scheme::Https, 443)].into_iter().chain(plain).collect(),
                paths: entry.paths.into_iter().map(path).collect::<Result<_, _>>()?,
                read_only: entry.read_only,
                metering: entry.metering,
                slots: entry.slots.into_iter().map(slot).collect(),
                key_fields: entry.key_fields,
                reads: entry.reads.into_iter().map(operation).collect::<Result<_, String>>()?,
                writes: entry.writes,
                graphql: entry.graphql,
                irreversible: entry.irreversible,
                closed: entry.closed,
                hosted: entry.hosted,
                root_fields: entry.root_fields,
                arguments: entry.arguments,
                embeds: entry.embeds,
                batch: entry.batch,
                issues_token_in: entry.issues_token_in,
                own_token: entry.own_token,
                uploads: entry.uploads,
                refreshes_login: entry.refreshes_login,
            })
        });
        Ok(Integration {
            name: self.name.into(),
            endpoints: endpoints.collect::<Result<_, String>>()?,
            private_addresses: None,
            methods: None,
            repositories: None,
            placeholder_prefix: self.key.as_ref().map(|key| key.prefix.clone()).unwrap_or_default(),
            key: self.key.map(|key| KeySource::Usual(key.env)),
            aws,
            client_certificate: None,
            redirects: self.redirects.iter().map(|pattern| host(pattern)).collect::<Result<_, _>>()?,
            from_catalog: true,
            service: self.name.into(),
            tools: Vec::new(),
            rules: None,
            in_shadow: Default::default(),
            is_mcp: self.api == Some(Api::Mcp),
            link_previews: self.link_previews,
            not_credentials: Vec::new(),
            composed: self.composed.as_deref().map_or(Ok(None), crate::file::budgets::bytes)?,
            handling: Handling {
                integration: self.name.into(),
                is_model: self.api.is_some_and(Api::is_model),
                provider_tools: self.provider_tools,
                ..Handling::default()
            }
            .into(),
        })
    }
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| entries().collect());

pub fn needs_tenant(name: &str) -> bool {
    ENTRIES.iter().any(|entry| entry.name == name && entry.needs_tenant())
}

/// The entry that has this host, and the tenant that the host names.
pub fn owner_of(host: &Host) -> Option<(Integration, Option<&str>)> {
    ENTRIES.iter().find_map(|entry| {
        let tenant = entry.tenant_of(host.as_str());
        let has_host =
            tenant.is_some() || entry.endpoints.iter().any(|endpoint| endpoint.host == host.as_str());
        Some((has_host.then(|| entry.clone())?.into_integration(tenant.unwrap_or_default()).ok()?, tenant))
    })
}

/// The endpoints on this host at which a GET can be a write, whoever is bound to them.
pub fn writing_gets(host: &Host) -> impl Iterator<Item = &'static Endpoint> {
    // Every tenant is below what a wildcard in its place leaves.
    static ENDPOINTS: LazyLock<Vec<Endpoint>> = LazyLock::new(|| {
        let entries =
            FILES.iter().filter(|(_, text)| text.contains("writes:")).filter_map(|(name, _)| entry(name));
        let endpoints = entries
            .filter_map(|entry| entry.into_integration("*").ok())
            .flat_map(|integration| integration.endpoints);
        endpoints.filter(|endpoint| !endpoint.writes.is_empty()).collect()
    });
    ENDPOINTS.iter().filter(|endpoint| endpoint.host.matches(host))
}
