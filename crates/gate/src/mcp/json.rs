//! A message's envelope, read in place one level at a time. Unlike a [`Tree`](crate::json::Tree), it takes only
//! valid JSON, and keeps nothing for the arguments and data within.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;
use std::hash::{BuildHasher, RandomState};

use serde::Deserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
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
        parts(text, '{').map(Self)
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
    Some(parts(text, '[')?.into_iter().map(|(_, item)| item).collect())
}

pub fn is_valid(text: &str) -> bool {
    serde_json::from_str::<&RawValue>(text).is_ok()
}

fn parts(text: &str, opening: char) -> Option<Vec<(String, &str)>> {
    struct Parts;

    impl<'de> Visitor<'de> for Parts {
        type Value = Vec<(String, &'de str)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object or an array")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let next = || map.next_entry::<String, &RawValue>().transpose();
            bounded(std::iter::from_fn(next).map(|entry| entry.map(|(key, raw)| (folded(&key), raw.get()))))
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let next = || items.next_element::<&RawValue>().transpose();
            bounded(std::iter::from_fn(next).map(|item| item.map(|raw| (String::new(), raw.get()))))
        }
    }

    fn bounded<T, E: Error>(parts: impl Iterator<Item = Result<T, E>>) -> Result<Vec<T>, E> {
        let parts = parts.take(MAX_PARTS + 1).collect::<Result<Vec<_>, _>>()?;
        if parts.len() > MAX_PARTS { Err(E::custom("too many")) } else { Ok(parts) }
    }

    let mut parser =
        text.trim_start().starts_with(opening).then(|| serde_json::Deserializer::from_str(text))?;
    let parts = parser.deserialize_any(Parts).ok()?;
    parser.end().ok().map(|()| parts)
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
    let (mut words, mut start) = (String::new(), 0);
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
