//! Streamable HTTP, on the way out. The pipeline inspects and records the request, as it does any other.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use exeat_policy::Integration;
use http::header::{self, HeaderValue};
use http::{HeaderMap, Response, StatusCode};

use super::MAX_MCP_MESSAGE;
use super::message::{self, Batch, EDGE, Head, Invalid, Message, Side};
use super::mirrors::unwrapped;
use super::peer::Peer;
use super::replies::Exchange;
use crate::decide::{self, Context, Route, inspect_refused};
use crate::gate::InForce;
use crate::intent::Intent;
use crate::record::Subject;
use crate::response::Screened;
use crate::{Caller, Category, Denial, Gate, Reply, content, response};

/// The name of the MCP integration that this request is for.
pub(crate) fn server_at(context: Context<'_>, intent: &Intent) -> Option<String> {
    let is_it = |integration: &&Integration| {
        integration.is_mcp
            && integration.endpoints.iter().any(|endpoint| endpoint.serves(intent.target.origin()))
    };
    let candidate = context.agent.bindings.iter().map(|binding| &*binding.integration).find(is_it)?;
    // Two integrations may share a host. A request that neither allows is still answered in MCP.
    let chosen = decide::confirm_destination(context, intent).map_or(Some(candidate), Route::integration);
    chosen.filter(is_it).map(|integration| integration.name.clone())
}

/// Keeps any other entrance, such as the broker, from reaching an MCP server with its messages unread.
pub(crate) fn confirm_read(route: Route<'_>, subject: &Subject) -> Result<(), Denial> {
    if subject.call.is_none() && route.integration().is_some_and(|integration| integration.is_mcp) {
        let reason = "an MCP server is reached only through the proxy or its base URL";
        return Err(Denial::new(Category::NotAuthorized, reason));
    }
    Ok(())
}

impl Gate {
    pub(crate) async fn exchange_mcp(
        self: &Arc<Self>,
        caller: &Caller,
        server: String,
        in_force: &InForce,
        mut subject: Subject,
        mut intent: Intent,
    ) -> Result<Response<Reply>, Denial> {
        let peer = Peer::new(self, caller.clone(), server, None);
        let caught_up = peer.catch_up().await;
        response::accept_only_readable(&mut intent.head.headers);
        let mut exchange = Exchange::new(peer, &intent.head.headers);
        let (heads, is_array, checked) =
            caller.session.share.turns.reading(intent.payload.len(), || exchange.read(&intent)).await;
        subject.call = Some(exchange.peer.call(heads.iter()));
        let answers = heads.iter().filter(|head| head.is_response);
        let is_awaited = answers.clone().all(|head| exchange.take(Side::Server, head));
        let is_owed = is_awaited && answers.count() > 0;
        let stray =
            || Side::Client.refusal(Category::InvalidRequest, "answers no request that is unanswered");
        let checked = caught_up.and(checked).and_then(|()| is_awaited.then_some(()).ok_or_else(stray));

        let sent = async {
            if let Err(mut denial) = checked {
                if let Ok(context) = self.context(in_force, &caller.session) {
                    denial = inspect_refused(context, &intent, denial).await;
                }
                return Err(subject.refuse(&self.recorder, &in_force.0, denial));
            }
            exchange.expect(&heads);
            let mut screened = match self.send_now(in_force, &caller.session, &subject, &intent).await {
                Err(denial) if denial.waits() => {
                    self.resume_mcp(&exchange, &heads, &subject, &intent, denial).await?
                }
                sent => sent?,
            };
            // It is screened message by message instead.
            screened.reader = None;
            screened.relay().await
        };
        let denial = match sent.await {
            Ok(response) => match exchange.reply(response).await {
                Ok(response) => return Ok(response),
                Err(denial) => denial,
            },
            Err(denial) if is_owed && !denial.is_failure => {
                // The server waits for an answer, so it gets an error, in a request of its own.
                let errors = refusals(&heads, is_array, |head| head.is_response, &denial).unwrap_or_default();
                intent.payload = Bytes::from(errors).into();
                intent.head.headers.remove(header::CONTENT_ENCODING);
                subject.exhibit =
                    self.keeper(&in_force.0, &caller.session).map(|keeper| keeper.request(&intent));
                if let Ok(screened) = self.send(in_force, &caller.session, &subject, &intent).await {
                    screened
                        .relay()
                        .await
                        .map(|answer| crate::payload::discard(answer.into_body(), &caller.session.share))
                        .ok();
                }
                denial
            }
            Err(denial) => denial,
        };
        match refusals(&heads, is_array, |head| !head.is_response, &denial) {
            Some(body) if denial.category != Category::Unauthenticated => {
                Ok(own_answer(body, &heads, &denial))
            }
            _ => Err(denial),
        }
    }

