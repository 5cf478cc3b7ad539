//! Which addresses a destination may have.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use exeat_policy::Target;
use exeat_policy::address::{self, Class};

use super::{Context, Route};
use crate::{Category, Denial};

/// Every answer must be allowed: one bad address among good ones is how rebinding hides.
pub fn admit(
    context: Context<'_>,
    route: Route<'_>,
    target: &Target,
    answers: &[IpAddr],
) -> Result<(), Denial> {
    if answers.is_empty() {
        return Err(Denial::new(Category::ResolutionFailed, "the name has no address"));
    }
    answers.iter().try_for_each(|&answer| {
        judge(context, route, target, answer).map_err(|(what, fix)| Denial {
            fix,
            ..Denial::new(Category::ResolutionFailed, format!("resolves to {what}: {answer}"))
        })
    })
}

pub fn admit_literal(
    context: Context<'_>,
    route: Route<'_>,
    target: &Target,
    literal: IpAddr,
) -> Result<(), Denial> {
    judge(context, route, target, literal).map_err(|(what, fix)| Denial {
        fix,
        ..Denial::new(Category::DestinationNotAllowed, format!("the host is {what}"))
    })
}

/// On refusal, what the address is and how the operator could open it.
fn judge(
    context: Context<'_>,
    route: Route<'_>,
    target: &Target,
    address: IpAddr,
) -> Result<(), (String, Option<String>)> {
    let (class, plain) = (address::classify(address), address::unwrap(address));
    if context.own.is_listener(address, target.origin().port) {
        return Err(("one of the gate's own listeners".into(), None));
    }
    if let Some((integration, granted)) =
        route.integration().and_then(|each| Some((each, each.private_addresses.as_ref()?)))
    {
        // `localhost` always has both, and people grant only the first.
        let is_twin = plain == Ipv6Addr::LOCALHOST && target.host().as_str() == "localhost";
        let is_granted = |address: IpAddr| granted.iter().any(|range| range.contains(&address));
        if class.is_grantable() && (is_granted(plain) || is_twin && is_granted(Ipv4Addr::LOCALHOST.into())) {
            return Ok(());
        }
        let fix = class
            .is_grantable()
            .then(|| format!("add `{plain}` to `integrations.{}.private_addresses`", integration.name));
        return Err((format!("{class} outside `private_addresses`"), fix));
    }
    if context.own.is_this_machine(address) {
        return Err(("an address of the gate's own machine".into(), None));
    }
    let is_name = target.host().address().is_none();
    let is_fake =
        || is_name && context.policy.network.fake_ip_ranges.iter().any(|range| range.contains(&plain));
    let fix = match class {
        Class::Global => return Ok(()),
        _ if class.is_grantable() && is_fake() => return Ok(()),
        Class::Reserved if is_name => {
            let is_usual = matches!(plain, IpAddr::V4(v4) if matches!(v4.octets(), [198, 18 | 19, ..]));
            let range = if is_usual { "198.18.0.0/15".into() } else { plain.to_string() };
            Some(format!(
                "if a VPN answers for public names from there, add `{range}` to `network.fake_ip_ranges`"
            ))
        }
        _ => class.is_grantable().then(|| private_service_fix(target, &plain.to_string())),
    };
    Err((class.to_string(), fix))
}

pub fn private_service_fix(target: &Target, address: &str) -> String {
    format!(
        "bind an integration with `hosts: [\"{}\"]` and `private_addresses: [\"{address}\"]`",
        target.origin()
    )
}
