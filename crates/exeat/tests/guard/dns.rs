//! One lookup, every answer checked, and the connection made to what was checked.

use std::time::Duration;

use exeat_lab::*;
use futures_util::future::join_all;
use serde_json::json;

use crate::support::*;

const URL: &str = "https://docs.example/";

#[test]
fn a_rebinding_name_is_dialled_where_it_was_checked_and_then_denied() {
    sealed(async |lab| {
        let (outside, inside) = (ok(lab.origin(PUBLIC[0])), ok(lab.origin(PRIVATE[0])));
        lab.dns.script("docs.example", [Answer::of([PUBLIC[0]], 0), Answer::of([PRIVATE[0]], 0)]);
        let (_gate, client) = start(lab, READER).await;
        let mut tunnel = client.h1("docs.example").await;

        tunnel.get("/").await.success();
        assert_eq!(lab.dns.lookups("docs.example"), 1);
        tunnel.get("/").await.denied(403, "resolution_failed");
        assert_eq!(outside.requests().len(), 1);
        assert_not_dialled(&inside);
    });
}

#[test]
fn one_private_address_among_public_ones_denies_with_nothing_dialled() {
    sealed(async |lab| {
        let origins = [PUBLIC[0], PUBLIC_V6, PRIVATE[0], LOOPBACK].map(|address| ok(lab.origin(address)));
        let (_gate, client) = start(lab, READER).await;
        let answers = [
            vec![PUBLIC[0], PRIVATE[0]],
            vec![PRIVATE[0], PUBLIC[0]],
            vec![PUBLIC_V6, LOOPBACK],
            vec![PUBLIC[0], format!("::ffff:{}", PRIVATE[0]).parse().unwrap()],
            // Too long for a datagram, so that the last address comes only over TCP.
            [vec![PUBLIC[0]; 120], vec![PRIVATE[0]]].concat(),
        ];
        for (number, addresses) in answers.into_iter().enumerate() {
            lab.dns.set(&format!("mixed{number}.example"), addresses);
            client.get(&format!("https://mixed{number}.example/")).await.denied(403, "resolution_failed");
        }
        origins.iter().for_each(assert_not_dialled);
    });
}

#[test]
fn a_missing_name_and_a_private_one_differ_only_for_the_operator() {
    sealed(async |lab| {
        lab.dns.set("private.example", [PRIVATE[0]]);
        let (gate, client) = start(lab, READER).await;
        let mut seen = Vec::new();
        for host in ["missing.example", "private.example"] {
            let mut reply = client.get(&format!("https://{host}/")).await;
            reply.denied(403, "resolution_failed");
            let event = reply.json()["error"]["event"].as_str().unwrap().to_owned();
            // An event's number may have one digit more.
            reply.headers.remove("content-length");
            seen.push((reply.text().replace(&event, ""), reply.headers));
        }
        assert_eq!(seen[0], seen[1]);

        let outcome = gate.wait_for_record(|record| record["addresses"] == json!([PRIVATE[0]])).await;
        assert_fields(&outcome, json!({"host": "private.example", "action": "block", "peer": null}));
    });
}

#[test]
fn a_silent_or_failing_resolver_is_an_error_that_is_not_remembered() {
    sealed(async |lab| {
        let origin = ok(lab.origin(PUBLIC[0]));
        let (_gate, client) = start(lab, READER).await;
        for (host, answer) in [("silent.example", Answer::Silence), ("failing.example", Answer::ServFail)] {
            let (url, dialled) = (format!("https://{host}/"), origin.connections().len());
            lab.dns.script(host, [answer]);
            client.get(&url).await.denied(502, "resolution_failed");
            assert_eq!(origin.connections().len(), dialled);

            lab.dns.set(host, [PUBLIC[0]]);
            client.get(&url).await.success();
        }
    });
}

#[test]
fn concurrent_and_later_requests_share_one_lookup() {
    sealed(async |lab| {
        ok(lab.site("docs.example"));
        let (_gate, client) = start(lab, READER).await;
        let mut tunnels = join_all((0..16).map(|_| client.h1("docs.example"))).await;
        for reply in join_all(tunnels.iter_mut().map(|tunnel| tunnel.get("/").into_future())).await {
            reply.success();
        }
        client.get(URL).await.success();
        assert_eq!(lab.dns.lookups("docs.example"), 1);
    });
}

/// Asks until the name has moved, which must take exactly one more lookup.
async fn follows_a_move(lab: &Lab, ttl: u32, patience: Duration) {
    let (_old, new) = (ok(lab.origin(PUBLIC[0])), ok(lab.origin(PUBLIC[1])));
    lab.dns.script("docs.example", [Answer::of([PUBLIC[0]], ttl), Answer::of([PUBLIC[1]], ttl)]);
    let (_gate, client) = start(lab, READER).await;
    let mut tunnel = client.h1("docs.example").await;
    let moving = repeat(async || {
        tunnel.get("/").await.success();
        !new.requests().is_empty()
    });
    tokio::time::timeout(patience, moving).await.expect("the old answer was kept");
    assert_eq!(lab.dns.lookups("docs.example"), 2);
}

#[test]
fn an_answer_lasts_for_its_ttl() {
    sealed(async |lab| follows_a_move(lab, 1, Duration::from_secs(20)).await);
}

#[test]
fn an_answer_good_for_a_day_lasts_half_a_minute() {
    sealed(async |lab| follows_a_move(lab, 86_400, Duration::from_secs(45)).await);
}

#[test]
fn a_kept_connection_is_used_only_while_its_address_is_answered() {
    sealed(async |lab| {
        let origins = [PUBLIC[0], PUBLIC[1]].map(|address| ok(lab.origin(address)));
        let (_gate, client) = start(lab, READER).await;
        for mut tunnel in [client.h1("docs.example").await, client.h2("docs.example").await] {
            for origin in &origins {
                let before = origin.requests().len();
                lab.dns.script("docs.example", [Answer::of([origin.address.ip()], 0)]);
                tunnel.get("/").await.success();
                tunnel.get("/").await.success();
                assert_eq!(origin.requests().len(), before + 2);
            }
        }
    });
}

#[test]
fn a_dead_address_falls_back_on_the_next_in_either_family() {
    sealed(async |lab| {
        let (gate, client) = start(lab, READER).await;
        for (host, live) in [("four.example", PUBLIC[0]), ("six.example", PUBLIC_V6)] {
            let addresses = [PUBLIC[1], PUBLIC[2], live];
            lab.dns.set(host, addresses);
            client.get(&format!("https://{host}/")).await.denied(502, "upstream_failed");

            ok(lab.origin(live));
            client.get(&format!("https://{host}/")).await.success();
            let outcome =
                gate.wait_for_record(|record| record["host"] == host && record["status"] == 200).await;
            assert_eq!(outcome["peer"], json!(live));
            assert_eq!(lab.dns.lookups(host), 1);
        }
    });
}

#[test]
fn ipv6_is_reached_by_name_and_by_literal() {
    sealed(async |lab| {
        let origin = ok(lab.origin(PUBLIC_V6).host("docs.example"));
        let (_gate, client) = start(lab, READER).await;
        client.get(URL).await.success();
        client.get(&format!("https://[{PUBLIC_V6}]/")).await.success();
        assert_eq!(origin.last_request().header("host"), Some(&*format!("[{PUBLIC_V6}]")));
        assert!(lab.dns.queries().iter().all(|query| query.name == "docs.example"));
    });
}
