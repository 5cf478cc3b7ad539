//! What keeps one session from taking all that the others need too.

pub(crate) mod descriptors;
mod ration;
mod seats;
mod spool;
mod turns;
mod weighed;

use std::sync::Arc;

use bytes::Bytes;
pub use descriptors::affordable_connections;
pub(crate) use ration::Ration;
pub use seats::{Seat, Seats};
use spool::OnDisk;
pub(crate) use spool::{Disk, Spool};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
pub(crate) use turns::Turns;
pub(crate) use weighed::{Pending, Weighed};

use crate::{Category, Denial, without_stalling};

/// For the bodies of one session. Each counts for what it keeps in memory.
const BODY_KIB: usize = 512 << 10;

/// For the answers that wait for one session to read them, or that the broker gathers for it.
const ANSWER_KIB: usize = 1 << 20;

/// What one session has in use.
pub struct Share {
    pub client_connections: Seats,
    pub(crate) origin_connections: Seats,
    pub(crate) turns: Arc<Turns>,
    bodies: Arc<Semaphore>,
    answers: Arc<Semaphore>,
    on_disk: Arc<OnDisk>,
}

impl Default for Share {
    fn default() -> Self {
        Self {
            client_connections: Seats::default(),
            origin_connections: Seats::default(),
            turns: Arc::default(),
            bodies: Semaphore::new(BODY_KIB).into(),
            answers: Semaphore::new(ANSWER_KIB).into(),
            on_disk: Arc::default(),
        }
    }
}

impl Share {
    /// Does work that reads or writes `length` bytes where no other session waits for it.
    pub async fn work_through<T>(&self, length: usize, work: impl FnOnce() -> T) -> T {
        self.turns.reading(length as u64, || without_stalling(length, work)).await
    }

    /// For so many bytes in memory.
    pub fn room_for_body(&self, length: usize) -> Result<Room, Denial> {
        Room::take(&self.bodies, length >> 10).map(Room)
    }

    pub fn room_for_answer(&self, length: usize) -> Result<Room, Denial> {
        Room::take(&self.answers, length >> 10).map(Room)
    }
}

pub struct Room(OwnedSemaphorePermit);

impl Room {
    /// Rounded down to KiB.
    pub fn length(&self) -> usize {
        self.0.num_permits() << 10
    }

    /// For a body whose length was not known.
    pub fn resize(&mut self, length: usize) -> Result<(), Denial> {
        let (had, wanted) = (self.0.num_permits(), length >> 10);
        if wanted > had {
            let more = Self::take(self.0.semaphore(), wanted - had)?;
            self.0.merge(more);
        } else if wanted < had {
            drop(self.0.split(had - wanted));
        }
        Ok(())
    }

    /// For an answer that has come. A write's is not refused, or its client might send it again: the session's next request is.
    pub(crate) fn fit_answer(&mut self, length: usize, is_read: bool) -> Result<(), Denial> {
        if is_read {
            // One that its purpose allows may have all the room to itself.
            return self.resize(length.min(ANSWER_KIB << 10));
        }
        self.stretch(length);
        Ok(())
    }

    /// As far as there is room.
    fn stretch(&mut self, length: usize) {
        let _ = self.resize(length.min(self.length() + (self.0.semaphore().available_permits() << 10)));
    }

    /// For the answer to what has been done. The room stays taken until the last of it is sent.
    pub fn hold(mut self, bytes: Vec<u8>) -> Bytes {
        struct Held {
            bytes: Vec<u8>,
            _room: Room,
        }

        impl AsRef<[u8]> for Held {
            fn as_ref(&self) -> &[u8] {
                &self.bytes
            }
        }

        self.stretch(bytes.len());
        Bytes::from_owner(Held { bytes, _room: self })
    }

    /// It does not wait: in HTTP/2, a body that is not read holds up those that are.
    fn take(bodies: &Arc<Semaphore>, kib: usize) -> Result<OwnedSemaphorePermit, Denial> {
        let taken = u32::try_from(kib).ok().and_then(|kib| bodies.clone().try_acquire_many_owned(kib).ok());
        taken.ok_or_else(|| {
            Denial::new(
                Category::Unavailable,
                "the session has as many bodies under way or unread as one may",
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn other_tasks_run_during_work_on_a_large_message() {
        let work = || {
            let (tell, told) = std::sync::mpsc::channel();
            tokio::spawn(async move { tell.send(()) });
            told.recv_timeout(Duration::from_secs(20))
        };
        let working = tokio::spawn(async move { Share::default().work_through(1 << 20, work).await });
        assert_eq!(working.await.unwrap(), Ok(()));
    }
}
