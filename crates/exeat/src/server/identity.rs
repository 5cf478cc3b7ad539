//! Finding a caller's session token.

use std::borrow::Cow;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use exeat_gate::{Category, Denial, LiveSession, note_caller};
use exeat_policy::{Origin, Scheme};
use exeat_store::Token;
use http::header::{self, HeaderValue};
use http::{HeaderMap, Request};

use super::Server;

pub enum Callers {
    /// Each shows a token.
    Named,
    /// Those that show none share this session.
    NamedOr(Arc<LiveSession>),
    /// A token is ignored, so that a sandbox cannot leave its session for one that is allowed more.
    #[cfg(target_os = "linux")]
    Confined(Arc<LiveSession>),
}

impl Callers {
    pub fn may_be_several(&self) -> bool {
        matches!(self, Self::Named | Self::NamedOr(_))
    }

    /// The token in `text`, if it counts, and the session of a caller without one.
    fn find<'a>(&self, text: &'a str) -> (Option<Token<'a>>, Option<&Arc<LiveSession>>) {
        match self {
            Self::Named => (Token::find(text), None),
            Self::NamedOr(shared) => (Token::find(text), Some(shared)),
            #[cfg(target_os = "linux")]
            Self::Confined(own) => (None, Some(own)),
        }
    }
}

/// The token is the proxy password, or a bearer token.
pub async fn of_proxy_client(
    server: &Server,
    entrance: &'static str,
    headers: &HeaderMap,
) -> Result<Arc<LiveSession>, Denial> {
    let presented = headers.get(header::PROXY_AUTHORIZATION).map(readable).unwrap_or_default();
    match server.callers.find(&presented) {
        (Some(token), _) => authenticate(server, entrance, token).await,
        (None, Some(shared)) => seat(server, entrance, shared.clone()).await,
        // git asks without credentials first, every time, so that is no event.
        (None, None) if presented.is_empty() => Err(no_token("as the proxy password")),
        (None, None) => Err(server.gate.refuse(entrance, None, None, no_token("as the proxy password"))),
    }
}

/// The token stands wherever this SDK puts its key.
pub async fn of_direct_client<B: Sync>(
    server: &Server,
    entrance: &'static str,
    request: &Request<B>,
) -> Result<Arc<LiveSession>, Denial> {
    let places = request.headers().values().map(readable).chain(request.uri().query().map(Cow::from));
    let place = places.into_iter().find(|text| Token::find(text).is_some());
    match server.callers.find(place.as_deref().unwrap_or_default()) {
        (Some(token), _) => authenticate(server, entrance, token).await,
        (None, Some(_)) if is_from_web_page(request.headers()) => {
            let denial = Denial::new(
                Category::NotAuthorized,
                "a web page may not use the gate without a session token",
            );
            Err(server.gate.refuse(entrance, None, None, denial))
        }
        (None, Some(shared)) => seat(server, entrance, shared.clone()).await,
        (None, None) => Err(no_token("in place of the API key")),
    }
}

async fn authenticate(
    server: &Server,
    entrance: &'static str,
    token: Token<'_>,
) -> Result<Arc<LiveSession>, Denial> {
    let session = server.gate.authenticate(token).await;
    seat(server, entrance, session.map_err(|denial| server.gate.refuse(entrance, None, None, denial))?).await
}

async fn seat(
    server: &Server,
    entrance: &'static str,
    session: Arc<LiveSession>,
) -> Result<Arc<LiveSession>, Denial> {
    // What is refused here or by an entrance is a denial too.
    session.keep_pace().await;
    match note_caller(&session) {
        Ok(()) => Ok(session),
        Err(denial) => Err(server.gate.refuse(entrance, Some(session), None, denial)),
    }
}

fn no_token(place: &str) -> Denial {
    Denial::new(Category::Unauthenticated, format!("a session token is needed {place}"))
}

/// With Basic authentication's encoding undone.
pub fn readable(value: &HeaderValue) -> Cow<'_, str> {
    let text = value.to_str().unwrap_or_default();
    let basic = text.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
    let decoded =
        basic.and_then(|(_, pair)| String::from_utf8(BASE64_STANDARD.decode(pair.trim()).ok()?).ok());
    decoded.map_or(text.into(), Cow::from)
}

/// Browsers mark what pages ask of loopback. A page that rebinds its own name to it shows in `Host`.
/// (Node's fetch sends `Sec-Fetch-Mode` too, so that one proves nothing.)
fn is_from_web_page(headers: &HeaderMap) -> bool {
    let host =
        headers.get(header::HOST).and_then(|value| Origin::parse(Scheme::Http, value.to_str().ok()?).ok());
    let names_loopback = host.is_some_and(|Origin { host, .. }| {
        host.as_str() == "localhost"
            || host.address().is_some_and(|address| address.to_canonical().is_loopback())
    });
    !names_loopback
        || ["origin", "referer", "sec-fetch-site"].into_iter().any(|name| headers.contains_key(name))
}
