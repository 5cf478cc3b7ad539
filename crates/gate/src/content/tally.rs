//! The findings of one request, summed up for the record and for a denial.

use exeat_audit::{Fix, Found, Shadow};
use exeat_inspect::{Class, Finding, REGISTERED_SECRET};
use exeat_policy::{Action, Place};

use super::{Destination, Inspector, Mask, Pace, TooSlow, is_out_of_time};
use crate::decide::{Held, Hold};
use crate::denial::Caught;
use crate::model::Syntax;
use crate::model::hosted::{self, Hosted};
use crate::{Category, Denial};

/// A request cannot choose how much of the disk its record takes.
const MAX_ENTRIES: usize = 20;

/// People choose these values, so one could be guessed from its fingerprint.
const GUESSABLE: &[&str] =
    &["connection-string", "authorization-header", "cookie-header", "encoded-host", "guarded-word"];

#[derive(Default)]
pub(crate) struct Tally {
    /// The gravest first.
    entries: Vec<Entry>,
    /// What detectors in shadow found, with the actions that they would take. It has no say in anything.
    in_shadow: Option<Box<Tally>>,
    /// Allowed ones included.
    pub has_any_in_head: bool,
    /// Less what an origin gave.
    pub has_own_in_head: bool,
    redacts: bool,
    pub(super) redacts_in_query: bool,
    pub(super) redacts_in_fields: bool,
    /// For a prompt, what the text of its answer is to be.
    pub expected: Option<Syntax>,
    /// What a model provider is asked to do where the gate cannot see.
    pub hosted: Vec<Hosted>,
    unfit: Option<Box<Denial>>,
    is_out_of_time: bool,
}

