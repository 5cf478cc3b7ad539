//! What the client sends.

use base64::prelude::{BASE64_STANDARD, Engine};
use exeat_lab::*;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_call_and_its_result_pass_byte_for_byte_with_one_decision() {
    const SENT: &str = r#"{ "params":{"name":"find", "arguments":{"q":"pears \ud83d","n":1.50}},"method":"tools/call","id":"\u0061"}"#;
    const RESULT: &str =
        r#"{"result": {"structuredContent":{"a":1e3,"A":"\ud83d"},"content":[ ]}, "id":"a"} "#;
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        scene.will_send(respond(200, &[JSON, ("mcp-session-id", "s-2")], full(RESULT)));
        let call = scene.post(SENT).header("mcp-session-id", "s-1").header("mcp-method", "tools/call");
        let reply = call.header("mcp-name", "=?base64?ZmluZA==?=").await;
        assert_eq!((reply.success().as_str(), reply.header("mcp-session-id")), (RESULT, Some("s-2")));
        let received = scene.origin.last_request();
        assert_eq!((received.text().as_str(), received.header("mcp-session-id")), (SENT, Some("s-1")));

        let [decision] = &scene.decisions()[..] else { panic!("{:?}", scene.decisions()) };
        assert_eq!(
            [&decision["tool"], &decision["mcp_method"], &decision["integration"]],
            ["find", "tools/call", "notes"]
        );
        assert!(!Value::from(scene.gate.audit()).to_string().contains("pears"));
    });
}

#[test]
fn a_refusal_is_a_tool_result_or_an_error_under_the_requests_id() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        let leak = call(7, "save", json!({"text": SECRET}));
        let mut direct = scene.client.direct().await;
        for reply in [
            scene.post(leak.clone()).await,
            scene.post(gzip(&leak).await).header("content-encoding", "gzip").await,
            direct.post("/to/notes/mcp", leak).bearer(scene.client.token()).await,
        ] {
            reply.denied(200, "content_blocked");
            let answer = reply.json();
            assert_eq!((&answer["id"], &answer["result"]["isError"]), (&json!(7), &json!(true)));
            assert!(first_text(&answer).contains("holds a secret"), "{answer}");
        }
        let answer = scene.post(request(8, "resources/read", json!({"uri": SECRET}))).await.json();
        assert_eq!((&answer["id"], &answer["error"]["category"]), (&json!(8), &json!("content_blocked")));
        scene.post(call(9, SECRET, json!({}))).await.denied(200, "content_blocked");
        scene
            .post(json!({"method": "note", "params": [SECRET]}).to_string())
            .await
            .denied(403, "content_blocked");

        assert_eq!(scene.origin.connections(), []);
        assert_eq!(scene.decisions().len(), 6);
        assert_eq!(scene.decisions()[1]["tool"], "save");
        assert!(!Value::from(scene.gate.audit()).to_string().contains(SECRET));
    });
}

#[test]
fn arguments_are_redacted_where_the_policy_says() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        scene.ask(call(1, "save", json!({"to": "maria.lopez@gmail.com"})), said("saved")).await;
        assert_eq!(scene.origin.last_request().text(), call(1, "save", json!({"to": "<email>"})));
    });
}

#[test]
fn the_headers_that_repeat_a_redacted_value_still_agree_with_it() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        let wrapped = |text: &str| format!("=?base64?{}?=", BASE64_STANDARD.encode(text));
        let post = async |body: Vec<u8>, coding, headers: &[(&str, &str)]| {
            scene.will_answer(answer(1, said("done")));
            let call = scene.post(body).header("content-encoding", coding);
            let reply = headers.iter().fold(call, |call, (name, value)| call.header(name, value)).await;
            assert_eq!(first_text(&reply.json()), "done");
            scene.origin.last_request()
        };
        let (to, copy) = ("María <maria.lopez@gmail.com>", "ana.ruiz@gmail.com");
        let body =
            call(1, "save", json!({"all": [1, copy], "to": to, "more": {"copy": copy}, "town": "León"}));
        let (to, town) = (wrapped(to), wrapped("León"));
        let headers = [("mcp-param-to", &*to), ("mcp-param-copy", copy), ("mcp-param-town", &town)];
        for (body, coding) in [(gzip(&body).await, "gzip"), (body.into(), "identity")] {
            let received = post(body, coding, &headers).await;
            assert!(received.text().contains(r#""to":"María <<email>>""#), "{}", received.text());
            assert_eq!(
                headers.map(|(name, _)| received.header(name).unwrap()),
                [&wrapped("María <<email>>"), "<email>", &town]
            );
        }
        let uri = format!("notes:///León/by {copy}");
        let body = request(1, "resources/read", json!({"uri": uri}));
        let received = post(body.into(), "identity", &[("mcp-name", &wrapped(&uri))]).await;
        assert_eq!(received.header("mcp-name").unwrap(), wrapped("notes:///León/by <email>"));
    });
}

