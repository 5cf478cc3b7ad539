//! Escapes `"`, `<` and `>` in a request's target before hyper reads it.
//!
//! curl sends `?q=stars:>100` as it was typed and most servers take it, but `http::Uri` refuses it.
//! This decides nothing: where it misses a target, hyper refuses that request as it would have anyway.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use httlib_huffman::DecoderSpeed;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::connection::Protocol;
use super::framing::{Ambiguity, Framing};
use super::socket::{Activity, hand_over};

const PREFACE: usize = 24;
const FRAME_HEADER: usize = 9;
const MAX_FRAME: usize = 16_384;
const HEADERS: u8 = 1;
const PADDED: u8 = 0x08;
const PRIORITY: u8 = 0x20;

pub struct Escaping<S> {
    pub stream: S,
    /// Read and escaped, and not yet handed over.
    pub escaped: Bytes,
    place: Place,
}

enum Place {
    Http1(Arc<Activity>, Framing),
    /// The bytes to pass before the next frame, and as much of its header as has been seen.
    Http2 {
        skip: usize,
        header: Vec<u8>,
    },
}

impl<S> Escaping<S> {
    pub fn new(stream: S, protocol: Protocol, activity: &Arc<Activity>) -> Self {
        let place = match protocol {
            Protocol::Http1 => {
                activity.await_head();
                Place::Http1(activity.clone(), Framing::default())
            }
            Protocol::Http2 => Place::Http2 { skip: PREFACE, header: Vec::new() },
        };
        Self { stream, escaped: Bytes::new(), place }
    }

    /// HTTP/2 has none.
    pub fn ambiguity(&self) -> Option<Ambiguity> {
        match &self.place {
            Place::Http1(_, framing) => Some(framing.ambiguity.clone()),
            Place::Http2 { .. } => None,
        }
    }
}

/// `None` when there is nothing to escape.
fn escape(target: &[u8]) -> Option<Vec<u8>> {
    let is_raw = |byte: &u8| matches!(byte, b'"' | b'<' | b'>');
    let spelt = |byte: &u8| if is_raw(byte) { format!("%{byte:02X}").into_bytes() } else { vec![*byte] };
    target.iter().any(is_raw).then(|| target.iter().flat_map(spelt).collect())
}

fn in_request_line(chunk: &[u8]) -> Option<Vec<u8>> {
    let (line, rest) = chunk.split_at(chunk.iter().position(|&byte| byte == b'\r')?);
    let query = line.iter().position(|&byte| byte == b'?').filter(|_| line.ends_with(b" HTTP/1.1"))?;
    let (before, query) = line.split_at(query);
    Some([before, &escape(query)?, rest].concat())
}

fn in_frames(chunk: &[u8], skip: &mut usize, header: &mut Vec<u8>) -> Option<Vec<u8>> {
    let (mut at, mut copied, mut changed) = (0, 0, Vec::new());
    loop {
        let passed = (*skip).min(chunk.len() - at);
        (at, *skip) = (at + passed, *skip - passed);
        let (start, is_fresh) = (at, header.is_empty());
        header.extend(chunk.iter().skip(at).take(FRAME_HEADER - header.len()).inspect(|_| at += 1));
        let &[high, middle, low, kind, flags, _, _, _, _] = header.as_slice() else { break };
        *skip = u32::from_be_bytes([0, high, middle, low]) as usize;
        let block = chunk.get(at..at + *skip).filter(|_| is_fresh && kind == HEADERS && flags & PADDED == 0);
        if let Some(block) =
            block.and_then(|block| in_header_block(block, flags)).filter(|block| block.len() <= MAX_FRAME)
        {
            let [_, length @ ..] = (block.len() as u32).to_be_bytes();
            changed
                .extend([chunk.get(copied..start)?, &length, header.get(length.len()..)?, &block].concat());
            copied = at + *skip;
        }
        header.clear();
    }
    (copied > 0).then(|| [&changed, chunk.split_at(copied).1].concat())
}

/// Rewrites a `:path` that is not added to the compression table, which so stays in step (RFC 7541).
fn in_header_block(block: &[u8], flags: u8) -> Option<Vec<u8>> {
    let mut rest = block.get(if flags & PRIORITY == 0 { 0 } else { 5 }..)?;
    loop {
        let (prefix_bits, has_value) = match rest.first()? {
            0x80.. => (7, false),
            0x40.. => (6, true),
            0x20.. => (5, false),
            _ => (4, true),
        };
        let index = integer(&mut rest, prefix_bits)?;
        if has_value && index == 0 {
            string(&mut rest)?;
        }
        let before = block.split_at(block.len() - rest.len()).0;
        let Some((is_huffman, value)) = has_value.then(|| string(&mut rest)).flatten() else { continue };
        if prefix_bits == 4 && matches!(index, 4 | 5) {
            let mut decoded = Vec::new();
            if is_huffman {
                httlib_huffman::decode(value, &mut decoded, DecoderSpeed::FourBits).ok()?;
            }
            let path = if is_huffman { &decoded } else { value };
            let (path, query) = path.split_at(path.iter().position(|&byte| byte == b'?')?);
            let query = escape(query)?;
            return Some([before, &length_of(path.len() + query.len()), path, &query, rest].concat());
        }
    }
}

