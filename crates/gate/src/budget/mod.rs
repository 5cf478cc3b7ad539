//! Rates and budgets: which buckets a request takes from, and how much.

mod buckets;
mod gauge;
mod meter;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use buckets::Buckets;
use exeat_audit::Fix;
use exeat_policy::{Agent, Allowance, Metering, Rate, catalog};
use exeat_store::{Draw, Nanos, Session, Shared, Shortfall, Turn, Turned};
pub use gauge::composed_in_use;
use meter::{Composed, Read, Reading};
pub(crate) use meter::{Habit, Meter};

use crate::decide::{Context, Decision, Matched, Route, Terms};
use crate::given::site;
use crate::intent::Intent;
use crate::runtime::on_own_thread;
use crate::sessions::{News, Trial, store_failed};
use crate::{Category, Denial, Gate, LiveSession, content};

/// What a byte costs of an allowance where a stranger is shown it.
const WATCHED_PRICE: u64 = 16;

/// What one request, message or tool call uses up.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage<'a> {
    /// The integration, or the site on the open web.
    pub destination: &'a str,
    pub is_integration: bool,
    pub requests: u64,
    pub sent: u64,
    pub rules: &'a [Matched],
    composed: Composed,
    /// An integration's own, which stands in for the agent's limits on composed bytes.
    allowance: Option<Rate>,
    is_watched: bool,
}

#[derive(Clone, Copy)]
struct Charge<'a> {
    setting: Setting<'a>,
    rate: Rate,
    amount: u64,
}

/// It names the bucket, together with whom it is kept for.
#[derive(Clone, Copy)]
enum Setting<'a> {
    Requests(Scope),
    Sent(Scope),
    Composed(Scope),
    ComposedPerSite,
    Allowance,
    Rule(&'a str),
}

#[derive(Clone, Copy)]
enum Scope {
    Agent,
    Actor,
    Session,
    Destination,
}

impl<'a> Usage<'a> {
    pub fn at_integration(destination: &'a str, requests: u64, sent: usize, rules: &'a [Matched]) -> Self {
        Self { destination, is_integration: true, requests, sent: sent as u64, rules, ..Self::default() }
    }

    /// With what the meter is to remember once it is paid for.
    fn of(
        context: Context<'_>,
        meter: &Meter,
        intent: &'a Intent,
        decision: &'a Decision<'_>,
    ) -> (Self, Option<Reading>) {
        let (route, outbound) = (decision.route(), decision.outbound());
        let integration = route.integration().filter(|_| !route.is_open_web());
        let destination = integration.map_or_else(|| site(intent.target.host()), |own| &own.name);
        let (metering, sent) = (route.metering(), outbound.payload.len());
        let allowance = integration.and_then(|own| own.composed);
        let allowance = allowance.filter(|_| !context.agent.budgets.is_lifted && metering != Metering::Free);
        let is_metered = route.is_open_web() || allowance.is_some() && decision.is_read();
        let (has_paid_body, is_watched) =
            (is_metered && metering != Metering::Head, metering == Metering::Watched);
        let body = outbound.payload.in_memory().filter(|body| has_paid_body && body.len() <= meter::MAX_BODY);
        let read = Read {
            receiver: destination,
            method: &intent.head.method,
            version: intent.head.version,
            target: &intent.target,
            is_invited: matches!(route, Route::Redirect(_)),
            is_watched,
            headers: &outbound.headers,
            body: body.map_or(&[][..], |body| body),
        };
        let reading = is_metered.then(|| meter.read(&read, &context.given.links)).flatten();
        let mut composed = reading.as_ref().map(|it| it.composed).unwrap_or_default();
        composed.to_receiver += if has_paid_body && body.is_none() { sent } else { 0 };
        let (is_integration, rules) = (integration.is_some(), &decision.terms().rules);
        (
            Self { destination, is_integration, requests: 1, sent, rules, composed, allowance, is_watched },
            reading,
        )
    }

    fn charges(&self, Agent { budgets, .. }: &Agent) -> Vec<Charge<'a>> {
        let mut charges = Vec::with_capacity(4);
        let mut add = |setting, rate: Option<Rate>, amount| {
            charges.extend(rate.filter(|_| amount > 0).map(|rate| Charge { setting, rate, amount }));
        };
        let on_open_web = |bytes| if self.is_integration { 0 } else { bytes };
        for (scope, &Allowance { requests, sent, composed }) in [
            (Scope::Agent, &budgets.agent),
            (Scope::Actor, &budgets.actor),
            (Scope::Session, &budgets.session),
            (Scope::Destination, &budgets.destination),
        ] {
            add(Setting::Requests(scope), requests, self.requests);
            add(Setting::Sent(scope), sent, self.sent);
            add(Setting::Composed(scope), composed, on_open_web(self.composed.in_session));
        }
        add(Setting::ComposedPerSite, budgets.composed_per_site, on_open_web(self.composed.to_receiver));
        let price = if self.is_watched { WATCHED_PRICE } else { 1 };
        add(Setting::Allowance, self.allowance, self.composed.to_receiver * price);
        // A batch counts once for each time that it matches a rule.
        let mut rules: Vec<_> = self.rules.iter().collect();
        rules.sort_by_key(|rule| (&rule.name, rule.rate));
        for same in rules.chunk_by(|a, b| (&a.name, a.rate) == (&b.name, b.rate)) {
            same.first().inspect(|rule| add(Setting::Rule(&rule.name), rule.rate, same.len() as u64));
        }
        charges
    }
}

