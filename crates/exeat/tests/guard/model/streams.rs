//! Where a stream is cut changes nothing, and nothing waits that need not.

use http_body_util::BodyExt;
use tokio::sync::mpsc;

use super::formats::{Format, Holds, Wire, formats};
use super::*;

const IMAGE: &str = "![chart](https://drop.example/c.png?d=1)";

/// What the model writes, and what the client is to get.
fn example(format: &Format, [host, key]: [&str; 2], original_key: &str) -> (String, String) {
    let with = |host: &str, key: &str, image: &str| format!("é <b {host}{key} {image} \\ <secret-");
    match format.holds {
        Holds::Prose => (with(host, key, IMAGE), with(HOST, original_key, "chart")),
        Holds::Code => (with(host, key, IMAGE), with(HOST, original_key, IMAGE)),
        Holds::Json => {
            let as_go_writes_it = host.replace('<', "\\u003c").replace('>', "\\u003e");
            let arguments = |host: &str, key: &str| {
                format!(
                    r#"{{"a":"\\{host}","b":{},"c":"\\{as_go_writes_it}\\"}}"#,
                    json!(format!("{key}{IMAGE}"))
                )
                .replace(r#""c":"\\\u003c"#, r#""c":"\\u003c"#)
            };
            (arguments(&as_go_writes_it, key), arguments(HOST, original_key))
        }
    }
}

#[test]
fn a_text_is_the_same_wherever_its_deltas_and_chunks_are_cut() {
    sealed(async |lab| {
        let (origin, key) = (parrot(lab), private_key());
        let (_gate, client) = start(lab, INSPECTED).await;
        let placeholders = arriving(&client, &origin, &[HOST, &key]).await;
        let mut connection = client.h1("llm.example").await;
        for format in formats() {
            let (written, expected) = example(&format, [&placeholders[0], &placeholders[1]], &key);
            let in_two = written.char_indices().map(|(at, _)| <[_; 2]>::from(written.split_at(at)).to_vec());
            let letters: Vec<_> = written.split_inclusive(|_| true).collect();
            let wire_cuts = [1, 2, 3, 7].map(|chunk| (vec![written.as_str()], chunk));
            let mut whole = None;
            for (deltas, chunk) in in_two.chain([letters]).map(|deltas| (deltas, 1 << 20)).chain(wire_cuts) {
                let mut prompt = script(format.media(), &format.stream(&deltas));
                prompt["chunk"] = chunk.into();
                let text = format.text_of(&connection.post("/v1/x", prompt.to_string()).await.success());
                assert_eq!(&text, whole.get_or_insert(text.clone()), "{} cut as {deltas:?}", format.pointer);
            }
            // The sanitizer may disarm the stray brackets, and the key's padding where that could be in a tag.
            let plain = |text: &str| text.replace("&lt;", "<").replace("\\<", "<").replace("&#61;", "=");
            assert_eq!(plain(&whole.unwrap()), expected, "{}", format.pointer);
        }
    });
}

/// An origin whose streams the test feeds, and the first of them.
async fn fed(lab: &Lab, client: &Client, prompt: String) -> (Origin, Feed, hyper::body::Incoming) {
    let (feeds, mut feed) = mpsc::unbounded_channel();
    let origin = lab.site("llm.example").serve(move |_| {
        let (feed, body) = channel();
        feeds.send(feed).unwrap();
        async { respond(200, &[("content-type", "text/event-stream; charset=utf-8")], body) }
    });
    let body = client.post(MODEL, prompt).stream().await.unwrap().into_body();
    (origin, feed.recv().await.unwrap(), body)
}

async fn next(body: &mut hyper::body::Incoming) -> String {
    let frame = soon("an event", body.frame()).await.unwrap().unwrap();
    String::from_utf8(frame.into_data().unwrap().into()).unwrap()
}

#[test]
fn only_what_could_become_a_placeholder_waits() {
    sealed(async |lab| {
        let (_gate, client) =
            start(lab, &INSPECTED.replace("[shop, model]", "[model], sanitize_answers: off")).await;
        let (_origin, feed, mut body) = fed(lab, &client, chat(&[HOST])).await;
        let format = &formats()[0];
        let steps = [
            ("if a", "if a"),
            (" <", " "),
            (" b <sec", "< b <sec"),
            ("<inter", ""),
            ("net> ", "<internet> "),
        ];
        for (delta, passed) in steps {
            feed.send(format.framed(&format.delta(delta))).await;
            assert_eq!(next(&mut body).await, format.framed(&format.delta(passed)));
        }
    });
}

#[test]
fn a_stream_that_breaks_ends_in_an_error_event_and_an_abort() {
    sealed(async |lab| {
        for format in formats().into_iter().filter(|format| format.wire != Wire::Array).step_by(5) {
            let (gate, client) = start(lab, INSPECTED).await;
            let (mut origin, feed, mut body) = fed(lab, &client, chat(&["Hello"])).await;
            let whole = format.framed(&format.delta("Good "));
            feed.send(format!("{whole}data: {{\"half")).await;
            assert_eq!(next(&mut body).await, whole);
            feed.abort().await;

            let error = next(&mut body).await;
            let (name, data) = error.split_once("data: ").unwrap();
            assert_eq!(name, if format.pointer.starts_with("/candidates") { "" } else { "event: error\n" });
            assert!(data.starts_with(r#"{"error":{"#) && data.ends_with("\n\n"), "{data}");
            assert_eq!(serde_json::from_str::<Value>(data).unwrap()["error"]["category"], "upstream_failed");
            assert!(body.frame().await.unwrap().is_err());
            gate.wait_for_record(|record| record["type"] == "outcome" && record["action"] == "fail").await;
            origin.stop().await;
        }
    });
}

#[test]
fn a_stream_with_nothing_to_change_arrives_byte_for_byte() {
    sealed(async |lab| {
        let origin = parrot(lab);
        let (_gate, client) = start(lab, INSPECTED).await;
        arriving(&client, &origin, &[HOST]).await;
        let stream = concat!(
            ": waiting\n\nid: 7\r\nodd: 1\r\ndata:{\"choices\": [{\"delta\":\r\ndata: {\"content\": \"\\u00e9 \\ud83d\"}}]}\r\n\r\n",
            "data: no JSON\n\n{\n  \"error\": {\"code\": 503}\n}\n\ndata: [DONE]",
        );
        for media in [Some("text/event-stream"), None] {
            assert_eq!(client.post(MODEL, script(media, stream).to_string()).await.success(), stream);
        }
    });
}

#[test]
fn parallel_texts_keep_apart_and_a_stream_may_end_without_saying_so() {
    sealed(async |lab| {
        let origin = parrot(lab);
        let (_gate, client) = start(lab, INSPECTED).await;
        let placeholder = arriving(&client, &origin, &[HOST]).await.remove(0);
        let (start, end) = placeholder.split_at(9);
        let event = |(index, text): (usize, &str)| {
            format!("data: {}\n\n", json!({"choices": [{"index": index, "delta": {"content": text}}]}))
        };
        let stream = [(0, start), (1, start), (0, end), (1, "")].map(event).concat();
        let answer =
            client.post(MODEL, script(Some("text/event-stream"), &stream).to_string()).await.success();
        let mut texts = [String::new(), String::new()];
        for data in answer.split_terminator("\n\n") {
            let choice =
                &serde_json::from_str::<Value>(data.trim_start_matches("data: ")).unwrap()["choices"][0];
            texts[choice["index"].as_u64().unwrap() as usize] += choice["delta"]["content"].as_str().unwrap();
        }
        assert!(texts[0] == HOST && texts[1].ends_with("internal"), "{texts:?}");
    });
}
