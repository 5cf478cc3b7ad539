//! The body that goes back to the agent. An error aborts it: a limit never looks like a clean end.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt};
use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};
use tokio::time::{Sleep, sleep, timeout};

use super::decode::Decoded;
use super::gifts::UploadWatch;
use super::scrub::Scrubber;
use super::settling::Settling;
use super::source::{LateTrailers, Source};
use super::watch::Watch;
use crate::fairness::{Ration, Room};
use crate::record::Recorded;
use crate::sequence::Reading;
use crate::upstream::STREAM_WINDOW;
use crate::{BodyError, Category, Denial, LiveSession, digests};

pub struct Reply(Kind);

enum Kind {
    Whole(Option<Bytes>),
    Streamed(Box<Streamed>),
    /// Made from an origin's, piece by piece.
    Rewritten(BoxStream<'static, Result<Bytes, BodyError>>),
    Settling(Box<Settling>),
}

#[expect(clippy::large_enum_variant, reason = "that is the usual one, and all are within a box")]
pub(super) enum Supply {
    AsSent(Source),
    Decoded(Decoded),
    Whole(Bytes),
}

pub(crate) struct Streamed {
    chunks: Supply,
    pub(super) scrubber: Option<Scrubber>,
    /// How long the origin must pause before the scrubber lets go, and the pause so far.
    pub(super) hold_for: Duration,
    pause: Option<Pin<Box<Sleep>>>,
    pub(super) uploads: Option<UploadWatch>,
    pub(super) watch: Option<Box<Watch>>,
    pub reading: Option<Box<Reading>>,
    /// The part of an archive that has come, until its text is fingerprinted.
    withheld: Vec<u8>,
    pub recorded: Recorded,
    /// The broker has more to do after the last byte, and writes the outcome itself.
    pub(super) ends_record: bool,
    pub(super) late_trailers: Option<LateTrailers>,
    /// What is left of the length that the client was told, if it was told one.
    pub promised: Option<u64>,
    /// What was read before the head went on.
    ready: VecDeque<Result<Frame<Bytes>, Denial>>,
    /// Wait here while the last held bytes go out.
    trailers: Option<HeaderMap>,
    is_ended: bool,
    has_echoed: bool,
    ration: Ration,
    /// Taken while the agent has not come back for more, and the origin may fill the buffers.
    unread: Option<Room>,
    pub is_read: bool,
}

impl Reply {
    pub(crate) fn settling(self, session: &Arc<LiveSession>) -> Self {
        match self.0 {
            Kind::Whole(_) => self,
            _ => Self(Kind::Settling(Settling::new(self, session.clone()).into())),
        }
    }

    pub(super) fn fail(&mut self, denial: Denial) -> Denial {
        if let Kind::Streamed(streamed) = &mut self.0 { streamed.recorded.fail(denial) } else { denial }
    }

    pub(crate) fn from_stream(pieces: impl Stream<Item = Result<Bytes, BodyError>> + Send + 'static) -> Self {
        Self(Kind::Rewritten(pieces.fuse().boxed()))
    }
}

impl From<Bytes> for Reply {
    fn from(bytes: Bytes) -> Self {
        Self(Kind::Whole(Some(bytes).filter(|bytes| !bytes.is_empty())))
    }
}

impl From<Box<Streamed>> for Reply {
    fn from(streamed: Box<Streamed>) -> Self {
        Self(Kind::Streamed(streamed))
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
            Kind::Rewritten(pieces) => pieces.poll_next_unpin(cx).map_ok(Frame::data),
            Kind::Settling(settling) => settling.poll(cx),
            Kind::Whole(bytes) => Poll::Ready(bytes.take().map(Frame::data).map(Ok)),
            Kind::Streamed(streamed) => {
                streamed.poll_for_agent(cx).map_err(|denial| streamed.recorded.fail(denial).into())
            }
        }
    }

