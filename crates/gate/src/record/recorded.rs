//! An allowed request on the record, from its decision to its outcome.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use exeat_audit::{EventId, Found, Record, Shadow};
use exeat_policy::Target;
use http::StatusCode;
use tokio::task::yield_now;

use super::fields::{MAX_LABEL, clip, explained, listed, unwritable, with_shadow};
use super::{Recorder, Subject};
use crate::decide::{Context, Decision, kind_of};
use crate::leads::Mentions;
use crate::signals::Line;
use crate::{Denial, LiveSession, Obstacle};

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
    /// For the connection that its answer comes on.
    pub seat: Option<Arc<crate::Seat>>,
    pub sequel: crate::evidence::Sequel,
}

/// Writes lines of its own about an answer, while that is under way or after its outcome.
#[cfg_attr(test, derive(Clone))]
pub(crate) struct Witness {
    recorder: Arc<Recorder>,
    subject: Subject,
    request: EventId,
}

impl Witness {
    fn line<'a>(&self, record: Record<'a>) -> Record<'a> {
        Record { answers: Some(self.request.to_string().into()), ..record }
    }

    /// The answer goes on even if this cannot be written. The log then counts as failing.
    pub fn note(&self, rule: &str, findings: &[Found]) {
        if !findings.is_empty() {
            let _ = self.recorder.write(&self.line(self.subject.noted(rule, findings)), None);
        }
    }

    /// For a message that takes secrets out. The socket's outcome may come hours later, or never.
    pub fn note_leaving(&self, secrets: &[Found], length: usize) -> Result<(), Denial> {
        if secrets.is_empty() {
            return Ok(());
        }
        let record =
            Record { request_bytes: Some(length as u64), ..self.subject.noted("WebSocket message", secrets) };
        self.recorder.write(&self.line(record), None).map(drop).map_err(unwritable)
    }

    pub fn refuse(&self, denial: Denial) -> Denial {
        let action = if denial.is_failure { "fail" } else { denial.action().as_str() };
        let record =
            explained(self.line(Record { action: Some(action.into()), ..self.subject.record() }), &denial);
        let event = self.recorder.write(&record, Some(&denial)).ok();
        Denial { event, ..denial }
    }
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub addresses: Option<Arc<[IpAddr]>>,
    pub peer: Option<IpAddr>,
    pub parent: Option<Arc<str>>,
    /// It counts only while there is no `peer`.
    pub obstacle: Option<Obstacle>,
    pub status: Option<StatusCode>,
    pub content_type: Option<String>,
    /// What a WebSocket sent after its handshake, or a plain connection at all.
    pub request_bytes: Option<u64>,
    pub response_bytes: u64,
    pub scrubbed: u64,
    /// In the answer, or in a WebSocket's messages.
    pub findings: Vec<Found>,
    pub shadow: Vec<Shadow>,
    pub is_unchecked: bool,
}

struct IfDropped<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for IfDropped<F> {
    fn drop(&mut self) {
        if let Some(act) = self.0.take() {
            act();
        }
    }
}

impl Recorded {
    pub async fn write(
        recorder: &Arc<Recorder>,
        subject: &Subject,
        target: &Target,
        decision: &Decision<'_>,
        context: Context<'_>,
        (body_digest, composed): (Option<blake3::Hash>, u64),
    ) -> Result<Self, Denial> {
        let body_digest = body_digest.map(|digest| digest.to_hex());
        let (contents, is_tagged) = (decision.contents(), subject.workflow.is_some());
        let subject = Subject {
            mask: (contents.has_any_in_head || is_tagged).then(|| context.mask()),
            destination: Some(kind_of(decision.route().integration())),
            ..subject.clone()
        };
        let record = Record {
            action: Some(contents.action.as_str().into()),
            findings: listed(&contents.findings),
            integration: decision.route().integration().map(|integration| integration.name.as_str().into()),
            rule: Some(decision.terms().rule_names().map_or(decision.rule().into(), Cow::from)),
            irreversible: decision.is_irreversible().then_some(true),
            policy: Some(context.policy.digest.as_str().into()),
            source: (decision.route().is_open_web() || !contents.findings.is_empty())
                .then(|| subject.source(&[]))
                .flatten(),
            composed_bytes: Some(composed).filter(|&bytes| bytes > 0),
            request_bytes: Some(decision.outbound().payload.len()),
            evidence: subject.kept(),
            body_digest: body_digest.as_ref().and_then(|hex| hex.get(..32)).map(Cow::from),
            ..subject.record()
        };
        let record = with_shadow(record, &decision.terms().shadow);
        let pending = recorder.log.decision(&record).map_err(unwritable)?;
        let commit = || {
            recorder.log.commit(pending).inspect(|&event| {
                recorder.tell(Line { is_outcome: false, event: Some(event), record: &record, denial: None });
            })
        };
        // Lets the other requests that are ready add their decisions to the same write. If this one is
        // given up meanwhile, its decision is written all the same, and so needs an outcome.
        let mut waiting = IfDropped(Some(|| {
            drop(commit().map(|event| Self::new(recorder, subject.clone(), target, event)))
        }));
        yield_now().await;
        waiting.0 = None;
        drop(waiting);
        let event = commit().map_err(unwritable)?;
        Ok(Self::new(recorder, subject, target, event))
    }

