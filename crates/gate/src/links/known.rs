//! A session's known links. Only hashes are kept, under a key that the agent never learns.

use std::collections::HashSet;

use exeat_inspect::Generations;
use exeat_policy::Target;
use foldhash::fast::FixedState;
use parking_lot::Mutex;
use siphasher::sip::SipHasher13;

use crate::given::Digest;
use crate::sessions::{News, Tidings};

/// A session keeps at least this many of the hashes that it last got or used. It fills a table of 4.5 MiB.
const KEPT: usize = 7 << 16;

/// Forgetting one could make it known, so past this many a session learns nothing more from origins.
const MAX_SENT: usize = 7 << 15;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Standing {
    /// The agent may have composed it, so its findings count.
    Seen = 0,
    /// An origin's own words.
    Given = 1,
}

/// The hashes of one link: without needless escapes, as written, and with its fragment.
#[derive(Clone, Copy)]
pub(super) struct Spellings([u64; 3]);

impl Spellings {
    fn distinct(self) -> impl Iterator<Item = u64> {
        let [plain, written, whole] = self.0;
        [Some(plain), (written != plain).then_some(written), (whole != written).then_some(whole)]
            .into_iter()
            .flatten()
    }
}

#[derive(Default)]
pub(crate) struct KnownLinks {
    hashing: SipHasher13,
    sets: Mutex<Sets>,
    tidings: Tidings,
}

#[derive(Default)]
struct Sets {
    /// Each is a hash with its standing.
    entries: Generations<u64, FixedState, KEPT>,
    /// Links of the session's own making, which it sent in a query or a write.
    sent: HashSet<u64, FixedState>,
    offers: Vec<Offer>,
}

/// Links that wait until the session has caught up, as it may have sent them itself at another replica.
struct Offer {
    links: Vec<Spellings>,
    standing: Standing,
    unless_marked: Vec<Digest>,
}

impl KnownLinks {
    pub fn new(hashing: SipHasher13, tidings: &Tidings) -> Self {
        Self { hashing, sets: Mutex::default(), tidings: tidings.clone() }
    }

    /// Whether an origin gave this URL, however a client has escaped it since.
    pub fn is_given(&self, target: &Target) -> bool {
        let Spellings([plain, ..]) = self.spellings(target.to_string().as_bytes());
        self.sets.lock().has(plain, Standing::Given)
    }

    /// Whether it is known in just this spelling, since a choice of escapes can carry data.
    pub fn has(&self, link: &str) -> bool {
        let hash = self.hash(link.as_bytes());
        self.sets.lock().has_any(hash)
    }

    /// No fewer than the links that can be chosen among.
    pub fn count(&self) -> usize {
        self.sets.lock().entries.count()
    }

    pub(super) fn add_fetched(&self, link: &str) {
        let (entry, mut sets) = (self.hash(link.as_bytes()) | Standing::Seen as u64, self.sets.lock());
        if sets.entries.insert(entry) {
            self.tidings.tell(|| News::Links(vec![entry]));
        }
    }

    /// An image that a service already draws. It is kept under a name that no link has.
    pub(super) fn add_drawn(&self, url: &str) {
        let spellings = self.spellings(url.as_bytes());
        if self.sets.lock().may_learn(spellings) {
            self.add_fetched(&as_drawn(url));
        }
    }

    pub(super) fn is_drawn(&self, url: &str) -> bool {
        self.has(&as_drawn(url))
    }

    /// They count only while the session has none of the marks in `unless_marked`, which the caller has looked at.
    pub(super) fn learn(&self, links: &[Spellings], standing: Standing, unless_marked: &[Digest]) {
        let sets = &mut *self.sets.lock();
        if !self.tidings.are_wanted() {
            return sets.learn(links, standing, drop);
        }
        let is_new =
            |link: &Spellings| sets.may_learn(*link) && !link.distinct().all(|hash| sets.has(hash, standing));
        let links: Vec<_> = links.iter().copied().filter(is_new).collect();
        if !links.is_empty() {
            sets.offers.push(Offer { links, standing, unless_marked: unless_marked.into() });
        }
    }

    pub fn offers(&self) -> usize {
        self.sets.lock().offers.len()
    }

