//! The top-level fields of a body, as a server would find them in a form, in parts or in JSON.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, Method};
use memchr::memmem;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Outbound;
use super::headers::media_type;
use super::key_names::parameters;
use crate::{Category, Denial, content};

/// Above the largest request of any service that takes a key in the body.
pub const MAX_BYTES: u64 = 128 << 20;

/// Google's clients gzip what they send.
pub const MAX_INFLATED: u64 = 16 << 20;

/// Servers stop at a few thousand.
const MAX_FIELDS: usize = 100_000;
const CROWDED: &str = "it has more than 100,000 fields";

pub struct Field {
    pub name: String,
    pub value: String,
    /// What to cut from the body, and what to put there, to be rid of the field.
    pub removal: (Range<usize>, &'static [u8]),
}

impl Field {
    /// Its value could not be told from the parts round it.
    pub fn is_unclear(&self) -> bool {
        self.removal.0 == (0..0)
    }
}

/// A request's body with its coding undone, and the fields in it that are `wanted`.
pub fn of_request(
    method: &Method,
    outbound @ Outbound { headers, payload, .. }: &Outbound,
    wanted: impl Fn(&str) -> bool,
) -> Result<(Bytes, Vec<Field>), Denial> {
    if payload.is_empty() || is_file(method, outbound) {
        return Ok(Default::default());
    }
    let unreadable =
        |why| Denial::new(Category::InvalidRequest, format!("the body's fields cannot be checked: {why}"));
    let body = content::decoded(headers, payload.bytes(MAX_BYTES).ok_or_else(too_large)?, MAX_INFLATED)
        .ok_or_else(|| unreadable("it does not unpack, or to more than 16 MiB"))?;
    let fields = find(headers, &body, &wanted).map_err(unreadable)?;
    // Grape reads JSON where no type is given, and Rails under several. Nobody takes JSON lines for it.
    let is_undeclared = match media_type(headers).unwrap_or_default().as_str() {
        "application/json" | "application/jsonl" | "application/x-ndjson" => false,
        other => other.is_empty() || other.contains("json"),
    };
    if is_undeclared
        && may_be_json(&body)
        && in_json(&body, &wanted).map_or_else(|_| has_string(&body, &wanted), |found| !found.is_empty())
    {
        return Err(unreadable("`Content-Type` does not say that it is JSON"));
    }
    Ok((body, fields))
}

/// For a body that has not come yet. Only its start can tell whether that of a PUT is a file.
pub fn check_declared(method: &Method, length: u64) -> Result<(), Denial> {
    if method != Method::PUT && length > MAX_BYTES { Err(too_large()) } else { Ok(()) }
}

fn too_large() -> Denial {
    Denial::new(Category::RequestTooLarge, format!("this service takes bodies of up to {MAX_BYTES} bytes"))
}

/// No server looks for fields in a PUT that is not called a form and cannot be a JSON object.
fn is_file(method: &Method, Outbound { headers, payload, .. }: &Outbound) -> bool {
    let is_no_form = |media: String| !media.contains("form") && !media.contains("multipart");
    method == Method::PUT
        && !headers.contains_key(CONTENT_ENCODING)
        && (!headers.contains_key(CONTENT_TYPE) || media_type(headers).is_some_and(is_no_form))
        && payload.start(64).is_some_and(|start| !may_be_json(&start))
}

/// Lenient parsers take comments and a byte order mark before an object.
pub fn may_be_json(start: &[u8]) -> bool {
    matches!(start.trim_ascii_start().first(), None | Some(b'{' | b'/' | 0xef | 0xfe))
        || start.starts_with(b"\xff\xfe")
}

/// A server may read JSON that the gate cannot, and then any string in it may be a member's name.
pub fn has_string(body: &[u8], wanted: impl Fn(&str) -> bool) -> bool {
    const MAX_ESCAPED_NAME: usize = 512;
    body.split(|&byte| byte == b'"').filter(|text| text.len() <= MAX_ESCAPED_NAME).any(|text| {
        // Without its zeros, UTF-16 is ASCII.
        let quoted: Vec<_> =
            b"\"".iter().chain(text).chain(b"\"").copied().filter(|&byte| byte != 0).collect();
        serde_json::from_slice::<String>(&quoted).is_ok_and(|name| wanted(&name))
    })
}

/// The fields that are `wanted`, in order, or why the body cannot be read.
pub fn find(
    headers: &HeaderMap,
    body: &[u8],
    wanted: impl Fn(&str) -> bool,
) -> Result<Vec<Field>, &'static str> {
    let has_boundary = || {
        headers
            .get(CONTENT_TYPE)
            .is_some_and(|value| String::from_utf8_lossy(value.as_bytes()).contains("boundary="))
    };

    match media_type(headers).as_deref() {
        None if headers.contains_key(CONTENT_TYPE) => Err("its type or character set is unclear"),
        Some("application/json") => {
            in_json(body, wanted).map_err(|_| "it is not a JSON object of a usual size")
        }
        Some(media) if media.starts_with("multipart/") && has_boundary() => {
            in_parts(body, wanted).ok_or(CROWDED)
        }
        // Servers fall back on reading a form.
        _ if memchr::memchr2_iter(b'&', b';', body).nth(MAX_FIELDS).is_some() => Err(CROWDED),
        _ => Ok(in_form(body, wanted)),
    }
}