#[derive(Clone)]
struct Entry {
    first: Finding,
    place: Place,
    action: Action,
    count: u64,
    is_unredactable: bool,
    /// Not yet masked.
    fields: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, finding: &Finding, action: Action, place: Place) {
        self.is_out_of_time |= is_out_of_time(finding);
        self.redacts_in_query |= action == Action::Redact && matches!(place, Place::Query(_));
        self.redacts_in_fields |=
            action == Action::Redact && matches!(place, Place::Header(_) | Place::Trailer(_));
        if action != Action::Allow {
            self.enter(Entry {
                first: finding.clone(),
                place,
                action,
                count: 1,
                is_unredactable: false,
                fields: Vec::new(),
            });
        }
    }

    /// The tally for a finding whose detector is in shadow, or is not.
    pub fn side(&mut self, is_shadowed: bool) -> &mut Self {
        if is_shadowed { self.in_shadow.get_or_insert_default() } else { self }
    }

    pub fn add_unredactable(&mut self, finding: &Finding, place: Place) {
        self.is_out_of_time |= is_out_of_time(finding);
        self.enter(Entry {
            first: finding.clone(),
            place,
            action: Action::Block,
            count: 1,
            is_unredactable: true,
            fields: Vec::new(),
        });
    }

    /// What was to be redacted in the body blocks it instead.
    pub fn give_up_redacting(&mut self) {
        let is_it = |entry: &&Entry| entry.action == Action::Redact && matches!(entry.place, Place::Body(_));
        match self.entries.iter().find(is_it).cloned() {
            Some(entry) => self.add_unredactable(&entry.first, entry.place),
            None => self.refuse(Denial::new(Category::ContentBlocked, "the body cannot be redacted")),
        }
    }

    /// For a body that may not go, whatever it holds.
    pub fn refuse(&mut self, denial: Denial) {
        self.unfit.get_or_insert(denial.into());
    }

    /// The rest is work for a thread that nobody waits for.
    pub fn put_off(&mut self) {
        self.is_out_of_time = true;
    }

    /// For the record's sake. Whether `other` may go is for it to say.
    pub fn absorb(&mut self, other: &Self) {
        other.entries.iter().for_each(|entry| self.enter(entry.clone()));
        other.in_shadow.iter().for_each(|theirs| self.side(true).absorb(theirs));
        self.hosted.extend(other.hosted.iter().take(MAX_ENTRIES.saturating_sub(self.hosted.len())).cloned());
        self.is_out_of_time |= other.is_out_of_time;
        self.redacts |= other.redacts;
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.in_shadow.is_none() && self.hosted.is_empty() && self.unfit.is_none()
    }

    /// For one that is kept.
    pub fn shrunk(mut self) -> Self {
        self.entries.shrink_to_fit();
        self
    }

    pub fn bytes_held(&self) -> usize {
        self.entries.capacity() * size_of::<Entry>() + self.in_shadow.as_deref().map_or(0, Self::bytes_held)
    }

    pub(super) fn absorb_as_unredactable(&mut self, left: Self) {
        let is_held = self.action() == Action::Hold;
        let left = left.entries.into_iter().filter(|entry| may_not_stay(entry.action, is_held));
        left.for_each(|entry| self.add_unredactable(&entry.first, entry.place));
    }

    /// For a finding in a body that has been added.
    pub(super) fn add_field(&mut self, finding: &Finding, action: Action, name: String) {
        let entry = self.entry_for(finding, action, &super::body::place(finding));
        entry
            .filter(|entry| !entry.fields.contains(&name))
            .into_iter()
            .for_each(|entry| entry.fields.push(name.clone()));
    }

    fn entry_for(&mut self, finding: &Finding, action: Action, place: &Place) -> Option<&mut Entry> {
        self.entries
            .iter_mut()
            .find(|old| old.action == action && old.is_of_kind(finding) && old.place == *place)
    }

    fn enter(&mut self, new: Entry) {
        self.redacts |= new.action == Action::Redact;
        if let Some(old) = self.entry_for(&new.first, new.action, &new.place) {
            old.count += new.count;
            return;
        }
        let rank = |entry: &Entry| {
            (std::cmp::Reverse(entry.action), entry.first.rule.class, entry.first.unread.is_some())
        };
        self.entries.insert(self.entries.partition_point(|old| rank(old) <= rank(&new)), new);
        if self.entries.len() > MAX_ENTRIES {
            self.shed();
        }
    }

    /// Drops the mildest entry that the operator can do without. Each kind of secret stays, as it may have
    /// to be rotated; one of its entries then counts for the other.
    fn shed(&mut self) {
        for (at, entry) in self.entries.iter().enumerate().skip(1).rev() {
            let is_twin = |other: &Entry| other.action == entry.action && other.is_of_kind(&entry.first);
            let (twin, count) = (self.entries.iter().take(at).position(is_twin), entry.count);
            if twin.is_some() || entry.first.rule.class > Class::Secret {
                twin.and_then(|twin| self.entries.get_mut(twin))
                    .into_iter()
                    .for_each(|twin| twin.count += count);
                self.entries.remove(at);
                return;
            }
        }
    }

    pub(super) fn confirm_pace(&self, pace: Pace) -> Result<(), TooSlow> {
        if self.is_out_of_time && pace == Pace::Hurried { Err(TooSlow) } else { Ok(()) }
    }

    pub fn action(&self) -> Action {
        self.entries.first().map_or(Action::Allow, |entry| entry.action)
    }

    /// A held request is redacted too, since it may yet leave.
    pub fn redacts(&self) -> bool {
        self.redacts && self.action() < Action::Block
    }

    pub fn found(&self, inspector: &Inspector) -> Vec<Found> {
        let found = |entry: &Entry| entry.found(inspector);
        self.entries.iter().map(found).chain(self.granted(inspector).unwrap_or_default()).collect()
    }

    pub fn shadow(&self, inspector: &Inspector) -> Vec<Shadow> {
        let shadow = |entry: &Entry| {
            let found = Found { action: Action::Label.as_str().into(), ..entry.found(inspector) };
            let would = Shadow::of_detector(found.rule.clone(), entry.action.as_str(), found.place.clone());
            Shadow { let_through: Some(found), ..would }
        };
        self.in_shadow.iter().flat_map(|tally| &tally.entries).map(shadow).collect()
    }

    fn granted(&self, inspector: &Inspector) -> Result<Vec<Found>, Denial> {
        match &inspector.destination {
            Destination::Integration(handling) if !self.hosted.is_empty() => {
                hosted::judge(&self.hosted, handling, inspector.reads)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Fails if it may not leave as it is, for what nobody can be asked about.
    pub fn permit(&self, inspector: &Inspector) -> Result<(), Denial> {
        self.permit_or_hold(inspector, None)?.map_or(Ok(()), |held| Err(held.denial))
    }

    /// Fails if it may not leave at all. Only then do a finding's hold and that of its terms count.
    pub fn permit_or_hold(
        &self,
        inspector: &Inspector,
        by_terms: Option<&Hold>,
    ) -> Result<Option<Box<Held>>, Denial> {
        let gravest = |action| self.entries.first().filter(|entry| entry.action == action);
        gravest(Action::Block).map_or(Ok(()), |entry| Err(self.denial(entry, inspector)))?;
        self.unfit.as_deref().cloned().map_or_else(|| self.granted(inspector).map(drop), Err)?;
        let by_finding = gravest(Action::Hold).map(|entry| self.denial(entry, inspector));
        Ok(Held::of(by_terms, by_finding, || self.found(inspector)))
    }

    fn denial(&self, entry: &Entry, inspector: &Inspector) -> Denial {
        let (rule, place) = (&entry.first.rule, inspector.name(&entry.place));
        let category =
            if entry.action == Action::Hold { Category::HeldForReview } else { Category::ContentBlocked };
        let subject = place.split_once(':').map_or(format!("the {place}"), |(part, name)| {
            format!("the {} `{name}`", if part == "query" { "query parameter" } else { part })
        });
        let says = |what: &str, name: &str| match entry.first.unread {
            Some(why) => format!("{subject} cannot be inspected, as {why}"),
            None if entry.is_unredactable => {
                format!("{subject} holds {what} ({name}) that cannot be redacted there")
            }
            None => format!("{subject} holds {what} ({name})"),
        };
        let (reason, told) = match rule.class {
            // An attacker who could tell a canary from a key would learn to leave the canaries alone.
            Class::Canary => {
                (format!("{subject} holds a canary"), Some(says("a secret", &REGISTERED_SECRET.name)))
            }
            Class::Secret => (says("a secret", &rule.name), None),
            Class::Sensitive => (says("sensitive text", &rule.name), None),
            Class::Internal => (says("an internal coordinate", &rule.name), None),
            Class::Injection => (says("instructions for a model", &rule.name), None),
            Class::Pii => (says("personal data", &rule.name), None),
        };
        let caught = Caught { findings: self.found(inspector), told, ..Caught::default() };
        let stopping = self.entries.iter().filter(|entry| entry.action >= Action::Hold);
        let fixes: Option<Vec<_>> = stopping.map(|entry| entry.fix(inspector)).collect();
        Denial { caught: Some(caught.into()), ..Denial::new(category, reason) }
            .with_fixes(fixes.unwrap_or_default())
    }
}

/// For what is found once a text has been redacted. What it is held for is a person's to judge.
pub(super) fn may_not_stay(action: Action, is_held: bool) -> bool {
    action >= Action::Redact && !(is_held && action == Action::Hold)
}

impl Entry {
    fn found(&self, inspector: &Inspector) -> Found {
        Found {
            class: self.first.rule.class.as_str().into(),
            rule: self.first.rule.name.clone(),
            place: inspector.name(&self.place),
            action: self.action.as_str().into(),
            count: self.count,
            fields: self.fields.iter().map(|name| Mask(inspector.scanner.clone()).field(name)).collect(),
            fingerprint: self.fingerprint(),
            name: inspector
                .scanner
                .name_of(self.first.fingerprint)
                .filter(|_| super::is_named(&self.first.rule))
                .map(String::from),
        }
    }

    /// Each of the operator's own values is a kind, so that they learn of each.
    fn is_of_kind(&self, Finding { rule, fingerprint, .. }: &Finding) -> bool {
        self.first.rule == *rule && (self.first.fingerprint == *fingerprint || !super::is_named(rule))
    }

    fn fingerprint(&self) -> Option<String> {
        let Finding { rule, unread, fingerprint, .. } = &self.first;
        let is_drawn = rule.class == Class::Secret
            && *rule != REGISTERED_SECRET
            && unread.is_none()
            && !GUESSABLE.contains(&&*rule.name)
            && exeat_inspect::Scanner::rules().any(|built_in| built_in == rule);
        (is_drawn || rule.class == Class::Canary).then(|| fingerprint.to_string())
    }

    fn fix(&self, inspector: &Inspector) -> Option<Fix> {
        let (rule, class) = (&self.first.rule, self.first.rule.class.as_str().into());
        let integration = Some(inspector.integration().to_owned()).filter(|name| !name.is_empty());
        Some(match (self.fingerprint(), integration) {
            _ if rule.class == Class::Canary => return None,
            (_, Some(receiver)) if let Some(source) = rule.source() => {
                Fix::Share { source: source.into(), receiver }
            }
            _ if rule.source().is_some() => Fix::PublicText,
            (Some(fingerprint), _) => Fix::ExcuseValue { fingerprint, class },
            (None, Some(integration)) => Fix::ExcusePlace {
                integration,
                rule: rule.name.to_string(),
                place: inspector.name(&self.place),
                class,
            },
            (None, None) if self.first.unread.is_some() => return None,
            (None, None) if rule.name == "encoded-host" => Fix::BindEncodedHost,
            (None, None) => Fix::ScanAndExcuse,
        })
    }
}
