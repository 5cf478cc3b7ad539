//! Token buckets, as every process on this state folder sees them.
//!
//! A bucket is one number: the time at which it is full again. Taking from it moves that time on.

use rusqlite::{OptionalExtension, TransactionBehavior, params};

use crate::{Error, Store};

pub type BucketKey = [u8; 16];

/// A time by [`Store::now`], or a length of time.
pub type Nanos = i64;

/// A process sets a little aside beyond what it needs now, so that most requests write nothing.
const SPARE_OF_WHOLE: Nanos = 128;
const SPARE_OF_REST: Nanos = 16;

/// Stale rows go a few at a time, and faster than new ones come.
const SWEPT: u32 = 16;

#[derive(Clone, Copy)]
pub struct Draw {
    pub key: BucketKey,
    /// How long what is taken needs to refill.
    pub cost: Nanos,
    /// How long the whole bucket does.
    pub period: Nanos,
    /// What this process had set aside, and gives back.
    pub unused: Nanos,
}

/// A stretch of a bucket that only this process takes from. The store counts all of it as spent.
#[derive(Clone, Copy, Default)]
pub struct Share {
    pub full_at: Nanos,
    pub end: Nanos,
}

/// The draw that would wait longest, by its place in the list.
pub struct Shortfall {
    pub draw: usize,
    pub wait: Nanos,
}

impl Draw {
    /// When the bucket would be full again after it.
    pub fn after(&self, full_at: Nanos, now: Nanos) -> Nanos {
        full_at.max(now).saturating_add(self.cost)
    }

    /// `full_after` is each draw's [`after`](Self::after).
    pub fn shortfall(
        draws: &[Self],
        full_after: impl Iterator<Item = Nanos>,
        now: Nanos,
    ) -> Option<Shortfall> {
        let waits = draws.iter().zip(full_after).map(|(draw, full_at)| full_at - now - draw.period);
        let (draw, wait) = waits.enumerate().max_by_key(|&(_, wait)| wait)?;
        (wait > 0).then_some(Shortfall { draw, wait })
    }
}

impl Store {
    /// Takes from all of these buckets, or from none. A shared store has no shares, and is drawn on by its `turn`.
    pub fn draw(&self, draws: &[Draw], now: Nanos) -> Result<Result<Vec<Share>, Shortfall>, Error> {
        let mut writer = self.writer.lock();
        let change = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut shares = Vec::new();
        for draw in draws {
            let mut read = change.prepare_cached("SELECT full_at FROM buckets WHERE key = ?")?;
            let stored: Nanos = read.query_row([draw.key], |row| row.get(0)).optional()?.unwrap_or(0);
            let full_at = draw.after(stored - draw.unused, now);
            let spare = (draw.period / SPARE_OF_WHOLE).min((now + draw.period - full_at) / SPARE_OF_REST);
            shares.push(Share { full_at, end: full_at.saturating_add(spare) });
        }
        if let Some(shortfall) = Draw::shortfall(draws, shares.iter().map(|share| share.full_at), now) {
            return Ok(Err(shortfall));
        }
        for (draw, share) in draws.iter().zip(&shares) {
            change
                .prepare_cached("REPLACE INTO buckets VALUES (?, ?)")?
                .execute(params![draw.key, share.end])?;
        }
        let sweep = "DELETE FROM buckets WHERE key IN (SELECT key FROM buckets WHERE full_at < ? LIMIT ?)";
        change.prepare_cached(sweep)?.execute(params![now, SWEPT])?;
        change.commit()?;
        Ok(Ok(shares))
    }

    /// How long this bucket needs to refill, counting all shares as spent.
    pub fn debt(&self, key: &BucketKey, now: Nanos) -> Result<Nanos, Error> {
        if let Some(shared) = self.shared() {
            return shared.call("debt", const_hex::encode(key));
        }
        let query = "SELECT full_at FROM buckets WHERE key = ?";
        Ok(self.reader.lock().query_row(query, [key], |row| row.get(0)).optional()?.unwrap_or(now) - now)
    }

    /// For a process that is about to end.
    pub fn give_back(&self, unused: impl Iterator<Item = (BucketKey, Nanos)>) -> Result<(), Error> {
        let mut writer = self.writer.lock();
        let change = writer.transaction()?;
        for (key, unused) in unused {
            let mut update =
                change.prepare_cached("UPDATE buckets SET full_at = full_at - ? WHERE key = ?")?;
            update.execute(params![unused, key])?;
        }
        Ok(change.commit()?)
    }
}
