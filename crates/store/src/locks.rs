//! Taking turns with every other gate on the store, and keeping what a turn has won. All of it blocks.

use std::time::Duration;

use rusqlite::{OptionalExtension, params};

use crate::clock::in_millis;
use crate::shared::millis;
use crate::{Error, Store, random};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE locks (name TEXT PRIMARY KEY, holder BLOB NOT NULL, expires INTEGER NOT NULL);
    CREATE TABLE secrets (name TEXT PRIMARY KEY, sealed BLOB NOT NULL);
";

/// A lock that was won. Dropping it releases nothing: it then lasts until its time is up.
#[must_use]
pub struct Lock {
    name: String,
    holder: [u8; 16],
}

impl Store {
    /// `None` while someone else has it. It is free again after `ttl`, even if its holder is still at work.
    pub fn try_lock(&self, name: &str, ttl: Duration) -> Result<Option<Lock>, Error> {
        let lock = Lock { name: name.into(), holder: random()? };
        if let Some(shared) = self.shared() {
            return Ok(shared.call::<bool>("lock", (name, &lock.holder[..], millis(ttl)))?.then_some(lock));
        }
        let take = "INSERT INTO locks VALUES (?1, ?2, ?3)
            ON CONFLICT DO UPDATE SET holder = ?2, expires = ?3 WHERE expires <= ?4";
        let now = in_millis(self.agreed_now()?);
        let values = params![name, lock.holder, now + millis(ttl) as i64, now];
        let is_won = self.writer.lock().execute(take, values)? == 1;
        Ok(is_won.then_some(lock))
    }

    /// Does nothing if the lock has passed to someone else.
    pub fn unlock(&self, lock: Lock) -> Result<(), Error> {
        if let Some(shared) = self.shared() {
            return shared.call("unlock", (&lock.name, &lock.holder[..]));
        }
        let delete = "DELETE FROM locks WHERE name = ? AND holder = ?";
        Ok(self.writer.lock().execute(delete, params![lock.name, lock.holder]).map(drop)?)
    }

    /// What `put_secret` was last given under this name.
    pub fn secret(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        if let Some(shared) = self.shared() {
            return shared.call("secret", name);
        }
        let query = "SELECT sealed FROM secrets WHERE name = ?";
        Ok(self.reader.lock().query_row(query, [name], |row| row.get(0)).optional()?)
    }

    /// Returns once it is on the disk, and it never expires. The caller encrypts it.
    /// After an error it may or may not be stored, and calling again does no harm.
    pub fn put_secret(&self, name: &str, sealed: &[u8]) -> Result<(), Error> {
        if let Some(shared) = self.shared() {
            return shared.call_durably("put_secret", (name, sealed));
        }
        let replace = "REPLACE INTO secrets VALUES (?, ?)";
        self.durably(|change| Ok(change.execute(replace, params![name, sealed]).map(drop)?))
    }
}
