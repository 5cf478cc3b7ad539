//! A policy after compiling: every name resolved and every value checked.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use serde::Deserialize;

use crate::{
    Budgets, HostPattern, Inspect, Integration, OnInjection, ParentProxy, Purpose, SanitizeAnswers, Sharing,
    UrlPrefix, WhenSuspect,
};

#[derive(Debug)]
pub struct Policy {
    /// Names these exact bytes in the record.
    pub digest: String,
    pub agents: BTreeMap<String, Agent>,
    /// The `integrations` section, bound or not.
    pub defined: BTreeMap<String, Arc<Integration>>,
    /// Of the `purposes` section, given to an agent or not.
    pub purpose_names: Vec<String>,
    pub sharing: Sharing,
    pub inspect: Inspect,
    pub network: Network,
    pub evidence: Option<crate::Evidence>,
    pub limits: Limits,
    pub signals: crate::Signals,
    /// `None` is the embedded one.
    pub store: Option<crate::SharedStore>,
}

#[derive(Clone, Debug)]
pub struct Agent {
    pub name: String,
    pub bindings: Vec<Binding>,
    /// For a session with a subset: the agent's bindings that it lacks, or has for reads only.
    pub withheld: Vec<Binding>,
    pub reads: Reads,
    pub plain_http: bool,
    pub deny_hosts: Vec<HostPattern>,
    /// The default one first.
    pub purposes: Vec<Arc<Purpose>>,
    pub on_injection: OnInjection,
    pub when_suspect: WhenSuspect,
    pub budgets: Budgets,
    /// What its rendered output may load.
    pub images: Arc<[UrlPrefix]>,
    /// What its output may link to, besides known links.
    pub links: Arc<[UrlPrefix]>,
    /// `None` leaves it to the entrance.
    pub sanitize_answers: Option<SanitizeAnswers>,
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub integration: Arc<Integration>,
    pub read_only: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Reads {
    #[default]
    Public,
    Integrations,
}

#[derive(Debug, Default)]
pub struct Network {
    /// Empty for the system's.
    pub resolvers: Vec<SocketAddr>,
    pub extra_roots: Option<PathBuf>,
    pub fake_ip_ranges: Vec<IpNet>,
    pub parent_proxy: Option<ParentProxy>,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub request_body: u64,
    pub connections: usize,
    /// How long a client may keep a connection, or an unfinished request, without sending.
    pub client_idle: Duration,
    /// How long an origin may send nothing.
    pub origin_idle: Duration,
    pub audit_file: u64,
    pub retention: crate::Retention,
    /// How long a held request can be approved.
    pub hold: Duration,
    /// About how much distinct text is fingerprinted for one session.
    pub sensitive_text: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // GitHub takes pushes of up to 2 GiB.
            request_body: 4 << 30,
            connections: 20_000,
            client_idle: Duration::from_mins(5),
            // The model SDKs wait ten minutes by default, and are often told to wait longer.
            origin_idle: Duration::from_hours(1),
            audit_file: 64 << 20,
            retention: Default::default(),
            hold: Duration::from_hours(24),
            sensitive_text: 16 << 20,
        }
    }
}

impl Agent {
    /// Its binding of this name, or else the first that extends the service of this name.
    pub fn binding(&self, name: &str) -> Option<&Binding> {
        let own = self.bindings.iter().find(|binding| binding.integration.name == name);
        own.or_else(|| self.bindings.iter().find(|binding| binding.integration.service == name))
    }
}

impl Policy {
    /// The agent of this name, or the only one when no name is given.
    pub fn choose_agent(&self, name: Option<&str>) -> Result<&Agent, String> {
        let names = || self.agents.keys().map(String::as_str).take(20).collect::<Vec<_>>().join(", ");
        match (name, self.agents.values().next()) {
            (Some(name), _) => self
                .agents
                .get(name)
                .ok_or_else(|| format!("the policy has no agent `{name}`; it has {}", names())),
            (None, Some(only)) if self.agents.len() == 1 => Ok(only),
            (None, _) => Err(format!(
                "the policy has several agents, so name one (--agent, in a command): {}",
                names()
            )),
        }
    }

    /// The integrations that some agent is bound to, by name.
    pub fn integrations(&self) -> BTreeMap<&str, &Integration> {
        let bindings = self.agents.values().flat_map(|agent| &agent.bindings);
        bindings.map(|binding| (binding.integration.name.as_str(), &*binding.integration)).collect()
    }
}
