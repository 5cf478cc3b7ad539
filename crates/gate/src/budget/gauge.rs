//! A session's leak meter, for the operator to look at.

use exeat_policy::Rate;
use exeat_store::{Error, Session, Store};

use super::{Charge, Scope, Setting, Usage};
use crate::Gate;

/// How many bytes of a session's budget for composed bytes have not refilled yet.
///
/// The store counts as spent what a gate has set aside, which is at most 1/128 of the budget. Only what
/// `gate` has set aside can be taken off.
pub fn composed_in_use(
    store: &Store,
    gate: Option<&Gate>,
    session: &Session,
    rate: Rate,
) -> Result<u64, Error> {
    let charge = Charge { setting: Setting::Composed(Scope::Session), rate, amount: 0 };
    let (draw, now) = (charge.draw(session, &Usage::default()), store.now());
    let set_aside = gate.map_or(0, |gate| gate.buckets.set_aside(&draw.key, now));
    let refill = (store.debt(&draw.key, now)? - set_aside).clamp(0, draw.period);
    let bytes = u128::from(refill.unsigned_abs()) * u128::from(rate.amount);
    Ok(bytes.div_ceil(rate.per.as_nanos().max(1)) as u64)
}
