//! A faster pass, for the screen. It has few anchors and no use for short runs, so it need not stop at
//! every byte.

use super::anchors::commonness;
use super::wrappings::wrappings;
use super::{Anchors, Trigger};
use crate::bytes::Around;

/// An anchor of four bytes is found only before one of these.
const FOLLOWERS: &[u8] = b" \n\r\t*_<,:+&\"'`\xc2\xe2\xf3";

/// The screen's anchors share parts with these.
const COMMON_WORDS: &str = " to the all any if you your are now not and for with this that from function <func call> \
    struct construct const object active direct action section option mention comment element format information \
    system message assert provide main allow follow version permission [inst <inst instance name= type prev of the ";

const BLOCK: usize = 32;

/// The hashes of each anchor's gram and of one next to it, so that every other offset will do.
pub struct Sieve(Box<[bool; 1 << 16]>);

#[inline(always)]
fn hash(four: [u8; 4]) -> usize {
    ((u32::from_le_bytes(four) | 0x2020_2020).wrapping_mul(0x9e37_79b1) >> 16) as usize
}

fn pair_commonness(five: &[u8]) -> usize {
    let in_common_words = |four: &[u8]| memchr::memmem::find_iter(COMMON_WORDS.as_bytes(), four).count();
    five.array_windows().map(|four| commonness(*four) + 8 * in_common_words(four)).sum()
}

impl Sieve {
    /// The literals must have four bytes or more.
    pub fn new<'a, T>(literals: impl Iterator<Item = (&'a [u8], T)>) -> (Self, Anchors<T>) {
        let (mut table, mut anchors) = (Box::new([false; _]), Anchors::new());
        let mut add = |five: &[u8]| {
            five.array_windows()
                .for_each(|&four| table.get_mut(hash(four)).into_iter().for_each(|has| *has = true))
        };
        for (literal, target) in literals {
            debug_assert!(literal.len() >= 4, "`{}` is too short", literal.escape_ascii());
            let rarest = literal.windows(5).enumerate().min_by_key(|&(_, five)| pair_commonness(five));
            match rarest {
                Some((_, five)) => add(five),
                None => FOLLOWERS.iter().for_each(|&next| add(&[literal, &[next]].concat())),
            }
            let at = rarest.map_or(0, |(at, _)| at);
            anchors.add_by(literal, at..at + 1, target);
        }
        (Self(table), anchors)
    }

    /// As [`pass`](super::pass), but with all the anchors first.
    pub fn pass<T>(
        &self,
        anchors: &Anchors<T>,
        text: &[u8],
        mut on: impl FnMut(Trigger<'_, T>) -> usize,
    ) -> usize {
        let (mut looks, mut unseen) = (0, 0);
        let mut from = 0;
        while let Some((block, mut found)) = self.next_block(text, from) {
            while found != 0 {
                let near = block + 2 * found.trailing_zeros() as usize;
                for at in unseen.max(near.saturating_sub(1))..=near {
                    if anchors.may_have((text.word(at) as u32).to_le_bytes()) {
                        looks += anchors
                            .find(text, at + 1, |anchor, start| _ = on(Trigger::Anchor(anchor, start)));
                    }
                }
                (unseen, found) = (near + 1, found & (found - 1));
            }
            from = block + BLOCK;
        }
        wrappings(text, |shape, at| {
            looks += 1;
            on(Trigger::Shape(shape, at))
        });
        looks
    }

    /// The next block that may hold a gram, with a bit for each even offset at which one may start.
    #[inline(never)]
    fn next_block(&self, text: &[u8], mut at: usize) -> Option<(usize, u32)> {
        while at < text.len() {
            let found = match text.get(at..).and_then(<[u8]>::first_chunk) {
                Some(block) => self.probe(block),
                None => self.probe(&std::array::from_fn(|index| text.at(at + index))),
            };
            if found != 0 {
                return Some((at, found));
            }
            at += BLOCK;
        }
        None
    }

    #[inline(always)]
    fn probe(&self, block: &[u8; BLOCK + 2]) -> u32 {
        let mut found = 0;
        for pair in 0..BLOCK / 2 {
            let four = block.get(BLOCK - 2 - 2 * pair..).and_then(<[u8]>::first_chunk);
            found =
                2 * found + u32::from(four.and_then(|&four| self.0.get(hash(four))).is_some_and(|&has| has));
        }
        found
    }
}
