//! Every string among a request's arguments: in the query, a form, parts or JSON, and JSON within those.

use std::borrow::Cow;
use std::ops::Range;

use exeat_markdown::{Kind, Removal};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use memchr::memmem;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Editor, Refusal};
use crate::decide::{Outbound, media_type, squeezed};
use crate::json::{self, Tree, Value};

/// Far above the longest message that a chat service takes.
const MAX_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 64;

/// How the names of fields end whose whole value is a URL, such as `image_url` and `footer_icon`.
const URL_FIELDS: &[&str] = &["url", "uri", "link", "icon", "image", "avatar", "src", "href"];

/// Elsewhere JSON may be drawn as it stands, names and all, so it is searched as any text is.
const JSON_FIELDS: &[&str] = &[
    "blocks",
    "attachments",
    "unfurls",
    "chunks",
    "metadata",
    "view",
    "dialog",
    "profile",
    "payload",
    "json",
    "document_content",
    "changes",
    "prompts",
    "cells",
    "fields",
    "manifest",
];

/// Where a string stands.
#[derive(Clone, Copy)]
struct Field {
    is_url: bool,
    /// It is for programs, and the service fetches nothing in it.
    is_metadata: bool,
    is_markdown: bool,
    is_text: bool,
    holds_json: bool,
    depth: usize,
}

impl Field {
    const BODY: Self = Self {
        is_url: false,
        is_metadata: false,
        is_markdown: false,
        is_text: false,
        holds_json: true,
        depth: 0,
    };

    fn inner(self, name: &str) -> Self {
        let name = json::folded(name);
        Self {
            is_url: !self.is_metadata && URL_FIELDS.iter().any(|ending| name.ends_with(ending)),
            is_metadata: self.is_metadata || name == "event_payload",
            is_markdown: self.is_markdown || name.contains("markdown"),
            is_text: name.ends_with("text"),
            holds_json: JSON_FIELDS.iter().any(|ending| name.ends_with(ending)),
            depth: self.depth + 1,
        }
    }
}

impl Editor {
    pub(super) fn request(&mut self, outbound: &mut Outbound) -> Result<(), Refusal> {
        let Outbound { headers, path_and_query: url, payload, .. } = outbound;
        if let Cow::Owned(query) = self.form(url.query().unwrap_or_default())? {
            *url = format!("{}?{query}", url.path()).try_into().map_err(|_| Refusal::Link)?;
        }
        let body = payload.bytes(MAX_BYTES).ok_or(Refusal::Unreadable("its body is larger than 1 MiB"))?;
        let media = media_type(headers);
        if body.is_empty() {
            return Ok(());
        } else if headers.contains_key(CONTENT_ENCODING)
            || media.is_none() && headers.contains_key(CONTENT_TYPE)
        {
            return Err(Refusal::Unreadable("its body is packed, or of an unclear type"));
        } else if media.as_ref().is_some_and(|media| media.starts_with("multipart/")) {
            return self.parts(&body);
        }
        let text = str::from_utf8(&body).ok().filter(|text| !text.contains('\0'));
        let text = text.ok_or(Refusal::Unreadable("its body is not UTF-8 text"))?;
        let edited = match (media.as_deref(), Tree::parse(text).is_some()) {
            (Some("application/json"), true) => self.string(text, Field::BODY)?,
            (Some("application/json"), false) => return Err(Refusal::Unreadable("its body is not JSON")),
            (Some("application/x-www-form-urlencoded") | None, false) => self.form(text)?,
            // Servers fall back on reading a form.
            _ => {
                let edited = self.string(text, Field::BODY)?;
                let mut escaped = edited.split('&').filter(|pair| pair.contains('%'));
                escaped.try_for_each(|pair| unchanged(self.form(pair)))?;
                edited
            }
        };
        if let Cow::Owned(edited) = edited {
            *payload = payload.with_content(edited.into());
        }
        Ok(())
    }

