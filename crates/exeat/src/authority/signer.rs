//! One CA certificate and key, and the leaves that they have made.

use std::ops::Range;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow};
use exeat_policy::Host;
use quick_cache::sync::Cache;
use rcgen::{
    CertificateParams, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyIdMethod, KeyPair, KeyUsagePurpose,
    PublicKeyData, SanType, SignatureAlgorithm, SigningKey as _,
};
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::{NoServerSessionStorage, ParsedCertificate};
use rustls::sign::{CertifiedKey, SigningKey, SingleCertAndKey};
use rustls::{RootCertStore, ServerConfig};

use super::chain::Chain;
use super::{DAY, base_params, new_key};
use crate::certificates::x509::{Certificate, members, sequence};
use crate::certificates::{Dated, Pair, UNUSABLE_KEY};

const LEAF_DAYS: u32 = 7;
const CACHED_HOSTS: usize = 4096;

/// Unlike any CA's name, or the leaf would be taken for a root.
const LEAF_NAME: &str = "exeat stand-in";

/// Its place among the signed fields of a certificate.
const ISSUER_FIELD: usize = 3;

pub struct Signer {
    pub chain: Chain,
    key: KeyPair,
    /// All leaves share a key, which is written nowhere.
    leaf_key: KeyPair,
    leaf_signer: Arc<dyn SigningKey>,
    provider: Arc<CryptoProvider>,
    /// Each with the time in which it is used. That has a start too, since a clock can be set back.
    minted: Cache<Host, (Arc<ServerConfig>, Range<SystemTime>)>,
}

impl Dated for Signer {
    fn first_to_expire(&self) -> &Certificate {
        self.chain.first_to_expire()
    }
}

impl Signer {
    pub fn new(pair: &Pair) -> Result<Self> {
        let (certificates, key) = (pair.certificates()?, pair.key()?);
        let key = KeyPair::try_from(&key).map_err(|_| anyhow!(UNUSABLE_KEY))?;
        let chain = Chain::of(certificates, &key.subject_public_key_info())?;
        let (provider, leaf_key) = (Arc::new(rustls::crypto::aws_lc_rs::default_provider()), new_key()?);
        let leaf_signer =
            provider.key_provider.load_private_key(PrivateKeyDer::Pkcs8(leaf_key.serialize_der().into()))?;
        let signer = Self { chain, key, leaf_key, leaf_signer, provider, minted: Cache::new(CACHED_HOSTS) };
        signer.prove().context("clients would refuse what it signs")?;
        Ok(signer)
    }

    pub fn config_for(&self, host: &Host, now: SystemTime) -> Result<Arc<ServerConfig>> {
        if let Some((config, _)) = self.minted.get(host).filter(|(_, in_use)| in_use.contains(&now)) {
            return Ok(config);
        }
        self.first_to_expire().confirm_in_date()?;
        let name = match host.address() {
            Some(address) => SanType::IpAddress(address),
            None => SanType::DnsName(host.as_str().try_into()?),
        };
        let served = [self.mint(vec![name])?].into_iter().chain(self.intermediates()).collect();
        let leaf = CertifiedKey::new(served, self.leaf_signer.clone());
        let mut config = ServerConfig::builder_with_provider(self.provider.clone())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(leaf)));
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into(), b"http/1.0".into()];
        // Few clients resume, and all would pay for the tickets.
        config.session_storage = Arc::new(NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        let config = Arc::new(config);
        self.minted
            .insert(host.clone(), (config.clone(), now..self.first_to_expire().not_after.min(now + DAY)));
        Ok(config)
    }

    fn intermediates(&self) -> Vec<CertificateDer<'static>> {
        self.chain.served().map(|each| each.der.clone()).collect()
    }

    /// Python 3.13 refuses a leaf with less than this.
    fn mint(&self, names: Vec<SanType>) -> Result<CertificateDer<'static>> {
        let key_id = self.chain.own.extensions.key_id.clone();
        let mut params = base_params(LEAF_NAME, LEAF_DAYS)?;
        params.not_after = params.not_after.min(self.first_to_expire().not_after.into());
        params.subject_alt_names = names;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = key_id.is_some();
        let mut issuer = CertificateParams::default();
        issuer.key_identifier_method = KeyIdMethod::PreSpecified(key_id.unwrap_or_default());
        self.sign(params.signed_by(&self.leaf_key, &Issuer::new(issuer, Unsigned(&self.key)))?.der())
    }

    /// Go wants the CA's name byte for byte, and rcgen cannot write one that has a part twice, as `DC` often is.
    fn sign(&self, draft: &[u8]) -> Result<CertificateDer<'static>> {
        let [fields, algorithm, _] =
            members(draft)?.try_into().map_err(|_| anyhow!("the draft is malformed"))?;
        let mut fields = members(&fields)?;
        fields.get_mut(ISSUER_FIELD).context("the draft has no issuer")?.clone_from(&self.chain.own.subject);
        let signed = sequence(&fields);
        let signature = self.key.sign(&signed)?;
        let signature =
            yasna::construct_der(|writer| writer.write_bitvec_bytes(&signature, signature.len() * 8));
        Ok(sequence(&[signed, algorithm, signature]).into())
    }

    /// Finds at once what every client would otherwise find. The leaf has no name, as the CA may be kept to some.
    fn prove(&self) -> Result<()> {
        let mut roots = RootCertStore::empty();
        roots.add(self.chain.top().der.clone())?;
        Ok(verify_server_cert_signed_by_trust_anchor(
            &ParsedCertificate::try_from(&self.mint(Vec::new())?)?,
            &roots,
            &self.intermediates(),
            UnixTime::now(),
            self.provider.signature_verification_algorithms.all,
        )?)
    }
}

/// Has rcgen name the key's algorithm in a draft, and sign nothing.
struct Unsigned<'a>(&'a KeyPair);

impl PublicKeyData for Unsigned<'_> {
    fn der_bytes(&self) -> &[u8] {
        self.0.der_bytes()
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        self.0.algorithm()
    }
}

impl rcgen::SigningKey for Unsigned<'_> {
    fn sign(&self, _: &[u8]) -> Result<Vec<u8>, rcgen::Error> {
        Ok(vec![0])
    }
}
