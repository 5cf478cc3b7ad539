//! From a token to a session, and keeping that true while connections stay open.

mod ending;
mod news;
mod operator;
mod registry;
mod shared;
mod wanted;

use std::sync::{Arc, Weak};
use std::time::{Instant, SystemTime};

use ending::Ending;
use exeat_policy::Agent;
use exeat_store::{Presence, Session, Store};
pub(crate) use news::{News, Tidings};
use parking_lot::Mutex;
pub(crate) use registry::Sessions;
use shared::Following;
pub(crate) use shared::Trial;
use siphasher::sip::SipHasher13;
use tokio::sync::SetOnce;
pub use wanted::{DEFAULT_TTL, NewSession};

use crate::given::{Digest, Given, KEPT};
use crate::model::Vault;
use crate::sequence::Met;
use crate::{Category, Config, Denial, without_stalling};

/// A session in use.
pub struct LiveSession {
    pub(crate) stored: Session,
    pub(crate) given: Arc<Given>,
    pub(crate) mcp: crate::mcp::Memory,
    pub(crate) meter: crate::budget::Meter,
    pub(crate) vault: Arc<Vault>,
    pub(crate) met: Met,
    pub(crate) evidence: crate::evidence::Allowances,
    pub(crate) pace: crate::record::Pace,
    pub share: crate::fairness::Share,
    pub(crate) leads: crate::leads::Leads,
    warrant: Warrant,
    ending: SetOnce<Ending>,
    narrowed: Mutex<Option<(Weak<Config>, Arc<Agent>)>>,
    lease: Mutex<Lease>,
    pub(crate) tidings: Tidings,
    following: Option<Box<Following>>,
    /// The embedded one. `None` for a session that ends with the process, or that replicas share.
    store: Option<Arc<Store>>,
}

/// What the operator takes away to revoke a session.
enum Warrant {
    /// The row with this digest.
    Token([u8; 32]),
    Presence(Presence),
}

/// How far the session has followed the store.
struct Lease {
    since: Instant,
    last_prints_row: i64,
}

impl LiveSession {
    pub fn id(&self) -> &str {
        &self.stored.id
    }

    fn new(
        stored: Session,
        warrant: Warrant,
        since: Instant,
        store: Option<&Arc<Store>>,
        key: &[u8; 32],
    ) -> Result<Arc<Self>, Denial> {
        let shared = store.and_then(|store| store.shared()).filter(|_| matches!(warrant, Warrant::Token(_)));
        let following = shared.map(|shared| Following::new(shared, &stored.id)).transpose()?;
        let (store, tidings) =
            if shared.is_some() { (None, Tidings::wanted()) } else { (store, Tidings::default()) };
        // The same at every replica, so that they can share hashes.
        let mut hash_key = [0; 16];
        let mut hasher = blake3::Hasher::new_derive_key("exeat session hashes 1");
        hasher.update(key).update(stored.id.as_bytes()).finalize_xof().fill(&mut hash_key);
        let hashing = SipHasher13::new_with_key(&hash_key);
        let given = Arc::new(Given::new(hashing, &tidings));
        for digest in
            store.map_or(Ok(Vec::new()), |store| store.remembered(&stored.id)).map_err(store_failed)?
        {
            given.restore(digest);
        }
        let session = Self {
            vault: Vault::new(key, stored.grant.tenant.as_deref(), &stored.grant.agent, &tidings).into(),
            stored,
            mcp: Default::default(),
            met: Met::default(),
            evidence: Default::default(),
            pace: Default::default(),
            share: Default::default(),
            leads: crate::leads::Leads::new(hashing),
            meter: crate::budget::Meter::new(hashing, &tidings),
            given,
            warrant,
            ending: SetOnce::new(),
            narrowed: Mutex::default(),
            lease: Lease { since, last_prints_row: 0 }.into(),
            tidings,
            following,
            store: store.cloned(),
        };
        if let Some(store) = store {
            session.read_store(store, &mut session.lease.lock()).map_err(store_failed)?;
        }
        Ok(session.into())
    }

    /// Takes in what the session has read before a restart, or at another gate on this state folder.
    fn read_store(&self, store: &Store, lease: &mut Lease) -> Result<(), exeat_store::Error> {
        let id = &self.stored.id;
        self.met.add_stored(&store.marks(id)?);
        lease.last_prints_row =
            store.read_prints(id, lease.last_prints_row, |rule, saved| self.restore_prints(rule, saved))?;
        Ok(())
    }

    /// Where the command runs, for a session that ends with it.
    pub(crate) fn folder(&self) -> Option<String> {
        let folder = (self.store.is_none() && !self.is_shared()).then(std::env::current_dir)?.ok()?;
        Some(folder.display().to_string())
    }

    /// Fails once the session has expired or been revoked. A shared one must also catch up.
    pub(crate) fn confirm(&self) -> Result<(), Denial> {
        self.ending().map_or(Ok(()), Err)?;
        if self.has_expired(SystemTime::now()) {
            return Err(self.end(Ending::Expired));
        }
        if self.is_shared() {
            return Ok(());
        }
        let (now, mut lease) = (Instant::now(), self.lease.lock());
        if now.duration_since(lease.since) >= Store::LEASE {
            if !self.is_warranted().map_err(store_failed)? {
                return Err(self.end_as_gone());
            }
            self.store
                .iter()
                .try_for_each(|store| self.read_store(store, &mut lease))
                .map_err(store_failed)?;
            lease.since = now;
        }
        Ok(())
    }

    fn is_warranted(&self) -> Result<bool, exeat_store::Error> {
        Ok(match (&self.warrant, &self.store) {
            (Warrant::Presence(presence), _) => !presence.is_removed()?,
            (Warrant::Token(digest), Some(store)) => store.session(digest)?.is_some(),
            (Warrant::Token(_), None) => false,
        })
    }

    fn has_expired(&self, now: SystemTime) -> bool {
        self.stored.expires.is_some_and(|expires| now >= expires)
    }

    pub(crate) fn presence(&self) -> Option<&Presence> {
        if let Warrant::Presence(presence) = &self.warrant { Some(presence) } else { None }
    }

    /// Its `agent` with only the `subset`, worked out once for each policy.
    pub(crate) fn narrowed(&self, config: &Arc<Config>, agent: &Agent, subset: &[String]) -> Arc<Agent> {
        let mut kept = self.narrowed.lock();
        kept.take_if(|(under, _)| under.as_ptr() != Arc::as_ptr(config));
        kept.get_or_insert_with(|| (Arc::downgrade(config), agent.narrowed(subset).into())).1.clone()
    }

    /// Waits for a write under the session's id, for things whose loss would let a request through.
    pub(crate) fn save(
        &self,
        write: impl FnOnce(&Store, &str) -> Result<(), exeat_store::Error>,
    ) -> Result<(), Denial> {
        let Some(store) = &self.store else { return Ok(()) };
        without_stalling(usize::MAX, || write(store, &self.stored.id)).map_err(store_failed)
    }

    /// Remembers across restarts too, for things whose loss would get an honest request denied.
    pub(crate) fn keep(self: &Arc<Self>, mut digests: Vec<Digest>) {
        digests.retain(|&digest| self.given.add(digest));
        if let Some(store) = self.store.clone().filter(|_| !digests.is_empty()) {
            let session = self.clone();
            // If this fails they are still known until the gate stops.
            tokio::task::spawn_blocking(move || store.remember(&session.stored.id, &digests, KEPT));
        }
    }
}

pub(crate) fn store_failed(error: exeat_store::Error) -> Denial {
    Denial::new(Category::Unavailable, error.to_string())
}
