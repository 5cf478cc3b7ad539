//! What a request holds, and what is done about it.

mod body;
mod fields;
mod head;
mod mask;
mod redaction;
mod registry;
mod tally;

use std::sync::Arc;

pub(crate) use body::{check_prompt_length, decoded, place as body_place};
use bytes::Bytes;
use exeat_audit::Found;
use exeat_inspect::{
    Class, Evidence, Finding, Fingerprint, Options, REGISTERED_SECRET, Rule, Scanner, Unreadable, Want,
};
use exeat_policy::{Action, Handling, Place, Reads, Sharing, Target};
use http::header::COOKIE;
use http::{HeaderValue, Method};
pub(crate) use mask::Mask;
pub use registry::{CANARY_DELAY, parent_secret, scanner_for};
pub(crate) use registry::{Registry, is_plain_word, values_of};
pub(crate) use tally::Tally;

use crate::decide::Outbound;
use crate::fairness::Turns;
use crate::given::{Gift, Given};
use crate::intent::Intent;
use crate::model::Vault;
use crate::{Category, Denial};

const HURRIED_BYTES: u64 = crate::runtime::LARGE as u64;

/// Owns all that it needs, so that it can go to another thread.
#[derive(Clone)]
pub(crate) struct Inspector {
    /// The policy's, with the values that the session guards.
    pub scanner: Arc<Scanner>,
    pub of_policy: Arc<Scanner>,
    pub excused: Arc<[Fingerprint]>,
    pub sharing: Sharing,
    pub destination: Destination,
    pub reads: Reads,
    pub given: Arc<Given>,
    pub vault: Arc<Vault>,
    pub turns: Arc<Turns>,
}

#[derive(Clone)]
pub(crate) enum Destination {
    OpenWeb,
    Integration(Arc<Handling>),
    /// The request is refused already, and is read only so that the record says what it held.
    Nowhere,
}

/// A request as it would leave.
pub(crate) struct Parcel {
    pub method: Method,
    pub target: Target,
    /// The policy names this very host.
    pub is_host_fixed: bool,
    /// An integration named this very URL.
    pub is_invited: bool,
    /// As the agent sent them. Those that go on are also in `outbound`.
    pub cookies: Vec<HeaderValue>,
    pub outbound: Outbound,
}

