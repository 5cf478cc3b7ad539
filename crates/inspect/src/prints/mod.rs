//! Knowing a text again by any run of it, without keeping the text.
//!
//! A print is the hash of a window of letters. Some windows of what a source gave are kept, and every
//! window of what is scanned is looked up. No print is ever dropped.

mod common;
mod find;
mod learn;
mod letters;

use std::mem;
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub(crate) use common::Common;
use foldhash::HashSet;
pub use learn::{Full, Learner};

use crate::{Class, Generations, Rule};

/// The body of a private service's 401 or 403.
pub static REFUSAL: Rule = Rule::new(Class::Internal, "internal-refusal");

const TEXT_FROM: &str = "text-from-";

impl Rule {
    pub fn text_from(integration: &str) -> Self {
        Self { class: Class::Sensitive, name: format!("{TEXT_FROM}{integration}").into() }
    }

    /// The integration whose text it finds.
    pub fn source(&self) -> Option<&str> {
        self.name.strip_prefix(TEXT_FROM).filter(|_| self.class == Class::Sensitive)
    }
}

/// One session's.
#[derive(Default)]
pub struct Prints {
    state: RwLock<State>,
    /// Whoever finds nothing left to save must not go on before another has written it.
    saving: Mutex<()>,
}

#[derive(Default)]
struct State {
    sources: Vec<Source>,
    /// Every window that the session has lately sent to a source.
    sent: Generations<u64, foldhash::fast::RandomState, { learn::SENT_WINDOWS }>,
}

struct Source {
    rule: Rule,
    prints: HashSet<u64>,
    unsaved: Vec<u64>,
}

impl Source {
    /// One window in so many is kept. A refusal is redacted, so its runs must be known to the letter.
    fn stride(&self) -> usize {
        if self.rule == REFUSAL { 1 } else { 4 }
    }
}

impl Prints {
    fn read(&self) -> RwLockReadGuard<'_, State> {
        self.state.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, State> {
        self.state.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Hands over what is new, under its rule's name. What `write` fails on is offered again next time.
    pub fn save<E>(&self, mut write: impl FnMut(&str, &[u8]) -> Result<(), E>) -> Result<(), E> {
        let _turn = self.saving.lock().unwrap_or_else(PoisonError::into_inner);
        let sources = self.read().sources.len();
        for number in 0..sources {
            // Taken out, so that scans need not wait for the disk.
            let taken = self
                .write()
                .sources
                .get_mut(number)
                .map(|source| (source.rule.clone(), mem::take(&mut source.unsaved)));
            if let Some((rule, unsaved)) = taken.filter(|(_, unsaved)| !unsaved.is_empty()) {
                let saved: Vec<_> = unsaved.iter().flat_map(|print| print.to_le_bytes()).collect();
                write(&rule.name, &saved)
                    .inspect_err(|_| source_for(&mut self.write().sources, &rule).unsaved.extend(unsaved))?;
            }
        }
        Ok(())
    }

    /// Takes back what `save` handed over.
    pub fn restore(&self, name: &str, saved: &[u8]) {
        let rule = name.strip_prefix(TEXT_FROM).map_or(REFUSAL.clone(), Rule::text_from);
        let prints = saved.as_chunks().0.iter().copied().map(u64::from_le_bytes);
        source_for(&mut self.write().sources, &rule).prints.extend(prints);
    }
}

#[expect(clippy::indexing_slicing, reason = "it was found or added just before")]
fn source_for<'a>(sources: &'a mut Vec<Source>, rule: &Rule) -> &'a mut Source {
    let number = sources.iter().position(|source| source.rule == *rule).unwrap_or_else(|| {
        sources.push(Source { rule: rule.clone(), prints: HashSet::default(), unsaved: Vec::new() });
        sources.len() - 1
    });
    &mut sources[number]
}
