//! What the record holds, what it never holds, and that nothing leaves without it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use exeat_lab::*;
use futures_util::future::join_all;
use serde_json::json;

use crate::support::*;

#[test]
fn a_request_leaves_a_decision_and_an_outcome() {
    sealed(async |lab| {
        ok(lab.site("api.shop.example"));
        let (gate, _) = start(lab, SHOP).await;
        let (client, id) =
            session_with(&gate, &["--tenant", "acme", "--actor", "ann", "--workflow", "w1"]).await;
        client.post("https://api.shop.example/v1/orders?a=b", "data").await.success();

        let outcome = gate.wait_for_record(|record| record["type"] == "outcome").await;
        let decision = &records(&gate, "decision")[0];
        let subject = json!({
            "agent": "bot", "tenant": "acme", "actor": "ann", "workflow": "w1", "session": id, "action": "allow",
            "method": "POST", "host": "api.shop.example", "port": 443, "path": "/v1/orders", "event": decision["event"],
        });
        assert_fields(decision, subject.clone());
        assert_fields(
            decision,
            json!({"integration": "shop", "rule": "integration write", "request_bytes": 4}),
        );
        assert!(decision["policy"].is_string());
        humantime::parse_rfc3339(decision["time"].as_str().unwrap()).unwrap();
        assert_fields(&outcome, subject);
        assert_fields(&outcome, json!({"addresses": [PUBLIC[0]], "peer": PUBLIC[0], "status": 200}));
        assert_fields(&outcome, json!({"content_type": "text/plain", "response_bytes": 2}));
    });
}

#[test]
fn a_denial_names_its_event_whose_reason_and_fix_are_the_operators() {
    sealed(async |lab| {
        let (gate, client) = start(lab, READER).await;
        let reply = client.post("https://api.github.com/gists", "data").await;
        let decision = &records(&gate, "decision")[0];
        let event = &reply.json()["error"]["event"];
        assert_fields(
            decision,
            json!({"event": event, "action": "block", "category": "destination_not_allowed"}),
        );
        assert_eq!(decision["fix"], "add `github` to `agents.bot.integrations`");
        assert!(decision["reason"].is_string() && !reply.text().contains("agents.bot"));
    });
}

#[test]
fn a_bodys_digest_matches_its_repeats_and_is_keyed_to_the_state_folder() {
    sealed(async |lab| {
        ok(lab.site("api.shop.example"));
        let mut digests = Vec::new();
        for bodies in [&["same", "same", "other"][..], &["same"]] {
            let (gate, client) = start(lab, SHOP).await;
            for &body in bodies {
                client.post("https://api.shop.example/", body).await.success();
            }
            digests.extend(records(&gate, "decision").iter().map(|record| record["body_digest"].clone()));
        }
        assert!(
            digests[0] == digests[1] && digests[0] != digests[2] && digests[0] != digests[3],
            "{digests:?}"
        );
    });
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// Kills the gate, so that what it would have tidied away is searched too.
async fn assert_kept_nowhere(gate: &mut Gate, secrets: &[&str]) {
    gate.stop(Signal::KILL).await;
    let files = files_under(&gate.state()).into_iter();
    let texts = files.map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned());
    let texts: Vec<_> = texts.chain([gate.stderr()]).collect();
    let lines = texts.iter().flat_map(|text| text.lines());
    let leaks: Vec<_> = lines.filter(|line| secrets.iter().any(|secret| line.contains(secret))).collect();
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}

#[test]
fn no_key_token_query_value_or_body_is_kept_or_printed() {
    sealed(async |lab| {
        lab.site("api.shop.example").host("docs.example").serve(async |_| {
            let (media, cookie) = (format!("text/{}", key("shop")), format!("sid={}", key("cookie")));
            respond(200, &[("content-type", &media), ("set-cookie", &cookie)], full(key("answer")))
        });
        let (mut gate, client) = start(lab, &SHOP.replace("SHOP_KEY", "SHOP_KEY, query: appid")).await;
        let [shop, query, body, stranger, cookie, answer] =
            ["shop", "query", "body", "stranger", "cookie", "answer"].map(key);
        let url = format!("https://api.shop.example/?q={query}");

        client.post(&url, body.clone()).await.success();
        client.post(&url, body.repeat(100_000)).await.success();
        client.post(&format!("/to/shop/?q={query}"), body.clone()).bearer(client.token()).await.success();
        let denied = [
            client.post(&format!("https://docs.example/?q={query}"), body.clone()),
            client.get(&format!("https://missing.example/?q={query}")),
            client.get(&format!("{url}&api_key={stranger}")),
            client.get(&url).bearer(&stranger),
            client.get(&url).header("cookie", &stranger),
        ];
        for call in denied {
            assert_eq!(call.await.status, 403);
        }
        gate.client().with_token(&stranger).get("http://docs.example/").await.denied(407, "unauthenticated");
        // An operator pastes the key where its variable's name belongs.
        gate.write_policy(&SHOP.replace("{env: SHOP_KEY}", &shop));
        client.get(&url).await.success();
        gate.wait_for_stderr("keeping the old policy").await;

        assert_kept_nowhere(&mut gate, &[&shop, &query, &body, &stranger, &cookie, &answer, client.token()])
            .await;
    });
}