#[test]
fn what_could_be_read_in_two_ways_is_refused() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        for body in [
            r#"{"id":1,"method":"ping","method":"tools/call"}"#,
            r#"{"id":1,"method":"ping","Method":"tools/call"}"#,
            r#"{"id":1,"method":"ping","params":{},"paramſ":{}}"#,
            r#"{"id":1,"method":"tools/call","params":{"name":"a","arguments":{"x":[{"p":1,"\u0070":2}]}}}"#,
            r#"{"id":1,"method":"tools/call","params":{"name":["a"]}}"#,
            r#"{"id":1,"method":"ping","result":{}}"#,
            r#"{"id":1,"method":"ping","params":{"a":NaN}}"#,
            r#"{"id":1,"method":"ping"}{"id":1,"method":"ping"}"#,
        ] {
            let reply = scene.post(body).await;
            reply.denied(200, "invalid_request");
            assert_eq!(reply.json()["id"], 1, "{body}");
        }
        for body in
            ["a=b", "[]", r#"{"method":"tools/call","params":{"name":"a"}}"#, r#"{"id":1,"result":{}}"#]
        {
            scene.post(body).await.denied(403, "invalid_request");
        }
        for (name, value) in [("mcp-method", "ping"), ("mcp-name", "other"), ("mcp-name", "=?base64?!?=")] {
            let reply = scene.post(call(1, "save", json!({}))).header(name, value).await;
            reply.denied(400, "invalid_request");
            assert_eq!([&reply.json()["id"], &reply.json()["error"]["code"]], [1, -32020]);
        }
        let mirrored = format!("=?base64?{}?=", BASE64_STANDARD.encode(format!("é {SECRET}")));
        scene
            .post(call(1, "save", json!({})))
            .header("mcp-param-note", &mirrored)
            .await
            .denied(200, "content_blocked");
        let upgrade = scene.client.get(URL).header("connection", "upgrade").header("upgrade", "websocket");
        upgrade.await.denied(403, "invalid_request");
        assert_eq!(scene.origin.connections(), []);
    });
}

#[test]
fn each_request_of_a_batch_gets_one_answer() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        let batch = |text| format!("[{},{}]", call(1, "a", json!({})), call(2, "b", json!({"text": text})));
        let [first, second, stray] =
            [(2, "first"), (2, "second"), (3, "stray")].map(|(id, text)| answer(id, said(text)));
        scene.will_answer(format!("[{first},{second},{stray}]"));
        let answers = scene.post(batch("fine")).await.json();
        assert_eq!((answers.as_array().unwrap().len(), first_text(&answers[0])), (2, "first"));
        assert_eq!(
            (&answers[1]["id"], &answers[1]["error"]["category"]),
            (&json!(1), &json!("upstream_failed"))
        );
        assert_eq!(scene.decisions()[0]["tool"], "a, b");

        let answers = scene.post(batch(SECRET)).await.json();
        assert_eq!([&answers[0]["id"], &answers[1]["id"]], [1, 2]);
        assert_eq!(scene.origin.requests().len(), 1);
    });
}

