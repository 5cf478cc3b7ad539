//! A WebSocket to a bound integration, relayed message by message.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use exeat_audit::{Found, Shadow};
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{SinkExt, StreamExt};
use http::Response;
use http::header::{self, HeaderValue};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::content::{self, Inspector, Tally};
use crate::fairness::{Pending, Room, Weighed};
use crate::gate::RECHECK;
use crate::intent::Intent;
use crate::model::Answer;
use crate::record::Recorded;
use crate::response::{Echoes, Reply, Screened, Scrubber};
use crate::sequence::Reading;
use crate::{Category, Denial, Gate, LiveSession, decide, without_stalling};

const MAX_MESSAGE: usize = 64 << 20;
const READ_BUFFER: usize = 16 << 10;

/// For the other side's answer to a close.
const GOODBYE: Duration = Duration::from_secs(2);

type Socket = WebSocketStream<Weighed<TokioIo<Upgraded>>>;

type Side = (Socket, Arc<Pending>);

/// The request that opened a socket, which stays open for as long as that would be allowed.
pub(crate) struct Opening {
    pub gate: Arc<Gate>,
    pub session: Arc<LiveSession>,
    pub intent: Intent,
}

impl Opening {
    async fn may_send(&self) -> Result<Inspector, Denial> {
        self.session.catch_up().await?;
        self.still_allowed()
    }

    fn still_allowed(&self) -> Result<Inspector, Denial> {
        if self.gate.draining.is_cancelled() {
            return Err(Denial::new(Category::Unavailable, "the gate is shutting down"));
        }
        let in_force = self.gate.in_force();
        let context = self.gate.context(&in_force, &self.session)?;
        let route = decide::confirm_destination(context, &self.intent)?;
        if route.integration().is_some_and(|integration| integration.rules.is_some()) {
            decide::decide(context, &self.intent)?;
        }
        Ok(context.inspector(Some(route)))
    }
}

/// Answers the client's handshake and goes on in the background.
pub(crate) fn relay(
    screened: Screened,
    client: Option<OnUpgrade>,
    opening: Opening,
) -> Result<Response<Reply>, Denial> {
    let Screened { mut head, mut recorded, scrubber, patience, answer, model, reading, .. } = screened;
    let origin = head.extensions.remove::<OnUpgrade>();
    let Some((client, origin)) =
        client.zip(origin).filter(|_| !head.headers.contains_key(header::SEC_WEBSOCKET_EXTENSIONS))
    else {
        return Err(recorded.fail(Denial::new(
            Category::UpstreamFailed,
            "the origin switched to a protocol that was not asked for",
        )));
    };
    let room = || opening.session.share.room_for_body(0);
    let rooms = (room()?, room()?);
    head.headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    head.headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    tokio::spawn(async move {
        let upgraded = (client.await, origin.await);
        drop(answer);
        if let (Ok(client), Ok(origin)) = upgraded {
            let sockets =
                (socket(client, Role::Server, rooms.0).await, socket(origin, Role::Client, rooms.1).await);
            run(sockets, recorded, (scrubber, model, reading), patience, opening).await;
        }
    });
    Ok(Response::from_parts(head, Bytes::new().into()))
}

async fn socket(upgraded: Upgraded, role: Role, room: Room) -> Side {
    let config =
        WebSocketConfig::default().max_message_size(Some(MAX_MESSAGE)).max_frame_size(Some(MAX_MESSAGE));
    let (stream, pending) = Weighed::new(TokioIo::new(upgraded), room);
    (
        WebSocketStream::from_raw_socket(stream, role, Some(config.read_buffer_size(READ_BUFFER))).await,
        pending,
    )
}

