//! The one pass over every byte. It finds the few places that are worth a closer look.

mod anchors;
mod shapes;
mod sieve;
mod wrappings;

pub use anchors::{Anchor, Anchors};
pub use shapes::Shape;
use shapes::Shapes;
pub use sieve::Sieve;

use crate::blocks::{self, BLOCK};
use crate::bytes::Around;

/// So many blocks are marked, with no branch that depends on the text, before any mark is followed.
const BLOCKS: usize = 8;
const CHUNK: usize = BLOCKS * BLOCK;

/// A bit for each byte of a chunk.
type Marks = [u64; BLOCKS];

pub enum Trigger<'a, T> {
    /// The anchor's literal starts here, in some case.
    Anchor(&'a Anchor<T>, usize),
    Shape(Shape, usize),
}

/// Anchors are sought in `raw`, and shapes in `plain`, which has the same length. For a shape, `on`
/// returns the offset before which it is of no more interest. Returns how many places were looked at.
pub fn pass<T>(
    anchors: &Anchors<T>,
    (raw, plain): (&[u8], &[u8]),
    mut on: impl FnMut(Trigger<'_, T>) -> usize,
) -> usize {
    let mut shapes = Shapes::new();
    // No gram starts before the text.
    let mut looks = anchors.find(raw, 0, |anchor, start| _ = on(Trigger::Anchor(anchor, start)));
    for start in (0..raw.len()).step_by(CHUNK) {
        let grams = anchors.mark(raw, start);
        let with_grams = grams.iter().rev().fold(0, |blocks, &grams| blocks << 1 | u64::from(grams != 0));
        for number in blocks::each(with_grams | shapes.mark(plain.part(start..start + CHUNK))) {
            let (start, mut grams) =
                (start + number * BLOCK, blocks::each(grams.get(number).copied().unwrap_or(0)));
            loop {
                let next = grams.next().map_or(usize::MAX, |offset| start + offset);
                shapes.follow(start, next.min(raw.len()), |shape, at| {
                    looks += 1;
                    on(Trigger::Shape(shape, at))
                });
                if next >= raw.len() {
                    break;
                }
                looks += anchors.find(raw, next + 1, |anchor, at| _ = on(Trigger::Anchor(anchor, at)));
            }
        }
    }
    looks
}
