//! The request's head: what is malformed in it, and what of it goes on.

use exeat_policy::Origin;
use http::header::{self, HeaderName, HeaderValue};
use http::{HeaderMap, Method};

use super::Route;
use super::key_names::squeezed;
use crate::intent::Intent;
use crate::{Category, Denial};

/// Servers commonly stop at 8 to 64 KiB, and at 100 fields.
pub const MAX_HEADER_BYTES: usize = 128 << 10;
pub const MAX_HEADER_FIELDS: usize = 200;

/// Some servers route by these, so the request would not go where it was decided to. Squeezed.
const REROUTING: &[&str] =
    &["xoriginalurl", "xrewriteurl", "xforwardedhost", "xforwardedserver", "xhost", "xhttphostoverride"];

/// Telemetry makes these anew for every request.
pub fn is_tracing(name: &HeaderName) -> bool {
    let name = name.as_str();
    matches!(
        name,
        "b3" | "baggage"
            | "sentry-trace"
            | "traceparent"
            | "tracestate"
            | "x-amzn-trace-id"
            | "x-client-request-id"
            | "x-correlation-id"
            | "x-request-id"
    ) || name.starts_with("x-b3-")
        || name.starts_with("x-datadog-")
}

pub fn check(intent: &Intent) -> Result<(), Denial> {
    let invalid = |reason| Err(Denial::new(Category::InvalidRequest, reason));
    let (headers, origin) = (&intent.head.headers, intent.target.origin());
    let bytes: usize = headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    if bytes > MAX_HEADER_BYTES || headers.len() > MAX_HEADER_FIELDS {
        let reason =
            format!("the headers are more than {MAX_HEADER_BYTES} bytes or {MAX_HEADER_FIELDS} fields");
        return Err(Denial::new(Category::RequestTooLarge, reason));
    }
    // One opens a tunnel that we could not see into, and the other exists to echo credentials.
    if matches!(intent.head.method, Method::CONNECT | Method::TRACE) {
        return invalid("CONNECT and TRACE are never forwarded");
    }
    // Some servers ignore a method's case, which no pattern here does.
    if intent.head.method.as_str().bytes().any(|b| b.is_ascii_lowercase()) {
        return invalid("the method is not in upper case");
    }
    // The decision reads these, so the origin must get them.
    if ["content-type", "content-encoding"].into_iter().any(|name| lists(headers, &header::CONNECTION, name))
    {
        return invalid("`Connection` names a header that describes the body");
    }
    let names_origin = |value: &HeaderValue| {
        let is_as_usual = origin.port == origin.scheme.default_port() && value == origin.host.as_str();
        is_as_usual
            || value.to_str().is_ok_and(|text| Origin::parse(origin.scheme, text).as_ref() == Ok(origin))
    };
    if !headers.get_all(header::HOST).iter().all(names_origin) {
        return invalid("the Host header names another host than the request is for");
    }
    if !headers
        .get_all(header::TRANSFER_ENCODING)
        .iter()
        .all(|value| value.as_bytes().eq_ignore_ascii_case(b"chunked"))
    {
        return invalid("the only transfer coding that is understood is `chunked`");
    }
    if headers.get_all(header::CONTENT_LENGTH).iter().nth(1).is_some() {
        return invalid("`Content-Length` is given twice");
    }
    Ok(())
}

