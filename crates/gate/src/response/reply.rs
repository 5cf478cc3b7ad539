//! The body that goes back to the agent. An error aborts it: a limit never looks like a clean end.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};
use tokio::time::{Sleep, sleep};

use super::decode::Decoded;
use super::gifts::UploadWatch;
use super::scrub::Scrubber;
use super::source::{LateTrailers, Source};
use crate::record::Recorded;
use crate::{BodyError, Category, Denial};

pub struct Reply(Kind);

enum Kind {
    Whole(Option<Bytes>),
    Streamed(Box<Streamed>),
}

pub(super) enum Chunks {
    AsSent(Source),
    Decoded(Decoded),
}

pub(super) struct Streamed {
    pub chunks: Chunks,
    pub scrubber: Option<Scrubber>,
    /// How long the origin must pause before the scrubber lets go, and the pause so far.
    pub hold_for: Duration,
    pub pause: Option<Pin<Box<Sleep>>>,
    pub uploads: Option<UploadWatch>,
    pub recorded: Recorded,
    pub late_trailers: Option<LateTrailers>,
    /// What is left of the length that the client was told, if it was told one.
    pub promised: Option<u64>,
    /// Wait here while the last held bytes go out.
    pub trailers: Option<HeaderMap>,
    pub is_ended: bool,
}

impl From<Bytes> for Reply {
    fn from(bytes: Bytes) -> Self {
        Self(Kind::Whole(Some(bytes).filter(|bytes| !bytes.is_empty())))
    }
}

impl From<Streamed> for Reply {
    fn from(streamed: Streamed) -> Self {
        Self(Kind::Streamed(Box::new(streamed)))
    }
}

impl Body for Reply {
    type Data = Bytes;
    type Error = BodyError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BodyError>>> {
        match &mut self.0 {
            Kind::Whole(bytes) => Poll::Ready(bytes.take().map(Frame::data).map(Ok)),
            Kind::Streamed(streamed) => {
                streamed.poll(cx).map_err(|denial| streamed.recorded.fail(denial).message().into())
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        match &self.0 {
            Kind::Whole(bytes) => bytes.is_none(),
            Kind::Streamed(streamed) => streamed.is_ended && streamed.trailers.is_none(),
        }
    }

    /// A streamed body's length, where it has one, is in the origin's own header.
    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Kind::Whole(bytes) => SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64),
            Kind::Streamed(_) => SizeHint::default(),
        }
    }
}

impl Streamed {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Denial>>> {
        while !self.is_ended {
            let Poll::Ready((frame, is_last)) = self.chunks.poll(cx)? else {
                return self.poll_pause(cx).map(|held| Some(Ok(Frame::data(held))));
            };
            self.pause = None;
            let mut data = frame.map_or(Ok(Bytes::new()), Frame::into_data).unwrap_or_else(|other| {
                self.trailers = other.into_trailers().ok();
                Bytes::new()
            });
            self.is_ended = is_last;
            // An HTTP/1.1 client's connection asks for nothing after the promised length.
            self.promised = self.promised.map(|left| left.saturating_sub(data.len() as u64));
            let is_whole = is_last || self.promised == Some(0);
            let outcome = &mut self.recorded.outcome;
            if let Some(scrubber) = &mut self.scrubber {
                data = scrubber.push(data, is_whole, &mut outcome.scrubbed);
            }
            outcome.response_bytes += data.len() as u64;
            if let Some(uploads) = &mut self.uploads {
                uploads.push(&data);
            }
            if is_whole {
                self.finish();
            }
            if !data.is_empty() {
                return Poll::Ready(Some(Ok(Frame::data(data))));
            }
        }
        Poll::Ready(self.trailers.take().map(Frame::trailers).map(Ok))
    }

    fn poll_pause(&mut self, cx: &mut Context<'_>) -> Poll<Bytes> {
        let Some(scrubber) = self.scrubber.as_mut().filter(|scrubber| scrubber.is_holding()) else {
            return Poll::Pending;
        };
        ready!(self.pause.get_or_insert_with(|| Box::pin(sleep(self.hold_for))).as_mut().poll(cx));
        let held = scrubber.release();
        self.recorded.outcome.response_bytes += held.len() as u64;
        Poll::Ready(held)
    }

    fn finish(&mut self) {
        if let Some(late) = self.late_trailers.as_ref().and_then(|late| late.get()) {
            self.trailers = Some(late.clone());
        }
        if let Some(trailers) = &mut self.trailers {
            super::clean_fields(trailers, self.scrubber.as_ref(), &mut self.recorded.outcome.scrubbed);
        }
        self.recorded.succeed();
    }
}

/// The next frame, and whether nothing follows it.
type Step = (Option<Frame<Bytes>>, bool);

impl Chunks {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<Step, Denial>> {
        Poll::Ready(Ok(match self {
            Self::AsSent(source) => (ready!(source.poll_frame(cx)).transpose()?, source.is_ended()),
            Self::Decoded(decoded) => {
                match ready!(decoded.poll_next_unpin(cx)).transpose().map_err(undecodable)? {
                    Some(data) => (Some(Frame::data(data)), false),
                    None => (None, true),
                }
            }
        }))
    }
}

fn undecodable(error: io::Error) -> Denial {
    Denial::new(Category::UpstreamFailed, format!("the answer could not be decoded to its end: {error}"))
}
