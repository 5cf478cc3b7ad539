//! A WebSocket stays under the rules for as long as it is open.

use exeat_lab::*;
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::sync::mpsc;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{CloseCode, Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role};

use crate::echoes::assert_scrubbed;
use crate::support::*;

pub type Socket = WebSocketStream<TokioIo<Upgraded>>;

/// The example in RFC 6455.
const NONCE: &str = "dGhlIHNhbXBsZSBub25jZQ==";
const ACCEPT: &str = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=";

pub fn handshake(call: Call<'_>) -> Call<'_> {
    let call = call.header("connection", "upgrade").header("upgrade", "websocket");
    call.header("sec-websocket-version", "13").header("sec-websocket-key", NONCE)
}

/// The agent's end and the origin's, after one message each way.
pub async fn open(lab: &Lab, client: &Client) -> (Socket, Socket) {
    let (upgrades, mut upgraded) = mpsc::unbounded_channel();
    lab.site("api.shop.example").serve(move |request| {
        upgrades.send(hyper::upgrade::on(request)).unwrap();
        let headers = [("connection", "upgrade"), ("upgrade", "websocket"), ("sec-websocket-accept", ACCEPT)];
        async move { respond(101, &headers, full("")) }
    });
    let response = handshake(client.get("https://api.shop.example/")).stream().await.unwrap();
    assert_eq!(response.status(), 101);
    let (near, far) = (hyper::upgrade::on(response).await, upgraded.recv().await.unwrap().await);
    let mut agent = Socket::from_raw_socket(TokioIo::new(near.unwrap()), Role::Client, None).await;
    let mut origin = Socket::from_raw_socket(TokioIo::new(far.unwrap()), Role::Server, None).await;
    agent.send("out".into()).await.unwrap();
    assert_eq!(next(&mut origin).await, Some("out".into()));
    origin.send("in".into()).await.unwrap();
    assert_eq!(next(&mut agent).await, Some("in".into()));
    (agent, origin)
}

pub async fn next(socket: &mut Socket) -> Option<Message> {
    soon("a message or the end", socket.next()).await?.ok()
}

async fn assert_cut(from: &mut Socket, to: &mut Socket) {
    // It fails if the gate has closed the socket already.
    let _ = from.send("late".into()).await;
    let arrived = next(to).await;
    assert!(matches!(arrived, None | Some(Message::Close(_))), "{arrived:?} arrived");
}

#[test]
fn a_websocket_is_a_write() {
    sealed(async |lab| {
        let origin = ok(lab.site("api.shop.example").host("docs.example"));
        let (_gate, client) = start(lab, &SHOP.replace("[shop]", "['shop:read']")).await;
        handshake(client.get("https://docs.example/")).await.denied(403, "destination_not_allowed");
        handshake(client.get("https://api.shop.example/")).await.denied(403, "not_authorized");
        assert_not_dialled(&origin);
    });
}

#[test]
fn a_revoked_session_sends_no_more() {
    sealed(async |lab| {
        let (gate, client) = start(lab, SHOP).await;
        let (mut agent, mut origin) = open(lab, &client).await;
        gate.exeat(&["session", "revoke", client.token()]).await.success();
        assert_cut(&mut agent, &mut origin).await;
        assert!(
            matches!(next(&mut agent).await, Some(Message::Close(Some(frame))) if frame.code == CloseCode::Policy)
        );
        gate.wait_for_record(|record| record["category"] == "unauthenticated").await;
    });
}

#[test]
fn a_revoked_session_receives_no_more() {
    sealed(async |lab| {
        let (gate, client) = start(lab, SHOP).await;
        let (mut agent, mut origin) = open(lab, &client).await;
        gate.exeat(&["session", "revoke", client.token()]).await.success();
        assert_cut(&mut origin, &mut agent).await;
    });
}

#[test]
fn an_expired_session_sends_no_more() {
    sealed(async |lab| {
        let (gate, _) = start(lab, SHOP).await;
        let (client, _) = session_with(&gate, &["--ttl", "4s"]).await;
        let (mut agent, mut origin) = open(lab, &client).await;
        until("the session to expire", async || client.tunnel("docs.example:443").await.is_err()).await;
        assert_cut(&mut agent, &mut origin).await;
    });
}

#[test]
fn an_unbound_integration_is_sent_no_more() {
    sealed(async |lab| {
        let (gate, client) = start(lab, SHOP).await;
        let (mut agent, mut origin) = open(lab, &client).await;
        gate.write_policy(READER);
        assert_cut(&mut agent, &mut origin).await;
    });
}

#[test]
fn an_echo_is_replaced_in_every_kind_of_message() {
    sealed(async |lab| {
        let (_gate, client) = start(lab, SHOP).await;
        let (mut agent, mut origin) = open(lab, &client).await;
        let echo = format!("before {} after", key("shop"));
        let (first, second) = echo.split_at(20);
        for frames in [
            vec![Message::text(&echo)],
            vec![Message::binary(echo.clone())],
            vec![Message::Ping(echo.clone().into())],
            vec![Message::Pong(echo.clone().into())],
            vec![
                Message::Frame(Frame::message(first.to_owned(), OpCode::Data(Data::Text), false)),
                Message::Frame(Frame::message(second.to_owned(), OpCode::Data(Data::Continue), true)),
            ],
            vec![Message::Close(Some(CloseFrame { code: CloseCode::Normal, reason: echo.as_str().into() }))],
        ] {
            for frame in frames {
                origin.send(frame).await.unwrap();
            }
            assert_scrubbed(next(&mut agent).await.unwrap().to_text().unwrap());
        }
    });
}

#[test]
fn a_message_that_asks_a_provider_to_reach_out_is_not_sent() {
    sealed(async |lab| {
        let (gate, client) = start(lab, &format!("{INSPECTED}    api: openai")).await;
        let (mut agent, mut origin) = open(lab, &client).await;
        let update = |kind| Message::from(format!(r#"{{"session": {{"tools": [{{"type": "{kind}"}}]}}}}"#));
        agent.send(update("function")).await.unwrap();
        assert_eq!(next(&mut origin).await, Some(update("function")));
        agent.send(update("mcp")).await.unwrap();
        assert!(matches!(next(&mut origin).await, None | Some(Message::Close(None))));
        let outcome = gate.wait_for_record(|record| record["category"] == "not_authorized").await;
        assert_eq!(outcome["findings"][0]["rule"], "mcp");
    });
}

#[test]
fn a_message_that_would_be_held_closes_the_socket_and_makes_no_hold() {
    sealed(async |lab| {
        let (gate, client) = start(lab, INSPECTED).await;
        let (mut agent, mut origin) = open(lab, &client).await;
        agent.send("card 4539 1488 0343 6467".into()).await.unwrap();
        let Some(Message::Close(Some(close))) = next(&mut agent).await else { panic!("it is still open") };
        assert_eq!((close.code, close.reason.as_str()), (CloseCode::Policy, "exeat: held_for_review"));
        assert!(matches!(next(&mut origin).await, None | Some(Message::Close(None))));
        assert_eq!(gate.exeat(&["hold", "list"]).await.success(), "");
    });
}

fn assert_closed_unsent(frames: Vec<Message>) {
    sealed(async |lab| {
        let (gate, client) = start(lab, INSPECTED).await;
        let (mut agent, mut origin) = open(lab, &client).await;
        for frame in frames {
            agent.send(frame).await.unwrap();
        }
        assert!(matches!(next(&mut origin).await, None | Some(Message::Close(None))));
        let outcome = gate.wait_for_record(|record| record["category"] == "content_blocked").await;
        assert_eq!(outcome["findings"][0]["rule"], "registered-secret");
        assert_untold(&gate, &[SECRET]);
    });
}

#[test]
fn a_secret_cut_across_frames_is_not_sent() {
    let (first, second) = SECRET.split_at(13);
    assert_closed_unsent(vec![
        Message::Frame(Frame::message(first, OpCode::Data(Data::Text), false)),
        Message::Frame(Frame::message(second, OpCode::Data(Data::Continue), true)),
    ]);
}

#[test]
fn a_secret_at_the_end_of_a_large_binary_message_is_not_sent() {
    assert_closed_unsent(vec![Message::binary([&noise(MIB), SECRET.as_bytes()].concat())]);
}

#[test]
fn a_secret_in_a_ping_is_not_sent() {
    assert_closed_unsent(vec![Message::Ping(SECRET.into())]);
}

#[test]
fn a_secret_in_a_pong_is_not_sent() {
    assert_closed_unsent(vec![Message::Pong(SECRET.into())]);
}

#[test]
fn a_secret_in_a_farewell_is_not_sent() {
    assert_closed_unsent(vec![Message::Close(Some(CloseFrame {
        code: CloseCode::Normal,
        reason: SECRET.into(),
    }))]);
}

#[test]
fn a_message_is_redacted_and_the_outcome_says_so() {
    sealed(async |lab| {
        let (gate, client) = start(lab, &format!("{INSPECTED}    findings: {{secret: redact}}")).await;
        let (mut agent, mut origin) = open(lab, &client).await;
        for _ in 0..2 {
            agent.send(format!("é {SECRET} at 10.2.3.4").into()).await.unwrap();
            assert_eq!(next(&mut origin).await, Some("é <secret> at 10.2.3.4".into()));
        }
        agent.close(None).await.unwrap();
        let outcome = gate.wait_for_record(|record| record["type"] == "outcome").await;
        assert_fields(&outcome["findings"][0], serde_json::json!({"action": "redact", "count": 2}));
        assert_fields(&outcome["findings"][1], serde_json::json!({"action": "label", "class": "internal"}));
    });
}
