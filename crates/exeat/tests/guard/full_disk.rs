//! If the record cannot be written, nothing leaves; once it can, the gate goes on by itself.

use std::fs;

use exeat_lab::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::task::JoinHandle;

use crate::support::*;

/// Reads a new name each time until the gate refuses, which must then be seen everywhere.
async fn assert_stops(lab: &Lab, gate: &Gate, client: &Client, origin: &Origin) {
    let (mut proxy, mut number) = (client.absolute().await, 0);
    let mut is_refused = async || {
        number += 1;
        let (host, dialled) = (format!("n{number}.example"), origin.connections().len());
        lab.dns.set(&host, [origin.address.ip()]);
        let reply = proxy.get(&format!("https://{host}/")).await;
        if reply.status == 200 {
            assert!(
                records(gate, "decision").iter().any(|record| record["host"] == *host),
                "{host} is unrecorded"
            );
            return false;
        }
        reply.denied(503, "unavailable");
        assert_eq!((lab.dns.lookups(&host), origin.connections().len()), (0, dialled));
        true
    };
    until("a refusal and a failing health check", async || {
        is_refused().await && client.get("/healthz").await.status == 503
    })
    .await;
    gate.wait_for_stderr("the record cannot be written").await;
    assert!(is_refused().await);
    client.post("https://docs.example/", "data").await.denied(403, "destination_not_allowed");
}

async fn assert_recovers(gate: &mut Gate, client: &Client) {
    // With no request to prompt it, since a load balancer sends none to an unhealthy gate.
    until("a good health check", async || client.get("/healthz").await.status == 200).await;
    client.get("https://docs.example/after").await.success();
    assert!(gate.stop(Signal::TERM).await.success());
    assert!(records(gate, "outcome").iter().any(|record| record["path"] == "/after"));
    gate.exeat(&["audit", "verify"]).await.success();
}

async fn start_on_disk_of(lab: &Lab, policy: &str, size: &str) -> (Gate, Client) {
    let gate = lab.gate(EXEAT, policy);
    fs::create_dir(gate.state()).unwrap();
    let mount =
        lab.program("mount").args(["--no-mtab", "-t", "tmpfs", "-o", &format!("size={size},mode=700")]);
    mount.arg("tmpfs").arg(gate.state()).await.success();
    with_session(gate).await
}

#[test]
fn a_full_disk_stops_everything_until_there_is_room() {
    sealed(async |lab| {
        let origin = ok(lab.site("docs.example"));
        let (mut gate, client) = start_on_disk_of(lab, READER, "1m").await;
        client.get("https://docs.example/before").await.success();

        let ballast = gate.state().join("ballast");
        assert!(fs::write(&ballast, vec![0; 2 << 20]).is_err());
        assert_stops(lab, &gate, &client, &origin).await;
        fs::remove_file(ballast).unwrap();
        assert_recovers(&mut gate, &client).await;
    });
}

#[test]
fn a_file_size_limit_stops_everything_until_it_is_lifted() {
    sealed(async |lab| {
        let origin = ok(lab.site("docs.example"));
        let (mut gate, client) = start(lab, READER).await;
        client.get("https://docs.example/before").await.success();
        let pid = gate.pid().to_string();
        let limit = |size: &str| lab.program("prlimit").args(["--pid", &pid, &format!("--fsize={size}:")]);

        // It falls inside a line, so that a write is left half done.
        let size = gate.audit_files()[0].metadata().unwrap().len() + 50;
        limit(&size.to_string()).await.success();
        assert_stops(lab, &gate, &client, &origin).await;
        limit("unlimited").await.success();
        assert_recovers(&mut gate, &client).await;
    });
}

const UPLOADER: &str =
    "{agents: {bot: {integrations: [files]}}, integrations: {files: {hosts: [files.example]}}}";
const FILES: &str = "https://files.example/";

fn free_mebibytes(gate: &Gate) -> usize {
    let disk = rustix::fs::statvfs(gate.state()).unwrap();
    (disk.f_bavail * disk.f_frsize) as usize / MIB
}

