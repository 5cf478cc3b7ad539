//! The CA with which the gate stands in for every host: one of its own, or the operator's.

mod chain;
mod signer;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use exeat_policy::Host;
use exeat_store::{StateFolder, random};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, IsCa, KeyPair, KeyUsagePurpose,
    PKCS_ECDSA_P256_SHA256, PublicKeyData,
};
use rustls::ServerConfig;
use signer::Signer;

use crate::certificates::{Current, Dated, Files, Pair, warn_of_expiry};
use crate::terminal::notice;

const DAY: Duration = Duration::from_hours(24);
const CA_DAYS: u32 = 3650;

/// In the state folder.
const TRUSTED: &str = "ca.pem";

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Sign with this CA, which may be an intermediate followed by its chain [default: one in the state folder]
    #[arg(long, env = "EXEAT_CA_CERT", value_name = "FILE", requires = "ca_key")]
    ca_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, env = "EXEAT_CA_KEY", value_name = "FILE", requires = "ca_cert")]
    ca_key: Option<PathBuf>,
}

pub struct Authority(Current<Signer>);

impl Authority {
    pub fn open(state: &StateFolder, options: &Options) -> Result<Self> {
        match Files::named("ca", options.ca_cert.as_deref(), options.ca_key.as_deref()) {
            Some(files) => Self::supplied(state.clone(), files),
            None => Self::own(state),
        }
    }

    /// Keeps `ca.pem` as what clients should trust.
    fn supplied(state: StateFolder, files: Files) -> Result<Self> {
        let real = |path: &Path| path.canonicalize().ok();
        let is_the_source = real(&state.path().join(TRUSTED)) == real(&files.certificates);
        let source = files.certificates.display().to_string();
        let make = move |pair: &Pair| {
            let signer = Signer::new(pair)?;
            if !is_the_source {
                state.publish(TRUSTED, &signer.chain.trusted()).context("ca.pem cannot be written")?;
            }
            signer.chain.doubts().for_each(|doubt| notice(format_args!("{source}: {doubt}")));
            Ok(signer)
        };
        Current::watch(files, make).map(Self)
    }

    /// Makes `ca.key` and `ca.pem` on first use.
    fn own(state: &StateFolder) -> Result<Self> {
        let key = state.private_file("ca.key", || Ok(new_key()?.serialize_pem()))?;
        let parsed = KeyPair::from_pem(&key).context("ca.key in the state folder is not a private key")?;
        let certificates = state.public_file(TRUSTED, || self_signed(&parsed))?;
        let signer = Signer::new(&Pair { certificates, key }).with_context(|| {
            format!(
                "ca.pem in {} has expired or does not belong to ca.key; delete it, and it is made again",
                state.path().display()
            )
        })?;
        warn_of_expiry(TRUSTED, signer.first_to_expire());
        Ok(Self(Current::fixed(signer)))
    }

    /// One that ends with the process, and whose key is written nowhere.
    #[cfg(target_os = "linux")]
    pub fn in_memory() -> Result<Self> {
        let key = new_key()?;
        let pair = Pair { certificates: self_signed(&key)?, key: key.serialize_pem() };
        Ok(Self(Current::fixed(Signer::new(&pair)?)))
    }

    /// What clients should trust.
    #[cfg(target_os = "linux")]
    pub fn pem(&self) -> String {
        self.0.get().chain.trusted()
    }

    pub fn config_for(&self, host: &Host) -> Result<Arc<ServerConfig>> {
        self.0.get().config_for(host, SystemTime::now())
    }
}

/// rcgen's own choice is P-384, which makes every handshake slower.
fn new_key() -> io::Result<KeyPair> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(io::Error::other)
}

/// The name comes from the key, so that two gates' CAs never collide in one trust store.
fn self_signed(key: &KeyPair) -> io::Result<String> {
    let tag = const_hex::encode(key.der_bytes().last_chunk::<4>().unwrap_or(&[0; 4]));
    let mut params = base_params(&format!("exeat CA {tag}"), CA_DAYS)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params.self_signed(key).map(|ca| ca.pem()).map_err(io::Error::other)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_from_a_clock_that_ran_ahead_is_made_again() {
        let key = new_key().unwrap();
        let signer =
            Signer::new(&Pair { certificates: self_signed(&key).unwrap(), key: key.serialize_pem() })
                .unwrap();
        let (host, now) = ("docs.example".parse().unwrap(), SystemTime::now());
        let [ahead, back, soon] =
            [now + DAY * 400, now, now + DAY / 2].map(|time| signer.config_for(&host, time).unwrap());
        assert!(!Arc::ptr_eq(&ahead, &back));
        assert!(Arc::ptr_eq(&back, &soon));
    }
}
