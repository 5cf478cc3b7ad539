//! Credentials in a request: a placeholder makes room for our key, and any other is refused, since
//! an attacker's own key would turn an allowed API into a drop box.

use exeat_policy::{Slot, UrlError};
use http::header::{self, HeaderValue};

use super::key_names::{KeyNames, is_placeholder, parameters};
use super::slots::{Fill, Presented};
use super::{Outbound, Route, body_keys};
use crate::{Category, Denial};

/// Leaves no credential in `outbound`, and notes where the key is to go.
pub fn sort_out(route: Route<'_>, outbound: &mut Outbound) -> Result<(), Denial> {
    match route {
        Route::OpenWeb | Route::Redirect(_) if outbound.headers.contains_key(header::AUTHORIZATION) => {
            Err(Denial::new(Category::CredentialNotAllowed, "`Authorization` is never sent to the open web"))
        }
        Route::OpenWeb | Route::Redirect(_) => Ok(()),
        // The URL decides whose storage this is, and the integration may have given a credential with it.
        Route::Upload(_) => {
            let held = outbound
                .headers
                .iter()
                .filter(|(name, _)| name.as_str().ends_with("key") || *name == header::AUTHORIZATION);
            let ours: Vec<_> = held
                .filter(|(_, value)| Presented::read(value).is_some())
                .map(|(name, _)| name.clone())
                .collect();
            ours.into_iter().for_each(|name| drop(outbound.headers.remove(name)));
            Ok(())
        }
        Route::Bound { integration, endpoint } => {
            let names = KeyNames { integration, endpoint };
            headers(names, outbound)?;
            subprotocols(names, outbound)?;
            query(names, outbound)?;
            body_keys::sort_out(names, outbound)?;
            let mut trailers = outbound.payload.trailers.iter().flat_map(|trailers| trailers.keys());
            if let Some(name) =
                trailers.find(|name| *name == header::COOKIE || names.is_header(name.as_str()))
            {
                return Err(stranger(names, "trailer", name.as_str()));
            }
            if outbound.fills.is_empty() {
                outbound.fills.extend(endpoint.slots.first().map(Fill::from));
            }
            Ok(())
        }
    }
}

fn headers(names: KeyNames<'_>, outbound: &mut Outbound) -> Result<(), Denial> {
    let mut unused = Vec::new();
    for name in outbound.headers.keys().filter(|name| names.is_header(name.as_str())) {
        let slot = names.endpoint.slots.iter().find(|slot| slot.header() == Some(name));
        let mut fill = None;
        for value in outbound.headers.get_all(name) {
            let presented = Presented::read(value).ok_or_else(|| stranger(names, "header", name.as_str()))?;
            fill = slot.and_then(|slot| presented.fill(slot)).or(fill);
        }
        match fill {
            Some(fill) => outbound.fills.push(fill),
            None => unused.push(name.clone()),
        }
    }
    // A placeholder in another service's slot would only spoil the real key, and may be a session token.
    unused.into_iter().for_each(|name| drop(outbound.headers.remove(name)));
    Ok(())
}

/// A browser cannot set headers on a WebSocket, so some services take a key as a subprotocol.
fn subprotocols(names: KeyNames<'_>, outbound: &mut Outbound) -> Result<(), Denial> {
    let name = header::SEC_WEBSOCKET_PROTOCOL;
    let offered =
        outbound.headers.get_all(&name).iter().flat_map(|value| value.as_bytes().split(|&b| b == b','));
    let kept: Vec<_> = offered.map(<[u8]>::trim_ascii).filter(|protocol| !is_placeholder(protocol)).collect();
    let names_a_key = |protocol: &&[u8]| {
        let protocol = String::from_utf8_lossy(protocol).to_ascii_lowercase();
        ["key", "token", "bearer", "auth"].iter().any(|word| protocol.contains(word))
    };
    if kept.iter().any(names_a_key)
        && !names.integration.not_credentials.iter().any(|excused| name == **excused)
    {
        return Err(stranger(names, "header", name.as_str()));
    }
    match HeaderValue::from_bytes(&kept.join(&b", "[..])) {
        Ok(value) if !value.is_empty() => outbound.headers.insert(name, value),
        _ => outbound.headers.remove(name),
    };
    Ok(())
}

fn query(names: KeyNames<'_>, outbound: &mut Outbound) -> Result<(), Denial> {
    let Some(query) = outbound.path_and_query.query() else { return Ok(()) };
    let on_placeholder = |name: &str| {
        let slot =
            names.endpoint.slots.iter().find(|slot| matches!(slot, Slot::Query(known) if known == name));
        outbound.fills.extend(slot.map(Fill::from).filter(|fill| !outbound.fills.contains(fill)));
    };
    let is_credential = |name: &str, value: &str| names.is_parameter(name, value);
    let rest = without_placeholders(query.as_bytes(), is_credential, on_placeholder)
        .map_err(|name| stranger(names, "query parameter", &name))?;
    if let Some(rest) = rest {
        let joint: &[u8] = if rest.is_empty() { b"" } else { b"?" };
        let whole = [outbound.path_and_query.path().as_bytes(), joint, &rest].concat();
        outbound.path_and_query = whole.try_into().map_err(|_| UrlError::Form)?;
    }
    Ok(())
}

/// A query or form less its placeholders, or `None` if it has none. The error names a stranger's key.
pub fn without_placeholders(
    text: &[u8],
    is_credential: impl Fn(&str, &str) -> bool,
    mut on_placeholder: impl FnMut(&str),
) -> Result<Option<Vec<u8>>, String> {
    let (mut kept, mut is_changed) = (Vec::new(), false);
    for piece in text.split(|&b| b == b'&') {
        match parameters(piece).find(|(name, value)| is_credential(name, value)) {
            None => kept.push(piece),
            Some((name, value)) if value.is_empty() || is_placeholder(value.as_bytes()) => {
                is_changed = true;
                on_placeholder(&name);
            }
            Some((name, _)) => return Err(name.into()),
        }
    }
    Ok(is_changed.then(|| kept.join(&b'&')))
}

pub fn stranger(names: KeyNames<'_>, place: &str, name: &str) -> Denial {
    let (integration, name) = (&names.integration.name, format!("{name:.40}"));
    let reason = format!(
        "the {place} `{name}` holds a credential that is not a placeholder; the gate supplies the key of `{integration}`"
    );
    let fix = format!(
        "give the agent a placeholder, which is any value with `exeat` in it; if `{name}` is no credential, add it to `integrations.{integration}.not_credentials`"
    );
    Denial::new(Category::CredentialNotAllowed, reason).with_fix(fix)
}
