//! The CPU time and memory of a process together with its helpers.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

/// The unit of times in `/proc`, whatever the kernel's own tick.
const TICK: Duration = Duration::from_millis(10);

/// User and system time so far, with that of threads and children that have ended.
pub fn cpu(pid: u32) -> Result<Duration> {
    let mut ticks = 0;
    for pid in family(pid)? {
        // utime, stime, cutime and cstime.
        for field in stat(pid)?.iter().skip(11).take(4) {
            ticks += field.parse::<u32>()?;
        }
    }
    Ok(TICK * ticks)
}

/// To the nanosecond, but only of the threads that still run.
pub fn exact_cpu(pid: u32) -> Result<Duration> {
    let threads = fs::read_dir(format!("/proc/{pid}/task"))?;
    let stats = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    Ok(Duration::from_nanos(stats.filter_map(|stat| stat.split(' ').next()?.parse::<u64>().ok()).sum()))
}

/// Proportional set size in bytes, so that a library shared with a helper counts once.
pub fn memory(pid: u32) -> Result<u64> {
    let mut kibibytes = 0;
    for pid in family(pid)? {
        let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup"))?;
        let size = rollup.lines().find_map(|line| line.strip_prefix("Pss:")).context("no Pss")?;
        kibibytes += size.trim().trim_end_matches(" kB").parse::<u64>()?;
    }
    Ok(kibibytes * 1024)
}

/// The process and its children. No proxy has grandchildren.
fn family(pid: u32) -> Result<Vec<u32>> {
    let parent = pid.to_string();
    let all = fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let children = all.filter(|&other| stat(other).is_ok_and(|fields| fields.get(1) == Some(&parent)));
    Ok(children.chain([pid]).collect())
}

/// The fields of `/proc/PID/stat` from the state onward. The name before it may hold spaces.
fn stat(pid: u32) -> Result<Vec<String>> {
    let line = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let (_, fields) = line.rsplit_once(") ").context("no process name")?;
    Ok(fields.split(' ').map(str::to_owned).collect())
}
