//! HTTP/2 written by hand, for what a library would not send.

use exeat_lab::*;
use tokio::io::AsyncReadExt;

use crate::support::*;

pub type Fields<'a> = &'a [(&'a str, &'a str)];

pub const PREFACE: &[u8; 24] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const GOAWAY: u8 = 7;
pub const END_STREAM: u8 = 1;
pub const END_HEADERS: u8 = 4;

/// The static table's entry for `:status: 200`.
pub const STATUS_200: u8 = 0x88;

pub struct Frame {
    pub kind: u8,
    pub stream: u32,
    pub payload: Vec<u8>,
}

pub fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// As HPACK's literals.
pub fn block(fields: Fields<'_>) -> Vec<u8> {
    let string = |text: &str| [&[text.len() as u8], text.as_bytes()].concat();
    fields.iter().flat_map(|(name, value)| [vec![0], string(name), string(value)].concat()).collect()
}

pub fn post(stream: u32, path: &str, fields: Fields<'_>) -> Vec<u8> {
    let start = [(":method", "POST"), (":scheme", "https"), (":authority", API), (":path", path)];
    frame(HEADERS, END_HEADERS, stream, &block(&[&start, fields].concat()))
}

pub async fn read_frame(stream: &mut Stream) -> Option<Frame> {
    let mut header = [0; 5];
    stream.read_exact(&mut header).await.ok()?;
    let number = stream.read_u32().await.ok()?;
    let mut payload = vec![0; u32::from_be_bytes([0, header[0], header[1], header[2]]) as usize];
    stream.read_exact(&mut payload).await.ok()?;
    Some(Frame { kind: header[3], stream: number, payload })
}

/// Sends `frames` in one write on a new connection. Whether the first answer is a 200.
pub async fn passes(client: &Client, frames: &[Vec<u8>]) -> bool {
    let mut stream: Stream = Box::new(client.tls(API, API, Alpn::H2).await.unwrap());
    send(&mut stream, [&PREFACE[..], &frame(SETTINGS, 0, 0, b""), &frames.concat()].concat()).await;
    loop {
        let Frame { kind, payload, .. } = soon("a frame", read_frame(&mut stream)).await.unwrap();
        match kind {
            HEADERS => return payload[0] == STATUS_200,
            RST_STREAM | GOAWAY => return false,
            _ => {}
        }
    }
}

/// Begins a connection as its server.
pub async fn greet(stream: &mut Stream) {
    stream.read_exact(&mut [0; PREFACE.len()]).await.unwrap();
    send(stream, frame(SETTINGS, 0, 0, b"")).await;
}
