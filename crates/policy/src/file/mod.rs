//! From the bytes of a policy file to a [`Policy`].

pub(crate) mod budgets;
mod cloud;
mod credentials;
mod error;
mod evidence;
mod extends;
mod inspect;
mod integrations;
mod network;
mod purposes;
mod raw;
mod recipes;
mod rules;
#[cfg(test)]
mod schema;
mod shadow;
mod signals;
mod spanned;
mod store;
mod values;

use std::collections::BTreeMap;
use std::path::Path;

use error::Fault;
pub use error::PolicyError;
pub(crate) use error::nearest;
use integrations::Integrations;
use purposes::Purposes;
pub(crate) use values::method;
use values::or;
pub use values::{
    duration as parse_duration, method as parse_method, name as parse_name, size as parse_size,
};

use crate::{Agent, Binding, Integration, Limits, Policy, Sharing};

const VERSION: u32 = 1;

impl Policy {
    /// The file's JSON Schema, for editors.
    pub const SCHEMA: &str = include_str!("../../exeat-policy.schema.json");

    /// Compiles the file at `path`, given its bytes. Paths in it are relative to its folder.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self, PolicyError> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let compiled = if is_malformed {
            Err(Fault::whole_file("the file is not UTF-8 text; save it as UTF-8"))
        } else {
            compile(&text, path.parent().unwrap_or(Path::new("")))
        };
        compiled.map_err(|fault| fault.in_file(path, &text))
    }

    /// A policy with only the file's `store` and `network.extra_roots`, if it names a store. A mistake
    /// elsewhere in the file must not stop a revocation.
    pub fn of_store(bytes: &[u8], path: &Path) -> Result<Option<Self>, PolicyError> {
        #[derive(serde::Deserialize)]
        struct Part {
            store: Option<serde_json::Value>,
            #[serde(default)]
            network: serde_json::Value,
        }
        let text = encoding_rs::UTF_8.decode(bytes).0;
        let alone = match serde_saphyr::from_str_with_options(&text, serde_saphyr::options! { budget: None })
        {
            Ok(Part { store: None, .. }) => return Ok(None),
            Ok(Part { store, network }) => {
                let network = serde_json::json!({"extra_roots": network.get("extra_roots")});
                let part = serde_json::json!({"agents": {"none": {}}, "store": store, "network": network});
                Self::parse(part.to_string().as_bytes(), path).ok()
            }
            Err(_) if !text.contains("store") => return Ok(None),
            Err(_) => None,
        };
        Ok(Some(alone.map_or_else(|| Self::parse(bytes, path), Ok)?).filter(|policy| policy.store.is_some()))
    }
}

fn compile(text: &str, folder: &Path) -> Result<Policy, Fault> {
    let options = serde_saphyr::options! {
        // The operator is trusted, and a fleet's policy is large and full of anchors.
        budget: None,
        with_snippet: false,
    };
    let file: Option<raw::File> = serde_saphyr::from_str_with_options(text, options)?;
    let file = file.ok_or(Fault::whole_file("the policy is empty; `exeat init` writes one to start from"))?;
    if let Some(version) = file.version.filter(|version| version.value != VERSION) {
        return Err(Fault::at(&version, format!("this exeat reads policies of version {VERSION}")));
    }
    if file.agents.value.0.is_empty() {
        return Err(Fault::at(&file.agents, "name at least one agent"));
    }

    let mut inspect = inspect::compile(&file.inspect, folder)?;
    let signals = signals::compile(&file.alerts, &file.events, folder)?;
    inspect.secrets.extend(signals.outside_sources().cloned());
    shadow::refuse(file.shadow.as_ref())?;
    let store = file.store.map(|raw| store::compile(&raw, folder)).transpose()?.flatten();
    inspect.secrets.extend(store.as_ref().and_then(|store| store.password.clone()));
    let receivers: Vec<_> = file.integrations.0.iter().flat_map(|(_, raw)| raw.share_with.clone()).collect();
    let mut integrations = Integrations::compile(file.integrations, folder, &inspect)?;
    let purpose_names = file.purposes.0.iter().map(|(name, _)| name.value.clone()).collect();
    let purposes = Purposes::compile(file.purposes)?;
    let (defined, mut agents) = (integrations.0.clone(), BTreeMap::new());
    for (name, raw) in file.agents.value.0 {
        let agent = agent(values::one(&name, values::name)?, &raw, &mut integrations, &purposes)?;
        agents.insert(agent.name.clone(), agent);
    }
    for name in &receivers {
        integrations.get(&name.value).map_err(|message| Fault::at(name, message))?;
    }
    Ok(Policy {
        digest: format!("{:.16}", blake3::hash(text.as_bytes()).to_hex()),
        agents,
        sharing: Sharing::among(defined.values().map(|integration| &integration.handling)),
        defined,
        purpose_names,
        inspect,
        signals,
        store,
        network: network::compile(file.network, folder)?,
        evidence: file.evidence.map(|raw| evidence::compile(&raw, folder)).transpose()?,
        limits: limits(&file.limits)?,
    })
}

