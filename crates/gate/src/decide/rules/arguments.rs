//! A request's query and body as values. Whatever two servers could read in two ways is refused.

use std::collections::HashSet;

use bytes::Bytes;
use exeat_policy::quoted;
use http::header::CONTENT_TYPE;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::form;
use crate::content;
use crate::decide::body_fields::{MAX_INFLATED, is_one_form_field};
use crate::decide::{Outbound, media_type};
use crate::json::{Tree, folded};

/// Each takes many times its length in memory.
const MAX_VALUES: usize = 1_000_000;

pub struct Arguments {
    pub query: Value,
    body: Body,
    /// The body's type names the form in which it was read.
    pub is_as_declared: bool,
}

enum Body {
    None,
    Json(Value),
    Form(Value),
    /// An upload, in which no server looks for arguments.
    Other,
}

impl Arguments {
    pub fn of(outbound: &Outbound) -> Result<Self, String> {
        let query = form::parse(outbound.path_and_query.query().unwrap_or_default())?;
        let body = Body::of(outbound)?;
        if let Body::Json(Value::Object(members)) | Body::Form(Value::Object(members)) = &body {
            let in_query: HashSet<_> = query.keys().map(|name| folded(name)).collect();
            if let Some(name) = members.keys().find(|name| in_query.contains(&folded(name))) {
                return Err(format!("the field {} is in both the query and the body", quoted(name)));
            }
        }
        let media = media_type(&outbound.headers).unwrap_or_default();
        let is_as_declared = match body {
            Body::Json(_) => is_json_type(&media),
            Body::Form(_) => media == FORM,
            Body::None | Body::Other => true,
        };
        Ok(Self { query: query.into(), body, is_as_declared })
    }

    pub fn body(&self, is_needed: bool) -> Result<Option<&Value>, &'static str> {
        match &self.body {
            Body::Json(value) | Body::Form(value) => Ok(Some(value)),
            Body::Other if is_needed => Err(NEITHER),
            Body::None | Body::Other => Ok(None),
        }
    }

    pub fn is_form(&self) -> bool {
        matches!(self.body, Body::Form(_))
    }
}

const FORM: &str = "application/x-www-form-urlencoded";
const NEITHER: &str = "the body is neither JSON nor a URL-encoded form, in UTF-8";

impl Body {
    fn of(outbound: &Outbound) -> Result<Self, String> {
        let Outbound { headers, payload, .. } = outbound;
        let is_json = match media_type(headers).as_deref() {
            _ if payload.is_empty() => return Ok(Self::None),
            None if headers.contains_key(CONTENT_TYPE) => return Err(NEITHER.into()),
            // Rack reads a type up to a comma.
            Some(media) if media.starts_with("multipart/") || media.contains([',', ' ']) => {
                return Err(NEITHER.into());
            }
            Some(media) if is_json_type(media) => true,
            None | Some(FORM) => false,
            // A single line of it is JSON too.
            Some(media) if media.contains("json") && is_json_object(outbound) => true,
            // It is what `fetch` calls any string, and also the type of a file.
            Some("text/plain") if is_json_object(outbound) => false,
            Some("text/plain") => return Ok(Self::read(outbound, false).unwrap_or(Self::Other)),
            Some(_) => return Ok(Self::Other),
        };
        Self::read(outbound, is_json)
    }

    fn read(outbound: &Outbound, is_json: bool) -> Result<Self, String> {
        let body = plain_body(outbound)?;
        let text = str::from_utf8(&body).map_err(|_| NEITHER)?;
        if is_json {
            json(text).map(Self::Json)
        } else if !text.trim_start().starts_with('{') {
            form::parse(text).map(|fields| Self::Form(fields.into()))
        } else if is_one_form_field(&body) {
            json(text).map(Self::Json)
        } else {
            Err("the body reads as JSON and as a form; send it as `application/json`".into())
        }
    }
}

/// One value, as against one on each line.
fn is_json_type(media: &str) -> bool {
    let line_delimited = ["ndjson", "jsonl", "json-seq", "json-stream", "stream+json", "ldjson"];
    media.contains("json") && !line_delimited.iter().any(|name| media.contains(name))
}

fn is_json_object(outbound: &Outbound) -> bool {
    plain_body(outbound).is_ok_and(|body| {
        body.trim_ascii_start().starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(&body).is_ok()
    })
}

pub fn plain_body(Outbound { headers, payload, .. }: &Outbound) -> Result<Bytes, &'static str> {
    let body = payload.bytes(MAX_INFLATED).and_then(|body| content::decoded(headers, body, MAX_INFLATED));
    body.ok_or("the body cannot be decoded, or is larger than 16 MiB")
}

pub fn json(text: &str) -> Result<Value, String> {
    if memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).nth(MAX_VALUES).is_some() {
        return Err("they are more than a million values".into());
    }
    let malformed = "they are not one well-formed JSON value";
    let tree = Tree::parse(text).ok_or(malformed)?;
    let mut seen = HashSet::new();
    for object in tree.root().descendants().filter(|value| value.text().starts_with('{')) {
        for name in object.members().map(|(key, _)| key.string().unwrap_or_default()) {
            // C ends a name at a zero, and serde_json reads the string under its private name as JSON.
            if name.contains('\0') || name.starts_with("$serde_json") {
                return Err("a field has a name that parsers read differently".into());
            }
            if !seen.insert((object.range().start, folded(&name))) {
                return Err(form::twice(&name));
            }
        }
    }
    serde_json::from_str(text).map_err(|_| format!("{malformed} of up to 127 levels"))
}
