//! The parts of a prompt, and which of them the session has sent before.
//!
//! A part is an element of a top-level list, such as one message, or another top-level value.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use aws_lc_rs::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};

use super::known::{Found, Known, MAX_PARTS};
use crate::content::Tally;
use crate::json::{self, Tree, Value};

/// A prompt with more is scanned whole, and so cannot push out much of other sessions' history at once.
const MAX_OF_PROMPT: usize = MAX_PARTS / 10;

const CONVERSATIONS: &[&str] = &[r#""messages""#, r#""input""#, r#""contents""#];

/// So many known parts in a row become one, so that a long history takes few look-ups.
const BLOCK: usize = 16;

/// Clients move their cache marks over the last few messages.
const UNSETTLED: usize = 4;

/// A shorter setting is read sooner than it is looked up.
const MIN_SETTING: usize = 256;

/// GMAC, which is several times as quick as BLAKE3 on a message. No tag leaves the process, so none can be forged.
static KEY: LazyLock<Option<LessSafeKey>> = LazyLock::new(|| {
    let mut key = [0; 16];
    aws_lc_rs::rand::fill(&mut key).ok()?;
    UnboundKey::new(&AES_128_GCM, &key).ok().map(LessSafeKey::new)
});

/// By all the parts before it, how long a part was last time. It can then be hashed without being parsed.
/// A wrong length only costs that.
static LENGTHS: [AtomicU32; MAX_PARTS] = [const { AtomicU32::new(0) }; _];

pub struct Part<'a> {
    pub text: &'a str,
    pub known: Option<Known>,
    /// It is the conversation's last message.
    pub is_latest: bool,
    is_in_list: bool,
    tag: Option<u128>,
    length: &'static AtomicU32,
}

impl Part<'_> {
    /// What stands for a known part while the others are inspected. [`parts_of`] finds it in the same place.
    pub fn stub(&self) -> &'static str {
        if self.is_in_list { "[]" } else { "0" }
    }

    pub fn remember(&self, known: Known) {
        if let Some(tag) = self.tag {
            known.remember(tag);
        }
    }
}

/// The values that [`split`] takes for parts.
pub fn parts_of(prompt: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    prompt.members().flat_map(|(_, value)| {
        let listed = value.items().filter(|item| is_container(item.text()));
        listed.chain((!value.text().starts_with('[')).then_some(value))
    })
}

fn is_container(text: &str) -> bool {
    text.starts_with(['{', '['])
}

/// `None` if the text is not one JSON object. A part is known only within the `scope` that it was remembered in.
pub fn split<'a>(text: &'a str, scope: &blake3::Hasher) -> Option<Vec<Part<'a>>> {
    let mut reader = Reader { text, at: 0, parts: Vec::new(), misjudged: 0 };
    reader.each_in(b"{}", |reader| {
        let name = reader.skip_value().filter(|name| name.starts_with('"'))?;
        reader.take(b':').then_some(())?;
        let is_list = reader.rest().starts_with('[');
        let place = scope.clone().update(&[is_list.into()]).update(name.as_bytes()).finalize();
        let nonce = *place.as_bytes().first_chunk()?;
        let mut trail = u128::from_le_bytes(*place.as_bytes().last_chunk()?);
        if !is_list {
            return reader.part(nonce, &mut trail, false);
        }
        let before = reader.parts.len();
        reader.each_in(b"[]", |reader| match is_container(reader.rest()) {
            true => reader.part(nonce, &mut trail, true),
            false => reader.skip_value().map(drop),
        })?;
        let listed = reader.parts.get_mut(before..)?;
        remember_block(text, nonce, listed.get(..listed.len().saturating_sub(UNSETTLED))?);
        let last = listed.last_mut().filter(|part| part.known.as_ref().is_none_or(|known| !known.is_block));
        last.into_iter().for_each(|part| part.is_latest = CONVERSATIONS.contains(&name));
        Some(())
    })?;
    reader.rest().is_empty().then_some(reader.parts)
}

