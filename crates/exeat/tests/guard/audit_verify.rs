//! `exeat audit verify` catches tampering, and accepts what a crash leaves.

use std::fs;
use std::path::{Path, PathBuf};

use aws_lc_rs::digest::{SHA256, digest};
use exeat_lab::*;

use crate::support::*;

/// A copy of an audit folder, whose chains have several files each.
struct Copy(PathBuf);

/// The first two were closed, and the last was killed after a checkpoint.
const OLDEST: usize = 0;
const CLOSED: usize = 1;
const CRASHED: usize = 2;

impl Copy {
    fn named(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
        let mut paths: Vec<_> = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.retain(|path| is_wanted(path.file_name().unwrap().to_str().unwrap()));
        paths.sort();
        paths
    }

    fn checkpoint(&self, chain: usize) -> PathBuf {
        self.named(|name| name.ends_with(".checkpoint")).remove(chain)
    }

    fn files(&self, chain: usize) -> Vec<PathBuf> {
        let checkpoint = self.checkpoint(chain);
        let stem = checkpoint.file_stem().unwrap().to_str().unwrap();
        self.named(|name| name.starts_with(stem) && name.ends_with(".jsonl"))
    }

    /// Changes a chain's lines, which keep their newlines. The last file takes up any difference.
    fn edit(&self, chain: usize, change: impl FnOnce(&mut Vec<String>)) {
        let files = self.files(chain);
        let texts: Vec<_> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        let mut lines = texts.concat().split_inclusive('\n').map(String::from).collect();
        change(&mut lines);
        let mut lines = lines.into_iter();
        for (file, text) in files.iter().zip(texts) {
            let count = if Some(file) == files.last() { usize::MAX } else { text.lines().count() };
            fs::write(file, lines.by_ref().take(count).collect::<String>()).unwrap();
        }
    }

    fn remove_chain(&self, chain: usize) {
        self.files(chain).into_iter().chain([self.checkpoint(chain)]).for_each(remove);
    }
}

fn remove(path: impl AsRef<Path>) {
    fs::remove_file(path).unwrap();
}

fn falsify(lines: &mut [String]) {
    let line = lines.iter_mut().find(|line| line.contains("\"block\"")).unwrap();
    *line = line.replace("\"block\"", "\"allow\"");
}

/// All that someone without the signing key can do to mend a chain.
fn rehash(lines: &mut [String]) {
    let mut hash = "0".repeat(64);
    for line in lines {
        let content = line.rsplit_once(",\"hash\":").unwrap().0;
        hash = const_hex::encode(digest(&SHA256, format!("{hash}{content}").as_bytes()));
        *line = format!("{content},\"hash\":\"{hash}\"}}\n");
    }
}

fn append_forgery(lines: &mut Vec<String>) {
    lines.push(lines.iter().find(|line| line.contains("\"block\"")).unwrap().clone());
    rehash(lines);
}

async fn three_chains(lab: &Lab) -> Gate {
    let (mut gate, client) = start(lab, &format!("{READER}limits: {{audit_file: 2KiB}}")).await;
    for chain in [OLDEST, CLOSED, CRASHED] {
        for _ in 0..12 {
            client.post("http://docs.example/", "data").await.denied(403, "destination_not_allowed");
        }
        if chain != CRASHED {
            gate.restart().await;
        }
    }
    until("a checkpoint of every line", async || {
        let verdicts = gate.exeat(&["audit", "verify", "--json"]).await.json_lines();
        verdicts[CRASHED]["sound"]["unsigned"] == 0
    })
    .await;
    gate.stop(Signal::KILL).await;
    gate
}

