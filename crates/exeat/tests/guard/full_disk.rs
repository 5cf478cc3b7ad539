//! If the record cannot be written, nothing leaves; once it can, the gate goes on by itself.

use std::fs;

use exeat_lab::*;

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

#[test]
fn a_full_disk_stops_everything_until_there_is_room() {
    sealed(async |lab| {
        let origin = ok(lab.site("docs.example"));
        let gate = lab.gate(EXEAT, READER);
        fs::create_dir(gate.state()).unwrap();
        let mount =
            lab.program("mount").args(["--no-mtab", "-t", "tmpfs", "-o", "size=1m,mode=700", "tmpfs"]);
        mount.arg(gate.state()).await.success();
        let (mut gate, client) = with_session(gate).await;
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