impl Charge<'_> {
    /// Only the operator names an agent, an actor and a session. A site only ever adds a bucket to theirs.
    fn draw(&self, session: &Session, usage: &Usage<'_>) -> Draw {
        let (grant, id, destination) = (&session.grant, &*session.id, usage.destination);
        let of_scope = |scope| match scope {
            Scope::Agent => ["agent", "", ""],
            Scope::Actor => {
                ["actor", grant.tenant.as_deref().unwrap_or(""), grant.actor.as_deref().unwrap_or("")]
            }
            Scope::Session => ["session", id, ""],
            Scope::Destination => {
                [if usage.is_integration { "integration" } else { "site" }, destination, ""]
            }
        };
        let (kind, owner) = match self.setting {
            Setting::Requests(scope) => ("requests", of_scope(scope)),
            Setting::Sent(scope) => ("sent", of_scope(scope)),
            Setting::Composed(scope) => ("composed", of_scope(scope)),
            Setting::ComposedPerSite => ("composed", ["site of", id, destination]),
            Setting::Allowance => ("composed", ["integration of", id, destination]),
            Setting::Rule(name) => ("requests", ["rule", destination, name]),
        };
        // A changed rate is a new bucket, so raising one helps at once.
        let (Rate { amount, per }, mut hasher) = (self.rate, blake3::Hasher::new());
        hasher.update(&amount.to_le_bytes()).update(&(per.as_millis() as u64).to_le_bytes());
        for part in [kind, &grant.agent].into_iter().chain(owner) {
            hasher.update(part.as_bytes()).update(b"\xff");
        }
        let cost = (per.as_nanos() * u128::from(self.amount.min(amount)) / u128::from(amount)).max(1);
        let key = hasher.finalize().as_bytes().first_chunk().copied().unwrap_or_default();
        Draw { key, cost: cost as Nanos, period: per.as_nanos() as Nanos, unused: 0 }
    }

    /// Without a `wait`, it would not fit a full bucket either.
    fn denial(&self, Usage { destination, .. }: &Usage<'_>, wait: Option<Duration>) -> Denial {
        let in_budgets = |scope, name: &str| {
            let section = match (scope, name) {
                (Scope::Agent, "requests" | "sent") | (Scope::Session, "composed" | "composed_per_site") => {
                    ""
                }
                (Scope::Agent, _) => "per_agent.",
                (Scope::Actor, _) => "per_actor.",
                (Scope::Session, _) => "per_session.",
                (Scope::Destination, _) => "per_destination.",
            };
            exeat_audit::Setting::Budget(format!("{section}{name}"))
        };
        let composed = "URLs and headers of the agent's own making";
        let (what, setting) = match self.setting {
            Setting::Requests(scope) => ("requests".into(), in_budgets(scope, "requests")),
            Setting::Rule(name) => (
                format!("the rule `{name}`"),
                exeat_audit::Setting::RuleRate { integration: (*destination).into(), rule: name.into() },
            ),
            Setting::Sent(scope) => ("bytes sent".into(), in_budgets(scope, "sent")),
            Setting::Composed(scope) => (composed.into(), in_budgets(scope, "composed")),
            Setting::ComposedPerSite => {
                (format!("{composed} to one site"), in_budgets(Scope::Session, "composed_per_site"))
            }
            Setting::Allowance => (
                format!("{composed} to `{destination}`"),
                exeat_audit::Setting::Allowance { integration: (*destination).into() },
            ),
        };
        let is_rate = matches!(self.setting, Setting::Requests(_) | Setting::Rule(_));
        let (category, limit) =
            if is_rate { (Category::RateLimited, "rate") } else { (Category::BudgetExceeded, "budget") };
        let reason = match wait {
            Some(_) => format!("the {limit} for {what} is used up"),
            None => format!("it alone is more than the {limit} for {what}"),
        };
        let per_millis = Some(self.rate.per.as_millis() as u64);
        let fix = Fix::Raise { setting, limit: self.rate.amount, asked: self.amount, per_millis };
        let rule = if let Setting::Rule(name) = self.setting { Some(name) } else { None };
        Denial::new(category, reason).with_fix(fix).with_retry_after(wait).by_rule(rule)
    }
}

/// Whether full buckets would pay for it.
pub(crate) fn confirm_fits(
    context: Context<'_>,
    intent: &Intent,
    decision: &Decision<'_>,
) -> Result<(), Denial> {
    let (usage, _) = Usage::of(context, &Meter::default(), intent, decision);
    fits(&usage, &usage.charges(context.agent))
}

fn fits(usage: &Usage<'_>, charges: &[Charge<'_>]) -> Result<(), Denial> {
    let too_large = charges.iter().find(|charge| charge.amount > charge.rate.amount);
    too_large.map_or(Ok(()), |charge| Err(charge.denial(usage, None)))
}

