//! Credentials in a request: a placeholder makes room for our key, and any other is refused, since
//! an attacker's own key would turn an allowed API into a drop box.

use std::collections::HashSet;

use bytes::Bytes;
use exeat_audit::Fix;
use exeat_policy::{OwnToken, Slot, UrlError};
use http::Method;
use http::header::{self, HeaderValue};

use super::body_fields::{self, Field};
use super::key_names::{KeyNames, is_placeholder, parameters};
use super::slots::{Fill, Presented};
use super::{Outbound, Route, refresh};
use crate::denial::quoted;
use crate::given::{Gift, Given};
use crate::intent::Intent;
use crate::{Category, Denial};

/// Leaves no credential in `outbound`, and notes where the key is to go.
pub fn sort_out(
    route: Route<'_>,
    intent: &Intent,
    given: &Given,
    outbound: &mut Outbound,
) -> Result<(), Denial> {
    match route {
        Route::OpenWeb | Route::Redirect(_) if outbound.headers.contains_key(header::AUTHORIZATION) => {
            Err(Denial::new(Category::CredentialNotAllowed, "`Authorization` is never sent to the open web"))
        }
        Route::OpenWeb | Route::Redirect(_) => Ok(()),
        Route::Upload(integration) => {
            // On a storage host the URL decides whose the data is, and may have come with a credential.
            match integration
                .endpoints
                .iter()
                .find(|endpoint| endpoint.serves(intent.target.origin()) && !endpoint.slots.is_empty())
            {
                Some(endpoint) => headers(KeyNames { integration, endpoint }, outbound)?,
                None if outbound.headers.get(header::AUTHORIZATION).and_then(Presented::read).is_some() => {
                    outbound.headers.remove(header::AUTHORIZATION);
                }
                None => {}
            }
            Ok(())
        }
        Route::Bound { integration, endpoint } => {
            let names = KeyNames { integration, endpoint };
            let issued = own_token(names, given, outbound);
            headers(names, outbound)?;
            if let Some(value) = issued {
                outbound.headers.insert(header::AUTHORIZATION, value);
                outbound.fills.push(Fill::Issued);
            }
            subprotocols(names, outbound)?;
            query(names, outbound)?;
            body(names, &intent.head.method, outbound)?;
            let mut trailers = outbound.payload.trailers.iter().flat_map(|trailers| trailers.keys());
            if let Some(name) =
                trailers.find(|name| *name == header::COOKIE || names.is_header(name.as_str()))
            {
                return Err(stranger(names, "trailer", name.as_str()));
            }
            if endpoint.refreshes_login {
                refresh::sort_out(outbound)?;
            } else if outbound.fills.is_empty() {
                outbound.fills.extend(endpoint.slots.first().map(Fill::from));
            }
            Ok(())
        }
    }
}

/// Takes out a token that the client has from the service itself, and returns it if it is to go on.
fn own_token(names: KeyNames<'_>, given: &Given, outbound: &mut Outbound) -> Option<HeaderValue> {
    if names.endpoint.own_token? == OwnToken::Replaced {
        outbound.headers.remove(header::AUTHORIZATION);
        return None;
    }
    let token = outbound.headers.get(header::AUTHORIZATION)?.as_bytes().strip_prefix(b"Bearer ")?;
    let is_issued = given.has(&Gift::Issued { integration: &names.integration.name, token });
    is_issued.then(|| outbound.headers.remove(header::AUTHORIZATION))?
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
            Some(fill) => {
                if let Fill::Basic { before, after } = &fill {
                    outbound.own_parts.push((name.clone(), format!("{before} {after}").into()));
                }
                outbound.fills.push(fill);
            }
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
    if !outbound.headers.contains_key(&name) {
        return Ok(());
    }
    let offered =
        outbound.headers.get_all(&name).iter().flat_map(|value| value.as_bytes().split(|&b| b == b','));
    let kept: Vec<_> = offered.map(<[u8]>::trim_ascii).filter(|protocol| !is_placeholder(protocol)).collect();
    let names_a_key = |protocol: &&[u8]| {
        let protocol = String::from_utf8_lossy(protocol).to_ascii_lowercase();
        ["key", "token", "bearer", "auth"].iter().any(|word| protocol.contains(word))
    };
    if kept.iter().any(names_a_key) && !names.is_excused(name.as_str()) {
        return Err(stranger(names, "header", name.as_str()));
    }
    match HeaderValue::from_bytes(&kept.join(&b", "[..])) {
        Ok(value) if !value.is_empty() => outbound.headers.insert(name, value),
        _ => outbound.headers.remove(name),
    };
    Ok(())
}

fn query(names: KeyNames<'_>, outbound: &mut Outbound) -> Result<(), Denial> {
    let Some(query) = outbound.path_and_query.query().map(str::as_bytes) else { return Ok(()) };
    let credentials: HashSet<_> = parameters(query)
        .filter(|(name, value)| names.is_parameter(name, value))
        .map(|(name, _)| name)
        .collect();
    let fields = body_fields::in_form(query, |name| credentials.contains(name));
    let Some(rest) = without_placeholders(names, "query parameter", query, &fields)? else { return Ok(()) };
    let is_named = |slot: &&Slot| matches!(slot, Slot::Query(known) if credentials.contains(known.as_str()));
    outbound.fills.extend(names.endpoint.slots.iter().find(is_named).map(Fill::from));
    let joint: &[u8] = if rest.is_empty() { b"" } else { b"?" };
    let whole = [outbound.path_and_query.path().as_bytes(), joint, &rest].concat();
    outbound.path_and_query = whole.try_into().map_err(|_| UrlError::Form)?;
    Ok(())
}

/// Only for the services that the catalog says take a key there.
fn body(names: KeyNames<'_>, method: &Method, outbound: &mut Outbound) -> Result<(), Denial> {
    if !names.has_body_fields() {
        return Ok(());
    }
    if outbound.payload.is_pending() {
        return body_fields::check_declared(method, outbound.payload.len());
    }
    let (body, fields) = body_fields::of_request(method, outbound, |name| names.is_body_field(name))?;
    if let Some(rest) = without_placeholders(names, "body field", &body, &fields)? {
        outbound.headers.remove(header::CONTENT_ENCODING);
        outbound.payload = outbound.payload.with_content(Bytes::from(rest));
    }
    Ok(())
}

/// `text` less these credential fields, or `None` if there are none. Fails on one that is a stranger's.
fn without_placeholders(
    names: KeyNames<'_>,
    place: &str,
    text: &[u8],
    fields: &[Field],
) -> Result<Option<Vec<u8>>, Denial> {
    match fields.iter().find(|field| !field.value.is_empty() && !is_placeholder(field.value.as_bytes())) {
        Some(field) => Err(stranger(names, place, &field.name)),
        None => Ok((!fields.is_empty()).then(|| body_fields::without(text, fields))),
    }
}

pub fn stranger(names: KeyNames<'_>, place: &str, name: &str) -> Denial {
    let (integration, shown) = (&names.integration.name, quoted(name));
    let reason = format!(
        "the {place} {shown} holds a credential that is not a placeholder; the gate supplies the key of `{integration}`"
    );
    let field = (name != header::AUTHORIZATION.as_str()).then(|| name.into());
    let fix = Fix::NotCredential { integration: integration.clone(), field };
    Denial::new(Category::CredentialNotAllowed, reason).with_fix(fix)
}
