//! Secrets that the agent was allowed to hold, and may not send.

use exeat_policy::Target;
use percent_encoding::percent_decode_str;

use super::Outbound;
use crate::response::Echoes;
use crate::{Category, Denial};

/// Comes before all else, since the record of any other denial would hold the URL.
pub fn check_url(guarded: &[Echoes], target: &Target) -> Result<(), Denial> {
    refuse_if(guarded, |secret| {
        secret.is_in_any_case(&percent_decode_str(&target.to_string()).collect::<Vec<_>>())
    })
}

pub fn check_rest(guarded: &[Echoes], outbound: &Outbound) -> Result<(), Denial> {
    refuse_if(guarded, |secret| {
        let trailers = outbound.payload.trailers.iter().flat_map(|trailers| trailers.iter());
        let mut texts = outbound
            .headers
            .iter()
            .chain(trailers)
            .flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        texts.any(|text| secret.is_in_any_case(text))
            || outbound.payload.any_part(secret.longest(), |part| secret.is_in(part))
    })
}

fn refuse_if(guarded: &[Echoes], is_there: impl Fn(&Echoes) -> bool) -> Result<(), Denial> {
    if guarded.iter().any(is_there) {
        return Err(Denial::new(
            Category::ContentBlocked,
            "the request holds the value of a variable that was let in with --pass-env",
        ));
    }
    Ok(())
}
