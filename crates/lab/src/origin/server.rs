//! Accepts an origin's connections and speaks TLS and HTTP on them.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use http::{Request, Response};
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::server::Acceptor;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::LazyConfigAcceptor;

use super::Stream;
use super::log::Log;
use crate::{Alpn, Body, Ca, network};

/// Above the gate's own limits, so that a refusal in a test is never the origin's.
const MAX_HEADERS: usize = 2000;
const MAX_HEAD_BYTES: u32 = 1 << 20;

#[derive(Clone)]
pub(super) struct Tls {
    pub ca: Ca,
    /// The name on the certificate. By default the SNI, or the address where there is none.
    pub name: Option<String>,
    pub alpn: Alpn,
}

/// A connection that is past its handshake.
pub(super) struct Incoming {
    pub stream: Stream,
    h2: bool,
    index: usize,
    log: Log,
}

/// Binds at once, so that a server is ready when the call that starts it returns.
pub(crate) fn listen(address: SocketAddr) -> TcpListener {
    let listener = std::net::TcpListener::bind(network::own(address));
    let listener = listener.unwrap_or_else(|error| panic!("cannot listen on {address}: {error}"));
    listener.set_nonblocking(true).unwrap();
    TcpListener::from_std(listener).unwrap()
}

pub(super) async fn accept<F>(
    listener: TcpListener,
    tls: Option<Tls>,
    log: Log,
    serve: impl Fn(Incoming) -> F + Send + Sync + 'static,
) where
    F: Future<Output = ()> + Send + 'static,
{
    let serve = Arc::new(serve);
    // Owned here, so that stopping this task cuts them too.
    let mut connections = JoinSet::new();
    loop {
        let (tcp, peer) = listener.accept().await.unwrap();
        let index = log.accepted(peer);
        let (tls, log, serve) = (tls.clone(), log.clone(), serve.clone());
        connections.spawn(async move {
            match handshake(tcp, tls, index, log.clone()).await {
                Ok(incoming) => serve(incoming).await,
                Err(error) => log.complain(format_args!("handshake failed: {error}")),
            }
        });
    }
}

async fn handshake(tcp: TcpStream, tls: Option<Tls>, index: usize, log: Log) -> io::Result<Incoming> {
    tcp.set_nodelay(true)?;
    let Some(tls) = tls else { return Ok(Incoming { stream: Box::new(tcp), h2: false, index, log }) };
    let address = tcp.local_addr()?.ip();
    let start = LazyConfigAcceptor::new(Acceptor::default(), tcp).await?;
    let sni = start.client_hello().server_name().map(str::to_owned);
    log.greeted(index, sni.clone());

    let name = tls.name.or(sni).unwrap_or_else(|| address.to_string());
    let stream = start.into_stream(tls.ca.server_config(&name, tls.alpn)).await?;
    let h2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
    Ok(Incoming { stream: Box::new(stream), h2, index, log })
}

impl Incoming {
    pub(super) async fn serve_http<F>(self, handler: Arc<impl Fn(Request<Body>) -> F>)
    where
        F: Future<Output = Response<Body>> + Send + 'static,
    {
        let Self { stream, h2, index, log } = self;
        let requests = log.clone();
        let service = service_fn(move |request| {
            let response = handler(requests.received(index, request));
            async move { Ok::<_, Infallible>(response.await) }
        });
        let io = TokioIo::new(stream);
        let result = if h2 {
            let mut server = http2::Builder::new(TokioExecutor::new());
            server.max_header_list_size(MAX_HEAD_BYTES).serve_connection(io, service).await
        } else {
            let mut server = http1::Builder::new();
            server.max_headers(MAX_HEADERS).max_buf_size(MAX_HEAD_BYTES as usize);
            server.serve_connection(io, service).with_upgrades().await
        };
        if let Err(error) = result {
            log.complain(format_args!("connection ended: {error:?}"));
        }
    }
}
