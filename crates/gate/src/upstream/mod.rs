//! Sending a permitted request. Nothing weaker than a [`Permit`] opens or borrows a connection.

mod dial;
mod pool;
mod tls;
mod tunnel;

use std::error::Error;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use dial::STREAM_WINDOW;
use exeat_policy::Origin;
use http::header::{self, HeaderValue};
use http::{Request, Response, Uri, Version};
use hyper::body::Incoming;
pub(crate) use pool::Lease;
use pool::{Pool, Sender};
pub(crate) use tls::Connector;
use tokio::time::timeout;

use crate::denial::with_causes;
use crate::payload::Outgoing;
use crate::permit::Permit;
use crate::{Category, Denial, Wire, coding};

/// For all addresses together, TLS included.
const CONNECT_DEADLINE: Duration = Duration::from_secs(20);

pub(crate) struct Upstream {
    connector: Connector,
    pool: Arc<Pool>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reuse {
    Allowed,
    Never,
}

/// How long to wait for a connection, and then for each sign of life.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub connect: Duration,
    pub idle: Duration,
}

impl Patience {
    pub fn idle(idle: Duration) -> Self {
        Self { connect: CONNECT_DEADLINE, idle }
    }
}

/// A response's body, and the connection that it is arriving on.
pub(crate) struct Answer {
    pub body: Incoming,
    pub lease: Lease,
}

pub(crate) struct Failure {
    pub denial: Denial,
    /// A kept connection broke before any answer, as one does that the origin had just closed.
    pub was_stale: bool,
    pub may_be_taken: bool,
}

impl From<Denial> for Failure {
    fn from(denial: Denial) -> Self {
        Self { denial, was_stale: false, may_be_taken: true }
    }
}

impl Upstream {
    pub fn new(extra_roots: Option<&Path>) -> Result<Self, String> {
        Ok(Self { connector: Connector::new(extra_roots)?, pool: Arc::default() })
    }

    /// Does now what would otherwise fail at the first connection.
    pub fn warm_up(&self) -> Result<(), String> {
        self.connector.ready().map(drop)
    }

    pub fn close_idle(&self) {
        self.pool.close_idle();
    }

    /// Sets `peer` as soon as there is one, so that it is known however this ends.
    pub async fn send(
        &self,
        permit: Permit,
        reuse: Reuse,
        patience: Patience,
        peer: &mut Option<IpAddr>,
    ) -> Result<Response<Answer>, Failure> {
        let too_slow = |what| Denial::new(Category::DeadlineExceeded, what);
        let kept = (reuse == Reuse::Allowed).then(|| self.pool.borrow(&permit)).flatten();
        let was_kept = kept.is_some();
        let mut lease = match kept {
            Some(lease) => lease,
            None => {
                let opened =
                    Box::pin(timeout(patience.connect, dial::open(&self.connector, &permit, peer))).await;
                let (sender, address) = opened.map_err(|_| not_in_time(&permit, *peer))??;
                self.pool.adopt(&permit, sender, address)
            }
        };
        *peer = Some(lease.address());

        let (origin, mut request) = permit.into_request();
        let mut body_begun = None;
        let answered = match lease.sender() {
            Sender::Http1(sender, _) => {
                timeout(patience.idle, sender.try_send_request(as_http1(request))).await
            }
            Sender::Http2(sender, _) => {
                body_begun = request.body_mut().watch_beginning();
                timeout(patience.idle, sender.try_send_request(as_http2(request, &origin)?)).await
            }
        };
        match answered.map_err(|_| too_slow("the origin did not answer in time"))? {
            Ok(response) if coding::is_coded_in_transfer(response.headers()) => Err(Denial::new(
                Category::UpstreamFailed,
                "the answer has a transfer coding that was not offered",
            )
            .into()),
            Ok(response) => {
                lease.heed_keep_alive(response.headers());
                Ok(response.map(|body| Answer { body, lease }))
            }
            Err(mut error) => Err(Failure {
                may_be_taken: error.take_message().is_none()
                    && !was_declined(error.error(), body_begun.is_some_and(|begun| begun.get().is_some())),
                was_stale: was_kept && !error.error().is_parse(),
                denial: Denial::new(Category::UpstreamFailed, with_causes(error.error())),
            }),
        }
    }

    pub async fn open_stream(&self, permit: Permit<()>, peer: &mut Option<IpAddr>) -> Result<Wire, Denial> {
        let connected = timeout(CONNECT_DEADLINE, dial::connect(&self.connector, &permit)).await;
        let (wire, address) = connected.map_err(|_| not_in_time(&permit, None))??;
        *peer = Some(address);
        Ok(wire)
    }
}

/// Whether an HTTP/2 origin has promised that it did nothing with the request (RFC 9113, 8.7).
fn was_declined(error: &hyper::Error, is_body_begun: bool) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<h2::Error>());
    cause.filter(|cause| cause.is_remote()).is_some_and(|cause| {
        // hyper also blames a GOAWAY that comes just as the head leaves, which the origin may act on all the
        // same. It never begins the body then, and nothing else tells the two apart.
        if cause.is_go_away() { is_body_begun } else { cause.reason() == Some(h2::Reason::REFUSED_STREAM) }
    })
}

fn not_in_time<R>(permit: &Permit<R>, peer: Option<IpAddr>) -> Denial {
    match permit.via().filter(|_| peer.is_none()) {
        Some(via) => via.parent.denial(Category::DeadlineExceeded, "made no tunnel in time"),
        None => Denial::new(Category::DeadlineExceeded, "no connection was made in time"),
    }
}

fn as_http1(mut request: Request<Outgoing>) -> Request<Outgoing> {
    *request.version_mut() = Version::HTTP_11;
    if request.headers().contains_key(header::TE) {
        request.headers_mut().append(header::CONNECTION, HeaderValue::from_static("TE"));
    }
    request
}

fn as_http2(mut request: Request<Outgoing>, origin: &Origin) -> Result<Request<Outgoing>, Denial> {
    let mut parts = request.uri().clone().into_parts();
    (parts.scheme, parts.authority) = (Some(http::uri::Scheme::HTTPS), origin.authority().try_into().ok());
    *request.uri_mut() = Uri::from_parts(parts).map_err(|_| exeat_policy::UrlError::Form)?;
    *request.version_mut() = Version::HTTP_2;
    request.headers_mut().remove(header::HOST);
    Ok(request)
}
