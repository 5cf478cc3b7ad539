//! Undoing a response's content coding as it streams, so that an echo cannot hide in it.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};

use async_compression::tokio::bufread::{
    BrotliDecoder, DeflateDecoder, GzipDecoder, ZlibDecoder, ZstdDecoder,
};
use bytes::Bytes;
use exeat_inspect::Format;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use http::HeaderMap;
use http::header::{self, HeaderValue};
use http_body_util::BodyExt;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt};
use tokio_util::io::{ReaderStream, StreamReader};

use crate::{Category, Denial, Reply, coding, digests};

const CHUNK: usize = 32 << 10;
const GZIP_START: u8 = 0x1f;

type Input = Pin<Box<dyn AsyncBufRead + Send>>;
pub type Chunks = BoxStream<'static, io::Result<Bytes>>;

#[derive(Clone, Copy)]
pub enum Coding {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

impl Coding {
    fn named(name: &str) -> Option<Self> {
        match coding::format(name)? {
            Format::Gzip => Some(Self::Gzip),
            Format::Deflate => Some(Self::Deflate),
            Format::Brotli => Some(Self::Brotli),
            Format::Zstd => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Fails for a body that cannot be read.
    pub fn of(headers: &HeaderMap) -> Result<Option<Self>, Denial> {
        // S3 keeps this label of an upload, and serves the plain object under it.
        let mut names = coding::names(headers).filter(|name| !name.eq_ignore_ascii_case("aws-chunked"));
        match (names.next().map(Self::named), names.next()) {
            (None, _) => Ok(None),
            (Some(Some(coding)), None) => Ok(Some(coding)),
            _ => Err(Denial::new(
                Category::ResponseBlocked,
                "the answer is in a content coding that cannot be read",
            )),
        }
    }

    pub fn decode(self, coded: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Decoded {
        let has_input = Arc::new(AtomicBool::new(false));
        let noted = has_input.clone();
        let coded = StreamReader::new(coded.inspect(move |_| noted.store(true, Ordering::Relaxed)));
        let stream = match self {
            Self::Gzip => gzip(Box::pin(coded)),
            Self::Zstd => {
                let mut decoder = ZstdDecoder::new(coded);
                decoder.multiple_members(true);
                pieces(decoder)
            }
            Self::Deflate => stream::once(deflate(Box::pin(coded))).try_flatten().boxed(),
            Self::Brotli => pieces(BrotliDecoder::new(coded)),
        };
        Decoded { stream, has_input }
    }
}

/// The body of a response that is going to be rewritten, whose head then says no coding, length or digest.
pub fn decoded_chunks(headers: &mut HeaderMap, body: Reply) -> Result<Chunks, Denial> {
    let (coding, chunks) = (Coding::of(headers)?, body.into_data_stream().map_err(io::Error::other));
    headers.remove(header::CONTENT_ENCODING);
    headers.remove(header::CONTENT_LENGTH);
    digests::remove(headers);
    Ok(match coding {
        Some(coding) => coding.decode(chunks).boxed(),
        None => chunks.boxed(),
    })
}

fn pieces(decoder: impl AsyncRead + Send + 'static) -> Chunks {
    ReaderStream::with_capacity(decoder, CHUNK).boxed()
}

/// As in browsers, what follows the last member is ignored: servers append newlines and comments.
fn gzip(coded: Input) -> Chunks {
    let next = async |mut decoder: GzipDecoder<Input>| {
        let mut piece = Vec::with_capacity(CHUNK);
        while decoder.read_buf(&mut piece).await? == 0 {
            let mut rest = decoder.into_inner();
            if rest.fill_buf().await?.first() != Some(&GZIP_START) {
                return Ok(None);
            }
            tokio::task::coop::consume_budget().await;
            decoder = GzipDecoder::new(rest);
        }
        Ok(Some((piece.into(), decoder)))
    };
    stream::try_unfold(GzipDecoder::new(coded), next).fuse().boxed()
}

async fn deflate(mut coded: Input) -> io::Result<Chunks> {
    let is_zlib = starts_as_zlib(coded.fill_buf().await?);
    Ok(if is_zlib { pieces(ZlibDecoder::new(coded)) } else { pieces(DeflateDecoder::new(coded)) })
}

/// Some servers leave zlib's frame off `deflate`, and clients take both.
pub fn starts_as_zlib(coded: &[u8]) -> bool {
    coded.first().is_some_and(|first| first & 0x0f == 8)
}

pub struct Decoded {
    stream: Chunks,
    /// Servers label an empty body too, which is no valid stream.
    has_input: Arc<AtomicBool>,
}

impl Stream for Decoded {
    type Item = io::Result<Bytes>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        // A few bytes can stand for gigabytes, which must not keep the thread from other requests.
        let turn = ready!(tokio::task::coop::poll_proceed(cx));
        let next = ready!(self.stream.poll_next_unpin(cx));
        turn.made_progress();
        Poll::Ready(next.filter(|_| self.has_input.load(Ordering::Relaxed)))
    }
}

/// Keeps a request with a key from asking for an answer that `Coding` cannot undo.
pub fn accept_only_readable(headers: &mut HeaderMap) {
    let values = headers.get_all(header::ACCEPT_ENCODING).iter();
    let offers: Vec<_> =
        values.flat_map(|value| value.to_str().unwrap_or("?").split(',')).map(str::trim).collect();
    // Part of a compressed body cannot be decoded.
    let is_whole = !headers.contains_key(header::RANGE);
    let is_readable = |offer: &&str| {
        let name = offer.split(';').next().unwrap_or_default();
        name == "identity" || is_whole && Coding::named(name).is_some()
    };
    if !offers.iter().all(is_readable) {
        let kept: Vec<_> = offers.into_iter().filter(is_readable).collect();
        let value = HeaderValue::try_from(kept.join(", ")).ok().filter(|value| !value.is_empty());
        headers.insert(header::ACCEPT_ENCODING, value.unwrap_or(HeaderValue::from_static("identity")));
    }
}