    fn is_end_stream(&self) -> bool {
        match &self.0 {
            Kind::Rewritten(_) => false,
            Kind::Settling(settling) => settling.is_ended(),
            Kind::Whole(bytes) => bytes.is_none(),
            Kind::Streamed(streamed) => {
                streamed.is_ended && streamed.trailers.is_none() && streamed.ready.is_empty()
            }
        }
    }

    /// A streamed body's length, where it has one, is in the origin's own header.
    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Kind::Whole(bytes) => SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64),
            Kind::Streamed(_) | Kind::Rewritten(_) | Kind::Settling(_) => SizeHint::default(),
        }
    }
}

impl Streamed {
    pub(super) fn new(chunks: Supply, recorded: Recorded, is_read: bool) -> Self {
        Self {
            chunks,
            scrubber: None,
            hold_for: Duration::ZERO,
            pause: None,
            uploads: None,
            watch: None,
            reading: None,
            withheld: Vec::new(),
            recorded,
            ends_record: true,
            late_trailers: None,
            promised: None,
            ready: VecDeque::new(),
            trailers: None,
            is_ended: false,
            has_echoed: false,
            ration: Ration::default(),
            unread: None,
            is_read,
        }
    }

    /// Whether the bytes so far differ from the origin's.
    pub(super) fn is_changed(&self) -> bool {
        self.has_echoed || matches!(self.chunks, Supply::Decoded(_))
    }

    pub async fn next_data(&mut self) -> Result<Option<Bytes>, Denial> {
        Ok(poll_fn(|cx| self.poll(cx)).await.transpose()?.and_then(|frame| frame.into_data().ok()))
    }

    /// Gives the screen a first look. Fails if the whole answer is to be withheld.
    pub(super) async fn await_start(&mut self) -> Result<(), Denial> {
        let Some((mut room, time)) = self.watch.as_ref().and_then(|watch| watch.awaited()) else {
            return Ok(());
        };
        let reading = poll_fn(|cx| {
            while room > 0
                && !self.is_ended
                && self.ready.back().is_none_or(Result::is_ok)
                && self.watch.as_ref().is_some_and(|watch| watch.awaited().is_some())
            {
                let Some(next) = ready!(self.poll(cx)) else { break };
                room =
                    room.saturating_sub(next.as_ref().ok().and_then(Frame::data_ref).map_or(0, Bytes::len));
                self.ready.push_back(next);
            }
            Poll::Ready(())
        });
        let _ = timeout(time, reading).await;
        // Any other failure comes in its turn, after the bytes before it.
        match self.ready.pop_back_if(|last| last.as_ref().is_err_and(|denial| !denial.is_failure)) {
            Some(Err(denial)) => Err(self.recorded.fail(denial)),
            _ => Ok(()),
        }
    }

