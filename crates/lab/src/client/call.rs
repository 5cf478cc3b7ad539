//! One request and its answer.

use std::pin::Pin;

use bytes::Bytes;
use http::{HeaderMap, Request, Response, StatusCode, Version, request};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::Value;

use super::{Client, Connection};
use crate::program::json;
use crate::{Body, full};

/// A request being built. Await it for the whole [`Reply`]; that panics if the exchange breaks.
#[must_use]
pub struct Call<'a> {
    via: Via<'a>,
    head: request::Builder,
    body: Body,
}

enum Via<'a> {
    Kept(&'a mut Connection),
    Fresh(&'a Client),
}

impl<'a> Call<'a> {
    pub(super) fn kept(connection: &'a mut Connection, method: &str, target: &str) -> Self {
        Self::new(Via::Kept(connection), method, target)
    }

    pub(super) fn fresh(client: &'a Client, method: &str, url: &str) -> Self {
        Self::new(Via::Fresh(client), method, url)
    }

    fn new(via: Via<'a>, method: &str, target: &str) -> Self {
        Self { via, head: Request::builder().method(method).uri(target), body: full("") }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.head = self.head.header(name, value);
        self
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", &format!("Bearer {token}"))
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        self.streaming_body(full(body))
    }

    /// Sends a body from [`channel`](crate::channel), in chunks.
    pub fn streaming_body(mut self, body: Body) -> Self {
        self.body = body;
        self
    }

    /// Returns once the head arrives, to read the body as it comes or to take over an upgrade.
    pub async fn stream(self) -> hyper::Result<Response<Incoming>> {
        let mut request = self.head.body(self.body).expect("a request that hyper can send");
        let client = match self.via {
            Via::Kept(connection) => return connection.send(request).await,
            Via::Fresh(client) => client,
        };
        let url = request.uri().clone();
        let mut connection = match url.scheme_str() {
            Some("https") => {
                *request.uri_mut() = url.path_and_query().unwrap().clone().into();
                client.h1(url.authority().unwrap().as_str()).await
            }
            Some(_) => client.absolute().await,
            None => client.direct().await,
        };
        connection.send(request).await
    }

    /// The whole answer, or the error that cut it short.
    pub async fn try_send(self) -> hyper::Result<Reply> {
        Reply::read(self.stream().await?).await
    }
}

impl<'a> IntoFuture for Call<'a> {
    type Output = Reply;
    type IntoFuture = Pin<Box<dyn Future<Output = Reply> + Send + 'a>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.try_send().await.expect("a whole answer") })
    }
}

/// A whole answer.
#[derive(Debug)]
pub struct Reply {
    pub status: StatusCode,
    pub version: Version,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub trailers: HeaderMap,
}

impl Reply {
    /// Reads what is left of a response.
    pub async fn read(response: Response<Incoming>) -> hyper::Result<Self> {
        let (head, body) = response.into_parts();
        let body = body.collect().await?;
        let trailers = body.trailers().cloned().unwrap_or_default();
        let body = body.to_bytes();
        Ok(Self { status: head.status, version: head.version, headers: head.headers, body, trailers })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Value {
        json(&self.text())
    }

    /// The category of a denial, and `None` for an origin's answer.
    pub fn category(&self) -> Option<&str> {
        self.header("exeat-category")
    }

    /// Asserts that an origin answered 200, and returns the body.
    #[track_caller]
    pub fn success(&self) -> String {
        assert!(self.status == 200 && self.category().is_none(), "expected 200: {self:#?}");
        self.text()
    }

    /// Asserts that the gate answered with this status and category.
    #[track_caller]
    pub fn denied(&self, status: u16, category: &str) {
        assert!(
            self.status == status && self.category() == Some(category),
            "expected {status} {category}: {self:#?}"
        );
    }
}
