//! Streamable HTTP, on the way back: which answers a response may hold, and which it must.

use std::borrow::Cow;

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::response::Parts;
use http::{HeaderMap, Response, StatusCode};

use super::message::{self, Batch, Head, Message, Side};
use super::peer::Peer;
use super::{MAX_MCP_MESSAGE, json, memory, stream};
use crate::response::{Chunks, decoded_chunks};
use crate::sessions::News;
use crate::{Category, Denial, Reply, decide};

/// One HTTP request, and the JSON-RPC requests in it that have no answer yet.
pub struct Exchange {
    pub peer: Peer,
    mcp_session: Vec<u8>,
    unanswered: Vec<Head>,
    has_asked: bool,
    /// The answers may yet come on another stream.
    pub is_resumable: bool,
}

impl Exchange {
    pub fn new(peer: Peer, headers: &HeaderMap) -> Self {
        let mcp_session = headers.get("mcp-session-id").map(|id| id.as_bytes().into()).unwrap_or_default();
        Self { peer, mcp_session, unanswered: Vec::new(), has_asked: false, is_resumable: false }
    }

    fn key(&self, asker: Side, head: &Head) -> Option<memory::Key> {
        let id = head.id.as_ref()?.key.as_bytes();
        Some(memory::key(&[self.peer.server.as_bytes(), &self.mcp_session, &[asker as u8], id]))
    }

    fn note(&self, asker: Side, head: &Head) {
        let session = &self.peer.caller.session;
        if let Some(key) = self.key(asker, head) {
            session.tidings.tell(|| News::Awaited(key, true));
            session.mcp.awaited.add(key);
        }
    }

    /// Whether `asker` waited for an answer under this id. It no longer does.
    pub fn take(&self, asker: Side, head: &Head) -> bool {
        let session = &self.peer.caller.session;
        let taken = self.key(asker, head).filter(|&key| session.mcp.awaited.take(key));
        taken.inspect(|&key| session.tidings.tell(|| News::Awaited(key, false))).is_some()
    }

    pub fn expect(&mut self, heads: &[Head]) {
        self.unanswered = heads.iter().filter(|head| head.asks().is_some()).cloned().collect();
        self.unanswered.iter().for_each(|head| self.note(Side::Client, head));
        self.has_asked = !self.unanswered.is_empty();
    }

    /// From here on the client names it: to resume this very stream, or to answer a ping in it.
    fn enter_session(&mut self, id: &[u8]) {
        let heads = std::mem::take(&mut self.unanswered);
        heads.iter().for_each(|head| _ = self.take(Side::Client, head));
        self.mcp_session = id.into();
        self.expect(&heads);
    }

    pub async fn reply(mut self, response: Response<Reply>) -> Result<Response<Reply>, Denial> {
        let (mut head, body) = response.into_parts();
        if let Some(id) = head.headers.get("mcp-session-id").filter(|id| id.as_bytes() != self.mcp_session) {
            self.peer.note_token(id.as_bytes().into()).await;
            if self.unanswered.iter().any(|asked| asked.method.as_deref() == Some("initialize")) {
                self.enter_session(id.as_bytes());
            }
        }
        if http_body::Body::is_end_stream(&body) && !self.is_owed(&head) {
            self.is_resumable = head.status == StatusCode::ACCEPTED;
            return Ok(Response::from_parts(head, body));
        }
        let chunks = decoded_chunks(&mut head.headers, body).map_err(|denial| self.refuse(denial))?;
        let body = if decide::media_type(&head.headers).as_deref() == Some("text/event-stream") {
            stream::relay(self, chunks)
        } else {
            self.whole(&head, chunks).await?.into()
        };
        Ok(Response::from_parts(head, body))
    }

    /// Whether this response must hold the answers. A client makes its own error of an HTTP one.
    fn is_owed(&self, head: &Parts) -> bool {
        self.has_asked && head.status.is_success() && head.status != StatusCode::ACCEPTED
    }

    pub fn is_done(&self) -> bool {
        self.has_asked && self.unanswered.is_empty()
    }

    fn refuse(&self, denial: Denial) -> Denial {
        self.peer.refuse(self.unanswered.first().unwrap_or(&Head::default()), denial)
    }

