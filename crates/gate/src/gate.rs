//! A running gate: what its requests share.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use exeat_audit::{Log, Pruner, Shelf, Signer};
use exeat_inspect::Scanner;
use exeat_policy::{Agent, Host, Origin, Scheme, Target};
use exeat_store::{StateFolder, Store, Token};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::budget::Buckets;
use crate::config::{Config, ConfigError, LiveConfig};
use crate::content::canaries_in;
use crate::decide::Context;
use crate::fairness::Disk;
use crate::own::OwnAddresses;
use crate::record::{Recorder, Subject};
use crate::sessions::Sessions;
use crate::{Caller, Category, Denial, LiveSession, Observer};

/// How soon a WebSocket or a TCP relay learns that it is no longer allowed.
pub(crate) const RECHECK: Duration = Duration::from_secs(1);

/// As long as an issuer has to answer.
const REFRESH_GRACE: Duration = Duration::from_secs(30);

/// The policy and its scanner, as one request sees them, and a place for its agent if that is narrowed.
pub(crate) type InForce = (Arc<Config>, Result<Arc<Scanner>, Denial>, OnceLock<Arc<Agent>>);

pub struct Gate {
    /// Cancelled to shut down: requests under way may finish, and what has no end of its own is closed.
    pub draining: CancellationToken,
    config: LiveConfig,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) shelf: Arc<Shelf>,
    pub(crate) pruner: parking_lot::Mutex<Pruner>,
    pub(crate) refreshes: TaskTracker,
    pub(crate) tokens: Arc<crate::keys::Tokens>,
    /// A place for each request that waits for a person.
    pub(crate) waiting: Semaphore,
    pub(crate) origin_connections: crate::Seats,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) buckets: Arc<Buckets>,
    pub(crate) own: OwnAddresses,
    /// The program that reads HTML and PDF, if not this one.
    pub page_reader: OnceLock<PathBuf>,
    pub(crate) digest_key: [u8; 32],
    pub(crate) disk: Disk,
}

impl Gate {
    /// `listeners` are kept out of every agent's reach.
    pub fn open(
        config: LiveConfig,
        state: &StateFolder,
        listeners: Vec<SocketAddr>,
    ) -> Result<Arc<Self>, ConfigError> {
        let unusable = |error: &dyn std::error::Error| crate::store::unusable(state, error);
        let store = crate::open_store(Some(&config.current().policy), state)?;
        let joined = store.join(true).and_then(|()| store.exchange_canaries());
        joined.map_err(|error| ConfigError::Other(error.to_string()))?;
        let (log, digest_key) = open_record(state, config.current().policy.limits.audit_file)
            .map_err(|error| unusable(&error))?;
        let own = OwnAddresses::new(listeners, Some(state.clone()));
        own.refresh();
        let gate = Arc::new(Self {
            draining: CancellationToken::new(),
            config,
            shelf: Shelf::beside(&log).into(),
            pruner: Default::default(),
            recorder: Recorder::start(log),
            refreshes: TaskTracker::new(),
            tokens: Arc::default(),
            waiting: Semaphore::new(crate::holds::MAX_WAITING),
            origin_connections: Default::default(),
            sessions: Sessions::start(store, digest_key).map_err(|error| unusable(&error))?,
            buckets: Arc::default(),
            own,
            page_reader: OnceLock::new(),
            digest_key,
            disk: Disk::new(state.path().into()),
        });
        gate.recorder.signals.attach(&gate);
        gate.keep_up();
        if let Some(shared) = gate.store().shared() {
            gate.own.set_store(shared.addresses());
            tokio::spawn(crate::store::report(Arc::downgrade(&gate), shared.clone()));
        }
        Ok(gate)
    }

    /// The policy in force, read again if its file has changed.
    pub fn config(&self) -> Arc<Config> {
        let config = self.config.current();
        self.recorder.signals.follow(&config);
        config
    }

    pub(crate) fn in_force(&self) -> InForce {
        let config = self.config();
        let scanner = config.scanner();
        (config, scanner, OnceLock::new())
    }

    pub fn reload(&self) {
        self.config.invalidate();
        self.config();
    }

    pub async fn authenticate(&self, token: Token<'_>) -> Result<Arc<LiveSession>, Denial> {
        self.sessions.authenticate(token).await
    }

