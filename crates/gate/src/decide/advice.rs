//! The narrowest binding that would allow a request which no integration of the agent serves.

use exeat_policy::{Agent, Readings, Target, catalog};

use super::access::Access;
use super::destination::permitted;
use crate::Denial;

/// Says nothing where no binding would help.
pub fn advise(denial: Denial, agent: &Agent, target: &Target, access: &Access<'_>) -> Denial {
    let (host, list) = (target.host(), format!("`agents.{}.integrations`", agent.name));
    let Some((integration, tenant)) = catalog::owner_of(host) else {
        let suffix = if access.is_plain_read() { ":read" } else { "" };
        return denial.with_fix(format!(
            "define an integration with `hosts: [\"{host}\"]`, and add `NAME{suffix}` to {list}"
        ));
    };
    let (name, path) = (&integration.name, Readings::of(target.path()));
    let is_bound = agent.bindings.iter().any(|binding| binding.integration.name == *name);
    let endpoint = integration
        .endpoints
        .iter()
        .find(|endpoint| endpoint.serves(target.origin()) && endpoint.holds(&path));
    let Some(Ok(is_read)) =
        endpoint.filter(|_| !is_bound).map(|endpoint| permitted(&integration, endpoint, &path, access))
    else {
        return denial;
    };
    let suffix = if is_read { ":read" } else { "" };
    let setting =
        tenant.map(|tenant| format!("set `integrations.{name}.tenant: {tenant}`, and ")).unwrap_or_default();
    let binding = format!("{name}{}{suffix}", tenant.map(|tenant| format!("@{tenant}")).unwrap_or_default());
    Denial {
        binding: Some(binding.into()),
        ..denial.with_fix(format!("{setting}add `{name}{suffix}` to {list}"))
    }
}
