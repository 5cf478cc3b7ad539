//! The `integrations` section: settings for catalog entries, and the operator's own services.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::error::{Fault, nearest};
use super::raw::{self, Text};
use super::{cloud, credentials, extends, rules, values};
use crate::address::{self, Class};
use crate::catalog::{self, Entry};
use crate::target::split_port;
use crate::{
    Api, Endpoint, Handling, Host, HostPattern, Inspect, Integration, Names, Operation, Repositories, Scheme,
};

const GIT_READS: &[&str] = &["POST /**/git-upload-pack"];
const IRREVERSIBLE: &[&str] = &["DELETE /**"];
const GRAPHQL_PATHS: &[&str] = &["/**/graphql"];

pub struct Integrations(pub BTreeMap<String, Arc<Integration>>);

impl Integrations {
    pub fn compile(
        section: raw::Named<raw::Integration>,
        folder: &Path,
        inspect: &Inspect,
    ) -> Result<Self, Fault> {
        let mut compiled = Self(BTreeMap::new());
        for (name, raw) in extends::in_order(section.0)? {
            super::shadow::refuse(raw.shadow.as_ref())?;
            let mut integration = match catalog::entry(&name.value) {
                _ if let Some(parent) = &raw.extends => {
                    extends::renamed(&name, &compiled.parent(parent, &raw)?, &raw)?
                }
                Some(entry) => from_catalog(&name, entry, &raw)?,
                None => own(&name, &raw, &inspect.internal_domains)?,
            };
            if let Some(tool) = raw.provider_tools.first().filter(|_| !integration.takes_grants()) {
                let message = "`provider_tools` is for model providers, which have an `api`, and for catalog entries that list `hosted` operations";
                return Err(Fault::at(tool, message));
            }
            integration.handling =
                super::inspect::handling(&raw, &integration.handling, &inspect.patterns)?.into();
            if let Some(methods) = &raw.methods {
                integration.methods = Some(values::each(methods, values::method)?);
            }
            integration.not_credentials.extend(raw.not_credentials.iter().map(|name| name.to_lowercase()));
            if let Some(tools) = &raw.tools {
                integration.tools = values::each(tools, values::name)?;
            }
            if let Some(written) = &raw.rules {
                rules::compile(written, &mut integration)?;
                let is_narrowed = integration.from_catalog && integration.rules.is_some();
                if is_narrowed && let Some(entry) = catalog::entry(&integration.service) {
                    integration.link_previews.extend(entry.link_previews_under_rules);
                }
            }
            integration.composed = values::or(&raw.composed, super::budgets::bytes, integration.composed)?;
            if let Some(operations) = &raw.link_previews {
                set_link_previews(&mut integration, operations)?;
            }
            if let Some(operations) = &raw.irreversible {
                let operations: Vec<Operation> = values::each(operations, |text| text.to_owned().try_into())?;
                for endpoint in &mut integration.endpoints {
                    // The default is a guess, which the operator's list replaces. The catalog's is not.
                    if !integration.from_catalog {
                        endpoint.irreversible.clear();
                    }
                    endpoint.irreversible.extend_from_slice(&operations);
                }
            }
            if let Some(listed) = &raw.repositories {
                if !integration.is_github() {
                    return Err(Fault::at(&name, "`repositories` is for `github`"));
                }
                let listed = values::each(listed, str::parse)?;
                integration.repositories = Some(Repositories { listed, if_writable: Vec::new() });
            }
            let is_plain =
                |endpoint: &Endpoint| endpoint.ports.iter().all(|&(scheme, _)| scheme == Scheme::Tcp);
            let has_http_settings = integration.methods.is_some()
                || raw.credential.is_some()
                || raw.api.is_some()
                || raw.rules.is_some()
                || !raw.findings.0.is_empty();
            if has_http_settings
                && !integration.endpoints.is_empty()
                && integration.endpoints.iter().all(is_plain)
            {
                return Err(Fault::at(
                    &name,
                    "the gate cannot see into a TCP service, so it takes no `methods`, `api`, `rules`, `findings` or `credential`",
                ));
            }
            if let Some(credential) = &raw.credential {
                credentials::set(&mut integration, &credential.value, folder)
                    .map_err(|message| Fault::at(credential, message))?;
            }
            if let Some(files) = &raw.client_certificate {
                credentials::set_certificate(&mut integration, &files.value, folder)
                    .map_err(|message| Fault::at(files, message))?;
            }
            compiled.0.insert(name.value, Arc::new(integration));
        }
        Ok(compiled)
    }