/// An upload that has sent so much and does not end, and its answer.
async fn begin_upload(client: &Client, mebibytes: usize) -> (Feed, JoinHandle<Reply>) {
    let ((feed, body), mut connection) = (channel(), client.h1("files.example").await);
    let reply = tokio::spawn(async move { connection.request("PUT", "/").streaming_body(body).await });
    feed.send(vec![b' '; mebibytes * MIB]).await;
    (feed, reply)
}

#[test]
fn one_sessions_bodies_leave_room_for_the_record_and_for_anothers() {
    sealed(async |lab| {
        let origin = ok(lab.site("files.example"));
        let (mut gate, hoarder) = start_on_disk_of(lab, UPLOADER, "64m").await;
        let (held, _unanswered) = begin_upload(&hoarder, 52).await;
        eventually("the body to be on the disk", || free_mebibytes(&gate) < 13).await;
        for _ in 0..3 {
            let (_feed, reply) = begin_upload(&hoarder, 8).await;
            let reply = soon("a refusal", reply).await.unwrap();
            reply.denied(503, "unavailable");
        }
        gate.session("bot").await.post(FILES, vec![b' '; 3 * MIB]).await.success();

        drop(held);
        eventually("the room to come back", || free_mebibytes(&gate) > 60).await;
        hoarder.post(FILES, vec![b' '; 54 * MIB]).await.success();
        hoarder.post(FILES, vec![b' '; 58 * MIB]).await.denied(503, "unavailable");
        let decisions = records(&gate, "decision");
        let count = |words| {
            decisions
                .iter()
                .filter(|line| line["reason"].as_str().is_some_and(|it| it.contains(words)))
                .count()
        };
        assert_eq!(["share of the state folder's disk", "would leave too little"].map(count), [3, 1]);
        assert_eq!(origin.requests().len(), 3);
        assert!(gate.stop(Signal::TERM).await.success());
        assert!(!gate.stderr().contains("cannot be written"), "{}", gate.stderr());
    });
}

#[test]
fn a_body_that_drips_in_gives_way_when_the_disk_fills_by_other_means() {
    sealed(async |lab| {
        let (gate, client) = start_on_disk_of(lab, UPLOADER, "32m").await;
        let (feed, reply) = begin_upload(&client, 24).await;
        eventually("the body to be on the disk", || free_mebibytes(&gate) < 9).await;
        fs::write(gate.state().join("ballast"), vec![0; 6 * MIB]).unwrap();
        until("a refusal", async || !feed.send(" ").await || reply.is_finished()).await;
        reply.await.unwrap().denied(503, "unavailable");
        eventually("the room to come back", || free_mebibytes(&gate) > 20).await;
    });
}

#[test]
fn a_flood_from_callers_with_no_session_is_counted_and_not_written() {
    const BATCH: usize = 200;
    sealed(async |lab| {
        let (gate, client) = start(lab, READER).await;
        let request =
            "GET http://docs.example/ HTTP/1.1\r\nHost: docs.example\r\nProxy-Authorization: none\r\n\r\n";
        let (mut stream, mut sent, mut answers) = (client.raw().await, 0, String::new());
        let mut ask = async |count: usize| {
            stream.write_all(request.repeat(count).as_bytes()).await.unwrap();
            let mut buffer = vec![0; MIB];
            answers.clear();
            while answers.matches("HTTP/1.1 407").count() < count {
                let length = stream.read(&mut buffer).await.unwrap();
                assert_ne!(length, 0);
                answers += &String::from_utf8_lossy(&buffer[..length]);
            }
            sent += count;
            (sent, answers.contains(r#""event":null"#))
        };
        while !ask(BATCH).await.1 {}
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        let ((sent, _), lines) = (ask(1).await, records(&gate, "decision"));
        let left_out: u64 = lines.iter().filter_map(|line| line["left_out"].as_u64()).sum();
        assert!(lines.len() > 10_000 && left_out > 0);
        assert_eq!(lines.len() + left_out as usize, sent);
        client.post("https://docs.example/own", "data").await.denied(403, "destination_not_allowed");
        gate.wait_for_record(|record| record["path"] == "/own").await;
    });
}
