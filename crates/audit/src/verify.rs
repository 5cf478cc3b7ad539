//! Proving that a chain is as it was written.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::checkpoint::{Claim, Latest, Role};
use crate::line::{self, Hash};
use crate::{FORMAT_VERSION, Kind, PublicKey, files};

#[derive(Debug, Serialize)]
pub struct Sound {
    pub lines: u64,
    /// Lines after the last checkpoint. They are chained, but their loss would not show.
    pub unsigned: u64,
    /// The process ended in good order.
    pub closed: bool,
    /// The last line is half written, as a crash leaves it.
    pub torn: bool,
}

#[derive(Debug, Serialize)]
pub struct Broken {
    pub path: PathBuf,
    pub line: Option<u64>,
    pub problem: String,
}

/// The verdict on each chain in `folder`, oldest first.
pub fn verify(folder: &Path, key: &PublicKey) -> io::Result<Vec<(String, Result<Sound, Broken>)>> {
    // Checkpoints first: a running gate only ever adds to what they cover.
    let checkpoints: BTreeMap<_, _> = files::chains(folder)?
        .into_keys()
        .map(|chain| (chain.clone(), Latest::read(folder, &chain)))
        .collect();
    let chains = files::chains(folder)?;
    let verdicts = checkpoints.into_iter().map(|(chain, latest)| {
        let verdict = check_latest(latest, key, &chain)
            .map_err(|problem| Broken { path: files::checkpoint_path(folder, &chain), line: None, problem })
            .and_then(|latest| {
                let walk = Walk {
                    chain: &chain,
                    key,
                    chains: &chains,
                    latest,
                    seq: 0,
                    hash: line::BEFORE_FIRST,
                    torn: false,
                };
                walk.run(folder)
            });
        (chain, verdict)
    });
    Ok(verdicts.collect())
}

fn check_latest(latest: io::Result<Latest>, key: &PublicKey, chain: &str) -> Result<Latest, String> {
    match latest {
        Err(error) => Err(format!("the checkpoint cannot be read: {error}")),
        Ok(Latest { version, .. }) if version != FORMAT_VERSION => {
            Err(format!("format version {version} is unknown"))
        }
        Ok(latest) if latest.is_signed_by(key, chain) => Ok(latest),
        Ok(_) => Err("the checkpoint is not signed with this key".into()),
    }
}

struct Walk<'a> {
    chain: &'a str,
    key: &'a PublicKey,
    chains: &'a BTreeMap<String, Vec<u32>>,
    latest: Latest,
    seq: u64,
    hash: Hash,
    torn: bool,
}

#[derive(Deserialize)]
struct Links {
    #[serde(rename = "type")]
    kind: Kind,
    signature: Option<String>,
    earlier_chain: Option<String>,
}

impl Walk<'_> {
    fn run(mut self, folder: &Path) -> Result<Sound, Broken> {
        let numbers = self.chains.get(self.chain).map_or(&[][..], Vec::as_slice);
        if numbers.contains(&files::STRAY) {
            let problem = format!("a log file of {} is not one that the gate made", self.chain);
            return Err(Broken { path: folder.into(), line: None, problem });
        }
        let last_file = numbers.last().copied().unwrap_or(0);
        for number in 1..=last_file {
            let path = files::log_path(folder, self.chain, number);
            self.file(&path).map_err(|(line, problem)| Broken { path, line, problem })?;
        }
        let Some(unsigned) = self.seq.checked_sub(self.latest.seq) else {
            let problem =
                format!("the tail is cut: {} lines were signed and {} remain", self.latest.seq, self.seq);
            return Err(Broken {
                path: files::log_path(folder, self.chain, last_file.max(1)),
                line: None,
                problem,
            });
        };
        Ok(Sound { lines: self.seq, unsigned, closed: self.latest.closed, torn: self.torn })
    }

    fn file(&mut self, path: &Path) -> Result<(), (Option<u64>, String)> {
        let unreadable = |error: io::Error| (None, format!("the file cannot be read: {error}"));
        let mut reader = BufReader::with_capacity(1 << 16, File::open(path).map_err(unreadable)?);
        let mut line = Vec::new();
        for number in 1.. {
            line.clear();
            if reader.read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
                break;
            }
            self.line(&line).map_err(|problem| (Some(number), problem))?;
        }
        Ok(())
    }

    fn line(&mut self, line: &[u8]) -> Result<(), String> {
        if self.torn {
            return Err("the file before this one ends in half a line".into());
        }
        // Other readers would take a whole record for one, newline or not.
        if !line.ends_with(b"\n") && serde_json::from_slice::<IgnoredAny>(line).is_err() {
            self.torn = true;
            return Ok(());
        }
        let hash = line::follow(&self.hash, line)
            .ok_or("this line was edited or moved, or one before it was removed")?;
        let links: Links = serde_json::from_slice(line).map_err(|error| format!("not a record: {error}"))?;
        let claim =
            Claim { role: Role::Line, chain: self.chain, seq: self.seq, hash: line::text(&self.hash) };
        if links.kind == Kind::Checkpoint && !self.key.signed(&claim, &links.signature.unwrap_or_default()) {
            return Err("the lines up to this checkpoint are not those that it signed".into());
        }
        if let Some(earlier) = links.earlier_chain.filter(|earlier| !self.chains.contains_key(earlier)) {
            return Err(format!("the chain before this one, {}, is missing", earlier.escape_debug()));
        }
        (self.seq, self.hash) = (self.seq + 1, hash);
        if self.seq == self.latest.seq && line::text(&hash) != self.latest.hash {
            return Err("the lines up to here are not those that the last checkpoint signed".into());
        }
        if self.seq > self.latest.seq && self.latest.closed {
            return Err("this line was added after the chain was closed".into());
        }
        Ok(())
    }
}
