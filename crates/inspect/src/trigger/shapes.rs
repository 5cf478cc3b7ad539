//! What has no literal to be found by: short sequences of byte classes.
//!
//! Each class gets a bit for each byte. A shape ends where its classes' bits, each moved on, are all set.

#![expect(
    clippy::indexing_slicing,
    reason = "the tables are built while compiling, and have a row for each class, shape and block"
)]

use fearless_simd::prelude::*;
use fearless_simd::u64x8;

use super::{BLOCKS, Marks};
use crate::blocks::{self, BLOCK, Block, Set, with_vectors};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Fifteen characters of any base64 or base32 alphabet. Names have `_` far more often than they do.
    Run,
    /// What ASCII text looks like in base64, which gives a shorter run away.
    Base64Text,
    Hex,
    Number,
    Ipv6,
    At,
    Percent,
    Backslash,
    /// Or a soft line break, which shares its bits.
    Entity,
    NonAscii,
    Utf16,
}

impl Shape {
    pub const ALL: [Self; 11] = {
        use Shape::*;
        [Run, Base64Text, Hex, Number, Ipv6, At, Percent, Backslash, Entity, NonAscii, Utf16]
    };

    /// One letter a class. `<` is the byte before the shape, which is not of the first class.
    const fn classes(self) -> &'static [u8] {
        match self {
            Self::Run => b"<rrrrrrrrrrrrrr",
            Self::Base64Text => b"123r123",
            Self::Hex => b"hhggggggggggh",
            Self::Number => b"<dsssssd",
            Self::Ipv6 => b"fchh:",
            Self::At => b"@a",
            Self::Percent => b"%u",
            Self::Backslash => b"\\e",
            Self::Entity => b"&#",
            Self::NonAscii => b"LC",
            Self::Utf16 => b"p0p0p",
        }
    }

    pub const fn length(self) -> usize {
        self.classes().len() - (self.classes()[0] == b'<') as usize
    }
}

/// The shape and its start, if it is there. Not for one that depends on the byte before it.
#[inline(always)]
pub fn at(shape: Shape, text: &[u8], start: usize) -> Option<(Shape, usize)> {
    let mut pairs = shape.classes().iter().zip(text.get(start..start + shape.length())?);
    pairs.all(|(&class, &byte)| SETS[NUMBERS[usize::from(class)]].has(byte)).then_some((shape, start))
}

const fn is_in(class: u8, byte: u8) -> bool {
    match class {
        b'r' => matches!(byte, b'+' | b'/' | b'-') || byte.is_ascii_alphanumeric(),
        // Each of a group's first three characters holds the top bit of a byte, which is zero.
        b'1' => matches!(byte, b'C' | b'D' | b'I'..=b'Z' | b'a'..=b'f'),
        b'2' => {
            matches!(byte, b'A' | b'C'..=b'H' | b'Q' | b'S'..=b'X' | b'g' | b'i'..=b'n' | b'w' | b'y' | b'z' | b'0'..=b'3')
        }
        b'3' => match byte {
            b'A'..=b'Z' => (byte - b'A') % 4 < 2,
            b'a'..=b'z' => (byte - b'a') % 4 >= 2,
            _ => matches!(byte, b'0' | b'1' | b'4' | b'5' | b'8' | b'9'),
        },
        b'h' => byte.is_ascii_hexdigit(),
        b'g' => byte.is_ascii_hexdigit() || byte == b'x' || crate::unwrap::is_hex_separator(byte),
        b'd' => byte.is_ascii_digit(),
        b's' => matches!(byte, b'0'..=b'9' | b' ' | b'.' | b'-' | b'(' | b')' | b'/' | b'+'),
        b'f' => matches!(byte, b'f' | b'F'),
        b'c' => matches!(byte, b'c'..=b'e' | b'C'..=b'E'),
        b'a' => byte == b'[' || byte.is_ascii_alphanumeric(),
        b'u' => byte == b'u' || byte.is_ascii_hexdigit(),
        b'e' => matches!(byte, b'u' | b'U' | b'x' | b'/' | b'\\' | b'\'' | b'_' | b'-' | b'0'..=b'3'),
        b'&' => matches!(byte, b'&' | b'='),
        b'#' => matches!(byte, b'#' | b'\n' | b'\r'),
        // The lead bytes of the scripts and symbols that can stand for ASCII, and a continuation.
        b'L' => matches!(
            byte,
            0xc2 | 0xc4 | 0xc7 | 0xc9
                ..=0xd6 | 0xd8 | 0xd9 | 0xdb | 0xe1 | 0xe2 | 0xe3 | 0xea | 0xef | 0xf0 | 0xf3
        ),
        b'C' => matches!(byte, 0x80..=0xbf),
        b'p' => matches!(byte, b' '..=b'~'),
        b'0' => byte == 0,
        _ => byte == class,
    }
}

