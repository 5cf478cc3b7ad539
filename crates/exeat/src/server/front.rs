//! The agents' listener: which entrance a request is for.

use std::sync::Arc;

use bytes::Bytes;
use exeat_gate::{Address, Caller, Category, Denial, Gate, Reply};
use exeat_policy::Target;
use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use serde_json::json;

use super::answer::{self, Format};
use super::connection::{self, Protocol};
use super::socket::Socket;
use super::{Server, base_url, fetch, guard, identity, text, tunnel, unread};

pub const PROXY: &str = "proxy";

pub async fn serve(server: Arc<Server>, socket: Socket) {
    let activity = socket.activity.clone();
    let served = connection::serve(&server.gate.draining, socket, &activity, Protocol::Http1, |request| {
        route(server.clone(), request)
    });
    if let Err(denial) = served.await {
        server.gate.refuse("listener", None, None, denial);
    }
}

async fn route(server: Arc<Server>, request: Request<Incoming>) -> Response<Reply> {
    let format = Format::for_request(&request);
    if request.method() == Method::CONNECT || request.uri().scheme().is_some() {
        proxy(server, request).await.unwrap_or_else(|denial| answer::proxy_denial(&denial, format))
    } else if request.uri().path().starts_with(base_url::PREFIX) {
        base_url::exchange(&server, request).await.unwrap_or_else(|denial| answer::denial(&denial, format))
    } else if [text::SCAN, text::REDACT].contains(&request.uri().path()) {
        text::inspect(&server, request).await.unwrap_or_else(|denial| answer::denial(&denial, format))
    } else if request.uri().path() == text::SANITIZE {
        text::sanitize(&server, request).await.unwrap_or_else(|denial| answer::denial(&denial, format))
    } else if request.uri().path() == guard::PATH {
        Box::pin(guard::decide(&server, request)).await
    } else if request.uri().path() == fetch::PATH {
        Box::pin(fetch::exchange(&server, request))
            .await
            .unwrap_or_else(|denial| answer::denial(&denial, format))
    } else if request.uri().path() == "/healthz" {
        health(&server.gate)
    } else {
        let denial = Denial::new(
            Category::InvalidRequest,
            "this is a proxy; its own paths are /to/INTEGRATION/, /v1/fetch, /v1/guard, /v1/scan, /v1/redact, /v1/sanitize and /healthz",
        );
        let mut response = answer::denial(&unread::refuse(request, denial), format);
        *response.status_mut() = StatusCode::NOT_FOUND;
        response
    }
}

async fn proxy(server: Arc<Server>, request: Request<Incoming>) -> Result<Response<Reply>, Denial> {
    let session = identity::of_proxy_client(&server, PROXY, request.headers()).await;
    let (session, request) = unread::unless_refused(session, request)?;
    let caller = Caller { session, entrance: PROXY };
    if request.method() == Method::CONNECT {
        tunnel::open(server, caller, request)?;
        return Ok(Response::new(Bytes::new().into()));
    }
    let address = Address::Url(Target::try_from(request.uri()));
    server.gate.exchange(&caller, address, request).await
}

pub fn health(gate: &Gate) -> Response<Reply> {
    if gate.is_healthy() {
        answer::json(StatusCode::OK, &json!({"status": "ok"}))
    } else {
        answer::denial(
            &Denial::new(Category::Unavailable, "the record or the store cannot be written"),
            Format::Json,
        )
    }
}
