//! The load generator: CONNECT, TLS 1.3 and HTTP, with every answer checked.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use exeat_lab::{Call, Connection, Form, Reply};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use rustls::client::Resumption;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, NamedGroup, RootCertStore};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::origin::{self, Origin, WEB};
use crate::proxy::{Proxy, Route};
use crate::row::{Exchange, File, Host, Workload};
use crate::uploads::Bodies;

/// One kind of request, and the way to the origin.
pub struct Load {
    pub workload: Workload,
    /// For a host that takes a key.
    pub authorization: Option<String>,
    route: Route,
    tls: TlsConnector,
    bodies: Option<Arc<Bodies>>,
    answer_length: usize,
    opened: AtomicUsize,
    sent: AtomicU64,
}

/// A run ends at whichever of these comes first.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub requests: u64,
    pub time: Duration,
}

impl Load {
    pub fn new(
        workload: Workload,
        proxy: &Proxy,
        origin: &Origin,
        bodies: Option<Arc<Bodies>>,
    ) -> Result<Self> {
        let is_bound = matches!(workload.host, Host::One(host) if host != WEB);
        Ok(Self {
            workload,
            authorization: is_bound.then(|| format!("Bearer {}", proxy.key)),
            route: proxy.route.clone(),
            tls: connector(&proxy.roots, workload)?,
            bodies,
            answer_length: origin.answer_length,
            opened: AtomicUsize::new(0),
            sent: AtomicU64::new(0),
        })
    }

    /// The same GETs with no proxy between.
    pub fn direct(workload: Workload, proxy: &Proxy, origin: &Origin) -> Result<Self> {
        let (route, tls) = (Route::Straight(origin::ADDRESS), connector(&origin.roots, workload)?);
        Ok(Self { route, tls, ..Self::new(workload, proxy, origin, None)? })
    }

    /// Of the larger body of an exchange.
    pub fn length(&self) -> Result<usize> {
        self.bodies.as_ref().map_or(Ok(self.answer_length), |bodies| Ok(bodies.body(0)?.len()))
    }

    /// A connection past its handshake, and its host.
    pub async fn stream(&self) -> Result<(TlsStream<TcpStream>, String)> {
        let number = self.opened.fetch_add(1, Ordering::Relaxed);
        let host = match self.workload.host {
            Host::One(host) => host.to_owned(),
            Host::Sites => origin::site(number),
        };
        let stream = match &self.route {
            Route::Tunnel(sessions) => {
                let session = sessions.get(number % sessions.len()).context("no session")?;
                session.tunnel(&format!("{host}:443")).await.context("CONNECT")?
            }
            Route::Straight(address) => TcpStream::connect(address).await?,
        };
        stream.set_nodelay(true)?;
        let stream = self.tls.connect(host.clone().try_into()?, stream).await.context("the TLS handshake")?;
        let is_h2 = stream.get_ref().1.alpn_protocol() == Some(b"h2");
        ensure!(is_h2 == self.workload.is_h2, "the proxy did not take HTTP/2");
        Ok((stream, host))
    }

    pub async fn connect(&self) -> Result<Connection> {
        let (stream, host) = self.stream().await?;
        Ok(Connection::new(stream, if self.workload.is_h2 { Form::H2 } else { Form::Origin }, &host).await)
    }

    /// Sends a request, and gives the body of its answer. A refusal is an error, so it never counts.
    pub async fn ask(&self, call: Call<'_>) -> Result<Incoming> {
        let mut call = call.header("user-agent", "bench/1.0").header("accept", "*/*");
        if let Some(value) = &self.authorization {
            call = call.header("authorization", value);
        }
        let response = call.stream().await?;
        // A push is refused with a 200.
        if response.status() != 200 || response.headers().contains_key("exeat-category") {
            let reply = Reply::read(response).await?;
            bail!("a request got {}: {:.400}", reply.status, reply.text());
        }
        Ok(response.into_body())
    }

    /// One request, whose answer must have the right length.
    pub async fn exchange(&self, connection: &mut Connection) -> Result<()> {
        let number = self.sent.fetch_add(1, Ordering::Relaxed);
        let call = match (self.workload.exchange, &self.bodies) {
            (Exchange::Get(file @ File::Gzip), _) => {
                connection.get(origin::path_of(file)).header("accept-encoding", "gzip")
            }
            (Exchange::Get(file), _) => connection.get(origin::path_of(file)),
            (_, Some(bodies)) => {
                let call = connection.post(bodies.path(), bodies.body(number)?);
                bodies.headers().iter().fold(call, |call, (name, value)| call.header(name, value))
            }
            (_, None) => bail!("nothing to send"),
        };
        let (mut body, mut length) = (self.ask(call).await?, 0);
        while let Some(frame) = body.frame().await {
            length += frame?.data_ref().map_or(0, |data| data.len());
        }
        ensure!(length == self.answer_length, "request {number} got {length} bytes");
        Ok(())
    }

    /// Runs `step` over and over on each of `workers` at once. Returns them, and the number of steps.
    pub async fn repeat<W, F>(
        self: &Arc<Self>,
        workers: Vec<W>,
        bounds: Bounds,
        step: fn(Arc<Self>, W) -> F,
    ) -> Result<(Vec<W>, u64)>
    where
        W: Send + 'static,
        F: Future<Output = Result<W>> + Send + 'static,
    {
        let (started, end) = (Arc::new(AtomicU64::new(0)), Instant::now() + bounds.time);
        let mut tasks = JoinSet::new();
        for mut worker in workers {
            let (load, started) = (self.clone(), started.clone());
            tasks.spawn(async move {
                while Instant::now() < end && started.fetch_add(1, Ordering::Relaxed) < bounds.requests {
                    worker = step(load.clone(), worker).await?;
                }
                Ok(worker)
            });
        }
        let workers = tasks.join_all().await.into_iter().collect::<Result<_>>()?;
        Ok((workers, started.load(Ordering::Relaxed).min(bounds.requests)))
    }
}

/// Every handshake is a full one with X25519, so that all proxies do the same arithmetic.
fn connector(roots: &Path, workload: Workload) -> Result<TlsConnector> {
    let mut provider = default_provider();
    provider.kx_groups.retain(|group| group.name() == NamedGroup::X25519);
    let mut store = RootCertStore::empty();
    store.add(CertificateDer::from_pem_file(roots)?)?;

    let mut config = ClientConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&[&rustls::version::TLS13])?
        .with_root_certificates(store)
        .with_no_client_auth();
    config.alpn_protocols = vec![if workload.is_h2 { b"h2".into() } else { b"http/1.1".into() }];
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config).into())
}