    /// What an integration extends. It may name its own `tenant` of a catalog entry that has no section.
    fn parent(&self, name: &Text, child: &raw::Integration) -> Result<Integration, Fault> {
        match (self.0.get(&name.value), child.tenant.as_ref().or(cloud::first_setting(child))) {
            (Some(_), Some(tenant)) => Err(Fault::at(tenant, format!("`{}` gives the hosts", name.value))),
            (Some(defined), None) => Ok(Integration::clone(defined)),
            (None, _) => match catalog::entry(&name.value) {
                Some(entry) => from_catalog(name, entry, child),
                None => Err(Fault::at(name, self.unknown(&name.value))),
            },
        }
    }

    fn unknown(&self, name: &str) -> String {
        let mut known: Vec<&str> = catalog::names().collect();
        known.extend(self.0.keys().map(String::as_str));
        let nearest = nearest(name, known.into_iter()).unwrap_or_default();
        format!("`{name}` is neither in the catalog nor under `integrations`; the nearest is `{nearest}`")
    }

    /// A catalog entry needs no section of its own to be bound.
    pub fn get(&mut self, name: &str) -> Result<Arc<Integration>, String> {
        if let Some(integration) = self.0.get(name) {
            return Ok(integration.clone());
        }
        let entry = catalog::entry(name).ok_or_else(|| self.unknown(name))?;
        if entry.needs_tenant() {
            return Err(tenant_needed(name));
        }
        let integration = Arc::new(entry.into_integration("")?);
        self.0.insert(name.into(), integration.clone());
        Ok(integration)
    }
}

fn tenant_needed(name: &str) -> String {
    if name == "aws" {
        return "anyone can own a bucket, so name yours: `integrations: {aws: {buckets: [acme]}}`".into();
    }
    format!(
        "anyone can own a `{name}` host or account, so name yours: `integrations: {{{name}: {{tenant: acme}}}}`"
    )
}

fn from_catalog(name: &Text, entry: Entry, raw: &raw::Integration) -> Result<Integration, Fault> {
    if raw.hosts.is_some() || raw.private_addresses.is_some() || raw.api.is_some() {
        let message =
            "this name is in the catalog, which gives its hosts and API; give your own service another name";
        return Err(Fault::at(name, message));
    }
    cloud::compile(entry, raw, |entry, tenant| for_tenant(name, entry, tenant))
}

fn for_tenant(name: &Text, entry: Entry, tenant: Option<&Text>) -> Result<Integration, Fault> {
    let Some(tenant) = tenant else {
        if entry.needs_tenant() {
            return Err(Fault::at(name, tenant_needed(&name.value)));
        }
        return entry.into_integration("").map_err(|message| Fault::at(name, message));
    };
    if !entry.needs_tenant() {
        return Err(Fault::at(tenant, format!("`{}` has no tenants", name.value)));
    }
    entry.for_tenant(tenant.value.trim()).map_err(|message| Fault::at(tenant, message))
}

fn own(name: &Text, raw: &raw::Integration, internal: &[Host]) -> Result<Integration, Fault> {
    // A server that `exeat mcp` starts has settings but no host, and so have tools that are not HTTP.
    let no_hosts = (raw.api == Some(Api::Mcp) || raw.tools.is_some()).then(Vec::new);
    let Some(hosts) = raw.hosts.as_ref().or(no_hosts.as_ref()) else {
        let nearest = nearest(&name.value, catalog::names()).unwrap_or_default();
        return Err(Fault::at(
            name,
            format!("give `hosts`, or use a catalog name; the nearest is `{nearest}`"),
        ));
    };
    if let Some(tenant) = &raw.tenant {
        return Err(Fault::at(tenant, "`tenant` is for catalog entries; here `hosts` says it all"));
    }
    if let Some(setting) = cloud::first_setting(raw) {
        return Err(Fault::at(setting, "`region`, `buckets` and `account` are for catalog entries"));
    }
    let private =
        raw.private_addresses.as_ref().map(|list| values::each(list, values::private_range)).transpose()?;
    Ok(Integration {
        name: values::one(name, values::name)?,
        endpoints: values::each(hosts, |text| endpoint(text, raw.api, private.is_some(), internal))?,
        handling: Handling {
            integration: name.value.clone(),
            is_model: raw.api.is_some_and(Api::is_model),
            is_private: private.is_some(),
            ..Handling::default()
        }
        .into(),
        private_addresses: private,
        methods: None,
        repositories: None,
        key: None,
        aws: None,
        client_certificate: None,
        placeholder_prefix: String::new(),
        redirects: Vec::new(),
        from_catalog: false,
        service: name.value.clone(),
        tools: Vec::new(),
        rules: None,
        in_shadow: Arc::default(),
        is_mcp: raw.api == Some(Api::Mcp),
        not_credentials: Vec::new(),
        link_previews: Vec::new(),
        composed: None,
    })
}

