//! What a gate does each second, beside its requests.

use std::io;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::Gate;

type Chore = fn(&Gate) -> io::Result<()>;

impl Gate {
    /// The files are tended apart, since checkpoints must not wait for that.
    pub(crate) fn keep_up(self: &Arc<Self>) {
        let repeat =
            |chore, failure, recovery| tokio::spawn(repeat(Arc::downgrade(self), chore, failure, recovery));
        repeat(
            Self::upkeep,
            "the record cannot be written, so nothing leaves",
            "the record can be written again",
        );
        repeat(Self::tend_files, "old records cannot be pruned", "old records can be pruned again");
    }

    fn upkeep(&self) -> io::Result<()> {
        let config = self.config();
        config.upstream.close_idle();
        self.own.refresh();
        if let Some(shared) = self.store().shared() {
            self.own.set_store(shared.addresses());
            // The next round makes up for a failure.
            let _ = self.store().exchange_canaries();
        }
        self.recorder.log.set_rotation(config.policy.limits.audit_file);
        let expired = self.expire_holds();
        let rotated = self.recorder.log.rotate_by_age(&config.policy.limits.retention);
        self.recorder.log.checkpoint().and(expired).and(rotated)
    }

    fn tend_files(&self) -> io::Result<()> {
        self.shelf.sync();
        self.pruner.lock().tend(&self.recorder.log, &self.config().policy.limits.retention)
    }
}

/// The operator hears of each change, and not of each failure.
async fn repeat(gate: Weak<Gate>, chore: Chore, failure: &str, recovery: &str) {
    let mut told = None;
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let Some(gate) = gate.upgrade() else { return };
        let recorder = gate.recorder.clone();
        let Ok(result) = tokio::task::spawn_blocking(move || chore(&gate)).await else { return };
        let problem = result.err().map(|error| format!("{failure}: {error}"));
        if problem != told {
            recorder.trouble(problem.as_deref().unwrap_or(recovery));
            told = problem;
        }
    }
}
