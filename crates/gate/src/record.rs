//! Putting decisions and outcomes on the record.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use exeat_audit::{EventId, Log, Record};
use exeat_policy::Target;
use exeat_store::Token;
use http::{HeaderValue, Method, StatusCode};

use tokio::sync::Notify;
use tokio::task::yield_now;

use crate::decide::Decision;
use crate::{Category, Denial, LiveSession};

/// A longer path is cut, so that a request cannot choose how much of the disk it takes.
const MAX_PATH: usize = 1024;
const MAX_LABEL: usize = 128;

/// The log, and the task that writes outcomes out once the requests that are ready have had their turn.
pub(crate) struct Recorder {
    pub log: Log,
    pub observer: OnceLock<Arc<dyn Observer>>,
    has_outcomes: Notify,
}

/// Hears of each request that a rule stopped.
pub trait Observer: Send + Sync {
    fn denied(&self, target: Option<&Target>, denial: &Denial);
}

impl Recorder {
    pub fn start(log: Log) -> Arc<Self> {
        let recorder = Arc::new(Self { log, observer: OnceLock::new(), has_outcomes: Notify::new() });
        let writer = recorder.clone();
        tokio::spawn(async move {
            loop {
                writer.has_outcomes.notified().await;
                yield_now().await;
                // What has left cannot be called back. The log now counts as failing, which `healthz` shows.
                let _ = writer.log.flush();
            }
        });
        recorder
    }
}

/// Who asked for what, as far as that is known.
#[derive(Clone, Default)]
pub(crate) struct Subject {
    pub entrance: &'static str,
    pub session: Option<Arc<LiveSession>>,
    pub workflow: Option<HeaderValue>,
    pub method: Option<Method>,
    pub target: Option<Target>,
}

impl Subject {
    fn record(&self) -> Record<'_> {
        let session = self.session.as_ref().map(|session| &session.stored);
        let grant = session.map(|session| &session.grant);
        let tag = self.workflow.as_ref().and_then(|value| value.to_str().ok());
        let origin = self.target.as_ref().map(Target::origin);
        Record {
            entrance: Some(self.entrance.into()),
            agent: grant.map(|grant| grant.agent.as_str().into()),
            tenant: grant.and_then(|grant| grant.tenant.as_deref()).map(Cow::from),
            actor: grant.and_then(|grant| grant.actor.as_deref()).map(Cow::from),
            session: session.map(|session| session.id.as_str().into()),
            workflow: tag
                .or(grant.and_then(|grant| grant.workflow.as_deref()))
                .map(|tag| clip(tag, MAX_LABEL)),
            session_workflow: tag.and(grant.and_then(|grant| grant.workflow.as_deref())).map(Cow::from),
            method: self.method.as_ref().map(|method| clip(method.as_str(), MAX_LABEL)),
            scheme: origin.map(|origin| origin.scheme.as_str().into()),
            host: origin.map(|origin| clip(origin.host.as_str(), MAX_PATH)),
            port: origin.map(|origin| origin.port),
            path: self.target.as_ref().map(|target| clip(target.path(), MAX_PATH)),
            query_bytes: self.target.as_ref().and_then(Target::query).map(str::len),
            ..Record::default()
        }
    }

    /// The denial stands even if it cannot be written.
    pub fn refuse(
        &self,
        Recorder { log, observer, .. }: &Recorder,
        policy_digest: &str,
        denial: Denial,
    ) -> Denial {
        observer.get().inspect(|observer| observer.denied(self.target.as_ref(), &denial));
        let record =
            Record { action: Some("block".into()), policy: Some(policy_digest.into()), ..self.record() };
        Denial {
            event: log.decision(&explained(record, &denial)).and_then(|pending| log.commit(pending)).ok(),
            ..denial
        }
    }
}

/// The agent's text, cut short, and ending before any session token.
fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let token_start = Token::find(text).and_then(|token| text.find(token.as_str()));
    match text.get(..text.floor_char_boundary(token_start.unwrap_or(limit).min(limit))) {
        Some(start) if start.len() < text.len() => format!("{start}…").into(),
        _ => text.into(),
    }
}

