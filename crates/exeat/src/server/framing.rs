//! Follows the requests on an HTTP/1.1 connection, to notice a head that two servers could frame differently.
//!
//! hyper refuses most of those. The rest it repairs before a service sees them: it takes a bare line feed for a
//! line's end, and drops a `Content-Length` that is repeated or stands beside `Transfer-Encoding`.

use std::sync::{Arc, OnceLock};

const BARE_LINE_FEED: &str = "a line ends without a carriage return";
const FRAMED_TWICE: &str = "more than one `Content-Length` or `Transfer-Encoding` says where the body ends";
const ODD_CODING: &str = "the only transfer coding that is understood is `chunked`";
const ODD_LENGTH: &str = "a length is not a plain number";

/// Of a line. A length must end within it.
const KEPT: usize = 128;

/// The first request that is ambiguous, counted from 0, and why. It is set before hyper has that request's head.
pub type Ambiguity = Arc<OnceLock<(u64, &'static str)>>;

#[derive(Default)]
pub struct Framing {
    pub ambiguity: Ambiguity,
    /// The heads that have ended.
    heads: u64,
    /// Bytes of a body that come before the next line.
    skip: u64,
    due: Due,
    /// The start of a line that an earlier read left unfinished, and its last byte.
    line: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
enum Due {
    #[default]
    RequestLine,
    Field(Option<Body>),
    ChunkSize,
    Trailer,
}

#[derive(Clone, Copy)]
enum Body {
    Sized(u64),
    Chunked,
}

impl Framing {
    /// What follows an upgrade soon looks ambiguous, which ends the work and refuses nothing: no request comes of it.
    pub fn read(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && self.ambiguity.get().is_none() {
            let skipped = self.skip.min(bytes.len() as u64);
            (self.skip, bytes) = (self.skip - skipped, bytes.split_at(skipped as usize).1);
            let Some(end) = memchr::memchr(b'\n', bytes) else { return self.keep(bytes) };
            let (piece, rest) = bytes.split_at(end);
            let ended = if self.line.is_empty() {
                self.end_line(piece)
            } else {
                self.keep(piece);
                let line = std::mem::take(&mut self.line);
                self.end_line(&line)
            };
            if let Err(why) = ended {
                let _ = self.ambiguity.set((self.heads, why));
            }
            bytes = rest.split_at(1).1;
        }
    }

    pub fn is_between_requests(&self) -> bool {
        matches!(self.due, Due::RequestLine) && self.skip == 0
    }

    fn keep(&mut self, piece: &[u8]) {
        let Some((last, start)) = piece.split_last() else { return };
        self.line.extend(start.iter().take(KEPT));
        self.line.truncate(KEPT);
        self.line.push(*last);
    }

    fn end_line(&mut self, line: &[u8]) -> Result<(), &'static str> {
        let line = line.strip_suffix(b"\r").ok_or(BARE_LINE_FEED)?;
        let (line, is_cut) = line.get(..KEPT).map_or((line, false), |start| (start, true));
        self.due = match (self.due, line) {
            (Due::RequestLine | Due::Trailer, b"") => Due::RequestLine,
            (Due::RequestLine, _) => Due::Field(None),
            (Due::Field(body), b"") => {
                self.heads += 1;
                self.skip = if let Some(Body::Sized(length)) = body { length } else { 0 };
                if let Some(Body::Chunked) = body { Due::ChunkSize } else { Due::RequestLine }
            }
            (Due::Field(known), _) => match stated_by(line) {
                None => Due::Field(known),
                Some(_) if known.is_some() => return Err(FRAMED_TWICE),
                Some(_) if is_cut => return Err(ODD_LENGTH),
                Some(body) => Due::Field(Some(body?)),
            },
            (Due::ChunkSize, _) => {
                let digits = line.split(|byte| !byte.is_ascii_hexdigit()).next().filter(|it| it.len() < KEPT);
                let size = number(digits.unwrap_or_default(), 16)?;
                self.skip = if size == 0 { 0 } else { size.saturating_add(2) };
                if size == 0 { Due::Trailer } else { Due::ChunkSize }
            }
            (Due::Trailer, _) => Due::Trailer,
        };
        Ok(())
    }
}

/// `None` for a field that says nothing of framing.
fn stated_by(field: &[u8]) -> Option<Result<Body, &'static str>> {
    let value_of = |name: &[u8]| {
        let (start, value) = field.split_at_checked(name.len())?;
        start.eq_ignore_ascii_case(name).then(|| value.trim_ascii())
    };
    let chunked = |coding: &[u8]| coding.eq_ignore_ascii_case(b"chunked").then_some(Body::Chunked);
    value_of(b"content-length:")
        .map(|length| number(length, 10).map(Body::Sized))
        .or_else(|| value_of(b"transfer-encoding:").map(|coding| chunked(coding).ok_or(ODD_CODING)))
}

fn number(digits: &[u8], radix: u32) -> Result<u64, &'static str> {
    str::from_utf8(digits).ok().and_then(|digits| u64::from_str_radix(digits, radix).ok()).ok_or(ODD_LENGTH)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;
    use std::sync::Mutex;

    use exeat_fuzz::{fuzz, pieces};
    use http_body_util::BodyExt;
    use hyper::body::Incoming;
    use hyper::server::conn::http1;
    use hyper_util::rt::TokioIo;

    use super::*;

    const STREAMS: [&str; 2] = [
        "PUT /a HTTP/1.1\r\nContent-Length: 9\r\n\r\n\n\r\n\r\nGET \r\nGET /b HTTP/1.1\r\nHost: a\r\n\r\n",
        "PUT /c HTTP/1.1\r\ntransfer-encoding: Chunked\r\n\r\n03;a=b\r\n\n\n\n\r\n0\r\nA: b\r\n\r\nGET /d HTTP/1.1\r\n\r\n",
    ];

    /// The heads that have ended, and the first fault.
    fn followed<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> (u64, Option<(u64, &'static str)>) {
        let mut framing = Framing::default();
        pieces.into_iter().for_each(|piece| framing.read(piece));
        (framing.heads, framing.ambiguity.get().copied())
    }

    /// How many requests hyper reads, and whether it reads to the end.
    async fn as_hyper_reads(stream: &[u8]) -> (u64, bool) {
        let seen = Mutex::new((0, true));
        let service = hyper::service::service_fn(async |request: http::Request<Incoming>| {
            let is_last = request.version() != http::Version::HTTP_11;
            let is_whole = request.collect().await.is_ok();
            let mut seen = seen.lock().unwrap();
            *seen = (seen.0 + 1, seen.1 && is_whole && !is_last);
            Ok::<_, Infallible>(http::Response::new(String::new()))
        });
        let io = TokioIo::new(tokio::io::join(stream, tokio::io::sink()));
        let ended = http1::Builder::new().half_close(true).serve_connection(io, service).await;
        let (requests, is_whole) = *seen.lock().unwrap();
        (requests, is_whole && ended.is_ok())
    }

    #[test]
    fn fuzz_requests_begin_where_hyper_begins_them() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        fuzz(1000, STREAMS, |stream| {
            let (heads, ambiguity) = followed([stream]);
            assert_eq!(followed(pieces(stream)), (heads, ambiguity));
            let (requests, is_whole) = runtime.block_on(as_hyper_reads(stream));
            let is_clear = ambiguity.is_none() && is_whole;
            assert!(ambiguity.is_some() || requests <= heads, "{requests} requests in {heads} heads");
            assert!(!is_clear || requests == heads, "{requests} requests in {heads} heads");
            is_clear
        });
    }
}
