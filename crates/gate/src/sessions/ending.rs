//! How a session's end reaches what it has under way.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::SystemTime;

use tokio::time::{Instant, timeout_at};

use super::LiveSession;
use crate::{Category, Denial};

#[derive(Clone, Copy)]
pub(super) enum Ending {
    Revoked,
    Expired,
    /// It could have been revoked unheard. Its token finds it again once the shared store is back.
    OutOfTouch,
}

impl Ending {
    pub fn denial(self) -> Denial {
        let reason = match self {
            Self::Revoked => "the session was revoked",
            Self::Expired => "the session has expired",
            Self::OutOfTouch => {
                return Denial::new(Category::Unavailable, "the gate lost touch with the store");
            }
        };
        Denial::new(Category::Unauthenticated, reason)
    }
}

impl LiveSession {
    /// Why it is over, if that is known here yet.
    pub fn ending(&self) -> Option<Denial> {
        self.ending.get().map(|ending| ending.denial())
    }

    /// Completes when it is revoked or expires. It needs no timer and allocates nothing.
    pub async fn ended(&self) -> Denial {
        self.ending.wait().await.denial()
    }

    /// Gives up on `work` when the session ends. It is borrowed, since a large future is costly to move.
    pub(crate) async fn unless_ended<F: Future>(&self, mut work: Pin<&mut F>) -> Result<F::Output, Denial> {
        let mut ended = pin!(self.ended());
        poll_fn(|cx| match self.ending() {
            Some(denial) => Poll::Ready(Err(denial)),
            None => match work.as_mut().poll(cx) {
                Poll::Pending => ended.as_mut().poll(cx).map(Err),
                ready => ready.map(Ok),
            },
        })
        .await
    }

    /// The same, and at a fetch's deadline too.
    pub(crate) async fn in_time<F: Future>(
        &self,
        deadline: Option<Instant>,
        work: Pin<&mut F>,
    ) -> Result<F::Output, Denial> {
        let Some(deadline) = deadline else { return self.unless_ended(work).await };
        let late = |_| Denial::new(Category::DeadlineExceeded, "the fetch took longer than its `timeout`");
        Box::pin(timeout_at(deadline, self.unless_ended(work))).await.map_err(late)?
    }

    /// The store no longer has it.
    pub(super) fn end_as_gone(&self) -> Denial {
        self.end(if self.has_expired(SystemTime::now()) { Ending::Expired } else { Ending::Revoked })
    }

    pub(super) fn end(&self, ending: Ending) -> Denial {
        let _ = self.ending.set(ending);
        ending.denial()
    }
}
