//! What an origin saw.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::{HeaderMap, Method, Request, Uri, Version};
use http_body::{Body as _, Frame};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use parking_lot::Mutex;

use crate::Body;

/// A TCP connection that an origin accepted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Accepted {
    pub peer: SocketAddr,
    pub sni: Option<String>,
}

/// A request, as far as it has arrived.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Received {
    /// An index into [`Origin::connections`](crate::Origin::connections).
    pub connection: usize,
    pub method: Method,
    pub version: Version,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub trailers: HeaderMap,
    /// Whether the body came to a clean end.
    pub complete: bool,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().unwrap())
    }

    /// The path and query, which read the same in both HTTP versions.
    pub fn target(&self) -> &str {
        self.uri.path_and_query().map_or("", |target| target.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }
}

#[derive(Clone, Default)]
pub(super) struct Log {
    entries: Arc<Mutex<Entries>>,
    pub is_off: bool,
}

#[derive(Default)]
struct Entries {
    connections: Vec<Accepted>,
    requests: Vec<Received>,
}

impl Log {
    pub fn connections(&self) -> Vec<Accepted> {
        self.entries.lock().connections.clone()
    }

    pub fn requests(&self) -> Vec<Received> {
        self.entries.lock().requests.clone()
    }

    /// Returns the connection's index.
    pub fn accepted(&self, peer: SocketAddr) -> usize {
        let connections = &mut self.entries.lock().connections;
        connections.push(Accepted { peer, sni: None });
        connections.len() - 1
    }

    pub fn greeted(&self, connection: usize, sni: Option<String>) {
        self.entries.lock().connections[connection].sni = sni;
    }

    pub fn complain(&self, problem: std::fmt::Arguments<'_>) {
        if !self.is_off {
            eprintln!("lab: an origin's {problem}");
        }
    }

    /// Logs the head now, and the body as it is read.
    pub fn received(&self, connection: usize, request: Request<Incoming>) -> Request<Body> {
        if self.is_off {
            return request.map(|body| body.map_err(io::Error::other).boxed());
        }
        let requests = &mut self.entries.lock().requests;
        requests.push(Received {
            connection,
            method: request.method().clone(),
            version: request.version(),
            uri: request.uri().clone(),
            headers: request.headers().clone(),
            body: Vec::new(),
            trailers: HeaderMap::new(),
            complete: request.body().is_end_stream(),
        });
        request.map(|body| Tee { body, log: self.clone(), index: requests.len() - 1 }.boxed())
    }
}

struct Tee {
    body: Incoming,
    log: Log,
    index: usize,
}

impl http_body::Body for Tee {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        let entry = &mut self.log.entries.lock().requests[self.index];
        match &frame {
            Some(Ok(frame)) => {
                entry.body.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
                entry.trailers.extend(frame.trailers_ref().cloned().unwrap_or_default());
            }
            Some(Err(_)) => {}
            None => entry.complete = true,
        }
        Poll::Ready(frame.map(|frame| frame.map_err(io::Error::other)))
    }
}
