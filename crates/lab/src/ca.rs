//! A certificate authority, and the TLS settings of the lab's servers and clients.

use std::path::Path;
use std::sync::Arc;

use rcgen::{
    BasicConstraints, Certificate, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use time::{Duration, OffsetDateTime};

/// The HTTP versions that one side of a TLS connection offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alpn {
    H1,
    H2,
    Both,
    /// No ALPN extension at all, which means HTTP/1.1.
    Absent,
}

impl Alpn {
    fn protocols(self) -> Vec<Vec<u8>> {
        match self {
            Self::H1 => vec![b"http/1.1".into()],
            Self::H2 => vec![b"h2".into()],
            Self::Both => vec![b"h2".into(), b"http/1.1".into()],
            Self::Absent => Vec::new(),
        }
    }
}

/// A P-256 authority whose certificates pass strict X.509 checks.
#[derive(Clone)]
pub struct Ca(Arc<CertifiedIssuer<'static, KeyPair>>);

impl Ca {
    pub fn new(name: &str) -> Self {
        let mut params = params(name, Vec::new());
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        Self(Arc::new(CertifiedIssuer::self_signed(params, new_key()).unwrap()))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn key_pem(&self) -> String {
        self.0.key().serialize_pem()
    }

    /// A server's certificate and key, for host names or addresses.
    pub fn mint(&self, names: &[&str]) -> (Certificate, KeyPair) {
        let mut params = params(names[0], names.iter().map(|&name| name.to_owned()).collect());
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = new_key();
        (params.signed_by(&key, &self.0).unwrap(), key)
    }

    pub(crate) fn server_config(&self, name: &str, alpn: Alpn) -> Arc<ServerConfig> {
        let (certificate, key) = self.mint(&[name]);
        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let builder = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth();
        let mut config = builder.with_single_cert(vec![certificate.into()], key.into()).unwrap();
        config.alpn_protocols = alpn.protocols();
        Arc::new(config)
    }
}

/// rcgen's own choice is P-384. A peer in the benchmark would then sign with a slower key than the gate's.
fn new_key() -> KeyPair {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).unwrap()
}

fn params(subject: &str, names: Vec<String>) -> CertificateParams {
    let mut params = CertificateParams::new(names).unwrap();
    params.distinguished_name.push(DnType::CommonName, subject);
    params.not_before = OffsetDateTime::now_utc() - Duration::DAY;
    params.not_after = OffsetDateTime::now_utc() + Duration::WEEK;
    params
}

pub(crate) fn client_config(roots: &Path, alpn: Alpn) -> ClientConfig {
    let certificates = CertificateDer::pem_file_iter(roots);
    let mut store = RootCertStore::empty();
    for certificate in certificates.unwrap_or_else(|error| panic!("{}: {error}", roots.display())) {
        store.add(certificate.unwrap()).unwrap();
    }
    let mut config = ClientConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(store)
        .with_no_client_auth();
    config.alpn_protocols = alpn.protocols();
    config
}
