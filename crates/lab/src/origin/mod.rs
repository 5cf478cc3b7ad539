//! Servers that play the web and the integrations.

mod log;
mod server;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinHandle;

use self::log::Log;
pub use self::log::{Accepted, Received};
pub(crate) use self::server::listen;
use self::server::{Incoming, Tls};
use crate::{Alpn, Body, Ca, Dns, full, respond};

/// A connection, decrypted if it has TLS.
pub type Stream = Box<dyn Io>;

pub trait Io: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Io for T {}

/// An origin that does not listen yet.
#[must_use]
pub struct OriginBuilder {
    address: IpAddr,
    port: Option<u16>,
    plain: bool,
    tls: Tls,
    dns: Dns,
    log: Log,
}

impl OriginBuilder {
    pub(crate) fn new(address: IpAddr, ca: Ca, dns: Dns) -> Self {
        Self {
            address,
            port: None,
            plain: false,
            tls: Tls { ca, name: None, alpn: Alpn::Both },
            dns,
            log: Log::default(),
        }
    }

    /// Makes `host` resolve to this origin. An origin may have many.
    pub fn host(self, host: &str) -> Self {
        self.dns.set(host, [self.address]);
        self
    }

    pub fn port(mut self, port: u16) -> Self {
        self.port = Some(port);
        self
    }

    /// HTTP/1.1 with no TLS, on port 80 unless another is chosen.
    pub fn plain(mut self) -> Self {
        self.plain = true;
        self
    }

    pub fn alpn(mut self, alpn: Alpn) -> Self {
        self.tls.alpn = alpn;
        self
    }

    /// Presents a certificate for `name`, whatever the client asked for.
    pub fn certificate_for(mut self, name: &str) -> Self {
        self.tls.name = Some(name.to_owned());
        self
    }

    /// Presents a certificate from an authority that nobody trusts.
    pub fn untrusted(mut self) -> Self {
        self.tls.ca = Ca::new("Unknown CA");
        self
    }

    /// Keeps no requests and prints no errors, for loads too large to remember.
    pub fn unlogged(mut self) -> Self {
        self.log.is_off = true;
        self
    }

    /// Answers each request once its body has arrived whole. For an upgrade, spawn a task that awaits
    /// `hyper::upgrade::on(request)`, and answer 101.
    pub fn serve<F>(self, handler: impl Fn(Request<Bytes>) -> F + Send + Sync + 'static) -> Origin
    where
        F: Future<Output = Response<Body>> + Send + 'static,
    {
        let handler = Arc::new(handler);
        self.serve_streaming(move |request| {
            let handler = handler.clone();
            async move {
                let (head, body) = request.into_parts();
                match body.collect().await {
                    Ok(body) => handler(Request::from_parts(head, body.to_bytes())).await,
                    Err(error) => respond(400, &[], full(error.to_string())),
                }
            }
        })
    }

    /// Calls `handler` as soon as a head arrives. The log gets as much of the body as it reads.
    pub fn serve_streaming<F>(self, handler: impl Fn(Request<Body>) -> F + Send + Sync + 'static) -> Origin
    where
        F: Future<Output = Response<Body>> + Send + 'static,
    {
        let handler = Arc::new(handler);
        self.start(move |incoming| incoming.serve_http(handler.clone()))
    }

    /// Hands over each connection after the handshake. It offers HTTP/1.1 only, unless `H2` was chosen.
    pub fn serve_raw<F>(mut self, handler: impl Fn(Stream) -> F + Send + Sync + 'static) -> Origin
    where
        F: Future<Output = ()> + Send + 'static,
    {
        if self.tls.alpn == Alpn::Both {
            self.tls.alpn = Alpn::H1;
        }
        self.start(move |incoming| handler(incoming.stream))
    }

    fn start<F>(self, serve: impl Fn(Incoming) -> F + Send + Sync + 'static) -> Origin
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let port = self.port.unwrap_or(if self.plain { 80 } else { 443 });
        let address = SocketAddr::new(self.address, port);
        let (tls, log) = ((!self.plain).then_some(self.tls), self.log);
        let task = tokio::spawn(server::accept(listen(address), tls, log.clone(), serve));
        Origin { address, log, task }
    }
}

/// A listening origin. It serves until it is stopped or the test ends, even if this is dropped.
pub struct Origin {
    pub address: SocketAddr,
    log: Log,
    task: JoinHandle<()>,
}

impl Origin {
    /// Every TCP connection so far, whether or not its handshake finished.
    pub fn connections(&self) -> Vec<Accepted> {
        self.log.connections()
    }

    /// Every request so far, in the order of their heads.
    pub fn requests(&self) -> Vec<Received> {
        self.log.requests()
    }

    #[track_caller]
    pub fn last_request(&self) -> Received {
        self.requests().pop().expect("the origin received no request")
    }

    /// Closes the listener and cuts its connections.
    pub async fn stop(&mut self) {
        self.task.abort();
        let _ = (&mut self.task).await;
    }
}
