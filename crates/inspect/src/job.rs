//! One scan: going down through the layers of a text, within the limits.

use std::cell::Cell;
use std::io::Read;
use std::ops::Range;

use crate::bytes::Around;
use crate::descent::Descent;
use crate::detect::tokens::Damage;
use crate::scanner::{Options, Scanner, Want};
use crate::stream::Stream;
use crate::sweep::{self, Seen};
use crate::unpack::Format;
use crate::{Class, Evidence, Finding, Fingerprint, Rule, Unreadable, escaped, overlap, unwrap};

pub static UNREADABLE: Rule = Rule::new(Class::Secret, "unreadable");

const MAX_DEPTH: usize = 16;

/// An input may unpack to this much, and this many times its size.
const FREE_UNPACKING: usize = 256 << 20;
const MAX_RATIO: usize = 100;

/// Work is counted in bytes swept, which take about a nanosecond each. Ordinary text takes 2 a byte.
const FREE_WORK: usize = 16 << 20;
const HURRIED_WORK: usize = 1 << 20;
const WORK_PER_BYTE: usize = 48;
const WORK_PER_LOOK: usize = 12;
const WORK_PER_LAYER: usize = 96;
const WORK_PER_PRINTED_BYTE: usize = 3;

/// No container is smaller. Where more seem to start, each layer would keep a long list of them.
const SMALLEST_CONTAINER: usize = 16;
const FREE_CONTAINERS: usize = 8192;

const MAX_FINDINGS: usize = 2_000_000;
const SOME_FINDINGS: usize = 1_000;

/// A layer that ends this near the end of a cut one is cut too.
const NEAR_END: usize = 128;

#[derive(Clone, Copy, Default)]
pub struct Layer<'a> {
    pub depth: usize,
    pub damage: Damage,
    /// The text goes on, in a part of the input that is not in memory.
    pub is_cut: bool,
    pub codings: &'a [Format],
}

impl Layer<'_> {
    /// The layer that is decoded from what ends `to_spare` bytes before this one does.
    pub fn within(self, to_spare: usize, damage: Damage) -> Layer<'static> {
        Layer { depth: self.depth + 1, damage, is_cut: self.is_cut && to_spare < NEAR_END, codings: &[] }
    }
}

type Onlooker<'a> = &'a dyn Fn(&[u8]);

pub struct Job<'a> {
    scanner: &'a Scanner,
    options: Options<'a>,
    /// Is shown each layer below the input.
    onlooker: Option<Onlooker<'a>>,
    work_left: Cell<usize>,
    unpacking_left: Cell<usize>,
    found: Cell<usize>,
    sampled: Cell<usize>,
    in_shadow: Cell<usize>,
    /// Once set, nothing more is read.
    stopped: Cell<Option<Unreadable>>,
    /// Something packed began in the input, and did not end there.
    pub has_open_archive: Cell<bool>,
}

pub fn unreadable(why: Unreadable, range: Range<usize>) -> Finding {
    let (rule, fingerprint) = (UNREADABLE.clone(), Fingerprint::default());
    Finding {
        rule,
        evidence: Evidence::Strong,
        range,
        fingerprint,
        file: None,
        can_splice: false,
        unread: Some(why),
    }
}

impl<'a> Job<'a> {
    pub fn new(scanner: &'a Scanner, options: Options<'a>) -> Self {
        Self {
            scanner,
            options,
            onlooker: None,
            work_left: if options.is_hurried { HURRIED_WORK } else { FREE_WORK }.into(),
            unpacking_left: FREE_UNPACKING.into(),
            found: 0.into(),
            sampled: 0.into(),
            in_shadow: 0.into(),
            stopped: None.into(),
            has_open_archive: false.into(),
        }
    }

    /// Returns whether the input ends within an archive.
    pub fn show_layers(scanner: &'a Scanner, input: &[u8], onlooker: Onlooker<'a>) -> bool {
        let options = Options { wants: &|_, _| Want::None, ..Options::default() };
        let job = Self { onlooker: Some(onlooker), ..Self::new(scanner, options) };
        job.earn(input.len());
        job.text(input, job.top());
        job.has_open_archive.get()
    }

    pub fn run_on_text(self, input: &[u8]) -> Vec<Finding> {
        self.earn(input.len());
        self.conclude(self.text(input, self.top()))
    }

    pub fn run_on_stream(self, input: &mut dyn Read) -> Vec<Finding> {
        self.conclude(Stream::from_reader(&self, self.top(), input).read())
    }

