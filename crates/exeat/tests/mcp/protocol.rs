//! Our own server's JSON-RPC, under each revision.

use exeat_lab::*;
use serde_json::json;

use crate::support::*;

#[test]
fn a_handshake_agrees_on_the_clients_version_or_else_our_newest() {
    sealed(async |lab| {
        let server = &mut user(lab).exeat(&["mcp"]).spawn();
        for (asked, agreed) in
            [("2024-11-05", "2024-11-05"), ("2025-06-18", "2025-06-18"), ("2031-01-01", "2025-11-25")]
        {
            let answer = ask(server, &request(1, "initialize", json!({"protocolVersion": asked}))).await;
            assert_eq!(answer["result"]["protocolVersion"], agreed);
        }
        server.send(r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#);
        assert_eq!(
            ask(server, &request(2, "ping", json!({}))).await,
            json!({"jsonrpc": "2.0", "id": 2, "result": {}})
        );
    });
}

#[test]
fn a_request_that_names_its_version_needs_no_handshake() {
    sealed(async |lab| {
        let server = &mut user(lab).exeat(&["mcp"]).spawn();
        let (named, able) =
            ("io.modelcontextprotocol/protocolVersion", "io.modelcontextprotocol/clientCapabilities");
        let list = |version| request(1, "tools/list", json!({"_meta": {named: version, able: {}}}));
        let result = &ask(server, &list("2026-07-28")).await["result"];
        assert!(result["resultType"] == "complete" && result["ttlMs"].is_u64(), "{result}");
        let error = &ask(server, &list("2031-01-01")).await["error"];
        assert!(error["code"] == -32022 && error["data"]["supported"][0] == "2026-07-28", "{error}");
        for (method, meta, code) in [
            ("tools/list", json!({named: "2026-07-28"}), -32602),
            ("tools/list", json!({named: 2026, able: {}}), -32602),
            ("server/discover", json!({}), -32602),
            ("ping", json!({named: "2026-07-28", able: {}}), -32601),
        ] {
            assert_eq!(ask(server, &request(2, method, json!({"_meta": meta}))).await["error"]["code"], code);
        }
    });
}

#[test]
fn a_bad_line_gets_an_error_and_the_next_is_served() {
    sealed(async |lab| {
        let server = &mut user(lab).exeat(&["mcp"]).spawn();
        for (line, id, code) in [
            ("{".into(), None, -32700),
            ("[]".into(), None, -32600),
            (r#"{"id": null, "method": "ping"}"#.into(), None, -32600),
            (r#"{"id": 1}"#.into(), Some(1), -32600),
            (request(2, "resources/list", json!({})), Some(2), -32601),
            (r#"{"id": 7, "method": "ping"}"#.into(), Some(7), -32600),
            (request(8, "tools/list", json!({"cursor": "a"})), Some(8), -32602),
            (call(9, "fetch", json!("a")), Some(9), -32602),
            (call(3, "post", json!({})), Some(3), -32602),
            (call(4, "fetch", json!({"url": "a".repeat(2 << 20)})), Some(4), -32600),
            (call(6, "fetch", json!({"url": "HALF"})).replace("HALF", r"\ud83d"), Some(6), -32700),
        ] {
            let answer = ask(server, &line).await;
            assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(id), &json!(code)));
        }
        let batch =
            format!(r#"[{}, {{"method": "notifications/initialized"}}]"#, request(5, "ping", json!({})));
        assert_eq!(ask(server, &batch).await, json!([{"jsonrpc": "2.0", "id": 5, "result": {}}]));
    });
}

#[test]
fn options_for_a_wrapped_server_need_its_command() {
    sealed(async |lab| {
        for words in [&["mcp", "--with", "github"][..], &["mcp", "--name", "files"], &["mcp", "server"]] {
            assert_eq!(user(lab).exeat(words).await.exits(2), "");
        }
    });
}
