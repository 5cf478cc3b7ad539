//! The log of a running gate, and who hears of its lines.

use std::sync::{Arc, OnceLock};

use exeat_audit::{EventId, Log, Record};
use tokio::sync::Notify;
use tokio::task::yield_now;

use super::pace::Strangers;
use crate::signals::{Line, Signals};
use crate::{Denial, Obstacle};

/// The log, and the task that writes outcomes out once the requests that are ready have had their turn.
pub(crate) struct Recorder {
    pub log: Log,
    pub signals: Signals,
    pub observer: OnceLock<Arc<dyn Observer>>,
    pub(super) has_outcomes: Notify,
    strangers: Strangers,
}

/// Hears of lines of the record as they are written.
pub trait Observer: Send + Sync {
    /// A rule stopped a request.
    fn denied(&self, _record: &Record<'_>, _denial: &Denial) {}

    /// An allowed request ended with no connection made.
    fn unreached(&self, outcome: &Record<'_>, obstacle: Obstacle);

    /// It has a `severity`: a canary was seen, or a budget is spent.
    fn alert(&self, record: &Record<'_>);

    /// Something of the gate's own has failed, such as the record or a webhook, or has recovered.
    fn trouble(&self, message: &str);
}

impl Recorder {
    /// Every decision and outcome comes by here.
    pub(super) fn tell(&self, line @ Line { record, denial, .. }: Line<'_, '_>) {
        self.signals.note(line);
        let Some(observer) = self.observer.get() else { return };
        denial
            .filter(|_| record.action.as_deref() != Some("fail"))
            .inspect(|denial| observer.denied(record, denial));
        if record.severity.is_some() {
            observer.alert(record);
        }
    }

    /// A decision that has no outcome.
    pub(super) fn write(&self, record: &Record<'_>, denial: Option<&Denial>) -> std::io::Result<EventId> {
        let written = self.log.decision(record).and_then(|pending| self.log.commit(pending));
        self.tell(Line { is_outcome: false, event: written.as_ref().ok().copied(), record, denial });
        written
    }

    /// The denial of a caller with no session. Metrics and alerts hear of it even if it gets no line.
    pub(super) fn write_for_stranger(&self, record: Record<'_>, denial: &Denial) -> Option<EventId> {
        let Some(left_out) = self.strangers.admit() else {
            self.tell(Line { is_outcome: false, event: None, record: &record, denial: Some(denial) });
            return None;
        };
        self.write(&Record { left_out: (left_out > 0).then_some(left_out), ..record }, Some(denial)).ok()
    }

    pub fn trouble(&self, message: &str) {
        self.observer.get().inspect(|observer| observer.trouble(message));
    }

    pub fn start(log: Log) -> Arc<Self> {
        let recorder = Arc::new(Self {
            log,
            signals: Signals::default(),
            observer: OnceLock::new(),
            has_outcomes: Notify::new(),
            strangers: Strangers::default(),
        });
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