fn integer(rest: &mut &[u8], prefix_bits: u32) -> Option<usize> {
    let full = (1 << prefix_bits) - 1;
    let mut value = usize::from(*rest.split_off_first()?) & full;
    for shift in [0, 7, 14].into_iter().take(if value == full { 3 } else { 0 }) {
        let byte = *rest.split_off_first()?;
        value += usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    (value < full).then_some(value)
}

fn string<'a>(rest: &mut &'a [u8]) -> Option<(bool, &'a [u8])> {
    let is_huffman = *rest.first()? >= 0x80;
    let length = integer(rest, 7)?;
    Some((is_huffman, rest.split_off(..length)?))
}

fn length_of(length: usize) -> Vec<u8> {
    match length.checked_sub(0x7f) {
        None => vec![length as u8],
        Some(more) => vec![0x7f, more as u8 | 0x80, (more >> 7) as u8 | 0x80, (more >> 14) as u8],
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Escaping<S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        if this.escaped.is_empty() {
            let start = buf.filled().len();
            ready!(Pin::new(&mut this.stream).poll_read(cx, buf))?;
            let chunk = buf.filled().split_at(start).1;
            let escaped = match &mut this.place {
                Place::Http1(activity, framing) => {
                    // The rest of a refused upload comes while a head is awaited.
                    let is_head = activity.take_awaited_head() && framing.is_between_requests();
                    framing.read(chunk);
                    is_head.then(|| in_request_line(chunk)).flatten()
                }
                Place::Http2 { skip, header } => in_frames(chunk, skip, header),
            };
            let Some(escaped) = escaped else { return Poll::Ready(Ok(())) };
            buf.set_filled(start);
            this.escaped = escaped.into();
        }
        hand_over(&mut this.escaped, buf);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Escaping<S> {
    exeat_gate::forward_writes!(stream);
}

#[cfg(test)]
mod tests {
    use super::*;

    use exeat_fuzz::{fuzz, pieces};

    fn unescaped(bytes: &[u8]) -> Vec<u8> {
        percent_encoding::percent_decode(bytes).collect()
    }

    #[test]
    fn fuzz_a_request_line_keeps_its_meaning() {
        fuzz(2000, ["GET /a?b=\"c\"&d=<%3E> HTTP/1.1\r\nA: <b>\r\n\r\n"], |chunk| {
            let Some(escaped) = in_request_line(chunk) else { return false };
            assert_eq!((unescaped(&escaped), in_request_line(&escaped)), (unescaped(chunk), None));
            true
        });
    }

    /// The kind, flags and stream of each frame, and the payload of those that are not headers.
    fn outline(mut stream: &[u8]) -> Vec<&[u8]> {
        let mut parts = Vec::new();
        while let Some(&[high, middle, low, kind, ..]) = stream.first_chunk::<FRAME_HEADER>() {
            let length = FRAME_HEADER + u32::from_be_bytes([0, high, middle, low]) as usize;
            let Some(frame) = stream.split_off(..length) else { break };
            parts.push(if kind == HEADERS { &frame[3..FRAME_HEADER] } else { frame });
        }
        parts.push(stream);
        parts
    }

    #[test]
    fn fuzz_frames_stay_in_step_wherever_they_are_cut() {
        let frame = |kind, flags, payload: &[u8]| {
            [&[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, 1], payload].concat()
        };
        let mut huffman = Vec::new();
        httlib_huffman::encode(b"/a?b=<c>", &mut huffman).unwrap();
        let blocks = [
            frame(HEADERS, 4, b"\x82\x41\x01a\x00\x01b\x01c\x04\x06/?\"d\"e\x87"),
            frame(0, 0, b"\x04\x03/?<"),
            frame(
                HEADERS,
                PRIORITY,
                &[&b"\0\0\0\0\0\x20\x15"[..], &[0x80 | huffman.len() as u8], &huffman].concat(),
            ),
        ];
        fuzz(2000, [blocks.concat()], |stream| {
            let [whole, cut] = [vec![stream], pieces(stream)].map(|chunks| {
                let (mut skip, mut header) = (0, Vec::new());
                let escaped =
                    |chunk: &[u8]| in_frames(chunk, &mut skip, &mut header).unwrap_or_else(|| chunk.into());
                chunks.into_iter().flat_map(escaped).collect::<Vec<_>>()
            });
            assert_eq!([outline(&whole), outline(&cut)], [outline(stream), outline(stream)]);
            whole != stream
        });
    }
}
