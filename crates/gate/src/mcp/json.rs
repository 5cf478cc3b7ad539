//! A message's envelope, read in place one level at a time. Unlike a [`Tree`](crate::json::Tree), it keeps
//! nothing for the arguments and data within. A message is checked once, by [`is_valid`], and the rest relies on that.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use serde_json::value::RawValue;

pub use crate::json::{folded, replaced, string};
use crate::json::{span, string_end};

/// Of an object or array of the protocol's own. A tool's arguments and data may have any number.
const MAX_PARTS: usize = 100_000;
const MAX_DEPTH: usize = 1000;

/// Each member's folded name, and its value as written.
#[derive(Default)]
pub struct Object<'a>(Vec<(String, &'a str)>);

impl<'a> Object<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let parts = parts(text, '{', 2 * MAX_PARTS)?;
        let members = parts.as_chunks().0.iter().map(|&[name, value]| Some((folded(&string(name)?), value)));
        members.collect::<Option<_>>().map(Self)
    }

    /// In any letter case, as some parsers match names.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(key, _)| key == name).map(|&(_, value)| value)
    }

    pub fn string(&self, name: &str) -> Option<String> {
        string(self.get(name)?).map(Cow::into_owned)
    }

    /// Empty if the member is no object.
    pub fn object(&self, name: &str) -> Self {
        self.get(name).and_then(Self::parse).unwrap_or_default()
    }

    pub fn is_ambiguous(&self) -> bool {
        let mut seen = HashSet::new();
        !self.0.iter().all(|(key, _)| seen.insert(key))
    }

    pub fn joined(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

pub fn array(text: &str) -> Option<Vec<&str>> {
    parts(text, '[', MAX_PARTS)
}

pub fn is_valid(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text).is_ok()
}

/// An array's items, or an object's names and values in turn.
fn parts(text: &str, opening: char, most: usize) -> Option<Vec<&str>> {
    let (mut rest, mut parts) = (text.trim_start().strip_prefix(opening)?, Vec::new());
    while parts.len() <= most {
        rest = rest.trim_start_matches([',', ':', ' ', '\t', '\r', '\n']);
        if rest.starts_with([']', '}']) {
            return Some(parts);
        }
        let part;
        (part, rest) = rest.split_at_checked(value_end(rest.as_bytes())?)?;
        parts.push(part);
    }
    None
}

/// Just past the value that `bytes` start with.
fn value_end(bytes: &[u8]) -> Option<usize> {
    let (opening, closing) = match bytes.first()? {
        b'"' => return string_end(bytes, 1),
        b'{' => (b'{', b'}'),
        b'[' => (b'[', b']'),
        _ => return bytes.iter().position(|byte| b",]} \t\r\n".contains(byte)),
    };
    let (mut at, mut depth) = (1, 1usize);
    while depth > 0 {
        at += memchr::memchr3(b'"', opening, closing, bytes.get(at..)?)? + 1;
        match *bytes.get(at - 1)? {
            b'"' => at = string_end(bytes, at)?,
            byte if byte == opening => depth += 1,
            _ => depth -= 1,
        }
    }
    Some(at)
}

/// The strings and braces of valid JSON, each with all that follows it.
fn tokens(mut rest: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        rest = rest.get(memchr::memchr3(b'"', b'{', b'}', rest.as_bytes())?..)?;
        let end = if rest.starts_with('"') { string_end(rest.as_bytes(), 1)? } else { 1 };
        let token;
        (token, rest) = rest.split_at_checked(end)?;
        Some((token, rest))
    })
}

/// Fails if this valid JSON has a key twice, at any depth. Letter case counts: `http_proxy` is not `HTTP_PROXY`.
pub fn check_keys(text: &str) -> Result<(), &'static str> {
    let (hasher, mut open) = (RandomState::new(), Vec::<HashSet<u64>>::new());
    for (token, rest) in tokens(text) {
        match token {
            "{" if open.len() == MAX_DEPTH => return Err("is nested too deeply"),
            "{" => open.push(HashSet::new()),
            "}" => drop(open.pop()),
            _ if rest.trim_start().starts_with(':') => {
                let key = hasher.hash_one(string(token).unwrap_or_default());
                if !open.last_mut().is_some_and(|seen| seen.insert(key)) {
                    return Err(AMBIGUOUS);
                }
            }
            _ => {}
        }
    }
    Ok(())
}

pub const AMBIGUOUS: &str = "has a key twice, or in two letter cases";

/// Every name and string, unescaped, one to a line. `skipped` are values within `text`, in order.
pub fn words(text: &str, skipped: &[&str]) -> String {
    let (mut words, mut start) = (String::with_capacity(text.len()), 0);
    for gap in skipped.iter().map(|part| span(text, part)).chain(std::iter::once(text.len()..text.len())) {
        for word in
            tokens(text.get(start..gap.start).unwrap_or_default()).filter_map(|(token, _)| string(token))
        {
            words.extend([&word, "\n"]);
        }
        start = gap.end;
    }
    words
}

/// The edit that puts `first` at the start of an array, an object or a string.
pub fn prepend<'a>(value: &'a str, first: &str) -> (&'a str, String) {
    let (opening, rest) = value.split_at_checked(1).unwrap_or((value, ""));
    let needs_comma = opening != "\"" && !rest.trim_start().starts_with([']', '}']);
    (opening, format!("{opening}{first}{}", if needs_comma { "," } else { "" }))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn fuzz_the_parts_are_those_that_a_library_finds() {
        let examples = [
            r#" {"a" : [1,"]\\",{"b":"\"}"}], "\u0063":null,"d":{"e":{}},"f":-1.5 }"#,
            r#"[{"a":[]}, [[]],"[",true]"#,
        ];
        exeat_fuzz::fuzz_text(5000, examples, |text| {
            let (members, items) = (parts(text, '{', MAX_PARTS), array(text));
            let Ok(whole) = text.parse::<Value>() else { return false };
            let value = |part: &str| part.parse::<Value>().unwrap();
            let member = |&[name, part]: &[&str; 2]| (string(name).unwrap().into_owned(), value(part));
            let object = members.map(|parts| Value::from_iter(parts.as_chunks().0.iter().map(member)));
            let ours = object.or(items.map(|items| items.into_iter().map(value).collect()));
            assert_eq!(ours, Some(whole).filter(|whole| whole.is_object() || whole.is_array()));
            true
        });
    }
}
