//! The record: one JSON line an event, hash-chained, with signed checkpoints and one chain a process.
//! `docs/record.md` gives the format.

mod checkpoint;
mod evidence;
mod files;
mod filter;
mod fix;
mod head;
mod inert;
mod line;
mod log;
mod read;
mod record;
mod retention;
mod shadow;
mod tail;
mod verify;
mod walk;

pub use checkpoint::{PublicKey, Signer};
pub use evidence::{Identities, KeyPair, Piece, Recipients, Shelf, Writer};
pub use files::chains_in;
pub use filter::Filter;
pub use fix::{Deed, Fix, Setting};
pub use inert::{inert_json, printable};
pub use log::{EventId, Log, Pending};
pub use read::{Entry, Line, Reader};
pub use record::{Found, Kind, Record};
pub use retention::{Pruned, Pruner};
pub use shadow::Shadow;
pub use verify::{Broken, Sound, Verdicts, verify};

/// Of the lines, the checkpoint files and the statement of what was pruned.
const FORMAT_VERSION: u32 = 1;
