//! Event streams and WebSockets, at both ends. Each has one message under way at a time, as when a model
//! is slower than the network, so no proxy gains by taking several at once.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use exeat_lab::{Alpn, Feed, Lab, Origin, PUBLIC, Stream, channel, read_head, respond};
use futures_util::{SinkExt, StreamExt};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::sync::{Mutex, mpsc};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};

use crate::content;
use crate::load::Load;
use crate::origin::{CHAT, KEY, LIVE};
use crate::row::Exchange;

const TOKEN_BYTES: usize = 4;
const MESSAGE_BYTES: usize = 256;
/// How many differ, before they come round again.
const VARIETY: usize = 1000;

/// The sample nonce of RFC 6455, and its answer.
const OFFER: &str = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                     Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n";
const ACCEPT: &str = "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
                      Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n";

/// Texts that are sent in turn.
type Script = std::iter::Cycle<std::vec::IntoIter<String>>;

fn script(size: usize, wrap: impl Fn(&str) -> String) -> Script {
    let text = content::text(VARIETY * size);
    text.chunks(size)
        .map(|piece| wrap(&String::from_utf8_lossy(piece)))
        .collect::<Vec<_>>()
        .into_iter()
        .cycle()
}

/// One token of an OpenAI chat completion.
pub fn token_event(token: &str) -> String {
    let choice = json!({"index": 0, "delta": {"content": token}});
    format!(
        "data: {}\n\n",
        json!({"id": "chatcmpl-1", "object": "chat.completion.chunk", "choices": [choice]})
    )
}

/// The far end.
pub struct Server {
    pub origin: Origin,
    /// The writing end of each event stream that it has begun.
    feeds: Mutex<mpsc::UnboundedReceiver<Feed>>,
}

impl Server {
    /// `None` for an exchange that nginx serves.
    pub fn start(lab: &Lab, exchange: Exchange) -> Option<Self> {
        let (begun, feeds) = mpsc::unbounded_channel();
        let origin = lab.origin(PUBLIC[3]).host(CHAT).host(LIVE).alpn(Alpn::H1);
        let origin = match exchange {
            Exchange::Get(_) | Exchange::Post(_) => return None,
            // The client sees any failure here as a closed connection.
            Exchange::Message => origin.serve_raw(async |stream| drop(send_back(stream).await)),
            Exchange::Event => origin.serve(move |_| {
                let ((feed, body), begun) = (channel(), begun.clone());
                async move {
                    // mitmproxy passes on no head until some of the body has come.
                    feed.send(token_event("")).await;
                    let _ = begun.send(feed);
                    respond(200, &[("content-type", "text/event-stream")], body)
                }
            }),
        };
        Some(Self { origin, feeds: Mutex::new(feeds) })
    }
}

pub struct Events {
    feed: Feed,
    body: Incoming,
    script: Script,
}

pub async fn open_events(server: &Server, load: &Load, count: usize) -> Result<Vec<Events>> {
    let mut next_feed = server.feeds.lock().await;
    // What a failed run left.
    while next_feed.try_recv().is_ok() {}
    // With a value to redact, so that the gate watches the answer for its placeholder.
    let prompt = json!({"messages": [{"role": "user", "content": "Is billing.prod.internal up?"}]});
    let (script, mut streams) = (script(TOKEN_BYTES, token_event), Vec::new());
    for _ in 0..count {
        let mut connection = load.connect().await?;
        let call = connection.post("/stream", prompt.to_string()).header("content-type", "application/json");
        let mut body = load.ask(call).await?;
        receive_token(&mut body).await?;
        streams.push(Events {
            feed: next_feed.recv().await.context("no stream")?,
            body,
            script: script.clone(),
        });
    }
    Ok(streams)
}

pub async fn event(_: Arc<Load>, mut events: Events) -> Result<Events> {
    events.feed.send(events.script.next().context("no token")?).await;
    receive_token(&mut events.body).await?;
    Ok(events)
}

/// Its text is not compared, since the gate may hold some back for the next event.
async fn receive_token(body: &mut Incoming) -> Result<()> {
    let mut event = Vec::new();
    while !event.ends_with(b"\n\n") {
        let frame = body.frame().await.context("the stream ended")??;
        event.extend_from_slice(frame.data_ref().context("the stream ended")?);
    }
    let event = str::from_utf8(&event)?;
    ensure!(
        event.starts_with("data: {") && event.contains(r#""delta":{"content":"#),
        "no token: {event:.400}"
    );
    Ok(())
}

pub struct Socket {
    socket: WebSocketStream<Stream>,
    script: Script,
}

pub async fn open_sockets(load: &Load, count: usize) -> Result<Vec<Socket>> {
    let script = script(MESSAGE_BYTES, |text| json!({"type": "note", "text": text}).to_string());
    let (authorization, mut sockets) = (load.authorization.as_ref().context("no key")?, Vec::new());
    for _ in 0..count {
        let (mut stream, host) = load.stream().await?;
        let head =
            format!("GET /live HTTP/1.1\r\nHost: {host}\r\nAuthorization: {authorization}\r\n{OFFER}\r\n");
        stream.write_all(head.as_bytes()).await?;
        let answer = read_head(&mut stream).await?;
        ensure!(answer.starts_with("HTTP/1.1 101"), "the upgrade got {answer}");
        sockets.push(Socket { socket: socket(Box::new(stream), Role::Client).await, script: script.clone() });
    }
    Ok(sockets)
}

async fn socket(stream: Stream, role: Role) -> WebSocketStream<Stream> {
    // The library clears its whole buffer before each read.
    let config = WebSocketConfig::default().read_buffer_size(4096);
    WebSocketStream::from_raw_socket(stream, role, Some(config)).await
}

async fn send_back(mut stream: Stream) -> Result<()> {
    ensure!(read_head(&mut stream).await?.contains(KEY), "no key");
    stream.write_all(ACCEPT.as_bytes()).await?;
    let mut socket = socket(stream, Role::Server).await;
    while let Some(message) = socket.next().await {
        socket.send(message?).await?;
    }
    Ok(())
}

pub async fn echo(_: Arc<Load>, mut client: Socket) -> Result<Socket> {
    let message = Message::text(client.script.next().context("no message")?);
    client.socket.send(message.clone()).await?;
    let answer = client.socket.next().await.context("the socket closed")??;
    ensure!(answer == message, "no echo: {answer:?}");
    Ok(client)
}
