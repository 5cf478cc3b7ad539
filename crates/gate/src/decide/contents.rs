//! The last step of a decision: what the request holds.

use exeat_audit::Found;
use exeat_policy::{Action, Endpoint, HostPattern};
use http::header::COOKIE;

use super::destination::Leave;
use super::{Cleared, Context, Decision, Held, Route, Terms};
use crate::Denial;
use crate::content::{self, Destination, Inspector, Mask, Pace, Parcel, Tally};
use crate::intent::Intent;
use crate::model::Syntax;

/// What inspection made of a request that it let through.
pub(crate) struct Contents {
    pub action: Action,
    pub findings: Vec<Found>,
    /// The URL or a header holds something, allowed or not.
    pub has_any_in_head: bool,
    /// Less what an origin gave.
    pub has_own_in_head: bool,
    /// For a prompt, what the text of its answer is to be.
    pub expected: Option<Syntax>,
    /// Set if it may leave only once a person has approved it.
    pub held: Option<Box<Held>>,
}

impl Contents {
    pub(super) const UNINSPECTED: Self = Self {
        action: Action::Allow,
        findings: Vec::new(),
        has_any_in_head: false,
        has_own_in_head: false,
        expected: None,
        held: None,
    };
}

impl Context<'_> {
    pub fn mask(self) -> Mask {
        Mask(self.vault.scanner(self.scanner))
    }

    /// Without a route, for a request that is going nowhere.
    pub fn inspector(self, route: Option<Route<'_>>) -> Inspector {
        let destination = match route {
            Some(Route::OpenWeb | Route::Redirect(_)) => Destination::OpenWeb,
            Some(Route::Bound { integration, .. } | Route::Upload(integration)) => {
                Destination::Integration(integration.handling.clone())
            }
            None => Destination::Nowhere,
        };
        Inspector {
            scanner: self.vault.scanner(self.scanner),
            of_policy: self.scanner.clone(),
            excused: self.policy.inspect.excused.clone(),
            sharing: self.policy.sharing.clone(),
            destination,
            reads: self.agent.reads,
            given: self.given.clone(),
            vault: self.vault.clone(),
            turns: self.turns.clone(),
        }
    }
}

impl<'a> Cleared<'a> {
    pub async fn inspect(self, context: Context<'_>, intent: &Intent) -> Result<Decision<'a>, Denial> {
        let (leave, inspector, parcel) = self.pack(context, intent);
        let (parcel, tally) = content::at_due_pace(&inspector, parcel, Inspector::request).await?;
        conclude((context, intent), &inspector, leave, parcel, &tally)
    }

    /// For a caller that keeps nobody waiting.
    pub fn inspect_here(self, context: Context<'_>, intent: &Intent) -> Result<Decision<'a>, Denial> {
        let (leave, inspector, mut parcel) = self.pack(context, intent);
        let tally = inspector.request(&mut parcel, Pace::Patient).map_err(|_| content::unfinished())?;
        conclude((context, intent), &inspector, leave, parcel, &tally)
    }

    fn pack(self, context: Context<'_>, intent: &Intent) -> ((Leave<'a>, Terms), Inspector, Parcel) {
        let Self { leave, outbound, terms } = self;
        let parcel = Parcel {
            method: intent.head.method.clone(),
            target: intent.target.clone(),
            is_host_fixed: matches!(
                leave.route,
                Route::Bound { endpoint: Endpoint { host: HostPattern::Exact(_), .. }, .. }
            ),
            is_invited: matches!(leave.route, Route::Redirect(_) | Route::Upload(_)),
            cookies: intent.head.headers.get_all(COOKIE).iter().cloned().collect(),
            outbound,
        };
        let inspector = context.inspector(Some(leave.route));
        ((leave, terms), inspector, parcel)
    }
}

fn conclude<'a>(
    (context, intent): (Context<'_>, &Intent),
    inspector: &Inspector,
    (leave, mut terms): (Leave<'a>, Terms),
    parcel: Parcel,
    tally: &Tally,
) -> Result<Decision<'a>, Denial> {
    terms.shadow.extend(tally.shadow(inspector));
    let (integration, shadow) = (leave.route.integration(), terms.shadow.clone());
    let explained = |denial: Denial| denial.at(integration).with_shadow(&shadow);
    let held = tally.permit_or_hold(inspector, terms.hold.as_ref()).map_err(explained)?;
    let action = if tally.redacts() { Action::Redact } else { Action::Allow };
    let contents = Contents {
        action,
        findings: tally.found(inspector),
        has_any_in_head: tally.has_any_in_head,
        has_own_in_head: tally.has_own_in_head,
        expected: tally.expected,
        held,
    };
    Decision { leave, outbound: parcel.outbound, contents, terms }
        .without_unknown_links(context, intent)
        .and_then(|decision| decision.still_within_rules(context, intent))
        .map_err(explained)
}

/// A request that is refused for another reason still shows what the agent tried to send.
pub async fn inspect_refused(context: Context<'_>, intent: &Intent, denial: Denial) -> Denial {
    let inspector = context.inspector(None);
    let inspected = content::at_due_pace(&inspector, Parcel::as_sent(intent), Inspector::request).await;
    denial.with_findings(inspected.map(|(_, tally)| tally.found(&inspector)).unwrap_or_default())
}

/// For a caller that keeps nobody waiting.
pub fn inspect_refused_here(context: Context<'_>, intent: &Intent, denial: Denial) -> Denial {
    let inspector = context.inspector(None);
    let tally = inspector.request(&mut Parcel::as_sent(intent), Pace::Patient);
    denial.with_findings(tally.map(|tally| tally.found(&inspector)).unwrap_or_default())
}