    /// The first `count`, which were made before the session last caught up.
    pub fn judge_offers(&self, count: usize, is_marked: impl Fn(Digest) -> bool) {
        let (sets, mut added) = (&mut *self.sets.lock(), Vec::new());
        for Offer { links, standing, unless_marked } in sets.offers.drain(..count).collect::<Vec<_>>() {
            if !unless_marked.into_iter().any(&is_marked) {
                sets.learn(&links, standing, |entry| added.push(entry));
            }
        }
        if !added.is_empty() {
            self.tidings.tell(|| News::Links(added));
        }
    }

    pub(super) fn add_sent(&self, links: &[Spellings]) {
        let (sets, mut added) = (&mut *self.sets.lock(), Vec::new());
        for hash in links.iter().flat_map(|link| link.distinct()) {
            if sets.sent.len() < MAX_SENT && !sets.has_any(hash) && sets.sent.insert(hash) {
                added.push(hash);
            }
        }
        if !added.is_empty() {
            self.tidings.tell(|| News::SentLinks(added));
        }
    }

    pub fn restore(&self, entries: &[u64]) {
        let sets = &mut *self.sets.lock();
        entries.iter().for_each(|&entry| _ = sets.entries.insert(entry));
    }

    pub fn restore_sent(&self, hashes: &[u64]) {
        self.sets.lock().sent.extend(hashes);
    }

    /// `link` is spelt as a [`Target`] is, and may have a fragment.
    pub(super) fn spellings(&self, link: &[u8]) -> Spellings {
        let sent = memchr::memchr(b'#', link).and_then(|end| link.get(..end));
        let whole = self.hash(link);
        let (sent, written) = sent.map_or((link, whole), |sent| (sent, self.hash(sent)));
        let plain = memchr::memchr(b'%', sent).map_or(written, |_| self.hash(&unescaped(sent)));
        Spellings([plain, written, whole])
    }

    /// The lowest bit is left for the standing.
    fn hash(&self, link: &[u8]) -> u64 {
        self.hashing.hash(link) << 1
    }
}

impl Sets {
    fn may_learn(&self, link: Spellings) -> bool {
        self.sent.len() < MAX_SENT && !link.distinct().any(|hash| self.sent.contains(&hash))
    }

    fn learn(&mut self, links: &[Spellings], standing: Standing, mut added: impl FnMut(u64)) {
        for &link in links {
            if self.may_learn(link) {
                let entries = link.distinct().map(|hash| hash | standing as u64);
                entries.filter(|&entry| self.entries.insert(entry)).for_each(&mut added);
            }
        }
    }

    fn has(&mut self, hash: u64, standing: Standing) -> bool {
        self.entries.renew(hash | standing as u64)
    }

    fn has_any(&mut self, hash: u64) -> bool {
        self.has(hash, Standing::Given) || self.has(hash, Standing::Seen)
    }
}

fn as_drawn(url: &str) -> String {
    format!("\0{url}")
}

/// Clients differ in which characters of a URL they escape. They agree on its delimiters, so those
/// stay escaped: an escaped `&` is never taken for a real one.
pub(crate) fn unescaped(mut rest: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(rest.len());
    while let Some((&first, after)) = rest.split_first() {
        let escape = rest.get(..3).filter(|_| first == b'%');
        let mut decoded = percent_encoding::percent_decode(escape.unwrap_or_default());
        let (byte, after) = match (decoded.next(), decoded.next()) {
            (Some(byte), None) => (Some(byte), rest.get(3..).unwrap_or_default()),
            _ => (None, after),
        };
        match byte.or((first == b'%').then_some(first)) {
            Some(byte @ (b'/' | b'?' | b'&' | b'=' | b'#' | b'%')) => {
                plain.extend(percent_encoding::percent_encode_byte(byte).bytes());
            }
            byte => plain.push(byte.unwrap_or(first)),
        }
        rest = after;
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_is_bounded_and_what_is_in_use_stays() {
        let (known, link) = (KnownLinks::default(), |number| format!("https://docs.example/{number}"));
        for number in 0..2 * KEPT + 10 {
            known.learn(&[known.spellings(link(number).as_bytes())], Standing::Given, &[]);
            assert!(number % 100_000 != 0 || known.has(&link(0)));
        }
        assert!(known.has(&link(0)) && known.has(&link(KEPT + 10)) && !known.has(&link(1)));
        assert!((KEPT..=2 * KEPT).contains(&known.count()));
    }
}
