//! Escapes that stand among plain text: percent, backslash and HTML.

use std::borrow::Cow;

use fearless_simd::Simd;

use super::Rewritten;
use super::colours::ESCAPE;
use crate::blocks::{self, BLOCK, Block, with_vectors};
use crate::bytes::Around;

/// HTML's names for ASCII and for what cannot be seen.
#[rustfmt::skip]
pub const ENTITIES: &[(&str, char)] = &[
    ("&amp;", '&'), ("&lt;", '<'), ("&gt;", '>'), ("&quot;", '"'), ("&apos;", '\''), ("&nbsp;", ' '),
    ("&Tab;", '\t'), ("&NewLine;", '\n'), ("&excl;", '!'), ("&num;", '#'), ("&dollar;", '$'), ("&percnt;", '%'),
    ("&lpar;", '('), ("&rpar;", ')'), ("&ast;", '*'), ("&plus;", '+'), ("&comma;", ','), ("&hyphen;", '-'),
    ("&dash;", '-'), ("&ndash;", '-'), ("&minus;", '-'), ("&period;", '.'), ("&sol;", '/'), ("&colon;", ':'),
    ("&semi;", ';'), ("&equals;", '='), ("&quest;", '?'), ("&commat;", '@'), ("&lsqb;", '['), ("&lbrack;", '['),
    ("&bsol;", '\\'), ("&rsqb;", ']'), ("&rbrack;", ']'), ("&Hat;", '^'), ("&lowbar;", '_'), ("&UnderBar;", '_'),
    ("&grave;", '`'), ("&lcub;", '{'), ("&lbrace;", '{'), ("&vert;", '|'), ("&verbar;", '|'), ("&rcub;", '}'),
    ("&rbrace;", '}'), ("&shy;", '\u{ad}'), ("&ZeroWidthSpace;", '\u{200b}'), ("&zwnj;", '\u{200c}'),
    ("&zwj;", '\u{200d}'), ("&lrm;", '\u{200e}'), ("&rlm;", '\u{200f}'), ("&NoBreak;", '\u{2060}'),
];

enum Meaning {
    Byte(u8),
    Char(char),
}

/// The letter after the backslash, and what the two mean.
const SIMPLE: [(u8, u8); 4] = [(b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'"', b'"')];

/// Puts a space and the character in place of each `\n`, `\r`, `\t` and `\"`. JSON is full of those,
/// and with no offset moved, it needs no second pass for them.
pub fn blank_simple(text: &[u8]) -> Cow<'_, [u8]> {
    match memchr::memchr(b'\\', text) {
        Some(first) => with_vectors!(simd => blank_from(simd, text, first)).into(),
        None => text.into(),
    }
}

#[inline(always)]
fn blank_from<S: Simd>(simd: S, text: &[u8], first: usize) -> Vec<u8> {
    let (mut plain, mut escaping) = (Vec::with_capacity(text.len() + BLOCK), 0);
    plain.extend_from_slice(text.part(0..first));
    for at in (first..text.len()).step_by(BLOCK) {
        let (block, next) = (Block::at(simd, text, at), Block::at(simd, text, at + 1));
        let before = escaping;
        escaping = blocks::escaping(block.are(b'\\'), before);
        let (mut blanked, escaped) = (block, blocks::later(escaping, before, 1));
        let mut are_simple = 0;
        for (letter, meant) in SIMPLE {
            blanked = blanked.replace(escaped & block.are(letter), meant);
            are_simple |= next.are(letter);
        }
        plain.extend_from_slice(&*blanked.replace(escaping & are_simple, b' ').bytes);
    }
    plain.truncate(text.len());
    plain
}

/// `%02x` is far more often a format than an escape.
pub fn is_escape(text: &[u8], at: usize) -> bool {
    !matches!(escape(text, at), None | Some((Meaning::Byte(1..=8), _)))
}

/// What the escape here stands for, and its length. A byte outside ASCII is no character by itself.
pub fn escaped_char(text: &[u8], at: usize) -> Option<(char, usize)> {
    escape(text, at).map(|(meaning, length)| match meaning {
        Meaning::Char(c) => (c, length),
        Meaning::Byte(byte @ ..0x80) => (byte.into(), length),
        Meaning::Byte(_) => (char::REPLACEMENT_CHARACTER, length),
    })
}