    fn form<'a>(&mut self, text: &'a str) -> Result<Cow<'a, str>, Refusal> {
        let decoded =
            |part: &str| percent_decode_str(&part.replace('+', " ")).decode_utf8_lossy().into_owned();
        let mut edits = Vec::new();
        for (name, value) in text.split('&').map(|pair| pair.split_once('=').unwrap_or(("", pair))) {
            let is_granted =
                !value.contains(';') && self.arguments.grant_for(&squeezed(&decoded(name))).is_some();
            if !is_granted
                && let Cow::Owned(edited) = self.string(&decoded(value), Field::BODY.inner(&decoded(name)))?
            {
                edits.push((value, utf8_percent_encode(&edited, NON_ALPHANUMERIC).to_string()));
            }
        }
        Ok(json::replaced(text, edits))
    }

    /// Parsers disagree on where parts begin, so none is edited. A binary file is not a message.
    fn parts(&mut self, body: &[u8]) -> Result<(), Refusal> {
        let lower = body.to_ascii_lowercase();
        let starts: Vec<_> = memmem::find_iter(&lower, "content-disposition").chain([body.len()]).collect();
        for &[start, next] in starts.array_windows() {
            let part = String::from_utf8_lossy(body.get(start..next).unwrap_or_default());
            let (header, rest) = part.split_once("\r\n\r\n").unwrap_or(("", &part));
            let (value, header) =
                (rest.rsplit_once("\r\n--").map_or(rest, |(value, _)| value), header.to_lowercase());
            if header.contains("base64") || header.contains("quoted-printable") {
                return Err(Refusal::Unreadable("one of its parts is encoded"));
            } else if !(header.contains("filename=") && value.contains('\0')) {
                let name = header.split_once("name=").map_or("", |(_, name)| name.trim_start_matches('"'));
                let name = name.split(['"', ';', '\r']).next().unwrap_or_default();
                unchanged(self.string(value, Field::BODY.inner(name)))?;
            }
        }
        Ok(())
    }

    fn string<'a>(&mut self, text: &'a str, field: Field) -> Result<Cow<'a, str>, Refusal> {
        let tree = text.trim_start().starts_with(['[', '{']).then(|| Tree::parse(text)).flatten();
        if let Some(tree) = tree.filter(|_| field.holds_json) {
            let mut edits = Vec::new();
            self.value(tree.root(), field, &mut edits)?;
            let edits = edits.into_iter().map(|(old, new)| (text.get(old).unwrap_or_default(), new));
            return Ok(json::replaced(text, edits.collect()));
        }
        if field.is_url && text.contains(['/', '.', '\\']) {
            if self.allows(text) {
                return Ok(text.into());
            }
            self.removals.push(Removal { kind: Kind::Link, url: Some(text.into()) });
            return Err(Refusal::Link);
        }
        let edited = self.message(text, self.is_slack && !field.is_markdown)?;
        // The next piece must not finish a link, or add to one that was allowed.
        let last_word = edited.rsplit(char::is_whitespace).next().unwrap_or_default();
        let is_open = self.is_piece && field.is_text && last_word.contains([':', '/', '&', '\\']);
        Ok(if is_open { format!("{edited} ").into() } else { edited })
    }

    fn value(
        &mut self,
        value: Value<'_>,
        field: Field,
        edits: &mut Vec<(Range<usize>, String)>,
    ) -> Result<(), Refusal> {
        if field.depth > MAX_DEPTH {
            return Err(Refusal::Unreadable("it is nested too deep"));
        } else if value.text().starts_with('"') {
            let text = value.string().ok_or(Refusal::Unreadable("one of its strings is malformed"))?;
            if let Cow::Owned(edited) = self.string(&text, field)? {
                edits.push((value.range(), json::quoted(&edited)));
            }
        }
        let is_markdown =
            value.all("type").any(|kind| kind.string().is_some_and(|kind| kind.contains("markdown")));
        let field = Field { is_markdown: field.is_markdown || is_markdown, ..field };
        for (name, member) in value.members() {
            // `chat.unfurl` has links for names, which are not drawn.
            self.value(member, field.inner(&name.string().unwrap_or_default()), edits)?;
        }
        value.items().try_for_each(|item| self.value(item, Field { depth: field.depth + 1, ..field }, edits))
    }
}

fn unchanged(edited: Result<Cow<'_, str>, Refusal>) -> Result<(), Refusal> {
    if let Cow::Owned(_) = edited? { Err(Refusal::Link) } else { Ok(()) }
}