const CLASSES: &[u8] = b"r123hgdsfc:@a%u\\e&#p0LC";

const SETS: [Set; CLASSES.len()] = {
    let (mut sets, mut cell) = ([Set::EMPTY; _], 0);
    while cell < CLASSES.len() * 256 {
        if is_in(CLASSES[cell / 256], cell as u8) {
            sets[cell / 256] = sets[cell / 256].with(cell as u8);
        }
        cell += 1;
    }
    sets
};

/// By a class's letter, its place in those.
const NUMBERS: [usize; 128] = {
    let (mut numbers, mut number) = ([usize::MAX; _], 0);
    while number < CLASSES.len() {
        numbers[CLASSES[number] as usize] = number;
        number += 1;
    }
    numbers
};

const LENGTHS: [usize; Shape::ALL.len()] = {
    let (mut lengths, mut number) = ([0; _], 0);
    while number < Shape::ALL.len() {
        lengths[number] = Shape::ALL[number].length();
        number += 1;
    }
    lengths
};

/// A loop over a list's places in which each is a constant, and so is all that is looked up by it.
macro_rules! unrolled {
    ($place:ident in $list:expr => $work:expr) => {
        unrolled!($place, $list, $work, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23)
    };
    ($place:ident, $list:expr, $work:expr, $($number:literal)*) => {{
        const { assert!($list.len() <= [$($number),*].len()) };
        $(if const { $list.len().checked_sub($number + 1).is_some() } {
            const $place: usize = usize::wrapping_rem($number, $list.len());
            $work;
        })*
    }};
}

/// Where the shapes end in the latest chunk of a text.
pub struct Shapes {
    /// For each class, the block before the chunk and then the chunk's.
    classes: [[u64; 1 + BLOCKS]; CLASSES.len()],
    /// Those that are yet to be followed.
    ends: [Marks; Shape::ALL.len()],
    /// For each block, a bit for each shape that has any of those.
    pending: [u64; BLOCKS],
    /// For each shape, the offset from which it may end again.
    waking: [usize; Shape::ALL.len()],
}

impl Shapes {
    pub fn new() -> Self {
        Self { classes: [[0; _]; _], ends: [[0; _]; _], pending: [0; _], waking: [0; _] }
    }

    /// Reads the text's next chunk, and returns a bit for each block in which a shape may end.
    pub fn mark(&mut self, chunk: &[u8]) -> u64 {
        with_vectors!(simd => self.mark_with(simd, chunk))
    }

    #[inline(always)]
    fn mark_with<S: Simd>(&mut self, simd: S, chunk: &[u8]) -> u64 {
        self.classes.iter_mut().for_each(|class| class[0] = class[BLOCKS]);
        let count = chunk.len().div_ceil(BLOCK).min(BLOCKS);
        for number in 0..count {
            let block = Block::at(simd, chunk, number * BLOCK);
            unrolled!(CLASS in CLASSES => self.classes[CLASS][1 + number] = block.are_in(&const { SETS[CLASS] }));
        }
        let mut pending = u64x8::splat(simd, 0);
        unrolled!(SHAPE in Shape::ALL => {
            pending = self.end::<S, SHAPE>(simd).simd_eq(0).select(pending, pending | 1 << SHAPE)
        });
        self.pending = pending.to_array();
        pending.simd_ne(0).to_bitmask() & blocks::first(count)
    }

