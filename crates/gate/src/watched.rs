//! A value made from a file, and made again when the file changes.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Differs whenever the file was written or replaced, also through a link. `None` when it is gone.
type Stamp = Option<(u64, u64, i64, i64)>;

/// Requests that arrive together share one look at the file. No change and request after it fit in this.
const FRESH: Duration = Duration::from_micros(100);

pub(crate) struct Watched<T> {
    path: PathBuf,
    current: Mutex<Current<T>>,
}

struct Current<T> {
    value: T,
    /// `None` forces the next look to read the file.
    seen: Option<(Stamp, Instant)>,
}

impl<T: Clone> Watched<T> {
    pub fn new<E>(path: &Path, make: impl FnOnce(&Path) -> Result<T, E>) -> Result<Self, E> {
        // Taken first, so that a change during the read is seen next time.
        let seen = Some((stamp(path), Instant::now()));
        Ok(Self { path: path.into(), current: Mutex::new(Current { value: make(path)?, seen }) })
    }

    /// Looks at the file, which is what lets a change apply to the very next request.
    pub fn get(&self, remake: impl FnOnce(&Path, &T) -> T) -> T {
        let (now, mut current) = (Instant::now(), self.current.lock());
        if current.seen.is_none_or(|(_, when)| now.duration_since(when) >= FRESH) {
            let stamp = stamp(&self.path);
            if current.seen.replace((stamp, now)).is_none_or(|(before, _)| before != stamp) {
                current.value = remake(&self.path, &current.value);
            }
        }
        current.value.clone()
    }

    /// Makes the next `get` read the file, changed or not.
    pub fn invalidate(&self) {
        self.current.lock().seen = None;
    }
}

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}
