//! A client's socket, which knows when it was last of use.

use std::future::poll_fn;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use exeat_gate::{Client, Denial, LiveSession, Wire};
use exeat_policy::Limits;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::io::poll_read_buf;
use tokio_util::task::task_tracker::TaskTrackerToken;

use super::door::{Place, Ticket};

/// For a first request, which may not have a token behind it.
const GREETING: Duration = Duration::from_secs(30);

pub struct Socket {
    /// Shared with `activity` only, and on one task, so the lock is never waited for.
    stream: Arc<Mutex<Wire>>,
    /// Read already, and to be read again.
    unread: Bytes,
    pub activity: Arc<Activity>,
    _counted: TaskTrackerToken,
}

pub struct Activity {
    stream: Weak<Mutex<Wire>>,
    opened: Instant,
    limits: Limits,
    has_served: AtomicBool,
    /// In HTTP/1.1, the next bytes should begin a request.
    awaits_head: AtomicBool,
    requests: AtomicUsize,
    /// In milliseconds since `opened`. The bytes of a head do not count, or a slow drip would never end.
    last_progress: AtomicU64,
    /// Whose tunnel it is, or else whose request came last.
    caller: parking_lot::Mutex<Option<Arc<LiveSession>>>,
    caller_changed: Notify,
    is_tunnel: AtomicBool,
    place: Option<Place>,
}

/// A request under way, until the last of its answer is handed over.
pub struct Busy(pub Arc<Activity>);

impl Activity {
    pub fn begin_request(self: &Arc<Self>) -> Busy {
        self.has_served.store(true, Relaxed);
        self.requests.fetch_add(1, Relaxed);
        self.note_progress();
        Busy(self.clone())
    }

    pub fn await_head(&self) {
        self.awaits_head.store(true, Relaxed);
    }

    pub fn take_awaited_head(&self) -> bool {
        self.awaits_head.swap(false, Relaxed)
    }

    pub fn is_busy(&self) -> bool {
        self.requests.load(Relaxed) > 0
    }

    /// Completes when no request is under way, and nothing has been written for `quiet`.
    pub async fn settled(&self, quiet: Duration) {
        tokio::time::sleep(quiet).await;
        while self.is_busy()
            || self.opened.elapsed() < Duration::from_millis(self.last_progress.load(Relaxed)) + quiet
        {
            tokio::time::sleep(quiet / 4).await;
        }
    }

    /// Completes when the connection has gone too long without progress.
    pub async fn expired(&self) {
        loop {
            let Limits { client_idle, origin_idle, .. } = self.limits;
            let allowed = match (self.is_busy(), self.has_served.load(Relaxed)) {
                // The gate gives up on a silent origin sooner, so this is a client that stopped reading.
                (true, _) => origin_idle + client_idle,
                (false, true) => client_idle,
                (false, false) => client_idle.min(GREETING),
            };
            let deadline = self.opened + Duration::from_millis(self.last_progress.load(Relaxed)) + allowed;
            let now = Instant::now();
            if now >= deadline {
                return;
            }
            // The request may end meanwhile, which brings the deadline forward.
            tokio::time::sleep_until(deadline.min(now + client_idle)).await;
        }
    }

    /// From now on it serves this session alone. If that is over already, it stays open to say so.
    pub fn belong_to(&self, session: &Arc<LiveSession>) {
        self.is_tunnel.store(true, Relaxed);
        *self.caller.lock() = session.ending().is_none().then(|| session.clone());
    }

    /// Completes when the session that is using the connection ends. Between requests, a connection that
    /// is no tunnel is nobody's: a client's pool may carry another session's request on it next.
    pub async fn orphaned(&self) {
        loop {
            let caller = self.caller.lock().clone();
            let ended = async { Some(caller?.ended().await) };
            tokio::select! {
                biased;
                () = self.caller_changed.notified() => continue,
                Some(_) = ended => {}
            }
            if self.is_tunnel.load(Relaxed) || self.is_busy() {
                return;
            }
            *self.caller.lock() = None;
            self.place.iter().for_each(Place::release);
        }
    }

    /// A slow reader then gets no more of what was already written.
    pub fn abort_on_close(&self) {
        self.stream.upgrade().inspect(|stream| locked(stream).socket().abort_on_close());
    }

    fn note_progress(&self) {
        self.last_progress.store(self.opened.elapsed().as_millis() as u64, Relaxed);
    }
}

impl Client for Activity {
    fn has_hung_up(&self) -> bool {
        self.stream.upgrade().is_none_or(|stream| locked(&stream).socket().has_peer_closed())
    }

    fn calls_as(&self, session: &Arc<LiveSession>) -> Result<(), Denial> {
        let mut caller = self.caller.lock();
        if caller.as_ref().is_none_or(|known| !Arc::ptr_eq(known, session)) {
            self.place.iter().try_for_each(|place| place.claim(session))?;
            *caller = Some(session.clone());
            self.caller_changed.notify_one();
        }
        Ok(())
    }
}

fn locked(stream: &Mutex<Wire>) -> MutexGuard<'_, Wire> {
    stream.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.note_progress();
        self.0.requests.fetch_sub(1, Relaxed);
    }
}

impl Socket {
    pub fn new(stream: Wire, Ticket { counted, place }: Ticket, limits: Limits) -> Self {
        let stream = Arc::new(Mutex::new(stream));
        let activity = Activity {
            stream: Arc::downgrade(&stream),
            opened: Instant::now(),
            limits,
            has_served: false.into(),
            awaits_head: false.into(),
            requests: 0.into(),
            last_progress: 0.into(),
            caller: None.into(),
            caller_changed: Notify::new(),
            is_tunnel: false.into(),
            place,
        };
        Self { stream, unread: Bytes::new(), activity: activity.into(), _counted: counted }
    }

    /// Copied, so that the larger buffer that they are part of can be freed.
    pub fn put_back(&mut self, bytes: &[u8]) {
        self.unread = [bytes, &self.unread].concat().into();
    }

    /// The next byte, which stays to be read.
    pub async fn peek(&mut self) -> io::Result<Option<u8>> {
        if self.unread.is_empty() {
            let mut first = Vec::with_capacity(2048);
            poll_fn(|cx| poll_read_buf(Pin::new(&mut *locked(&self.stream)), cx, &mut first)).await?;
            self.unread = first.into();
        }
        Ok(self.unread.first().copied())
    }

    fn wrote(&self, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.activity.note_progress();
        }
        written
    }
}

/// Moves as much as fits, and frees the buffer once it is empty.
pub fn hand_over(held: &mut Bytes, buf: &mut ReadBuf<'_>) {
    let given =
        if held.len() <= buf.remaining() { std::mem::take(held) } else { held.split_to(buf.remaining()) };
    buf.put_slice(&given);
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if !self.unread.is_empty() {
            hand_over(&mut self.unread, buf);
            return Poll::Ready(Ok(()));
        }
        let read = Pin::new(&mut *locked(&self.stream)).poll_read(cx, buf);
        if read.is_ready() && self.activity.is_busy() {
            self.activity.note_progress();
        }
        read
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut *locked(&self.stream)).poll_write(cx, buf);
        self.wrote(written)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut *locked(&self.stream)).poll_write_vectored(cx, bufs);
        self.wrote(written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *locked(&self.stream)).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut *locked(&self.stream)).poll_shutdown(cx)
    }
}
