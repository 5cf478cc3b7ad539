//! Who gets a connection when there are too few: a session has a share, and one of nobody's gives way.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use exeat_gate::{Category, Denial, LiveSession, Seat, Seats};
use futures_util::future::AbortHandle;
use parking_lot::Mutex;
use tokio_util::task::task_tracker::TaskTrackerToken;

#[derive(Default)]
pub struct Door {
    seats: Seats,
    admitted: AtomicU64,
    /// The connections that are no living session's, oldest first.
    unclaimed: Mutex<BTreeMap<u64, AbortHandle>>,
}

/// What a socket is counted by.
pub struct Ticket {
    pub counted: TaskTrackerToken,
    /// `None` on a listener that sessions do not share.
    pub place: Option<Place>,
}

pub struct Place {
    door: Arc<Door>,
    number: u64,
    most: usize,
    closer: AbortHandle,
    seat: Mutex<Option<Seat>>,
}

impl Door {
    /// For one of `most` connections, which `closer` closes.
    pub fn admit(self: &Arc<Self>, most: usize, closer: AbortHandle) -> Place {
        let number = self.admitted.fetch_add(1, Relaxed);
        let place = Place { door: self.clone(), number, most, closer, seat: Mutex::default() };
        place.release();
        place
    }

    /// Closes the oldest connection that is nobody's. False if there is none.
    pub fn make_room(&self) -> bool {
        let oldest = self.unclaimed.lock().pop_first();
        oldest.map(|(_, closer)| closer.abort()).is_some()
    }
}

impl Place {
    /// From now on it counts as this session's.
    pub fn claim(&self, session: &LiveSession) -> Result<(), Denial> {
        let seat = self.door.seats.take(&session.share.client_connections, self.most).ok_or_else(|| {
            let reason = format!(
                "the session has its share of the {} connections that `limits.connections` and the descriptor limit allow",
                self.most
            );
            Denial::new(Category::Unavailable, reason)
        })?;
        *self.seat.lock() = Some(seat);
        self.door.unclaimed.lock().remove(&self.number);
        Ok(())
    }

    /// From now on it is nobody's, and gives way to a new one.
    pub fn release(&self) {
        *self.seat.lock() = None;
        self.door.unclaimed.lock().insert(self.number, self.closer.clone());
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.door.unclaimed.lock().remove(&self.number);
    }
}
