//! Hexadecimal, in one piece or in groups.

use std::ops::Range;

use super::{Encoded, Radix, Reading};
use crate::bytes::Around;
use crate::trigger::Shape;

/// Eight bytes.
const MIN_DIGITS: usize = 16;

/// Groups this long are lines or labels, cut anywhere. Shorter ones of uneven width are just numbers.
const LONG_GROUP: usize = 8;

/// Room for a line break and an indent.
const MAX_GAP: usize = 40;

pub const fn is_hex_separator(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b':' | b',' | b'.' | b'-' | b'_' | b';' | b'/' | b'+' | b'|' | b'\t' | b'\r' | b'\n'
    )
}

fn group_at(text: &[u8], at: usize) -> Range<usize> {
    let start = if text.part(at..at + 2).eq_ignore_ascii_case(b"0x") { at + 2 } else { at };
    start..text.run_end(start, usize::MAX, |byte| byte.is_ascii_hexdigit())
}

/// The digits that start at `at`, if they are enough, and where to ask again.
pub fn hex(text: &[u8], at: usize) -> (Option<Encoded>, usize) {
    let first = group_at(text, text.run_start(at, LONG_GROUP, |byte| byte.is_ascii_hexdigit()));
    let next = |group: &Range<usize>| {
        let start = text.run_end(group.end, MAX_GAP, is_hex_separator);
        Some(group_at(text, start)).filter(|next| start > group.end && !next.is_empty())
    };
    // The first and the last group may be shorter, or have a neighbour's letters stuck to them.
    let (mut last, mut width, mut total, mut count) = (first.clone(), None, first.len(), 1);
    let mut resume = first.end;
    while let Some(group) = next(&last) {
        let expected = *width.get_or_insert(group.len());
        let is_regular = if expected < LONG_GROUP {
            group.len() == expected && expected % 2 == 0
        } else {
            group.len() >= LONG_GROUP
        };
        (total, count, resume, last) = (total + group.len(), count + 1, last.end, group);
        if !is_regular {
            break;
        }
        resume = last.end;
    }
    // A trigger that starts in the same group would find the same.
    let past_first = first.end + Shape::Hex.length() - 1;
    let resume = resume.max(past_first);
    if total < MIN_DIGITS {
        return (None, if count > 2 { past_first } else { resume });
    }

    let mut encoded = Encoded::default();
    for group in std::iter::successors(Some(first.clone()), next).take(count) {
        encoded.digits.copy(text, group);
    }
    // A row of threes is its own hexadecimal.
    if encoded.digits.bytes.array_windows().all(|[a, b]| a == b) {
        return (None, resume);
    }
    let is_bare = count == 1 && total % 2 == 0 && !text.before(first.start).is_ascii_alphabetic();
    let starts = if is_bare { 0..1 } else { 0..2 };
    encoded.readings.extend(starts.map(|start| Reading { radix: Radix::Hex, digits: start..total }));
    // A neighbour that happens to be hexadecimal must not be stuck to the value.
    if count > 1 {
        let inner = [first.len()..total, 0..total - last.len(), first.len()..total - last.len()];
        let is_short = |digits: &Range<usize>| (MIN_DIGITS..4096).contains(&digits.len());
        encoded
            .variants
            .extend(inner.into_iter().filter(is_short).map(|digits| Reading { radix: Radix::Hex, digits }));
    }
    (Some(encoded), resume)
}

pub fn decode(digits: &[u8], decoded: &mut Vec<u8>) {
    decoded.resize(digits.len() / 2, 0);
    if const_hex::decode_to_slice(digits.part(0..digits.len() & !1), decoded).is_err() {
        decoded.clear();
    }
}
