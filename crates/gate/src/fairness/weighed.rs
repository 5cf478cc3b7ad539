//! A stream of messages that a library gathers whole, in buffers that it keeps at their largest.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::Room;

/// Takes room for the most that has been pending. Without it, a read fails with the denial.
pub(crate) struct Weighed<S> {
    stream: S,
    pending: Pending,
    most: usize,
    room: Room,
}

/// The bytes that have been read since the last whole message.
#[derive(Clone, Default)]
pub(crate) struct Pending(Arc<AtomicUsize>);

impl Pending {
    pub fn clear(&self) {
        self.0.store(0, Relaxed);
    }
}

impl<S> Weighed<S> {
    pub fn new(stream: S, room: Room) -> (Self, Pending) {
        let pending = Pending::default();
        (Self { stream, pending: pending.clone(), most: 0, room }, pending)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Weighed<S> {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buf: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let (this, before) = (self.get_mut(), buf.filled().len());
        this.room.resize(this.most).map_err(io::Error::other)?;
        ready!(Pin::new(&mut this.stream).poll_read(cx, buf))?;
        let read = buf.filled().len() - before;
        this.most = this.most.max(this.pending.0.fetch_add(read, Relaxed) + read);
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Weighed<S> {
    crate::forward_writes!(stream);
}
