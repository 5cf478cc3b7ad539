//! Where a sensitive integration's text may go.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::SinkExt;
use http_body_util::BodyExt;
use serde_json::json;

use super::*;
use crate::model::{MODEL, chat};

const NOTE: &str =
    "Mrs Okafor-Lindqvist asked that her parcels be left with the neighbour until she is out of hospital.";
const RUN: &str = "parcels be left with the neighbour until she is out";
const CHAT: &str = "https://chat.example/";

fn shop(lab: &Lab) -> Origin {
    lab.site("api.shop.example").serve(async |request| match request.uri().path().trim_start_matches('/') {
        "" => typed("application/json", json!({"note": NOTE}).to_string()),
        path if path.starts_with("echo") => {
            typed("application/json", json!({"saved": String::from_utf8_lossy(request.body())}).to_string())
        }
        "file" => typed(
            "application/json",
            json!({"content": BASE64_STANDARD.encode(gzip(NOTE.as_bytes()).await)}).to_string(),
        ),
        "page" => typed("text/html", format!("<p>{}</p>", NOTE.replace(' ', " <span></span>"))),
        "export" => text(const_hex::encode(noise(20_000))),
        coding => respond(200, &[label(coding)], full(packed(coding, NOTE.as_bytes()).await)),
    })
}

async fn assert_guarded(client: &Client) {
    client.post(CHAT, RUN).await.denied(403, "content_blocked");
}

#[test]
fn it_goes_back_and_to_the_model_and_to_those_it_is_shared_with() {
    sealed(async |lab| {
        let (_shop, others) = (shop(lab), others(lab));
        let (gate, client) = start(lab, &format!("{POLICY}    share_with: [crm]")).await;
        client.post(CHAT, NOTE).await.success();
        client.get(SHOP_URL).await.success();

        client.post(&format!("{SHOP_URL}echo/{}", RUN.replace(' ', "-")), NOTE).await.success();
        client.post("https://crm.example/", NOTE).await.success();
        client.post(MODEL, chat(&[NOTE])).await.success();
        assert_eq!(others.last_request().text(), chat(&[NOTE]));
        assert_guarded(&client).await;
        let denied = records(&gate, "decision").pop().unwrap();
        assert_fields(
            &denied["findings"][0],
            json!({"class": "sensitive", "rule": "text-from-shop", "fingerprint": null}),
        );
        assert_eq!(denied["fix"], "add `chat` to `integrations.shop.share_with`");
        assert_untold(&gate, &["parcels", "neighbour"]);

        gate.session("bot").await.post(CHAT, NOTE).await.success();
        gate.write_policy(&format!("{POLICY}    share_with: [chat]"));
        client.post(CHAT, NOTE).await.success();
        client.post("https://crm.example/", NOTE).await.denied(403, "content_blocked");
    });
}

#[test]
fn it_is_blocked_in_each_part_of_a_request_and_never_shown() {
    sealed(async |lab| {
        let (_shop, others) = (shop(lab), others(lab));
        let (gate, client) = start(lab, POLICY).await;
        client.get(SHOP_URL).await.success();
        let (slug, (first, rest)) = (RUN.replace(' ', "-"), RUN.split_at(24));
        let split = format!("{DOCS}?first={first}&second={rest}").replace(' ', "+");
        for call in [
            client.get(&format!("{DOCS}{slug}")),
            client.get(&format!("{DOCS}?q={}", const_hex::encode(RUN))),
            client.get(&format!("{DOCS}?{slug}=1")),
            client.get(&split),
            client.get(&format!("https://{slug}.docs.example/")),
            client.get(DOCS).header("x-note", &RUN.to_uppercase()),
            client.post(CHAT, json!({"text": RUN.replace(' ', "\n  ")}).to_string()),
            client.post(CHAT, gzip(RUN.as_bytes()).await).header("content-encoding", "gzip"),
        ] {
            let denied = call.await;
            denied.denied(403, "content_blocked");
            assert!(!denied.text().contains("neighbour"), "{}", denied.text());
        }
        assert_not_dialled(&others);
        assert_untold(&gate, &["parcels", "neighbour"]);
    });
}

#[test]
fn it_is_learnt_in_any_coding_and_through_the_base_url_and_the_broker() {
    sealed(async |lab| {
        let (_shop, _others) = (shop(lab), others(lab));
        let (gate, _) = start(lab, POLICY).await;
        for path in CODINGS.into_iter().chain(["file"]) {
            let client = gate.session("bot").await;
            client.get(&format!("{SHOP_URL}{path}")).await.success();
            assert_guarded(&client).await;
        }
        let client = gate.session("bot").await;
        client.direct().await.get("/to/shop/").bearer(client.token()).await.success();
        assert_guarded(&client).await;

        let client = gate.session("bot").await;
        ask(&client, "/v1/fetch", json!({"url": format!("{SHOP_URL}page"), "purpose": "orders"}))
            .await
            .success();
        assert_guarded(&client).await;
    });
}

