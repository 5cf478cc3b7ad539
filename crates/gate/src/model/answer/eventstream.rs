//! AWS's binary event stream, in which Bedrock answers.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::Answer;
use crate::json::{Tree, Value};
use crate::without_stalling;

/// The whole length, that of the headers, and a checksum of the two.
const PRELUDE: usize = 12;
const CHECKSUM: usize = 4;
const MAX_MESSAGE: usize = 32 << 20;

#[derive(Default)]
pub struct EventStream {
    unread: Vec<u8>,
    /// That of the last message with a piece of text, for more of the kind.
    of_deltas: Envelope,
}

#[derive(Clone, Default)]
struct Envelope {
    headers: Vec<u8>,
    /// An invoked model's own event comes in base64.
    is_wrapped: bool,
}

impl EventStream {
    /// `None` for a message whose lengths cannot be.
    pub fn push(&mut self, chunk: &[u8], answer: &mut Answer, out: &mut Vec<u8>) -> Option<()> {
        let mut unread = std::mem::take(&mut self.unread);
        unread.extend_from_slice(chunk);
        let mut rest = unread.as_slice();
        while let Some(length) = number(rest, 0) {
            (PRELUDE + CHECKSUM..=MAX_MESSAGE).contains(&length).then_some(())?;
            let Some((message, after)) = rest.split_at_checked(length) else { break };
            let (headers, payload) =
                message.get(PRELUDE..length - CHECKSUM)?.split_at_checked(number(message, 4)?)?;
            self.message(message, headers, &String::from_utf8_lossy(payload), answer, out);
            rest = after;
        }
        let read = unread.len() - rest.len();
        unread.drain(..read);
        self.unread = unread;
        Some(())
    }

    fn message(
        &mut self,
        whole: &[u8],
        headers: &[u8],
        payload: &str,
        answer: &mut Answer,
        out: &mut Vec<u8>,
    ) {
        let tree = Tree::parse(payload);
        let member = |name| tree.as_ref().and_then(|tree| tree.root().get(name));
        let inner =
            member("bytes").and_then(Value::string).and_then(|text| BASE64_STANDARD.decode(&*text).ok());
        let envelope = Envelope { headers: headers.into(), is_wrapped: inner.is_some() };
        if envelope.is_wrapped || member("delta").is_some() {
            self.of_deltas = envelope.clone();
        }
        let event = inner.as_deref().map_or(payload.into(), String::from_utf8_lossy);
        let edited = without_stalling(event.len(), || answer.event(&event));
        edited.before.iter().for_each(|held| self.of_deltas.write(held, out));
        if edited.event == event { out.extend_from_slice(whole) } else { envelope.write(&edited.event, out) }
    }

    /// Of a message that was cut short, the client gets enough to notice that.
    pub fn finish(self, answer: &mut Answer, out: &mut Vec<u8>) {
        answer.finish().iter().for_each(|held| self.of_deltas.write(held, out));
        out.extend(self.unread.iter().take(PRELUDE));
    }
}

#[cfg(test)]
pub fn message_of(event: &str, is_wrapped: bool) -> Vec<u8> {
    let mut message = Vec::new();
    Envelope { headers: b"\x01a\x00".into(), is_wrapped }.write(event, &mut message);
    message
}

impl Envelope {
    fn write(&self, event: &str, out: &mut Vec<u8>) {
        let wrapped = self.is_wrapped.then(|| format!(r#"{{"bytes":"{}"}}"#, BASE64_STANDARD.encode(event)));
        let payload = wrapped.as_deref().unwrap_or(event).as_bytes();
        let lengths = [PRELUDE + self.headers.len() + payload.len() + CHECKSUM, self.headers.len()];
        let mut message = lengths.map(|length| (length as u32).to_be_bytes()).concat();
        message.extend(crc32fast::hash(&message).to_be_bytes());
        message.extend(self.headers.iter().chain(payload));
        message.extend(crc32fast::hash(&message).to_be_bytes());
        out.extend(message);
    }
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}