    async fn whole(&mut self, head: &Parts, mut chunks: Chunks) -> Result<Bytes, Denial> {
        let mut body = Vec::new();
        while let Some(chunk) = chunks.try_next().await.map_err(|_| broken_off())? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_MCP_MESSAGE {
                return Err(self.refuse(Side::Server.too_large()));
            }
        }
        let batch = Batch::read(&body, Side::Server);
        // Some clients take a result under any status.
        if self.is_owed(head) || may_hold_result(&batch, &body) {
            let flaw = batch.messages.iter().find_map(|message| message.flaw.clone());
            flaw.map_or(Ok(()), |flaw| Err(self.refuse(flaw)))?;
            let mut parts = self.screen(&batch).await;
            parts.extend(self.give_up().into_iter().map(Cow::from));
            let is_array = batch.is_array || parts.len() > 1;
            let text =
                if is_array == batch.is_array { batch.with(parts) } else { message::joined(parts, true) };
            return Ok(text.unwrap_or_default().into_owned().into());
        }
        let text = String::from_utf8_lossy(&body);
        let is_json = json::is_valid(&text);
        // Some clients read the answer to a GET as events, whatever its type.
        if head.status.is_success() && !is_json && text.contains("data:") {
            return Err(self.refuse(
                Side::Server.refusal(Category::ResponseBlocked, "is an event stream of another type"),
            ));
        }
        let passed = match &batch.messages[..] {
            [message] if !batch.is_array && message.flaw.is_none() => {
                self.peer.screen(message, None).await?.into_owned().into()
            }
            _ => {
                let words = if is_json { json::words(&text, &[]) } else { text.into_owned() };
                self.peer.warning(words, "answer", None).await?;
                Bytes::copy_from_slice(&body)
            }
        };
        self.is_resumable = head.status == StatusCode::ACCEPTED;
        Ok(passed)
    }

    /// What the client gets in the place of these messages.
    pub async fn screen<'a>(&mut self, batch: &Batch<'a>) -> Vec<Cow<'a, str>> {
        let mut parts = Vec::new();
        for message in &batch.messages {
            parts.extend(if message.head.is_response {
                self.answer(message).await
            } else {
                self.request(message).await
            });
        }
        parts
    }

    async fn request<'a>(&mut self, message: &Message<'a>) -> Option<Cow<'a, str>> {
        let screened = self.peer.screen(message, None).await;
        self.note(Side::Server, &message.head);
        if let Some(id) = message.cancels().filter(|_| screened.is_ok()) {
            self.unanswered.iter_mut().for_each(|head| head.note_cancellation(&id));
        }
        // Only the client can answer the server, so it is given something to refuse.
        screened.ok().or_else(|| Some(message.head.asks()?.unanswerable_request().into()))
    }

    async fn answer<'a>(&mut self, message: &Message<'a>) -> Option<Cow<'a, str>> {
        let asked = match &message.head.id {
            Some(id) if self.has_asked => {
                let find = |key: &str| {
                    self.unanswered.iter().position(|head| head.id.as_ref().is_some_and(|own| own.key == key))
                };
                let at = find(&id.key).or_else(|| find(id.key_as_number()?))?;
                self.unanswered.remove(at)
            }
            None if self.unanswered.len() == 1 && message.is_bare_error() => self.unanswered.pop()?,
            _ => message.head.clone(),
        };
        if !self.has_asked {
            // It may have been asked at another replica. If this fails, the answer counts as stray.
            let _ = self.peer.caller.session.catch_up().await;
        }
        self.take(Side::Client, &asked).then_some(())?;
        Some(match self.peer.screen(message, Some(&asked)).await {
            Ok(text) => asked.addressed(text, message.head.id.as_ref()),
            Err(denial) => asked.refusal(&denial).into(),
        })
    }

    /// Errors for the requests that are left.
    pub fn give_up(&mut self) -> Vec<String> {
        let left =
            std::mem::take(&mut self.unanswered).into_iter().filter(|head| self.take(Side::Client, head));
        left.filter(|head| !head.is_ended).map(|head| head.refusal(&broken_off())).collect()
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if !self.is_resumable {
            self.give_up();
        }
    }
}

fn may_hold_result(batch: &Batch<'_>, body: &[u8]) -> bool {
    // A laxer parser reads what ours cannot: `NaN`, a byte order mark, UTF-16.
    let may_be_read = || {
        matches!(body.iter().find(|byte| byte.is_ascii_graphic()), Some(b'{' | b'['))
            && crate::without_stalling(body.len(), || {
                let text = json::folded(&String::from_utf8_lossy(body));
                ["result", "\\u", "\0"].iter().any(|sign| text.contains(sign))
            })
    };
    batch.messages.iter().any(|message| message.has_result)
        || batch.messages.iter().any(|message| message.text.is_empty()) && may_be_read()
}

fn broken_off() -> Denial {
    let why = "the server's response ended without an answer to it";
    Denial::new(Category::UpstreamFailed, why).telling(why)
}