impl Parcel {
    /// With nothing taken out.
    pub fn as_sent(Intent { target, head, payload, .. }: &Intent) -> Self {
        let (headers, path_and_query) = (head.headers.clone(), target.path_and_query().clone());
        Self {
            method: head.method.clone(),
            target: target.clone(),
            is_host_fixed: false,
            is_invited: false,
            cookies: headers.get_all(COOKIE).iter().cloned().collect(),
            outbound: Outbound {
                headers,
                path_and_query,
                payload: payload.clone(),
                fills: Vec::new(),
                own_parts: Vec::new(),
            },
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Pace {
    /// Gives up on whatever takes long.
    Hurried,
    Patient,
}

/// It is to be tried again at [`Pace::Patient`]. Nothing has been changed.
pub(crate) struct TooSlow;

impl Inspector {
    /// Redacts the parcel, unless the tally says that it may not leave at all.
    pub fn request(&self, parcel: &mut Parcel, pace: Pace) -> Result<Tally, TooSlow> {
        if pace == Pace::Hurried && parcel.outbound.payload.len() > HURRIED_BYTES {
            return Err(TooSlow);
        }
        let mut tally = Tally::default();
        head::inspect(self, parcel, pace, &mut tally);
        let in_body = body::inspect(self, &parcel.outbound, pace, &mut tally);
        tally.confirm_pace(pace)?;
        if tally.redacts() {
            let mut outbound = parcel.outbound.clone();
            head::redact(self, &mut outbound, pace, &mut tally);
            body::redact(self, &mut outbound, in_body, pace, &mut tally);
            crate::mcp::follow_redaction(&parcel.outbound, &mut outbound);
            // A value is redacted without the words round it, by which it may have been found.
            let (before, mut left) = (std::mem::replace(&mut parcel.outbound, outbound), Tally::default());
            head::inspect(self, parcel, pace, &mut left);
            tally.absorb_as_unredactable(left);
            tally.confirm_pace(pace).inspect_err(|_| parcel.outbound = before)?;
        }
        Ok(tally)
    }

    /// The same for a WebSocket's message.
    pub fn message(&self, message: &mut Bytes, pace: Pace) -> Result<Tally, TooSlow> {
        let mut outbound = Outbound::of_body(message.clone());
        if pace == Pace::Hurried && outbound.payload.len() > HURRIED_BYTES {
            return Err(TooSlow);
        }
        let mut tally = Tally::default();
        let found = body::inspect(self, &outbound, pace, &mut tally);
        if tally.redacts() {
            body::redact(self, &mut outbound, found, pace, &mut tally);
        }
        tally.confirm_pace(pace)?;
        *message = outbound.payload.bytes(u64::MAX).unwrap_or_default();
        Ok(tally)
    }

    /// Whether an origin gave this URL. An integration's own redirect counts there, whatever led to it.
    fn was_given(&self, target: &Target) -> bool {
        let is_own = |handling: &Handling| {
            self.given.has(&Gift::Redirect { integration: &handling.integration, target })
        };
        self.given.links.is_given(target)
            || matches!(&self.destination, Destination::Integration(handling) if is_own(handling))
    }

    /// Whether the destination itself handed this value out.
    fn was_issued(&self, &Finding { fingerprint, .. }: &Finding) -> bool {
        let Destination::Integration(handling) = &self.destination else { return false };
        self.given.has(&Gift::Token { integration: &handling.integration, fingerprint })
    }

    fn name(&self, place: &Place) -> String {
        Mask(self.scanner.clone()).name(&place.to_string())
    }

    fn action_for(&self, rule: &Rule, evidence: Evidence) -> Action {
        match &self.destination {
            _ if rule.class == Class::Canary => Action::Block,
            Destination::Nowhere if evidence == Evidence::Strong => Action::Label,
            Destination::Nowhere => Action::Allow,
            Destination::OpenWeb if rule.class == Class::Injection => Action::Allow,
            Destination::OpenWeb => Action::Block,
            Destination::Integration(handling) if self.sharing.allows(rule, handling) => Action::Allow,
            Destination::Integration(handling) => handling.action(rule, evidence),
        }
    }

    /// `is_given` says whether the text there is an origin's own, and not of the agent's making.
    pub fn action(&self, finding: &Finding, place: &Place, is_given: impl FnOnce() -> bool) -> Action {
        if self.is_shadowed(&finding.rule) {
            Action::Allow
        } else {
            self.action_if_live(finding, place, is_given)
        }
    }

    pub fn is_shadowed(&self, rule: &Rule) -> bool {
        self.scanner.shadowed.has(&rule.name)
    }

    pub fn action_if_live(
        &self,
        finding: &Finding,
        place: &Place,
        is_given: impl FnOnce() -> bool,
    ) -> Action {
        let rule = &finding.rule;
        let is_excused = || match &self.destination {
            Destination::Integration(handling) if handling.excuses(rule, place) => true,
            Destination::Nowhere if finding.unread.is_some() => true,
            _ => {
                finding.unread.is_none()
                    && (self.excused.contains(&finding.fingerprint)
                        || *rule != REGISTERED_SECRET && (is_given() || self.was_issued(finding)))
            }
        };
        match finding.unread {
            _ if rule.class == Class::Canary => Action::Block,
            _ if is_excused() => Action::Allow,
            Some(_) => Action::Block,
            None => self.action_for(rule, finding.evidence),
        }
    }

    /// What the agent writes may be passed on to another model, so an integration can ask for the screen.
    fn screens(&self) -> bool {
        let is_injection =
            |name: &str| name == Class::Injection.as_str() || injection_rules().any(|rule| rule.name == name);
        matches!(&self.destination, Destination::Integration(handling) if handling.actions.iter().any(|(name, _)| is_injection(name)))
    }

    /// `scan` with each scanner that is wanted here.
    fn with_each(&self, scan: impl Fn(&Scanner) -> Vec<Finding>) -> Vec<Finding> {
        let mut findings = scan(&self.scanner);
        if self.screens() {
            findings.extend(scan(exeat_inspect::screen()));
            findings.sort_by_key(|finding| finding.range.start);
        }
        findings
    }

    pub fn wants(&self, rule: &Rule, evidence: Evidence) -> Want {
        match self.action_for(rule, evidence) {
            Action::Allow => Want::None,
            Action::Label => Want::Some,
            // However many there are, they must not make the text unreadable.
            _ if self.is_shadowed(rule) => Want::Some,
            _ => Want::All,
        }
    }

    /// Empty on the open web.
    pub fn integration(&self) -> &str {
        if let Destination::Integration(handling) = &self.destination { &handling.integration } else { "" }
    }

    /// The same, with the values that the session has come to guard since.
    pub fn refreshed(&self) -> Self {
        Self { scanner: self.vault.scanner(&self.of_policy), ..self.clone() }
    }

    /// A short registered value could be part of the gate's own placeholders, which do not count.
    pub fn scan(&self, text: &[u8], options: Options<'_>) -> Vec<Finding> {
        let mut findings = self.with_each(|scanner| scanner.scan(text, options));
        findings.retain(|finding| finding.unread.is_some() || !self.vault.covers(text, &finding.range));
        findings
    }

    pub fn canaries(&self, text: &[u8], place: Place, options: Options<'_>) -> Vec<Found> {
        let wants = |rule: &Rule, _| if rule.class == Class::Canary { Want::All } else { Want::None };
        let mut tally = Tally::default();
        let found = self
            .scanner
            .has_canaries()
            .then(|| self.scanner.scan(text, Options { wants: &wants, ..options }));
        for finding in found.iter().flatten().filter(|finding| finding.unread.is_none()) {
            let action = if place == Place::Answer { Action::Label } else { Action::Block };
            tally.add(finding, action, place.clone());
        }
        tally.found(self)
    }
}

impl Pace {
    pub fn options<'a>(self, wants: &'a dyn Fn(&Rule, Evidence) -> Want) -> Options<'a> {
        Options { wants, is_hurried: self == Self::Hurried, ..Options::default() }
    }
}

fn injection_rules() -> impl Iterator<Item = &'static Rule> {
    Scanner::rules().filter(|rule| rule.class == Class::Injection)
}

