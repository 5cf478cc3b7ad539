//! Sharing out the disk. Large bodies lie beside the record, and nothing passes once that cannot be written.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use rustix::fs::fstatvfs;
use tokio::runtime::Handle;

use super::{Seat, Seats, Share, Turns, descriptors};

/// One session's bodies may take this many times what is still free, and those of all sessions this many.
const TIMES_FREE: [u64; 2] = [7, 15];

/// The disk may fill by other means, and a body that drips in must then give way.
const RECHECK: Duration = Duration::from_secs(1);

/// What the bodies of one session take, or those of all.
#[derive(Default)]
pub(crate) struct OnDisk {
    files: Seats,
    bytes: AtomicU64,
}

pub(crate) struct Disk {
    folder: PathBuf,
    taken: Arc<OnDisk>,
}

/// A body in a file with no name. It counts until the file is closed, which may be long after its request.
pub(crate) struct Spool {
    /// `None` only while it is dropped.
    stored: Option<Stored>,
    checked: Instant,
    pub turns: Arc<Turns>,
}

struct Stored {
    file: File,
    /// Dropped after the file, when its room is free.
    counted: Counted,
}

struct Counted {
    length: u64,
    /// The session's, and that of all.
    taken: [Arc<OnDisk>; 2],
    _seat: Seat,
}

impl Disk {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, taken: Arc::default() }
    }

    pub async fn spool(&self, share: &Share) -> io::Result<Spool> {
        let seat = self.taken.files.take(&share.on_disk.files, descriptors::for_bodies());
        let _seat = seat.ok_or_else(|| {
            io::Error::other("the session has its share of the files that the descriptor limit allows")
        })?;
        let (folder, turns) = (self.folder.clone(), share.turns.clone());
        let file = turns.at_disk(move || tempfile::tempfile_in(folder)).await?;
        let counted = Counted { length: 0, taken: [share.on_disk.clone(), self.taken.clone()], _seat };
        Ok(Spool { stored: Some(Stored { file, counted }), checked: Instant::now(), turns })
    }
}

impl Spool {
    pub fn is_due_for_check(&self) -> bool {
        self.checked.elapsed() > RECHECK
    }

    /// Empties `held` into it. The whole body will have at least `expected` bytes.
    pub async fn append(mut self, held: &mut Vec<u8>, expected: u64) -> io::Result<Self> {
        let (turns, bytes) = (self.turns.clone(), std::mem::take(held));
        let appending = move || {
            self.stored.as_mut().ok_or_else(closed)?.append(&bytes, expected)?;
            Ok((self, bytes))
        };
        (self, *held) = turns.at_disk(appending).await?;
        held.clear();
        self.checked = Instant::now();
        Ok(self)
    }

    pub fn read_exact_at(&self, room: &mut [u8], offset: u64) -> io::Result<()> {
        self.stored.as_ref().ok_or_else(closed)?.file.read_exact_at(room, offset)
    }
}

fn closed() -> io::Error {
    io::Error::other("its file is closed")
}

/// The kernel frees a file's pages as it is closed, which takes tens of milliseconds for a large one.
impl Drop for Spool {
    fn drop(&mut self) {
        let (stored, turns) = (self.stored.take(), self.turns.clone());
        let close = move || {
            drop(stored);
            Ok(())
        };
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move { turns.at_disk(close).await });
        }
    }
}

impl Stored {
    /// Only what has come counts, so a length that is merely declared takes nothing from others.
    fn append(&mut self, bytes: &[u8], expected: u64) -> io::Result<()> {
        let (more, disk) = (bytes.len() as u64, fstatvfs(&self.file)?);
        let before = self.counted.taken.each_ref().map(|taken| taken.bytes.fetch_add(more, Relaxed));
        self.counted.length += more;
        // Some file systems do not know their size.
        if disk.f_blocks > 0 {
            check_share(before, disk.f_bavail.saturating_mul(disk.f_frsize), more, expected)?;
        }
        self.file.write_all(bytes)
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        for taken in &self.taken {
            taken.bytes.fetch_sub(self.length, Relaxed);
        }
    }
}

fn check_share(taken @ [_, all]: [u64; 2], free: u64, more: u64, expected: u64) -> io::Result<()> {
    let fits = |taken: u64, more: u64, free: u64, times: u64| {
        taken.saturating_add(more) <= free.saturating_sub(more).saturating_mul(times)
    };
    if !fits(0, expected, free.saturating_add(all), TIMES_FREE[0]) {
        Err(io::Error::other("it would leave too little of the state folder's disk for the record"))
    } else if !taken.into_iter().zip(TIMES_FREE).all(|(taken, times)| fits(taken, more, free, times)) {
        Err(io::Error::other("the bodies under way have their share of the state folder's disk"))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hoarder_leaves_an_eighth_and_any_number_of_them_a_sixteenth() {
        let mut all = 0;
        let hoards = [(); 3].map(|()| {
            let own = (0..).find(|&own| check_share([own, all + own], 6400 - all - own, 1, 1).is_err());
            all += own.unwrap();
            own.unwrap()
        });
        assert_eq!(hoards, [5600, 400, 0]);
    }
}