    /// Waits for a verdict, and decides the request again. A call that is called off is answered as held.
    async fn resume_mcp(
        &self,
        exchange: &Exchange,
        heads: &[Head],
        subject: &Subject,
        intent: &Intent,
        denial: Denial,
    ) -> Result<Screened, Denial> {
        let called_off = exchange.peer.watch(heads.iter().filter_map(Head::asks));
        let hold = called_off
            .run_until_cancelled(self.await_verdict(&exchange.peer.caller.session, &denial, Duration::MAX))
            .await
            .flatten()
            .filter(|_| !called_off.is_cancelled());
        let (in_force, subject) =
            (self.in_force(), Subject { hold: Some(hold.ok_or(denial)?), ..subject.clone() });
        let checked = exchange.peer.catch_up().await.and_then(|()| exchange.read(intent).2);
        checked.map_err(|denial| subject.refuse(&self.recorder, &in_force.0, denial))?;
        self.send_now(&in_force, &exchange.peer.caller.session, &subject, intent).await
    }
}

impl Exchange {
    /// The heads of the body's messages, whether they are in an array, and whether they may go.
    fn read(&self, Intent { head, payload, .. }: &Intent) -> (Vec<Head>, bool, Result<(), Denial>) {
        let invalid = |reason| Err(Denial::new(Category::InvalidRequest, reason));
        if decide::wants_websocket(&head.headers) {
            return (Vec::new(), false, invalid("MCP is not read in a WebSocket"));
        }
        if payload.is_empty() {
            return (Vec::new(), false, check_headers(&head.headers, &Message::default()));
        }
        let limit = MAX_MCP_MESSAGE as u64;
        let body = crate::without_stalling(payload.len() as usize, || {
            payload.bytes(limit).map(|body| content::decoded(&head.headers, body, limit))
        });
        let mut batch = match &body {
            Some(Some(body)) => Batch::read(body, Side::Client),
            Some(None) => {
                return (Vec::new(), false, invalid("the body cannot be decoded, or is too large then"));
            }
            None => {
                let [start, end] =
                    [payload.start(EDGE as u64), payload.end(EDGE as u64)].map(Option::unwrap_or_default);
                Message::too_large(&start, &end, Side::Client).into()
            }
        };
        let checked = batch.messages.iter_mut().try_for_each(|message| {
            self.peer.check(message)?;
            if head.headers.contains_key(header::CONTENT_TYPE) && decide::media_type(&head.headers).is_none()
            {
                return invalid("the body's type or character set is unclear");
            }
            check_headers(&head.headers, message).inspect_err(|_| message.head.invalid = Invalid::Headers)
        });
        (batch.messages.into_iter().map(|message| message.head).collect(), batch.is_array, checked)
    }
}

/// Something on the way may route by these, while the gate decides by the body.
fn check_headers(headers: &HeaderMap, message: &Message<'_>) -> Result<(), Denial> {
    let member = match message.head.method.as_deref().and_then(|method| method.split('/').next()) {
        Some("resources") => "uri",
        Some("tasks") => "taskid",
        _ => "name",
    };
    for (name, in_body) in
        [("Mcp-Method", message.head.method.clone()), ("Mcp-Name", message.params.string(member))]
    {
        let agrees =
            |value| in_body.as_ref().is_some_and(|text| unwrapped(value).as_deref() == Some(text.as_bytes()));
        if !headers.get_all(name).iter().all(agrees) {
            return Err(Denial::new(
                Category::InvalidRequest,
                format!("`{name}` does not agree with the body"),
            ));
        }
    }
    Ok(())
}

fn refusals(heads: &[Head], is_array: bool, wanted: fn(&Head) -> bool, denial: &Denial) -> Option<String> {
    let heads = heads.iter().filter(|head| head.id.is_some() && wanted(head));
    message::joined(heads.map(|head| head.refusal(denial).into()).collect(), is_array).map(Into::into)
}

/// With status 200, since after any other some clients drop the body, or the whole connection.
/// The protocol demands 400 for headers that disagree with the body.
fn own_answer(body: String, heads: &[Head], denial: &Denial) -> Response<Reply> {
    let mut response = Response::new(Bytes::from(body).into());
    if heads.iter().any(|head| head.invalid == Invalid::Headers) {
        *response.status_mut() = StatusCode::BAD_REQUEST;
    }
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response.headers_mut().insert("exeat-category", HeaderValue::from_static(denial.category.as_str()));
    response
}
