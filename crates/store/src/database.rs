//! The embedded store: one SQLite file that the gate and the operator's commands share.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;
use rusqlite::types::Type;
use rusqlite::{Connection, Row, TransactionBehavior, params};
use serde::de::DeserializeOwned;

use crate::clock::{self, Clock};
use crate::{Error, Shared, StateFolder};

const FORMAT_VERSION: u32 = 4;

const SCHEMA: &str = "
    CREATE TABLE sessions (id TEXT PRIMARY KEY, token BLOB NOT NULL UNIQUE, granted TEXT NOT NULL, started INTEGER NOT NULL, expires INTEGER NOT NULL);
    CREATE INDEX sessions_by_expiry ON sessions (expires);
    CREATE INDEX sessions_by_age ON sessions (started, id);
    CREATE TABLE revocations (number INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL, time INTEGER NOT NULL);
    CREATE INDEX revocations_by_time ON revocations (time);
    CREATE TABLE given (number INTEGER PRIMARY KEY, session TEXT NOT NULL, digest BLOB NOT NULL, UNIQUE (session, digest));
    CREATE INDEX given_by_session ON given (session);
    CREATE TABLE marks (session TEXT NOT NULL, mark TEXT NOT NULL, PRIMARY KEY (session, mark));
    CREATE TABLE prints (session TEXT NOT NULL, rule TEXT NOT NULL, prints BLOB NOT NULL);
    CREATE INDEX prints_by_session ON prints (session);
    CREATE TABLE buckets (key BLOB PRIMARY KEY, full_at INTEGER NOT NULL) WITHOUT ROWID;
    CREATE INDEX buckets_by_time ON buckets (full_at);
    CREATE TABLE tools (server TEXT NOT NULL, name TEXT NOT NULL, known TEXT NOT NULL, waiting TEXT, is_listed INTEGER NOT NULL, PRIMARY KEY (server, name));
    CREATE TABLE holds (id TEXT PRIMARY KEY, digest BLOB NOT NULL, session TEXT NOT NULL, state TEXT NOT NULL, expires INTEGER NOT NULL, size INTEGER NOT NULL, headers TEXT NOT NULL, shown TEXT NOT NULL);
    CREATE INDEX holds_by_digest ON holds (digest);
    CREATE INDEX holds_by_session ON holds (session);
    CREATE INDEX holds_by_expiry ON holds (expires);
    CREATE INDEX holds_by_agent ON holds (shown ->> '$.agent');
";

/// What ends with a session. Each is completed by the session's id.
pub(crate) const ENDINGS: [&str; 4] = [
    "DELETE FROM given WHERE session =",
    "DELETE FROM marks WHERE session =",
    "DELETE FROM prints WHERE session =",
    "UPDATE holds SET expires = 0 WHERE expires > 0 AND session =",
];

/// Readers have a connection of their own, so a request never waits for a write.
pub struct Store {
    pub(crate) reader: Mutex<Connection>,
    pub(crate) writer: Mutex<Connection>,
    pub(crate) folder: StateFolder,
    pub(crate) clock: Clock,
    /// Where there is one, it stands in for the database in all that replicas share.
    pub(crate) shared: Option<Arc<Shared>>,
}

impl Store {
    pub fn open(folder: &StateFolder) -> Result<Self, Error> {
        let path = folder.path().join("state.db");
        // SQLite gives its journals the mode of the database.
        if !path.exists() {
            folder.create(&path, 0o600, "")?;
        }
        // Changing the journal mode fails at once, rather than waiting, when another process is at it.
        let setting_up = std::fs::File::open(folder.path())?;
        setting_up.lock()?;
        let mut writer = Connection::open(&path)?;
        // Without `fullfsync`, a sync on macOS leaves the data in the drive's cache.
        writer
            .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA fullfsync = ON")?;
        let setup = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        match setup.pragma_query_value(None, "user_version", |row| row.get(0))? {
            0 => {
                let endings = ENDINGS.map(|ending| format!("{ending} old.id;")).concat();
                let trigger = format!("CREATE TRIGGER forget AFTER DELETE ON sessions BEGIN {endings} END;");
                setup.execute_batch(&format!(
                    "{SCHEMA} {} {} {} {trigger} PRAGMA user_version = {FORMAT_VERSION}",
                    clock::schema(),
                    crate::locks::SCHEMA,
                    crate::outbox::SCHEMA
                ))?;
            }
            FORMAT_VERSION => {}
            other => return Err(Error::Version(other)),
        }
        setup.commit()?;
        Ok(Self {
            clock: Clock::start(&writer)?,
            reader: Connection::open(&path)?.into(),
            writer: writer.into(),
            folder: folder.clone(),
            shared: None,
        })
    }

    /// Notes digests of things that origins gave to a session, and forgets all but the latest `keep`.
    pub fn remember(&self, session: &str, digests: &[[u8; 16]], keep: u32) -> Result<(), Error> {
        let mut writer = self.writer.lock();
        let change = writer.transaction()?;
        for digest in digests {
            change
                .prepare_cached("REPLACE INTO given (session, digest) VALUES (?, ?)")?
                .execute(params![session, digest])?;
        }
        let trim = "DELETE FROM given WHERE session = ?1 AND number <=
            (SELECT number FROM given WHERE session = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)";
        change.prepare_cached(trim)?.execute(params![session, keep])?;
        Ok(change.commit()?)
    }

    /// What `remember` kept, oldest first.
    pub fn remembered(&self, session: &str) -> Result<Vec<[u8; 16]>, Error> {
        let reader = self.reader.lock();
        let mut query =
            reader.prepare_cached("SELECT digest FROM given WHERE session = ? ORDER BY number")?;
        Ok(query.query_map([session], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }
}

pub(crate) fn from_json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    serde_json::from_str(row.get_ref(column)?.as_str()?)
        .map_err(|error| rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into()))
}

pub(crate) fn time_at(row: &Row<'_>, column: usize) -> rusqlite::Result<SystemTime> {
    Ok(UNIX_EPOCH + Duration::from_millis(row.get::<_, i64>(column)?.unsigned_abs()))
}
