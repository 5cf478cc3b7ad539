//! Runs a test on mutations of its examples. It is an ordinary test, so it reaches private parsers.
//!
//! The same few inputs are tried each time, unless `scripts/fuzz` has set `EXEAT_FUZZ_SECONDS` and `EXEAT_FUZZ_SEED`.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "a panic is how a test fails"
)]

mod failure;
mod mutate;

use std::hash::{DefaultHasher, Hasher};
use std::panic::Location;
use std::str::FromStr;
use std::time::{Duration, Instant};

use failure::{Watchdog, fails, shrunk};
use mutate::{Random, mutated};

/// Inputs that were accepted are mutated further, which leads deeper into a grammar.
const MAX_KEPT: usize = 256;
const LONGEST_KEPT: usize = 2048;

/// `target` panics on a fault, and says whether the input got past its parser. Some must, or nothing was tested.
#[track_caller]
pub fn fuzz<E: AsRef<[u8]>>(
    cases: usize,
    examples: impl IntoIterator<Item = E>,
    mut target: impl FnMut(&[u8]) -> bool,
) {
    let examples: Vec<_> = examples.into_iter().map(|example| example.as_ref().to_vec()).collect();
    let (seed, time) = (setting("EXEAT_FUZZ_SEED").unwrap_or(1), setting("EXEAT_FUZZ_SECONDS"));
    let (place, time) = (Location::caller(), time.map(Duration::from_secs_f64));
    let (mut random, mut kept, watchdog) = (Random(seed), Vec::<Vec<u8>>::new(), Watchdog::start(place));
    let (start, mut tried, mut accepted, mut slowest) = (Instant::now(), 0, 0, (Duration::ZERO, 0));
    while tried < cases || time.is_some_and(|time| start.elapsed() < time) {
        let parents = if kept.is_empty() || random.below(2) == 0 { &examples } else { &kept };
        let input = mutated(random.among(parents).clone(), &examples, &mut random, time.is_some());
        let (began, mut is_accepted) = (watchdog.note(&input), false);
        if fails(|| is_accepted = target(&input)) {
            let input = shrunk(input, |input| {
                watchdog.note(input);
                fails(|| _ = target(input))
            });
            eprintln!("input {tried} of seed {seed} shrinks to b\"{}\"", input.escape_ascii());
            target(&input);
            panic!("it failed only after the inputs before it");
        }
        slowest = slowest.max((began.elapsed(), input.len()));
        (tried, accepted) = (tried + 1, accepted + usize::from(is_accepted));
        if is_accepted && input.len() <= LONGEST_KEPT {
            kept.push(input);
            if kept.len() > MAX_KEPT {
                kept.swap_remove(random.below(MAX_KEPT));
            }
        }
    }
    let (longest, length) = slowest;
    eprintln!(
        "{place}: {tried} inputs, {accepted} accepted; the slowest took {longest:.0?} for {length} bytes"
    );
    assert!(accepted * 200 > tried, "too few inputs got past the parser");
}

/// The same for a parser of text.
#[track_caller]
pub fn fuzz_text<E: AsRef<[u8]>>(
    cases: usize,
    examples: impl IntoIterator<Item = E>,
    mut target: impl FnMut(&str) -> bool,
) {
    fuzz(cases, examples, |input| target(&String::from_utf8_lossy(input)));
}

/// `input` as a stream might bring it. The cuts depend on it alone, so a failure repeats.
pub fn pieces(mut input: &[u8]) -> Vec<&[u8]> {
    let mut hasher = DefaultHasher::new();
    hasher.write(input);
    let mut random = Random(hasher.finish());
    let longest = *random.among(&[1, 3, 16, 200]) * (1 + input.len() / 1024);
    let next = || input.split_off(..input.len().min(1 + random.below(longest))).filter(|it| !it.is_empty());
    std::iter::from_fn(next).collect()
}

/// The same, cut between characters.
pub fn text_pieces(text: &str) -> Vec<&str> {
    let (mut start, mut end) = (0, 0);
    let next = |piece: &[u8]| {
        end += piece.len();
        text.get(start..end).inspect(|_| start = end)
    };
    pieces(text.as_bytes()).into_iter().filter_map(next).collect()
}

fn setting<T: FromStr>(name: &str) -> Option<T> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}
