//! A session as an operator asks for it.

use std::collections::BTreeMap;
use std::time::Duration;

use exeat_policy::Policy;
use exeat_store::Grant;
use serde::{Deserialize, Deserializer};

pub const DEFAULT_TTL: &str = "24h";
const MAX_TTL: Duration = Duration::from_hours(24 * 366);
const MAX_LABEL: usize = 256;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewSession {
    pub agent: Option<String>,
    #[serde(default, deserialize_with = "never_null")]
    pub integrations: Option<Vec<String>>,
    pub tenant: Option<String>,
    pub actor: Option<String>,
    pub workflow: Option<String>,
    #[serde(default)]
    pub claims: BTreeMap<String, String>,
    pub ttl: Option<String>,
}

/// A database gives null for a customer with no bindings, and that must not mean all of them.
fn never_null<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Vec<String>>, D::Error> {
    let why = "`integrations` is null; give [] for none, or leave it out for all of the agent's";
    Option::deserialize(from)?.map(Some).ok_or_else(|| serde::de::Error::custom(why))
}

impl NewSession {
    pub fn check(self, policy: &Policy) -> Result<(Grant, Duration), String> {
        let Self { agent, integrations, tenant, actor, workflow, claims, ttl } = self;
        let agent = policy.choose_agent(agent.as_deref())?;
        agent.check_subset(integrations.as_deref().unwrap_or_default())?;
        let ttl = humantime::parse_duration(ttl.as_deref().unwrap_or(DEFAULT_TTL)).ok();
        let ttl = ttl
            .filter(|ttl| !ttl.is_zero() && *ttl <= MAX_TTL)
            .ok_or("the ttl is a time of up to a year, such as 30m or 7d")?;
        if [&tenant, &actor, &workflow].into_iter().flatten().any(|label| label.len() > MAX_LABEL) {
            return Err(format!("a tenant, actor or workflow has at most {MAX_LABEL} bytes"));
        }
        Ok((Grant { agent: agent.name.clone(), integrations, tenant, actor, workflow, claims }, ttl))
    }
}
