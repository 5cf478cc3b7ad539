//! The limits on the record, in running processes. The audit crate tests the pruning itself.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use exeat_lab::*;
use serde_json::Value;

use crate::support::*;

/// What `verify` says was pruned. It must pass whenever it is asked.
async fn pruned(gate: &Gate) -> Value {
    let verdicts = gate.exeat(&["audit", "verify", "--json"]).await;
    verdicts.success();
    verdicts.json_lines().pop().unwrap()["pruned"].take()
}

#[test]
fn a_busy_folder_stays_small_and_sound_through_kills() {
    sealed(async |lab| {
        let limits = "limits: {audit_file: 2KiB, audit_size: 48KiB, audit_min_age: 0s}";
        let (mut gate, client) = start(lab, &format!("{READER}{limits}")).await;
        let (mut follow, output) =
            (gate.exeat(&["audit", "show", "--follow"]).into_command(), gate.path("followed"));
        let mut follower = follow.stdout(File::create(&output).unwrap()).spawn().unwrap();
        for chains in [2, 4] {
            until("old chains to go", async || {
                for _ in 0..10 {
                    client.post("http://docs.example/", "data").await.denied(403, "destination_not_allowed");
                }
                gate.exeat(&["fetch", "-d", "data", "https://docs.example/"]).await.exits(1);
                pruned(&gate).await["whole_chains"].as_u64() >= Some(chains)
            })
            .await;
            gate.stop(Signal::KILL).await;
            gate.try_start().await.unwrap();
        }
        client.post("http://docs.example/last", "data").await;
        eventually("the last line", || fs::read_to_string(&output).unwrap().contains("/last")).await;
        eventually("the limit", || gate.audit_files().len() <= 12).await;
        follower.kill().unwrap();
        follower.wait().unwrap();

        assert!(gate.stop(Signal::TERM).await.success());
        assert!(gate.exeat(&["audit", "verify"]).await.success().contains("\npruned  "));
        // All that is left of a killed chain may be unsigned, so this is the first file of the closed one.
        let files = gate.audit_files();
        let chain = |file: &std::path::Path| file.file_name().unwrap().as_encoded_bytes()[..16].to_vec();
        let closed = chain(files.last().unwrap());
        fs::remove_file(files.iter().find(|file| chain(file) == closed).unwrap()).unwrap();
        gate.exeat(&["audit", "verify"]).await.exits(1);
    });
}

#[test]
fn a_quiet_gate_lets_go_of_lines_and_evidence_by_age() {
    sealed(async |lab| {
        let public =
            lab.program(EXEAT).args(["audit", "keygen"]).arg(lab.folder().join("key")).await.success();
        let (gate, client) =
            start(lab, &format!("{READER}evidence: {public}limits: {{audit_age: 1s}}")).await;
        client.post("http://docs.example/", "data").await;
        until("both to go", async || {
            let pruned = pruned(&gate).await;
            pruned["evidence_until"].is_string() && gate.exeat(&["audit", "show"]).await.success().is_empty()
        })
        .await;
        assert_eq!(gate.state().join("audit/evidence").read_dir().unwrap().count(), 0);
    });
}

#[test]
fn short_commands_take_a_turn_each_hour() {
    sealed(async |lab| {
        let gate = lab.gate(EXEAT, &format!("{READER}limits: {{audit_age: 1ms}}"));
        let fetch = async || gate.exeat(&["fetch", "-d", "data", "https://docs.example/"]).await.exits(1);
        fetch().await;
        let ledger = File::open(gate.state().join("audit/pruned.json")).unwrap();
        ledger.set_modified(SystemTime::now() - Duration::from_hours(2)).unwrap();
        fetch().await;
        assert_eq!(pruned(&gate).await["whole_chains"], 1);
    });
}
