//! The time that buckets, locks and alerts go by. It never goes back, and every process on a state folder has the same.
//!
//! It runs with the monotonic clock. Only the wall clock can tell how long a machine slept or no process ran,
//! so a leap forward is believed too.

use std::time::{Instant, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use rusqlite::Connection;

use crate::{Error, Millis, Nanos, Store};

const SECOND: Nanos = 1_000_000_000;

/// Leaps add up, as none is taken back. A machine that starts in 1970 must not use up the numbers.
const LONGEST_LEAP: Nanos = 366 * 86_400 * SECOND;

pub(crate) fn schema() -> String {
    format!("CREATE TABLE clock AS SELECT {0} AS steady, {0} AS wall;", wall())
}

pub(crate) struct Clock(Mutex<(Reading, Instant)>);

#[derive(Clone, Copy)]
struct Reading {
    steady: Nanos,
    wall: Nanos,
}

impl Reading {
    fn stored(database: &Connection) -> Result<Self, Error> {
        let mut query = database.prepare_cached("SELECT steady, wall FROM clock")?;
        Ok(query.query_row([], |row| Ok(Self { steady: row.get(0)?, wall: row.get(1)? }))?)
    }

    fn after(self, earlier: Self) -> Self {
        let by_wall = earlier.steady + (self.wall - earlier.wall).clamp(0, LONGEST_LEAP);
        // The two clocks are not read in one instant, and following each difference would gain time.
        let has_leapt = by_wall - self.steady > SECOND;
        Self { steady: if has_leapt { by_wall } else { self.steady.max(earlier.steady) }, ..self }
    }
}

impl Clock {
    pub fn start(database: &Connection) -> Result<Self, Error> {
        let reading = Reading { steady: 0, wall: wall() }.after(Reading::stored(database)?);
        Ok(Self(Mutex::new((reading, Instant::now()))))
    }

    fn read(&self, stored: Option<Reading>) -> Reading {
        let (last, read_at) = &mut *self.0.lock();
        let instant = Instant::now();
        let steady = last.steady + (instant - *read_at).as_nanos() as Nanos;
        let own = Reading { steady, wall: wall() }.after(*last);
        (*last, *read_at) = (stored.map_or(own, |stored| own.after(stored)), instant);
        *last
    }

    /// No earlier than any time that another process has stored.
    pub fn follow(&self, reader: &Connection) -> Result<Nanos, Error> {
        Ok(self.read(Some(Reading::stored(reader)?)).steady)
    }

    /// The same, for a time that is to be stored.
    pub fn agree(&self, writer: &Connection) -> Result<Nanos, Error> {
        let stored = Reading::stored(writer)?;
        let Reading { steady, wall } = self.read(Some(stored));
        if steady - stored.steady > SECOND || wall < stored.wall {
            let mut update =
                writer.prepare_cached("UPDATE clock SET steady = ?1, wall = ?2 WHERE steady <= ?1")?;
            update.execute([steady, wall])?;
        }
        Ok(steady)
    }
}

impl Store {
    /// For buckets, without asking the database.
    pub fn now(&self) -> Nanos {
        self.clock.read(None).steady
    }

    /// The same, in step with other processes. A draw needs this one.
    pub fn agreed_now(&self) -> Result<Nanos, Error> {
        self.clock.agree(&self.writer.lock())
    }
}

pub(crate) fn in_millis(time: Nanos) -> Millis {
    time / 1_000_000
}

fn wall() -> Nanos {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as Nanos
}
