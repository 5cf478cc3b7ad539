//! Writing a chain. A line is in the kernel's hands when `append` returns, so it outlives the process.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{fmt, mem};

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;

use crate::checkpoint::{Claim, Latest, Role};
use crate::line::{self, Hash};
use crate::{FORMAT_VERSION, Kind, Record, Signer, files};

/// Names a decision: its chain, and its place there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventId {
    chain: u64,
    seq: u64,
}

impl fmt::Display for EventId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}-{}", self.chain, self.seq)
    }
}

pub struct Log {
    folder: PathBuf,
    number: u64,
    chain: String,
    signer: Signer,
    tail: Mutex<Tail>,
    /// The last line that the checkpoint file covers. Held while one is made, as `tail` is not.
    covered: Mutex<u64>,
}

struct Tail {
    file: Arc<File>,
    file_number: u32,
    length: u64,
    rotate_at: u64,
    /// Rotated out, and waiting for the next checkpoint to sync them.
    unsynced: Vec<Arc<File>>,
    seq: u64,
    hash: Hash,
    /// The last write failed, and may have left part of a line.
    is_failing: bool,
    is_closed: bool,
    line: Vec<u8>,
}

impl Log {
    /// Starts a new chain in `folder`.
    pub fn open(folder: &Path, signer: Signer, rotate_at: u64) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let earlier_chain = files::chains(folder)?.into_keys().next_back();
        let number = chain_number()?;
        let chain = format!("{number:016x}");
        // Before the log itself, so that a log without a checkpoint file has always lost it.
        Latest::new(&signer, &chain, 0, line::text(&line::BEFORE_FIRST), false).write(folder, &chain)?;
        let tail = Tail {
            file: create(&files::log_path(folder, &chain, 1))?,
            file_number: 1,
            length: 0,
            rotate_at,
            unsynced: Vec::new(),
            seq: 0,
            hash: line::BEFORE_FIRST,
            is_failing: false,
            is_closed: false,
            line: Vec::new(),
        };
        let log = Self { folder: folder.into(), number, chain, signer, tail: tail.into(), covered: 0.into() };
        log.write_start(&mut log.tail.lock(), earlier_chain)?;
        Ok(log)
    }

    pub fn decision(&self, record: &Record<'_>) -> io::Result<EventId> {
        self.append(Kind::Decision, None, record)
    }

    pub fn outcome(&self, event: EventId, record: &Record<'_>) -> io::Result<()> {
        self.append(Kind::Outcome, Some(event), record).map(drop)
    }

    pub fn is_failing(&self) -> bool {
        self.tail.lock().is_failing
    }

    pub fn set_rotation(&self, rotate_at: u64) {
        self.tail.lock().rotate_at = rotate_at;
    }

    /// Signs what is new and puts it on the disk. Blocks, and is meant to be called every second or so.
    pub fn checkpoint(&self) -> io::Result<()> {
        self.sign(false)
    }

    /// The last checkpoint. Nothing can be appended afterwards.
    pub fn close(&self) -> io::Result<()> {
        self.sign(true)
    }

    fn sign(&self, closing: bool) -> io::Result<()> {
        let mut covered = self.covered.lock();
        let mut tail = self.tail.lock();
        // Lines written to a deleted file are no record.
        if !files::log_path(&self.folder, &self.chain, tail.file_number).exists() {
            (tail.length, tail.is_failing) = (u64::MAX, true);
        }
        if tail.is_closed || tail.seq == *covered && !tail.is_failing && !closing {
            return Ok(());
        }
        self.make_room(&mut tail)?;
        let claim =
            Claim { role: Role::Line, chain: &self.chain, seq: tail.seq, hash: line::text(&tail.hash) };
        let signature = self.signer.sign(&claim);
        self.write(&mut tail, Kind::Checkpoint, None, &json!({"signature": signature}))?;
        tail.is_closed = closing;
        let (seq, hash, mut unsynced) = (tail.seq, tail.hash, mem::take(&mut tail.unsynced));
        unsynced.push(tail.file.clone());
        drop(tail);

        unsynced.iter().try_for_each(|file| file.sync_data())?;
        Latest::new(&self.signer, &self.chain, seq, line::text(&hash), closing)
            .write(&self.folder, &self.chain)?;
        *covered = seq;
        Ok(())
    }

    fn append(&self, kind: Kind, event: Option<EventId>, record: &Record<'_>) -> io::Result<EventId> {
        let mut tail = self.tail.lock();
        if tail.is_closed {
            return Err(io::Error::other("the record is closed"));
        }
        self.make_room(&mut tail)?;
        self.write(&mut tail, kind, event, record)
    }

    /// Leaves the tail in a file that has room, starts properly and ends in a whole line.
    fn make_room(&self, tail: &mut Tail) -> io::Result<()> {
        if tail.is_failing && tail.length != u64::MAX {
            tail.file.set_len(tail.length)?;
        }
        if tail.length >= tail.rotate_at {
            let next = create(&files::log_path(&self.folder, &self.chain, tail.file_number + 1));
            tail.is_failing = next.is_err();
            let full = mem::replace(&mut tail.file, next?);
            tail.unsynced.push(full);
            (tail.file_number, tail.length) = (tail.file_number + 1, 0);
        }
        if tail.length == 0 { self.write_start(tail, None) } else { Ok(()) }
    }

    /// Naming the chain before it shows when a whole chain has been deleted.
    fn write_start(&self, tail: &mut Tail, earlier_chain: Option<String>) -> io::Result<()> {
        let start = json!({
            "version": FORMAT_VERSION,
            "previous": line::text(&tail.hash),
            "key": self.signer.public_key().to_string(),
            "earlier_chain": earlier_chain,
        });
        self.write(tail, Kind::Start, None, &start).map(drop)
    }

    /// The chain moves on only if the whole line was written.
    fn write(
        &self,
        tail: &mut Tail,
        kind: Kind,
        event: Option<EventId>,
        fields: &impl Serialize,
    ) -> io::Result<EventId> {
        let seq = tail.seq + 1;
        let event = event.unwrap_or(EventId { chain: self.number, seq });
        let time = humantime::format_rfc3339_millis(SystemTime::now().max(UNIX_EPOCH));
        let line = &mut tail.line;
        line.clear();
        write!(line, r#"{{"seq":{seq},"time":"{time}","type":"{}","event":"{event}""#, kind.as_str())?;
        // The fields join this object: their opening brace becomes a comma and their closing one goes.
        let joint = line.len();
        serde_json::to_writer(&mut *line, fields)?;
        line.pop();
        match line.get_mut(joint..) {
            Some([brace, _, ..]) => *brace = b',',
            _ => line.truncate(joint),
        }
        let hash = line::seal(&tail.hash, line);

        let written = (&*tail.file).write_all(line);
        tail.is_failing = written.is_err();
        written?;
        (tail.seq, tail.hash, tail.length) = (seq, hash, tail.length + line.len() as u64);
        Ok(event)
    }
}

fn create(path: &Path) -> io::Result<Arc<File>> {
    File::options().append(true).create_new(true).mode(0o600).open(path).map(Arc::new)
}

/// The time in milliseconds, so that names sort by age, and then 20 random bits.
fn chain_number() -> io::Result<u64> {
    let mut random = [0; 8];
    aws_lc_rs::rand::fill(&mut random).map_err(|_| io::Error::other("no randomness"))?;
    let millis = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    Ok(millis << 20 | u64::from_ne_bytes(random) & 0xf_ffff)
}
