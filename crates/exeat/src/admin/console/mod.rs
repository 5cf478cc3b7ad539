//! The console: its pages, and the routes by which they read the record.

pub mod activity;
pub mod events;
mod fleet;
mod tally;

use exeat_gate::Reply;
use http::header::{HeaderName, HeaderValue};
use http::{Method, Request, Response};

use super::call;

/// No script but these files, no markup made from text, and no request to anywhere else.
const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    // A page that opens the console keeps no handle by which to steer it.
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
];

macro_rules! files {
    ($($media_type:literal: $($name:literal)*;)*) => {
        [
            ("/", "text/html; charset=utf-8", include_str!("pages/index.html")),
            $($((concat!("/console/", $name), $media_type, include_str!(concat!("pages/", $name))),)*)*
        ]
    };
}

const FILES: &[(&str, &str, &str)] = &files! {
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8": "base.css" "views.css";
    "text/javascript; charset=utf-8":
        "api.js" "app.js" "browse.js" "chart.js" "decisions.js" "dom.js" "event.js" "feed.js" "filters.js" "fix.js"
        "holds.js" "parts.js" "session.js" "sessions.js" "timeline.js" "trace.js" "words.js";
};

/// What is kept between calls, so that each reads only what is new. Nothing is read until a page asks.
#[derive(Default)]
pub struct Console {
    followers: events::Followers,
    activity: activity::Activity,
}

/// They hold nothing of the operator's, and a browser asks for them with no token.
pub fn file<B>(request: &Request<B>) -> Option<Response<Reply>> {
    let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
    let &(_, media_type, text) = FILES.iter().find(|(path, ..)| is_read && *path == request.uri().path())?;
    let mut response = call::typed(media_type, text);
    let headers =
        HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    Some(response)
}
