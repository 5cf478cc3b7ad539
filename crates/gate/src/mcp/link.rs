//! One client and one server, joined by a pair of pipes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::message::{self, Batch, Head, Message, Side};
use super::peer::Peer;
use crate::{Caller, Category, Denial, Gate};

/// For each side.
const MAX_UNANSWERED: usize = 10_000;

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

/// The requests that have no answer yet.
#[derive(Default)]
struct Ledger {
    of_client: BTreeMap<String, Head>,
    of_server: BTreeMap<String, Head>,
    closed: Option<Denial>,
}

enum Step<'a> {
    Onward(Cow<'a, str>),
    Back(String),
    Nothing,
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
        verdict
            .map(|verdict| relayed(&batch, [self.settle(message, Side::Client, verdict)]))
            .unwrap_or_default()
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
        let step = message.flaw.clone().map(|flaw| self.settle(&message, side, refused(flaw)));
        relayed(&message.into(), step)
    }

    /// The id, as it is written, of a request that cannot be read whole.
    pub fn request_id(start: &[u8], end: &[u8]) -> Option<String> {
        Some(Message::too_large(start, end, Side::Client).head.asks()?.written.clone())
    }

    /// Errors for the client's requests that have no answer. Later ones get theirs at once.
    pub fn close(&self, why: &str) -> Vec<Vec<u8>> {
        let denial = Denial::new(Category::UpstreamFailed, why).telling(why);
        let mut ledger = self.ledger.lock();
        let unanswered = std::mem::take(&mut *ledger).of_client;
        let errors = unanswered.values().map(|head| head.refusal(&denial).into_bytes()).collect();
        ledger.closed = Some(denial);
        errors
    }

    async fn relay(&self, bytes: &[u8], side: Side) -> Relayed {
        let bytes = bytes.trim_ascii();
        if bytes.is_empty() {
            return Relayed::default();
        }
        let (batch, mut steps) = (Batch::read(bytes, side), Vec::new());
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
            steps.push(self.settle(message, side, verdict));
        }
        relayed(&batch, steps)
    }

    /// The ledger changes only here, after the last wait, so a relay that is given up loses no answer.
    fn settle<'a>(
        &self,
        message: &Message<'_>,
        side: Side,
        verdict: Result<Cow<'a, str>, Denial>,
    ) -> Step<'a> {
        let (head, mut ledger) = (&message.head, self.ledger.lock());
        if head.is_response {
            let key = ledger.request_for(head, side).and_then(|asked| asked.id).map(|id| id.key);
            return match (key.and_then(|key| ledger.sides(side).1.remove(&key)), verdict) {
                (Some(asked), Ok(text)) => Step::Onward(asked.addressed(text, head.id.as_ref())),
                (Some(asked), Err(denial)) => Step::Onward(asked.refusal(&denial).into()),
                (None, _) => Step::Nothing,
            };
        }
        match verdict.and_then(|text| ledger.admit(head, side).map(|()| text)) {
            Ok(text) => {
                let own = ledger.sides(side).0;
                own.extend(head.asks().map(|id| (id.key.clone(), head.clone())));
                message.cancels().and_then(|id| own.remove(&id.key));
                Step::Onward(text)
            }
            Err(_) if message.is_notification => Step::Nothing,
            Err(denial) if head.id.is_some() || side == Side::Client && message.flaw.is_some() => {
                Step::Back(head.refusal(&denial))
            }
            Err(_) => Step::Nothing,
        }
    }
}

impl Ledger {
    /// The requests of this side, and of the other.
    fn sides(&mut self, side: Side) -> (&mut BTreeMap<String, Head>, &mut BTreeMap<String, Head>) {
        match side {
            Side::Client => (&mut self.of_client, &mut self.of_server),
            Side::Server => (&mut self.of_server, &mut self.of_client),
        }
    }

    fn request_for(&mut self, head: &Head, side: Side) -> Option<Head> {
        let (id, open) = (head.answers()?, self.sides(side).1);
        open.get(&id.key).or_else(|| open.get(id.key_as_number()?)).cloned()
    }

    fn admit(&mut self, head: &Head, side: Side) -> Result<(), Denial> {
        let Some(id) = head.asks() else { return Ok(()) };
        self.closed.clone().map_or(Ok(()), Err)?;
        let why = match self.sides(side).0 {
            own if own.contains_key(&id.key) => "has the id of a request that is still unanswered",
            own if own.len() >= MAX_UNANSWERED => "follows too many requests that are still unanswered",
            _ => return Ok(()),
        };
        Err(side.refusal(Category::InvalidRequest, why))
    }
}

fn relayed<'a>(batch: &Batch<'a>, steps: impl IntoIterator<Item = Step<'a>>) -> Relayed {
    let (mut onward, mut back) = (Vec::new(), Vec::new());
    for step in steps {
        match step {
            Step::Onward(text) => onward.push(text),
            Step::Back(text) => back.push(text.into()),
            Step::Nothing => {}
        }
    }
    Relayed {
        onward: batch.with(onward).map(line),
        back: message::joined(back, batch.is_array).map(line),
        waiting: None,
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
