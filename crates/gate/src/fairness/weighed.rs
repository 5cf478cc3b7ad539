//! A stream of messages that a library gathers whole, in buffers that it keeps at their largest.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::Room;

/// Takes room for the most that has been pending. Without it, a read fails with the denial.
pub(crate) struct Weighed<S> {
    stream: S,
    pending: Arc<Pending>,
    most: usize,
    room: Room,
}

#[derive(Default)]
pub(crate) struct Pending {
    /// The bytes that have been read since the last whole message.
    read: AtomicUsize,
    /// Those of the library's own replies, which it queues until all that is written has gone.
    owed: AtomicUsize,
}

impl Pending {
    pub fn note_whole(&self) {
        self.read.store(0, Relaxed);
    }

    pub fn owe(&self, length: usize) {
        self.owed.fetch_add(length, Relaxed);
    }
}

impl<S> Weighed<S> {
    pub fn new(stream: S, room: Room) -> (Self, Arc<Pending>) {
        let pending = Arc::<Pending>::default();
        (Self { stream, pending: pending.clone(), most: 0, room }, pending)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Weighed<S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let (this, before) = (self.get_mut(), buf.filled().len());
        this.room.resize(this.most).map_err(io::Error::other)?;
        ready!(Pin::new(&mut this.stream).poll_read(cx, buf))?;
        let read = buf.filled().len() - before;
        let Pending { read: since, owed } = &*this.pending;
        this.most = this.most.max(since.fetch_add(read, Relaxed) + read + owed.load(Relaxed));
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Weighed<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, buf)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.pending.owed.store(0, Relaxed);
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