    fn top(&self) -> Layer<'a> {
        let damage = Damage { case_is_lost: self.options.case_is_lost, edges_are_unsure: false };
        Layer { damage, codings: self.options.codings, ..Layer::default() }
    }

    fn conclude(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.extend(self.stopped.get().map(|why| unreadable(why, 0..0)));
        overlap::merge(&mut findings);
        findings
    }

    pub fn stop(&self, why: Unreadable) {
        self.stopped.set(self.stopped.get().or(Some(why)));
    }

    pub fn status(&self) -> Result<(), Unreadable> {
        self.stopped.get().map_or(Ok(()), Err)
    }

    /// Each byte of the input allows for more.
    pub fn earn(&self, bytes: usize) {
        self.unpacking_left.update(|left| left.saturating_add(bytes.saturating_mul(MAX_RATIO)));
        self.earn_work(bytes);
    }

    fn earn_work(&self, bytes: usize) {
        if !self.options.is_hurried {
            self.work_left.update(|left| left.saturating_add(bytes.saturating_mul(WORK_PER_BYTE)));
        }
    }

    pub fn count_unpacked(&self, bytes: usize) {
        self.take(&self.unpacking_left, bytes, Unreadable::TooLarge);
        self.earn_work(bytes);
    }

    pub fn count_work(&self, work: usize) {
        self.take(&self.work_left, work, Unreadable::TooMuchWork);
    }

    fn take(&self, left: &Cell<usize>, amount: usize, why: Unreadable) {
        left.get().checked_sub(amount).map_or_else(|| self.stop(why), |rest| left.set(rest));
    }

    pub fn text(&self, text: &[u8], layer: Layer<'_>) -> Vec<Finding> {
        Stream::from_text(self, layer, text).read()
    }

    /// All that is in `raw` but for what its own containers hold, and where those start.
    pub fn surface(&self, raw: &[u8], layer: Layer<'_>) -> (Vec<Finding>, Vec<(usize, Format)>) {
        self.count_work(raw.len() + WORK_PER_LAYER);
        if self.status().is_err() {
            return Default::default();
        } else if layer.depth > MAX_DEPTH {
            return (vec![unreadable(Unreadable::TooDeep, 0..raw.len())], Vec::new());
        }
        self.onlooker.filter(|_| layer.depth > 0).inspect(|show| show(raw));
        let plain = unwrap::blank_simple(raw);
        let mut descent = Descent::new(self, layer, &plain);
        let swept = sweep::sweep(self.scanner, (raw, &plain), layer.damage, &mut descent);
        self.count_work(swept.looks * WORK_PER_LOOK);
        if swept.containers.len() > FREE_CONTAINERS + raw.len() / SMALLEST_CONTAINER {
            self.stop(Unreadable::TooMuchWork);
        }
        let mut findings = descent.findings;
        findings.extend(swept.seen.into_iter().filter_map(|seen| self.finding(seen, &plain)));
        self.find_printed(raw, &mut findings);
        escaped::read(self, raw, layer, (escaped::Kind::Escapes, swept.escaped), &mut findings);
        escaped::read(self, raw, layer, (escaped::Kind::QuotedPrintable, swept.quoted), &mut findings);
        (findings, swept.containers)
    }

    fn find_printed(&self, raw: &[u8], findings: &mut Vec<Finding>) {
        let Some(prints) = &self.scanner.prints else { return };
        let evidence = Evidence::Strong;
        let sought = prints.find(
            raw,
            |rule| (self.options.wants)(rule, evidence) != Want::None,
            |rule, range| {
                findings.extend(self.finding(Seen { rule, evidence, range, fingerprint: None }, raw))
            },
        );
        // However many sources a session has read, an honest body stays within the limit.
        self.count_work(sought.min(1) * raw.len() * WORK_PER_PRINTED_BYTE);
    }

    fn finding(&self, Seen { rule, evidence, range, fingerprint }: Seen<'_>, text: &[u8]) -> Option<Finding> {
        let (count, most) = match (self.options.wants)(rule, evidence) {
            Want::None => return None,
            Want::Some if self.scanner.shadowed.has(&rule.name) => (&self.in_shadow, SOME_FINDINGS),
            Want::Some => (&self.sampled, SOME_FINDINGS),
            Want::All => (&self.found, MAX_FINDINGS),
        };
        if count.replace(count.get() + 1) >= most {
            (most == MAX_FINDINGS).then(|| self.stop(Unreadable::TooManyFindings));
            return None;
        }
        let fingerprint = fingerprint.unwrap_or_else(|| Fingerprint::of(text.part(range.clone())));
        Some(Finding {
            rule: rule.clone(),
            evidence,
            range,
            fingerprint,
            file: None,
            can_splice: true,
            unread: None,
        })
    }
}
