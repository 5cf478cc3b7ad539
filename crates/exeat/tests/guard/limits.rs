//! The largest bodies that the gate reads whole.

use exeat_lab::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::model::{HOST, MODEL, chat};
use crate::support::*;

const POLICY: &str = "
agents: {bot: {integrations: [slack, model, notes]}}
integrations:
  model: {hosts: [llm.example], api: openai}
  notes: {hosts: [notes.example], findings: {email: redact}}
";

#[test]
fn a_body_that_is_declared_too_long_is_refused_before_it_is_sent() {
    sealed(async |lab| {
        let (_gate, client) =
            with_session(lab.gate(EXEAT, POLICY).env("SLACK_BOT_TOKEN", key("slack"))).await;
        let own = format!("Bearer {}", client.token());
        for (target, host, most) in [
            ("https://slack.com/api/files.upload", "slack.com", 128 * MIB),
            (MODEL, "llm.example", 256 * MIB),
            ("https://notes.example/", "notes.example", 4096 * MIB),
            ("/v1/redact", "localhost", 64 * MIB),
        ] {
            let ask = async |length: usize| {
                let (name, token) = match host {
                    "localhost" => ("Authorization", own.clone()),
                    _ => ("Proxy-Authorization", client.authorization().unwrap()),
                };
                let head = format!(
                    "POST {target} HTTP/1.1\r\nHost: {host}\r\n{name}: {token}\r\nContent-Length: {length}\r\nExpect: 100-continue\r\n\r\n"
                );
                let mut stream = client.raw().await;
                stream.write_all(head.as_bytes()).await.unwrap();
                (read_head(&mut stream).await.unwrap(), stream)
            };
            let (head, _) = ask(most).await;
            assert!(head.starts_with("HTTP/1.1 100"), "{target}: {head}");
            let ((head, mut stream), mut body) = (ask(most + 1).await, vec![0; 4096]);
            assert!(
                head.starts_with("HTTP/1.1 403") && head.contains("request_too_large"),
                "{target}: {head}"
            );
            let length = stream.read(&mut body).await.unwrap();
            let body = String::from_utf8_lossy(&body[..length]);
            assert!(body.contains(&format!("{most} bytes")), "{target}: {body}");
        }
    });
}

#[test]
fn a_body_that_unpacks_to_over_256_mebibytes_is_not_redacted_but_refused() {
    sealed(async |lab| {
        let origin = ok(lab.site("notes.example"));
        let (_gate, client) =
            with_session(lab.gate(EXEAT, POLICY).env("SLACK_BOT_TOKEN", key("slack"))).await;
        let (start, spaces) = (packed("zstd", b"mira@mail.org").await, packed("zstd", &[b' '; MIB]).await);
        let post = |mebibytes| {
            let body = [start.clone(), spaces.repeat(mebibytes)].concat();
            client.post("https://notes.example/", body).header("content-encoding", "zstd")
        };
        post(1).await.success();
        let reply = post(256).await;
        reply.denied(403, "content_blocked");
        assert!(reply.text().contains("cannot be redacted"), "{}", reply.text());
        assert_eq!(origin.requests().len(), 1);
    });
}

#[test]
fn a_models_answer_of_over_256_mebibytes_is_broken_off() {
    sealed(async |lab| {
        lab.site("llm.example").serve(async |_| {
            let ((feed, body), spaces) = (channel(), bytes::Bytes::from(vec![b' '; MIB]));
            tokio::spawn(async move {
                feed.send(r#"{"a":""#).await;
                for _ in 0..256 {
                    feed.send(spaces.clone()).await;
                }
            });
            respond(200, &[("content-type", "application/json")], body)
        });
        let (gate, client) = start(lab, INSPECTED).await;
        assert!(
            client
                .h1("llm.example")
                .await
                .post("/v1/chat/completions", chat(&[HOST]))
                .try_send()
                .await
                .is_err()
        );
        gate.wait_for_record(|record| record["category"] == "response_too_large").await;
    });
}
