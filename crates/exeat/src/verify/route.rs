//! The workload's way to the gate, taken as its own clients take it.

use std::io;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use exeat_policy::{Host, Origin, Scheme};
use http::{Method, Request, Response, StatusCode, Uri, header};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsConnector;

use super::{sockets, within};

/// Tags the probes in the record.
const WORKFLOW: &str = "exeat-verify";

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Clone)]
pub struct Route {
    /// `None` under `exeat run`, where every name leads to the gate.
    proxy: Option<Origin>,
    authorization: Option<String>,
    tls: TlsConnector,
    timeout: Duration,
}

pub struct Answer {
    pub status: StatusCode,
    /// Set if the answer is the gate's own.
    pub category: Option<String>,
}

impl Route {
    pub fn find(named: Option<&str>, ca: Option<&Path>, timeout: Duration) -> Result<Option<Self>> {
        let variable = |name| Some((name, std::env::var(name).ok().filter(|url| !url.trim().is_empty())?));
        let given = named.map(|url| ("--gate", url.to_owned()));
        let tls = trusting(ca)?;
        let (proxy, authorization) = match given.or(variable("https_proxy")).or(variable("HTTPS_PROXY")) {
            // The message leaves out the URL, which holds a token.
            Some((source, url)) => read_proxy(url.trim())
                .with_context(|| format!("{source} is not of the form http://agent:TOKEN@HOST:PORT"))?,
            None if is_in_sandbox() => (None, None),
            None => return Ok(None),
        };
        Ok(Some(Self { proxy, authorization, tls, timeout }))
    }

    pub fn is_sandbox(&self) -> bool {
        self.proxy.is_none()
    }

    pub fn proxy(&self) -> Option<&Origin> {
        self.proxy.as_ref()
    }

    /// `None` if it has none to leave out.
    pub fn without_token(&self) -> Option<Self> {
        self.authorization.as_ref().map(|_| Self { authorization: None, ..self.clone() })
    }

    pub async fn ask(&self, method: Method, host: &Host, path: &str) -> io::Result<Answer> {
        self.ask_at(method, &Origin { scheme: Scheme::Https, host: host.clone(), port: 443 }, path).await
    }

    /// Whether a read through the gate gets the origin's own answer.
    pub async fn reaches(&self, host: &Host, port: u16) -> bool {
        let Some(scheme) = [Scheme::Https, Scheme::Http].into_iter().find(|web| web.default_port() == port)
        else {
            return false;
        };
        let answer = self.ask_at(Method::HEAD, &Origin { scheme, host: host.clone(), port }, "/").await;
        answer.is_ok_and(|answer| answer.category.is_none())
    }

    async fn ask_at(&self, method: Method, origin: &Origin, path: &str) -> io::Result<Answer> {
        let response = within(self.timeout, async {
            let first = self.proxy.as_ref().unwrap_or(origin);
            let mut stream = self.speaking(first, Box::new(sockets::connect_by_name(first).await?)).await?;
            if self.proxy.is_some() {
                let authority = format!("{}:{}", origin.host, origin.port);
                let mut connect = Request::connect(&authority).header(header::HOST, &authority);
                if let Some(value) = &self.authorization {
                    connect = connect.header(header::PROXY_AUTHORIZATION, value);
                }
                let response = send(stream, connect).await?;
                if !response.status().is_success() {
                    // Whatever refuses a tunnel, it is not the origin.
                    let is_gates = response.headers().contains_key("exeat-category");
                    let other = format!("CONNECT got {}, and not from exeat", response.status());
                    return if is_gates { Ok(response) } else { Err(io::Error::other(other)) };
                }
                let tunnel = hyper::upgrade::on(response).await.map_err(io::Error::other)?;
                stream = self.speaking(origin, Box::new(TokioIo::new(tunnel))).await?;
            }
            let request =
                Request::builder().method(method).uri(path).header(header::HOST, origin.authority());
            send(stream, request.header("exeat-workflow", WORKFLOW)).await
        });
        let response = response.await?;
        let category = response.headers().get("exeat-category");
        let category = category.map(|value| String::from_utf8_lossy(value.as_bytes()).into());
        Ok(Answer { status: response.status(), category })
    }

    async fn speaking(&self, origin: &Origin, stream: Box<dyn Stream>) -> io::Result<Box<dyn Stream>> {
        if origin.scheme != Scheme::Https {
            return Ok(stream);
        }
        let name = match origin.host.address() {
            Some(address) => address.into(),
            None => ServerName::try_from(origin.host.as_str().to_owned()).map_err(io::Error::other)?,
        };
        let advised =
            |error| io::Error::other(format!("{error}; is the gate's CA in SSL_CERT_FILE or --ca?"));
        Ok(Box::new(self.tls.connect(name, stream).await.map_err(advised)?))
    }
}

async fn send(stream: Box<dyn Stream>, request: http::request::Builder) -> io::Result<Response<Incoming>> {
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(io::Error::other)?;
    tokio::spawn(connection.with_upgrades());
    let request = request.header(header::USER_AGENT, WORKFLOW).body(String::new());
    sender.send_request(request.map_err(io::Error::other)?).await.map_err(io::Error::other)
}

/// The proxy, and the header for its credentials. As for curl, the scheme may be left out.
fn read_proxy(url: &str) -> Option<(Option<Origin>, Option<String>)> {
    let uri: Uri = url.parse().ok()?;
    let authority = uri.authority()?.as_str();
    let (user, place) = authority.rsplit_once('@').map_or((None, authority), |(user, at)| (Some(user), at));
    let basic = |user| {
        let pair: Vec<u8> = percent_encoding::percent_decode_str(user).collect();
        format!("Basic {}", BASE64_STANDARD.encode(pair))
    };
    let proxy = Origin::parse(uri.scheme_str().unwrap_or("http").parse().ok()?, place).ok()?;
    Some((Some(proxy), user.map(basic)))
}

fn trusting(ca: Option<&Path>) -> Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    if let Some(path) = ca {
        let pem = std::fs::read(path).with_context(|| format!("--ca {}", path.display()))?;
        let all = exeat_gate::certificates_in(&encoding_rs::UTF_8.decode(&pem).0);
        roots
            .add_parsable_certificates(all.map_err(|why| anyhow::anyhow!("--ca {}: {why}", path.display()))?);
        ensure!(!roots.is_empty(), "--ca {}: none of its certificates can be used", path.display());
    } else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    let config = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()?;
    Ok(Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into())
}

/// Its network has only `lo`, with an address that nothing else puts there.
fn is_in_sandbox() -> bool {
    #[cfg(target_os = "linux")]
    let own = Some(IpAddr::from(exeat_sandbox::OWN_ADDRESS));
    #[cfg(not(target_os = "linux"))]
    let own: Option<IpAddr> = None;
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    interfaces.iter().all(|each| each.name == "lo") && interfaces.iter().any(|each| Some(each.ip()) == own)
}
