//! The agent's side: every way to connect to the gate.

mod call;
mod connection;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

pub use self::call::{Call, Reply};
pub use self::connection::{Connection, Form};
use crate::{Alpn, Program, ca, network};

/// A proxy's address, the certificate that it signs with, and perhaps a session token.
#[derive(Clone)]
pub struct Client {
    proxy: SocketAddr,
    roots: PathBuf,
    token: Option<String>,
}

impl Client {
    pub fn new(proxy: SocketAddr, roots: &Path) -> Self {
        Self { proxy: network::own(proxy), roots: roots.to_owned(), token: None }
    }

    pub fn with_token(mut self, token: &str) -> Self {
        self.token = Some(token.to_owned());
        self
    }

    pub fn token(&self) -> &str {
        self.token.as_deref().expect("a client with a session")
    }

    /// The value of `Proxy-Authorization`.
    pub fn authorization(&self) -> Option<String> {
        Some(format!("Basic {}", BASE64_STANDARD.encode(format!("agent:{}", self.token.as_ref()?))))
    }

    /// A real program, such as `curl`, `git` or `python`, with the proxy and trust variables set.
    pub fn program(&self, name: impl AsRef<Path>) -> Program {
        let login = self.token.as_ref().map(|token| format!("agent:{token}@")).unwrap_or_default();
        let home = tempfile::tempdir_in(env::temp_dir()).unwrap().keep();
        Program::new(name.as_ref(), &home).trust(&self.roots).proxy(&format!("http://{login}{}", self.proxy))
    }

    /// One request on a new HTTP/1.1 connection: CONNECT and TLS for `https://`, absolute form for
    /// `http://`, and straight to the listener for a bare path.
    pub fn request(&self, method: &str, url: &str) -> Call<'_> {
        Call::fresh(self, method, url)
    }

    pub fn get(&self, url: &str) -> Call<'_> {
        self.request("GET", url)
    }

    pub fn post(&self, url: &str, body: impl Into<bytes::Bytes>) -> Call<'_> {
        self.request("POST", url).body(body)
    }
}

/// Kept connections. An `authority` is a host, with a port unless it is the scheme's own.
impl Client {
    /// CONNECT, TLS and HTTP/1.1.
    pub async fn h1(&self, authority: &str) -> Connection {
        let stream = self.tls(authority, split(authority).0, Alpn::H1).await.expect("a TLS tunnel");
        Connection::new(stream, Form::Origin, authority).await
    }

    /// CONNECT, TLS and HTTP/2.
    pub async fn h2(&self, authority: &str) -> Connection {
        let stream = self.tls(authority, split(authority).0, Alpn::H2).await.expect("a TLS tunnel");
        assert_eq!(stream.get_ref().1.alpn_protocol(), Some(&b"h2"[..]), "the proxy did not take HTTP/2");
        Connection::new(stream, Form::H2, authority).await
    }

    /// CONNECT, and HTTP/1.1 in clear inside it.
    pub async fn plain(&self, authority: &str) -> Connection {
        let stream = self.tunnel(&with_port(authority, 80)).await.expect("a tunnel");
        Connection::new(stream, Form::Origin, authority).await
    }

    /// Absolute-form requests, each with the token. Their targets are whole URLs.
    pub async fn absolute(&self) -> Connection {
        let form = Form::Absolute { authorization: self.authorization() };
        Connection::new(self.raw().await, form, &self.proxy.to_string()).await
    }

    /// Requests for the listener itself. They carry no token unless the test adds one.
    pub async fn direct(&self) -> Connection {
        Connection::new(self.raw().await, Form::Origin, &self.proxy.to_string()).await
    }
}

/// Streams, for tests that write their own bytes.
impl Client {
    /// A connection to the listener on which nothing has been sent.
    pub async fn raw(&self) -> TcpStream {
        self.dial().await.expect("a listening proxy")
    }

    async fn dial(&self) -> io::Result<TcpStream> {
        let stream = TcpStream::connect(self.proxy).await?;
        stream.set_nodelay(true).map(|()| stream)
    }

    /// CONNECT to `target`, sent as written. The error for a refusal is the head of the answer.
    pub async fn tunnel(&self, target: &str) -> io::Result<TcpStream> {
        let login = self.authorization().map(|value| format!("Proxy-Authorization: {value}\r\n"));
        let head =
            format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{}\r\n", login.unwrap_or_default());
        let mut stream = self.dial().await?;
        stream.write_all(head.as_bytes()).await?;
        let answer = read_head(&mut stream).await?;
        if answer.split(' ').nth(1) == Some("200") { Ok(stream) } else { Err(io::Error::other(answer)) }
    }

    /// CONNECT, then a handshake that asks for `sni` and verifies it. An address sends no SNI.
    pub async fn tls(&self, authority: &str, sni: &str, alpn: Alpn) -> io::Result<TlsStream<TcpStream>> {
        let stream = self.tunnel(&with_port(authority, 443)).await?;
        let name = ServerName::try_from(sni.trim_matches(['[', ']']).to_owned()).map_err(io::Error::other)?;
        TlsConnector::from(Arc::new(self.tls_config(alpn))).connect(name, stream).await
    }

    /// TLS settings that trust the proxy and nobody else.
    pub fn tls_config(&self, alpn: Alpn) -> ClientConfig {
        ca::client_config(&self.roots, alpn)
    }
}

/// Reads an HTTP/1.1 head, and not a byte more.
pub async fn read_head(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<String> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        head.push(stream.read_u8().await?);
    }
    Ok(String::from_utf8_lossy(&head).into_owned())
}

fn split(authority: &str) -> (&str, Option<&str>) {
    match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => (host, Some(port)),
        _ => (authority, None),
    }
}

fn with_port(authority: &str, default: u16) -> String {
    if split(authority).1.is_some() { authority.to_owned() } else { format!("{authority}:{default}") }
}