/// One a turn is enough to keep up.
fn remember_block(text: &str, nonce: [u8; 12], parts: &[Part<'_>]) -> Option<()> {
    let is_single = |part: &Part<'_>| part.known.as_ref().is_some_and(|known| !known.is_block);
    // What stands between two parts of a list of objects is a comma. Anything else there was not inspected with them.
    let are_adjacent = |[a, b]: &[Part<'_>; 2]| {
        text.get(json::span(text, a.text).end..json::span(text, b.text).start)
            .is_some_and(|gap| gap.trim() == ",")
    };
    let block = parts
        .windows(BLOCK)
        .find(|block| block.iter().all(is_single) && block.array_windows().all(are_adjacent))?;
    let (first, last) = (block.first()?, block.last()?);
    let whole = text.get(json::span(text, first.text).start..json::span(text, last.text).end)?;
    let (mut tally, mut edits) = (Tally::default(), Vec::new());
    for (part, known) in block.iter().filter_map(|part| Some((part, part.known.as_ref()?))) {
        known.found.iter().for_each(|found| tally.absorb(&found.tally));
        edits.extend(known.edit(part.text));
    }
    let found = Found::of(tally, whole, &json::replaced(whole, edits));
    Known { found, is_block: true, ..first.known.clone()? }.remember(tag(nonce, whole)?);
    first.length.store(whole.len() as u32, Relaxed);
    Some(())
}

fn tag(nonce: [u8; 12], text: &str) -> Option<u128> {
    let nonce = Nonce::assume_unique_for_key(nonce);
    let tag = KEY.as_ref()?.seal_in_place_separate_tag(nonce, Aad::from(text), &mut []).ok()?;
    tag.as_ref().try_into().ok().map(u128::from_le_bytes)
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    parts: Vec<Part<'a>>,
    /// Bytes that were hashed on a wrong guess at a length.
    misjudged: usize,
}

impl<'a> Reader<'a> {
    fn rest(&mut self) -> &'a str {
        self.at = json::skip_spaces(self.text.as_bytes(), self.at);
        self.text.get(self.at..).unwrap_or_default()
    }

    fn take(&mut self, mark: u8) -> bool {
        let is_there = self.rest().as_bytes().first() == Some(&mark);
        self.at += usize::from(is_there);
        is_there
    }

    fn each_in(
        &mut self,
        &[open, close]: &[u8; 2],
        mut read: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        self.take(open).then_some(())?;
        let mut is_first = true;
        while !self.take(close) {
            (std::mem::take(&mut is_first) || self.take(b',')).then(|| read(self))??;
        }
        Some(())
    }

    fn skip_value(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let value = rest.get(Tree::parse_first(rest)?.root().range())?;
        self.at += value.len();
        Some(value)
    }

    fn part(&mut self, nonce: [u8; 12], trail: &mut u128, is_in_list: bool) -> Option<()> {
        let (rest, start) = (self.rest(), self.at);
        let look_up = |part: &str| tag(nonce, part).map(|tag| (tag, Known::by(tag)));
        let is_worth_it =
            |part: &&str| is_in_list || part.len() >= MIN_SETTING && part.starts_with(['{', '"']);
        let length = LENGTHS.get(*trail as usize % MAX_PARTS)?;
        let may_guess = |part: &&str| part.ends_with(['}', ']', '"']) && self.misjudged < self.text.len();
        let guess = rest.get(..length.load(Relaxed) as usize).filter(may_guess).filter(is_worth_it);
        // A known part ends in its own bracket or quote, so it cannot be the start of a longer value.
        let found = match guess.zip(guess.and_then(look_up)) {
            Some((part, found @ (_, Some(_)))) => {
                self.at += part.len();
                Some(found)
            }
            _ => {
                self.misjudged += guess.map_or(0, str::len);
                let part = Some(self.skip_value()?).filter(is_worth_it);
                part.inspect(|part| length.store(part.len() as u32, Relaxed)).and_then(look_up)
            }
        };
        let (tag, known) = found.unzip();
        *trail = trail.rotate_left(1) ^ tag.unwrap_or(0);
        let text = self.text.get(start..self.at)?;
        self.parts.push(Part { text, known: known.flatten(), is_latest: false, is_in_list, tag, length });
        (self.parts.len() <= MAX_OF_PROMPT).then_some(())
    }
}