    /// Only the first observer counts.
    pub fn observe(&self, observer: Arc<dyn Observer>) {
        self.recorder.observer.get_or_init(|| observer);
    }

    /// Call it before stopping: a rotated token that is not saved is lost.
    pub async fn finish_refreshes(&self) {
        self.refreshes.close();
        let _ = tokio::time::timeout(REFRESH_GRACE, self.refreshes.wait()).await;
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.sessions.store
    }

    pub fn is_healthy(&self) -> bool {
        let has_store = self.store().shared().is_none_or(|shared| shared.trouble().is_none());
        has_store && !self.recorder.log.is_failing() && !self.draining.is_cancelled()
    }

    /// Seals the record, and gives alerts and events a moment to go out. Nothing is allowed afterwards.
    pub fn close(&self) -> io::Result<()> {
        self.sessions.withdraw();
        // If this fails, a little more counts as spent than was.
        let _ = self.buckets.give_back(self.store());
        self.shelf.sync();
        let (sealed, limits) = (self.recorder.log.close(), self.config().policy.limits);
        self.store().shared().inspect(|shared| shared.block_on(self.share_denials(shared)));
        self.recorder.signals.finish();
        // `audit verify` names whatever stands in its way.
        let _ = self.pruner.lock().tend_if_neglected(&self.recorder.log, &limits.retention);
        sealed
    }

    /// Records what an entrance could not even translate into a request.
    pub fn refuse(
        &self,
        entrance: &'static str,
        session: Option<Arc<LiveSession>>,
        target: Option<Target>,
        denial: Denial,
    ) -> Denial {
        Subject { entrance, session, target, ..Subject::default() }.refuse(
            &self.recorder,
            &self.config(),
            denial,
        )
    }

    /// For a name that may never get as far as a request: one that is looked up, or connected to.
    pub fn watch_name(&self, caller: &Caller, host: &Host) {
        let Ok(scanner) = self.config().scanner() else { return };
        if !canaries_in(&scanner, host.as_str()).is_empty() {
            let target = Origin { scheme: Scheme::Https, host: host.clone(), port: 443 }.into();
            let denial = Denial::new(Category::ContentBlocked, "the host holds a canary");
            self.refuse(caller.entrance, Some(caller.session.clone()), Some(target), denial);
        }
    }

    pub(crate) fn context<'a>(
        &'a self,
        in_force @ (config, scanner, _): &'a InForce,
        session: &'a LiveSession,
    ) -> Result<Context<'a>, Denial> {
        session.confirm()?;
        let agent = agent_of(in_force, session).ok_or_else(|| {
            Denial::new(Category::NotAuthorized, "the policy no longer has this session's agent")
        })?;
        Ok(Context {
            policy: &config.policy,
            agent,
            claims: &session.stored.grant.claims,
            marks: session.met.marks(),
            given: &session.given,
            vault: &session.vault,
            turns: &session.share.turns,
            own: &self.own,
            scanner: scanner.as_ref().map_err(Denial::clone)?,
        })
    }
}

/// The one place where a session's subset of integrations takes effect.
pub(crate) fn agent_of<'a>((config, _, narrowed): &'a InForce, session: &LiveSession) -> Option<&'a Agent> {
    let grant = &session.stored.grant;
    let agent = config.policy.agents.get(&grant.agent)?;
    let Some(subset) = &grant.integrations else { return Some(agent) };
    Some(narrowed.get_or_init(|| session.narrowed(config, agent, subset)))
}

/// A new chain, and the key of its body digests.
pub(crate) fn open_record(state: &StateFolder, rotate_at: u64) -> io::Result<(Log, [u8; 32])> {
    let seed = state.secret("audit.key")?;
    let signer = Signer::from_seed(&seed)?;
    let public = signer.public_key().to_string();
    // One folder's chains are proved with one key.
    if !state.public_file("audit.pub", || Ok(format!("{public}\n")))?.contains(&public) {
        return Err(io::Error::other(format!(
            "{} is not the key of the record in {}; give that key, or move audit/ and audit.pub away",
            state.secret_file("audit.key").display(),
            state.path().display()
        )));
    }
    Ok((
        Log::open(&state.audit(), signer, rotate_at)?,
        blake3::derive_key("exeat audit body digest 1", &seed),
    ))
}
