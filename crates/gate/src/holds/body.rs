//! A body as lines for a person. Nothing is parsed into values, which could hide a repeated key.

use std::io::{self, Read};

use aws_lc_rs::digest::{Context, SHA256};
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_TYPE};
use memchr::memmem;

use super::view::View;
use super::{Form, Proposal};
use crate::binary::is_binary;
use crate::content::decoded;
use crate::decide::media_type;
use crate::{git, json};

const MAX_SHOWN: u64 = 1 << 20;

/// Of a longer text. It is cut well before the end of what was masked, where half a value could stand.
const SHOWN_START: usize = 4 << 10;

/// A header and a checksum, which is all that a push of known commits has.
const EMPTY_PACK: usize = 12 + 32;

const MAX_INDENT: usize = 16;

impl View<'_> {
    pub fn add_body(&mut self, Proposal { headers, payload, form, .. }: &Proposal) -> io::Result<()> {
        let start = payload.start(MAX_SHOWN).unwrap_or_default();
        let whole = payload.bytes(MAX_SHOWN).and_then(|body| decoded(headers, body, MAX_SHOWN));
        let push =
            (*form == Form::Push).then(|| git::lines_and_pack(whole.as_ref().unwrap_or(&start))).flatten();
        match (&whole, boundary(headers)) {
            (Some(body), _) if body.is_empty() => {}
            _ if let Some((commands, pack)) = push => {
                commands.into_iter().for_each(|command| self.add_text(command));
                if pack.len() > EMPTY_PACK || whole.is_none() {
                    self.add_unseen("the commits; `git log -p OLD..NEW` shows them where the push was made");
                }
            }
            (Some(body), Some(boundary)) => parts(body, boundary).try_for_each(|part| self.add_part(part))?,
            (Some(body), _) if is_binary(body) => self.add_opaque("binary data", &**body)?,
            (Some(body), _)
                if media_type(headers).as_deref() == Some("application/x-www-form-urlencoded") =>
            {
                self.add_form(body)
            }
            (Some(body), _) if is_json(body) => self.add_json(body),
            (Some(body), _) => self.add_text(body),
            (None, _) => {
                let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
                if text.len() + 4 > MAX_SHOWN as usize && !is_binary(text.as_bytes()) {
                    let masked = self.masked(text.as_bytes());
                    let end = masked.floor_char_boundary(SHOWN_START.min(masked.len() / 2));
                    masked.split_at(end).0.split('\n').for_each(|line| self.add(line));
                }
                self.add_opaque("a body too long to keep", payload.reader())?;
            }
        }
        Ok(())
    }

    fn add_text(&mut self, text: &[u8]) {
        self.masked(text).lines().for_each(|line| self.add(line));
    }

    fn add_form(&mut self, body: &[u8]) {
        for (name, value) in form_urlencoded::parse(self.masked(body).as_bytes()) {
            self.add(format!("{name} = {value}"));
        }
        // `curl -d` calls anything a form, and some services take it for JSON all the same.
        if is_json(body) {
            self.add("[the same body, read as JSON]");
            self.add_json(body);
        }
    }

    fn add_part(&mut self, part: &[u8]) -> io::Result<()> {
        if !is_binary(part) {
            self.add_text(part);
            return Ok(());
        }
        let (head, content) = part.split_at(memmem::find(part, b"\r\n\r\n").map_or(0, |end| end + 4));
        self.add_text(head);
        self.add_opaque("binary data", content.strip_suffix(b"\r\n").unwrap_or(content))
    }

    /// With a digest that the person can compare with that of a file.
    fn add_opaque(&mut self, what: &str, mut content: impl Read) -> io::Result<()> {
        let (mut digest, mut room, mut length) = (Context::new(&SHA256), vec![0; 64 << 10], 0);
        while let read @ 1.. = content.read(&mut room)? {
            digest.update(room.split_at(read).0);
            length += read;
        }
        let digest = const_hex::encode(digest.finish());
        self.add_unseen(&format!("{what}, {length} bytes, SHA-256 {digest}"));
        Ok(())
    }

    /// A member or an item a line, each as it was written.
    fn add_json(&mut self, body: &[u8]) {
        let text = self.masked(body);
        let (mut rest, mut line, mut depth) = (text.as_str(), String::new(), 0usize);
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '"' => json::string_end(rest.as_bytes(), 1).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            let token;
            (token, rest) = rest.split_at_checked(length).unwrap_or((rest, ""));
            if matches!(first, '}' | ']') {
                depth = depth.saturating_sub(1);
                self.end_line(&mut line, depth);
            }
            if !first.is_ascii_whitespace() || !line.trim_end().is_empty() && !line.ends_with(' ') {
                line.extend([
                    if first.is_ascii_whitespace() { " " } else { token },
                    if first == ':' { " " } else { "" },
                ]);
            }
            if matches!(first, '{' | '[' | ',') {
                depth += usize::from(first != ',');
                self.end_line(&mut line, depth);
            }
        }
        self.end_line(&mut line, 0);
    }

    fn end_line(&mut self, line: &mut String, next_depth: usize) {
        let ended = std::mem::replace(line, "  ".repeat(next_depth.min(MAX_INDENT)));
        if !ended.trim().is_empty() {
            self.add(ended.trim_end());
        }
    }
}

fn is_json(body: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(body).is_ok()
}

/// Of a form in parts, if it is of the random kind that clients draw for each call, and can be read in one way only.
pub fn boundary(headers: &HeaderMap) -> Option<&str> {
    media_type(headers).filter(|_| !headers.contains_key(CONTENT_ENCODING))?;
    let boundary =
        headers.get(CONTENT_TYPE)?.to_str().ok()?.strip_prefix("multipart/form-data; boundary=")?;
    let is_plain = boundary.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    (is_plain && (12..=70).contains(&boundary.len())).then_some(boundary)
}

/// All that stands before, between and after the delimiters.
pub fn parts<'a>(body: &'a [u8], boundary: &str) -> impl Iterator<Item = &'a [u8]> {
    let (delimiter, mut rest) = (format!("--{boundary}"), Some(body));
    std::iter::from_fn(move || {
        let text = rest?;
        let end = memmem::find(text, delimiter.as_bytes());
        rest = end.and_then(|end| text.get(end + delimiter.len()..));
        text.get(..end.unwrap_or(text.len()))
    })
}
