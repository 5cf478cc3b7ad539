//! Credentials in a body, for the services that the catalog says take one there.

use std::fmt;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use memchr::memmem;
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use super::Outbound;
use super::credentials::{stranger, without_placeholders};
use super::headers::media_type;
use super::key_names::{KeyNames, is_placeholder};
use crate::{Category, Denial};

/// Above the largest request that any of those services takes.
const MAX_BYTES: u64 = 128 << 20;

pub fn sort_out(names: KeyNames<'_>, outbound: &mut Outbound) -> Result<(), Denial> {
    if !names.has_body_fields() || outbound.payload.is_empty() || outbound.payload.is_pending() {
        return Ok(());
    }
    let unreadable = |why: &str| {
        Denial::new(Category::InvalidRequest, format!("the body cannot be checked for credentials: {why}"))
    };
    if outbound.headers.contains_key(CONTENT_ENCODING) {
        return Err(unreadable("it is compressed"));
    }
    let too_large = || {
        Denial::new(
            Category::RequestTooLarge,
            format!("this service takes bodies of up to {MAX_BYTES} bytes"),
        )
    };
    let body = outbound.payload.bytes(MAX_BYTES).ok_or_else(too_large)?;
    let found = match media_type(&outbound.headers).as_deref() {
        None if outbound.headers.contains_key(CONTENT_TYPE) => return Err(unreadable("its type is unclear")),
        Some("application/json") => {
            in_json(names, &body).map_err(|_| unreadable("it is not a JSON object"))?
        }
        Some(media) if media.starts_with("multipart/") => in_multipart(names, &body),
        // Servers fall back on reading a form.
        _ => match without_placeholders(&body, |name, _| names.is_body_field(name), |_| ()) {
            Ok(rest) => {
                outbound.payload = rest.map_or(outbound.payload.clone(), |rest| Bytes::from(rest).into());
                None
            }
            Err(name) => Some(name),
        },
    };
    found.map_or(Ok(()), |name| Err(stranger(names, "body field", &name)))
}

/// Visits every top-level member, where a map would keep only the last of two with one name.
fn in_json(names: KeyNames<'_>, body: &[u8]) -> serde_json::Result<Option<String>> {
    struct Members<'a>(KeyNames<'a>);

    impl<'de> Visitor<'de> for Members<'_> {
        type Value = Option<String>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut found = None;
            while let Some(name) = map.next_key::<String>()? {
                if !self.0.is_body_field(&name) {
                    map.next_value::<IgnoredAny>()?;
                } else if map
                    .next_value::<Option<String>>()?
                    .is_some_and(|value| !is_placeholder(value.as_bytes()))
                {
                    found = Some(name);
                }
            }
            Ok(found)
        }
    }

    let mut parser = serde_json::Deserializer::from_slice(body);
    let found = parser.deserialize_map(Members(names))?;
    parser.end().map(|()| found)
}

/// Parsers disagree on where parts begin, so every line that could name one counts.
fn in_multipart(names: KeyNames<'_>, body: &[u8]) -> Option<String> {
    const HEADER_LIMIT: usize = 4096;

    let lower = body.to_ascii_lowercase();
    let starts: Vec<_> = memmem::find_iter(&lower, "content-disposition").chain([lower.len()]).collect();
    starts.array_windows().find_map(|&[start, next]| {
        let header = String::from_utf8_lossy(lower.get(start..next.min(start + HEADER_LIMIT))?);
        let header = header.split("\r\n\r\n").next()?;
        header.split([';', '\n', ':']).find_map(|parameter| {
            let value = parameter.trim().strip_prefix("name")?.split_once('=')?.1;
            let name = percent_encoding::percent_decode_str(value.rsplit("''").next()?).decode_utf8_lossy();
            names.is_body_field(&name).then(|| name.trim_matches(['"', '\'', ' ']).to_owned())
        })
    })
}