    #[inline(always)]
    fn end<S: Simd, const SHAPE: usize>(&mut self, simd: S) -> u64x8<S> {
        let (classes, mut ends) = (const { Shape::ALL[SHAPE].classes() }, u64x8::splat(simd, !0));
        for place in 0..classes.len() {
            let is_before = classes[place] == b'<';
            let class = &self.classes[NUMBERS[usize::from(classes[place + usize::from(is_before)])]];
            let (own, before) =
                (u64x8::from_slice(simd, &class[1..]), u64x8::from_slice(simd, &class[..BLOCKS]));
            let distance = (classes.len() - 1 - place) as u32;
            let moved = (own << distance) | (before >> 1 >> (63 - distance));
            ends &= if is_before { !moved } else { moved };
        }
        self.ends[SHAPE] = ends.to_array();
        ends
    }

    /// Tells `on`, in order, where each shape starts that ends in the block at `start` and before `limit`.
    /// It returns the offset from which that shape is of interest again.
    #[inline(always)]
    pub fn follow(&mut self, start: usize, limit: usize, mut on: impl FnMut(Shape, usize) -> usize) {
        let block = start / BLOCK % BLOCKS;
        while let Some((offset, shape)) = blocks::each(self.pending[block])
            .map(|shape| (self.ends[shape][block].trailing_zeros() as usize, shape))
            .min_by_key(|&(offset, _)| offset)
            .filter(|&(offset, _)| start + offset < limit)
        {
            let (end, waking) = (start + offset, &mut self.waking[shape]);
            if end >= *waking {
                *waking = on(Shape::ALL[shape], end + 1 - LENGTHS[shape]);
            }
            self.ends[shape][block] &= !blocks::first((end + 1).max(*waking) - start);
            self.pending[block] ^= u64::from(self.ends[shape][block] == 0) << shape;
        }
    }
}

/// The shapes in the first chunk of a text, with an `on` as for [`Shapes::follow`].
pub fn in_start(text: &[u8], mut on: impl FnMut(Shape, usize) -> usize) {
    let mut shapes = Shapes::new();
    blocks::each(shapes.mark(text)).for_each(|number| shapes.follow(number * BLOCK, text.len(), &mut on));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trigger::{Anchors, Trigger, pass};

    fn starts_at(shape: Shape, text: &[u8], at: usize) -> bool {
        let own = shape.classes().strip_prefix(b"<");
        let follows_own = own.is_some_and(|own| at > 0 && is_in(own[0], text[at - 1]));
        let mut classes = own.unwrap_or(shape.classes()).iter().zip(at..);
        !follows_own && classes.all(|(&class, at)| text.get(at).is_some_and(|&byte| is_in(class, byte)))
    }

    #[test]
    fn fuzz_blocks_find_the_shapes_and_anchors_that_single_bytes_do() {
        let unit =
            "QUJDREVGR0hJSktMTU5P 0a:1b:2c:3d:4e:5f 415 555 0100 fd00: a@b %41 \\u &#1 а a\0b\0c xyz Wxyz.";
        let mut anchors = Anchors::new();
        ["xyz", "wxyz."].into_iter().for_each(|literal| anchors.add(literal.as_bytes(), ()));
        exeat_fuzz::fuzz(300, [unit.to_owned(), unit.repeat(13)], |text| {
            let (mut shapes, mut literals) = (Vec::new(), Vec::new());
            pass(&anchors, (text, text), |trigger| {
                match trigger {
                    Trigger::Shape(shape, at) => shapes.push((shape, at)),
                    Trigger::Anchor(anchor, at) => literals.push((at, anchor.literal.len())),
                }
                0
            });
            let ending = |end: usize| Shape::ALL.map(|shape| Some((shape, end.checked_sub(shape.length())?)));
            let all = (1..=text.len()).flat_map(ending).flatten();
            assert_eq!(shapes, all.filter(|&(shape, at)| starts_at(shape, text, at)).collect::<Vec<_>>());

            let lower = text.to_ascii_lowercase();
            let all = (0..text.len()).flat_map(|at| [(at, "xyz"), (at, "wxyz.")]);
            let there = all.filter(|(at, literal)| lower[*at..].starts_with(literal.as_bytes()));
            literals.sort();
            assert_eq!(literals, there.map(|(at, literal)| (at, literal.len())).collect::<Vec<_>>());
            true
        });
    }
}
