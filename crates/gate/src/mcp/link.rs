//! One client and one server, joined by a pair of pipes.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::ledger::Ledger;
use super::message::{self, Batch, Id, Message, Side};
use super::peer::Peer;
use crate::{Caller, Category, Denial, Gate};

pub struct McpLink {
    peer: Peer,
    ledger: Mutex<Ledger>,
}

/// Each is one message or batch, on one line, with no newline.
#[derive(Default)]
pub struct Relayed {
    pub onward: Option<Vec<u8>>,
    pub back: Option<Vec<u8>>,
    /// For [`McpLink::resume`], which later messages must not wait for.
    pub waiting: Option<WaitingCall>,
}

/// A held call whose rule says to wait.
pub struct WaitingCall {
    message: Vec<u8>,
    denial: Denial,
    called_off: Arc<CancellationToken>,
}

/// What has come of the messages of one line.
#[derive(Default)]
struct Outcome<'a> {
    onward: Vec<Cow<'a, str>>,
    back: Vec<String>,
    /// The last request that goes on.
    asked: Option<Id>,
}

impl Gate {
    /// `server` names it in the record, among the remembered tools, and in the policy's `integrations`.
    pub fn mcp_link(self: &Arc<Self>, caller: Caller, server: String) -> McpLink {
        McpLink { peer: Peer::new(self, caller, server, None), ledger: Mutex::default() }
    }
}

impl McpLink {
    pub async fn from_client(&self, message: &[u8]) -> Relayed {
        self.relay(message, Side::Client).await
    }

    pub async fn from_server(&self, message: &[u8]) -> Relayed {
        self.relay(message, Side::Server).await
    }

    /// Waits for a verdict, and decides the call again. Once `ended`, it is answered as held.
    pub async fn resume(&self, call: WaitingCall, ended: &CancellationToken) -> Relayed {
        let (batch, WaitingCall { denial, called_off, .. }) =
            (Batch::read(&call.message, Side::Client), &call);
        let Some(message) = batch.messages.first() else { return Relayed::default() };
        let deciding = ended.run_until_cancelled(async {
            let hold = self.peer.gate.await_verdict(&self.peer.caller.session, denial, Duration::MAX).await?;
            Some(self.peer.decide(message, &call.message, Some(hold)).await.map(|passed| passed.text))
        });
        let verdict = called_off.run_until_cancelled(deciding).await.filter(|_| !called_off.is_cancelled());
        let verdict = verdict.map(|verdict| verdict.flatten().unwrap_or_else(|| Err(denial.clone())));
        let mut outcome = Outcome::default();
        verdict.into_iter().for_each(|verdict| self.settle(message, Side::Client, verdict, &mut outcome));
        self.relayed(&batch, Side::Client, outcome)
    }

    /// Takes the first and the last 4 KiB of a message that is past the limit.
    pub fn too_large(&self, start: &[u8], end: &[u8], is_from_client: bool) -> Relayed {
        let side = if is_from_client { Side::Client } else { Side::Server };
        let message = Message::too_large(start, end, side);
        if side == Side::Server && message.is_noise {
            return Relayed::default();
        }
        let asked = self.ledger.lock().request_for(&message.head, side);
        let head = asked.as_ref().unwrap_or(&message.head);
        let refused = |flaw| Err(self.peer.refuse_sent(head, (start, true), flaw));
        let mut outcome = Outcome::default();
        if let Some(flaw) = message.flaw.clone() {
            self.settle(&message, side, refused(flaw), &mut outcome);
        }
        self.relayed(&message.into(), side, outcome)
    }

    /// The id, as it is written, of a request that cannot be read whole.
    pub fn request_id(start: &[u8], end: &[u8]) -> Option<String> {
        Some(Message::too_large(start, end, Side::Client).head.asks()?.written.clone())
    }

    /// Errors for the client's requests that have no answer. Later ones get theirs at once.
    pub fn close(&self, why: &str) -> Vec<Vec<u8>> {
        self.ledger.lock().close(Denial::new(Category::UpstreamFailed, why).telling(why))
    }

