//! What the calls under `/v1/` share: a session, and a JSON object by POST.

use exeat_gate::{Caller, Category, Denial, Room};
use http::{Method, Request};
use http_body::Body;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use serde::de::DeserializeOwned;

use super::{Server, identity, unread};

const ENTRANCE: &str = "api";
const MAX_BYTES: usize = 64 << 20;

/// `usage` says what the object holds, since the parser's own message could quote a secret.
/// The room is to be kept until the call is answered.
pub async fn read<T: DeserializeOwned>(
    server: &Server,
    request: Request<Incoming>,
    usage: &str,
) -> Result<(Caller, T, Room), Denial> {
    let (caller, request) = identify(server, request).await?;
    let (question, room) = question(server, &caller, request, usage).await?;
    Ok((caller, question, room))
}

pub async fn identify(
    server: &Server,
    request: Request<Incoming>,
) -> Result<(Caller, Request<Incoming>), Denial> {
    let session = identity::of_direct_client(server, ENTRANCE, &request).await;
    unread::unless_refused(session.map(|session| Caller { session, entrance: ENTRANCE }), request)
}

pub async fn question<T: DeserializeOwned>(
    server: &Server,
    caller: &Caller,
    request: Request<Incoming>,
    usage: &str,
) -> Result<(T, Room), Denial> {
    let invalid =
        |why: &str| Denial::new(Category::InvalidRequest, format!("{why}; POST a JSON object with {usage}"));
    if request.method() != Method::POST {
        return Err(unread::refuse(request, invalid("the method is not POST")));
    }
    let mut room = caller.session.share.room_for_body(0)?;
    let (mut incoming, idle) = (request.into_body(), server.gate.config().policy.limits.client_idle);
    let body = match tokio::time::timeout(idle, whole(&mut incoming, &mut room)).await {
        Ok(Ok(Some(body))) => body,
        Ok(Err(denial)) => {
            exeat_gate::discard(incoming, &caller.session.share);
            return Err(denial);
        }
        _ => return Err(invalid("the body was cut off")),
    };
    let parse = || serde_json::from_slice(body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body));
    let question = caller.session.share.work_through(body.len(), parse).await.map_err(|error| {
        invalid(&format!("the body is wrong at line {}, column {}", error.line(), error.column()))
    })?;
    Ok((question, room))
}

/// `None` if it was cut off.
async fn whole(incoming: &mut Incoming, room: &mut Room) -> Result<Option<Vec<u8>>, Denial> {
    let mut body = Vec::new();
    loop {
        let expected = body.len().saturating_add(incoming.size_hint().lower() as usize);
        if expected > MAX_BYTES {
            let reason = format!("the body is larger than {MAX_BYTES} bytes");
            return Err(Denial::new(Category::RequestTooLarge, reason));
        }
        room.resize(expected)?;
        match incoming.frame().await {
            Some(Ok(frame)) => body.extend_from_slice(&frame.into_data().unwrap_or_default()),
            Some(Err(_)) => return Ok(None),
            None => return Ok(Some(body)),
        }
    }
}