#[test]
fn a_message_past_the_limit_gets_an_error_with_its_id_from_either_end() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        let filler = " ".repeat(65 * MIB);
        let reply =
            scene.post(format!(r#"{{"method":"ping","params":{{"id":3,"a":"{filler}"}},"id":4}}"#)).await;
        reply.denied(200, "request_too_large");
        assert_eq!(reply.json()["id"], 4);

        let feed = scene.will_stream();
        let response = scene.post(call(5, "dump", json!({}))).stream().await.unwrap();
        feed.send(event(&format!(r#"{{"result":{{"a":"{filler}"}},"id":5}}"#))).await;
        drop(feed);
        let [answer] = &messages(&Reply::read(response).await.unwrap().text())[..] else { panic!() };
        assert!(answer["id"] == 5 && first_text(answer).contains("larger than 64 MiB"), "{answer}");

        let large = "pear ".repeat(MIB);
        assert!(first_text(&scene.ask(call(1, "dump", json!({})), said(&large)).await) == large);
    });
}

#[test]
fn the_broker_carries_no_call() {
    const POLICY: &str = "
agents: {bot: {integrations: [notes], purposes: [any]}}
integrations: {notes: {api: mcp, hosts: [mcp.example]}}
purposes: {any: {integration: notes, methods: [POST]}}
";
    sealed(async |lab| {
        let gate = lab.gate(EXEAT, POLICY);
        let fetch = gate.exeat(&["fetch", "--json", "--purpose", "any", "-X", "POST", URL]);
        let shown = fetch.args(["-d", &call(1, "save", json!({}))]).await.exits(1);
        assert!(shown.contains("only through the proxy"), "{shown}");
        assert_eq!(lab.dns.queries(), []);
    });
}

#[test]
fn arguments_may_differ_only_in_letter_case() {
    sealed(async |lab| {
        let scene = Scene::new(lab, "label").await;
        let sent = call(1, "run", json!({"env": {"http_proxy": "a", "HTTP_PROXY": "a"}, "n": 1, "N": 2}));
        assert_eq!(first_text(&scene.ask(sent.clone(), said("ran")).await), "ran");
        assert_eq!(scene.origin.last_request().text(), sent);
        scene
            .post(request(1, "tools/call", json!({"name": "a", "Name": "b"})))
            .await
            .denied(200, "invalid_request");
    });
}

#[test]
fn a_session_id_goes_back_only_to_the_server_that_issued_it() {
    const POLICY: &str = "
agents: {bot: {integrations: [notes, other]}}
integrations: {notes: {api: mcp, hosts: [mcp.example]}, other: {api: mcp, hosts: [other.example]}}
";
    let id = || jwt("q7Lm2Xv9Rp4TzK8wYb3NcD6fHj1GsA5eUo0iVx7MnQk");
    sealed(async move |lab| {
        let _notes = lab.site("mcp.example").serve(move |_| {
            std::future::ready(respond(200, &[JSON, ("mcp-session-id", &id())], full(answer(1, json!({})))))
        });
        let _other = lab.site("other.example").serve(async |_| text("reached"));
        let gate = lab.gate(EXEAT, POLICY).start().await;
        let client = gate.session("bot").await;
        let ping = |url| client.post(url, request(1, "ping", json!({}))).header(JSON.0, JSON.1);
        ping(URL).header("mcp-session-id", &id()).await.denied(200, "content_blocked");
        ping(URL).await.success();

        assert_eq!(ping(URL).header("mcp-session-id", &id()).await.success(), answer(1, json!({})));
        client.get(URL).header("mcp-session-id", &id()).await.success();
        let another = jwt("Zt4Bn8Kc1Wq6Ye3Hs9Lp2Vd7Fg5Jm0XaRu8Ci4ToNwE");
        ping(URL).header("mcp-session-id", &another).await.denied(200, "content_blocked");
        ping("https://other.example/mcp")
            .header("mcp-session-id", &id())
            .await
            .denied(200, "content_blocked");
    });
}

/// Made up, and in pieces so that no scanner takes this file for a leak.
fn jwt(signature: &str) -> String {
    ["eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9", "eyJzaWQiOiI3ZjNhOWMiLCJwYWdlIjoyfQ", signature].join(".")
}
