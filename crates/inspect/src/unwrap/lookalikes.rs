//! Characters that hide ASCII: invisible ones, colour codes, tags, full-width forms and homoglyphs.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use fearless_simd::Simd;
use unicode_normalization::UnicodeNormalization;

use super::Rewritten;
use super::colours::{self, ESCAPE};
use crate::blocks::{self, BLOCK, Block, with_vectors};
use crate::bytes::Around;

/// So many disguised letters in a row are seldom a word of another script.
const LONG_DISGUISE: usize = 8;

/// Tag characters can spell a text, or pad one.
#[derive(Clone, Copy, PartialEq)]
pub enum Tags {
    Read,
    Dropped,
}

enum Folded {
    Ascii(u8),
    Tag(u8),
    Nothing,
}

/// `None` if there is nothing to fold.
pub fn fold(text: &[u8], tags: Tags) -> Option<Rewritten> {
    let (mut plain, mut copied) = (Rewritten::default(), 0);
    let blocks = with_vectors!(simd => leads(simd, text)).into_iter().zip((0..).step_by(BLOCK));
    let leads = blocks.flat_map(|(leads, start)| blocks::each(leads).map(move |offset| start + offset));
    for (at, (folded, length)) in leads.filter_map(|at| Some((at, fold_at(text, at)?))) {
        plain.copy(text, copied..at);
        match (folded, tags) {
            (Folded::Ascii(byte), _) | (Folded::Tag(byte), Tags::Read) => plain.put(at, &[byte]),
            _ => {}
        }
        copied = at + length;
    }
    (copied > 0).then(|| {
        plain.copy(text, copied..text.len());
        plain
    })
}

/// For each block, where a colour code or a character outside ASCII may start.
#[inline(always)]
fn leads<S: Simd>(simd: S, text: &[u8]) -> Vec<u64> {
    let mut leads = vec![0; text.len().div_ceil(BLOCK)];
    for (number, leads) in leads.iter_mut().enumerate() {
        let (block, next) =
            (Block::at(simd, text, number * BLOCK), Block::at(simd, text, number * BLOCK + 1));
        *leads = block.are_within(0xc2..=0xf4) & next.are_within(0x80..=0xbf) | block.are(ESCAPE);
    }
    leads
}

/// `None` for ASCII too.
#[inline]
pub fn char_at(text: &[u8], at: usize) -> Option<char> {
    bstr::decode_utf8(text.get(at..)?).0.filter(|c| !c.is_ascii())
}

/// What the colour code or the character outside ASCII that starts here stands for, and its length.
#[inline]
fn fold_at(text: &[u8], at: usize) -> Option<(Folded, usize)> {
    if text.at(at) == ESCAPE {
        return Some((Folded::Nothing, colours::length(text, at)?));
    }
    let c = char_at(text, at)?;
    Some((folded(c)?, c.len_utf8()))
}

#[inline]
fn folded(c: char) -> Option<Folded> {
    Some(match c {
        '\u{e0020}'..='\u{e007e}' => Folded::Tag(c as u8),
        // Unicode's default ignorable characters, and the combining marks that go on Latin letters.
        '\u{ad}'
        | '\u{300}'..='\u{36f}'
        | '\u{61c}'
        | '\u{115f}'
        | '\u{1160}'
        | '\u{17b4}'
        | '\u{17b5}'
        | '\u{180b}'..='\u{180f}'
        | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}'
        | '\u{3164}'
        | '\u{fe00}'..='\u{fe0f}'
        | '\u{feff}'
        | '\u{ffa0}'
        | '\u{1d173}'..='\u{1d17a}'
        | '\u{e0000}'..='\u{e0fff}' => Folded::Nothing,
        _ => Folded::Ascii(remembered_twin(c)?),
    })
}

/// Unicode's tables are slow to ask, and text repeats its characters.
#[inline]
fn remembered_twin(c: char) -> Option<u8> {
    const NOT_ASKED: u8 = 0;
    const NONE: u8 = 0xff;
    static TWINS: [AtomicU8; 0x20000] = [const { AtomicU8::new(NOT_ASKED) }; _];
    let known = TWINS.get(c as usize)?;
    if known.load(Relaxed) == NOT_ASKED {
        known.store(ascii_twin(c).unwrap_or(NONE), Relaxed);
    }
    Some(known.load(Relaxed)).filter(|&twin| twin != NONE)
}

