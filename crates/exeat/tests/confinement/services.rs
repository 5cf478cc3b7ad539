//! Services that the policy names: private, on localhost, and plain TCP.

use std::net::IpAddr;

use exeat_lab::*;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::support::*;

fn policy(binding: &str, settings: &str) -> String {
    format!("agents: {{bot: {{integrations: [\"{binding}\"]}}}}\nintegrations: {{own: {{{settings}}}}}")
}

const DATABASE: &str = r#"hosts: ["tcp://db.shop.example:5432"]"#;

/// It speaks first, as SSH does, and answers once the client has finished.
fn database(lab: &Lab, address: IpAddr, port: u16) -> Origin {
    lab.origin(address).plain().port(port).serve_raw(async |mut stream| {
        let mut asked = Vec::new();
        let _ = stream.write_all(b"hello ").await;
        let _ = stream.read_to_end(&mut asked).await;
        let _ = stream.write_all(&asked).await;
    })
}

#[track_caller]
fn assert_counted(audit: &[Value], host: &str) {
    let of = |kind: &str| audit.iter().find(|record| record["type"] == kind).unwrap();
    let decision =
        json!({"action": "allow", "scheme": "tcp", "host": host, "port": 5432, "integration": "own"});
    assert_fields(of("decision"), &decision);
    assert_has(of("decision")["rule"].as_str().unwrap(), "uninspected");
    assert_fields(of("outcome"), &json!({"request_bytes": 4, "response_bytes": 10, "category": null}));
}

#[test]
fn a_private_service_is_reached_with_its_key_at_its_own_port_only() {
    sealed(async |lab| {
        let site = |port| lab.origin(PRIVATE[0]).host("orders.corp.example").port(port);
        let [orders, other] = [8443, 443].map(|port| site(port).serve(async |_| text("ok")));
        let settings = r#"hosts: ["orders.corp.example:8443"], private_addresses: [10.20.0.0/16], credential: {env: KEY}"#;
        for user in lab.accounts(EXEAT) {
            let user = user.policy(&policy("own", settings)).env("KEY", key("orders"));
            let table = [
                ("sh curl -fsS https://orders.corp.example:8443/", "ok"),
                ("sh curl -fsS https://orders.corp.example/", "failed"),
                (&format!("tcp {}", orders.address), "ECONNREFUSED"),
            ];
            inside(&user, &[], &table).await;
            let expected = format!("Bearer {}", key("orders"));
            assert_eq!(orders.last_request().header("authorization"), Some(&*expected));
        }
        assert_eq!((orders.requests().len(), other.connections().len()), (2, 0));
    });
}

#[test]
fn a_service_on_the_machines_localhost_is_reached_through_the_gate() {
    sealed(async |lab| {
        let [model, other] =
            [11434, 11435].map(|port| lab.origin(LOOPBACK).plain().port(port).serve(async |_| text("ok")));
        for host in ["localhost", "127.0.0.1"] {
            let settings = format!(
                r#"hosts: ["http://{host}:11434"], private_addresses: [127.0.0.1, "::1"], methods: [GET]"#
            );
            for user in lab.accounts(EXEAT) {
                let user = user.policy(&policy("own", &settings));
                let table = [
                    (&*format!("sh curl -fsS http://{host}:11434/"), "ok"),
                    (&format!("sh curl -fsS -X DELETE http://{host}:11434/"), "failed"),
                    (&format!("tcp {host}:11435"), "ECONNREFUSED"),
                ];
                inside(&user, &[], &table).await;
                let actions: Vec<_> =
                    records(&user, "decision").iter().map(|it| it["action"].clone()).collect();
                assert_eq!(actions, ["allow", "block"]);
            }
        }
        assert_eq!((model.requests().len(), other.connections().len()), (4, 0));
    });
}

