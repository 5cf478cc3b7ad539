//! What a session leaves unread or unfinished counts against its own share of memory.

use exeat_lab::*;
use futures_util::SinkExt;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio_tungstenite::tungstenite::Message;

use crate::support::*;
use crate::websocket;

#[test]
fn answers_that_are_not_read_break_off_past_a_share_and_another_session_reads_on() {
    sealed(async |lab| {
        lab.site(WEB).alpn(Alpn::H2).serve(async |request| {
            let (feed, body) = channel();
            let is_short = request.uri().path() == "/short";
            tokio::spawn(async move {
                feed.send(noise(96 << 10)).await;
                if !is_short {
                    std::future::pending::<()>().await;
                }
            });
            respond(200, &[("content-type", "image/png")], body)
        });
        let (gate, client) = start(gate(lab, "")).await;
        let (origin, mut unread) = (canned(lab.site(API), OK), Vec::new());
        while client.post(&format!("https://{API}/{}", unread.len()), "").await.status == 200 {
            assert!(origin.next().await.starts_with(&format!("POST /{} ", unread.len())));
            assert!(unread.len() < 8, "no write was refused");
            let connection = client.h2(WEB).await;
            let asked = (0..240).map(async |_| connection.share().unwrap().get("/long").stream().await);
            unread.push((futures_util::future::join_all(asked).await, connection));
        }
        assert!(unread.len() >= 3, "512 answers fit");
        let refused = format!("/{}", unread.len());
        gate.wait_for_record(|line| {
            line["type"] == "decision" && line["path"] == *refused && line["category"] == "unavailable"
        })
        .await;
        gate.wait_for_record(|line| line["type"] == "outcome" && line["category"] == "unavailable").await;

        let mut response = gate.session("bot").await.h2(WEB).await.get("/short").stream().await.unwrap();
        assert_eq!(take(&mut response, 96 << 10).await, noise(96 << 10));
    });
}

/// Announces a call of this length, which the gate then waits for.
async fn announce(client: &Client, length: usize) -> Stream {
    let (mut stream, token): (Stream, _) = (Box::new(client.raw().await), client.token());
    let fields = format!("Authorization: Bearer {token}\r\nContent-Length: {length}\r\nExpect: 100-continue");
    send(&mut stream, format!("POST /v1/redact HTTP/1.1\r\nHost: localhost\r\n{fields}\r\n\r\n")).await;
    stream
}

/// Takes all of the session's room for requests but so much.
async fn leave(client: &Client, room: usize) -> Vec<Stream> {
    let mut calls = Vec::new();
    for length in [64 * MIB; 7].into_iter().chain([64 * MIB - room]) {
        let mut call = announce(client, length).await;
        assert!(head(&mut call).await.starts_with("HTTP/1.1 100"));
        calls.push(call);
    }
    calls
}

#[test]
fn the_answer_to_a_call_takes_room_while_it_is_unread() {
    sealed(async |lab| {
        let (_gate, client) = start(gate(lab, "")).await;
        let _others = leave(&client, 24 * MIB).await;
        let question = json!({"text": "!".repeat(16 * MIB)}).to_string();
        let mut unread = announce(&client, question.len()).await;
        head(&mut unread).await;
        send(&mut unread, &question).await;
        assert!(head(&mut unread).await.starts_with("HTTP/1.1 200"));

        let mut second = announce(&client, question.len()).await;
        let mut answer = head(&mut second).await;
        if answer.starts_with("HTTP/1.1 100") {
            answer = head(&mut second).await;
        }
        assert!(answer.starts_with("HTTP/1.1 503"), "{answer}");
    });
}

#[test]
fn a_websocket_takes_room_for_its_largest_message_and_not_for_all() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        let (gate, client) = start(gate(lab, "")).await;
        let (mut near, mut far) = websocket::open(&client, &streams).await;
        let _others = leave(&client, MIB).await;
        for message in std::iter::repeat_n(Message::text("!".repeat(MIB / 4)), 8) {
            near.send(message.clone()).await.unwrap();
            assert_eq!(websocket::next(&mut far).await, message);
        }
        let _ = near.send(Message::text("!".repeat(2 * MIB))).await;
        assert!(websocket::next(&mut far).await.is_close());
        assert_eq!(outcome(&gate, "/live").await["category"], "unavailable");
    });
}

#[test]
fn pongs_that_are_not_read_take_room() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        let (gate, client) = start(gate(lab, "")).await;
        let (near, mut far) = websocket::open(&client, &streams).await;
        let _others = leave(&client, MIB / 4).await;
        tokio::spawn(async move { tokio::io::copy(far.get_mut(), &mut tokio::io::sink()).await });
        // Masked with zeros. Each round ends in a whole message.
        let ping = [&b"\x89\xfd\0\0\0\0"[..], &[b'!'; 125]].concat();
        let round = [&ping.repeat(100)[..], b"\x81\x81\0\0\0\0!"].concat();
        let mut near = near.into_inner();
        let mut rounds = 0..2000;
        while rounds.next().is_some() && near.write_all(&round).await.is_ok() {}
        assert_eq!(outcome(&gate, "/live").await["category"], "unavailable");
    });
}