fn endpoint(text: &str, api: Option<Api>, is_private: bool, internal: &[Host]) -> Result<Endpoint, String> {
    fn patterns<T: TryFrom<String, Error = String>>(wanted: bool, texts: &[&str]) -> Result<Vec<T>, String> {
        texts.iter().filter(|_| wanted).map(|&text| text.to_owned().try_into()).collect()
    }

    let (scheme, authority) = text.split_once("://").unwrap_or(("https", text));
    let authority = authority.trim_end_matches('/');
    if authority.contains('/') {
        return Err(format!("`{text}` has a path; give the host alone"));
    }
    let scheme = if scheme.eq_ignore_ascii_case("tcp") {
        Scheme::Tcp
    } else {
        scheme.parse().map_err(|_| format!("`{scheme}` is none of https, http and tcp"))?
    };
    let (host, port) = split_port(authority).map_err(|error| error.to_string())?;
    let (host, port) = (host.parse()?, (scheme, port.unwrap_or(scheme.default_port())));
    check_reachable(&host, port, is_private, internal)?;
    Ok(Endpoint {
        host,
        ports: vec![port],
        paths: Vec::new(),
        read_only: false,
        metering: crate::Metering::Whole,
        slots: Vec::new(),
        key_fields: Vec::new(),
        reads: patterns(api == Some(Api::Git), GIT_READS)?,
        writes: Vec::new(),
        graphql: patterns(api == Some(Api::Graphql), GRAPHQL_PATHS)?,
        // In MCP a DELETE only ends the client's session.
        irreversible: patterns(api != Some(Api::Mcp), IRREVERSIBLE)?,
        closed: Vec::new(),
        hosted: api.map(catalog::hosted_operations).transpose()?.unwrap_or_default(),
        root_fields: Names::default(),
        arguments: Names::default(),
        embeds: crate::Embeds::default(),
        batch: None,
        issues_token_in: None,
        own_token: None,
        uploads: Vec::new(),
        refreshes_login: false,
    })
}

/// Says at load what would otherwise be denied on every request.
fn check_reachable(
    pattern: &HostPattern,
    port: (Scheme, u16),
    is_private: bool,
    internal: &[Host],
) -> Result<(), String> {
    let (is_internal, class) = match pattern {
        HostPattern::Below(_) if is_private || port.0 == Scheme::Tcp => {
            return Err("a private or TCP service needs an exact host, not a wildcard".into());
        }
        HostPattern::Below(domain) if !domain.as_str().contains('.') => {
            return Err(format!("`{pattern}` would bind a whole top-level domain"));
        }
        HostPattern::Exact(host) | HostPattern::Below(host) => {
            (host.is_internal_name(internal), host.address().map_or(Class::Global, address::classify))
        }
    };
    if class != Class::Global && !class.is_grantable() {
        Err(format!("`{pattern}` is {class}, which cannot be granted"))
    } else if !is_private && (is_internal || class != Class::Global) {
        Err(format!("`{pattern}` is internal; list the `private_addresses` that it may resolve to"))
    } else if matches!(port, (Scheme::Tcp, 0 | 80 | 443)) {
        Err("a TCP service needs a port, and not 80 or 443, where the gate reads HTTP".into())
    } else if !is_private && port != (Scheme::Https, 443) && port.0 != Scheme::Tcp {
        Err("a public host is reached over HTTPS on port 443 only; a private one needs `private_addresses`"
            .into())
    } else {
        Ok(())
    }
}

/// An empty list also lets the service fetch any image in a post.
fn set_link_previews(integration: &mut Integration, operations: &[Text]) -> Result<(), Fault> {
    integration.link_previews = values::each(operations, |text| text.to_owned().try_into())?;
    if operations.is_empty() {
        integration.endpoints.iter_mut().for_each(|endpoint| endpoint.embeds.operations.clear());
    }
    Ok(())
}
