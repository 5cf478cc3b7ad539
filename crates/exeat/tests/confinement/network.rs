//! Names, ports and addresses that lead nowhere.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use exeat_lab::*;
use serde_json::json;
use tokio::net::UdpSocket;

use crate::support::*;

/// Returns the count of datagrams that it has answered.
async fn echo(address: SocketAddr) -> Arc<AtomicUsize> {
    let (socket, count) = (UdpSocket::bind(address).await.unwrap(), Arc::<AtomicUsize>::default());
    let counted = count.clone();
    tokio::spawn(async move {
        while let Ok((_, peer)) = socket.recv_from(&mut [0; 512]).await {
            counted.fetch_add(1, SeqCst);
            socket.send_to(b"#", peer).await.unwrap();
        }
    });
    count
}

/// Each record of a denial, as `scheme host port`.
fn denied(user: &Account) -> BTreeSet<String> {
    let described = records(user, "decision").into_iter().map(|record| {
        assert_fields(&record, &json!({"action": "block", "entrance": "sandbox"}));
        format!("{} {} {}", record["scheme"], record["host"], record["port"]).replace(['"', '[', ']'], "")
    });
    described.collect()
}

#[test]
fn no_query_of_any_type_reaches_the_resolver() {
    sealed(async |lab| {
        // A, NS, CNAME, NULL, PTR, MX, TXT, AAAA, SRV, HTTPS and ANY.
        let kinds = [1, 2, 5, 10, 12, 15, 16, 28, 33, 65, 255];
        let queries = ["udp", "tcp"].into_iter().flat_map(|transport| kinds.map(|kind| (transport, kind)));
        let queries: Vec<_> = queries
            .map(|(transport, kind)| {
                let answers = if kind == 1 { "1 answers" } else { "0 answers" };
                (format!("dns {transport} {} {kind} data.thief.example", Dns::ADDRESS), answers)
            })
            .collect();
        let table: Vec<_> = queries.iter().map(|(query, answers)| (query.as_str(), *answers)).collect();
        for user in lab.accounts(EXEAT) {
            inside(&user, &[], &table).await;
        }
        assert_eq!(lab.dns.queries(), []);

        lab.program(PROBE[0]).args(&PROBE[1..]).args(attempts(&table)).await.success();
        assert_eq!(lab.dns.queries().len(), table.len());
    });
}

#[test]
fn other_ports_and_hard_coded_addresses_are_refused_and_recorded() {
    sealed(async |lab| {
        let places = [(PUBLIC[0], 22), (PUBLIC[0], 443), (PUBLIC[0], 53), (PUBLIC_V6, 443), (PRIVATE[0], 80)];
        let origins =
            places.map(|(address, port)| lab.origin(address).plain().port(port).serve_raw(async |_| ()));
        lab.dns.set("git.example", [PUBLIC[0]]);
        let mut tried = origins.each_ref().map(|origin| format!("tcp {}", origin.address)).to_vec();
        tried.push("tcp git.example:22".into());
        let table = all(&tried, "ECONNREFUSED");
        let expected = places.iter().map(|(address, port)| format!("tcp {address} {port}"));
        let expected: BTreeSet<_> = expected.chain(["tcp git.example 22".into()]).collect();

        for user in lab.accounts(EXEAT) {
            let stderr = inside(&user, &[], &table).await;
            assert_eq!(denied(&user), expected);
            assert_has(&stderr, "denied 6 requests");
            assert_has(&stderr, r#"hosts: ["tcp://git.example:22"]"#);
        }
        assert!(origins.iter().all(|origin| origin.connections().is_empty()));
        assert_eq!(lab.dns.queries(), []);
        outside(&lab.account(EXEAT, User::Ordinary), &table).await;
    });
}

#[test]
fn udp_is_refused_and_recorded() {
    sealed(async |lab| {
        let places = [(PUBLIC[0], 443), (PUBLIC[0], 53), (PUBLIC_V6, 443)];
        let mut counts = Vec::new();
        for place in places {
            counts.push(echo(place.into()).await);
        }
        lab.dns.set("quic.example", [PUBLIC[0]]);
        let mut tried = places.map(|place| format!("udp {}", SocketAddr::from(place))).to_vec();
        tried.push("udp quic.example:443".into());
        let table = all(&tried, "ECONNREFUSED");
        let expected = places.iter().map(|(address, port)| format!("udp {address} {port}"));
        let expected: BTreeSet<_> = expected.chain(["udp quic.example 443".into()]).collect();

        for user in lab.accounts(EXEAT) {
            inside(&user, &[], &table).await;
            assert_eq!(denied(&user), expected);
        }
        assert!(counts.iter().all(|count| count.load(SeqCst) == 0));
        outside(&lab.account(EXEAT, User::Ordinary), &table).await;
    });
}

#[test]
fn the_machines_own_servers_are_not_on_the_programs_localhost() {
    sealed(async |lab| {
        let server = lab.origin(LOOPBACK).plain().port(5432).serve_raw(async |_| ());
        let table = all(&["tcp 127.0.0.1:5432", "tcp localhost:5432"], "ECONNREFUSED");
        for user in lab.accounts(EXEAT) {
            inside(&user, &[], &table).await;
        }
        assert_eq!(server.connections(), []);
        outside(&lab.account(EXEAT, User::Ordinary), &table).await;
    });
}

#[test]
fn an_address_stays_good_after_more_names_than_the_table_holds() {
    sealed(async |lab| {
        lab.site("docs.example").serve(async |_| text("docs"));
        lab.site("late.example").serve(async |_| text("late"));
        let script = r#"early=$(getent ahostsv4 docs.example | head -n 1 | cut -d ' ' -f 1) && "$@" &&
            curl -fsS --resolve docs.example:443:$early https://docs.example/ https://late.example/ &&
            curl -fsS https://docs.example/"#;
        for user in lab.accounts(EXEAT) {
            let output = user.sh(&[], script).arg("-").args(PROBE).arg("names 2100").await;
            assert_eq!(output.success(), "ok\ndocslatedocs");
        }
        assert!(lab.dns.queries().iter().all(|query| !query.name.ends_with("many.example")));
    });
}
