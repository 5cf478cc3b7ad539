//! What a route is given, and what it gives back.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::net::IpAddr;
use std::str::FromStr;

use bytes::Bytes;
use exeat_gate::Reply;
use http::header::{self, HeaderName, HeaderValue};
use http::request::Parts;
use http::{Request, Response, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::server::answer;

const MAX_BODY: usize = 64 << 10;

/// Of a name that goes on the record.
const MAX_LABEL: usize = 256;

pub type Answer = Result<Response<Reply>, Refusal>;

pub struct Call {
    pub head: Parts,
    /// What stood for `{id}` in the route's path.
    pub id: String,
    body: Bytes,
    peer: IpAddr,
}

impl Call {
    pub async fn read(request: Request<Incoming>, id: String, peer: IpAddr) -> Result<Self, Refusal> {
        let (head, body) = request.into_parts();
        match Limited::new(body, MAX_BODY).collect().await {
            Ok(body) => Ok(Self { head, id, body: body.to_bytes(), peer }),
            Err(error) if error.is::<LengthLimitError>() => Err(Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("a body has at most {MAX_BODY} bytes"),
            )),
            Err(_) => Err(Refusal::bad("the body was cut off")),
        }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body).trim_ascii();
        // serde would fill the fields from an array, by position.
        if !body.starts_with(b"{") {
            return Err(Refusal::bad("the body is not a JSON object"));
        }
        serde_json::from_slice(body).map_err(Refusal::bad)
    }

    pub fn has_body(&self) -> bool {
        !self.body.is_empty()
    }

    /// A misspelt filter would match everything, so only the `known` names are taken, once each.
    pub fn query(&self, known: &[&str]) -> Result<Query, Refusal> {
        let mut values = BTreeMap::new();
        for (name, value) in form_urlencoded::parse(self.head.uri.query().unwrap_or_default().as_bytes()) {
            if !known.contains(&&*name) {
                return Err(Refusal::bad(format!("the query takes only these: {}", known.join(", "))));
            }
            if values.insert(name.to_string(), value.into_owned()).is_some() {
                return Err(Refusal::bad(format!("the query has `{name}` twice")));
            }
        }
        Ok(Query(values))
    }

    /// All callers have the one token, so the name is their own word.
    pub fn caller(&self) -> Result<String, Refusal> {
        let name = self.head.headers.get("exeat-operator").map(HeaderValue::as_bytes).unwrap_or_default();
        if name.len() > MAX_LABEL {
            return Err(Refusal::bad(format!("Exeat-Operator has at most {MAX_LABEL} bytes")));
        }
        let name = percent_encoding::percent_decode(name).decode_utf8_lossy();
        Ok(format!("{name}{}admin token from {}", if name.is_empty() { "" } else { ", " }, self.peer))
    }
}

pub struct Query(BTreeMap<String, String>);

impl Query {
    pub fn get<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Refusal> {
        let parsed = self.0.get(name).map(|value| value.parse()).transpose();
        parsed.map_err(|error| Refusal::bad(format!("`{name}` in the query: {error}")))
    }
}

/// It is sent as `{"error": why}`.
pub struct Refusal {
    status: StatusCode,
    why: String,
    header: Option<(HeaderName, HeaderValue)>,
}

impl Refusal {
    pub fn new(status: StatusCode, why: impl Display) -> Self {
        Self { status, why: why.to_string(), header: None }
    }

    pub fn bad(why: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, why)
    }

    pub fn not_found(why: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, why)
    }

    pub fn with_header(self, name: HeaderName, value: &str) -> Self {
        Self { header: value.parse().ok().map(|value| (name, value)), ..self }
    }

    pub fn into_response(self) -> Response<Reply> {
        let mut response = answer::json(self.status, &json!({"error": self.why}));
        response.headers_mut().extend(self.header);
        response
    }
}

/// What `?` passes up is a failure of ours: the store, the record or the policy file.
impl<E: Into<anyhow::Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, format_args!("{:#}", error.into()))
    }
}

pub fn json(value: &Value) -> Response<Reply> {
    answer::json(StatusCode::OK, value)
}

pub fn typed(media_type: &'static str, body: impl Into<Bytes>) -> Response<Reply> {
    let mut response = Response::new(body.into().into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