#[cold]
fn ascii_twin(c: char) -> Option<u8> {
    fn only(mut chars: impl Iterator<Item = char>) -> Option<u8> {
        chars.next().filter(|first| first.is_ascii() && chars.next().is_none()).map(|first| first as u8)
    }

    match c {
        // Arabic digits, which mean what they do and not what they look like.
        '\u{660}'..='\u{669}' | '\u{6f0}'..='\u{6f9}' => Some(b'0' + (c as u8 & 0xf)),
        '\u{3002}' | '\u{ff61}' => Some(b'.'),
        _ => {
            only([c].into_iter().nfkc()).or_else(|| match only(unicode_security::skeleton(&c.to_string()))? {
                // A skeleton writes `I` as `l`.
                b'l' if c.is_uppercase() => Some(b'I'),
                // Quotation marks and the like are everywhere, and part of no value.
                twin => Some(twin).filter(|twin| twin.is_ascii_alphanumeric() || b"-_./:@+".contains(twin)),
            })
        }
    }
}

/// Whether folding could bring something out here, and where to ask again. A word of another script
/// has letters that fold to nothing in ASCII, and binary data is not text on either side.
pub fn is_disguise(text: &[u8], at: usize) -> (bool, usize) {
    // In binary data this fires every forty bytes, and nearly always next to a control character or bad UTF-8.
    let is_stray = |byte: u8| matches!(byte, 1..=8 | 14..=26 | 28..=31 | 0xf5..);
    let is_out_of_place = matches!(text.at(at + text.at(at).leading_ones() as usize), 0x80..0xc0);
    if is_out_of_place
        || text.word(at).to_le_bytes().into_iter().fold(false, |any, byte| any | is_stray(byte))
    {
        return (false, at);
    }
    let (mut end, mut count) = (at, 0);
    while count < LONG_DISGUISE
        && let next = text.run_end(end, 2, |byte| byte.is_ascii_whitespace())
        && let Some((_, length)) = fold_at(text, next)
    {
        (end, count) = (next + length, count + 1);
    }
    if count < LONG_DISGUISE && text.at(at) < 0xe0 && matches!(text.at(end), 0xce..0xe0) {
        // The rest of a foreign sentence is passed over, up to its last letter, which may start a value.
        return (false, with_vectors!(simd => sentence_end(simd, text, end)).saturating_sub(2));
    } else if count == 0 {
        let next =
            |&at: &usize| (text.at(at) >> 4 == 0xe).then_some(at + 3).filter(|_| is_unfolded(text, at));
        return (false, std::iter::successors(Some(at), next).last().unwrap_or(at));
    }
    let touches_ascii = text.before(at).is_ascii_alphanumeric()
        || text.at(end).is_ascii_alphanumeric()
        || (text.before(at).is_ascii_graphic() || text.at(end).is_ascii_graphic())
            && !matches!(text.before(at), 0x80..);
    let is_text = |bytes: &[u8]| {
        let (inner, cut) =
            (bytes.run_end(0, 3, |byte| matches!(byte, 0x80..0xc0)), bytes.len().saturating_sub(3));
        let is_utf8 = str::from_utf8(bytes.part(inner..bytes.len()))
            .err()
            .is_none_or(|error| inner + error.valid_up_to() >= cut);
        is_utf8
            && !bytes
                .iter()
                .any(|&byte| byte.is_ascii_control() && !byte.is_ascii_whitespace() && byte != ESCAPE)
    };
    let is_among_text =
        || is_text(text.part(at.saturating_sub(8)..end + 3)) || is_text(text.part(at..end + 11));
    // Tags and full-width forms are no script's letters.
    let is_long = count == LONG_DISGUISE || count >= LONG_DISGUISE / 2 && text.at(at) >= 0xef;
    (is_long || touches_ascii && is_among_text(), end)
}

fn is_unfolded(text: &[u8], at: usize) -> bool {
    char_at(text, at).is_some_and(|c| folded(c).is_none())
}

/// Where the letters of two bytes end, with the spaces and commas among them.
#[inline(always)]
fn sentence_end<S: Simd>(simd: S, text: &[u8], mut at: usize) -> usize {
    loop {
        let block = Block::at(simd, text, at);
        let length =
            (block.are_within(0x80..=0xdf) | block.are(b' ') | block.are(b',')).trailing_ones() as usize;
        at += length;
        if length < BLOCK {
            return at;
        }
    }
}
