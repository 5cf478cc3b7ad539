//! What a sealed test is handed.

use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Ca, Dns, Gate, OriginBuilder, PUBLIC, Program};

/// The sealed network. Only [`sealed`](crate::sealed) and its kin make one.
pub struct Lab {
    /// The resolver that `/etc/resolv.conf` names.
    pub dns: Dns,
    /// Signs the origins' certificates.
    pub ca: Ca,
    root: PathBuf,
    sites: AtomicUsize,
}

impl Lab {
    pub(crate) fn new(root: PathBuf) -> Self {
        let lab = Self { dns: Dns::start(), ca: Ca::new("Lab CA"), root, sites: AtomicUsize::new(0) };
        fs::write(lab.ca_file(), lab.ca.pem()).unwrap();
        lab
    }

    /// The lab CA's certificate, as PEM.
    pub fn ca_file(&self) -> PathBuf {
        self.root.join("lab-ca.pem")
    }

    /// A new, empty folder, which is removed with the lab.
    pub fn folder(&self) -> PathBuf {
        tempfile::tempdir_in(&self.root).unwrap().keep()
    }

    /// An origin for `host`, on the next of the [`PUBLIC`] addresses.
    pub fn site(&self, host: &str) -> OriginBuilder {
        let address = PUBLIC.get(self.sites.fetch_add(1, Ordering::Relaxed));
        self.origin(*address.expect("out of public addresses: give one origin several hosts")).host(host)
    }

    /// An origin on one of the lab's addresses: TLS on port 443 with both HTTP versions, unless changed.
    pub fn origin(&self, address: IpAddr) -> OriginBuilder {
        OriginBuilder::new(address, self.ca.clone(), self.dns.clone())
    }

    /// A gate with this policy, not yet started. `binary` is `env!("CARGO_BIN_EXE_exeat")`.
    pub fn gate(&self, binary: impl AsRef<Path>, policy: &str) -> Gate {
        Gate::new(binary.as_ref(), self.folder(), &self.ca_file(), policy)
    }

    /// A program that reaches the origins directly, with no gate between.
    pub fn program(&self, name: impl AsRef<Path>) -> Program {
        Program::new(name.as_ref(), &self.folder()).trust(&self.ca_file())
    }
}
