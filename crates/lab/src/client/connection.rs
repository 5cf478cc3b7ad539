//! One kept HTTP connection.

use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};

use super::Call;
use crate::Body;

/// How requests are written on a connection.
pub enum Form {
    /// HTTP/1.1, with a path and a `Host` header.
    Origin,
    /// HTTP/1.1 to a proxy, with a whole URL.
    Absolute {
        authorization: Option<String>,
    },
    H2,
}

enum Sender {
    H1(http1::SendRequest<Body>),
    H2(http2::SendRequest<Body>),
}

/// Sends requests one after another and never reconnects, so a closed connection shows as an error.
pub struct Connection {
    sender: Sender,
    form: Form,
    authority: String,
}

impl Connection {
    /// Speaks HTTP on any stream. Requests name `authority` unless they set `Host` or give a whole URL.
    pub async fn new<S>(stream: S, form: Form, authority: &str) -> Self
    where
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        Self::try_new(stream, form, authority).await.unwrap()
    }

    /// The same, for a stream that may have closed already.
    pub async fn try_new<S>(stream: S, form: Form, authority: &str) -> hyper::Result<Self>
    where
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let io = TokioIo::new(stream);
        let sender = if let Form::H2 = form {
            let (sender, connection) = http2::handshake(TokioExecutor::new(), io).await?;
            tokio::spawn(connection);
            Sender::H2(sender)
        } else {
            let (sender, connection) = http1::handshake(io).await?;
            tokio::spawn(connection.with_upgrades());
            Sender::H1(sender)
        };
        Ok(Self { sender, form, authority: authority.to_owned() })
    }

    pub fn request(&mut self, method: &str, target: &str) -> Call<'_> {
        Call::kept(self, method, target)
    }

    pub fn get(&mut self, target: &str) -> Call<'_> {
        self.request("GET", target)
    }

    pub fn post(&mut self, target: &str, body: impl Into<Bytes>) -> Call<'_> {
        self.request("POST", target).body(body)
    }

    /// Over HTTP/2, a second handle whose requests go beside this one's.
    pub fn share(&self) -> Option<Self> {
        let Sender::H2(sender) = &self.sender else { return None };
        Some(Self { sender: Sender::H2(sender.clone()), form: Form::H2, authority: self.authority.clone() })
    }

    pub fn is_closed(&self) -> bool {
        match &self.sender {
            Sender::H1(sender) => sender.is_closed(),
            Sender::H2(sender) => sender.is_closed(),
        }
    }

    pub(super) async fn send(&mut self, mut request: Request<Body>) -> hyper::Result<Response<Incoming>> {
        if let Form::Absolute { authorization: Some(value) } = &self.form {
            request.headers_mut().entry(PROXY_AUTHORIZATION).or_insert(value.parse().unwrap());
        }
        match &mut self.sender {
            Sender::H1(sender) => {
                let host = request.uri().authority().map_or(self.authority.as_str(), |named| named.as_str());
                let host = host.parse().unwrap();
                request.headers_mut().entry(HOST).or_insert(host);
                sender.ready().await?;
                sender.send_request(request).await
            }
            Sender::H2(sender) => {
                if request.uri().authority().is_none() {
                    *request.uri_mut() =
                        format!("https://{}{}", self.authority, request.uri()).parse().unwrap();
                }
                sender.ready().await?;
                sender.send_request(request).await
            }
        }
    }
}
