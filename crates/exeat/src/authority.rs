//! The CA with which the gate stands in for every host.

use std::io;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use exeat_policy::Host;
use exeat_store::{StateFolder, random};
use quick_cache::sync::Cache;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer,
    KeyPair, KeyUsagePurpose, PublicKeyData, SanType,
};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::{NoServerSessionStorage, ParsedCertificate};
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};
use rustls::{RootCertStore, ServerConfig};

const DAY: Duration = Duration::from_hours(24);
const CA_DAYS: u32 = 3650;
const LEAF_DAYS: u32 = 7;
const CACHED_HOSTS: usize = 4096;

pub struct Authority {
    pub pem: String,
    issuer: Issuer<'static, KeyPair>,
    /// All leaves share a key, which lives and dies with the process.
    leaf_key: KeyPair,
    leaf_signer: Arc<dyn SigningKey>,
    provider: Arc<CryptoProvider>,
    /// Each with the time at which it is made again.
    minted: Cache<Host, (Arc<ServerConfig>, SystemTime)>,
}

impl Authority {
    /// Makes `ca.key` and `ca.pem` on first use.
    pub fn open(state: &StateFolder) -> Result<Self> {
        let key = state.private_file("ca.key", || {
            KeyPair::generate().map(|key| key.serialize_pem()).map_err(io::Error::other)
        })?;
        let key = KeyPair::from_pem(&key).context("ca.key in the state folder is not a private key")?;
        let params = ca_params(&key)?;
        let pem = state.public_file("ca.pem", || {
            params.self_signed(&key).map(|ca| ca.pem()).map_err(io::Error::other)
        })?;

        let authority = Self::new(params, key, pem)?;
        authority.prove().with_context(|| {
            format!(
                "ca.pem in {} does not belong to ca.key; delete it, and it is made again",
                state.path().display()
            )
        })?;
        Ok(authority)
    }

    /// One that ends with the process, and whose key is written nowhere.
    #[cfg(target_os = "linux")]
    pub fn in_memory() -> Result<Self> {
        let key = KeyPair::generate()?;
        let params = ca_params(&key)?;
        let pem = params.self_signed(&key)?.pem();
        Self::new(params, key, pem)
    }

    fn new(params: CertificateParams, key: KeyPair, pem: String) -> Result<Self> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let leaf_key = KeyPair::generate()?;
        let leaf_signer =
            provider.key_provider.load_private_key(PrivateKeyDer::Pkcs8(leaf_key.serialize_der().into()))?;
        Ok(Self {
            pem,
            issuer: Issuer::new(params, key),
            leaf_key,
            leaf_signer,
            provider,
            minted: Cache::new(CACHED_HOSTS),
        })
    }

    fn certificate(&self) -> Result<CertificateDer<'static>> {
        Ok(CertificateDer::from_pem_slice(self.pem.as_bytes())?)
    }

    pub fn config_for(&self, host: &Host) -> Result<Arc<ServerConfig>> {
        let now = SystemTime::now();
        if let Some((config, _)) = self.minted.get(host).filter(|&(_, renewal)| now < renewal) {
            return Ok(config);
        }
        let leaf = CertifiedKey::new(vec![self.mint(host)?], self.leaf_signer.clone());
        let mut config = ServerConfig::builder_with_provider(self.provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(leaf)));
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into(), b"http/1.0".into()];
        // Few clients resume, and all would pay for the tickets.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        let config = Arc::new(config);
        self.minted.insert(host.clone(), (config.clone(), now + DAY));
        Ok(config)
    }

    /// Python 3.13 refuses a leaf with less than this.
    fn mint(&self, host: &Host) -> Result<CertificateDer<'static>> {
        let mut params = base_params("exeat", LEAF_DAYS)?;
        params.subject_alt_names = vec![match host.address() {
            Some(address) => SanType::IpAddress(address),
            None => SanType::DnsName(host.as_str().try_into()?),
        }];
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        Ok(params.signed_by(&self.leaf_key, &self.issuer)?.into())
    }

    /// Finds at start-up what every client would otherwise find.
    fn prove(&self) -> Result<()> {
        let mut roots = RootCertStore::empty();
        roots.add(self.certificate()?)?;
        let leaf = self.mint(&"exeat.example".parse()?)?;
        let algorithms = self.provider.signature_verification_algorithms.all;
        Ok(verify_server_cert_signed_by_trust_anchor(
            &ParsedCertificate::try_from(&leaf)?,
            &roots,
            &[],
            UnixTime::now(),
            algorithms,
        )?)
    }
}

/// The name comes from the key, so that two gates' CAs never collide in one trust store.
fn ca_params(key: &KeyPair) -> io::Result<CertificateParams> {
    let tag = const_hex::encode(key.der_bytes().last_chunk::<4>().unwrap_or(&[0; 4]));
    let mut params = base_params(&format!("exeat CA {tag}"), CA_DAYS)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    Ok(params)
}

fn base_params(name: &str, days: u32) -> io::Result<CertificateParams> {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    // rcgen would derive it from the shared key, and Firefox refuses a repeated serial number.
    params.serial_number = Some(random::<16>()?.to_vec().into());
    // A day early, for clients whose clocks are behind.
    params.not_before = (SystemTime::now() - DAY).into();
    params.not_after = (SystemTime::now() + DAY * days).into();
    Ok(params)
}
