//! Sharing out connections and files. One session may have most of them, but never the last.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Any session may have so many.
const FEW: usize = 16;
/// Past that, it may have this many times what is free.
const TIMES_FREE: usize = 7;

/// How many are taken, by one session or by all.
#[derive(Clone, Default)]
pub struct Seats(Arc<AtomicUsize>);

pub struct Seat([Seats; 2]);

impl Seats {
    /// One of `most`, for the session that has `own`.
    pub fn take(&self, own: &Self, most: usize) -> Option<Seat> {
        let seat = Seat([own.clone(), self.clone()]);
        let [own, all] = seat.0.each_ref().map(|seats| seats.0.fetch_add(1, Relaxed));
        (own < FEW || own < most.saturating_sub(all).saturating_mul(TIMES_FREE)).then_some(seat)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        for seats in &self.0 {
            seats.0.fetch_sub(1, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_hoarder_leaves_an_eighth_of_what_it_found() {
        let all = Seats::default();
        let hoard = |own: Seats| (0..10_000).map_while(|_| all.take(&own, 6400)).collect::<Vec<_>>();
        let hoards = [(); 2].map(|()| hoard(Seats::default()));
        assert_eq!(hoards.each_ref().map(Vec::len), [5600, 700]);
        drop(hoards);
        assert_eq!(hoard(Seats::default()).len(), 5600);
    }
}
