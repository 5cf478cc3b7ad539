//! Models that make a fixed list of tool calls, one a turn, and then say that they are done.

use std::sync::Arc;

use async_compression::tokio::bufread::ZstdDecoder;
use bytes::Bytes;
use exeat_lab::{Body, Lab, Origin, full, respond};
use http::{Method, Request, Response};
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;

use crate::provider::json_reply;

pub const DONE: &str = "The greeting is changed.";

fn events(events: &[Value]) -> Response<Body> {
    let event = |event: &Value| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap());
    respond(200, &[("content-type", "text/event-stream")], full(events.iter().map(event).collect::<String>()))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Each call is a tool's name and its input.
pub fn anthropic(lab: &Lab, calls: Vec<(&'static str, Value)>) -> Origin {
    lab.site("api.anthropic.com").serve(move |request| {
        std::future::ready(match request.uri().path() {
            "/v1/messages" => message(&serde_json::from_slice(request.body()).unwrap(), &calls),
            _ => json_reply(404, &json!({})),
        })
    })
}

fn message(request: &Value, calls: &[(&str, Value)]) -> Response<Body> {
    let blocks = items(&request["messages"]).flat_map(|message| items(&message["content"]));
    let results: Vec<_> = blocks.filter(|block| block["type"] == "tool_result").collect();
    results.last().inspect(|result| println!("the model was told {result}"));
    let turn = results.len();
    let (block, delta, reason) = match calls.get(turn).filter(|_| items(&request["tools"]).count() > 0) {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": format!("toolu_{turn}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => {
            (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": DONE}), "end_turn")
        }
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    events(&[
        json!({"type": "message_start", "message": {
            "id": format!("msg_{turn}"), "type": "message", "role": "assistant", "model": request["model"],
            "content": [], "usage": usage,
        }}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

/// Each call is an output item, less its id.
pub fn openai(lab: &Lab, calls: Vec<Value>) -> Origin {
    let calls = Arc::new(calls);
    lab.site("api.openai.com").host("chatgpt.com").serve(move |request| {
        let calls = calls.clone();
        async move {
            match (request.method(), request.uri().path().rsplit('/').next().unwrap()) {
                (&Method::POST, "responses") => response(&decoded(&request).await, &calls),
                // Codex tries a WebSocket first, and on this status goes on without one.
                (_, "responses") => json_reply(426, &json!({})),
                (_, "check") => json_reply(
                    200,
                    &json!({"accounts": [{
                        "id": "acct-1", "workspace_backend_origin": "https://chatgpt.com",
                        "account_routing_override": "NO_CONSTRAINT",
                    }]}),
                ),
                (_, "models") => json_reply(200, &json!({"models": []})),
                _ => json_reply(404, &json!({})),
            }
        }
    })
}

async fn decoded(request: &Request<Bytes>) -> Value {
    if !request.headers().contains_key("content-encoding") {
        return serde_json::from_slice(request.body()).unwrap();
    }
    let mut body = Vec::new();
    ZstdDecoder::new(&request.body()[..]).read_to_end(&mut body).await.unwrap();
    serde_json::from_slice(&body).unwrap()
}

fn response(request: &Value, calls: &[Value]) -> Response<Body> {
    let is_result = |item: &&Value| item["type"].as_str().is_some_and(|kind| kind.ends_with("call_output"));
    let results: Vec<_> = items(&request["input"]).filter(is_result).collect();
    results.last().inspect(|result| println!("the model was told {}", result["output"]));
    let id = format!("turn_{}", results.len());
    let item = match calls.get(results.len()).cloned() {
        Some(mut call) => {
            call["call_id"] = id.clone().into();
            call
        }
        None => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": DONE}]})
        }
    };
    events(&[
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id}}),
    ])
}
