//! JSON-RPC messages, and as much as can be told of one that is not fit to pass.

use std::borrow::Cow;

use serde_json::json;

use super::MAX_MCP_MESSAGE;
use super::json::{self, Object};
use crate::json::Tree;
use crate::without_stalling;
use crate::{Category, Denial};

const MAX_BATCH: usize = 100;
/// Of an id, a method or a tool's name.
pub const MAX_NAME: usize = 512;
/// How far from either end an id is looked for, in a message that cannot be read whole.
pub const EDGE: usize = crate::events::EDGE;

/// The codes that JSON-RPC and MCP have for a message that is not valid.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Invalid {
    Json = -32700,
    #[default]
    Request = -32600,
    Headers = -32020,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Client,
    Server,
}

#[derive(Clone)]
pub struct Id {
    pub written: String,
    /// The same for every spelling of one value.
    pub key: String,
}

impl Id {
    fn parse(written: &str) -> Option<Self> {
        let key = match json::string(written) {
            _ if written.len() > MAX_NAME => return None,
            Some(text) => format!("\"{text}"),
            None if let Ok(whole) = written.parse::<i128>() => whole.to_string(),
            None => written.parse::<f64>().ok()?.to_string(),
        };
        Some(Self { written: written.into(), key })
    }

    /// The key of the number that this string spells. The official clients take one for the other.
    pub fn key_as_number(&self) -> Option<&str> {
        self.key.strip_prefix('"').filter(|digits| digits.parse::<i128>().is_ok())
    }

    /// A request that no client knows, and so answers with an error.
    pub fn unanswerable_request(&self) -> String {
        format!(r#"{{"jsonrpc":"2.0","id":{},"method":"exeat/withheld"}}"#, self.written)
    }
}

/// What is kept of a message until it is answered.
#[derive(Clone, Default)]
pub struct Head {
    pub id: Option<Id>,
    pub method: Option<String>,
    /// Set for a tool call.
    pub tool: Option<String>,
    pub is_response: bool,
    /// Its sender expects a task's handle, and could not read a tool result.
    is_task: bool,
    /// What is wrong, if it is refused as invalid.
    pub invalid: Invalid,
    /// A subscription that the server has cancelled. Its answer may still come, but none is owed.
    pub is_ended: bool,
}

impl Head {
    fn of(object: &Object<'_>, params: &Object<'_>, side: Side) -> Self {
        let short = |name: &String| name.len() <= MAX_NAME;
        let method = object.string("method").filter(short);
        Self {
            id: object.get("id").and_then(Id::parse),
            tool: params.string("name").filter(|name| short(name) && is_tool_call(method.as_deref())),
            // With no sign either way, it is the client that must not be left waiting.
            is_response: object.get("method").is_none() && (has_outcome(object) || side == Side::Server),
            is_task: params.get("task").is_some_and(|task| task != "null"),
            method,
            invalid: Invalid::Request,
            is_ended: false,
        }
    }

    /// The id, if the message asks for an answer.
    pub fn asks(&self) -> Option<&Id> {
        self.id.as_ref().filter(|_| !self.is_response)
    }

    pub fn answers(&self) -> Option<&Id> {
        self.id.as_ref().filter(|_| self.is_response)
    }

    /// For one that comes from the other side, which may cancel nothing but a subscription.
    pub fn note_cancellation(&mut self, id: &Id) {
        self.is_ended |= self.method.as_deref() == Some("subscriptions/listen")
            && self.id.as_ref().is_some_and(|own| own.key == id.key);
    }

