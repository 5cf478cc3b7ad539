//! What keeps one session from taking all that the others need too.

mod seats;
mod turns;

use std::sync::Arc;

pub use seats::{Seat, Seats, affordable_connections};
use tokio::sync::{Semaphore, SemaphorePermit};
pub(crate) use turns::Turns;

use crate::payload::IN_MEMORY;
use crate::{Category, Denial};

/// For the bodies of one session. Each counts for what it keeps in memory, so this bounds their files too.
const BODY_KIB: usize = 512 << 10;

/// What one session has in use.
pub struct Share {
    pub client_connections: Seats,
    pub(crate) origin_connections: Seats,
    pub(crate) turns: Arc<Turns>,
    bodies: Semaphore,
}

impl Default for Share {
    fn default() -> Self {
        Self {
            client_connections: Seats::default(),
            origin_connections: Seats::default(),
            turns: Arc::default(),
            bodies: Semaphore::new(BODY_KIB),
        }
    }
}

impl Share {
    /// It does not wait for room: in HTTP/2, a body that is not read holds up those that are.
    pub(crate) fn room_for_body(&self, length: Option<u64>) -> Result<Room<'_>, Denial> {
        self.bodies.try_acquire_many(kept_kib(length.unwrap_or(u64::MAX))).map(Room).map_err(|_| {
            Denial::new(Category::Unavailable, "the session has as many bodies under way as one may")
        })
    }
}

pub(crate) struct Room<'a>(SemaphorePermit<'a>);

impl Room<'_> {
    /// For a body in chunks, once its length is known.
    pub fn shrink_to(&mut self, length: u64) {
        drop(self.0.split(self.0.num_permits().saturating_sub(kept_kib(length) as usize)));
    }
}

fn kept_kib(length: u64) -> u32 {
    (length.min(IN_MEMORY as u64) >> 10) as u32
}
