//! Where a session first read of each destination, so that a request's line can say what led to it.
//! Nothing here decides: a lead that is missed or forgotten costs only that.

mod names;

use std::hash::BuildHasher;
use std::sync::Arc;

use exeat_audit::{EventId, Found};
use exeat_policy::Target;
use foldhash::fast::FixedState;
use names::{Name, Names};
use parking_lot::Mutex;
use quick_cache::unsync::Cache;
use siphasher::sip::SipHasher13;

use crate::LiveSession;
use crate::sessions::News;

/// Of hosts, and of paths. They are kept apart, so that a crawl's many paths push out no host.
const KEPT: usize = 32_000;

/// One text cannot push out all that came before it.
const MAX_OF_ONE_TEXT: usize = KEPT / 4;

pub(crate) struct Leads {
    key: FixedState,
    /// Most sessions of a fleet are idle, so it is made when there is something to keep.
    first: Mutex<Option<Box<First>>>,
}

/// By hash.
struct First {
    hosts: Cache<u64, EventId>,
    paths: Cache<u64, EventId>,
}

impl Default for First {
    fn default() -> Self {
        Self { hosts: Cache::new(KEPT), paths: Cache::new(KEPT) }
    }
}

/// Returns whether it is the first.
fn add(kept: &mut Cache<u64, EventId>, hash: u64, event: EventId) -> bool {
    kept.get(&hash).is_none().then(|| kept.insert(hash, event)).is_some()
}

impl Leads {
    pub fn new(hashing: SipHasher13) -> Self {
        Self { key: FixedState::with_seed(hashing.hash(b"leads")), first: Mutex::default() }
    }

    pub fn restore(&self, event: EventId, hosts: &[u64], paths: &[u64]) {
        let mut first = self.first.lock();
        let first = first.get_or_insert_default();
        hosts.iter().for_each(|&hash| _ = add(&mut first.hosts, hash, event));
        paths.iter().for_each(|&hash| _ = add(&mut first.paths, hash, event));
    }

    /// The first text that named this very path, else its host, else its site.
    pub fn to_target(&self, target: &Target) -> Option<EventId> {
        self.to(Name { host: target.host().as_str().as_bytes(), path: target.path().as_bytes() })
    }

    /// For the first of the sanitizer's removals whose host was named.
    pub fn to_removed(&self, findings: &[Found]) -> Option<EventId> {
        let mut hosts = findings.iter().filter_map(Found::removed_host);
        hosts.find_map(|host| self.to(Name { host: host.as_bytes(), path: b"" }))
    }

    /// For the first destination in a tool's arguments that was named, with its site.
    pub fn to_any_in(&self, text: &[u8]) -> Option<(EventId, Arc<str>)> {
        self.first.lock().as_ref()?;
        let mut lead = None;
        Names::default().push(text, true, |name| {
            lead = lead.take().or_else(|| Some((self.to(name)?, site_in(name.host).into())));
        });
        lead
    }

    /// Whether a text names a host that none before it did.
    pub fn is_news(&self, text: &[u8]) -> bool {
        let mut is_news = false;
        Names::default().push(text, true, |Name { host, .. }| {
            let knows = |first: &First| first.hosts.contains_key(&self.key.hash_one(host));
            is_news = is_news || !self.first.lock().as_deref().is_some_and(knows);
        });
        is_news
    }

    fn to(&self, name @ Name { host, .. }: Name<'_>) -> Option<EventId> {
        let first = self.first.lock();
        let First { hosts, paths } = first.as_deref()?;
        let of_host = |host: &[u8]| hosts.get(&self.key.hash_one(host));
        let of_path = self.of_path(name).and_then(|hash| paths.get(&hash));
        of_path.or_else(|| of_host(host)).or_else(|| of_host(site_in(host).as_bytes())).copied()
    }

    fn of_path(&self, Name { host, path }: Name<'_>) -> Option<u64> {
        let path = path.strip_suffix(b"/").unwrap_or(path);
        (!path.is_empty()).then(|| self.key.hash_one((host, path)))
    }
}

/// Data may stand in the labels before it.
fn site_in(host: &[u8]) -> &str {
    crate::site_of(str::from_utf8(host).unwrap_or_default())
}

/// Takes the destinations out of one text that the agent is given.
pub(crate) struct Mentions {
    session: Arc<LiveSession>,
    event: EventId,
    /// The host that the text came from, which it did not lead to.
    own: Option<u64>,
    names: Names,
    room: usize,
}

impl Mentions {
    pub fn new(session: &Arc<LiveSession>, event: EventId, from: Option<&Target>) -> Self {
        let own = from.map(|from| session.leads.key.hash_one(from.host().as_str().as_bytes()));
        Self { session: session.clone(), event, own, names: Names::default(), room: MAX_OF_ONE_TEXT }
    }

    /// One of many, each of which is read as a text of its own.
    pub fn push_message(&mut self, text: &[u8]) {
        (self.names, self.room) = (Names::default(), MAX_OF_ONE_TEXT);
        self.push(text, true);
    }

    pub fn push(&mut self, text: &[u8], is_last: bool) {
        let Self { session, event, own, names, room } = self;
        let (leads, mut last_host) = (&session.leads, None);
        let (mut new_hosts, mut new_paths, are_told) = (Vec::new(), Vec::new(), session.tidings.are_wanted());
        names.push(text, is_last, |name @ Name { host, .. }| {
            let (of_host, of_path) = (leads.key.hash_one(host), leads.of_path(name));
            let is_met = last_host.replace(of_host) == Some(of_host) || *own == Some(of_host);
            if is_met && of_path.is_none() {
                return;
            }
            let mut first = leads.first.lock();
            let First { hosts, paths } = &mut **first.get_or_insert_default();
            let note = |kept: &mut Cache<u64, EventId>, new: &mut Vec<u64>, hash| {
                add(kept, hash, *event).then(|| new.extend(are_told.then_some(hash))).is_some()
            };
            if !is_met && *room > 0 && note(hosts, &mut new_hosts, of_host) {
                *room -= 1;
                note(hosts, &mut new_hosts, leads.key.hash_one(site_in(host).as_bytes()));
            }
            of_path.map(|hash| note(paths, &mut new_paths, hash));
        });
        if !new_hosts.is_empty() || !new_paths.is_empty() {
            session.tidings.tell(|| News::Leads {
                event: event.to_string(),
                hosts: new_hosts,
                paths: new_paths,
            });
        }
    }
}
