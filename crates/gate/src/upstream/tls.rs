//! TLS toward origins: always verified, and for the name that was decided.

use std::io::{self, IoSlice};
use std::path::Path;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll};

use exeat_policy::Host;
use rustls::pki_types::ServerName;
use rustls::{AlertDescription, ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::keys::Identity;
use crate::wire::without_goodbye;
use crate::{ReadAhead, Wire, certificates_in};

#[derive(Clone, Copy, PartialEq)]
pub enum Offer {
    Http1,
    Both,
}

impl Offer {
    pub fn was_refused(error: &io::Error) -> bool {
        let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
        cause == Some(&rustls::Error::AlertReceived(AlertDescription::NoApplicationProtocol))
    }
}

/// The system's roots are read on first use: that takes longer than all else in starting a sandbox.
pub struct Connector {
    extra_roots: RootCertStore,
    ready: OnceLock<Result<TlsConnector, String>>,
}

impl Connector {
    pub fn new(extra_roots: Option<&Path>) -> Result<Self, String> {
        let mut roots = RootCertStore::empty();
        if let Some(path) = extra_roots {
            add_roots(&mut roots, path)
                .map_err(|why| format!("`network.extra_roots` {}: {why}", path.display()))?;
        }
        Ok(Self { extra_roots: roots, ready: OnceLock::new() })
    }

    pub fn ready(&self) -> Result<&TlsConnector, String> {
        let make = || {
            let mut roots = self.extra_roots.clone();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            if roots.is_empty() {
                return Err(
                    "this system has no root certificates; install them, or set `network.extra_roots`".into(),
                );
            }
            let config =
                ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
                    .with_safe_default_protocol_versions()
                    .map_err(|error| error.to_string())?;
            Ok(Arc::new(config.with_root_certificates(roots).with_no_client_auth()).into())
        };
        self.ready.get_or_init(make).as_ref().map_err(String::clone)
    }

    pub async fn secure(
        &self,
        host: &Host,
        identity: Option<&Identity>,
        offer: Offer,
        wire: Wire,
    ) -> io::Result<Secured> {
        self.shake_hands(host, identity, offer, wire).await.map(Secured)
    }

    pub async fn secure_to_parent(&self, host: &Host, socket: ReadAhead) -> io::Result<Wire> {
        self.shake_hands(host, None, Offer::Http1, socket).await.map(Wire::secured)
    }

    async fn shake_hands<S>(
        &self,
        host: &Host,
        identity: Option<&Identity>,
        offer: Offer,
        socket: S,
    ) -> io::Result<TlsStream<S>>
    where
        S: AsyncRead + AsyncWrite + Unpin,
    {
        let name = match host.address() {
            Some(address) => address.into(),
            None => ServerName::try_from(host.as_str().to_owned()).map_err(io::Error::other)?,
        };
        let protocols = (offer == Offer::Both).then_some("h2").into_iter().chain(["http/1.1"]);
        let anonymous = self.ready().map_err(io::Error::other)?;
        identity
            .map_or(anonymous, |identity| identity.connector(anonymous))
            .with_alpn(protocols.map(Vec::from).collect())
            .connect(name, socket)
            .await
    }
}

fn add_roots(roots: &mut RootCertStore, path: &Path) -> Result<(), Box<dyn std::error::Error>> {
    for certificate in certificates_in(&encoding_rs::UTF_8.decode(&std::fs::read(path)?).0)? {
        roots.add(certificate)?;
    }
    Ok(())
}

pub struct Secured(TlsStream<Wire>);

impl Secured {
    pub fn is_http2(&self) -> bool {
        self.0.get_ref().1.alpn_protocol() == Some(b"h2")
    }
}

impl AsyncRead for Secured {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        without_goodbye(Pin::new(&mut self.0).poll_read(cx, buf))
    }
}

impl AsyncWrite for Secured {
    crate::forward_writes!(0);
}