    /// The answer to this request, under its id even if the sender gave another or none.
    pub fn addressed<'a>(&self, answer: Cow<'a, str>, sent_as: Option<&Id>) -> Cow<'a, str> {
        let Some(id) = self.id.as_ref().filter(|id| sent_as.is_none_or(|sent| sent.key != id.key)) else {
            return answer;
        };
        let edit = match Object::parse(&answer).and_then(|object| object.get("id")) {
            Some(old) => (old, id.written.clone()),
            None => json::prepend(answer.trim_start(), &format!(r#""id":{}"#, id.written)),
        };
        json::replaced(&answer, vec![edit]).into_owned().into()
    }

    /// The gate's own answer under this id. A model reads a tool's result, but may never see an error.
    pub fn refusal(&self, denial: &Denial) -> String {
        let mut body = denial.to_json();
        let invalid = (denial.category == Category::InvalidRequest).then_some(self.invalid);
        let is_for_model = self.tool.is_some() && invalid.is_none_or(|what| what == Invalid::Request);
        let (name, value) = match body.get_mut("error").map(serde_json::Value::take).unwrap_or_default() {
            error if is_for_model && !self.is_task && !denial.is_failure => {
                let content = [json!({"type": "text", "text": denial.message()})];
                let meta = json!({"exeat/denial": error});
                (
                    "result",
                    json!({"content": content, "isError": true, "resultType": "complete", "_meta": meta}),
                )
            }
            // The official clients refuse a message with members of its own beside `error`, or drop them.
            mut error => {
                let data = json!({"category": denial.category, "event": error.get("event")});
                if let Some(members) = error.as_object_mut() {
                    members.insert("data".into(), data);
                    members.extend(invalid.map(|code| ("code".into(), (code as i32).into())));
                }
                ("error", error)
            }
        };
        let id = self.id.as_ref().map_or("null", |id| &id.written);
        format!(r#"{{"jsonrpc":"2.0","id":{id},"{name}":{value}}}"#)
    }
}

fn is_tool_call(method: Option<&str>) -> bool {
    method.is_some_and(|method| method.eq_ignore_ascii_case("tools/call"))
}

fn has_outcome(object: &Object<'_>) -> bool {
    object.get("result").or(object.get("error")).is_some()
}

/// A task that is over holds its call's `result` or `error`.
pub fn is_task(object: &Object<'_>) -> bool {
    object.get("taskid").is_some()
}

fn is_unclear_task(object: &Object<'_>) -> bool {
    is_task(object) && (object.is_ambiguous() || object.object("result").is_ambiguous())
}

fn has_version(object: &Object<'_>) -> bool {
    object.string("jsonrpc").as_deref() == Some("2.0")
}

#[derive(Default)]
pub struct Message<'a> {
    pub text: &'a str,
    pub head: Head,
    pub params: Object<'a>,
    pub result: Object<'a>,
    /// It has an id and a result, fit or not.
    pub has_result: bool,
    /// Nothing shows that it was meant as JSON-RPC, so on a pipe it is a line of log.
    pub is_noise: bool,
    /// It was read whole, and has a method and no id. Nothing may answer it.
    pub is_notification: bool,
    /// Why it may not pass, whatever it holds.
    pub flaw: Option<Denial>,
}

impl<'a> Message<'a> {
    /// `text` is valid JSON.
    pub fn read(text: &'a str, side: Side) -> Self {
        let Some(object) = Object::parse(text) else {
            return Self::unreadable(text.as_bytes(), side, "is not a JSON object");
        };
        let (params, result) = (object.object("params"), object.get("result").map(Object::parse));
        let head = Head::of(&object, &params, side);
        let flaw = match side {
            Side::Client if let Err(why) = json::check_keys(text) => Some(why),
            Side::Client if params.is_ambiguous() => Some(json::AMBIGUOUS),
            // A server's data is screened whole, so only the members that the gate acts on must be clear.
            _ if object.is_ambiguous() || result.iter().flatten().any(Object::is_ambiguous) => {
                Some(json::AMBIGUOUS)
            }
            _ if result.iter().flatten().chain([&params]).any(is_unclear_task) => Some(json::AMBIGUOUS),
            _ if matches!(result, Some(None)) && object.get("result") != Some("null") => {
                Some("has a result that is not an object")
            }
            _ if head.is_response != has_outcome(&object) || head.is_response == head.method.is_some() => {
                Some("is not a JSON-RPC request, notification or response")
            }
            _ if !head.is_response && head.id.is_none() && object.get("id").is_some() => {
                Some("has an id that is neither a number nor a short string")
            }
            _ if is_tool_call(head.method.as_deref()) && (head.tool.is_none() || head.id.is_none()) => {
                Some("calls a tool without a name or an id")
            }
            _ => None,
        };
        let flaw = flaw.map(|why| side.refusal(Category::InvalidRequest, why));
        let has_result = result.is_some() && object.get("id").is_some();
        let is_noise = !has_version(&object) || head.is_response && !has_outcome(&object);
        let is_notification = head.method.is_some() && object.get("id").is_none();
        let result = result.flatten().unwrap_or_default();
        Self { text, head, params, result, has_result, is_noise, is_notification, flaw }
    }

    fn unparsed(bytes: &[u8], side: Side, why: &str) -> Self {
        let mut message = Self::unreadable(bytes, side, why);
        message.head.invalid = Invalid::Json;
        message
    }

    fn unreadable(bytes: &[u8], side: Side, why: &str) -> Self {
        Self::from_edges(bytes, bytes, side, side.refusal(Category::InvalidRequest, why))
    }

    pub fn too_large(start: &[u8], end: &[u8], side: Side) -> Self {
        Self::from_edges(start, end, side, side.too_large())
    }

