//! The one place where a connection is opened.

use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use exeat_policy::{Scheme, Way};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_util::task::AbortOnDropHandle;

use super::pool::{MAX_STREAMS, Sender};
use super::tls::{Connector, Offer};
use super::tunnel;
use crate::denial::with_causes;
use crate::parent::Via;
use crate::permit::Permit;
use crate::{Category, Denial, MAX_HEADER_BYTES, MAX_HEADER_FIELDS, ReadAhead, Wire};

/// How long one address has before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);
/// A tunnel takes several round trips, and each try is a line in the parent's log.
const TUNNEL_HEAD_START: Duration = Duration::from_secs(2);
const MAX_TRIED: usize = 16;

/// A path can die without a word, and an HTTP/2 connection on it would go on being lent out.
const PROBE_AFTER: Duration = Duration::from_secs(20);
#[cfg(target_os = "linux")]
const DEAD_AFTER: Duration = Duration::from_mins(2);

/// What an origin can send of an answer that nobody reads. HTTP/1.1's buffers hold less.
pub const STREAM_WINDOW: u32 = 2 << 20;

pub async fn open(
    connector: &Connector,
    permit: &Permit,
    peer: &mut Option<IpAddr>,
) -> Result<(Sender, IpAddr), Denial> {
    let mut offer = if permit.prefers_http2() { Offer::Both } else { Offer::Http1 };
    loop {
        let (socket, address) = connect(connector, permit).await?;
        *peer = Some(address);
        if permit.origin().scheme == Scheme::Http {
            return Ok((speak_http1(socket).await.map_err(failed)?, address));
        }
        let sender = match connector.secure(&permit.origin().host, permit.identity(), offer, socket).await {
            Ok(stream) if stream.is_http2() => speak_http2(stream).await,
            Ok(stream) => speak_http1(stream).await,
            Err(error) if offer == Offer::Http1 && Offer::was_refused(&error) => {
                offer = Offer::Both;
                continue;
            }
            Err(error) => Err(error),
        };
        return Ok((sender.map_err(failed)?, address));
    }
}

fn failed(error: io::Error) -> Denial {
    Denial::new(Category::UpstreamFailed, with_causes(&error))
}

/// To the first approved address that accepts, or else to the name, by way of the parent.
pub async fn connect<R>(connector: &Connector, permit: &Permit<R>) -> Result<(Wire, IpAddr), Denial> {
    let (host, port) = (&permit.origin().host, permit.origin().port);
    match permit.via() {
        None => connect_to_any(permit.addresses(), port).await.map(|(socket, at)| (Wire::plain(socket), at)),
        Some(via) if permit.way() == Way::ParentToName => {
            through(connector, via, format!("{host}:{port}")).await
        }
        Some(via) => {
            let attempt = |address: IpAddr| async move {
                let target = SocketAddr::new(address.to_canonical(), port).to_string();
                Ok((through(connector, via, target).await?.0, address))
            };
            race(permit.addresses(), TUNNEL_HEAD_START, attempt).await
        }
    }
}

/// A tunnel, and the parent's address.
async fn through(connector: &Connector, via: &Via, target: String) -> Result<(Wire, IpAddr), Denial> {
    let (parent, origin) = (&via.parent, &via.parent.settings.origin);
    let unreachable =
        |cause: Denial| parent.denial(Category::Unavailable, format!("cannot be reached: {}", cause.reason));
    let (socket, address) = connect_to_any(&via.addresses, origin.port).await.map_err(unreachable)?;
    let mut wire = if origin.scheme == Scheme::Https {
        let secured = connector.secure_to_parent(&origin.host, ReadAhead::new(socket)).await;
        secured.map_err(failed).map_err(unreachable)?
    } else {
        Wire::plain(socket)
    };
    tunnel::open(parent, &mut wire, &target).await?;
    Ok((wire, address))
}

