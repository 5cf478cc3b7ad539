//! The names in the audit folder: `CHAIN-NUMBER.jsonl`, and `CHAIN.checkpoint` beside them.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

pub fn log_path(folder: &Path, chain: &str, number: u32) -> PathBuf {
    folder.join(format!("{chain}-{number:06}.jsonl"))
}

pub fn checkpoint_path(folder: &Path, chain: &str) -> PathBuf {
    folder.join(format!("{chain}.checkpoint"))
}

/// Every chain that has left a file here, oldest first, with the numbers of its log files in order.
pub fn chains(folder: &Path) -> io::Result<BTreeMap<String, Vec<u32>>> {
    let mut chains = BTreeMap::<String, Vec<u32>>::new();
    for entry in folder.read_dir()? {
        let name = entry?.file_name();
        let name = name.to_string_lossy();
        let log = name.strip_suffix(".jsonl").and_then(|stem| stem.split_once('-'));
        if let Some((chain, Ok(number))) = log.map(|(chain, number)| (chain, number.parse())) {
            chains.entry(chain.into()).or_default().push(number);
        } else if let Some(chain) = name.strip_suffix(".checkpoint") {
            chains.entry(chain.into()).or_default();
        }
    }
    chains.values_mut().for_each(|numbers| numbers.sort_unstable());
    Ok(chains)
}
