//! Bodies that are not one JSON object: uploads, forms, and what only the provider could read.

use std::sync::LazyLock;

use exeat_policy::{PathPattern, Readings};
use http::HeaderMap;
use http::header::CONTENT_TYPE;

use super::{Hosted, PURPOSES_OF_REQUESTS, in_prompt};
use crate::decide::body_fields::{self, Field};
use crate::json::{Tree, Value};
use crate::model::media::is_media;
use crate::{Category, Denial};

/// Where a body is a file: Gemini's uploads, also behind a gateway's prefix, and Ollama's.
const UPLOADS: &[&str] = &[
    "/**/upload/{version}/files",
    "/**/upload/{version}/*Stores/{store}",
    "/upload/{version}/environments/**",
    "/api/blobs/{digest}",
];

/// By one of these, a line of any other file is known for a request.
const MARKS_OF_REQUESTS: &[&str] = &["custom_id", "request", "contents"];

/// The fields that hold the agent's own data, and `purpose`, which here comes with the whole file.
const OWN_FIELDS: &[&str] = &["file", "files", "data", "prompt", "purpose"];

/// `body` has its content codings undone. What the provider could take for a request and we cannot is denied.
pub fn in_other_body(headers: &HeaderMap, path: &str, body: &[u8]) -> Result<Vec<Hosted>, Denial> {
    let says = |word| {
        let mut types = headers.get_all(CONTENT_TYPE).iter();
        types.any(|media| String::from_utf8_lossy(media.as_bytes()).to_lowercase().contains(word))
    };
    if is_upload(path) {
        return in_lines(body, false);
    }
    // Google reads JSON whatever type is claimed.
    if says("multipart/") && body.trim_ascii_start().starts_with(b"--") {
        return in_parts(headers, body);
    }
    if says("protobuf") || says("grpc") {
        return Err(unreadable("it is in Protocol Buffers"));
    }
    if is_media(body) && ["image/", "audio/", "video/"].into_iter().any(says) {
        return Ok(Vec::new());
    }
    let text = str::from_utf8(body).ok().filter(|text| !text.bytes().any(crate::binary::is_control));
    let text = unpadded(text.ok_or_else(|| unreadable("it is not text in UTF-8"))?);
    // Lenient parsers take comments before the object.
    if text.starts_with(['{', '[']) || text.starts_with(['/', '#']) && text.contains('{') {
        return in_json(text);
    }
    in_fields(&body_fields::in_form(body, |_| true))
}

fn unreadable(why: &str) -> Denial {
    Denial::new(
        Category::InvalidRequest,
        format!("what the body asks of the provider cannot be told, as {why}"),
    )
}

pub fn is_upload(path: &str) -> bool {
    static PATTERNS: LazyLock<Vec<PathPattern>> =
        LazyLock::new(|| UPLOADS.iter().filter_map(|&text| text.to_owned().try_into().ok()).collect());
    let path = Readings::of(path);
    PATTERNS.iter().any(|pattern| pattern.surely_matches(&path))
}

fn unpadded(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c.is_control() || c == '\u{feff}')
}

fn asked_by(request: Value<'_>) -> impl Iterator<Item = Hosted> + use<> {
    in_prompt(request).into_iter().map(|(hosted, _)| hosted)
}

fn in_json(text: &str) -> Result<Vec<Hosted>, Denial> {
    let tree = Tree::parse(text).ok_or_else(|| unreadable("it is not strict JSON"))?;
    Ok(asked_by(tree.root()).collect())
}

fn in_parts(headers: &HeaderMap, body: &[u8]) -> Result<Vec<Hosted>, Denial> {
    let fields = body_fields::find(headers, body, |_| true).map_err(unreadable)?;
    let holds_requests = fields.iter().filter(|field| field.name == "purpose").any(|field| {
        field.is_unclear() || PURPOSES_OF_REQUESTS.contains(&field.value.trim().to_lowercase().as_str())
    });
    let mut asked = in_fields(&fields)?;
    asked.extend(in_lines(body, holds_requests)?);
    Ok(asked)
}

/// Each field is read as the JSON that it stands for: `a[b]=c` and `a.b=c` as `{"a": {"b": "c"}}`.
fn in_fields(fields: &[Field]) -> Result<Vec<Hosted>, Denial> {
    let mut asked = Vec::new();
    for field in fields {
        let is_name = |name: &&str| !name.bytes().all(|byte| byte.is_ascii_digit());
        let names: Vec<_> = field.name.split(['[', ']', '.']).filter(is_name).collect();
        let names = match names.as_slice() {
            [name] if OWN_FIELDS.contains(name) => continue,
            // Where some servers take the audio to transcribe.
            ["url"] => &["file_url"],
            names => names,
        };
        if field.is_unclear() && names.last().is_some_and(|name| name.ends_with("url") || *name == "session")
        {
            return Err(unreadable("a field that could name a URL is not on one line"));
        }
        let (string, value) =
            (|text: &str| serde_json::Value::from(text).to_string(), unpadded(&field.value));
        let value = if Tree::parse(value).is_some() && value.starts_with(['{', '[']) {
            value.into()
        } else {
            string(value)
        };
        let openings: String = names.iter().map(|name| format!("{{{}:", string(name))).collect();
        asked.extend(in_json(&[openings, value, "}".repeat(names.len())].concat())?);
    }
    Ok(asked)
}

/// Parsers disagree on where parts begin, so every line of the body counts.
fn in_lines(body: &[u8], holds_requests: bool) -> Result<Vec<Hosted>, Denial> {
    let mut asked = Vec::new();
    for line in body.split(|byte| matches!(byte, b'\n' | b'\r')) {
        let Ok(line) = str::from_utf8(line).map(unpadded) else {
            if holds_requests {
                return Err(unreadable("the file is not in UTF-8"));
            }
            continue;
        };
        let is_request =
            |root: Value<'_>| MARKS_OF_REQUESTS.iter().any(|name| root.all(name).next().is_some());
        match line.starts_with('{').then(|| Tree::parse(line)) {
            Some(Some(tree)) if holds_requests || is_request(tree.root()) => {
                asked.extend(asked_by(tree.root()))
            }
            Some(None) if holds_requests => return Err(unreadable("a line of the file is not strict JSON")),
            None if holds_requests && is_recoded(line) => return Err(unreadable("the file is encoded")),
            _ => {}
        }
    }
    Ok(asked)
}

fn is_recoded(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    let coding = line.strip_prefix("content-transfer-encoding:").map(str::trim);
    coding.is_some_and(|coding| !["binary", "8bit", "7bit"].contains(&coding))
}
