//! The form of the gate's own answers.

use exeat_lab::*;
use serde_json::json;

use crate::support::*;

#[test]
fn one_forbidden_post_gets_the_documented_denial_by_every_way_in() {
    sealed(async |lab| {
        let (gate, client) = start(gate(lab, "")).await;
        let mut messages = Vec::new();
        for (mut connection, target) in [
            (client.h1(WEB).await, "/"),
            (client.h2(WEB).await, "/"),
            (client.plain(WEB).await, "/"),
            (client.absolute().await, "http://docs.example/"),
            (client.absolute().await, "https://docs.example/"),
        ] {
            let reply = connection.post(target, "data").await;
            reply.denied(403, "destination_not_allowed");
            assert_eq!(reply.header("content-type"), Some("application/json"));
            for name in ["x-should-retry", "stripe-should-retry"] {
                assert_eq!(reply.header(name), Some("false"));
            }

            let message = reply.json()["message"].as_str().unwrap().to_owned();
            let record = decisions(&gate, "/").pop().unwrap();
            let error = json!({
                "type": "permission_error", "code": -31000, "category": "destination_not_allowed",
                "message": message, "event": record["event"].as_str().unwrap(),
            });
            let body =
                json!({"jsonrpc": "2.0", "id": null, "type": "error", "message": message, "error": error});
            assert_eq!(reply.json(), body);
            messages.push(message);
        }
        messages.dedup();
        assert_eq!(messages.len(), 1);
        assert!(messages[0].contains("policy, not a fault"), "{}", messages[0]);
        assert_eq!(lab.dns.queries(), []);
    });
}

#[test]
fn a_failure_is_not_called_policy_and_may_be_retried() {
    sealed(async |lab| {
        lab.site(WEB).serve(async |_| text("")).stop().await;
        canned(lab.site(API), "this is not HTTP\r\n\r\n");
        let (_gate, client) = start(gate(lab, "")).await;
        for host in [WEB, API] {
            let reply = client.get(&format!("https://{host}/")).await;
            reply.denied(502, "upstream_failed");
            assert_eq!(reply.json()["error"]["category"], "upstream_failed");
            assert_eq!(reply.header("x-should-retry"), None);
            assert!(!reply.text().contains("policy"), "{}", reply.text());
        }
    });
}

#[test]
fn a_denied_head_has_no_body_and_keeps_the_connection() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        for version in VERSIONS {
            let mut connection = connect(&client, version, "wiki.internal").await;
            for _ in 0..2 {
                let reply = connection.request("HEAD", "/").await;
                reply.denied(403, "destination_not_allowed");
                assert_eq!(reply.body, "");
            }
        }
    });
}

#[test]
fn connect_is_refused_only_for_want_of_a_token() {
    sealed(async |lab| {
        let (gate, client) = start(gate(lab, "")).await;
        let refusal = gate.client().tunnel("docs.example:443").await.unwrap_err().to_string().to_lowercase();
        assert!(
            refusal.starts_with("http/1.1 407") && refusal.contains("proxy-authenticate: basic"),
            "{refusal}"
        );
        for authority in ["wiki.internal", "docs.example:8443"] {
            client.h1(authority).await.get("/").await.denied(403, "destination_not_allowed");
        }
        assert_eq!(lab.dns.queries(), []);
    });
}
