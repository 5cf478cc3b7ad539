//! A `commondir` file turns git to another folder's hooks and configuration, and an editor runs git
//! every few seconds. Only what exists can be made read-only, so while any run lasts, the repository has
//! one that names its own folder.

use std::fs::{self, File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const ITSELF: &str = "./\n";

/// Holds a shared lock, by which the last run to end knows that it is the last.
pub struct StandIn {
    path: PathBuf,
    file: File,
}

impl StandIn {
    /// `None` where the repository has a `commondir` of its own, or none can be made.
    pub fn place(path: &Path) -> Option<Self> {
        // Another run may remove it between our finding it and locking it.
        for _ in 0..3 {
            if path.symlink_metadata().is_err() {
                // git fails on an empty one, so it must appear whole.
                let mut whole = tempfile::NamedTempFile::new_in(path.parent()?).ok()?;
                whole.write_all(ITSELF.as_bytes()).ok()?;
                whole.as_file().set_permissions(Permissions::from_mode(0o644)).ok()?;
                let _ = whole.persist_noclobber(path);
            }
            let Some(file) = path
                .symlink_metadata()
                .is_ok_and(|found| found.is_file())
                .then(|| File::open(path).ok())
                .flatten()
            else {
                continue;
            };
            // Never waits: a program in another sandbox could hold the lock for ever.
            let _ = file.try_lock_shared();
            let mut text = String::new();
            (&file).take(16).read_to_string(&mut text).ok().filter(|_| text == ITSELF)?;
            if file.metadata().ok()?.nlink() > 0 {
                return Some(Self { path: path.into(), file });
            }
        }
        None
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        if self.file.try_lock().is_ok() {
            let _ = fs::remove_file(&self.path);
        }
    }
}
