//! The life of a request, from an entrance's hands back into them.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use exeat_audit::{Log, Signer};
use exeat_policy::{Endpoint, KeySource, Login, Readings, Target};
use exeat_store::{Grant, StateFolder, Store, Token};
use http::{Method, Request, Response, StatusCode, header};
use http_body::Body;
use hyper::upgrade::OnUpgrade;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::config::{Config, ConfigError, LiveConfig};
use crate::decide::{self, Context, Fill, Route, decide};
use crate::intent::Intent;
use crate::own::OwnAddresses;
use crate::payload::{self, Payload};
use crate::permit::{self, Permit};
use crate::record::{Recorded, Recorder, Subject};
use crate::response::{Reply, Screened};
use crate::sessions::Sessions;
use crate::upstream::Reuse;
use crate::{Address, BodyError, Caller, Category, Denial, LiveSession, Observer, login, websocket};

/// The head of a request with a longer body is decided once before the body is read.
const READ_UNASKED: u64 = 128 << 10;

const REFRESH_GRACE: Duration = Duration::from_secs(15);

pub struct Gate {
    /// Cancelled to shut down: requests under way may finish, and what has no end of its own is closed.
    pub draining: CancellationToken,
    config: LiveConfig,
    pub(crate) recorder: Arc<Recorder>,
    refreshes: TaskTracker,
    sessions: Sessions,
    own: OwnAddresses,
    digest_key: [u8; 32],
    spill_folder: PathBuf,
}

/// How one try at sending ended, if not with an answer.
enum Stopped {
    Finally(Denial),
    /// A kept connection had closed, and sending again can do no harm.
    Retry(Denial),
}

impl Gate {
    /// `listeners` are kept out of every agent's reach.
    pub fn open(
        config: LiveConfig,
        state: &StateFolder,
        listeners: Vec<SocketAddr>,
    ) -> Result<Arc<Self>, ConfigError> {
        let unusable = |error: &dyn std::error::Error| {
            ConfigError::Other(format!("the state folder {} cannot be used: {error}", state.path().display()))
        };
        let sessions = Sessions::new(Store::open(state).map_err(|error| unusable(&error))?.into());
        let (log, digest_key) = open_record(state, config.current().policy.limits.audit_file)
            .map_err(|error| unusable(&error))?;
        let own = OwnAddresses::new(listeners);
        own.refresh();
        Ok(Arc::new(Self {
            draining: CancellationToken::new(),
            config,
            recorder: Recorder::start(log),
            refreshes: TaskTracker::new(),
            sessions,
            own,
            digest_key,
            spill_folder: state.path().into(),
        }))
    }

    /// The policy in force, read again if its file has changed.
    pub fn config(&self) -> Arc<Config> {
        self.config.current()
    }

    pub fn reload(&self) {
        self.config.invalidate();
        self.config.current();
    }

    pub fn authenticate(&self, token: Token<'_>) -> Result<Arc<LiveSession>, Denial> {
        self.sessions.authenticate(token)
    }

    /// A session for callers that need no token. With an `id`, it is the same one after a restart.
    pub fn local_session(&self, id: Option<String>, grant: Grant) -> Result<Arc<LiveSession>, Denial> {
        self.sessions.local(id, grant)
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
        !self.recorder.log.is_failing() && !self.draining.is_cancelled()
    }

    /// To be called about once a second, where blocking does no harm. Fails if the record does.
    pub fn upkeep(&self) -> io::Result<()> {
        let config = self.config();
        config.upstream.close_idle();
        self.own.refresh();
        self.recorder.log.set_rotation(config.policy.limits.audit_file);
        self.recorder.log.checkpoint()
    }

