//! The parts of decoded bytes that could hold anything. Three readings of four are noise, as is any image.

use std::ops::Range;

use fearless_simd::Simd;

use crate::blocks::{self, Block, with_vectors};
use crate::bytes::Around;
use crate::unpack;
use crate::unwrap::colours::ESCAPE;

/// Up to this, each byte gets a bit of its own.
const SHORT: usize = blocks::BLOCK;

const BLOCK: usize = 32;
const SHORE: usize = 128;

/// Any fifteen bytes of ASCII are in one, and any 63 of UTF-8 or UTF-16.
pub fn islands(bytes: &[u8], mut each: impl FnMut(Range<usize>)) {
    if bytes.len() <= SHORT && has_short_text(bytes) || has_container(bytes) {
        return each(0..bytes.len());
    } else if bytes.len() <= SHORT {
        return;
    }
    let (blocks, rest) = bytes.as_chunks::<BLOCK>();
    let last = bytes.last_chunk().filter(|_| !rest.is_empty());
    let mut open: Option<Range<usize>> = None;
    for (_, start) in
        blocks.iter().chain(last).zip((0..).step_by(BLOCK)).filter(|(block, _)| may_be_text(block))
    {
        let island = usize::saturating_sub(start, SHORE)..bytes.len().min(start + BLOCK + SHORE);
        match &mut open {
            Some(open) if open.end >= island.start => open.end = island.end,
            _ => open.replace(island).into_iter().for_each(&mut each),
        }
    }
    open.into_iter().for_each(each);
}

/// Eight bytes of ASCII, ten that could be UTF-8, or the zeros or the mark of UTF-16.
fn has_short_text(bytes: &[u8]) -> bool {
    with_vectors!(simd => has_text(Block::at(simd, bytes, 0), bytes))
}

#[inline(always)]
fn has_text<S: Simd>(block: Block<S>, bytes: &[u8]) -> bool {
    let ascii = block.are_within(b' '..=b'~') | block.are_within(b'\t'..=b'\r') | block.are(ESCAPE);
    let (leads, rest) = (block.are_within(0xc2..=0xf3), block.are_within(0x80..=0xbf));
    let zeros = (block.are(0) & blocks::first(bytes.len())).count_ones();
    let has_run = |bits: u64, length: u32| (1..length).fold(bits, |run, shift| run & bits >> shift) != 0;
    let has_mark =
        || (0..4).any(|skipped| matches!((bytes.word(0) >> (8 * skipped)) as u16, 0xfeff | 0xfffe));
    let utf8 = ascii | leads & rest >> 1 | rest & (leads << 1 | leads << 2 | leads << 3);
    has_run(ascii, 8) || has_run(utf8, 10) || zeros >= 3 || has_mark()
}

fn is_plain(byte: u8) -> bool {
    (byte.wrapping_sub(32) < 95) | (byte.wrapping_sub(9) < 5) | (byte == ESCAPE)
}

fn has_container(bytes: &[u8]) -> bool {
    unpack::at_start(bytes).is_some() || unpack::formats_in(bytes).next().is_some()
}

/// Written without branches, so that it is done on whole vectors.
fn may_be_text(block: &[u8; BLOCK]) -> bool {
    let is_stray = |byte: u8| {
        (byte.wrapping_sub(14) < 18) & (byte != ESCAPE)
            | (byte.wrapping_sub(0xf4) < 10)
            | (byte.wrapping_sub(5) < 4)
    };
    let odd = block.map(|byte| u8::from(!is_plain(byte)));
    let has_ascii_word =
        odd.as_chunks().0.iter().fold(false, |any, &word| any | (u64::from_ne_bytes(word) == 0));
    // In UTF-16 a low byte can be anything, but the high ones repeat.
    let is_wide = block.iter().zip(block.iter().skip(4)).map(|(a, b)| u8::from(a == b)).sum::<u8>() >= 6;
    has_ascii_word | is_wide | !block.iter().fold(false, |any, &byte| any | is_stray(byte))
}
