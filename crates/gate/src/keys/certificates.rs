//! A client certificate, which the gate presents for one integration and one tenant.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use exeat_policy::ClientCertificate;
use rustls::ClientConfig;
use rustls::client::Resumption;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::TlsConnector;

use super::sources::file;
use crate::certificates_in;

pub(crate) struct Identity {
    /// Only a request with the same one may borrow its connections.
    pub serial: u32,
    certified: Arc<CertifiedKey>,
    connector: OnceLock<TlsConnector>,
}

impl Identity {
    pub(super) fn read(ClientCertificate { cert, key }: &ClientCertificate) -> Result<Arc<Self>, String> {
        static SERIALS: AtomicU32 = AtomicU32::new(1);
        let (chain, private) = (file(cert)?, file(key)?);
        let (cert, key) = (cert.display(), key.display());
        let chain = certificates_in(&chain).map_err(|why| format!("{cert}: {why}"))?;
        let private = PrivateKeyDer::from_pem_slice(private.as_bytes())
            .map_err(|_| format!("{key} holds no unencrypted PEM private key"))?;
        let certified =
            CertifiedKey::from_der(chain, private, &rustls::crypto::aws_lc_rs::default_provider())
                .map_err(|error| format!("{key} is not a usable key of {cert}: {error}"))?;
        let serial = SERIALS.fetch_add(1, Ordering::Relaxed);
        Ok(Arc::new(Self { serial, certified: certified.into(), connector: OnceLock::new() }))
    }

    /// `anonymous`, with this certificate.
    pub fn connector(&self, anonymous: &TlsConnector) -> &TlsConnector {
        self.connector.get_or_init(|| {
            let mut config = ClientConfig::clone(anonymous.config());
            config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(self.certified.clone()));
            // A resumed session keeps the identity that it began with.
            config.resumption = Resumption::default();
            Arc::new(config).into()
        })
    }
}
