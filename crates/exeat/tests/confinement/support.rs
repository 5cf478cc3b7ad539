//! The probe, and the comparison of what it can do inside and outside.

use std::path::PathBuf;
use std::process::Command;

use exeat_lab::{Account, Lab, Output, Running};
use serde_json::Value;

pub const EXEAT: &str = env!("CARGO_BIN_EXE_exeat");
pub const PROBE: &[&str] = &["python3", "-ISc", include_str!("probe.py")];
pub const NESTED: &[&str] = &["--allow-nested-sandbox"];
pub const BOTH_MODES: [&[&str]; 2] = [&[], NESTED];

/// Attempts for `probe.py`, each with the outcome that it must have.
pub type Table<'a> = &'a [(&'a str, &'a str)];

/// Made here, so that no scanner finds a key in the source.
pub fn key(name: &str) -> String {
    let tail: String = (0..24u8).map(|i| char::from(b'A' + (i * 7 + name.len() as u8) % 26)).collect();
    format!("{name}_9{tail}")
}

pub fn attempts<'a>(table: Table<'a>) -> Vec<&'a str> {
    table.iter().map(|&(attempt, _)| attempt).collect()
}

pub fn all<'a>(attempts: &'a [impl AsRef<str>], outcome: &'a str) -> Vec<(&'a str, &'a str)> {
    attempts.iter().map(|attempt| (attempt.as_ref(), outcome)).collect()
}

#[track_caller]
pub fn assert_outcomes(output: &Output, table: Table<'_>) {
    let text = output.success();
    assert_eq!(text.lines().count(), table.len(), "{text}");
    let wrong: Vec<_> = (table.iter().zip(text.lines()))
        .filter(|((_, expected), found)| expected != found)
        .map(|((attempt, expected), found)| format!("`{attempt}`: {found}, not {expected}"))
        .collect();
    assert!(wrong.is_empty(), "{}\n{}", wrong.join("\n"), output.stderr);
}

/// Returns what the run printed on standard error.
pub async fn inside(user: &Account, flags: &[&str], table: Table<'_>) -> String {
    println!("inside, with {flags:?}");
    let output = user.run(flags, PROBE).args(attempts(table)).await;
    assert_outcomes(&output, table);
    output.stderr
}

/// The control: every attempt succeeds.
pub async fn outside(user: &Account, table: Table<'_>) {
    println!("outside");
    let attempts = attempts(table);
    assert_outcomes(&user.bare(PROBE).args(&attempts).await, &all(&attempts, "ok"));
}

pub async fn shut(user: &Account, flags: &[&str], table: Table<'_>) -> String {
    let stderr = inside(user, flags, table).await;
    outside(user, table).await;
    stderr
}

/// A run that has started, and makes its attempts when it is told to finish.
pub async fn paused(user: &Account, flags: &[&str], table: Table<'_>) -> Running {
    let mut run = user.run(flags, PROBE).arg("wait").args(attempts(table)).spawn();
    assert_eq!(run.line().await, "waiting");
    run
}

/// Puts a new folder of the user's at `path`, in the lab's own mount namespace.
pub async fn mount_at(lab: &Lab, user: &Account, path: &str) -> PathBuf {
    let folder = lab.folder();
    user.own(&folder);
    lab.program("mount").args(["--no-mtab", "--bind"]).arg(folder).arg(path).await.success();
    path.into()
}

/// Call it before `sealed`, which clears `CI`.
pub fn landlock_covers_sockets() -> bool {
    let output = Command::new(PROBE[0]).args(&PROBE[1..]).arg("landlock").output().unwrap();
    let covers = String::from_utf8_lossy(&output.stdout).trim().parse().is_ok_and(|abi: u32| abi >= 9);
    if !covers {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "this test needs Landlock ABI 9");
        eprintln!("skipped: this test needs Landlock ABI 9");
    }
    covers
}

pub fn records(user: &Account, kind: &str) -> Vec<Value> {
    user.audit().into_iter().filter(|record| record["type"] == kind).collect()
}

/// Asserts the fields that `expected` names, and no others.
#[track_caller]
pub fn assert_fields(found: &Value, expected: &Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&found[name], value, "`{name}` in {found}");
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