/// The end-to-end fields, after `Host`. Framing is derived from the body when it is sent.
pub fn outbound(intent: &Intent, route: Route<'_>) -> Result<HeaderMap, Denial> {
    let inbound = &intent.head.headers;
    let is_hop_by_hop = hop_by_hop(inbound);
    let mut fields: Vec<_> = inbound
        .iter()
        .filter(|(name, _)| !is_hop_by_hop(name) && !matches!(**name, header::HOST | header::EXPECT))
        .collect();
    if route.is_open_web() {
        // A read has no body to frame. A trace is no stranger's business, and would soon spend the leak meter.
        fields.retain(|(name, _)| {
            !matches!(**name, header::CONTENT_LENGTH | header::TRAILER) && !is_tracing(name)
        });
    } else if let Some((name, _)) = fields.iter().find(|(name, value)| reroutes(name, value)) {
        return Err(Denial::new(
            Category::InvalidRequest,
            format!("`{name}` could send the request somewhere else"),
        ));
    }

    if route.is_metered() {
        // Their order could carry data.
        fields.sort_by(|a, b| (a.0.as_str(), a.1).cmp(&(b.0.as_str(), b.1)));
    }

    let host = HeaderValue::try_from(intent.target.origin().authority());
    let mut headers = HeaderMap::with_capacity(fields.len() + 3);
    headers.insert(header::HOST, host.map_err(|_| exeat_policy::UrlError::Host)?);
    for (name, value) in fields {
        headers.append(name, value.clone());
    }
    // gRPC servers insist on it.
    if lists(inbound, &header::TE, "trailers") {
        headers.insert(header::TE, HeaderValue::from_static("trailers"));
    }
    Ok(headers)
}

fn reroutes(name: &HeaderName, value: &HeaderValue) -> bool {
    name == header::FORWARDED && String::from_utf8_lossy(value.as_bytes()).to_lowercase().contains("host")
        || name.as_str().starts_with('x') && REROUTING.contains(&squeezed(name.as_str()).as_str())
}

/// The fields that are `wanted` and not for one hop. Built anew, since removing from a map reorders it.
pub fn end_to_end(fields: HeaderMap, wanted: impl Fn(&HeaderName) -> bool) -> HeaderMap {
    let (is_hop_by_hop, mut kept) = (hop_by_hop(&fields), HeaderMap::with_capacity(fields.len()));
    // A name comes with the first of its values only.
    let mut is_kept = false;
    kept.extend(fields.into_iter().filter(|(name, _)| {
        is_kept = name.as_ref().map_or(is_kept, |name| !is_hop_by_hop(name) && wanted(name));
        is_kept
    }));
    kept
}

/// Tells which fields of `all` are for one connection only, or for the gate alone.
fn hop_by_hop(all: &HeaderMap) -> impl Fn(&HeaderName) -> bool + use<> {
    let named: Vec<_> =
        all.get_all(header::CONNECTION).iter().filter(|value| *value != "keep-alive").cloned().collect();
    move |name| {
        let name = name.as_str();
        matches!(
            name,
            "connection" | "keep-alive" | "te" | "transfer-encoding" | "upgrade" | "http2-settings"
        ) || name.starts_with("proxy-")
            || name.starts_with("exeat-")
            || is_among(&named, name)
    }
}

pub fn wants_websocket(headers: &HeaderMap) -> bool {
    lists(headers, &header::UPGRADE, "websocket")
}

/// The content type without its parameters. `None` unless there is exactly one, in a character set
/// in which ASCII means what it says.
pub fn media_type(headers: &HeaderMap) -> Option<String> {
    let mut types = headers.get_all(header::CONTENT_TYPE).iter();
    let only = types.next().filter(|_| types.next().is_none())?.to_str().ok()?.to_ascii_lowercase();
    let is_plain = |charset: &str| {
        let name = charset.split(';').next().unwrap_or_default().trim_matches(['=', '"', ' ']);
        matches!(name, "utf-8" | "utf8" | "us-ascii" | "iso-8859-1")
    };
    only.split("charset")
        .skip(1)
        .all(is_plain)
        .then(|| only.split(';').next().unwrap_or_default().trim().into())
}

fn lists(headers: &HeaderMap, name: &HeaderName, wanted: &str) -> bool {
    is_among(headers.get_all(name), wanted)
}

fn is_among<'a>(lists: impl IntoIterator<Item = &'a HeaderValue>, wanted: &str) -> bool {
    let mut items = lists.into_iter().flat_map(|value| value.as_bytes().split(|&b| b == b','));
    items.any(|item| item.trim_ascii().eq_ignore_ascii_case(wanted.as_bytes()))
}