    fn poll_for_agent(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Denial>>> {
        self.unread = None;
        // Not further in, where the scrubber would take the wait for a pause of the origin's.
        if let Some(session) = self.recorded.session() {
            ready!(self.ration.poll(&session.share.turns, cx));
        }
        let next =
            ready!(self.ready.pop_front().map_or_else(|| self.poll(cx), |ready| Poll::Ready(Some(ready))));
        Poll::Ready(next.map(|frame| frame.and_then(|frame| self.await_agent().map(|()| frame))))
    }

    pub(super) fn await_agent(&mut self) -> Result<(), Denial> {
        let to_come = self.promised.unwrap_or(u64::MAX).min(STREAM_WINDOW.into()) as usize;
        let Some(session) = self.recorded.session().filter(|_| !self.is_ended) else { return Ok(()) };
        self.unread.insert(session.share.room_for_answer(0)?).fit_answer(to_come, self.is_read)
    }

    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Denial>>> {
        while !self.is_ended {
            let Poll::Ready((frame, is_last)) = self.chunks.poll(cx)? else {
                let held = ready!(self.poll_pause(cx));
                self.pass(&held)?;
                let Some(data) = self.fingerprinted(held) else { continue };
                return Poll::Ready(Some(Ok(Frame::data(data))));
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
            if let Some(scrubber) = &mut self.scrubber {
                let before = self.recorded.outcome.scrubbed;
                data = scrubber.push(data, is_whole, &mut self.recorded.outcome.scrubbed);
                self.has_echoed |= self.recorded.outcome.scrubbed > before;
            }
            self.pass(&data)?;
            if is_whole {
                self.reading.iter_mut().try_for_each(|reading| reading.finish())?;
                self.finish();
            }
            if let Some(data) = self.fingerprinted(data) {
                return Poll::Ready(Some(Ok(Frame::data(data))));
            }
        }
        Poll::Ready(self.trailers.take().map(Frame::trailers).map(Ok))
    }

    /// What may go on, now that `data` has passed.
    fn fingerprinted(&mut self, mut data: Bytes) -> Option<Bytes> {
        // These may never end, and their client acts on each message.
        let is_live = |media: &str| media == "text/event-stream" || media.starts_with("application/grpc");
        if self.reading.as_ref().is_some_and(|reading| reading.is_behind())
            && !self.recorded.outcome.content_type.as_deref().is_some_and(is_live)
        {
            self.withheld.extend_from_slice(&data);
            return None;
        }
        if !self.withheld.is_empty() {
            self.withheld.extend_from_slice(&data);
            data = std::mem::take(&mut self.withheld).into();
        }
        Some(data).filter(|data| !data.is_empty())
    }

    fn poll_pause(&mut self, cx: &mut Context<'_>) -> Poll<Bytes> {
        let Some(scrubber) = self.scrubber.as_mut().filter(|scrubber| scrubber.is_holding()) else {
            return Poll::Pending;
        };
        ready!(self.pause.get_or_insert_with(|| Box::pin(sleep(self.hold_for))).as_mut().poll(cx));
        Poll::Ready(scrubber.release())
    }

    /// For each piece, just before it goes on.
    fn pass(&mut self, data: &[u8]) -> Result<(), Denial> {
        self.recorded.sequel.answer(data)?;
        if let Some(watch) = &mut self.watch {
            watch.push(data, &mut self.recorded.outcome)?;
        }
        self.reading.iter_mut().try_for_each(|reading| reading.push(data))?;
        if let Some(uploads) = &mut self.uploads {
            uploads.push(data);
        }
        self.recorded.outcome.response_bytes += data.len() as u64;
        self.ration.spend(data.len());
        Ok(())
    }

    fn finish(&mut self) {
        self.watch.iter_mut().for_each(|watch| watch.finish());
        if let Some(late) = self.late_trailers.as_ref().and_then(|late| late.get()) {
            self.trailers = Some(late.clone());
        }
        let is_changed = self.is_changed();
        if let Some(trailers) = &mut self.trailers {
            if is_changed {
                digests::remove(trailers);
            }
            super::clean_fields(trailers, self.scrubber.as_ref(), &mut self.recorded.outcome.scrubbed);
        }
        if self.ends_record {
            self.recorded.succeed();
        }
    }
}

/// The next frame, and whether nothing follows it.
type Step = (Option<Frame<Bytes>>, bool);

impl Supply {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<Step, Denial>> {
        Poll::Ready(Ok(match self {
            Self::AsSent(source) => (ready!(source.poll_frame(cx)).transpose()?, source.is_ended()),
            Self::Whole(bytes) => (Some(Frame::data(std::mem::take(bytes))), true),
            Self::Decoded(decoded) => {
                match ready!(decoded.poll_next_unpin(cx)).transpose().map_err(undecodable)? {
                    Some(data) => (Some(Frame::data(data)), false),
                    None => (None, true),
                }
            }
        }))
    }
}

pub(crate) fn undecodable(error: io::Error) -> Denial {
    error.downcast().unwrap_or_else(|error| {
        Denial::new(Category::UpstreamFailed, format!("the answer could not be decoded to its end: {error}"))
    })
}