async fn run(
    ((client, of_client), (origin, of_origin)): (Side, Side),
    mut recorded: Recorded,
    (scrubber, mut model, reading): (Option<Scrubber>, Option<Box<Answer>>, Option<Box<Reading>>),
    patience: Duration,
    opening: Opening,
) {
    let ((mut to_client, mut from_client), (mut to_origin, mut from_origin)) =
        (client.split(), origin.split());
    let (opened, last_heard) = (Instant::now(), AtomicU64::new(0));
    let heard = |pending: &Pending, message: &Message| {
        weigh(message, pending);
        last_heard.store(opened.elapsed().as_millis() as u64, Relaxed)
    };
    let mut mentions = recorded.mentions().filter(|_| model.is_none());
    let (witness, outcome) = (recorded.witness(), &mut recorded.outcome);
    let (sent, findings, mut tally) =
        (outcome.request_bytes.insert(0), &mut outcome.findings, Tally::default());

    let (shadow, client_pings, origin_pings) = (&mut outcome.shadow, Pings::default(), Pings::default());
    let (reading, sequel) = (reading.map(Mutex::new), Mutex::new(&mut recorded.sequel));

    let outward = async {
        while let Some(message) = from_client.next().await.transpose().map_err(client_failed)? {
            heard(&of_client, &message);
            if client_pings.may_cross(&message, &origin_pings) {
                sequel.lock().deciding(|| message.clone().into_data());
                let inspector = opening.may_send().await?;
                let (message, secrets) =
                    inspected(&inspector, message, (&mut tally, findings, shadow)).await?;
                opening.gate.charge_bytes(&opening.session, inspector.integration(), message.len()).await?;
                sequel.lock().sending()?;
                witness.note_leaving(&secrets, message.len())?;
                reading.iter().for_each(|reading| reading.lock().note_sent(&message.clone().into_data()));
                opening.session.settle().await?;
                *sent += message.len() as u64;
                pass(to_origin.send(message).await).map_err(origin_failed)?;
            }
        }
        Ok(())
    };
    let inward = async {
        while let Some(message) = from_origin.next().await.transpose().map_err(origin_failed)? {
            heard(&of_origin, &message);
            if origin_pings.may_cross(&message, &client_pings) {
                opening.still_allowed()?;
                outcome.response_bytes += message.len() as u64;
                let message = scrub(message, scrubber.as_ref().map(Scrubber::echoes), &mut outcome.scrubbed);
                sequel.lock().received(|| message.clone().into_data())?;
                reading.iter().try_for_each(|reading| reading.lock().whole(&message.clone().into_data()))?;
                if let Some((mentions, Message::Text(text))) = mentions.as_mut().zip(Some(&message)) {
                    mentions.push_message(text.as_bytes());
                }
                opening.session.settle().await?;
                for message in answered(message, model.as_deref_mut()) {
                    pass(to_client.send(message).await).map_err(client_failed)?;
                }
            }
        }
        Ok(())
    };
    let silence = async {
        let deadline = || opened + Duration::from_millis(last_heard.load(Relaxed)) + patience;
        while Instant::now() < deadline() {
            tokio::time::sleep_until(deadline().min(Instant::now() + RECHECK)).await;
            // The watcher ends the session if the store stays away.
            let _ = opening.session.catch_up().await;
            opening.still_allowed()?;
        }
        Err(Denial::new(Category::DeadlineExceeded, "the WebSocket was silent for `limits.origin_idle`"))
    };
    let ended = tokio::select! {
        ended = outward => ended,
        ended = inward => ended,
        ended = silence => ended,
        denial = opening.session.ended() => Err(denial),
    };

    let farewell = match ended {
        Ok(()) => {
            recorded.succeed();
            None
        }
        Err(denial) => Some(close_frame(&recorded.fail(denial))),
    };
    part((to_client, from_client), (to_origin, from_origin), farewell).await;
}

fn weigh(message: &Message, pending: &Pending) {
    match message {
        Message::Text(_) | Message::Binary(_) => pending.note_whole(),
        // It may stand between the frames of a message. Its pong has a header of up to six bytes.
        Message::Ping(data) => pending.owe(data.len() + 6),
        _ => {}
    }
}

/// How many of one side's pings have crossed and had no pong from the other.
#[derive(Default)]
struct Pings(AtomicU64);

impl Pings {
    /// Each ping is answered here at once, so its pong ends here too. Any other pong is a heartbeat.
    fn may_cross(&self, message: &Message, other_sides: &Self) -> bool {
        self.0.fetch_add(message.is_ping().into(), Relaxed);
        !message.is_pong()
            || other_sides.0.fetch_update(Relaxed, Relaxed, |open| open.checked_sub(1)).is_err()
    }
}

type Halves = (SplitSink<Socket, Message>, SplitStream<Socket>);

async fn part(
    (mut to_client, mut from_client): Halves,
    (mut to_origin, mut from_origin): Halves,
    farewell: Option<CloseFrame>,
) {
    let client = async {
        let _ = to_client.send(Message::Close(farewell)).await;
        while let Some(Ok(_)) = from_client.next().await {}
    };
    let origin = async {
        let _ = to_origin.close().await;
        while let Some(Ok(_)) = from_origin.next().await {}
    };
    let _ = timeout(GOODBYE, async { tokio::join!(client, origin) }).await;
}

