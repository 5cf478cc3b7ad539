//! The leak meter: how many bytes of a read the agent composed.
//!
//! What the receiver has had before, or gave itself, costs only the choice of it.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};

use exeat_inspect::Generations;
use exeat_policy::{Host, Target};
use foldhash::fast::FixedState;
use http::header::{self, HeaderName};
use http::{HeaderMap, Method, Version};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use crate::links::KnownLinks;
use crate::sessions::{News, Tidings};

/// Enough to pick one of all the fields that a session remembers.
const CHOICE: u64 = 2;
const KEPT_FIELDS: usize = 1 << 14;

/// Enough to pick one of a request's fields.
const OMISSION: u64 = 1;

/// Past this they are forgotten, and each field costs its choice again.
const MAX_RECEIVERS: usize = 1024;

/// A client that polls or pages sends one query again and again, so a body is remembered in pieces.
const PIECE: usize = 128;
pub const MAX_BODY: usize = 64 << 10;

/// A read as it will leave.
pub struct Read<'a> {
    /// The site, or the integration.
    pub receiver: &'a str,
    pub method: &'a Method,
    pub version: Version,
    pub target: &'a Target,
    /// An integration named this very URL.
    pub is_invited: bool,
    /// A stranger is shown it, so nothing is cheaper for having passed through the rest of the integration.
    pub is_watched: bool,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

#[derive(Clone, Copy, Default)]
pub struct Composed {
    pub to_receiver: u64,
    /// A client's usual headers are news to each site, but leave the session only once.
    pub in_session: u64,
}

/// What to remember if the read is paid for.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reading {
    #[serde(skip)]
    pub composed: Composed,
    request: u64,
    url: u64,
    receiver: u64,
    fields: Vec<Field>,
    pieces: Vec<u64>,
    next_range: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Field {
    name: u64,
    whole: u64,
}

/// A change in what the meter remembers.
#[derive(Serialize, Deserialize)]
pub(crate) enum Habit {
    Sent(Reading),
    Abandoned,
    Validator(u64),
}

#[derive(Default)]
pub(crate) struct Meter {
    hashing: SipHasher13,
    tidings: Tidings,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    last_request: u64,
    last_url: u64,
    /// Each receiver's last request, and its fields.
    last_to: HashMap<u64, (u64, Vec<Field>), FixedState>,
    /// Fields and whole sets of them, alone and with their receivers.
    seen: Generations<u64, FixedState, KEPT_FIELDS>,
}

impl Memory {
    /// Returns whether there were any.
    fn forget_repeats(&mut self) -> bool {
        self.last_to.values_mut().for_each(|(last, _)| *last = 0);
        std::mem::take(&mut self.last_request) != 0
    }
}

impl Meter {
    pub fn new(hashing: SipHasher13, tidings: &Tidings) -> Self {
        Self { hashing, tidings: tidings.clone(), memory: Mutex::default() }
    }

    fn hash(&self, value: impl Hash) -> u64 {
        let mut hasher = self.hashing;
        value.hash(&mut hasher);
        hasher.finish()
    }

    pub fn restore(&self, habit: Habit) {
        match habit {
            Habit::Sent(reading) => self.note_sent(reading),
            Habit::Abandoned => _ = self.memory.lock().forget_repeats(),
            Habit::Validator(hash) => _ = self.memory.lock().seen.insert(hash),
        }
    }

    /// `None` for the same request as the last one, which costs nothing.
    pub fn read(&self, read: &Read<'_>, known: &KnownLinks) -> Option<Reading> {
        let url = self.hash((read.target.origin(), read.target.path_and_query().as_str()));
        let request = self.hash(Request(url, read));
        let memory = &*self.memory.lock();
        if memory.last_request == request {
            return None;
        }
        let (receiver, host) = (self.hash((read.receiver, read.is_watched)), self.hash(read.target.host()));
        let (repeated, before) =
            memory.last_to.get(&receiver).map_or((0, &[][..]), |(last, fields)| (*last, fields));
        let (mut fields, mut composed) = (Vec::new(), Composed::default());
        for (name, value) in fields_of(read) {
            let field = self.field(name, value);
            let is_unchanged = before.contains(&field) && !fields.contains(&field);
            fields.push(field);
            if is_unchanged {
                continue;
            }
            // A cookie passes only if its site set it.
            let is_given = name == header::COOKIE || memory.seen.contains(&(field.whole ^ host));
            let is_link = || {
                !read.is_watched
                    && [header::REFERER, header::ORIGIN].iter().any(|own| own == name)
                    && is_known(value, known)
            };
            let is_name_new = before.iter().all(|old| old.name != field.name);
            let spelt = match () {
                () if is_given => CHOICE,
                () if is_link() => choice_among(known),
                () => (value.len() + if is_name_new { name.len() } else { 1 }) as u64,
            };
            let price = |hash| if memory.seen.contains(&hash) { CHOICE.min(spelt) } else { spelt };
            composed.to_receiver += price(field.whole ^ receiver);
            composed.in_session += price(field.whole);
        }
        let is_alone =
            |field: &Field, all: &[Field]| all.iter().filter(|other| other.name == field.name).count() == 1;
        let is_replaced = |old: &Field| is_alone(old, before) && is_alone(old, &fields);
        let omitted = before.iter().filter(|old| !fields.contains(old) && !is_replaced(old)).count() as u64;

        let in_url = if url == memory.last_url || read.is_watched { 0 } else { url_cost(read, known) };
        let (set, (pieces, in_pieces)) = (self.hash(&fields), self.pieces(read, url, memory));
        let total = |hash, changed: u64| {
            let in_fields = (changed + omitted * OMISSION).min(if memory.seen.contains(&hash) {
                CHOICE
            } else {
                u64::MAX
            });
            (in_url + in_pieces + in_fields).max(CHOICE)
        };
        let composed = Composed {
            // Between two polls of one site there may be those of another.
            to_receiver: if repeated == request { 0 } else { total(set ^ receiver, composed.to_receiver) },
            in_session: total(set, composed.in_session),
        };
        let next_range =
            next_range(read.headers).map(|range| self.field("range", range.as_bytes()).whole ^ host);
        Some(Reading { composed, request, receiver, fields, pieces, url, next_range })
    }

