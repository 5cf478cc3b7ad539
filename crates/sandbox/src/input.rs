//! A file as standard input. Through the caller's own descriptor its mode could be changed and, without
//! Landlock, its content, so the program gets another.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;

pub struct Input {
    original: File,
    copy: File,
    start: u64,
}

impl Input {
    /// Call it when the mounts are read-only, and before any is covered.
    pub fn reopen() -> io::Result<Self> {
        let mut original = File::from(rustix::stdio::stdin().try_clone_to_owned()?);
        let found =
            Some(original.metadata()?).filter(fs::Metadata::is_file).ok_or(ErrorKind::InvalidInput)?;
        let mut copy = File::open(fs::read_link("/proc/self/fd/0")?)?;
        let start = copy.seek(SeekFrom::Start(original.stream_position()?))?;
        let is_same =
            copy.metadata().is_ok_and(|other| (other.dev(), other.ino()) == (found.dev(), found.ino()));
        is_same.then_some(Self { original, copy, start }).ok_or(ErrorKind::NotFound.into())
    }

    pub fn lend(&self) -> io::Result<()> {
        Ok(rustix::stdio::dup2_stdin(&self.copy)?)
    }

    /// The caller reads on from where the program stopped. One that has read on meanwhile must not be sent back.
    pub fn take_back(mut self) {
        if self.original.stream_position().is_ok_and(|offset| offset == self.start)
            && let Ok(offset) = self.copy.stream_position()
            && offset != self.start
        {
            let _ = self.original.seek(SeekFrom::Start(offset));
        }
    }
}
