//! A response of events, each passed on as soon as it is whole.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};

use super::message::{Batch, Message, Side};
use super::replies::Exchange;
use crate::events::{Event, Splitter};
use crate::response::Chunks;
use crate::{BodyError, Reply};

/// How long a server has to end a stream whose client left with every answer.
const LINGER: Duration = Duration::from_secs(2);

pub fn relay(exchange: Exchange, chunks: Chunks) -> Reply {
    let events =
        Events { exchange, chunks: Some(chunks), chunk: Bytes::new(), splitter: Splitter::default() };
    Reply::from_stream(stream::unfold(events, |mut events| async { Some((events.next().await?, events)) }))
}

struct Events {
    exchange: Exchange,
    /// `None` once they have ended.
    chunks: Option<Chunks>,
    chunk: Bytes,
    splitter: Splitter,
}

impl Events {
    async fn next(&mut self) -> Option<Result<Bytes, BodyError>> {
        loop {
            let mut rest = &*self.chunk;
            let event = self.splitter.next(&mut rest);
            self.chunk = self.chunk.slice(self.chunk.len() - rest.len()..);
            if let Some(event) = event {
                return Some(Ok(self.pass(event).await.into()));
            }
            match self.chunks.as_mut()?.next().await {
                Some(Ok(chunk)) => self.chunk = chunk,
                end => return self.end(end.and_then(Result::err)),
            }
        }
    }

    async fn pass(&mut self, event: Event) -> Vec<u8> {
        self.exchange.is_resumable |= event.has_id;
        let data = event.data.trim_ascii();
        let batch = match data {
            _ if event.is_too_large => Message::too_large(data, data, Side::Server).into(),
            [] => return event.written,
            // Such as the older transport's `endpoint`.
            _ if event.is_other && !data.contains(&b'{') => {
                let screened =
                    self.exchange.peer.warning(String::from_utf8_lossy(data).into(), "event", None).await;
                return if screened.is_ok() { event.written } else { event.with(None) };
            }
            _ => Batch::read(data, Side::Server),
        };
        let parts = self.exchange.screen(&batch).await;
        match batch.with(parts) {
            Some(text) if text.as_bytes() == data => event.written,
            text => event.with(text.as_deref()),
        }
    }

    /// A client that has an event's id will come back for the rest, and must see the stream end as it did.
    fn end(&mut self, error: Option<io::Error>) -> Option<Result<Bytes, BodyError>> {
        self.chunks = None;
        let errors = if self.exchange.is_resumable { Vec::new() } else { self.exchange.give_up() };
        if errors.is_empty() {
            return error.map(|error| Err(error.into()));
        }
        Some(Ok(errors.iter().flat_map(|error| Event::default().with(Some(error))).collect()))
    }
}

impl Drop for Events {
    /// Clients hang up at the last answer, which would put a failure on the record and waste the connection.
    fn drop(&mut self) {
        if let Some(mut chunks) = self.chunks.take().filter(|_| self.exchange.is_done())
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let draining = async move { while let Some(Ok(_)) = chunks.next().await {} };
            runtime.spawn(async { tokio::time::timeout(LINGER, draining).await });
        }
    }
}
