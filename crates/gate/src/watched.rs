//! A value made from a file, and made again when the file changes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

/// Differs whenever the file was written or replaced, also through a link. `None` when it is gone.
type Stamp = Option<(u64, u64, i64, i64)>;

pub(crate) struct Watched<T> {
    path: PathBuf,
    current: Mutex<(Stamp, T)>,
}

impl<T: Clone> Watched<T> {
    pub fn new<E>(path: &Path, make: impl FnOnce(&Path) -> Result<T, E>) -> Result<Self, E> {
        // Taken first, so that a change during the read is seen next time.
        let stamp = stamp(path);
        Ok(Self { path: path.into(), current: Mutex::new((stamp, make(path)?)) })
    }

    /// Costs one `stat`, which is what lets a change apply to the very next request.
    pub fn get(&self, remake: impl FnOnce(&Path, &T) -> T) -> T {
        let stamp = stamp(&self.path);
        let mut current = self.current.lock();
        if current.0 != stamp {
            *current = (stamp, remake(&self.path, &current.1));
        }
        current.1.clone()
    }

    /// Makes the next `get` read the file, changed or not.
    pub fn invalidate(&self) {
        self.current.lock().0 = Some(Default::default());
    }
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}
