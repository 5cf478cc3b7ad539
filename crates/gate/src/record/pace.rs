//! Bounding what denials without end add to the record. Each is a line, and no budget counts them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::LiveSession;

/// As many a minute as an agent's default budget of requests.
const PER_DENIAL: Duration = Duration::from_millis(10);
const BURST: u32 = 10_000;

#[derive(Default)]
pub(crate) struct Pace {
    /// When the denials so far will have been lived down.
    clear_at: Mutex<Option<Instant>>,
    queue: tokio::sync::Mutex<()>,
}

impl Pace {
    pub fn note_denial(&self) {
        let (mut clear_at, now) = (self.clear_at.lock(), Instant::now());
        *clear_at = Some(clear_at.map_or(now, |then| then.max(now)) + PER_DENIAL);
    }

    fn not_before(&self) -> Option<Instant> {
        let then = (*self.clear_at.lock())?.checked_sub(PER_DENIAL * BURST)?;
        (then > Instant::now()).then_some(then)
    }

    async fn wait(&self) {
        let _turn = self.queue.lock().await;
        while let Some(then) = self.not_before() {
            sleep_until(then).await;
        }
    }
}

/// All callers with no session. To slow them would slow every new connection, so their flood is counted instead.
#[derive(Default)]
pub(super) struct Strangers {
    pace: Pace,
    left_out: AtomicU64,
}

impl Strangers {
    /// If this denial gets a line, how many before it got none.
    pub fn admit(&self) -> Option<u64> {
        if self.pace.not_before().is_some() {
            self.left_out.fetch_add(1, Relaxed);
            return None;
        }
        self.pace.note_denial();
        Some(self.left_out.swap(0, Relaxed))
    }
}

impl LiveSession {
    /// To be awaited before a request is decided: a client need not wait for a slow answer.
    pub async fn keep_pace(&self) {
        if self.pace.not_before().is_some() {
            Box::pin(self.pace.wait()).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn only_a_flood_waits() {
        let (pace, start) = (Pace::default(), Instant::now());
        (0..BURST).for_each(|_| pace.note_denial());
        assert_eq!(pace.not_before(), None);
        (0..20).for_each(|_| pace.note_denial());
        pace.wait().await;
        assert!(start.elapsed() >= PER_DENIAL * 20);
    }
}
