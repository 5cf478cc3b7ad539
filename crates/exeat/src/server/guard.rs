//! `/v1/guard`: a tool that is not HTTP, before it is called and after.

use bytes::Bytes;
use exeat_gate::{Category, Denial, Reply, ToolUse};
use http::{Request, Response};
use hyper::body::Incoming;
use serde::{Deserialize, Deserializer};
use serde_json::json;
use serde_json::value::RawValue;

use super::{Server, answer, api};

pub const PATH: &str = "/v1/guard";

const USAGE: &str = "`tool`, either `args` or `result`, and perhaps `workflow`";

/// An actor or a claim must not seem to have been taken. The values stay as written, so that a key twice is seen.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Question {
    tool: String,
    args: Option<Box<RawValue>>,
    #[serde(default, deserialize_with = "even_null")]
    result: Option<Box<RawValue>>,
    workflow: Option<String>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Box::deserialize(deserializer).map(Some)
}

pub async fn decide(server: &Server, request: Request<Incoming>) -> Response<Reply> {
    ask(server, request).await.unwrap_or_else(|denial| {
        let mut body = denial.to_json();
        let action = if denial.is_failure { "fail" } else { denial.action().as_str() };
        if let Some(members) = body.as_object_mut() {
            members.extend([("action".into(), action.into()), ("category".into(), json!(denial.category))]);
        }
        answer::denial(&denial, answer::Format::Json).map(|_| Bytes::from(format!("{body}\n")).into())
    })
}

async fn ask(server: &Server, request: Request<Incoming>) -> Result<Response<Reply>, Denial> {
    let in_header = request.headers().get("exeat-workflow").cloned();
    let (caller, Question { tool, args, result, workflow }, room) = api::read(server, request, USAGE).await?;
    let tool = ToolUse { tool: &tool, workflow: workflow.and_then(|tag| tag.try_into().ok()).or(in_header) };
    match (args, result) {
        (Some(args), None) => {
            let call = server.gate.guard_call(&caller, tool, args.get()).await?;
            let (action, findings) = (json!(call.action), json!(call.findings));
            let (args, event) = (call.args, json!(call.event.map(|event| event.to_string())));
            // A serializer would parse the arguments once more.
            let body =
                format_args!(r#"{{"action":{action},"args":{args},"findings":{findings},"event":{event}}}"#);
            Ok(answer::json_in(room, &body))
        }
        (None, Some(result)) => {
            let screen = server.gate.guard_result(&caller, tool, result.get()).await?;
            let action = match (screen.findings.is_empty(), screen.is_unchecked) {
                (false, _) => "label",
                (true, true) => "unchecked",
                (true, false) => "allow",
            };
            let body = json!({"action": action, "warning": screen.warning, "findings": screen.findings});
            Ok(answer::json_in(room, &body))
        }
        _ => Err(Denial::new(Category::InvalidRequest, format!("POST a JSON object with {USAGE}"))),
    }
}