/// One layer of every kind of escape at once.
pub fn unescape(text: &[u8]) -> Rewritten {
    let (mut plain, mut copied) = (Rewritten::with_capacity(text.len()), 0);
    for at in memchr::memchr3_iter(b'%', b'\\', b'&', text) {
        let Some((meaning, length)) = (at >= copied).then(|| escape(text, at)).flatten() else { continue };
        plain.copy(text, copied..at);
        match meaning {
            Meaning::Byte(byte) => plain.put(at, &[byte]),
            Meaning::Char(c) => plain.put(at, c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
        copied = at + length;
    }
    plain.copy(text, copied..text.len());
    plain
}

/// What the escape here means, and its length.
fn escape(text: &[u8], at: usize) -> Option<(Meaning, usize)> {
    let digits =
        |from: usize, count: usize, radix: u32| number(text.get(at + from..at + from + count)?, radix);
    let byte = |value: u32, length: usize| Some((Meaning::Byte(value.try_into().ok()?), length));
    let char = |value: u32, length: usize| Some((Meaning::Char(char::from_u32(value)?), length));
    // A number of any length, and the mark that may close it.
    let open_ended = |from: usize, radix: u32, closer: u8| {
        let end = text.run_end(at + from, 16, |byte| char::from(byte).is_digit(radix));
        // A line break or a colour code may have cut the number, and is undone first.
        (!matches!(text.at(end), b'=' | b'\\' | b'%' | ESCAPE | 0x80..)).then_some(())?;
        char(number(text.part(at + from..end), radix)?, end - at + usize::from(text.at(end) == closer))
    };
    match (text.at(at), text.at(at + 1), text.at(at + 2)) {
        (b'\\', b'u', b'{') => open_ended(3, 16, b'}'),
        (mark @ (b'\\' | b'%'), b'u', _) => match digits(2, 4, 16)? {
            high @ 0xd800..0xdc00 if text.part(at + 6..at + 8) == [mark, b'u'] => {
                let pair = char::decode_utf16([high as u16, digits(8, 4, 16)? as u16]).next()?.ok()?;
                char(pair.into(), 12)
            }
            unit => char(unit, 6),
        },
        (b'%', ..) => byte(digits(1, 2, 16)?, 3),
        (b'\\', b'U', _) => char(digits(2, 8, 16)?, 10),
        (b'\\', b'x', _) => byte(digits(2, 2, 16)?, 4),
        (b'\\', b'0'..=b'3', _) => byte(digits(1, 3, 8)?, 4),
        // The last two are Markdown's.
        (b'\\', itself @ (b'\\' | b'/' | b'\'' | b'_' | b'-'), _) => byte(itself.into(), 2),
        (b'\\', b'e', b'[') => byte(ESCAPE.into(), 2),
        (b'\\', b'b', _) => byte(8, 2),
        (b'\\', b'f', _) => byte(12, 2),
        (b'\\', letter, _) => byte(SIMPLE.iter().find(|simple| simple.0 == letter)?.1.into(), 2),
        (b'&', b'#', b'x' | b'X') => open_ended(3, 16, b';'),
        (b'&', b'#', _) => open_ended(2, 10, b';'),
        (b'&', ..) => {
            let name = text.part(at..text.run_end(at + 1, 16, |byte| byte.is_ascii_alphabetic()) + 1);
            let mut known = ENTITIES.iter().filter(|_| name.ends_with(b";"));
            char(known.find(|(entity, _)| entity.as_bytes().eq_ignore_ascii_case(name))?.1.into(), name.len())
        }
        _ => None,
    }
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    digits.first()?;
    digits.iter().try_fold(0u32, |value, &digit| {
        value.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix)?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_simple_escapes_are_blanked_as_if_read_one_by_one() {
        let rows = (0..70).map(|count| format!("{}n\\t\\\"\\r", "\\".repeat(count)));
        exeat_fuzz::fuzz(300, [rows.collect::<String>()], |text| {
            let (mut expected, mut at) = (text.to_vec(), 0);
            while at < text.len() {
                if let (b'\\', Some(simple)) = (text[at], SIMPLE.iter().find(|it| it.0 == text.at(at + 1))) {
                    expected[at..at + 2].copy_from_slice(&[b' ', simple.1]);
                }
                at += 1 + usize::from(text[at] == b'\\');
            }
            assert_eq!(*blank_simple(text), expected);
            true
        });
    }
}