type Change = (&'static str, fn(&Copy));

async fn assert_verdicts(lab: &Lab, status: i32, changes: &[Change]) {
    let (gate, mut wrong) = (three_chains(lab).await, Vec::new());
    for (name, change) in changes {
        let state = lab.folder();
        lab.program("cp").arg("-a").arg(gate.state().join(".")).arg(&state).await.success();
        change(&Copy(state.join("audit")));
        let output = lab.program(EXEAT).args(["audit", "verify", "--state"]).arg(&state).await;
        if output.status.code() != Some(status) {
            wrong.push(format!("{name}: {}\n{}{}", output.status, output.text(), output.stderr));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_untouched_record_and_a_crashs_half_line_are_sound() {
    let changes: &[Change] = &[
        ("nothing", |_| {}),
        ("the same hashes, so these tests forge properly", |copy| copy.edit(CLOSED, |lines| rehash(lines))),
        ("half a line", |copy| copy.edit(CRASHED, |lines| lines.push("{\"seq\":99,\"ti".into()))),
    ];
    sealed(async |lab| assert_verdicts(lab, 0, changes).await);
}

#[test]
fn a_changed_line_is_caught() {
    let changes: &[Change] = &[
        ("edited", |copy| copy.edit(CLOSED, |lines| falsify(lines))),
        ("edited after a crash", |copy| copy.edit(CRASHED, |lines| falsify(lines))),
        ("removed", |copy| copy.edit(CLOSED, |lines| drop(lines.remove(2)))),
        ("the first removed", |copy| copy.edit(CLOSED, |lines| drop(lines.remove(0)))),
        ("reordered", |copy| copy.edit(CLOSED, |lines| lines.swap(1, 2))),
        ("repeated", |copy| copy.edit(CLOSED, |lines| lines.insert(2, lines[2].clone()))),
        ("appended and hashed", |copy| copy.edit(CLOSED, append_forgery)),
        ("edited and hashed again", |copy| {
            copy.edit(CRASHED, |lines| {
                falsify(lines);
                rehash(lines);
            });
        }),
        ("edited and hashed again, with the checkpoints disguised", |copy| {
            copy.edit(CRASHED, |lines| {
                falsify(lines);
                lines.iter_mut().for_each(|line| *line = line.replace("\"checkpoint\"", "\"outcome\""));
                rehash(lines);
            });
        }),
    ];
    sealed(async |lab| assert_verdicts(lab, 1, changes).await);
}

#[test]
fn a_cut_tail_or_a_removed_file_is_caught() {
    let changes: &[Change] = &[
        ("the last line", |copy| copy.edit(CLOSED, |lines| drop(lines.pop()))),
        ("the tail after a crash", |copy| copy.edit(CRASHED, |lines| lines.truncate(5))),
        ("half of a signed line", |copy| copy.edit(CRASHED, |lines| lines.last_mut().unwrap().truncate(20))),
        ("the first file", |copy| remove(&copy.files(CLOSED)[0])),
        ("a middle file", |copy| remove(&copy.files(CLOSED)[1])),
        ("the last file", |copy| remove(copy.files(CRASHED).last().unwrap())),
        ("every file of a chain", |copy| copy.files(CRASHED).iter().for_each(remove)),
        ("the checkpoint file", |copy| remove(copy.checkpoint(CRASHED))),
        ("another chain's checkpoint file", |copy| {
            fs::copy(copy.checkpoint(OLDEST), copy.checkpoint(CLOSED)).unwrap();
        }),
        ("the oldest chain", |copy| copy.remove_chain(OLDEST)),
        ("a middle chain", |copy| copy.remove_chain(CLOSED)),
        ("everything", |copy| copy.named(|_| true).iter().for_each(remove)),
    ];
    sealed(async |lab| assert_verdicts(lab, 1, changes).await);
}

#[test]
fn a_closed_chain_cannot_end_in_a_line_without_its_newline() {
    let forge: fn(&Copy) = |copy| {
        copy.edit(CLOSED, |lines| {
            append_forgery(lines);
            lines.last_mut().unwrap().pop();
        });
    };
    sealed(async |lab| assert_verdicts(lab, 1, &[("a whole record, appended", forge)]).await);
}

#[test]
fn the_verdict_names_the_line_and_depends_on_the_key() {
    sealed(async |lab| {
        let gate = three_chains(lab).await;
        let other = lab.gate(EXEAT, READER).start().await;
        let with_key = |key: PathBuf| gate.exeat(&["audit", "verify"]).arg("--key").arg(key);
        with_key(gate.state().join("audit.pub")).await.success();
        with_key(other.state().join("audit.pub")).await.exits(1);

        let copy = Copy(gate.state().join("audit"));
        copy.edit(CLOSED, |lines| lines[2] = lines[2].replace("\"time\":\"2", "\"time\":\"1"));
        let verdict = gate.exeat(&["audit", "verify"]).await.exits(1);
        assert!(verdict.contains(&format!("{}:3:", copy.files(CLOSED)[0].display())), "{verdict}");
    });
}

#[test]
fn a_log_file_that_no_gate_named_is_caught() {
    fn plant(copy: &Copy, number: &str) {
        let first = copy.files(CLOSED).remove(0);
        fs::copy(&first, first.to_str().unwrap().replace("000001.jsonl", number)).unwrap();
    }
    let changes: &[Change] = &[
        ("file zero", |copy| plant(copy, "000000.jsonl")),
        ("a short number", |copy| plant(copy, "1.jsonl")),
    ];
    sealed(async |lab| assert_verdicts(lab, 1, changes).await);
}
