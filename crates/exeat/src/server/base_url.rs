//! `/to/INTEGRATION/…`: a base URL for SDKs, which then need neither a proxy setting nor our CA.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use exeat_gate::{Address, Caller, Denial, Reply};
use exeat_policy::{PLACEHOLDER_MARK, Readings, Target};
use exeat_store::Token;
use http::header::{self, HeaderValue};
use http::uri::PathAndQuery;
use http::{Request, Response};
use hyper::body::Incoming;

use super::{Server, identity, unread};

pub const PREFIX: &str = "/to/";
const ENTRANCE: &str = "base-url";

pub async fn exchange(server: &Server, request: Request<Incoming>) -> Result<Response<Reply>, Denial> {
    let session = identity::of_direct_client(server, ENTRANCE, &request).await;
    let (session, mut request) = unread::unless_refused(session, request)?;
    let caller = Caller { session, entrance: ENTRANCE };
    // Wherever the token stood it becomes a plain placeholder, so it cannot travel on by any route.
    let (name, path_and_query) =
        split(&without_tokens(request.uri().path_and_query().map_or("", PathAndQuery::as_str)));
    for value in request.headers_mut().values_mut() {
        let readable = identity::readable(value);
        if let Cow::Owned(text) = without_tokens(&readable) {
            let was_basic = matches!(readable, Cow::Owned(_));
            let text = if was_basic { format!("Basic {}", BASE64_STANDARD.encode(text)) } else { text };
            *value = text.try_into().unwrap_or(HeaderValue::from_static(PLACEHOLDER_MARK));
        }
    }
    // It names this listener.
    request.headers_mut().remove(header::HOST);
    let address = Address::Integration { name: name.clone(), path_and_query };
    let mut response = server.gate.exchange(&caller, address, request).await?;
    if let Some(location) = response.headers_mut().get_mut(header::LOCATION) {
        *location = through_gate(server, &name, location).unwrap_or(location.clone());
    }
    Ok(response)
}

fn without_tokens(text: &str) -> Cow<'_, str> {
    Token::find(text).map_or(text.into(), |token| text.replace(token.as_str(), PLACEHOLDER_MARK).into())
}

fn split(path_and_query: &str) -> (String, PathAndQuery) {
    let rest = path_and_query.strip_prefix(PREFIX).unwrap_or_default();
    let (name, tail) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    (name.into(), tail.parse().unwrap_or(PathAndQuery::from_static("/")))
}

/// A client that followed the origin's own URL would leave the gate, and take its token along.
fn through_gate(server: &Server, name: &str, location: &HeaderValue) -> Option<HeaderValue> {
    let location = location.to_str().ok()?;
    if location.starts_with('/') && !location.starts_with("//") {
        return format!("{PREFIX}{name}{location}").try_into().ok();
    }
    let target: Target =
        location.strip_prefix("//").map_or(location.into(), |rest| format!("https://{rest}")).parse().ok()?;
    let base =
        server.gate.config().policy.integrations().get(name)?.base_origin(&Readings::of(target.path()))?;
    let fragment = location.find('#').and_then(|at| location.get(at..)).unwrap_or_default();
    let is_same = base.authority() == target.origin().authority();
    is_same.then(|| format!("{PREFIX}{name}{}{fragment}", target.path_and_query()).try_into().ok())?
}