    /// The parts that cost their length once and then their choice, and what they cost now.
    fn pieces(&self, read: &Read<'_>, url: u64, memory: &Memory) -> (Vec<u64>, u64) {
        let of_body = read.body.chunks(PIECE).enumerate();
        let of_body = of_body.map(|piece| (self.hash((read.receiver, piece)), piece.1.len() as u64));
        let (mut hashes, mut cost) = (Vec::new(), 0);
        for (hash, length) in of_body.chain(read.is_watched.then(|| (url, url_length(read.target)))) {
            hashes.push(hash);
            cost += if memory.seen.contains(&hash) { CHOICE } else { length };
        }
        (hashes, cost)
    }

    pub fn note_sent(&self, Reading { request, url, receiver, fields, pieces, next_range, .. }: Reading) {
        let memory = &mut *self.memory.lock();
        next_range.into_iter().chain(pieces).for_each(|hash| _ = memory.seen.insert(hash));
        for hash in fields.iter().map(|field| field.whole).chain([self.hash(&fields)]) {
            memory.seen.insert(hash);
            memory.seen.insert(hash ^ receiver);
        }
        if memory.last_to.len() >= MAX_RECEIVERS {
            memory.last_to.clear();
        }
        memory.last_to.insert(receiver, (request, fields));
        (memory.last_request, memory.last_url) = (request, url);
    }

    /// Where a client hangs up carries data, so the next request is no free repeat.
    pub fn note_abandoned(&self) {
        if self.memory.lock().forget_repeats() {
            self.tidings.tell(|| News::Habit(Habit::Abandoned));
        }
    }

    /// A client that polls sends these back, and they change whenever the page does.
    pub fn note_validators(&self, host: &Host, answered: &HeaderMap) {
        const SENT_BACK: [(HeaderName, &str); 2] =
            [(header::ETAG, "if-none-match"), (header::LAST_MODIFIED, "if-modified-since")];
        for (given, sent) in SENT_BACK {
            if let Some(value) = answered.get(given) {
                let hash = self.hash((sent, value.as_bytes())) ^ self.hash(host);
                if self.memory.lock().seen.insert(hash) {
                    self.tidings.tell(|| News::Habit(Habit::Validator(hash)));
                }
            }
        }
    }

    fn field(&self, name: &str, value: &[u8]) -> Field {
        Field { name: self.hash(name), whole: self.hash((name, value)) }
    }
}

/// Hashes all that could tell one request from another.
struct Request<'a>(u64, &'a Read<'a>);

impl Hash for Request<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.0, self.1.body).hash(state);
        fields_of(self.1).for_each(|field| field.hash(state));
    }
}

/// Each cookie is one, and so are the method and the version, which the origin sees too.
fn fields_of<'a>(read: &Read<'a>) -> impl Iterator<Item = (&'a str, &'a [u8])> {
    let headers = read.headers.iter().filter(|(name, _)| *name != header::HOST).flat_map(|(name, value)| {
        let parts = value.as_bytes().split(move |&byte| byte == b';' && name == header::COOKIE);
        parts.map(move |part| (name.as_str(), part.trim_ascii()))
    });
    let method = (read.method != Method::GET).then(|| (":", read.method.as_str().as_bytes()));
    headers.chain(method).chain((read.version == Version::HTTP_2).then_some((":2", &[][..])))
}

/// What a client that downloads in equal pieces will ask for next.
fn next_range(headers: &HeaderMap) -> Option<String> {
    let (first, last) = headers.get(header::RANGE)?.to_str().ok()?.strip_prefix("bytes=")?.split_once('-')?;
    let (first, next) = (first.parse::<u64>().ok()?, last.parse::<u64>().ok()?.checked_add(1)?);
    Some(format!("bytes={next}-{}", next.checked_add(next.checked_sub(first)?)? - 1))
}

fn choice_among(known: &KnownLinks) -> u64 {
    u64::from(known.count().next_power_of_two().ilog2().div_ceil(8)).max(CHOICE)
}

fn is_known(url: &[u8], known: &KnownLinks) -> bool {
    str::from_utf8(url).is_ok_and(|url| known.has(url))
}

fn url_length(target: &Target) -> u64 {
    (target.host().as_str().len() + target.path_and_query().as_str().len()) as u64
}

fn url_cost(Read { target, is_invited, .. }: &Read<'_>, known: &KnownLinks) -> u64 {
    let (rest, spelt) = (target.path_and_query().as_str(), url_length(target));
    if known.has(&target.to_string()) {
        choice_among(known)
    } else if *is_invited || known.is_given(target) {
        // Clients escape a link in their own ways, and where they do so could carry data.
        spelt.min(choice_among(known) + CHOICE * rest.matches('%').count() as u64)
    } else {
        spelt
    }
}
