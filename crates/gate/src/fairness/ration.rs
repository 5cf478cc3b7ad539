//! Sharing out the event loop among long transfers, which are always ready and so would keep it to themselves.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use tokio_util::task::AbortOnDropHandle;

use super::Turns;

/// About half a millisecond of TLS and copying.
const BYTES_A_TURN: usize = 1 << 20;

/// What one transfer has moved since its last turn.
#[derive(Default)]
pub(crate) struct Ration {
    moved: usize,
    /// A task of its own, or a transfer whose reader has stopped would hold up the session's queue.
    waiting: Option<AbortOnDropHandle<()>>,
}

impl Ration {
    pub fn spend(&mut self, bytes: usize) {
        self.moved += bytes;
    }

    /// Ready when it may move more.
    pub fn poll(&mut self, turns: &Arc<Turns>, cx: &mut Context<'_>) -> Poll<()> {
        if self.moved > BYTES_A_TURN {
            let waiting = self.waiting.get_or_insert_with(|| {
                let turns = turns.clone();
                AbortOnDropHandle::new(tokio::spawn(async move { turns.wait().await }))
            });
            let _ = ready!(Pin::new(waiting).poll(cx));
            *self = Self::default();
        }
        Poll::Ready(())
    }
}

#[cfg(test)]
mod tests {
    use std::future::poll_fn;
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::Relaxed;

    use tokio::task::{JoinSet, yield_now};

    use super::*;

    #[tokio::test]
    async fn the_transfers_of_one_session_move_one_ration_each_time_round() {
        let (turns, moved) = (Arc::<Turns>::default(), Arc::<AtomicUsize>::default());
        let transfer = |_| {
            let (turns, moved, mut ration) = (turns.clone(), moved.clone(), Ration::default());
            async move {
                ration.spend(BYTES_A_TURN + 1);
                poll_fn(|cx| ration.poll(&turns, cx)).await;
                moved.fetch_add(1, Relaxed);
            }
        };
        let _all: JoinSet<_> = (0..30).map(transfer).collect();
        let mut rounds = 0;
        while moved.load(Relaxed) < 30 {
            yield_now().await;
            rounds += 1;
        }
        assert!(rounds >= 30, "{rounds}");
    }
}
