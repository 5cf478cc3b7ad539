//! Taking the prints of an answer as it passes, in every layer that a scan would read.

use std::cell::Cell;
use std::mem;
use std::sync::Arc;

use super::common::Markup;
use super::letters::{self, BREAK, WINDOW};
use super::{Prints, State, source_for};
use crate::bytes::Around;
use crate::job::Job;
use crate::{Rule, Scanner};

/// So much is read at a time, under the lock, and so much of what came before with it.
const PIECE: usize = 256 << 10;
const OVERLAP: usize = 2 << 10;

/// An answer up to this is read whole too, since an archive cannot be read from its middle.
const WHOLE: usize = 16 << 20;

/// A window is kept only if so many of its letters are the source's own, and so many differ.
const MIN_OWN: usize = 12;
const MIN_DISTINCT: u32 = 6;

/// In a generation. Forgetting them only guards more.
pub(super) const SENT_WINDOWS: usize = 400_000;

/// The session has as many prints as it may, and this text needs more.
#[derive(Debug, PartialEq)]
pub struct Full;

pub struct Learner {
    scanner: Arc<Scanner>,
    prints: Arc<Prints>,
    rule: Rule,
    /// For all of the session's sources.
    max_prints: usize,
    /// The answer so far, or its end once it is past [`WHOLE`].
    held: Vec<u8>,
    length: usize,
    pieces: usize,
    is_behind: bool,
}

impl Learner {
    pub fn new(scanner: Arc<Scanner>, prints: Arc<Prints>, rule: Rule, max_prints: usize) -> Self {
        Self { scanner, prints, rule, max_prints, held: Vec::new(), length: 0, pieces: 0, is_behind: false }
    }

    /// What the session sends is its own when it comes back, unless it was a source's before.
    pub fn note_sent(&self, text: &[u8]) {
        let note = |layer: &[u8]| {
            let (letters, sent) = (letters::of(layer.part(0..PIECE)), &mut self.prints.write().sent);
            letters::prints(&letters).for_each(|print| _ = sent.insert(print));
        };
        note(text);
        Job::show_layers(&self.scanner, text.part(0..PIECE), &note);
    }

    /// Once this succeeds, every run that ends in `data` is known, unless it [`is_behind`](Self::is_behind).
    pub fn push(&mut self, data: &[u8]) -> Result<(), Full> {
        for piece in data.chunks(PIECE) {
            let mut start = self.held.len().saturating_sub(OVERLAP);
            (self.length, self.pieces) = (self.length + piece.len(), self.pieces + 1);
            if self.length > WHOLE {
                if mem::take(&mut self.is_behind) {
                    self.learn_layers_in(&self.held)?;
                }
                self.held = self.held.split_off(mem::take(&mut start));
            }
            self.held.extend_from_slice(piece);
            let text = self.held.part(start..usize::MAX);
            self.learn(text)?;
            self.is_behind |= self.learn_layers_in(text)? && self.length <= WHOLE;
        }
        Ok(())
    }

    /// An archive has begun whose text only `finish` will learn, so what was pushed is not to go on yet.
    pub fn is_behind(&self) -> bool {
        self.is_behind
    }

    /// How many bytes `finish` may read.
    pub fn held(&self) -> usize {
        self.held.len()
    }

    /// What is pushed afterwards is another text.
    pub fn finish(&mut self) -> Result<(), Full> {
        let (held, length, pieces) =
            (mem::take(&mut self.held), mem::take(&mut self.length), mem::take(&mut self.pieces));
        self.is_behind = false;
        if pieces > 1 && length <= WHOLE { self.learn_layers_in(&held).map(drop) } else { Ok(()) }
    }

    /// Returns whether `text` ends within an archive.
    fn learn_layers_in(&self, text: &[u8]) -> Result<bool, Full> {
        let is_full = Cell::new(false);
        let has_open_archive = Job::show_layers(&self.scanner, text, &|layer| {
            is_full.set(is_full.get() || self.learn(layer).is_err())
        });
        if is_full.get() { Err(Full) } else { Ok(has_open_archive) }
    }

    fn learn(&self, text: &[u8]) -> Result<(), Full> {
        let (mut letters, mut is_own, mut markup) = (Vec::new(), Vec::new(), Markup::of(text));
        letters::each(text, |letter, spelling| {
            letters.push(letter);
            is_own.push(!markup.holds(&spelling));
        });
        let prints: Vec<_> = letters::prints(&letters).collect();
        if prints.is_empty() {
            return Ok(());
        }
        let State { sources, sent } = &mut *self.prints.write();
        for (at, print) in prints.iter().enumerate() {
            if self.scanner.common.has(*print) || sent.contains(print) {
                is_own.get_mut(at..at + WINDOW).unwrap_or_default().fill(false);
            }
        }
        let mut room = self.max_prints.saturating_sub(sources.iter().map(|source| source.prints.len()).sum());
        let (source, mut passed) = (source_for(sources, &self.rule), 0);
        let stride = source.stride();
        for ((&print, window), is_own) in
            prints.iter().zip(letters.windows(WINDOW)).zip(is_own.windows(WINDOW))
        {
            // Counting from the last one that is known, a text that is read again takes no more room.
            passed = if source.prints.contains(&print) { 0 } else { passed + 1 };
            if passed >= stride && is_telling(window, is_own) {
                (room, passed) = (room.checked_sub(1).ok_or(Full)?, 0);
                source.prints.insert(print);
                source.unsaved.push(print);
            }
        }
        Ok(())
    }
}

fn is_telling(window: &[u8], is_own: &[bool]) -> bool {
    let distinct = || window.iter().fold(0u128, |seen, letter| seen | 1 << (letter & 127)).count_ones();
    !window.contains(&BREAK)
        && is_own.iter().filter(|&&is_own| is_own).count() >= MIN_OWN
        && distinct() >= MIN_DISTINCT
}
