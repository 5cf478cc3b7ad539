//! The shared store: Redis or Valkey, which every replica of a gate uses.
//!
//! Each change is one script, so no other replica comes between, and time is the server's.

mod dial;
mod holds;
mod journal;
mod link;
mod lists;
mod roster;
mod sealing;
mod witness;

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use dial::Endpoint;
pub use journal::{Entry, Journal, Knowledge, Shelf, Turn, Turned};
use link::Link;
use redis::{FromRedisValue, ToRedisArgs};
pub use roster::Revocations;
use sealing::Key;
use witness::Witness;

use crate::{Error, Store};

/// It is in every key.
const FORMAT_VERSION: u32 = 1;

pub struct Shared {
    link: Arc<Link>,
    key: OnceLock<Key>,
    _stop: tokio::sync::oneshot::Sender<()>,
}

impl Store {
    /// From here on only alerts, and the sessions that need no token, are kept in the state folder.
    pub fn shared_at(self, endpoint: Endpoint) -> Result<Self, Error> {
        let prefix = format!("{}:{FORMAT_VERSION}:", endpoint.prefix);
        let (link, _stop) = Link::start(endpoint, prefix, Witness::new(self.folder.clone()))?;
        Ok(Self { shared: Some(Shared { link, key: OnceLock::new(), _stop }.into()), ..self })
    }

    /// For what a request awaits. The store's own methods block.
    pub fn shared(&self) -> Option<&Arc<Shared>> {
        self.shared.as_ref()
    }

    /// Takes up the key that seals what replicas share, which comes from the record's. While a gate runs,
    /// no process with another key can.
    pub fn join(&self, is_gate: bool) -> Result<(), Error> {
        let Some(shared) = &self.shared else { return Ok(()) };
        let key = Key(self.folder.secret("audit.key")?).derived("exeat shared store 1");
        let claim = const_hex::encode(key.derived("claim").0);
        shared.call::<()>("beat", (&claim, is_gate))?;
        if is_gate {
            shared.link.claim.get_or_init(|| claim);
        }
        shared.key.get_or_init(|| key);
        Ok(())
    }
}

impl Shared {
    /// Why it cannot be used now.
    pub fn trouble(&self) -> Option<Error> {
        self.link.trouble()
    }

    /// Whether the server keeps an append-only file.
    pub fn is_persistent(&self) -> bool {
        self.link.line().is_ok_and(|line| line.is_persistent)
    }

    pub fn timeout(&self) -> Duration {
        self.link.endpoint.timeout
    }

    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.link.addresses.lock().clone()
    }

    fn key(&self) -> Result<&Key, Error> {
        self.key.get().ok_or_else(|| self.link.failed("this process has not joined it"))
    }

    pub(crate) fn call<T: FromRedisValue>(
        &self,
        operation: &str,
        args: impl ToRedisArgs,
    ) -> Result<T, Error> {
        self.link.block_on(self.link.call(operation, args))
    }

    pub(crate) fn call_durably<T: FromRedisValue>(
        &self,
        operation: &str,
        args: impl ToRedisArgs,
    ) -> Result<T, Error> {
        self.link.block_on(self.link.call_durably(operation, args))
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.link.block_on(work)
    }

    fn damaged(&self) -> Error {
        self.link.failed("it holds something that is damaged, or sealed with another key")
    }

    fn parse<T: serde::de::DeserializeOwned>(&self, json: impl AsRef<[u8]>) -> Result<T, Error> {
        serde_json::from_slice(json.as_ref()).map_err(|_| self.damaged())
    }
}

/// At least one, and few enough for Lua to print in full.
pub(crate) fn millis(time: Duration) -> u64 {
    time.as_millis().clamp(1, 1 << 43) as u64
}

fn json(value: &impl serde::Serialize) -> Result<String, Error> {
    Ok(serde_json::to_string(value).map_err(std::io::Error::from)?)
}