/// Messages may cross a close on the wire, which is nobody's fault.
fn pass(sent: Result<(), Error>) -> Result<(), Error> {
    use tokio_tungstenite::tungstenite::error::ProtocolError::SendAfterClosing;
    match sent {
        Err(Error::ConnectionClosed | Error::AlreadyClosed | Error::Protocol(SendAfterClosing)) => Ok(()),
        other => other,
    }
}

/// The message with its findings redacted, and the secrets that stay in it. `so_far` is what the record is to say of all messages.
async fn inspected(
    inspector: &Inspector,
    message: Message,
    (tally, so_far, in_shadow): (&mut Tally, &mut Vec<Found>, &mut Vec<Shadow>),
) -> Result<(Message, Vec<Found>), Denial> {
    let (clean, found) =
        content::at_due_pace(inspector, message.clone().into_data(), Inspector::message).await?;
    if found.is_empty() {
        return Ok((message, Vec::new()));
    }
    tally.absorb(&found);
    (*so_far, *in_shadow) = (tally.found(inspector), tally.shadow(inspector));
    found.permit(inspector)?;
    let mut secrets = found.found(inspector);
    secrets.retain(|found| found.class == "secret" && found.action == "label");
    Ok((edited(message, |_| clean), secrets))
}

/// Google sends its JSON in binary messages.
fn answered(message: Message, model: Option<&mut Answer>) -> Vec<Message> {
    let event = message.to_text().ok().filter(|_| message.is_text() || message.is_binary());
    let Some((model, event)) = model.zip(event) else { return vec![message] };
    let answer = without_stalling(event.len(), || model.event(event));
    let events = answer.before.into_iter().chain([answer.event.into_owned()]);
    events.map(|event| edited(message.clone(), |_| event.into())).collect()
}

fn scrub(message: Message, echoes: Option<&Echoes>, count: &mut u64) -> Message {
    match echoes {
        Some(echoes) => edited(message, |bytes| echoes.replace(bytes, count)),
        None => message,
    }
}

/// ASCII replaces whole characters, so what was UTF-8 stays so.
fn edited(message: Message, edit: impl FnOnce(Bytes) -> Bytes) -> Message {
    match message {
        Message::Text(text) => Message::Text(edit(text.into()).try_into().unwrap_or_default()),
        Message::Close(Some(CloseFrame { code, reason })) => Message::Close(Some(CloseFrame {
            code,
            reason: edit(reason.into()).try_into().unwrap_or_default(),
        })),
        Message::Binary(bytes) => Message::Binary(edit(bytes)),
        Message::Ping(bytes) => Message::Ping(edit(bytes)),
        Message::Pong(bytes) => Message::Pong(edit(bytes)),
        other => other,
    }
}

fn close_frame(denial: &Denial) -> CloseFrame {
    let code = match denial.category {
        Category::RequestTooLarge => CloseCode::Size,
        Category::Unavailable => CloseCode::Away,
        _ if denial.is_failure => CloseCode::Error,
        _ => CloseCode::Policy,
    };
    CloseFrame { code, reason: format!("exeat: {}", denial.category.as_str()).into() }
}

fn client_failed(error: Error) -> Denial {
    match error {
        Error::Io(cause) if let Some(denial) = refusal_in(&cause) => denial,
        Error::Capacity(_) => {
            Denial::new(Category::RequestTooLarge, format!("a message is larger than {MAX_MESSAGE} bytes"))
        }
        other => Denial {
            is_failure: true,
            ..Denial::new(Category::InvalidRequest, format!("the client's WebSocket {}", fault(&other)))
        },
    }
}

fn origin_failed(error: Error) -> Denial {
    match error {
        Error::Io(cause) if let Some(denial) = refusal_in(&cause) => denial,
        other => Denial::new(Category::UpstreamFailed, format!("the origin's WebSocket {}", fault(&other))),
    }
}

fn refusal_in(error: &std::io::Error) -> Option<Denial> {
    error.get_ref()?.downcast_ref().cloned()
}

/// The library's own message may quote the data.
fn fault(error: &Error) -> String {
    match error {
        Error::Protocol(breach) => format!("failed: {breach}"),
        Error::Io(cause) => format!("failed: {cause}"),
        Error::Capacity(_) => format!("sent a message of more than {MAX_MESSAGE} bytes"),
        _ => "sent a malformed message".into(),
    }
}