/// `curl -d` calls JSON a form, which is harmless if read as one it has no second field.
pub fn is_one_form_field(body: &[u8]) -> bool {
    memchr::memchr2(b'&', b';', body).is_none()
}

/// `text` less these fields, which `find` or `in_form` found in it.
pub fn without(text: &[u8], fields: &[Field]) -> Vec<u8> {
    let (mut kept, mut copied) = (Vec::with_capacity(text.len()), 0);
    for (cut, filling) in fields.iter().map(|field| &field.removal) {
        kept.extend([text.get(copied..cut.start).unwrap_or_default(), filling].concat());
        copied = copied.max(cut.end);
    }
    kept.extend(text.get(copied..).unwrap_or_default());
    kept
}

/// For a query too.
pub fn in_form(text: &[u8], wanted: impl Fn(&str) -> bool) -> Vec<Field> {
    let (mut found, mut start) = (Vec::new(), 0);
    // Each piece takes one `&` with it: the one before it, or the next if only removed pieces lie before it.
    let mut is_leading = true;
    for piece in text.split(|&byte| byte == b'&') {
        let end = start + piece.len();
        let cut = if is_leading { start..text.len().min(end + 1) } else { start - 1..end };
        let before = found.len();
        found.extend(parameters(piece).filter(|(name, _)| wanted(name)).map(|(name, value)| Field {
            name: name.into(),
            value: value.into(),
            removal: (cut.clone(), b""),
        }));
        (is_leading, start) = (is_leading && found.len() > before, end + 1);
    }
    found
}

/// Visits every member, where a map would keep only the last of two with one name.
pub fn in_json(body: &[u8], wanted: impl Fn(&str) -> bool) -> serde_json::Result<Vec<Field>> {
    struct Members<'a, F>(&'a [u8], F);

    impl<'de, F: Fn(&str) -> bool> Visitor<'de> for Members<'de, F> {
        type Value = Vec<Field>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut found = Vec::new();
            for _ in 0..MAX_FIELDS {
                let Some((name, raw)) = map.next_entry::<String, &RawValue>()? else { return Ok(found) };
                if self.1(&name) && raw.get() != "null" {
                    let start = raw.get().as_ptr().addr() - self.0.as_ptr().addr();
                    let value = serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().into());
                    found.push(Field { name, value, removal: (start..start + raw.get().len(), b"null") });
                }
            }
            Err(serde::de::Error::custom(CROWDED))
        }
    }

    let mut parser = serde_json::Deserializer::from_slice(body);
    let found = parser.deserialize_map(Members(body, wanted))?;
    parser.end().map(|()| found)
}

/// Parsers disagree on where parts begin, so every line that could name one counts.
fn in_parts(body: &[u8], wanted: impl Fn(&str) -> bool) -> Option<Vec<Field>> {
    let lower = body.to_ascii_lowercase();
    let starts: Vec<_> =
        memmem::find_iter(&lower, "content-disposition").take(MAX_FIELDS).chain([lower.len()]).collect();
    let field = |&[start, next]: &[usize; 2]| {
        let part = body.get(start..next)?;
        let header_end = memmem::find(part, b"\r\n\r\n");
        let header = String::from_utf8_lossy(lower.get(start..start + header_end.unwrap_or(part.len()))?);
        let name = header.split([';', '\n', ':']).find_map(|parameter| {
            let value = parameter.trim().strip_prefix("name")?.split_once('=')?.1;
            let name = percent_encoding::percent_decode_str(value.rsplit("''").next()?).decode_utf8_lossy();
            Some(name.trim_matches(['"', '\'', ' ']).to_owned()).filter(|name| wanted(name))
        })?;
        // Only a tidy part has a value that can be told, and so emptied: one line, then the next boundary.
        let value = header_end.map(|end| end + 4).and_then(|from| {
            let value = part.get(from..from + memmem::find(part.get(from..)?, b"\r\n--")?)?;
            let is_tidy = !value.contains(&b'\n') && !header.contains("\n\n");
            is_tidy.then(|| (String::from_utf8_lossy(value), start + from..start + from + value.len()))
        });
        let (value, cut) = value.unwrap_or((Cow::from("unclear"), 0..0));
        Some(Field { name, value: value.into(), removal: (cut, b"") })
    };
    (starts.len() <= MAX_FIELDS).then(|| starts.array_windows().filter_map(field).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_a_field_that_is_taken_out_is_not_found_again() {
        let part = |name| format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\nvalue\r\n");
        for (media, example) in [
            ("application/json", r#"{"a":[1],"token":"x","t\u006fken":{"token":2}}"#.to_owned()),
            ("application/x-www-form-urlencoded", "token=x&a=1;token=y&b&%74oken=z".to_owned()),
            ("multipart/form-data; boundary=b", [part("token"), part("a"), part("token")].concat() + "--b--"),
        ] {
            let headers = HeaderMap::from_iter([(CONTENT_TYPE, media.parse().unwrap())]);
            let tokens = |body: &[u8]| find(&headers, body, |name| name == "token");
            exeat_fuzz::fuzz(1000, [example], |body| {
                let Ok(fields) = tokens(body) else { return false };
                let left = tokens(&without(body, &fields)).unwrap();
                assert!(left.iter().all(|field| field.value.is_empty() || field.is_unclear()));
                !fields.is_empty()
            });
        }
    }
}
