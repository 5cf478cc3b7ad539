//! What became of the parts of prompts that have been inspected, by their tags, for all sessions together.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::content::Tally;

const ROWS: usize = 1 << 16;
const COLUMNS: usize = 5;
pub const MAX_PARTS: usize = ROWS * COLUMNS;

/// A new part starts here in its row, so that a flood of them does not push out those that are in use.
const NEWCOMER: usize = 2;

const MAX_FOUND_BYTES: u64 = 128 << 20;
const LIGHTEST_FOUND: u64 = 512;

/// Every part has a slot, which takes one access to memory where a general cache takes five.
static SLOTS: [Row; ROWS] = [const { Row(Mutex::new([Slot::EMPTY; _])) }; _];

/// For the few parts that had anything in them.
static FOUND: LazyLock<Cache<u128, Arc<Found>, ByBytes>> =
    LazyLock::new(|| Cache::with_weighter(1 << 14, MAX_FOUND_BYTES, ByBytes));

/// What was used last is first.
#[repr(align(128))]
struct Row(Mutex<[Slot; COLUMNS]>);

#[derive(Clone, Copy)]
struct Slot {
    tag: [u8; 16],
    /// The scanner's serial, above a bit each for `is_block` and for having something found.
    about: u64,
}

impl Slot {
    const EMPTY: Self = Self { tag: [0; _], about: 0 };
}

#[derive(Clone)]
pub struct Known {
    /// `None` for most parts.
    pub found: Option<Arc<Found>>,
    /// The serial of the scanner that read it.
    pub scanner: u64,
    /// It is several elements of a list, and the commas between.
    pub is_block: bool,
}

pub struct Found {
    pub tally: Tally,
    /// From the first byte that redaction changed to the last, and what stands there now.
    edit: Option<(Range<usize>, Box<str>)>,
}

impl Found {
    /// `None` if nothing was.
    pub fn of(tally: Tally, part: &str, redacted: &str) -> Option<Arc<Self>> {
        let edit = (part != redacted).then(|| edit(part, redacted));
        (edit.is_some() || !tally.is_empty()).then(|| Self { tally: tally.shrunk(), edit }.into())
    }
}

fn edit(before: &str, after: &str) -> (Range<usize>, Box<str>) {
    let same = |(own, other): (char, char)| (own == other).then(|| own.len_utf8());
    let start = before.chars().zip(after.chars()).map_while(same).sum();
    let [old, new] = [before, after].map(|text| text.split_at(start).1);
    let kept: usize = old.chars().rev().zip(new.chars().rev()).map_while(same).sum();
    (start..before.len() - kept, new.split_at(new.len() - kept).0.into())
}

impl Known {
    pub fn by(tag: u128) -> Option<Self> {
        let about = {
            let mut row = row_of(tag)?.lock();
            let place = row.iter().position(|slot| slot.tag == tag.to_le_bytes())?;
            row.get_mut(..=place)?.rotate_right(1);
            row.first()?.about
        };
        let found = if about & 1 == 1 { Some(FOUND.get(&tag)?) } else { None };
        Some(Self { found, scanner: about >> 2, is_block: about & 2 != 0 })
    }

    pub fn remember(self, tag: u128) {
        let about = self.scanner << 2 | u64::from(self.is_block) << 1 | u64::from(self.found.is_some());
        self.found.into_iter().for_each(|found| FOUND.insert(tag, found));
        let (Some(row), tag) = (row_of(tag), tag.to_le_bytes()) else { return };
        let row = &mut *row.lock();
        match row.iter_mut().find(|slot| [tag, Slot::EMPTY.tag].contains(&slot.tag)) {
            Some(slot) => *slot = Slot { tag, about },
            None => {
                row.copy_within(NEWCOMER..COLUMNS - 1, NEWCOMER + 1);
                row[NEWCOMER] = Slot { tag, about };
            }
        }
    }

    /// The stretch of the part that is to go, and what takes its place.
    pub fn edit<'a>(&'a self, part: &'a str) -> Option<(&'a str, &'a str)> {
        let (range, new) = self.found.as_ref()?.edit.as_ref()?;
        Some((part.get(range.clone())?, new))
    }
}

fn row_of(tag: u128) -> Option<&'static Mutex<[Slot; COLUMNS]>> {
    SLOTS.get(tag as usize % ROWS).map(|row| &row.0)
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<u128, Arc<Found>> for ByBytes {
    fn weight(&self, _: &u128, found: &Arc<Found>) -> u64 {
        LIGHTEST_FOUND
            + (found.edit.as_ref().map_or(0, |(_, new)| new.len()) + found.tally.bytes_held()) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;

    #[test]
    fn a_part_in_use_outlasts_a_flood_of_new_ones_in_its_row() {
        let tag = |number: u128| number * ROWS as u128 + 7;
        let remember =
            |number| Known { found: None, scanner: number as u64, is_block: false }.remember(tag(number));
        (1..=5).for_each(remember);
        assert!(Known::by(tag(5)).is_some());
        (6..=100).for_each(remember);
        let scanners = [5, 6, 100].map(|number| Known::by(tag(number)).map(|known| known.scanner));
        assert_eq!(scanners, [Some(5), None, Some(100)]);
    }

    #[test]
    fn a_part_whose_findings_were_forgotten_is_not_known() {
        Known { found: Found::of(Tally::default(), "a", "b"), scanner: 1, is_block: true }.remember(1 << 100);
        assert!(Known::by(1 << 100).is_some_and(|known| known.is_block && known.found.is_some()));
        FOUND.remove(&(1 << 100));
        assert!(Known::by(1 << 100).is_none());
    }

    #[test]
    fn an_edit_gives_the_redacted_part_back() {
        for (part, redacted) in
            [("aXbXc", "a<1>b<2>c"), ("aaa", "aaaa"), ("aaaa", "a"), ("éèé", "éêé"), ("a", "a")]
        {
            let known =
                Known { found: Found::of(Tally::default(), part, redacted), scanner: 0, is_block: false };
            assert_eq!(json::replaced(part, known.edit(part).into_iter().collect()), redacted);
        }
    }
}
