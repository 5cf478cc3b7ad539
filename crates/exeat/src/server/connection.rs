//! Serving HTTP on one connection until it ends, idles out, is drained or loses its session.

use std::convert::Infallible;
use std::fmt::Display;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use exeat_gate::{BodyError, Category, Denial, MAX_HEADER_BYTES, MAX_HEADER_FIELDS, Reply, serving};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use http::{Method, Request, Response, StatusCode};
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use super::answer;
use super::raw_targets::Escaping;
use super::socket::{Activity, Busy};

/// hyper's own limits are set above the gate's, whose refusal says more.
const HEADROOM: usize = 2;
const MAX_STREAMS: u32 = 250;

/// h2 ends a connection on which small frames wait unread, one for each 512 bytes of this. Some clients make one a row.
const CONNECTION_WINDOW: u32 = 4 << 20;

/// For an idle connection to say goodbye in.
const GOODBYE: Duration = Duration::from_secs(1);

/// For the requests of a session that has ended to get their denials in.
const LAST_WORD: Duration = Duration::from_millis(150);

#[derive(Clone, Copy)]
pub enum Protocol {
    Http1,
    Http2,
}

/// Fails with what to record when the client sent something that is not HTTP.
pub async fn serve<F>(
    draining: &CancellationToken,
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    activity: &Arc<Activity>,
    protocol: Protocol,
    handle: impl Fn(Request<Incoming>) -> F,
) -> Result<(), Denial>
where
    F: Future<Output = Response<Reply>> + Send + 'static,
{
    let stream = Escaping::new(stream, protocol, activity);
    let (ambiguity, requests) = (stream.ambiguity(), AtomicU64::new(0));
    // Why the latest request is ambiguous.
    let fault = || {
        let (number, why) = ambiguity.as_ref()?.get()?;
        (*number < requests.load(Relaxed)).then_some(*why)
    };
    let service = service_fn(|request: Request<Incoming>| {
        requests.fetch_add(1, Relaxed);
        let is_head = request.method() == Method::HEAD;
        // Boxed, or each idle connection would hold room for a whole request.
        let busy = activity.begin_request();
        let answering = fault().map_or_else(|| Ok(Box::pin(handle(request))), Err);
        async move {
            let response = match answering {
                Ok(answering) => answering.await,
                Err(why) => answer::ambiguous(why),
            };
            if response.status() != StatusCode::SWITCHING_PROTOCOLS {
                busy.0.await_head();
            }
            // hyper would send the body of the gate's own answer over HTTP/2.
            let answer =
                |reply| Answering { reply: if is_head { Bytes::new().into() } else { reply }, _busy: busy };
            Ok::<_, Infallible>(response.map(answer))
        }
    });
    let stream = TokioIo::new(stream);
    let ended = match protocol {
        Protocol::Http1 => {
            let connection = http1::Builder::new()
                .preserve_header_case(true)
                .auto_date_header(false)
                .max_headers(MAX_HEADER_FIELDS * HEADROOM)
                .serve_connection(stream, service);
            let connection = pin!(connection.with_upgrades());
            let driving = drive(draining, activity, connection, |connection| connection.graceful_shutdown());
            serving(activity.clone(), driving).await
        }
        Protocol::Http2 => {
            let connection = http2::Builder::new(TokioExecutor::new())
                .timer(TokioTimer::new())
                .auto_date_header(false)
                .max_concurrent_streams(MAX_STREAMS)
                // A client may cancel all its requests at once.
                .max_pending_accept_reset_streams(MAX_STREAMS as usize)
                .initial_connection_window_size(CONNECTION_WINDOW)
                .max_header_list_size((MAX_HEADER_BYTES * HEADROOM) as u32)
                .serve_connection(stream, service);
            drive(draining, activity, Box::pin(connection).as_mut(), |connection| {
                connection.graceful_shutdown()
            })
            .await
        }
    };
    let invalid = |why: &dyn Display| Denial::new(Category::InvalidRequest, format!("not valid HTTP: {why}"));
    match ended {
        Err(error) if error.is_parse_too_large() => {
            Err(Denial::new(Category::RequestTooLarge, error.to_string()))
        }
        Err(error) if error.is_parse() => Err(invalid(&error)),
        _ => fault().map_or(Ok(()), |why| Err(invalid(&why))),
    }
}

async fn drive<C: Future<Output = hyper::Result<()>>>(
    draining: &CancellationToken,
    activity: &Activity,
    mut connection: Pin<&mut C>,
    wind_down: impl FnOnce(Pin<&mut C>),
) -> hyper::Result<()> {
    let interruption = async {
        tokio::select! {
            expired = draining.run_until_cancelled(activity.expired()) => expired.map_or(Stop::Draining, |()| Stop::Idle),
            () = activity.orphaned() => Stop::Orphaned,
        }
    };
    // In a set of its own this is polled only when it is woken, and not with every request.
    let mut interrupted = FuturesUnordered::from_iter([interruption]);
    let stop = tokio::select! {
        biased;
        ended = connection.as_mut() => return ended,
        Some(stop) = interrupted.next() => stop,
    };
    wind_down(connection.as_mut());
    let cut = Box::pin(async {
        if stop != Stop::Orphaned {
            activity.orphaned().await;
        }
        tokio::time::sleep(LAST_WORD).await;
        activity.abort_on_close();
    });
    // A client that is not reading never acknowledges the goodbye.
    tokio::select! {
        ended = connection => ended,
        () = cut => Ok(()),
        () = activity.settled(GOODBYE), if stop == Stop::Draining => Ok(()),
        () = tokio::time::sleep(GOODBYE), if stop == Stop::Idle => Ok(()),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Idle,
    Draining,
    /// Its session has ended.
    Orphaned,
}

struct Answering {
    reply: Reply,
    _busy: Busy,
}

impl Body for Answering {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        Pin::new(&mut self.reply).poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.reply.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.reply.size_hint()
    }
}
