//! An agent's `budgets`.

use std::time::Duration;

use super::error::Fault;
use super::raw::{self, Text, WordOr};
use super::spanned::Spanned;
use super::values::{self, or};
use crate::{Allowance, Budgets, Rate};

const UNLIMITED: &str = "unlimited";

const REQUESTS: Rate = Rate { amount: 6000, per: Duration::from_mins(1) };
const SENT: Rate = hourly(4 << 30);
const COMPOSED: Rate = hourly(32 << 10);
const COMPOSED_PER_SITE: Rate = hourly(4 << 10);

const fn hourly(amount: u64) -> Rate {
    Rate { amount, per: Duration::from_hours(1) }
}

pub fn compile(given: Option<&Spanned<WordOr<raw::Budgets>>>) -> Result<Budgets, Fault> {
    let raw = match given.map(|given| (given, &given.value)) {
        None => &raw::Budgets::default(),
        Some((_, WordOr::Settings(raw))) => raw,
        Some((_, WordOr::Word(word))) if word == UNLIMITED => {
            return Ok(Budgets { is_lifted: true, ..Budgets::default() });
        }
        Some((given, _)) => {
            return Err(Fault::at(given, "give `unlimited`, or rates such as `{requests: 600/minute}`"));
        }
    };
    let (agent, session) = (allowance(&raw.per_agent)?, allowance(&raw.per_session)?);
    // The usual three are short for these.
    let either = |short: &Option<Text>, long: &Option<Text>, read, default| match (short, long) {
        (Some(_), Some(long)) => Err(Fault::at(long, "this budget is given twice")),
        (Some(_), None) => or(short, read, None),
        (None, _) => or(long, read, Some(default)),
    };
    Ok(Budgets {
        agent: Allowance {
            requests: either(&raw.requests, &raw.per_agent.requests, requests, REQUESTS)?,
            sent: either(&raw.sent, &raw.per_agent.sent, bytes, SENT)?,
            ..agent
        },
        actor: allowance(&raw.per_actor)?,
        session: Allowance {
            composed: either(&raw.composed, &raw.per_session.composed, bytes, COMPOSED)?,
            ..session
        },
        destination: allowance(&raw.per_destination)?,
        composed_per_site: or(&raw.composed_per_site, bytes, Some(COMPOSED_PER_SITE))?,
        is_lifted: false,
    })
}

fn allowance(raw: &raw::Allowance) -> Result<Allowance, Fault> {
    Ok(Allowance {
        requests: or(&raw.requests, requests, None)?,
        sent: or(&raw.sent, bytes, None)?,
        composed: or(&raw.composed, bytes, None)?,
    })
}

fn requests(text: &str) -> Result<Option<Rate>, String> {
    (text != UNLIMITED).then(|| values::request_rate(text)).transpose()
}

pub fn bytes(text: &str) -> Result<Option<Rate>, String> {
    (text != UNLIMITED).then(|| values::rate(text, |size| values::size(size).ok())).transpose()
}