#[test]
fn a_session_token_is_not_kept_wherever_the_agent_puts_it() {
    sealed(async |lab| {
        let (mut gate, client) = start(lab, SHOP).await;
        let token = client.token();
        client.get(&format!("https://docs.example/a/{token}")).header("exeat-workflow", token).await;
        client.get(&format!("https://{token}.example/")).await;
        client.get(&format!("/to/{token}/")).bearer(token).await;
        assert_kept_nowhere(&mut gate, &[token]).await;
    });
}

#[test]
fn the_decision_is_on_disk_while_its_lookup_is_still_unanswered() {
    sealed(async |lab| {
        lab.dns.script("slow.example", [Answer::Silence]);
        let (gate, client) = start(lab, READER).await;
        tokio::select! {
            reply = client.get("https://slow.example/") => panic!("{reply:?}"),
            () = eventually("the query", || lab.dns.lookups("slow.example") > 0) => {}
        }
        assert_fields(&records(&gate, "decision")[0], json!({"host": "slow.example", "action": "allow"}));
    });
}

#[test]
fn every_query_connection_and_request_has_a_record_after_kills_under_load() {
    sealed(async |lab| {
        let origin = ok(lab.origin(PUBLIC[0]));
        let (mut gate, client) = start(lab, &format!("{READER}limits: {{audit_file: 16KiB}}")).await;
        for round in 1..=3 {
            let proxies = join_all((0..8).map(|_| client.absolute())).await;
            // Each request has a name of its own, which ties a query and a connection to its record.
            let load = join_all(proxies.into_iter().enumerate().map(async |(worker, mut proxy)| {
                for number in 0.. {
                    let host = format!("r{round}w{worker}n{number}.example");
                    lab.dns.set(&host, [PUBLIC[0]]);
                    if proxy.get(&format!("https://{host}/")).try_send().await.is_err() {
                        break;
                    }
                }
            }));
            tokio::join!(load, async {
                let enough = origin.requests().len() + 40;
                eventually("some load", || origin.requests().len() >= enough).await;
                gate.stop(Signal::KILL).await;
            });
            gate.restart().await;
        }

        let decisions = records(&gate, "decision");
        let recorded: HashSet<_> = decisions.iter().map(|record| record["host"].as_str().unwrap()).collect();
        let asked = lab.dns.queries().into_iter().map(|query| query.name);
        let greeted = origin.connections().into_iter().filter_map(|connection| connection.sni);
        for host in asked.chain(greeted) {
            assert!(recorded.contains(&*host), "{host} has no record");
        }
        assert!(origin.connections().len() <= decisions.len());
        gate.exeat(&["audit", "verify"]).await.success();
    });
}

#[test]
fn files_rotate_at_their_limit_and_lose_nothing() {
    sealed(async |lab| {
        let (mut gate, client) = start(lab, &format!("{READER}limits: {{audit_file: 4KiB}}")).await;
        let paths: Vec<_> = (0..40).map(|number| format!("/{number}")).collect();
        let mut tunnel = client.h1("docs.example").await;
        for path in &paths {
            tunnel.post(path, "data").await.denied(403, "destination_not_allowed");
        }
        gate.stop(Signal::TERM).await;

        let sizes: Vec<_> = gate.audit_files().iter().map(|file| file.metadata().unwrap().len()).collect();
        // The line that crosses the limit stays whole.
        assert!(sizes.len() > 3 && sizes.iter().all(|&size| size < 5 << 10), "{sizes:?}");
        let shown = gate.exeat(&["audit", "show", "--json"]).await.json_lines();
        assert_eq!(shown.iter().map(|record| record["path"].as_str().unwrap()).collect::<Vec<_>>(), paths);
        gate.exeat(&["audit", "verify"]).await.success();
    });
}
