//! What our own server makes of one message. It keeps no state, so a client may open with
//! `initialize`, or name its version in each request as it does from 2026-07-28 on.

use serde_json::{Value, json};

use super::fetch;

/// The newest comes first.
const WITH_HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
const WITHOUT_HANDSHAKE: &str = "2026-07-28";

/// Our one tool never changes while we run.
const CACHE_MILLISECONDS: u32 = 3_600_000;

pub const PARSE_ERROR: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
const NO_SUCH_METHOD: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const UNSUPPORTED_VERSION: i32 = -32022;

pub enum Step {
    Answer(Value),
    Fetch { request: Request, arguments: Value },
    Cancel(Value),
    Nothing,
}

pub struct Request {
    pub id: Value,
    is_without_handshake: bool,
}

pub fn step(message: &Value) -> Step {
    let text = |pointer| message.pointer(pointer).and_then(Value::as_str);
    let value = |pointer| message.pointer(pointer).cloned();
    let id = value("/id").filter(|id| id.is_string() || id.is_number());
    let (id, method) = match (id, text("/method")) {
        (Some(id), Some(method)) => (id, method),
        (None, Some("notifications/cancelled")) => {
            return value("/params/requestId").map_or(Step::Nothing, Step::Cancel);
        }
        (None, Some(_)) if message.get("id").is_none() => return Step::Nothing,
        (_, None) if message.get("result").or(message.get("error")).is_some() => return Step::Nothing,
        (id, _) => return Step::Answer(error(&id.into(), INVALID_REQUEST, "this is not a JSON-RPC request")),
    };

    if text("/jsonrpc") != Some("2.0") {
        return Step::Answer(error(&id, INVALID_REQUEST, "`jsonrpc` must be \"2.0\""));
    }
    let request = match Request::read(id, method, message) {
        Ok(request) => request,
        Err(refusal) => return Step::Answer(refusal),
    };
    let given = |pointer| message.pointer(pointer).filter(|value| !value.is_null());
    let capabilities = json!({"tools": {}});
    Step::Answer(match method {
        "initialize" => {
            let asked = text("/params/protocolVersion").filter(|asked| WITH_HANDSHAKE.contains(asked));
            let version = asked.unwrap_or(WITH_HANDSHAKE[0]);
            request.answer(
                json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": about()}),
            )
        }
        "server/discover" => {
            request.lasting(json!({"supportedVersions": supported(), "capabilities": capabilities}))
        }
        "ping" if !request.is_without_handshake => request.answer(json!({})),
        "tools/list" if given("/params/cursor").is_some() => {
            error(&request.id, INVALID_PARAMS, "this server gives out no cursor")
        }
        "tools/list" => request.lasting(json!({"tools": [fetch::definition()]})),
        "tools/call" if given("/params/arguments").is_some_and(|arguments| !arguments.is_object()) => {
            error(&request.id, INVALID_PARAMS, "`arguments` must be an object")
        }
        "tools/call" if text("/params/name") == Some(fetch::NAME) => {
            return Step::Fetch { request, arguments: value("/params/arguments").unwrap_or_default() };
        }
        "tools/call" => error(&request.id, INVALID_PARAMS, "the only tool here is `fetch`"),
        _ => error(&request.id, NO_SUCH_METHOD, "there is no such method"),
    })
}

impl Request {
    /// Fails with the answer, if what the request says of its revision will not do.
    fn read(id: Value, method: &str, message: &Value) -> Result<Self, Value> {
        let meta = |name| message.pointer(&format!("/params/_meta/io.modelcontextprotocol~1{name}"));
        let version = meta("protocolVersion");
        let is_whole = meta("clientCapabilities").is_some_and(Value::is_object);
        let is_without_handshake = match version.and_then(Value::as_str) {
            Some(WITHOUT_HANDSHAKE) if is_whole => true,
            Some(older) if WITH_HANDSHAKE.contains(&older) => method == "server/discover",
            None if version.is_none() && method != "server/discover" => false,
            Some(WITHOUT_HANDSHAKE) | None => {
                return Err(error(
                    &id,
                    INVALID_PARAMS,
                    "`_meta` needs `protocolVersion` and `clientCapabilities`",
                ));
            }
            Some(other) => {
                let error = json!({
                    "code": UNSUPPORTED_VERSION,
                    "message": "this version of the protocol is not supported",
                    "data": {"supported": supported(), "requested": other},
                });
                return Err(json!({"jsonrpc": "2.0", "id": id, "error": error}));
            }
        };
        Ok(Self { id, is_without_handshake })
    }

    pub fn tool_result(&self, outcome: Result<String, String>) -> Value {
        let (is_error, Ok(text) | Err(text)) = (outcome.is_err(), outcome);
        self.answer(json!({"content": [{"type": "text", "text": text}], "isError": is_error}))
    }

    fn lasting(&self, result: Value) -> Value {
        self.answer(
            self.extended(result, [("ttlMs", CACHE_MILLISECONDS.into()), ("cacheScope", "public".into())]),
        )
    }

    fn answer(&self, result: Value) -> Value {
        let meta = json!({"io.modelcontextprotocol/serverInfo": about()});
        let result = self.extended(result, [("resultType", "complete".into()), ("_meta", meta)]);
        json!({"jsonrpc": "2.0", "id": self.id, "result": result})
    }

    /// Some older clients refuse a field that they do not know.
    fn extended(&self, mut result: Value, fields: [(&str, Value); 2]) -> Value {
        if let Some(result) = result.as_object_mut().filter(|_| self.is_without_handshake) {
            result.extend(fields.map(|(name, value)| (name.into(), value)));
        }
        result
    }
}

pub fn error(id: &Value, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

fn supported() -> Vec<&'static str> {
    [&[WITHOUT_HANDSHAKE][..], &WITH_HANDSHAKE].concat()
}

fn about() -> Value {
    json!({"name": "exeat", "version": env!("CARGO_PKG_VERSION")})
}
