//! The life of a request, from an entrance's hands back into them.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use exeat_audit::{Log, Signer};
use exeat_policy::Target;
use exeat_store::{StateFolder, Store, Token};
use http::{Method, Request, Response, StatusCode, header};
use http_body::Body;
use hyper::upgrade::OnUpgrade;

use tokio_util::sync::CancellationToken;

use crate::config::{Config, ConfigError, LiveConfig};
use crate::decide::{self, Context, Route, decide};
use crate::intent::Intent;
use crate::own::OwnAddresses;
use crate::payload::{self, Payload};
use crate::permit::Permit;
use crate::record::{Recorded, Recorder, Subject};
use crate::response::{Reply, Screened};
use crate::sessions::Sessions;
use crate::upstream::Reuse;
use crate::{Address, BodyError, Caller, Category, Denial, LiveSession, websocket};

/// The head of a request with a longer body is decided once before the body is read.
const READ_UNASKED: u64 = 128 << 10;

pub struct Gate {
    /// Cancelled to shut down: requests under way may finish, and what has no end of its own is closed.
    pub draining: CancellationToken,
    config: LiveConfig,
    recorder: Arc<Recorder>,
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

    /// The one session of callers that need no token.
    pub fn shared_session(&self, agent: &str) -> Result<Arc<LiveSession>, Denial> {
        self.sessions.shared(agent)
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

        let mut reuse = Reuse::Allowed;
        let screened = loop {
            match self.attempt(&config, &caller.session, &subject, &intent, reuse).await {
                Ok(answered) => break answered,
                Err(Stopped::Retry(_)) if reuse == Reuse::Allowed => reuse = Reuse::Never,
                Err(Stopped::Retry(denial) | Stopped::Finally(denial)) => return Err(denial),
            }
        };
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

        let permit = Permit::issue(config, context, intent, decision, &mut recorded, key.as_deref()).await;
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

    fn context<'a>(&'a self, config: &'a Config, session: &'a LiveSession) -> Result<Context<'a>, Denial> {
        session.confirm()?;
        let agent = config.policy.agents.get(&session.stored.grant.agent);
        let agent = agent.ok_or_else(|| {
            Denial::new(Category::NotAuthorized, "the policy no longer has this session's agent")
        })?;
        Ok(Context { policy: &config.policy, agent, given: &session.given, own: &self.own })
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
