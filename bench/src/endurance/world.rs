//! The origins. They keep nothing of a request but its number.

use std::sync::Arc;

use bytes::Bytes;
use exeat_lab::{Alpn, Body, Feed, Lab, Origin, PUBLIC, channel, full, respond};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::ledger::Ledger;

pub const WEB: &str = "web.example";
pub const API: &str = "api.example";
pub const RULED: &str = "ruled.example";
pub const MODEL: &str = "model.example";
pub const HOSTS: [&str; 4] = [WEB, API, RULED, MODEL];
/// It speaks only HTTP/1.1, so each stream to it costs the gate a descriptor.
pub const OLD: &str = "old.example";

pub const ANSWER: &str =
    r#"{"choices":[{"index":0,"message":{"role":"assistant","content":"It is done."}}]}"#;

#[derive(Default)]
pub struct World {
    pub ledger: Ledger,
    /// What `…/download` gives, and what `…/upload` must be.
    pub bulk: Bytes,
    /// The far ends of the answers to `…/stream`.
    pub streams: Mutex<Vec<Feed>>,
    /// While this is set, requests are read and not answered.
    pub is_hung: watch::Sender<bool>,
}

impl World {
    pub fn listen(self: &Arc<Self>, lab: &Lab) -> [Origin; 2] {
        let usual = HOSTS.into_iter().fold(lab.origin(PUBLIC[0]), |origin, host| origin.host(host));
        [usual, lab.origin(PUBLIC[1]).host(OLD).alpn(Alpn::H1)].map(|origin| {
            let world = self.clone();
            origin.unlogged().serve_streaming(move |request| {
                let (world, (head, body)) = (world.clone(), request.into_parts());
                world.ledger.note_arrival(head.uri.path());
                async move {
                    let (status, kind, body) = world.answer(head.uri.path(), body).await;
                    respond(status, &[("content-type", kind)], body)
                }
            })
        })
    }

    async fn answer(&self, path: &str, mut body: Body) -> (u16, &'static str, Body) {
        if path.ends_with("/upload") {
            return (if self.is_bulk(body).await { 200 } else { 400 }, "application/json", full(ANSWER));
        }
        while let Some(Ok(_)) = body.frame().await {}
        let _ = self.is_hung.subscribe().wait_for(|is_hung| !is_hung).await;
        if path.ends_with("/download") {
            (200, "application/octet-stream", full(self.bulk.clone()))
        } else if path.ends_with("/stream") {
            let (feed, body) = channel();
            self.streams.lock().push(feed);
            (200, "text/event-stream", body)
        } else {
            (200, "application/json", full(ANSWER))
        }
    }

    async fn is_bulk(&self, mut body: Body) -> bool {
        let mut rest = Some(&*self.bulk);
        while let Some(Ok(frame)) = body.frame().await {
            rest = rest.and_then(|rest| rest.strip_prefix(&*frame.into_data().unwrap_or_default()));
        }
        rest.is_some_and(<[u8]>::is_empty)
    }
}
