//! What outlives the process: the state folder, its secrets, and the sessions in its database or on a server.

mod buckets;
mod canaries;
mod clock;
mod database;
mod folder;
mod holds;
mod locks;
mod outbox;
mod presence;
mod roster;
mod sequence;
mod session;
mod shared;
mod tools;

use std::io;

pub use buckets::{BucketKey, Draw, Nanos, Share, Shortfall};
pub use canaries::Canary;
pub use database::Store;
pub use folder::StateFolder;
pub use holds::{Case, Hold, HoldState, Standing};
pub use locks::Lock;
pub use outbox::{GroupKey, Millis, Outbox};
pub use presence::Presence;
pub use roster::{Revoked, Selection, Whom};
pub use session::{Command, Grant, Place, Session, Token};
pub use shared::{Endpoint, Entry, Journal, Knowledge, Revocations, Shared, Shelf, Turn, Turned};
pub use tools::{Sighting, Tool, ToolChange};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the state database failed: {0}")]
    Database(#[from] rusqlite::Error),
    #[error("the state database has format version {0}, which this exeat does not read")]
    Version(u32),
    #[error("the store at {server} cannot be used: {why}")]
    Shared { server: String, why: String },
    #[error(transparent)]
    Io(#[from] io::Error),
}

pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| io::Error::other("no randomness"))?;
    Ok(bytes)
}
