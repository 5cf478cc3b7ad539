//! This process's shares of the token buckets. The store is asked only when one runs out.
//!
//! A share is spent in the store before it is used here, so no crash and no other process can overdraw a bucket.

use std::collections::HashMap;

use exeat_store::{BucketKey, Draw, Error, Nanos, Share, Shortfall, Store};
use parking_lot::Mutex;

/// Forgetting a share loses only what was left of it.
const MAX_SHARES: usize = 50_000;

#[derive(Default)]
pub(crate) struct Buckets {
    shares: Mutex<HashMap<BucketKey, Share, foldhash::fast::RandomState>>,
    /// Held while the store is asked.
    turn: Mutex<()>,
}

fn unused(share: &Share, now: Nanos) -> Nanos {
    (share.end - share.full_at.max(now)).max(0)
}

impl Buckets {
    /// From all or from none. `None` if only the store can tell.
    pub fn take_from_shares(&self, draws: &[Draw], now: Nanos) -> Option<Result<(), Shortfall>> {
        let shares = &mut *self.shares.lock();
        let share = |draw: &Draw| shares.get(&draw.key).copied();
        let after = |draw: &Draw| draw.after(share(draw).unwrap_or_default().full_at, now);
        if let Some(shortfall) = Draw::shortfall(draws, draws.iter().map(after), now) {
            return Some(Err(shortfall));
        }
        draws.iter().all(|draw| share(draw).is_some_and(|share| after(draw) <= share.end)).then_some(())?;
        for draw in draws {
            shares.entry(draw.key).and_modify(|share| share.full_at = draw.after(share.full_at, now));
        }
        Some(Ok(()))
    }

    /// It blocks. `clock` is read once it is this caller's turn.
    pub fn take(
        &self,
        store: &Store,
        mut draws: Vec<Draw>,
        clock: impl FnOnce() -> Result<Nanos, Error>,
    ) -> Result<Result<(), Shortfall>, Error> {
        let (_turn, now) = (self.turn.lock(), clock()?);
        if let Some(taken) = self.take_from_shares(&draws, now) {
            return Ok(taken);
        }
        // Nobody takes from them while what is left of them goes back.
        let withdrawn: Vec<_> = {
            let mut shares = self.shares.lock();
            draws.iter().map(|draw| shares.remove(&draw.key).unwrap_or_default()).collect()
        };
        draws.iter_mut().zip(&withdrawn).for_each(|(draw, share)| draw.unused = unused(share, now));
        let drawn = store.draw(&draws, now)?;
        let mut shares = self.shares.lock();
        if shares.len() >= MAX_SHARES {
            shares.retain(|key, share| {
                share.end > now && key.first().is_some_and(|byte| byte % 2 == (now % 2) as u8)
            });
        }
        let kept = drawn.as_ref().unwrap_or(&withdrawn).iter().copied();
        shares.extend(draws.iter().map(|draw| draw.key).zip(kept));
        Ok(drawn.map(drop))
    }

    pub fn set_aside(&self, key: &BucketKey, now: Nanos) -> Nanos {
        self.shares.lock().get(key).map_or(0, |share| unused(share, now))
    }

    pub fn give_back(&self, store: &Store) -> Result<(), Error> {
        let (_turn, now) = (self.turn.lock(), store.now());
        let shares = std::mem::take(&mut *self.shares.lock());
        store.give_back(shares.into_iter().map(|(key, share)| (key, unused(&share, now))))
    }
}

#[cfg(test)]
mod tests {
    use exeat_store::StateFolder;

    use super::*;

    const SECOND: Nanos = 1_000_000_000;
    const START: Nanos = 1_800_000_000 * SECOND;

    fn store() -> (tempfile::TempDir, Store) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(&StateFolder::at(folder.path().join("state"))).unwrap();
        (folder, store)
    }

    /// One of `amount` a minute.
    fn one_of(amount: Nanos, key: u128) -> Draw {
        Draw { key: key.to_le_bytes(), cost: 60 * SECOND / amount, period: 60 * SECOND, unused: 0 }
    }

    fn drain(buckets: &Buckets, store: &Store, draws: &[Draw], now: Nanos) -> usize {
        (0..5000).take_while(|_| buckets.take(store, draws.into(), || Ok(now)).unwrap().is_ok()).count()
    }

    #[test]
    fn a_bucket_gives_exactly_its_amount_and_refills_whatever_is_refused() {
        let ((_folder, store), buckets, draws) = (store(), Buckets::default(), [one_of(1000, 1)]);
        assert_eq!(drain(&buckets, &store, &draws, START), 1000);
        let refused = buckets.take(&store, draws.into(), || Ok(START)).unwrap().unwrap_err();
        assert_eq!(refused.wait, draws[0].cost);
        assert_eq!(drain(&buckets, &store, &draws, START + 6 * SECOND), 100);
        assert_eq!(drain(&buckets, &store, &draws, START + 3600 * SECOND), 1000);
    }

    #[test]
    fn a_refused_draw_takes_from_no_bucket() {
        let ((_folder, store), buckets) = (store(), Buckets::default());
        for _ in 0..3 {
            drain(&buckets, &store, &[one_of(1000, 1), one_of(10, 2)], START);
        }
        assert_eq!(drain(&buckets, &store, &[one_of(1000, 1)], START), 990);
    }

    #[test]
    fn processes_and_threads_together_never_overdraw() {
        let ((_folder, store), processes) = (store(), [(); 3].map(|()| Buckets::default()));
        let taken: usize = std::thread::scope(|scope| {
            let threads = processes.iter().cycle().take(9);
            let threads = threads.map(|own| scope.spawn(|| drain(own, &store, &[one_of(3000, 1)], START)));
            threads.collect::<Vec<_>>().into_iter().map(|thread| thread.join().unwrap()).sum()
        });
        assert!((2990..=3000).contains(&taken), "{taken}");
    }

    #[test]
    fn memory_is_bounded_and_a_forgotten_bucket_is_not_full() {
        let ((_folder, store), buckets) = (store(), Buckets::default());
        let batch = |number: u128| (0..1000).map(|key| one_of(1, number * 1000 + key)).collect::<Vec<_>>();
        for number in 0..60 {
            assert!(buckets.take(&store, batch(number), || Ok(START)).unwrap().is_ok());
        }
        assert!(buckets.shares.lock().len() <= MAX_SHARES);
        assert!(batch(0).into_iter().all(|draw| drain(&buckets, &store, &[draw], START) == 0));
    }
}
