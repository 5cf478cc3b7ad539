//! A request's body. It is held whole before its first byte leaves: in memory, or in a file with no name.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use exeat_audit::{Fix, Setting};
use exeat_policy::Limits;
use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};
use http_body_util::BodyExt;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use crate::fairness::{Disk, Ration, Share, Spool};
use crate::{BodyError, Category, Denial};

const IN_MEMORY: usize = 1 << 20;

/// A body is sent in pieces of this size.
const MEMORY_PIECE: u64 = 128 << 10;
const FILE_PIECE: u64 = 512 << 10;

const SMALL: u64 = 32 << 20;
const SMALL_WITHIN: Duration = Duration::from_secs(5);

/// Most clients send a whole body before they read, and would see a broken pipe and not our answer.
const DISCARD_FOR: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Payload {
    content: Content,
    length: u64,
    pub trailers: Option<Box<HeaderMap>>,
}

#[derive(Clone)]
enum Content {
    /// Not read yet. Good for a first look at the head, and for nothing else.
    Pending,
    Memory(Bytes),
    File(Arc<Spool>),
}

impl Payload {
    pub fn pending(declared: u64) -> Self {
        Self { content: Content::Pending, length: declared, trailers: None }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.content, Content::Pending)
    }

    pub fn len(&self) -> u64 {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0 && self.trailers.is_none()
    }

    /// The whole body, if it has been read and has no more than `limit` bytes.
    pub fn bytes(&self, limit: u64) -> Option<Bytes> {
        (self.length <= limit).then(|| self.start(limit))?
    }

    pub fn start(&self, at_most: u64) -> Option<Bytes> {
        self.slice(0, at_most).ok()
    }

    pub fn end(&self, at_most: u64) -> Option<Bytes> {
        self.slice(self.length.saturating_sub(at_most), at_most).ok()
    }

    pub fn digest(&self, key: &[u8; 32]) -> io::Result<blake3::Hash> {
        let mut hasher = blake3::Hasher::new_keyed(key);
        for offset in (0..self.length).step_by(IN_MEMORY) {
            hasher.update(&self.slice(offset, IN_MEMORY as u64)?);
        }
        Ok(hasher.finalize())
    }

    pub fn in_memory(&self) -> Option<&Bytes> {
        if let Content::Memory(bytes) = &self.content { Some(bytes) } else { None }
    }

    pub fn reader(&self) -> impl io::Read + '_ {
        Reader { payload: self, offset: 0 }
    }

    /// Other bytes, before the same trailers.
    pub fn with_content(&self, bytes: Bytes) -> Self {
        Self { trailers: self.trailers.clone(), ..bytes.into() }
    }

    fn slice(&self, offset: u64, at_most: u64) -> io::Result<Bytes> {
        let length = at_most.min(self.length - offset) as usize;
        match &self.content {
            Content::Pending => Err(io::Error::other("the body has not been read")),
            Content::Memory(bytes) => Ok(bytes.slice(offset as usize..offset as usize + length)),
            Content::File(file) => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, offset).map(|()| bytes.into())
            }
        }
    }

    pub async fn read<B>(body: &mut B, limits: &Limits, disk: &Disk, share: &Share) -> Result<Self, Denial>
    where
        B: Body<Data = Bytes, Error: Into<BodyError>> + Unpin,
    {
        let declared = body.size_hint().lower();
        check_length(declared, limits)?;
        let mut held = Vec::with_capacity(in_memory(declared));
        let (mut spool, mut length, mut trailers) = (None, 0, None);
        while !body.is_end_stream() {
            let frame = match timeout(limits.client_idle, body.frame()).await {
                Ok(Some(Ok(frame))) => frame,
                Ok(None) => break,
                Ok(Some(Err(_))) => {
                    return Err(Denial::new(
                        Category::InvalidRequest,
                        "the body is malformed or was cut off",
                    ));
                }
                Err(_) => {
                    return Err(Denial::new(
                        Category::DeadlineExceeded,
                        "the client stopped sending its body",
                    ));
                }
            };
            let data = match frame.into_data() {
                Ok(data) => data,
                Err(other) => {
                    trailers = other.into_trailers().ok().filter(|fields| !fields.is_empty()).map(Box::new);
                    continue;
                }
            };
            length += data.len() as u64;
            check_length(length, limits)?;
            if held.len() + data.len() > IN_MEMORY || spool.as_ref().is_some_and(Spool::is_due_for_check) {
                spool = Some(Box::pin(spill(spool, &mut held, declared, disk, share)).await?);
            }
            held.extend_from_slice(&data);
        }
        let content = match spool {
            Some(_) => Content::File(Box::pin(spill(spool, &mut held, declared, disk, share)).await?.into()),
            None => Content::Memory(held.into()),
        };
        Ok(Self { content, length, trailers })
    }

    /// For a body that is refused already, and so not worth much room or time.
    pub async fn read_if_small<B>(body: &mut B, limits: &Limits, disk: &Disk, share: &Share) -> Option<Self>
    where
        B: Body<Data = Bytes, Error: Into<BodyError>> + Unpin,
    {
        let limits = Limits { request_body: limits.request_body.min(SMALL), ..*limits };
        timeout(SMALL_WITHIN, Self::read(body, &limits, disk, share)).await.ok()?.ok()
    }

    pub fn into_body(self) -> Outgoing {
        Outgoing { payload: self, sent: 0, reading: None, begun: None }
    }
}

