//! What a sealed test is handed.

use std::fs;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Ca, Dns, Gate, OriginBuilder, PUBLIC, Program, Redis, STORE_SWITCH};

/// The sealed network. Only [`sealed`](crate::sealed) and its kin make one.
pub struct Lab {
    /// The resolver that `/etc/resolv.conf` names.
    pub dns: Dns,
    /// Signs the origins' certificates.
    pub ca: Ca,
    root: PathBuf,
    sites: AtomicUsize,
    /// For gates whose policy names no store.
    store: Option<Redis>,
}

impl Lab {
    pub(crate) fn new(root: PathBuf) -> Self {
        let store = std::env::var_os(STORE_SWITCH).map(|_| Redis::new(root.clone(), 16379, &[]));
        let lab = Self { store, dns: Dns::start(), ca: Ca::new("Lab CA"), root, sites: AtomicUsize::new(0) };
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
        let folder = self.folder();
        let prefix = format!("gate-{}", folder.file_name().unwrap().to_str().unwrap()).replace('.', "");
        let store = self.store.as_ref().map(|redis| redis.setting(&prefix.to_lowercase()));
        Gate::new(binary.as_ref(), folder, &self.ca_file(), policy, store)
    }

    /// A running Redis on its usual port, with an append-only file unless `settings` say otherwise.
    pub fn redis(&self, settings: &[&str]) -> Redis {
        Redis::new(self.folder(), 6379, settings)
    }

    /// On the next port.
    pub fn redis_replica(&self, primary: &Redis) -> Redis {
        let (host, port) = (primary.address.ip().to_string(), primary.address.port());
        Redis::new(self.folder(), port + 1, &["--replicaof", &host, &port.to_string()])
    }

    /// A program that reaches the origins directly, with no gate between.
    pub fn program(&self, name: impl AsRef<Path>) -> Program {
        Program::new(name.as_ref(), &self.folder()).trust(&self.ca_file())
    }
}
