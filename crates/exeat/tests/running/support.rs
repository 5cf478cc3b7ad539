//! What several topics need.

use std::fs;

use exeat_lab::{Account, Origin, Running};
use serde_json::Value;

pub const EXEAT: &str = env!("CARGO_BIN_EXE_exeat");

/// Built here, so that no scanner finds a key in the source.
pub fn fake_key(prefix: &str, label: &str) -> String {
    format!("{prefix}{label}{}", "Zq7".repeat(12))
}

pub fn json_file(user: &Account, name: &str) -> Value {
    serde_json::from_str(&user.read(name)).unwrap()
}

/// The status and, if the gate itself answered, the category.
pub const VERDICT: &str = r"curl -s -o /dev/null -w '%{http_code} %header{exeat-category}\n'";

/// Has a running `sh` run a command that prints one line.
pub async fn ask(shell: &mut Running, command: &str) -> String {
    shell.send(command);
    shell.line().await.trim().to_owned()
}

#[track_caller]
pub fn last_header(origin: &Origin, name: &str) -> Option<String> {
    origin.last_request().header(name).map(String::from)
}

/// The command lines of all that lives in the lab, but for the test itself.
pub fn other_processes() -> Vec<String> {
    let names = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().file_name());
    let ids = names.filter_map(|name| name.to_str()?.parse::<u32>().ok()).filter(|&id| id != 1);
    let lines = ids.filter_map(|id| fs::read_to_string(format!("/proc/{id}/cmdline")).ok());
    lines.filter(|line| !line.is_empty()).collect()
}