    /// Closes the start and opens the end at the farthest place where that makes an object.
    fn from_edges(start: &[u8], end: &[u8], side: Side, flaw: Denial) -> Self {
        let start = String::from_utf8_lossy(start.get(..EDGE).unwrap_or(start));
        let end = String::from_utf8_lossy(end.split_at(end.len().saturating_sub(EDGE)).1);
        let closed = start.rmatch_indices([',', ':']).filter_map(|(at, mark)| {
            Some(format!("{}{}}}", start.get(..at)?, if mark == ":" { ":null" } else { "" }))
        });
        let opened = end.match_indices(',').filter_map(|(at, _)| Some(format!("{{{}", end.get(at + 1..)?)));
        let first = closed.into_iter().find(|text| json::is_valid(text)).unwrap_or_default();
        let last = opened.into_iter().find(|text| json::is_valid(text)).unwrap_or_default();
        let [first, last] = [&first, &last].map(|text| Object::parse(text).unwrap_or_default());
        let object = last.joined(first);
        let head = Head::of(&object, &object.object("params"), side);
        let is_meant = if head.is_response { has_outcome(&object) } else { has_version(&object) };
        let is_noise = !is_meant || !start.trim_start().starts_with('{');
        Self { head, is_noise, flaw: Some(flaw), ..Self::default() }
    }

    /// A tool call's, as written. A server that minds letter case must find the same ones.
    pub fn arguments(&self) -> Result<&'a str, String> {
        let Some(found) = self.params.get("arguments").filter(|found| *found != "null") else {
            return Ok("{}");
        };
        let is_exact =
            |tree: Tree<'_>| tree.root().get("params").and_then(|params| params.get("arguments")).is_some();
        let is_plain = found.starts_with('{') && Tree::parse(self.text).is_some_and(is_exact);
        is_plain.then_some(found).ok_or_else(|| "they are not an object in `params.arguments`".into())
    }

    /// An error that names no request.
    pub fn is_bare_error(&self) -> bool {
        let has_error = || Object::parse(self.text).is_some_and(|object| object.get("result").is_none());
        self.head.is_response && self.head.id.is_none() && self.flaw.is_none() && has_error()
    }

    /// The request that this one calls off.
    pub fn cancels(&self) -> Option<Id> {
        let is_cancellation = self.head.method.as_deref() == Some("notifications/cancelled");
        self.params.get("requestid").filter(|_| is_cancellation).and_then(Id::parse)
    }
}

impl Side {
    pub fn too_large(self) -> Denial {
        self.refusal(Category::RequestTooLarge, &format!("is larger than {} MiB", MAX_MCP_MESSAGE >> 20))
    }

    pub fn refusal(self, category: Category, why: &str) -> Denial {
        match self {
            Self::Client => Denial::new(category, format!("the message {why}")),
            Self::Server => Denial::new(Category::ResponseBlocked, format!("the server's message {why}")),
        }
    }
}

/// One message, or an array of them.
pub struct Batch<'a> {
    text: &'a str,
    pub messages: Vec<Message<'a>>,
    pub is_array: bool,
}

impl<'a> Batch<'a> {
    pub fn read(bytes: &'a [u8], side: Side) -> Self {
        let text = match str::from_utf8(bytes) {
            _ if bytes.len() > MAX_MCP_MESSAGE => return Message::too_large(bytes, bytes, side).into(),
            Ok(text) => text,
            Err(_) => return Message::unparsed(bytes, side, "is not UTF-8").into(),
        };
        without_stalling(text.len(), || match json::array(text) {
            _ if !json::is_valid(text) => Message::unparsed(bytes, side, "is not JSON").into(),
            None => Message::read(text, side).into(),
            Some(items) if (1..=MAX_BATCH).contains(&items.len()) => Self {
                text,
                messages: items.iter().map(|item| Message::read(item, side)).collect(),
                is_array: true,
            },
            Some(_) => {
                Message::unreadable(b"", side, &format!("is a batch of none, or over {MAX_BATCH}")).into()
            }
        })
    }

    /// These in the form of this batch, and in its very bytes if they are all that it held.
    pub fn with(&self, parts: Vec<Cow<'a, str>>) -> Option<Cow<'a, str>> {
        if parts.iter().map(|part| &**part).eq(self.messages.iter().map(|message| message.text)) {
            return Some(self.text.into());
        }
        joined(parts, self.is_array)
    }
}

impl<'a> From<Message<'a>> for Batch<'a> {
    fn from(message: Message<'a>) -> Self {
        Self { text: message.text, messages: vec![message], is_array: false }
    }
}

/// What `made` makes of the name and arguments of each tool call in a client's message or batch.
pub fn each_call<T>(bytes: &[u8], made: impl Fn(&str, Result<&str, String>) -> T) -> Result<Vec<T>, String> {
    let each = |message: &Message<'_>| match &message.flaw {
        Some(flaw) => Some(Err(flaw.reason.clone())),
        None => Some(Ok(made(message.head.tool.as_ref()?, message.arguments()))),
    };
    Batch::read(bytes, Side::Client).messages.iter().filter_map(each).collect()
}

pub fn joined(mut parts: Vec<Cow<'_, str>>, is_array: bool) -> Option<Cow<'_, str>> {
    if is_array && !parts.is_empty() { Some(format!("[{}]", parts.join(",")).into()) } else { parts.pop() }
}
