//! What `/proc` says about a process.

use std::fs;

/// Resident memory now, in bytes.
pub fn memory(pid: u32) -> u64 {
    kibibytes(pid, "VmRSS:") * 1024
}

/// The most resident memory it has had, in bytes.
pub fn peak_memory(pid: u32) -> u64 {
    kibibytes(pid, "VmHWM:") * 1024
}

fn kibibytes(pid: u32, field: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{pid}/status")).expect("a running process");
    let value = text.lines().find_map(|line| line.strip_prefix(field)).expect("a running process");
    value.trim().trim_end_matches(" kB").parse().unwrap()
}
