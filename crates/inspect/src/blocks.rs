//! Sixty-four bytes at once, with a bit for each, the first lowest.
//!
//! What takes a `Simd` is always inlined, into a copy of its caller for each kind of processor.

use std::ops::RangeInclusive;

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u8x64};

use crate::bytes::Around;

pub const BLOCK: usize = 64;

/// Runs the expression with the widest vectors that this processor has.
macro_rules! with_vectors {
    ($simd:ident => $work:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $work)
    };
}
pub(crate) use with_vectors;

/// Bytes that are all in ASCII, or all outside it.
#[derive(Clone, Copy)]
pub struct Set {
    /// By a byte's low four bits, a bit for each value of the next three.
    rows: [u8; 16],
    is_ascii: bool,
}

#[expect(clippy::indexing_slicing, reason = "sets are built while compiling")]
impl Set {
    pub const EMPTY: Self = Self { rows: [0; _], is_ascii: true };

    pub const fn of(bytes: &[u8]) -> Self {
        match bytes {
            [first, rest @ ..] => Self::of(rest).with(*first),
            [] => Self::EMPTY,
        }
    }

    pub const fn with(mut self, byte: u8) -> Self {
        assert!(u128::from_ne_bytes(self.rows) == 0 || self.is_ascii == byte.is_ascii());
        self.rows[byte as usize % 16] |= 1 << (byte / 16 % 8);
        Self { is_ascii: byte.is_ascii(), ..self }
    }

    #[inline]
    pub const fn has(&self, byte: u8) -> bool {
        self.is_ascii == byte.is_ascii() && self.rows[byte as usize % 16] >> (byte / 16 % 8) & 1 != 0
    }
}

#[derive(Clone, Copy)]
pub struct Block<S: Simd> {
    simd: S,
    pub bytes: u8x64<S>,
}

impl<S: Simd> Block<S> {
    /// Zeros past the end of the text.
    #[inline(always)]
    pub fn at(simd: S, text: &[u8], at: usize) -> Self {
        match text.get(at..).and_then(<[u8]>::first_chunk) {
            Some(whole) => Self::of(simd, whole),
            None => Self::of(simd, &padded(text, at)),
        }
    }

    #[inline(always)]
    pub fn of(simd: S, bytes: &[u8; BLOCK]) -> Self {
        Self { simd, bytes: u8x64::from_slice(simd, bytes) }
    }

    #[inline(always)]
    pub fn are(self, byte: u8) -> u64 {
        self.bytes.simd_eq(byte).to_bitmask()
    }

    #[inline(always)]
    pub fn are_within(self, range: RangeInclusive<u8>) -> u64 {
        (self.bytes - *range.start()).simd_le(range.end() - range.start()).to_bitmask()
    }

    #[inline(always)]
    pub fn are_in(self, set: &Set) -> u64 {
        let columns = if set.is_ascii { POWERS } else { POWERS << 64 };
        let column = self.look_up(columns.to_le_bytes(), self.bytes >> 4);
        (self.look_up(set.rows, self.bytes & 15) & column).simd_ne(0).to_bitmask()
    }

    /// The bytes that have the bit whose number is the low three bits of the same byte of `other`.
    #[inline(always)]
    pub fn have_bit(self, other: Self) -> u64 {
        (self.look_up(POWERS.to_le_bytes(), other.bytes & 7) & self.bytes).simd_ne(0).to_bitmask()
    }

    #[inline(always)]
    pub fn replace(self, which: u64, byte: u8) -> Self {
        let which = fearless_simd::mask8x64::from_bitmask(self.simd, which);
        Self { bytes: which.select(u8x64::splat(self.simd, byte), self.bytes), ..self }
    }

    #[inline(always)]
    fn look_up(self, table: [u8; 16], places: u8x64<S>) -> u8x64<S> {
        u8x64::block_splat(u8x16::from_slice(self.simd, &table)).swizzle_dyn_within_blocks(places)
    }
}

const POWERS: u128 = 0x8040_2010_0804_0201;

/// The end of a text, which is shorter than `N`, and then zeros.
#[inline(never)]
pub fn padded<const N: usize>(text: &[u8], at: usize) -> [u8; N] {
    let (mut padded, rest) = ([0; N], text.part(at..usize::MAX));
    padded.get_mut(..rest.len()).into_iter().for_each(|start| start.copy_from_slice(rest));
    padded
}

/// The bits of the first `count` bytes.
#[inline(always)]
pub fn first(count: usize) -> u64 {
    if count < BLOCK { !(!0 << count) } else { !0 }
}

/// The numbers of the bits that are set.
#[inline(always)]
pub fn each(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Each bit moved on by `distance`, with the last of the block `before` coming in.
#[inline(always)]
pub fn later(bits: u64, before: u64, distance: usize) -> u64 {
    ((u128::from(bits) << BLOCK | u128::from(before)) << distance >> BLOCK) as u64
}

/// The backslashes that start an escape, given those that did in the block `before`.
#[inline(always)]
pub fn escaping(backslashes: u64, before: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let free = backslashes & !(before >> 63);
    // Adding a row's first bit clears the row. Every other backslash of a row escapes the next.
    let from_even = free & !free.wrapping_add(free & !(free << 1) & EVEN);
    free & !(from_even ^ EVEN)
}