/// How much of a body of this length is ever in memory.
pub(crate) fn in_memory(length: u64) -> usize {
    length.min(IN_MEMORY as u64) as usize
}

async fn spill(
    spool: Option<Spool>,
    held: &mut Vec<u8>,
    declared: u64,
    disk: &Disk,
    share: &Share,
) -> Result<Spool, Denial> {
    let no_room = |error| Denial::new(Category::Unavailable, format!("a large body cannot be held: {error}"));
    let spool = match spool {
        Some(spool) => spool,
        None => disk.spool(share).await.map_err(no_room)?,
    };
    spool.append(held, declared).await.map_err(no_room)
}

impl From<Bytes> for Payload {
    fn from(bytes: Bytes) -> Self {
        Self { length: bytes.len() as u64, content: Content::Memory(bytes), trailers: None }
    }
}

struct Reader<'a> {
    payload: &'a Payload,
    offset: u64,
}

impl io::Read for Reader<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let read = match &self.payload.content {
            Content::File(file) => {
                let length = (self.payload.length - self.offset).min(room.len() as u64) as usize;
                file.read_exact_at(room.split_at_mut(length).0, self.offset).map(|()| length)?
            }
            _ => (&*self.payload.slice(self.offset, room.len() as u64)?).read(room)?,
        };
        self.offset += read as u64;
        Ok(read)
    }
}

pub(crate) fn check_length(length: u64, limits: &Limits) -> Result<(), Denial> {
    if length <= limits.request_body {
        return Ok(());
    }
    let reason = format!("the body is larger than {} bytes", limits.request_body);
    let fix = Fix::Raise {
        setting: Setting::RequestBody,
        limit: limits.request_body,
        asked: length,
        per_millis: None,
    };
    Err(Denial::new(Category::RequestTooLarge, reason).with_fix(fix))
}

/// Reads a refused body to its end, in the background.
pub fn discard(body: impl Body<Data = Bytes, Error: Send> + Send + 'static, share: &Share) {
    if !body.is_end_stream() {
        let turns = share.turns.clone();
        tokio::spawn(timeout(DISCARD_FOR, async move {
            let (mut body, mut ration) = (pin!(body), Ration::default());
            while let Some(Ok(frame)) = body.frame().await {
                ration.spend(frame.data_ref().map_or(0, Bytes::len));
                poll_fn(|cx| ration.poll(&turns, cx)).await;
            }
        }));
    }
}

/// A payload on its way to the origin.
pub(crate) struct Outgoing {
    payload: Payload,
    sent: u64,
    /// A task of its own, or a body that its origin does not take would hold up the session's others.
    reading: Option<AbortOnDropHandle<io::Result<Bytes>>>,
    begun: Option<Arc<OnceLock<()>>>,
}

impl Outgoing {
    /// Set when the first piece is asked for. `None` if there is none.
    pub fn watch_beginning(&mut self) -> Option<Arc<OnceLock<()>>> {
        (!self.is_end_stream()).then(|| self.begun.insert(Arc::default()).clone())
    }

    fn poll_piece(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<Bytes>> {
        let Content::File(spool) = &self.payload.content else {
            return Poll::Ready(self.payload.slice(self.sent, MEMORY_PIECE));
        };
        let reading = self.reading.get_or_insert_with(|| {
            let (turns, payload, offset) = (spool.turns.clone(), self.payload.clone(), self.sent);
            let read = move || payload.slice(offset, FILE_PIECE);
            AbortOnDropHandle::new(tokio::spawn(async move { turns.at_disk(read).await }))
        });
        let read = ready!(Pin::new(reading).poll(cx));
        self.reading = None;
        Poll::Ready(read?)
    }
}

impl Body for Outgoing {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        if let Some(begun) = self.begun.take() {
            begun.get_or_init(|| ());
        }
        if self.sent == self.payload.length {
            return Poll::Ready(self.payload.trailers.take().map(|trailers| Ok(Frame::trailers(*trailers))));
        }
        let chunk = ready!(self.poll_piece(cx))?;
        self.sent += chunk.len() as u64;
        Poll::Ready(Some(Ok(Frame::data(chunk))))
    }

    fn is_end_stream(&self) -> bool {
        self.sent == self.payload.length && self.payload.trailers.is_none()
    }

    /// Without an exact size the body goes in chunks, which trailers need.
    fn size_hint(&self) -> SizeHint {
        match self.payload.trailers {
            Some(_) => SizeHint::default(),
            None => SizeHint::with_exact(self.payload.length - self.sent),
        }
    }
}
