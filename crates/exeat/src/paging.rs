//! What was fetched, a page at a time.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use exeat_gate::Fetched;
use serde_json::{Value, json};

/// Counted in characters.
#[derive(Clone, Copy)]
pub struct Paging {
    pub start: usize,
    pub length: Option<usize>,
}

impl Paging {
    /// The page, and where the next one starts.
    pub fn cut(self, text: &str) -> (&str, Option<usize>) {
        fn split(text: &str, count: usize) -> Option<(&str, &str)> {
            text.char_indices().nth(count).map(|(at, _)| text.split_at(at))
        }

        let rest = split(text, self.start).map_or("", |(_, rest)| rest);
        match self.length.and_then(|length| Some((split(rest, length)?.0, self.start + length))) {
            Some((page, next)) => (page, Some(next)),
            None => (rest, None),
        }
    }
}

pub fn as_json(fetched: &Fetched, paging: Paging) -> Value {
    let (text, next_index) = fetched.text.as_deref().map(|text| paging.cut(text)).unzip();
    json!({
        "status": fetched.status,
        "url": fetched.url,
        "redirects": fetched.redirects,
        "location": fetched.location,
        "content_type": fetched.content_type,
        "bytes": fetched.bytes,
        "text": text,
        "next_index": next_index.flatten(),
        "body_base64": fetched.binary.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes)),
        "untrusted": true,
        "frame": fetched.frame(),
        "findings": fetched.findings,
        "unchecked": fetched.is_unchecked,
        "event": fetched.event.to_string(),
    })
}
