//! `/v1/scan`, `/v1/redact` and `/v1/sanitize`.

use exeat_gate::{Category, Denial, Reply};
use exeat_inspect::{Class, locate};
use http::{Request, Response};
use hyper::body::Incoming;
use serde::Deserialize;
use serde_json::json;

use super::{Server, answer, api, unread};
use crate::commands::sanitize;

pub const SCAN: &str = "/v1/scan";
pub const REDACT: &str = "/v1/redact";
pub const SANITIZE: &str = "/v1/sanitize";

const USAGE: &str = "`text`, and `classes` among secret, canary, sensitive, internal, pii and injection";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Question {
    text: String,
    #[serde(default)]
    classes: Vec<Class>,
}

pub async fn inspect(server: &Server, request: Request<Incoming>) -> Result<Response<Reply>, Denial> {
    let redacts = request.uri().path() == REDACT;
    let (caller, request) = api::identify(server, request).await?;
    // A sandbox's gate holds the user's own secrets, and one call could try a million guesses at a weak one.
    if !server.callers.may_be_several() {
        let denial = Denial::new(
            Category::NotAuthorized,
            "a sandbox cannot ask what the gate's secrets are; use a library, or `exeat scan`",
        );
        let denial = server.gate.refuse(caller.entrance, Some(caller.session), None, denial);
        return Err(unread::refuse(request, denial));
    }
    let (Question { text, classes }, room) = api::question(server, &caller, request, USAGE).await?;
    let share = &caller.session.share;
    let original = share.work_through(text.len(), || text.clone()).await;
    let inspected = server.gate.inspect_text(&caller, text, classes, redacts).await?;
    let write = || {
        // From a part of a registered value, the agent must not get the fingerprint of the whole.
        let findings = locate(&inspected.findings, original.as_bytes()).unwrap_or_default();
        let body = if redacts {
            json!({"text": inspected.text, "findings": findings})
        } else {
            json!({"findings": findings})
        };
        answer::json_in(room, &body)
    };
    Ok(share.work_through(original.len(), write).await)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Markdown {
    text: String,
}

pub async fn sanitize(server: &Server, request: Request<Incoming>) -> Result<Response<Reply>, Denial> {
    let (caller, Markdown { text }, room) = api::read(server, request, "`text`").await?;
    let length = text.len();
    let (clean, removals) = server.gate.sanitize_text(&caller, text).await?;
    let write = || answer::json_in(room, &sanitize::shown(&clean, &removals));
    Ok(caller.session.share.work_through(length, write).await)
}
