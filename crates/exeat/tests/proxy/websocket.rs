//! WebSockets to a bound integration.

use exeat_lab::*;
use futures_util::{SinkExt, StreamExt};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};

use crate::support::*;

type Socket = WebSocketStream<Stream>;

/// The sample nonce of RFC 6455, and its answer.
const OFFER: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                     Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Protocol: chat\r\n";
const ACCEPT: &str = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
                      Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\nSec-WebSocket-Protocol: chat\r\n\r\n";

async fn offer(client: &Client, host: &str) -> Stream {
    let mut stream = wire(client, host).await;
    send(&mut stream, format!("GET /live HTTP/1.1\r\nHost: {host}\r\n{OFFER}\r\n")).await;
    stream
}

/// The client's end and the origin's. `early` goes in the same write as the 101.
async fn accept(mut near: Stream, streams: &Inbox<Stream>, early: &[u8]) -> (Socket, Socket) {
    let mut far = streams.next().await;
    let request = head(&mut far).await;
    for line in OFFER.lines().chain(["GET /live HTTP/1.1", &format!("Bearer {}", key("key-"))]) {
        assert!(request.contains(line), "{line} is not in {request}");
    }
    send(&mut far, [ACCEPT.as_bytes(), early].concat()).await;
    let answer = head(&mut near).await;
    assert!(ACCEPT.lines().all(|line| answer.contains(line)), "{answer}");
    let near = Socket::from_raw_socket(near, Role::Client, None).await;
    (near, Socket::from_raw_socket(far, Role::Server, None).await)
}

/// The client's end and the origin's.
pub async fn open(client: &Client, streams: &Inbox<Stream>) -> (Socket, Socket) {
    accept(offer(client, API).await, streams, b"").await
}

pub async fn next(socket: &mut Socket) -> Message {
    soon("a message", socket.next()).await.expect("an open socket").unwrap()
}

fn close(code: u16, reason: &str) -> Message {
    Message::Close(Some(CloseFrame { code: code.into(), reason: reason.into() }))
}

#[test]
fn a_frame_in_the_same_write_as_the_101_arrives() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        let (_gate, client) = start(gate(lab, "")).await;
        let mut by_base_url: Stream = Box::new(client.raw().await);
        let login = format!("Host: localhost\r\nAuthorization: Bearer {}", client.token());
        send(&mut by_base_url, format!("GET /to/api/live HTTP/1.1\r\n{login}\r\n{OFFER}\r\n")).await;
        let (mut near, _far) = accept(by_base_url, &streams, b"\x81\x05hello").await;
        assert_eq!(next(&mut near).await, Message::text("hello"));

        let (mut near, _far) = accept(offer(&client, API).await, &streams, b"\x81\x05hello").await;
        assert_eq!(next(&mut near).await, Message::text("hello"));
    });
}

#[test]
fn messages_cross_both_ways_unchanged() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        let (_gate, client) = start(gate(lab, "")).await;
        let (mut near, mut far) = open(&client, &streams).await;
        for message in [Message::text("héllo"), Message::text(""), Message::binary(noise(2 * MIB))] {
            let (sent, got) = tokio::join!(near.send(message.clone()), next(&mut far));
            assert!(sent.is_ok() && got == message);
            let (sent, got) = tokio::join!(far.send(message.clone()), next(&mut near));
            assert!(sent.is_ok() && got == message);
        }
    });
}

#[test]
fn a_ping_from_either_side_crosses_and_gets_one_pong() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        let (_gate, client) = start(gate(lab, "")).await;
        let (mut one, mut other) = open(&client, &streams).await;
        for _ in 0..2 {
            one.send(Message::Ping("there?".into())).await.unwrap();
            assert_eq!(next(&mut other).await, Message::Ping("there?".into()));
            other.flush().await.unwrap();
            assert_eq!(next(&mut one).await, Message::Pong("there?".into()));
            other.send(Message::text("after")).await.unwrap();
            assert_eq!(next(&mut one).await, Message::text("after"));
            std::mem::swap(&mut one, &mut other);
        }
    });
}

#[test]
fn a_pong_that_answers_no_ping_is_a_heartbeat_and_crosses() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        let (_gate, client) = start(gate(lab, "")).await;
        let (mut one, mut other) = open(&client, &streams).await;
        for _ in 0..2 {
            one.send(Message::Pong("alive".into())).await.unwrap();
            one.send(Message::text("after")).await.unwrap();
            assert_eq!(next(&mut other).await, Message::Pong("alive".into()));
            assert_eq!(next(&mut other).await, Message::text("after"));
            std::mem::swap(&mut one, &mut other);
        }
    });
}

#[test]
fn a_close_from_either_side_keeps_its_code_and_reason() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        let (_gate, client) = start(gate(lab, "")).await;
        for farewell in
            [close(1000, ""), close(1001, "leaving"), close(4004, "no such room"), Message::Close(None)]
        {
            for from_client in [true, false] {
                let (near, far) = open(&client, &streams).await;
                let (mut closer, mut other) = if from_client { (near, far) } else { (far, near) };
                closer.send(Message::text("last words")).await.unwrap();
                closer.send(farewell.clone()).await.unwrap();
                assert_eq!(next(&mut other).await, Message::text("last words"));
                assert_eq!(next(&mut other).await, farewell, "from the client: {from_client}");
                let _ = other.flush().await;
                assert_eq!(next(&mut closer).await, farewell, "from the client: {from_client}");
            }
        }
    });
}

#[test]
fn an_origin_that_dies_is_not_a_normal_close() {
    sealed(async |lab| {
        let (_origin, streams) = by_hand(lab.site(API));
        let (gate, client) = start(gate(lab, "")).await;
        let (mut near, _) = open(&client, &streams).await;
        assert_eq!(next(&mut near).await, close(1011, "exeat: upstream_failed"));
        assert_eq!(outcome(&gate, "/live").await["category"], "upstream_failed");
    });
}

#[test]
fn an_origins_refusal_of_the_upgrade_is_relayed() {
    sealed(async |lab| {
        canned(lab.site(API), "HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\n\r\n");
        let (_gate, client) = start(gate(lab, "")).await;
        let answer = head(&mut offer(&client, API).await).await;
        assert_eq!(answer, "HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\n\r\n");
    });
}

#[test]
fn a_websocket_to_the_open_web_is_denied() {
    sealed(async |lab| {
        let (origin, _streams) = by_hand(lab.site(WEB));
        let (_gate, client) = start(gate(lab, "")).await;
        let answer = head(&mut offer(&client, WEB).await).await;
        assert!(answer.starts_with("HTTP/1.1 403") && answer.contains("destination_not_allowed"), "{answer}");
        assert_eq!((origin.connections(), lab.dns.queries()), (vec![], vec![]));
    });
}