#[test]
fn it_is_learnt_from_a_websocket() {
    sealed(async |lab| {
        let (_gate, client) = start(lab, POLICY).await;
        let (mut agent, mut origin) = crate::websocket::open(lab, &client).await;
        origin.send(NOTE.into()).await.unwrap();
        assert_eq!(crate::websocket::next(&mut agent).await, Some(NOTE.into()));
        assert_guarded(&client).await;
    });
}

#[test]
fn it_does_not_go_from_one_mcp_server_to_another() {
    sealed(async |lab| {
        let result =
            json!({"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": NOTE}]}});
        let servers = lab.site("api.shop.example").host("chat.example");
        let servers =
            servers.serve(move |_| std::future::ready(typed("application/json", result.to_string())));
        let policy = format!("{POLICY}    api: mcp").replace("[chat.example]", "[chat.example], api: mcp");
        let (_gate, client) = start(lab, &policy).await;
        let call = |text: &str| {
            let params = json!({"name": "note", "arguments": {"text": text}});
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string()
        };
        assert_eq!(client.post(SHOP_URL, call("latest")).await.category(), None);
        assert_eq!(client.post(CHAT, call(RUN)).await.category(), Some("content_blocked"));
        assert_eq!(servers.requests().len(), 1);
        assert_eq!(client.post(CHAT, call("done")).await.category(), None);
    });
}

#[test]
fn it_does_not_go_from_one_guarded_tool_to_another() {
    sealed(async |lab| {
        let policy =
            format!("{POLICY}    tools: [look_up]").replace("[chat.example]", "[chat.example], tools: [say]");
        let (gate, client) = start(lab, &policy).await;
        let call =
            async |tool: &str| ask(&client, "/v1/guard", json!({"tool": tool, "args": {"text": RUN}})).await;
        call("say").await.success();
        ask(&client, "/v1/guard", json!({"tool": "look_up", "result": {"rows": [[7, NOTE]]}}))
            .await
            .success();
        call("say").await.denied(403, "content_blocked");
        call("look_up").await.success();
        assert_eq!(records(&gate, "decision").pop().unwrap()["marks"], json!(["sensitive"]));
    });
}

