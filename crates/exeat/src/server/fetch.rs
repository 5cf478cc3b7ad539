//! `/v1/fetch`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use exeat_gate::{Category, Denial, Fetch, Lowered, MAX_HEADER_BYTES, Reply};
use exeat_policy::{parse_duration, parse_size};
use http::{Request, Response};
use hyper::body::Incoming;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Server, answer, api};
use crate::paging::{Paging, as_json};

pub const PATH: &str = "/v1/fetch";

const USAGE: &str = "`url`, and any of method, headers, body, body_base64, purpose, workflow, raw, start_index, \
    max_length, max_redirects, max_response, connect_timeout, idle_timeout and timeout";

/// Room for all the headers that a request may have, with every byte escaped.
const LONGEST_SETTING: usize = 8 * MAX_HEADER_BYTES;

/// A tenant, an actor or a misspelt limit must not seem to have been taken.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Question {
    url: String,
    method: Option<String>,
    headers: Option<Short<Headers>>,
    body: Option<Box<RawValue>>,
    body_base64: Option<String>,
    purpose: Option<String>,
    workflow: Option<String>,
    raw: Option<bool>,
    start_index: Option<usize>,
    max_length: Option<NonZeroUsize>,
    max_redirects: Option<usize>,
    max_response: Option<Short<Value>>,
    connect_timeout: Option<Short<Value>>,
    idle_timeout: Option<Short<Value>>,
    timeout: Option<Short<Value>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Headers {
    Named(BTreeMap<String, String>),
    Pairs(Vec<(String, String)>),
}

/// Parsed, a list of tiny values takes sixteen times its length.
struct Short<T>(T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = <&RawValue>::deserialize(deserializer)?.get();
        if written.len() > LONGEST_SETTING {
            return Err(D::Error::custom("too long"));
        }
        serde_json::from_str(written).map(Self).map_err(|_| D::Error::custom("of another type"))
    }
}

pub async fn exchange(server: &Server, request: Request<Incoming>) -> Result<Response<Reply>, Denial> {
    let workflow =
        request.headers().get("exeat-workflow").and_then(|tag| tag.to_str().ok()).map(String::from);
    let (caller, question, room): (_, Question, _) = api::read(server, request, USAGE).await?;
    let paging =
        Paging { start: question.start_index.unwrap_or(0), length: question.max_length.map(usize::from) };
    let share = &caller.session.share;
    let fetch = share.work_through(room.length(), || question.into_fetch(workflow)).await;
    let fetch = fetch.map_err(|why| Denial::new(Category::InvalidRequest, why))?;
    let fetched = server.gate.fetch(&caller, fetch).await?;
    let room = share.room_for_answer(0)?;
    let write = || answer::json_in(room, &as_json(&fetched, paging));
    Ok(share.work_through(fetched.bytes as usize, write).await)
}

impl Question {
    fn into_fetch(self, workflow: Option<String>) -> Result<Fetch<'static>, String> {
        let mut headers = match self.headers.map(|Short(headers)| headers) {
            Some(Headers::Named(named)) => named.into_iter().collect(),
            Some(Headers::Pairs(pairs)) => pairs,
            None => Vec::new(),
        };
        let body = match (self.body, self.body_base64) {
            (Some(_), Some(_)) => return Err("give either `body` or `body_base64`".into()),
            (None, Some(encoded)) => {
                Some(BASE64_STANDARD.decode(encoded).or(Err("`body_base64` is not base64"))?)
            }
            (Some(text), None) if text.get().starts_with('"') => {
                Some(serde_json::from_str::<String>(text.get()).or(Err("`body` is not valid text"))?.into())
            }
            (Some(value), None) => {
                if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
                    headers.push(("content-type".into(), "application/json".into()));
                }
                Some(value.get().into())
            }
            (None, None) => None,
        };
        let time = |value| -> Result<Option<Duration>, String> { limit(value, "s", parse_duration) };
        Ok(Fetch {
            url: self.url,
            method: self.method.unwrap_or_else(|| if body.is_some() { "POST" } else { "GET" }.into()),
            headers,
            body: body.unwrap_or_default().into(),
            purpose: self.purpose,
            workflow: self.workflow.or(workflow),
            limits: Lowered {
                max_redirects: self.max_redirects,
                max_response: limit(self.max_response, "", parse_size)?,
                connect_timeout: time(self.connect_timeout)?,
                idle_timeout: time(self.idle_timeout)?,
                timeout: time(self.timeout)?,
            },
            is_raw: self.raw.unwrap_or(false),
            output: None,
        })
    }
}

/// Written as in the policy, or as a number of `unit`.
fn limit<T>(
    value: Option<Short<Value>>,
    unit: &str,
    parse: fn(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    value
        .map(|Short(value)| value.as_str().map_or_else(|| parse(&format!("{value}{unit}")), parse))
        .transpose()
}