fn explained<'a>(record: Record<'a>, denial: &'a Denial) -> Record<'a> {
    Record {
        category: Some(denial.category.as_str().into()),
        reason: Some(clip(&denial.reason, MAX_PATH)),
        fix: denial.fix.as_deref().map(|fix| clip(fix, MAX_PATH)),
        ..record
    }
}

/// Proof that an allowed request is on the record: the resolver asks for it. Its outcome is written
/// exactly once, however the request ends.
pub(crate) struct Recorded {
    recorder: Arc<Recorder>,
    subject: Subject,
    target: Target,
    event: EventId,
    started: Instant,
    is_finished: bool,
    pub outcome: Outcome,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub addresses: Option<Arc<[IpAddr]>>,
    pub peer: Option<IpAddr>,
    pub status: Option<StatusCode>,
    pub content_type: Option<String>,
    /// What a WebSocket sent after its handshake, or a plain connection at all.
    pub request_bytes: Option<u64>,
    pub response_bytes: u64,
    pub scrubbed: u64,
}

impl Recorded {
    pub async fn write(
        recorder: &Arc<Recorder>,
        subject: &Subject,
        target: &Target,
        decision: &Decision<'_>,
        policy_digest: &str,
        body_digest: Option<blake3::Hash>,
    ) -> Result<Self, Denial> {
        let body_digest = body_digest.map(|digest| digest.to_hex());
        let record = Record {
            action: Some("allow".into()),
            integration: decision.route().integration().map(|integration| integration.name.as_str().into()),
            rule: Some(decision.rule().into()),
            irreversible: decision.is_irreversible().then_some(true),
            policy: Some(policy_digest.into()),
            request_bytes: Some(decision.outbound().payload.len()),
            body_digest: body_digest.as_ref().and_then(|hex| hex.get(..32)).map(Cow::from),
            ..subject.record()
        };
        let unwritable =
            |error| Denial::new(Category::Unavailable, format!("the record cannot be written: {error}"));
        let pending = recorder.log.decision(&record).map_err(unwritable)?;
        // Lets the other requests that are ready add their decisions to the same write.
        yield_now().await;
        Ok(Self {
            event: recorder.log.commit(pending).map_err(unwritable)?,
            recorder: recorder.clone(),
            subject: subject.clone(),
            target: target.clone(),
            started: Instant::now(),
            is_finished: false,
            outcome: Outcome::default(),
        })
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn succeed(&mut self) {
        self.finish(None);
    }

    pub fn fail(&mut self, denial: Denial) -> Denial {
        self.finish(Some(&denial));
        Denial { event: Some(self.event), ..denial }
    }

    fn finish(&mut self, denial: Option<&Denial>) {
        let action = denial.map_or("allow", |denial| if denial.is_failure { "fail" } else { "block" });
        if let (Some(observer), Some(denial), "block") = (self.recorder.observer.get(), denial, action) {
            observer.denied(Some(&self.target), denial);
        }
        self.write_outcome(action, denial, None);
    }

    fn write_outcome(&mut self, action: &str, denial: Option<&Denial>, reason: Option<&str>) {
        if std::mem::replace(&mut self.is_finished, true) {
            return;
        }
        let outcome = &self.outcome;
        let record = Record {
            action: Some(action.into()),
            addresses: outcome.addresses.as_deref().map(Cow::from),
            peer: outcome.peer,
            status: outcome.status.map(|status| status.as_u16()),
            content_type: outcome.content_type.as_deref().map(|media| clip(media, MAX_LABEL)),
            request_bytes: outcome.request_bytes,
            response_bytes: (outcome.status.is_some() || outcome.request_bytes.is_some())
                .then_some(outcome.response_bytes),
            scrubbed: Some(outcome.scrubbed).filter(|&count| count > 0),
            millis: self.started.elapsed().as_millis().try_into().ok(),
            reason: reason.map(Cow::from),
            ..self.subject.record()
        };
        let record = match denial {
            Some(denial) => explained(record, denial),
            None => record,
        };
        if self.recorder.log.outcome(self.event, &record).is_ok() {
            self.recorder.has_outcomes.notify_one();
        }
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.write_outcome("fail", None, Some("the client's connection ended before the answer did"));
    }
}