async fn connect_to_any(addresses: &[IpAddr], port: u16) -> Result<(TcpStream, IpAddr), Denial> {
    race(addresses, HEAD_START, |address| async move { connect_to(address, port).await.map_err(failed) })
        .await
}

/// The first attempt to succeed. A refusal is final: only a failure leads on to the next address.
async fn race<T, F: Future<Output = Result<T, Denial>>>(
    addresses: &[IpAddr],
    head_start: Duration,
    attempt: impl Fn(IpAddr) -> F,
) -> Result<T, Denial> {
    let mut untried = alternating(addresses).into_iter().take(MAX_TRIED);
    let mut trying = FuturesUnordered::new();
    let mut last_failure = Denial::new(Category::UpstreamFailed, "no address");
    loop {
        trying.extend(untried.next().map(&attempt));
        match tokio::time::timeout(head_start, trying.next()).await {
            Ok(Some(Err(failure))) if failure.category == Category::UpstreamFailed => last_failure = failure,
            Ok(Some(ended)) => return ended,
            Ok(None) => return Err(last_failure),
            Err(_still_trying) => {}
        }
    }
}

#[expect(
    clippy::disallowed_methods,
    reason = "the one dial, to an address that a Permit approved or to its parent proxy"
)]
async fn connect_to(address: IpAddr, port: u16) -> io::Result<(TcpStream, IpAddr)> {
    let wanted = SocketAddr::new(address.to_canonical(), port);
    let socket = TcpStream::connect(wanted).await?;
    let options = SockRef::from(&socket);
    options.set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_AFTER).with_interval(PROBE_AFTER))?;
    #[cfg(target_os = "linux")]
    options.set_tcp_user_timeout(Some(DEAD_AFTER))?;
    let reached = socket.peer_addr()?;
    if reached == wanted {
        Ok((socket, address))
    } else {
        Err(io::Error::other(format!("reached {reached}, not {wanted}")))
    }
}

/// The families in turn, so that a dead one costs a single head start.
fn alternating(addresses: &[IpAddr]) -> Vec<IpAddr> {
    let turns = |is_ipv4: bool| {
        addresses.iter().copied().filter(move |address| address.is_ipv4() == is_ipv4).enumerate()
    };
    let mut ordered: Vec<_> = turns(true).chain(turns(false)).collect();
    ordered.sort_by_key(|&(turn, _)| turn);
    ordered.into_iter().map(|(_, address)| address).collect()
}

async fn speak_http1(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> io::Result<Sender> {
    let (sender, connection) = http1::Builder::new()
        .preserve_header_case(true)
        .title_case_headers(true)
        .max_headers(MAX_HEADER_FIELDS)
        // Browsers and curl accept these, so sites send them.
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .ignore_invalid_headers_in_responses(true)
        .handshake(TokioIo::new(stream))
        .await
        .map_err(io::Error::other)?;
    Ok(Sender::Http1(sender, AbortOnDropHandle::new(tokio::spawn(connection.with_upgrades()))))
}

async fn speak_http2(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> io::Result<Sender> {
    let (sender, connection) = http2::Builder::new(TokioExecutor::new())
        .timer(TokioTimer::new())
        .initial_stream_window_size(STREAM_WINDOW)
        // Sessions share the connection, so one that stops reading must not use up the others' window.
        .initial_connection_window_size(STREAM_WINDOW * MAX_STREAMS as u32)
        .max_header_list_size(MAX_HEADER_BYTES as u32)
        .handshake(TokioIo::new(stream))
        .await
        .map_err(io::Error::other)?;
    // Only this half knows the origin's limit, and it is not woken when that changes.
    let connection = Arc::new(Mutex::new(Box::pin(connection)));
    let asked = Arc::downgrade(&connection);
    let limit = move || asked.upgrade().map_or(0, |connection| connection.lock().current_max_send_streams());
    tokio::spawn(poll_fn(move |cx| connection.lock().as_mut().poll(cx)));
    Ok(Sender::Http2(sender, Arc::new(limit)))
}
