//! The gate's own answers, in a form that each kind of client shows to its user.

use std::fmt::Display;

use bytes::Bytes;
use exeat_gate::{Category, Denial, Reply, Room};
use http::header::{self, HeaderValue};
use http::{Request, Response, StatusCode};

/// In seconds, for a request that no wait will make room for.
const NEVER: u64 = 86_400;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    /// git shows a refusal only as plain text.
    Text,
}

impl Format {
    pub fn for_request<B>(request: &Request<B>) -> Self {
        let uri = request.uri();
        let is_git = uri.path().ends_with("/info/refs")
            && uri.query().is_some_and(|query| query.starts_with("service=git-"));
        if is_git { Self::Text } else { Self::Json }
    }
}

pub fn denial(denial: &Denial, format: Format) -> Response<Reply> {
    refusal(denial, format).map(Reply::from)
}

/// The one refusal of a CONNECT, since clients send a proxy's credentials only after it.
pub fn proxy_denial(refused: &Denial, format: Format) -> Response<Reply> {
    let mut response = denial(refused, format);
    if let Some(challenge) = response.headers_mut().remove(header::WWW_AUTHENTICATE) {
        *response.status_mut() = StatusCode::PROXY_AUTHENTICATION_REQUIRED;
        response.headers_mut().insert(header::PROXY_AUTHENTICATE, challenge);
    }
    response
}

/// For a connection that is never served.
pub fn as_http1(denial: &Denial) -> Vec<u8> {
    let (head, body) = refusal(denial, Format::Json).into_parts();
    let mut bytes =
        format!("HTTP/1.1 {}\r\nconnection: close\r\ncontent-length: {}\r\n", head.status, body.len())
            .into_bytes();
    for (name, value) in &head.headers {
        bytes.extend([name.as_ref(), &b": "[..], value.as_bytes(), b"\r\n"].concat());
    }
    [&bytes, &b"\r\n"[..], &body].concat()
}

/// The connection ends with it, since nobody can say where the next request starts.
pub fn ambiguous(why: &str) -> Response<Reply> {
    let message = format!("The request's framing is ambiguous: {why}.\n");
    let mut response = typed(StatusCode::BAD_REQUEST, "text/plain; charset=utf-8", message);
    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    response.map(Reply::from)
}

pub fn json(status: StatusCode, value: &impl Display) -> Response<Reply> {
    typed(status, "application/json", format!("{value}\n")).map(Reply::from)
}

/// The answer to a call under `/v1/`, which takes room until it has been read.
pub fn json_in(room: Room, value: &impl Display) -> Response<Reply> {
    typed(StatusCode::OK, "application/json", room.hold(format!("{value}\n").into())).map(Reply::from)
}

fn refusal(denial: &Denial, format: Format) -> Response<Bytes> {
    let mut response = match format {
        Format::Text => {
            let text = format!("{}\n{}\n", denial.message(), denial.reference());
            typed(denial.status(), "text/plain; charset=utf-8", text)
        }
        Format::Json => typed(denial.status(), "application/json", format!("{}\n", denial.to_json())),
    };
    if let Some(report) = denial.git_report() {
        response = typed(StatusCode::OK, "application/x-git-receive-pack-result", report);
    }
    let headers = response.headers_mut();
    headers.insert("exeat-category", HeaderValue::from_static(denial.category.as_str()));
    if denial.status() == StatusCode::TOO_MANY_REQUESTS {
        headers.insert(header::RETRY_AFTER, denial.retry_after().unwrap_or(NEVER).into());
    }
    // An SDK that waits out a rate is right to.
    if !denial.is_failure && denial.retry_after().is_none_or(|_| denial.category != Category::RateLimited) {
        headers.insert("x-should-retry", HeaderValue::from_static("false"));
        headers.insert("stripe-should-retry", HeaderValue::from_static("false"));
    }
    if denial.category == Category::Unauthenticated {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"exeat\""));
    }
    response
}

fn typed(status: StatusCode, media_type: &'static str, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() = status;
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