fn agent(
    name: String,
    raw: &raw::Agent,
    integrations: &mut Integrations,
    purposes: &Purposes,
) -> Result<Agent, Fault> {
    shadow::refuse(raw.shadow.as_ref())?;
    let mut bindings = Vec::<Binding>::new();
    for entry in &raw.integrations {
        let (wanted, read_only) =
            crate::subset::parse_binding(&entry.value).map_err(|why| Fault::at(entry, why))?;
        if bindings.iter().any(|binding| binding.integration.name == wanted) {
            return Err(Fault::at(entry, format!("`{wanted}` is bound twice")));
        }
        let integration = integrations.get(wanted).map_err(|message| Fault::at(entry, message))?;
        if let Some(rival) = bindings.iter().find(|binding| are_rivals(&binding.integration, &integration)) {
            let message = format!(
                "`{}` has the same hosts and would decide the requests for `{wanted}`; bind one, with the rules of both",
                rival.integration.name
            );
            return Err(Fault::at(entry, message));
        }
        bindings.push(Binding { integration, read_only });
    }
    let deny_hosts = values::each(&raw.deny_hosts, str::parse)?;
    let (purposes, on_injection) = (purposes.given(&raw.purposes, &bindings)?, raw.on_injection);
    Ok(Agent {
        name,
        bindings,
        withheld: Vec::new(),
        reads: raw.reads,
        plain_http: raw.plain_http,
        deny_hosts,
        budgets: budgets::compile(raw.budgets.as_ref())?,
        purposes,
        on_injection,
        when_suspect: raw.when_suspect,
        images: values::each(&raw.images, str::parse)?.into(),
        links: values::each(&raw.links, str::parse)?.into(),
        sanitize_answers: raw.sanitize_answers,
    })
}

/// A request through the proxy names only a host, so one's rules would silently stand for the other's.
fn are_rivals(first: &Integration, second: &Integration) -> bool {
    let hosts =
        |of: &Integration| of.endpoints.iter().map(|endpoint| endpoint.host.to_string()).collect::<Vec<_>>();
    first.service == second.service
        && (first.rules.is_some() || second.rules.is_some())
        && !first.endpoints.is_empty()
        && hosts(first) == hosts(second)
}

fn limits(raw: &raw::Limits) -> Result<Limits, Fault> {
    let default = Limits::default();
    Ok(Limits {
        request_body: or(&raw.request_body, values::size, default.request_body)?,
        connections: or(&raw.connections, values::count, default.connections)?,
        client_idle: or(&raw.client_idle, values::duration, default.client_idle)?,
        origin_idle: or(&raw.origin_idle, values::duration, default.origin_idle)?,
        audit_file: or(&raw.audit_file, values::size, default.audit_file)?,
        retention: evidence::retention(raw)?,
        hold: or(&raw.hold, values::duration, default.hold)?,
        sensitive_text: or(&raw.sensitive_text, values::size, default.sensitive_text)?,
    })
}