#[test]
fn a_tcp_service_is_relayed_counted_and_recorded_as_uninspected() {
    sealed(async |lab| {
        lab.dns.set("db.shop.example", [PUBLIC[0]]);
        let private = PRIVATE[0].to_string();
        for (host, address, extra) in [
            ("db.shop.example", PUBLIC[0], ""),
            (&private, PRIVATE[0], "private_addresses: [10.20.0.0/16]"),
            ("localhost", LOOPBACK, "private_addresses: [127.0.0.1, '::1']"),
        ] {
            database(lab, address, 5432);
            let neighbour = database(lab, address, 5433);
            for user in lab.accounts(EXEAT) {
                let user = user.policy(&policy("own", &format!(r#"hosts: ["tcp://{host}:5432"], {extra}"#)));
                let [own, other] = [5432, 5433].map(|port| format!("ask {host}:{port}"));
                inside(&user, &[], &[(&own, "hello ping"), (&other, "ECONNREFUSED")]).await;
                assert_counted(&user.audit(), host);
            }
            assert_eq!(neighbour.connections(), []);
        }
    });
}

#[test]
fn a_public_tcp_service_may_not_resolve_to_a_private_address() {
    sealed(async |lab| {
        lab.dns.set("db.shop.example", [PRIVATE[0]]);
        let server = database(lab, PRIVATE[0], 5432);
        for user in lab.accounts(EXEAT) {
            let user = user.policy(&policy("own", DATABASE));
            let output = user.run(&[], PROBE).arg("ask db.shop.example:5432").await;
            assert!(!output.success().contains("hello"));
            assert_has(&output.stderr, "resolution_failed");
        }
        assert_eq!(server.connections(), []);
    });
}

#[test]
fn a_binding_for_reads_has_no_tcp_service() {
    sealed(async |lab| {
        lab.dns.set("db.shop.example", [PUBLIC[0]]);
        let server = database(lab, PUBLIC[0], 5432);
        for user in lab.accounts(EXEAT) {
            let user = user.policy(&policy("own:read", DATABASE));
            // Its server speaks first, so the client must not be left waiting.
            let stderr = inside(&user, &[], &[("tcp db.shop.example:5432", "ECONNREFUSED")]).await;
            assert_has(&stderr, "tcp://db.shop.example:5432");
        }
        let gate = lab.gate(EXEAT, &policy("own:read", DATABASE)).start().await;
        let mut tunnel = gate.session("bot").await.tunnel("db.shop.example:5432").await.unwrap();
        tunnel.write_all(b"ping\r\n\r\n").await.unwrap();
        gate.wait_for_record(|record| record["action"] == "block").await;
        assert_eq!(server.connections(), []);
    });
}

#[test]
fn under_serve_a_tcp_service_is_reached_by_connect() {
    sealed(async |lab| {
        lab.dns.set("db.shop.example", [PUBLIC[0]]);
        database(lab, PUBLIC[0], 5432);
        let gate = lab.gate(EXEAT, &policy("own", DATABASE)).start().await;
        let mut tunnel = gate.session("bot").await.tunnel("db.shop.example:5432").await.unwrap();
        let mut answer = String::new();
        tunnel.write_all(b"ping").await.unwrap();
        tunnel.shutdown().await.unwrap();
        soon("the answer", tunnel.read_to_string(&mut answer)).await.unwrap();

        assert_eq!(answer, "hello ping");
        gate.wait_for_record(|record| record["type"] == "outcome").await;
        assert_counted(&gate.audit(), "db.shop.example");
    });
}

#[test]
fn a_tcp_service_that_is_too_wide_or_has_http_settings_is_a_policy_error() {
    sealed(async |lab| {
        for (settings, cause) in [
            (r#"hosts: ["tcp://*.shop.example:5432"]"#, "needs an exact host"),
            (r#"hosts: ["tcp://db.shop.example"]"#, "needs a port"),
            (r#"hosts: ["tcp://db.shop.example:443"]"#, "not 80 or 443"),
            (r#"hosts: ["tcp://10.20.1.5:5432"]"#, "private_addresses"),
            (r#"hosts: ["udp://db.shop.example:5432"]"#, "none of https, http and tcp"),
            (&format!("{DATABASE}, methods: [GET]"), "cannot see into a TCP service"),
            (&format!("{DATABASE}, credential: {{env: KEY}}"), "cannot see into a TCP service"),
        ] {
            let user = lab.account(EXEAT, User::Ordinary).policy(&policy("own", settings));
            let output = user.run(&[], &["echo", "ran"]).await;
            assert_eq!(output.exits(125), "");
            assert_has(&output.stderr, cause);
            user.exeat(&["check", "https://docs.example/"]).await.exits(2);
        }
    });
}