    fn new(recorder: &Arc<Recorder>, subject: Subject, target: &Target, event: EventId) -> Self {
        Self {
            event,
            recorder: recorder.clone(),
            sequel: crate::evidence::Sequel::to(subject.exhibit.clone()),
            subject,
            target: target.clone(),
            started: Instant::now(),
            is_finished: false,
            outcome: Outcome::default(),
            seat: None,
        }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    pub fn session(&self) -> Option<&LiveSession> {
        self.subject.session.as_deref()
    }

    pub fn witness(&self) -> Witness {
        Witness { recorder: self.recorder.clone(), subject: self.subject.clone(), request: self.event }
    }

    /// For the text of the answer.
    pub fn mentions(&self) -> Option<Mentions> {
        Some(Mentions::new(self.subject.session.as_ref()?, self.event, Some(&self.target)))
    }

    pub fn was_held(&self) -> bool {
        self.subject.hold.is_some()
    }

    pub fn event(&self) -> EventId {
        self.event
    }

    pub fn succeed(&mut self) {
        self.write_outcome("allow", None, None);
    }

    pub fn fail(&mut self, denial: Denial) -> Denial {
        let denial = self.subject.masked(denial);
        self.write_outcome(
            if denial.is_failure { "fail" } else { denial.action().as_str() },
            Some(&denial),
            None,
        );
        Denial { event: Some(self.event), ..denial }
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
            parent: outcome.parent.as_deref().map(Cow::from),
            status: outcome.status.map(|status| status.as_u16()),
            content_type: outcome.content_type.as_deref().map(|media| clip(media, MAX_LABEL)),
            request_bytes: outcome.request_bytes,
            response_bytes: (outcome.status.is_some() || outcome.request_bytes.is_some())
                .then_some(outcome.response_bytes),
            scrubbed: Some(outcome.scrubbed).filter(|&count| count > 0),
            findings: listed(&outcome.findings),
            unchecked: outcome.is_unchecked.then_some(true),
            millis: self.started.elapsed().as_millis().try_into().ok(),
            reason: reason.map(Cow::from),
            evidence: self.sequel.finish(denial.is_some_and(|denial| !denial.is_failure), action == "allow"),
            ..self.subject.record()
        };
        let record = match denial {
            Some(denial) => explained(record, denial),
            None => record,
        };
        let record = with_shadow(record, &outcome.shadow);
        if self.recorder.log.outcome(self.event, &record).is_ok() {
            self.recorder.has_outcomes.notify_one();
        }
        if let (None, Some(obstacle), Some(observer)) =
            (outcome.peer, outcome.obstacle, self.recorder.observer.get())
        {
            observer.unreached(&record, obstacle);
        }
        self.recorder.tell(Line { is_outcome: true, event: Some(self.event), record: &record, denial });
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        if let Some(session) = self.subject.session.as_ref().filter(|_| !self.is_finished) {
            session.meter.note_abandoned();
            session.settle_soon();
        }
        if let Some(ending) = self.subject.session.as_ref().and_then(|session| session.ending()) {
            self.fail(ending);
        }
        self.write_outcome("fail", None, Some("the client's connection ended before the answer did"));
    }
}

#[cfg(test)]
impl Witness {
    /// Of no request, with a record of its own.
    pub fn in_folder(folder: &std::path::Path) -> Self {
        let signer = exeat_audit::Signer::from_seed(&[7; 32]).unwrap();
        let recorder = Recorder::start(exeat_audit::Log::open(folder, signer, u64::MAX).unwrap());
        let request = recorder.write(&Record::default(), None).unwrap();
        Self { recorder, subject: Subject::default(), request }
    }
}
