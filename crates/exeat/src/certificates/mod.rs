//! Certificates and their key, in the files that openssl and cert-manager write.

mod renewal;
pub mod x509;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
pub use renewal::{Current, Dated, warn_of_expiry};
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use x509::Certificate;

/// Two options that go together.
pub struct Files {
    /// What the options' names start with.
    option: &'static str,
    pub certificates: PathBuf,
    key: PathBuf,
}

/// What the two files hold. It has no `Debug`, so that the key cannot end up in a message.
#[derive(PartialEq)]
pub struct Pair {
    pub certificates: String,
    pub key: String,
}

impl Files {
    pub fn named(option: &'static str, certificates: Option<&Path>, key: Option<&Path>) -> Option<Self> {
        Some(Self { option, certificates: certificates?.into(), key: key?.into() })
    }

    fn read(&self) -> Result<Pair> {
        let read = |path: &Path| {
            let bytes = fs::read(path).with_context(|| format!("{} cannot be read", path.display()))?;
            anyhow::Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
        };
        Ok(Pair { certificates: read(&self.certificates)?, key: read(&self.key)? })
    }
}

impl std::fmt::Display for Files {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { option, certificates, key } = self;
        write!(f, "--{option}-cert {} with --{option}-key {}", certificates.display(), key.display())
    }
}

impl Pair {
    /// Never none.
    pub fn certificates(&self) -> Result<Vec<Certificate>> {
        let all = exeat_gate::certificates_in(&self.certificates);
        let all = all.map_err(|why| anyhow!("the certificate file cannot be read: {why}"))?;
        let read = all.into_iter().zip(1..).map(|(der, number)| {
            Certificate::read(der).with_context(|| format!("certificate {number} cannot be read"))
        });
        read.collect()
    }

    pub fn key(&self) -> Result<PrivateKeyDer<'static>> {
        let is_encrypted = ["BEGIN ENCRYPTED", "4,ENCRYPTED"].iter().any(|mark| self.key.contains(mark));
        ensure!(!is_encrypted, "the key is encrypted; `openssl pkey` writes a copy that is not");
        // The parser's own error may quote the file.
        PrivateKeyDer::from_pem_slice(self.key.as_bytes())
            .map_err(|_| anyhow!("the key file holds no whole PEM key"))
    }
}

pub const UNUSABLE_KEY: &str = "the key is of no usable kind; RSA of 2,048 bits or more, P-256 and P-384 are";
pub const OTHER_KEY: &str = "the key does not belong to the certificate";
