//! A tool's own login file as the source of a key. The tool still decides when to refresh: it asks with
//! a placeholder, the gate asks with the real token, saves the new ones, and answers with placeholders.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use exeat_policy::{Login, PLACEHOLDER_MARK, catalog};
use http::{Response, header};
use http_body_util::{BodyExt, Limited};
use serde_json::{Map, Value};

use crate::{Category, Denial, Reply};

const MAX_ANSWER: usize = 1 << 20;

/// The members of a token response that are no secret (RFC 6749, section 5.1).
const PLAIN_MEMBERS: [&str; 3] = ["token_type", "expires_in", "scope"];

/// The access token and the refresh token.
pub(crate) fn tokens(login: &Login, file: &[u8]) -> Option<(String, Option<String>)> {
    let document: Value = serde_json::from_slice(file).ok()?;
    let text = |pointer: &String| Some(document.pointer(pointer)?.as_str()?.to_owned());
    Some((text(&login.access_token)?, login.refresh_token.as_ref().and_then(text)))
}

/// The file as the agent gets it. `None` if it holds no such login.
pub fn stand_in_for_login(login: &Login, file: &[u8]) -> Option<Vec<u8>> {
    tokens(login, file)?;
    let mut members: Map<String, Value> = serde_json::from_slice(file).ok()?;
    members.retain(|name, _| login.members.contains(name));
    let mut document = Value::from(members);
    for (_, pointer) in places(login) {
        if let Some(Value::String(token)) = document.pointer_mut(pointer) {
            *token = placeholder_for(token);
        }
    }
    Some(document.to_string().into())
}

/// Each token's name in a response, and its place in the file.
fn places(login: &Login) -> impl Iterator<Item = (&'static str, &String)> {
    let all = [
        ("access_token", Some(&login.access_token)),
        ("refresh_token", login.refresh_token.as_ref()),
        ("id_token", login.id_token.as_ref()),
    ];
    all.into_iter().filter_map(|(name, pointer)| Some((name, pointer?)))
}

/// Tools read a JWT's claims, and without its signature it opens nothing.
fn placeholder_for(token: &str) -> String {
    match token.rsplit_once('.') {
        Some((claims, _)) if token.starts_with("eyJ") && claims.matches('.').count() == 1 => {
            format!("{claims}.{PLACEHOLDER_MARK}000")
        }
        _ => catalog::placeholder("", token.len()),
    }
}

/// Runs that share a login must not spend its refresh token twice. The lock is on the folder, since
/// saving replaces the file. `None` where the file system has no locks.
pub(crate) async fn take_turn(path: &Path) -> Option<fs::File> {
    let folder = fs::File::open(path.parent()?).ok()?;
    tokio::task::spawn_blocking(move || folder.lock().ok().map(|()| folder)).await.ok()?
}

/// Saves the tokens in an answer to a refresh, and passes on none of them.
pub(crate) async fn absorb(
    response: Response<Reply>,
    path: &Path,
    login: &Login,
) -> Result<Response<Reply>, Denial> {
    if !response.status().is_success() {
        return Ok(response);
    }
    let (mut head, body) = response.into_parts();
    let body = Limited::new(body, MAX_ANSWER).collect().await.ok();
    let answer = body.and_then(|body| serde_json::from_slice::<Map<String, Value>>(&body.to_bytes()).ok());
    let answer = answer.ok_or_else(|| {
        Denial::new(Category::UpstreamFailed, "the answer to a refresh is not a JSON object")
    })?;
    let unsaved = |error| {
        Denial::new(
            Category::Unavailable,
            format!("the refreshed login cannot be saved to {}: {error}", path.display()),
        )
    };
    save(path, login, &answer).map_err(unsaved)?;

    let tokens = places(login)
        .filter_map(|(name, _)| Some((name, placeholder_for(answer.get(name)?.as_str()?).into())));
    let plain = PLAIN_MEMBERS.into_iter().filter_map(|name| Some((name, answer.get(name)?.clone())));
    let body = tokens.chain(plain).collect::<Value>().to_string();
    head.headers.insert(header::CONTENT_LENGTH, body.len().into());
    crate::digests::remove(&mut head.headers);
    Ok(Response::from_parts(head, Bytes::from(body).into()))
}

fn save(path: &Path, login: &Login, answer: &Map<String, Value>) -> io::Result<()> {
    let path = path.canonicalize()?;
    let mut document: Value = serde_json::from_slice(&fs::read(&path)?)?;
    let now = SystemTime::now();
    // A token that did not change has been scrubbed on its way here.
    let is_new = |token: &&Value| token.as_str().is_some_and(|text| !text.contains(PLACEHOLDER_MARK));
    let tokens =
        places(login).filter_map(|(name, pointer)| Some((pointer, answer.get(name).filter(is_new)?.clone())));
    let lifetime = answer.get("expires_in").and_then(Value::as_u64).map(Duration::from_secs);
    let expiry = lifetime.and_then(|lifetime| {
        u64::try_from(now.checked_add(lifetime)?.duration_since(UNIX_EPOCH).ok()?.as_millis()).ok()
    });
    let times = [
        login.expires_at_millis.as_ref().zip(expiry.map(Value::from)),
        login
            .refreshed_at
            .as_ref()
            .map(|pointer| (pointer, humantime::format_rfc3339(now).to_string().into())),
    ];
    for (pointer, value) in tokens.chain(times.into_iter().flatten()) {
        if let Some(place) = document.pointer_mut(pointer) {
            *place = value;
        }
    }
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(document.to_string().as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file.persist(&path).map(drop)?)
}
