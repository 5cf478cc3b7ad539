//! A set that forgets, so that memory is bounded and what is in use stays.

use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};
use std::mem;

/// It has at least the `KEPT` items that were last inserted, and at most twice as many.
#[derive(Default)]
pub struct Generations<T, S, const KEPT: usize> {
    young: HashSet<T, S>,
    old: HashSet<T, S>,
}

impl<T: Eq + Hash, S: BuildHasher + Default, const KEPT: usize> Generations<T, S, KEPT> {
    /// Returns whether it is new, or was fading.
    pub fn insert(&mut self, item: T) -> bool {
        if self.young.len() >= KEPT {
            self.old = mem::take(&mut self.young);
        }
        self.young.insert(item)
    }

    pub fn contains(&self, item: &T) -> bool {
        self.young.contains(item) || self.old.contains(item)
    }

    /// It is among the next to be forgotten, unless it is inserted again.
    pub fn is_fading(&self, item: &T) -> bool {
        self.old.contains(item) && !self.young.contains(item)
    }

    /// Returns whether it is there, and keeps it from fading.
    pub fn renew(&mut self, item: T) -> bool {
        if !self.old.remove(&item) {
            return self.young.contains(&item);
        }
        self.insert(item);
        true
    }

    /// An item that was inserted again while it faded counts twice.
    pub fn count(&self) -> usize {
        self.young.len() + self.old.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_renewed_outlasts_two_generations() {
        let mut set = Generations::<u8, std::hash::RandomState, 2>::default();
        assert!([1, 2, 3].into_iter().all(|item| set.insert(item)));
        assert!(set.is_fading(&1) && set.renew(1) && !set.is_fading(&1));
        assert!(set.insert(4) && !set.insert(4) && !set.renew(2));
        assert_eq!(
            ([1, 2, 3, 4].map(|item| set.contains(&item)), set.count()),
            ([true, false, true, true], 3)
        );
    }
}