/// For a URL or a name that gets no inspection.
pub(crate) fn canaries_in(scanner: &Arc<Scanner>, url: &str) -> Vec<Found> {
    if !scanner.has_canaries() {
        return Vec::new();
    }
    let inspector = Inspector {
        scanner: scanner.clone(),
        of_policy: scanner.clone(),
        excused: Arc::default(),
        sharing: Sharing::default(),
        destination: Destination::Nowhere,
        reads: Reads::Integrations,
        given: Arc::default(),
        vault: Arc::default(),
        turns: Arc::default(),
    };
    inspector.canaries(
        url.as_bytes(),
        Place::Url,
        Options { case_is_lost: true, is_hurried: true, ..Options::default() },
    )
}

/// The operator named this very value, so it is no chance match and nothing that a model made up.
pub(crate) fn is_named(rule: &Rule) -> bool {
    *rule == REGISTERED_SECRET || rule.class == Class::Canary
}

fn is_out_of_time(finding: &Finding) -> bool {
    finding.unread == Some(Unreadable::TooMuchWork)
}

/// Tries `inspect` here, and on a thread of its own if it takes long.
pub(crate) async fn at_due_pace<T: Send + 'static>(
    inspector: &Inspector,
    mut item: T,
    inspect: fn(&Inspector, &mut T, Pace) -> Result<Tally, TooSlow>,
) -> Result<(T, Tally), Denial> {
    let turns = &inspector.turns;
    if let Ok(tally) = turns.here(|| inspect(inspector, &mut item, Pace::Hurried)).await {
        return Ok((item, tally));
    }
    let inspector = inspector.clone();
    let patient = move || inspect(&inspector, &mut item, Pace::Patient).ok().map(|tally| (item, tally));
    turns.apart(patient).await.flatten().ok_or_else(unfinished)
}

pub(crate) fn unfinished() -> Denial {
    Denial::new(Category::Unavailable, "the inspection did not finish")
}
