//! Secrets that the agent was allowed to hold, and may not send.

use super::Outbound;
use crate::intent::Intent;
use crate::response::Echoes;
use crate::{Category, Denial};

pub fn check(guarded: &[Echoes], intent: &Intent, outbound: &Outbound) -> Result<(), Denial> {
    let holds = |secret: &Echoes| {
        let fields = outbound
            .headers
            .iter()
            .chain(outbound.payload.trailers.iter().flat_map(|trailers| trailers.iter()));
        let mut texts = fields.flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        let url = percent_encoding::percent_decode_str(&intent.target.to_string()).collect::<Vec<_>>();
        secret.is_in_any_case(&url)
            || texts.any(|text| secret.is_in_any_case(text))
            || outbound.payload.any_part(secret.longest(), |part| secret.is_in(part))
    };
    if guarded.iter().any(holds) {
        return Err(Denial::new(
            Category::ContentBlocked,
            "the request holds the value of a variable that was let in with --pass-env",
        ));
    }
    Ok(())
}