    async fn relay(&self, bytes: &[u8], side: Side) -> Relayed {
        let bytes = bytes.trim_ascii();
        if bytes.is_empty() {
            return Relayed::default();
        }
        let (batch, mut outcome) = (Batch::read(bytes, side), Outcome::default());
        for message in &batch.messages {
            let asked = self.ledger.lock().request_for(&message.head, side);
            // Stray answers, and the lines of log that some servers print.
            if message.head.is_response && asked.is_none() || side == Side::Server && message.is_noise {
                continue;
            }
            let admitted =
                self.ledger.lock().admit(&message.head, side).and(self.peer.caller.session.confirm());
            let verdict = match side {
                _ if let Err(denial) = admitted => {
                    Err(self.peer.refuse_sent(&message.head, (message.text.as_bytes(), false), denial))
                }
                Side::Client => {
                    let sent = if batch.is_array { message.text.as_bytes() } else { bytes };
                    self.peer.decide(message, sent, None).await.map(|passed| passed.text)
                }
                Side::Server if let Err(denial) = self.peer.note_read(message.text) => {
                    Err(self.peer.refuse(asked.as_ref().unwrap_or(&message.head), denial))
                }
                Side::Server => self.peer.screen(message, asked.as_ref()).await,
            };
            // A batch is answered as one, so nothing in it can wait.
            if let Err(denial) = &verdict
                && denial.waits()
                && !batch.is_array
            {
                let called_off = self.peer.watch(message.head.asks().into_iter());
                let call = WaitingCall { message: bytes.into(), denial: denial.clone(), called_off };
                return Relayed { waiting: Some(call), ..Relayed::default() };
            }
            self.settle(message, side, verdict, &mut outcome);
        }
        self.relayed(&batch, side, outcome)
    }

    /// The ledger changes only here, after the last wait, so a relay that is given up loses no answer.
    fn settle<'a>(
        &self,
        message: &Message<'_>,
        side: Side,
        verdict: Result<Cow<'a, str>, Denial>,
        outcome: &mut Outcome<'a>,
    ) {
        let (head, mut ledger) = (&message.head, self.ledger.lock());
        if head.is_response {
            let Some(asked) = ledger.request_for(head, side) else { return };
            outcome.onward.push(match verdict {
                Ok(text) => asked.addressed(text, head.id.as_ref()),
                Err(denial) => asked.refusal(&denial).into(),
            });
            let refusals = asked.id.iter().flat_map(|id| ledger.sides(side).1.remove(id));
            return outcome.onward.extend(refusals.map(Cow::from));
        }
        match verdict.and_then(|text| ledger.admit(head, side).map(|()| text)) {
            Ok(text) => {
                let (own, other) = ledger.sides(side);
                if let Some(id) = head.asks() {
                    own.add(id, head);
                    outcome.asked = Some(id.clone());
                }
                if let Some(id) = message.cancels() {
                    outcome.back.extend(own.remove(&id));
                    other.note_cancellation(&id);
                }
                outcome.onward.push(text);
            }
            Err(_) if message.is_notification => {}
            Err(denial) if head.id.is_some() || side == Side::Client && message.flaw.is_some() => {
                outcome.back.push(head.refusal(&denial));
            }
            Err(_) => {}
        }
    }

    fn relayed<'a>(&self, batch: &Batch<'a>, side: Side, outcome: Outcome<'a>) -> Relayed {
        let Outcome { onward, mut back, asked } = outcome;
        if let Some(id) = asked {
            self.ledger.lock().sides(side).0.keep_refusals(&id, &mut back);
        }
        // One message gives rise to more only if it frees a batch's refusals.
        let is_array = batch.is_array || onward.len() + back.len() > 1;
        let onward = if onward.len() > batch.messages.len() {
            message::joined(onward, true)
        } else {
            batch.with(onward)
        };
        let back = message::joined(back.into_iter().map(Cow::from).collect(), is_array);
        Relayed { onward: onward.map(line), back: back.map(line), waiting: None }
    }
}

/// Some readers end a line at a carriage return, and would find a message inside the one that was decided.
fn line(text: Cow<'_, str>) -> Vec<u8> {
    // With room for the newline, or adding it would copy the line again.
    let mut bytes = Vec::with_capacity(text.len() + 1);
    bytes.extend_from_slice(text.as_bytes());
    if memchr::memchr2(b'\r', b'\n', &bytes).is_some() {
        bytes.iter_mut().filter(|byte| matches!(byte, b'\r' | b'\n')).for_each(|byte| *byte = b' ');
    }
    bytes
}
