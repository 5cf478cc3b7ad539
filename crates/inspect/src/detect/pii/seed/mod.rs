//! Recovery phrases. Where words are of the right lengths, one is probed here and there, and a listed one followed.

mod list;
mod phrase;
mod stretches;

use std::ops::Range;

use self::list::{LIST, List, Packed};
use self::phrase::{MIN_WORDS, Run, Word};
use crate::blocks::Set;
use crate::bytes::Around;
use crate::detect::Hit;

/// How many words in a row must be listed before they are followed.
const PROBED_WORDS: usize = 3;
/// The shortest phrase has a word every four bytes, and a probe must fall before its last three.
const STRIDE: usize = (MIN_WORDS - PROBED_WORDS) * 4 + 1;
const SHORTEST: usize = MIN_WORDS * 4 - 1;
/// Room for an indented line of JSON, or for numbered columns.
const MAX_GAP: usize = 24;

pub fn find_all(text: &[u8], hits: &mut Vec<Hit>) {
    if text.len() < SHORTEST {
        return;
    }
    let mut done = 0;
    let probes = |Range { start, end }| (start + STRIDE - 2..=end - SHORTEST + STRIDE - 2).step_by(STRIDE);
    for probe in stretches::find(text).into_iter().flat_map(probes) {
        let listed = |at| Some(word_after(text, at)).filter(|&start| LIST.may_hold(Packed::at(text, start)));
        if let Some(start) = (0..PROBED_WORDS).try_fold(probe, |at, _| listed(at))
            && start >= done
            && !text.before(start).is_ascii_alphabetic()
        {
            done = follow(&LIST, text, start, done, hits);
        }
    }
}

/// Where the next word starts. If none does within a word and a gap, just past there.
fn word_after(text: &[u8], probe: usize) -> usize {
    let Some(ahead) = text.get(probe..).and_then(<[u8]>::first_chunk::<33>) else {
        let gap = text.run_end(probe, usize::MAX, |byte| byte.is_ascii_alphabetic());
        return text.run_end(gap, usize::MAX, |byte| !byte.is_ascii_alphabetic());
    };
    let is_letter = |offset| (ahead.at(offset) | 0x20).wrapping_sub(b'a') < 26;
    // In this form the compiler tests sixteen bytes at once.
    let distances: [u8; 32] =
        std::array::from_fn(
            |offset| if !is_letter(offset) & is_letter(offset + 1) { offset as u8 } else { 32 },
        );
    probe + 1 + usize::from(distances.into_iter().fold(32, u8::min))
}

const GAPS: Set = Set::of(b" \t\r\n+,;-\"'`|0123456789.:()#");

fn is_gap(byte: u8) -> bool {
    GAPS.has(byte)
}

/// These part the words of a phrase only where they are numbered.
const STOPS: Set = Set::of(b".:()#");

fn joins(gap: &[u8]) -> bool {
    gap.iter().any(u8::is_ascii_digit) || !gap.iter().any(|&byte| STOPS.has(byte))
}

fn listed_end(list: &List, text: &[u8], start: usize) -> Option<usize> {
    let word = Packed::at(text, start);
    let end = start + word.len();
    (list.may_hold(word) && end > start && !text.at(end).is_ascii_alphabetic()).then_some(end)
}

/// The listed words that run on from `start`, as their starts and ends.
fn onward(list: &List, text: &[u8], start: usize) -> impl Iterator<Item = (usize, usize)> {
    std::iter::successors(listed_end(list, text, start).map(|end| (start, end)), move |&(_, gap)| {
        let start = text.run_end(gap, MAX_GAP, is_gap);
        listed_end(list, text, start).filter(|_| joins(text.part(gap..start))).map(|end| (start, end))
    })
}

fn previous(list: &List, text: &[u8], next: usize) -> Option<usize> {
    let end = text.run_start(next, MAX_GAP, is_gap);
    let start = text.run_start(end, 9, |byte| byte.is_ascii_alphabetic());
    (listed_end(list, text, start) == Some(end) && end < next && joins(text.part(end..next))).then_some(start)
}

/// Reads the whole run of listed words that holds the one at `probed`, and returns its end.
fn follow(list: &List, text: &[u8], probed: usize, done: usize, hits: &mut Vec<Hit>) -> usize {
    let (ahead, end) = onward(list, text, probed).fold((0, probed), |(count, _), (_, end)| (count + 1, end));
    let earlier = std::iter::successors(Some(probed), |&next| {
        previous(list, text, next).filter(|&start| start >= done)
    });
    let (behind, start) = earlier.enumerate().last().unwrap_or((0, probed));
    if ahead + behind < MIN_WORDS {
        return end;
    }
    // A phrase may be spread over lines, or each line may be a phrase.
    let (mut whole, mut line) = (Run::default(), Run::default());
    let first_hit = hits.len();
    let mut gap = start;
    for (start, end) in onward(list, text, start) {
        let index = list.index(Packed::at(text, start));
        if index.is_none() || text.part(gap..start).iter().any(|byte| b"\n\"',;|".contains(byte)) {
            hits.extend(line.finish());
        }
        match index {
            Some(index) => {
                [&mut whole, &mut line].into_iter().for_each(|run| run.push(Word { index, start, end }))
            }
            None => add_whole(&mut whole, first_hit, hits),
        }
        gap = end;
    }
    if line.len() < whole.len() {
        hits.extend(line.finish());
    }
    add_whole(&mut whole, first_hit, hits);
    end
}

/// The longer phrase takes the place of the lines that it holds.
fn add_whole(whole: &mut Run, first_hit: usize, hits: &mut Vec<Hit>) {
    let Some(mut hit) = whole.finish() else { return };
    while let Some(line) =
        hits.get(first_hit..).and_then(<[Hit]>::last).filter(|line| line.range.end > hit.range.start)
    {
        hit.range = hit.range.start.min(line.range.start)..hit.range.end.max(line.range.end);
        hit.evidence = hit.evidence.max(line.evidence);
        hits.pop();
    }
    hits.push(hit);
}
