//! Alerts on their way out. A webhook has one row for each group, so a flood takes no more room than a trickle.

use std::io;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::clock::{Clock, in_millis};
use crate::database::from_json;
use crate::{Error, Store};

pub(crate) const SCHEMA: &str = "
    CREATE TABLE alerts (webhook TEXT NOT NULL, agent TEXT NOT NULL, name TEXT NOT NULL, state TEXT NOT NULL, due INTEGER, expires INTEGER NOT NULL, PRIMARY KEY (webhook, agent, name));
    CREATE INDEX alerts_by_time ON alerts (webhook, due);
    CREATE TABLE webhooks (id TEXT PRIMARY KEY, free_at INTEGER NOT NULL, last_agent TEXT NOT NULL);
";

/// Agents take turns, so that one's pages cannot keep another's waiting.
const NEXT: &str = "SELECT agent, name, state FROM alerts LEFT JOIN webhooks ON id = webhook
    WHERE webhook = ?1 AND due <= ?2 AND coalesce(free_at, 0) <= ?2
    ORDER BY agent <= coalesce(last_agent, ''), agent, due LIMIT 1";

/// As rusqlite opens a connection.
const USUAL_PATIENCE: Duration = Duration::from_secs(5);

/// Since 1970. In the outbox, by [`Outbox::now`].
pub type Millis = i64;

pub struct GroupKey {
    pub webhook: String,
    pub agent: String,
    pub name: String,
}

/// One transaction, which no other process can come between.
pub struct Outbox<'a> {
    change: &'a Connection,
    /// By the clock that is never set back.
    pub now: Millis,
}

impl Store {
    pub fn outbox<T>(&self, work: impl FnOnce(&Outbox<'_>) -> Result<T, Error>) -> Result<T, Error> {
        transact(&mut self.writer.lock(), &self.clock, work)
    }

    /// Fails rather than wait for another writer.
    pub fn outbox_if_free<T>(&self, work: impl FnOnce(&Outbox<'_>) -> Result<T, Error>) -> Result<T, Error> {
        let mut writer = self.writer.try_lock().ok_or(io::Error::from(io::ErrorKind::WouldBlock))?;
        writer.busy_timeout(Duration::ZERO)?;
        let done = transact(&mut writer, &self.clock, work);
        writer.busy_timeout(USUAL_PATIENCE)?;
        done
    }

    /// Whether [`Outbox::next`] would find anything. It keeps no writer waiting.
    pub fn has_alert_due(&self, webhook: &str) -> Result<bool, Error> {
        let reader = self.reader.lock();
        let now = in_millis(self.clock.follow(&reader)?);
        Ok(reader.prepare_cached(NEXT)?.exists(params![webhook, now])?)
    }

    /// The groups that have something to send, now or later.
    pub fn queued_alerts(&self, webhook: &str) -> Result<i64, Error> {
        let query = "SELECT count(due) FROM alerts WHERE webhook = ?";
        Ok(self.reader.lock().query_row(query, [webhook], |row| row.get(0))?)
    }
}

fn transact<T>(
    writer: &mut Connection,
    clock: &Clock,
    work: impl FnOnce(&Outbox<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let change = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = work(&Outbox { change: &change, now: in_millis(clock.agree(&change)?) })?;
    change.commit()?;
    Ok(value)
}

impl Outbox<'_> {
    pub fn get<T: DeserializeOwned>(&self, key: &GroupKey) -> Result<Option<T>, Error> {
        let mut query = self
            .change
            .prepare_cached("SELECT state FROM alerts WHERE (webhook, agent, name) = (?, ?, ?)")?;
        Ok(query.query_row([&key.webhook, &key.agent, &key.name], |row| from_json(row, 0)).optional()?)
    }

    /// `due` is when it next has something to send.
    pub fn put(
        &self,
        key: &GroupKey,
        state: &impl Serialize,
        due: Option<Millis>,
        expires: Millis,
    ) -> Result<(), Error> {
        let state = serde_json::to_string(state).map_err(io::Error::from)?;
        let mut insert = self.change.prepare_cached("REPLACE INTO alerts VALUES (?, ?, ?, ?, ?, ?)")?;
        insert.execute(params![key.webhook, key.agent, key.name, state, due, expires])?;
        Ok(())
    }

    /// The group whose turn it is, unless the webhook is occupied.
    pub fn next<T: DeserializeOwned>(&self, webhook: &str) -> Result<Option<(GroupKey, T)>, Error> {
        let mut query = self.change.prepare_cached(NEXT)?;
        let found = query.query_row(params![webhook, self.now], |row| {
            Ok((
                GroupKey { webhook: webhook.into(), agent: row.get(0)?, name: row.get(1)? },
                from_json(row, 2)?,
            ))
        });
        Ok(found.optional()?)
    }

    /// Keeps every process from calling this group's webhook until then.
    pub fn occupy(&self, key: &GroupKey, until: Millis) -> Result<(), Error> {
        self.change
            .execute("REPLACE INTO webhooks VALUES (?, ?, ?)", params![key.webhook, until, key.agent])?;
        Ok(())
    }

    pub fn forget_expired(&self) -> Result<(), Error> {
        self.change.execute("DELETE FROM alerts WHERE expires <= ?", [self.now])?;
        self.change.execute(
            "DELETE FROM webhooks WHERE free_at <= ? AND id NOT IN (SELECT webhook FROM alerts)",
            [self.now],
        )?;
        Ok(())
    }
}
