//! Where a phrase could stand: nothing but gaps, and words of three to eight letters, for long enough.

use std::ops::Range;

use fearless_simd::Simd;

use super::{GAPS, SHORTEST, STOPS};
use crate::blocks::{BLOCK, Block, Set, later, with_vectors};

const LETTERS: Set = Set::of(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");

/// No stretch is so short that it could lie between two breaks in half a block.
const HALF: usize = BLOCK / 2;

pub fn find(text: &[u8]) -> Vec<Range<usize>> {
    with_vectors!(simd => find_with(simd, text))
}

#[inline(always)]
fn find_with<S: Simd>(simd: S, text: &[u8]) -> Vec<Range<usize>> {
    let (mut stretches, mut start, mut before) = (Vec::new(), 0, [0; 3]);
    // The zeros past the end are breaks, which close the last stretch.
    for at in (0..=text.len()).step_by(BLOCK) {
        let block = Block::at(simd, text, at);
        let letters = block.are_in(&LETTERS);
        let threes = letters & later(letters, before[0], 1) & later(letters, before[0], 2);
        let nines = threes & later(threes, before[1], 3) & later(threes, before[1], 6);
        let after_short = !letters & later(letters & !threes, before[0] & !before[1], 1);
        // A word, a stop, perhaps a space, and a word.
        let stops = later(letters, before[0], 1) & block.are_in(&STOPS);
        let stopped = (stops | later(stops, before[2], 1) & block.are(b' ')) & letters >> 1;
        let breaks = !(letters | block.are_in(&GAPS)) | nines | after_short | stopped;
        for (at, breaks) in [(at, breaks as u32), (at + HALF, (breaks >> HALF) as u32)] {
            let end = at + breaks.trailing_zeros() as usize;
            if (end - start >= SHORTEST) & (breaks != 0) {
                stretches.push(start..end);
            }
            start = std::hint::select_unpredictable(
                breaks == 0,
                start,
                at + HALF - breaks.leading_zeros() as usize,
            );
        }
        before = [letters, threes, stops];
    }
    stretches
}

#[cfg(test)]
mod tests {
    use crate::detect::pii::seed::find_all;

    fn count(text: &[u8]) -> usize {
        let mut hits = Vec::new();
        find_all(text, &mut hits);
        hits.len()
    }

    #[test]
    fn the_shortest_phrase_is_found_wherever_it_starts_among_other_words() {
        let short_words = bip39::Language::English.word_list().iter().filter(|word| word.len() == 3);
        let mut phrases =
            short_words.map(|last| format!("cat dog fox egg box zoo oak gym mix van toy {last}"));
        let phrase = phrases.find(|phrase| count(phrase.as_bytes()) == 1).unwrap();
        for (before, after) in
            [("!", ""), ("a ", " of"), ("unlisted. ", ". Then"), ("xyzzy plugh ", " xyzzy")]
        {
            for length in 0..200 {
                let filler = before.repeat(200);
                let text = [&filler.as_bytes()[filler.len() - length..], phrase.as_bytes(), after.as_bytes()]
                    .concat();
                assert_eq!(count(&text), 1, "{}", text.escape_ascii());
            }
        }
    }
}