#[test]
fn a_receiver_can_have_it_held_and_the_hold_does_not_show_it() {
    sealed(async |lab| {
        let (_shop, others) = (shop(lab), others(lab));
        let policy = POLICY.replace("[chat.example]", "[chat.example], findings: {sensitive: hold}");
        let (gate, client) = start(lab, &policy).await;
        client.get(SHOP_URL).await.success();
        client.post(CHAT, json!({"text": NOTE}).to_string()).await.denied(403, "held_for_review");
        let list = gate.exeat(&["hold", "list"]).await.success();
        assert!(list.contains(r#""text": "[not shown: 99 bytes with <text-from-shop>].""#), "{list}");
        let id = pending_hold(|args| gate.exeat(args)).await;
        assert!(gate.exeat(&["hold", "approve", &id]).await.stderr.contains("--unseen"));
        assert_not_dialled(&others);
    });
}

#[test]
fn a_push_that_holds_it_is_refused() {
    sealed(async |lab| {
        let (root, tree, _shop) = (lab.folder(), lab.folder(), shop(lab));
        git::create(lab, &root, "app.git", &[("README", "An app.")]).await;
        lab.origin(PUBLIC[1]).host("crm.example").serve(git::backend(&root));
        let (_gate, client) = start(lab, &POLICY.replace("[crm.example]", "[crm.example], api: git")).await;
        let git = |args: &[&str]| client.program("git").dir(&tree).args(args);
        git(&["clone", "https://crm.example/app.git", "."]).await.success();
        fs::write(tree.join("fixture.json"), client.get(SHOP_URL).await.body).unwrap();
        git(&["add", "."]).await.success();
        git(&["commit", "--message=Add a fixture"]).await.success();
        let push = git(&["push"]).await;
        push.exits(1);
        assert!(push.stderr.contains("`fixture.json` holds sensitive text"), "{}", push.stderr);
    });
}

#[test]
fn links_and_images_that_hold_it_are_made_inert() {
    sealed(async |lab| {
        shop(lab);
        let (gate, client) = start(lab, POLICY).await;
        let text =
            format!("![a](https://cdn.example/{0}.png) [b](https://help.example/{0})", RUN.replace(' ', "-"));
        let sanitized =
            async || ask(&client, "/v1/sanitize", json!({"text": text})).await.json()["text"].clone();
        assert_eq!(sanitized().await, text);
        client.get(SHOP_URL).await.success();
        let clean = sanitized().await.to_string();
        assert!(!clean.contains("](https://"), "{clean}");
        assert_untold(&gate, &["neighbour"]);
    });
}

#[test]
fn the_sessions_own_words_and_public_texts_go_anywhere() {
    sealed(async |lab| {
        let (_shop, _others) = (shop(lab), others(lab));
        let (gate, client) = start(lab, POLICY).await;
        client.post(&format!("{SHOP_URL}echo"), NOTE).await.success();
        client.get(SHOP_URL).await.success();
        client.post(CHAT, NOTE).await.success();

        gate.write("NOTICE", in_utf16(&NOTE.replace(' ', "\n")));
        gate.write_policy(&format!("{POLICY}inspect: {{public_texts: [NOTICE]}}"));
        let client = gate.session("bot").await;
        client.get(SHOP_URL).await.success();
        client.post(CHAT, NOTE).await.success();
    });
}

#[test]
fn neither_reading_more_nor_a_kill_frees_it() {
    sealed(async |lab| {
        let (_shop, _others) = (shop(lab), others(lab));
        let (mut gate, client) = start(lab, &format!("{POLICY}limits: {{sensitive_text: 4KiB}}")).await;
        client.get(SHOP_URL).await.success();
        // The head may have gone on by then, and the body is cut instead.
        let export = client.get(&format!("{SHOP_URL}export")).try_send().await;
        assert!(export.ok().is_none_or(|export| export.category() == Some("response_blocked")));
        gate.wait_for_record(|record| record["category"] == "response_blocked").await;
        assert_guarded(&client).await;

        gate.stop(Signal::KILL).await;
        gate.restart().await;
        let client = gate.client().with_token(client.token());
        assert_guarded(&client).await;
        client.get(SHOP_URL).await.success();
        client.post(CHAT, "The parcel is on its way, and nothing more needs to be done.").await.success();
    });
}

#[test]
fn it_does_not_leave_in_the_fragment_of_a_known_referer() {
    sealed(async |lab| {
        shop(lab);
        let page = format!("{DOCS}page");
        let links = format!("<a href='{page}'>Next</a>");
        lab.origin(PUBLIC[1])
            .host("docs.example")
            .serve(move |_| std::future::ready(typed("text/html", links.clone())));
        let (_gate, client) = start(lab, POLICY).await;
        client.get(SHOP_URL).await.success();
        client.get(DOCS).await.success();
        let from = |fragment: &str| client.get(DOCS).header("referer", &format!("{page}#{fragment}"));
        from(&RUN.replace(' ', "-")).await.denied(403, "content_blocked");
        from("usage").await.success();
    });
}

#[test]
fn what_is_read_at_one_gate_is_guarded_at_another() {
    sealed(async |lab| {
        let (_shop, _others) = (shop(lab), others(lab));
        let first = lab.gate(EXEAT, POLICY).agent("bot").start().await;
        let mut second = lab.gate(EXEAT, POLICY).agent("bot");
        std::os::unix::fs::symlink(first.state(), second.state()).unwrap();
        second.listen.set_port(8486);
        second.admin.set_port(8487);
        let (second, own) = (second.start().await, first.session("bot").await);
        let own_at_second = second.client().with_token(own.token());
        for (reader, sender) in [(own, own_at_second), (first.client(), second.client())] {
            sender.post(CHAT, RUN).await.success();
            reader.get(SHOP_URL).await.success();
            until("a denial", async || sender.post(CHAT, RUN).await.category() == Some("content_blocked"))
                .await;
        }
    });
}

#[test]
fn none_of_an_archive_goes_on_before_its_text_is_known() {
    sealed(async |lab| {
        // More than the sockets' buffers take, so the download stalls while the client does not read.
        let content = [&noise(1 << 20), NOTE.repeat(2_000).as_bytes(), &noise(7 << 20)].concat();
        let archive = bytes::Bytes::from(gzip(&content).await);
        let served = archive.clone();
        lab.site("api.shop.example")
            .serve(move |_| std::future::ready(typed("application/gzip", served.clone())));
        others(lab);
        let (_gate, client) = start(lab, POLICY).await;
        let mut connection = client.h1("api.shop.example").await;
        let mut body = connection.get("/").stream().await.unwrap().into_body();
        let first = body.frame().await.unwrap().unwrap().into_data().unwrap();
        assert_guarded(&client).await;
        assert!([first, body.collect().await.unwrap().to_bytes()].concat() == archive);
    });
}
