//! What the tests of every client check.

use std::time::Duration;

use exeat_lab::*;

/// For a test that starts many programs, or a compiler.
pub const DEADLINE: Duration = Duration::from_secs(300);

pub fn key(prefix: &str) -> String {
    format!("{prefix}{}", "Zq7x".repeat(9))
}

/// Asserts success with no word from exeat, which would be a denial or a notice. Returns the output.
#[track_caller]
pub fn unnoticed(output: &Output) -> String {
    let text = output.success();
    assert!(!output.stderr.lines().any(|line| line.starts_with("exeat")), "{}", output.stderr);
    text
}

/// Asserts that a request for this path went through the gate, and not round it.
#[track_caller]
pub fn assert_recorded(user: &Account, path: &str) {
    let records = user.audit();
    let is_it = |record: &serde_json::Value| record["type"] == "decision" && record["path"] == path;
    assert!(records.iter().any(is_it), "no decision on {path} in {records:#?}");
}
