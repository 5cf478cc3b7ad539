//! The latest revocation that this machine knows of, to hold against a server that may have lost it. See `history.lua`.

use std::collections::HashMap;
use std::{fs, io};

use parking_lot::Mutex;

use crate::StateFolder;

/// A lineage, and its latest stamp. Zero is none.
pub(super) type Stamp = (String, u64);

pub(super) struct Witness {
    folder: StateFolder,
    /// By lineage, since a state folder may meet several stores.
    heard: Mutex<HashMap<String, Heard>>,
}

#[derive(Clone, Copy, Default)]
struct Heard {
    latest: u64,
    saved: u64,
}

impl Witness {
    pub fn new(folder: StateFolder) -> Self {
        Self { folder, heard: Mutex::default() }
    }

    pub fn hear(&self, (lineage, stamp): Stamp) {
        let mut heard = self.heard.lock();
        let Heard { latest, .. } = heard.entry(lineage).or_default();
        *latest = stamp.max(*latest);
    }

    /// What this process has heard, and what any has saved.
    pub fn stamps(&self, lineage: &str) -> impl Iterator<Item = u64> + use<> {
        let heard = self.heard.lock().get(lineage).map(|heard| heard.latest);
        let saved = self.saved(lineage).filter(|&saved| Some(saved) != heard);
        heard.into_iter().chain(saved).filter(|&stamp| stamp > 0)
    }

    /// It blocks if there is news.
    pub fn save(&self) -> io::Result<()> {
        let all = self.heard.lock().clone();
        for (lineage, Heard { latest, .. }) in all.into_iter().filter(|(_, heard)| heard.latest > heard.saved)
        {
            if self.saved(&lineage) < Some(latest) {
                self.folder.replace(
                    &self.folder.path().join(file(&lineage)),
                    0o600,
                    &format!("{latest}\n"),
                )?;
            }
            self.heard.lock().entry(lineage).or_default().saved = latest;
        }
        Ok(())
    }

    fn saved(&self, lineage: &str) -> Option<u64> {
        fs::read_to_string(self.folder.path().join(file(lineage))).ok()?.trim().parse().ok()
    }
}

/// The name is the server's word, and must not become a path.
fn file(lineage: &str) -> String {
    format!("store-{}.v1", lineage.replace(|c: char| !c.is_ascii_digit(), "-"))
}
