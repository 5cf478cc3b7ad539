//! The shapes that the screen has a use for, found a block at a time.

use super::shapes::{self, Shape};
use crate::bytes::Around;
use crate::unwrap::Run;

/// So long a run covers two blocks, wherever it starts. A shorter one has no room for a phrase.
const SHORTEST_RUN: usize = 23;

/// Capitals and digits in two blocks. Encoded text has about nine, and most names and paths have fewer.
const FEWEST_ODD: u64 = 5;

/// Pages are full of these, and the phrases take them for the punctuation that they are.
const PLAIN_ENTITIES: [&[u8]; 10] =
    [b"&lt;", b"&gt;", b"&quot;", b"&amp;", b"&nbsp;", b"&#39;", b"&#34;", b"&#x27;", b"&#60;", b"&#62;"];

const BLOCK: usize = 8;
const CHUNK: usize = 64 * BLOCK;
const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
const IN_RUN: u8 = 1;
const MAY_ESCAPE: u8 = 2;
const ALL_IN_RUN: u64 = EACH_BYTE * IN_RUN as u64;

/// Without branches, so that it is done on whole vectors.
#[inline(always)]
fn class(byte: u8) -> u8 {
    let in_run = ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'+') < 15) | (byte == b'_');
    // Nothing in Chinese can stand for ASCII.
    let may_disguise = (byte.wrapping_sub(1) >= 0xc1) & (byte.wrapping_sub(0xe4) >= 6);
    let may_escape = (byte.wrapping_sub(b'%') < 2) | (byte == b'\\') | may_disguise;
    (u8::from(in_run) * IN_RUN) | (u8::from(may_escape) * MAY_ESCAPE)
}

/// Each escape, disguise and long encoded run. `on` returns where the next of its kind may be.
pub fn wrappings(text: &[u8], mut on: impl FnMut(Shape, usize) -> usize) {
    let (mut classes, mut last, mut runs_read, mut escapes_read) = ([0; CHUNK], 0, 0, 0);
    // Each with how far it has been read, which may be many lines on.
    let mut encodings = [(Shape::Run, 0), (Shape::Base64Text, 0), (Shape::Hex, 0)];
    for (chunk, start) in text.chunks(CHUNK).zip((0..).step_by(CHUNK)) {
        let mut notable = classify(chunk, &mut classes, &mut last);
        while notable != 0 {
            let offset = BLOCK * notable.trailing_zeros() as usize;
            let (at, block) = (start + offset, classes.word(offset));
            let mut marks = block & !ALL_IN_RUN;
            if marks == 0
                && at >= runs_read
                && count_odd(text, at) + count_odd(text, at - BLOCK) >= FEWEST_ODD
            {
                runs_read = run(text, at, &mut encodings, &mut on);
            }
            while marks != 0 && at + BLOCK > escapes_read {
                let mark = at + marks.trailing_zeros() as usize / 8;
                if let Some((shape, start)) = escape(text, mark).filter(|_| mark >= escapes_read) {
                    escapes_read = on(shape, start);
                }
                marks &= marks - 1;
            }
            notable &= notable - 1;
        }
    }
}

/// Returns a bit for each block that may hold an escape, or is in a run with the `last` one.
#[inline(never)]
fn classify(chunk: &[u8], classes: &mut [u8; CHUNK], last: &mut u64) -> u64 {
    classes.iter_mut().zip(chunk).for_each(|(slot, &byte)| *slot = class(byte));
    classes.iter_mut().skip(chunk.len()).for_each(|slot| *slot = 0);
    classes.as_chunks().0.iter().zip(0..).fold(0, |notable, (&block, number)| {
        let block = u64::from_le_bytes(block);
        let is_run = block & std::mem::replace(last, block) == ALL_IN_RUN;
        notable | u64::from(is_run | (block & !ALL_IN_RUN != 0)) << number
    })
}

/// Of a block in a run, the capitals and digits, and `_`.
fn count_odd(text: &[u8], at: usize) -> u64 {
    let block = text.word(at);
    let (capitals, digits) = (block >> 6 & !block >> 5, !block >> 6 & block >> 4);
    ((capitals | digits) & EACH_BYTE).wrapping_mul(EACH_BYTE) >> 56
}

fn escape(text: &[u8], at: usize) -> Option<(Shape, usize)> {
    match text.at(at) {
        b'%' => shapes::at(Shape::Percent, text, at),
        b'\\' => shapes::at(Shape::Backslash, text, at),
        b'&' => is_disguising_entity(text.part(at..text.len())).then_some((Shape::Entity, at)),
        0 => shapes::at(Shape::Utf16, text, at.checked_sub(1)?),
        _ => shapes::at(Shape::NonAscii, text, at),
    }
}

fn is_disguising_entity(text: &[u8]) -> bool {
    if text.at(1) != b'#' && text.at(text.run_end(1, 16, |byte| byte.is_ascii_alphabetic())) != b';' {
        return false;
    }
    let plain = PLAIN_ENTITIES.iter().find_map(|entity| text.strip_prefix(*entity));
    // `&amp;#105;` is escaped twice, and `&lt;|` starts a template's token.
    plain.is_none_or(|rest| matches!((text.at(1), rest.at(0)), (b'a', b'#') | (b'l', b'|')))
}

/// Looks for the `wanted` shapes in the run round `at`, and returns its end.
fn run(
    text: &[u8],
    at: usize,
    wanted: &mut [(Shape, usize)],
    on: &mut impl FnMut(Shape, usize) -> usize,
) -> usize {
    let Run { range, .. } = Run::round(text, at);
    if range.len() < SHORTEST_RUN {
        return range.end;
    }
    // A longer run is decoded whatever it looks like.
    shapes::in_start(text.part(range.clone()), |shape, at| {
        let Some((_, until)) = wanted.iter_mut().find(|(own, _)| *own == shape) else { return usize::MAX };
        if range.start + at + shape.length() > *until {
            *until = on(shape, range.start + at);
        }
        at
    });
    range.end
}