    /// Seals the record. Nothing is allowed afterwards.
    pub fn close(&self) -> io::Result<()> {
        self.recorder.log.close()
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
            &self.config().policy.digest,
            denial,
        )
    }

    /// Decides a request, records it and, if it is allowed, sends it. The request's own URI is not used.
    pub async fn exchange<B>(
        self: &Arc<Self>,
        caller: &Caller,
        address: Address,
        request: Request<B>,
    ) -> Result<Response<Reply>, Denial>
    where
        B: Body<Data = Bytes, Error: Into<BodyError> + Send> + Send + Unpin + 'static,
    {
        let (mut head, mut body) = request.into_parts();
        let upgrade = head.extensions.remove::<OnUpgrade>();
        let mut subject = Subject {
            entrance: caller.entrance,
            session: Some(caller.session.clone()),
            workflow: head.headers.get("exeat-workflow").cloned(),
            method: Some(head.method.clone()),
            target: None,
        };
        let mut config = self.config();
        let mut awaits_leave = head.headers.contains_key(header::EXPECT);
        let gathered = async {
            let context = self.context(&config, &caller.session)?;
            let (target, integration) = address.locate(context.agent)?;
            subject.target = Some(target.clone());
            let mut intent = Intent { target, integration, head, payload: Bytes::new().into() };
            if !body.is_end_stream() {
                let size = body.size_hint();
                if awaits_leave || size.upper().is_none_or(|length| length > READ_UNASKED) {
                    intent.payload = Payload::pending(size.lower());
                    decide(context, &intent)?;
                }
                awaits_leave = false;
                intent.payload = Payload::read(&mut body, &config.policy.limits, &self.spill_folder).await?;
                // An upload can outlast the policy that it began under.
                config = self.config();
            }
            Ok(intent)
        };
        let intent = match gathered.await {
            Ok(intent) => intent,
            Err(denial) => {
                if !awaits_leave {
                    payload::discard(body);
                }
                return Err(subject.refuse(&self.recorder, &config.policy.digest, denial));
            }
        };

        if let Some((path, login)) = login_at(&config, &caller.session, &intent.target) {
            let (gate, session) = (self.clone(), caller.session.clone());
            // On a task of its own, so that the new tokens are saved even if the client goes.
            let refreshing = self.refreshes.spawn(async move {
                let response = gate.send(&config, &session, &subject, &intent).await?.relay().await?;
                login::absorb(response, &path, &login).await
            });
            return refreshing
                .await
                .unwrap_or_else(|error| Err(Denial::new(Category::Unavailable, error.to_string())));
        }
        let screened = self.send(&config, &caller.session, &subject, &intent).await?;
        if screened.head.status != StatusCode::SWITCHING_PROTOCOLS {
            return screened.relay().await;
        }
        let (gate, session) = (self.clone(), caller.session.clone());
        let upgrade = upgrade.filter(|_| decide::wants_websocket(&intent.head.headers));
        let still_allowed = move || {
            if gate.draining.is_cancelled() {
                return Err(Denial::new(Category::Unavailable, "the gate is shutting down"));
            }
            decide::confirm_destination(gate.context(&gate.config(), &session)?, &intent)
        };
        websocket::relay(screened, upgrade, still_allowed)
    }

    async fn send(
        &self,
        config: &Config,
        session: &Arc<LiveSession>,
        subject: &Subject,
        intent: &Intent,
    ) -> Result<Screened, Denial> {
        let mut reuse = Reuse::Allowed;
        loop {
            match self.attempt(config, session, subject, intent, reuse).await {
                Ok(answered) => return Ok(answered),
                Err(Stopped::Retry(_)) if reuse == Reuse::Allowed => reuse = Reuse::Never,
                Err(Stopped::Retry(denial) | Stopped::Finally(denial)) => return Err(denial),
            }
        }
    }

    /// Decide, record, resolve, send. A retry is a new attempt, with a decision and a record of its own.
    async fn attempt(
        &self,
        config: &Config,
        session: &Arc<LiveSession>,
        subject: &Subject,
        intent: &Intent,
        reuse: Reuse,
    ) -> Result<Screened, Stopped> {
        let refused =
            |denial| Stopped::Finally(subject.refuse(&self.recorder, &config.policy.digest, denial));
        let context = self.context(config, session).map_err(refused)?;
        let decision = decide(context, intent).map_err(refused)?;
        let route = decision.route();
        let key = match route {
            Route::Bound { integration, .. } if !decision.outbound().fills.is_empty() => {
                config.keys.get(integration).map_err(refused)?
            }
            _ => None,
        };
        let is_refresh = decision.outbound().fills.iter().any(|fill| matches!(fill, Fill::Refresh(_)));
        if is_refresh && key.as_ref().is_none_or(|key| key.refresh_token.is_none()) {
            return Err(refused(decide::no_login()));
        }
        let is_repeatable = decision.is_read() && matches!(intent.head.method, Method::GET | Method::HEAD);

        let body_digest = self.digest(&decision.outbound().payload).await.map_err(refused)?;
        let mut recorded = Recorded::write(
            &self.recorder,
            subject,
            &intent.target,
            &decision,
            &config.policy.digest,
            body_digest,
        )
        .await
        .map_err(Stopped::Finally)?;

        let permit = Permit::issue(config, context, decision, &mut recorded, |decision| {
            permit::request(intent, decision, key.as_deref())
        })
        .await;
        let permit = permit.map_err(|denial| Stopped::Finally(recorded.fail(denial)))?;

        let patience = config.policy.limits.origin_idle;
        match config.upstream.send(permit, reuse, patience, &mut recorded.outcome.peer).await {
            Ok(response) => Ok(Screened::new(response, recorded, (session, route, intent), key, patience)),
            Err(failure) if failure.was_stale && (is_repeatable || !failure.may_have_left) => {
                Err(Stopped::Retry(recorded.fail(failure.denial)))
            }
            Err(failure) => Err(Stopped::Finally(recorded.fail(failure.denial))),
        }
    }

    pub(crate) fn context<'a>(
        &'a self,
        config: &'a Config,
        session: &'a LiveSession,
    ) -> Result<Context<'a>, Denial> {
        session.confirm()?;
        let agent = config.policy.agents.get(&session.stored.grant.agent);
        let agent = agent.ok_or_else(|| {
            Denial::new(Category::NotAuthorized, "the policy no longer has this session's agent")
        })?;
        Ok(Context {
            policy: &config.policy,
            agent,
            given: &session.given,
            own: &self.own,
            guarded: &config.guarded,
        })
    }

    async fn digest(&self, payload: &Payload) -> Result<Option<blake3::Hash>, Denial> {
        let digest = match payload.len() {
            0 => return Ok(None),
            _ if payload.is_in_memory() => payload.digest(&self.digest_key),
            _ => {
                let (payload, key) = (payload.clone(), self.digest_key);
                tokio::task::spawn_blocking(move || payload.digest(&key))
                    .await
                    .unwrap_or_else(|error| Err(error.into()))
            }
        };
        digest.map(Some).map_err(|error| {
            Denial::new(Category::Unavailable, format!("the held body cannot be read: {error}"))
        })
    }
}

/// The login whose token endpoint is on this origin and path. It errs on the wide side, as only the
/// decision lets a request through, and whatever comes back from there may hold tokens.
fn login_at(config: &Config, session: &LiveSession, target: &Target) -> Option<(PathBuf, Box<Login>)> {
    config.policy.agents.get(&session.stored.grant.agent)?.bindings.iter().find_map(|binding| {
        let Some(KeySource::Login(path, login)) = &binding.integration.key else { return None };
        let is_it = |endpoint: &Endpoint| {
            endpoint.refreshes_login
                && endpoint.serves(target.origin())
                && endpoint.may_hold(&Readings::of(target.path()))
        };
        binding.integration.endpoints.iter().any(is_it).then(|| (path.clone(), login.clone()))
    })
}

/// A new chain, and the key of its body digests.
fn open_record(state: &StateFolder, rotate_at: u64) -> io::Result<(Log, [u8; 32])> {
    let seed = state.secret("audit.key")?;
    let signer = Signer::from_seed(&seed)?;
    state.public_file("audit.pub", || Ok(format!("{}\n", signer.public_key())))?;
    Ok((
        Log::open(&state.audit(), signer, rotate_at)?,
        blake3::derive_key("exeat audit body digest 1", &seed),
    ))
}