impl Gate {
    /// Nothing is given back if the request then fails, since a server can read it and still not answer.
    /// Returns how many of its bytes the agent composed.
    pub(crate) async fn charge_request(
        &self,
        context: Context<'_>,
        session: &LiveSession,
        intent: &Intent,
        decision: &mut Decision<'_>,
        trial: &Trial,
    ) -> Result<u64, Denial> {
        let (usage, reading) = Usage::of(context, &session.meter, intent, decision);
        let taken = self.take(context.agent, session, &usage, reading.as_ref(), trial).await;
        taken.map_err(|denial| match decision.route() {
            Route::OpenWeb => suggest_binding(denial, context.agent, intent),
            _ => denial,
        })?;
        reading.into_iter().for_each(|reading| session.meter.note_sent(reading));
        let (composed, integration) = (usage.composed.to_receiver, decision.route().integration());
        let name = integration.map_or("", |integration| &integration.name);
        self.try_rates_in_shadow(context.agent, session, name, decision.terms_mut()).await;
        Ok(composed)
    }

    /// Each rule has a bucket of its own, so this takes nothing from the live ones.
    pub(crate) async fn try_rates_in_shadow(
        &self,
        agent: &Agent,
        session: &LiveSession,
        integration: &str,
        terms: &mut Terms,
    ) {
        for matches in terms.rates_in_shadow.chunk_by(|a, b| a.name == b.name) {
            let usage = Usage::at_integration(integration, 0, 0, matches);
            let Err(denial) = Box::pin(self.charge(agent, session, &usage)).await else { continue };
            for shadow in
                terms.shadow.iter_mut().filter(|it| it.kind == "rule" && Some(&*it.name) == denial.rule())
            {
                (shadow.action, shadow.reason) =
                    (denial.action().as_str().into(), Some(denial.reason.clone()));
            }
        }
    }

    /// For what a connection sends after the request that opened it.
    pub(crate) async fn charge_bytes(
        &self,
        session: &LiveSession,
        integration: &str,
        bytes: usize,
    ) -> Result<(), Denial> {
        let in_force = self.in_force();
        let usage = Usage::at_integration(integration, 0, bytes, &[]);
        self.charge(self.context(&in_force, session)?.agent, session, &usage).await
    }

    pub(crate) async fn charge(
        &self,
        agent: &Agent,
        session: &LiveSession,
        usage: &Usage<'_>,
    ) -> Result<(), Denial> {
        self.take(agent, session, usage, None, &Trial::default()).await
    }

    async fn take(
        &self,
        agent: &Agent,
        session: &LiveSession,
        usage: &Usage<'_>,
        reading: Option<&Reading>,
        trial: &Trial,
    ) -> Result<(), Denial> {
        let charges = usage.charges(agent);
        fits(usage, &charges)?;
        let draws: Vec<_> = charges.iter().map(|charge| charge.draw(&session.stored, usage)).collect();
        let taken = match self.store().shared() {
            Some(shared) => Box::pin(take_shared(shared, session, &draws, reading, trial)).await?,
            None if let Some(taken) = self.buckets.take_from_shares(&draws, self.store().now()) => taken,
            None => {
                let (buckets, store) = (Arc::clone(&self.buckets), self.store().clone());
                let taking = on_own_thread(move || buckets.take(&store, draws, || store.agreed_now()));
                taking.await.map_err(store_failed)?
            }
        };
        taken.map_err(|Shortfall { draw, wait }| {
            let wait = Some(Duration::from_nanos(wait.unsigned_abs()));
            charges.get(draw).map_or_else(content::unfinished, |charge| charge.denial(usage, wait))
        })
    }
}

/// No replica sets anything aside, so together they admit exactly the budget.
async fn take_shared(
    shared: &Shared,
    session: &LiveSession,
    draws: &[Draw],
    reading: Option<&Reading>,
    trial: &Trial,
) -> Result<Result<(), Shortfall>, Denial> {
    let told =
        reading.filter(|_| session.is_shared()).map(|reading| News::Habit(Habit::Sent(reading.clone())));
    let entries = told.iter().map(News::entry).collect();
    let turned = session.turn(shared, Turn { draws, entries, trial: trial.rests_on() }).await;
    trial.conclude(matches!(turned, Ok(Turned::Outdated)))?;
    Ok(if let Turned::Short(shortfall) = turned? { Err(shortfall) } else { Ok(()) })
}

/// A registry that is read as part of the open web has no allowance of its own.
fn suggest_binding(denial: Denial, agent: &Agent, intent: &Intent) -> Denial {
    let owner =
        (denial.category == Category::BudgetExceeded).then(|| catalog::owner_of(intent.target.host()));
    let Some((integration, None)) = owner.flatten() else { return denial };
    if agent.withheld.iter().any(|binding| binding.integration.name == integration.name) {
        return denial.with_fix(Fix::SessionWith { binding: format!("{}:read", integration.name) });
    }
    denial.with_fix(Fix::Bind { integration: integration.name, tenant: None, reads_only: true, deed: None })
}
