//! Screening a whole text that is on its way to the agent: our rules, and the operator's detector.

use bytes::Bytes;
use exeat_audit::{Fix, Found, Shadow};
use exeat_inspect::{Class, Finding, Options, Shadowed};
use exeat_policy::{Action, Detector, OnFailure, OnInjection};
use http::HeaderMap;
use serde::Deserialize;

use crate::decide::Context;
use crate::leads::Mentions;
use crate::post::post_json;
use crate::record::{Outcome, Subject};
use crate::{Category, Config, Denial, Gate, LiveSession, Mark, content};

/// A longer text is not screened on a thread that other requests wait for.
const SCREENED_HERE: usize = 128 << 10;

pub struct Screen {
    pub findings: Vec<Found>,
    /// The operator's detector failed, and the policy lets that pass.
    pub is_unchecked: bool,
    /// What the rules in shadow found. The agent is never told.
    pub(crate) shadow: Vec<Shadow>,
    pub(crate) on_injection: OnInjection,
    shadowed: Shadowed,
}

impl Screen {
    pub(crate) fn new(on_injection: OnInjection, shadowed: &Shadowed) -> Self {
        Self {
            findings: Vec::new(),
            is_unchecked: false,
            shadow: Vec::new(),
            on_injection,
            shadowed: shadowed.clone(),
        }
    }

    pub(crate) fn of(context: Context<'_>) -> Self {
        Self::new(context.agent.on_injection, &context.policy.inspect.shadowed)
    }

    /// Each rule is listed once.
    pub(crate) fn add(&mut self, findings: Vec<Finding>, place: &str) {
        findings.into_iter().for_each(|finding| self.add_rule(finding.rule.name, place));
    }

    fn add_rule(&mut self, rule: std::borrow::Cow<'static, str>, place: &str) {
        let action = if self.on_injection == OnInjection::Block { Action::Block } else { Action::Label };
        if self.shadowed.has(&rule) {
            if self.shadow.iter().all(|shadow| shadow.name != rule) {
                self.shadow.push(Shadow::of_detector(rule, action.as_str(), place.into()));
            }
        } else if self.findings.iter().all(|found| found.rule != rule) {
            let (class, action) = (Class::Injection.as_str().into(), action.as_str().into());
            self.findings.push(Found {
                class,
                rule,
                place: place.into(),
                action,
                count: 1,
                fingerprint: None,
                name: None,
                fields: Vec::new(),
            });
        }
    }

    pub(crate) fn note_shadow(&self, outcome: &mut Outcome) {
        for shadow in &self.shadow {
            if !outcome.shadow.contains(shadow) {
                outcome.shadow.push(shadow.clone());
            }
        }
    }

    /// Marks the session if anything was found, and fails if that is to be withheld.
    pub(crate) fn conclude(&self, session: &std::sync::Arc<LiveSession>) -> Result<(), Denial> {
        let Some(first) = self.findings.first() else { return Ok(()) };
        session.mark(Mark::Suspect)?;
        if first.action != Action::Block.as_str() {
            return Ok(());
        }
        let reason =
            format!("the {} holds what looks like instructions for a model ({})", first.place, first.rule);
        let denial = Denial::new(Category::ResponseBlocked, reason).with_fix(Fix::LabelInjections);
        Err(denial.with_findings(self.findings.clone()))
    }
}

impl Gate {
    /// Screens and, if there is anything to say or to trace, records. `place` says what the text is, as in `tool result`.
    pub(crate) async fn screen(
        &self,
        session: &std::sync::Arc<LiveSession>,
        who: impl Fn() -> Subject,
        text: &Bytes,
        place: &str,
    ) -> Result<Screen, Denial> {
        let in_force @ (config, ..) = &self.in_force();
        let exhibit = self.keeper(config, session).map(|keeper| keeper.text("result", text.clone(), false));
        let who = || Subject { exhibit: exhibit.clone(), ..who() };
        let refused = |denial| who().refuse(&self.recorder, config, denial);
        let context = self.context(in_force, session).map_err(refused)?;
        let screen = run(config, context, text.clone(), place, None).await.map_err(refused)?;
        screen.conclude(session).map_err(|denial| refused(denial.with_shadow(&screen.shadow)))?;
        let Screen { findings, is_unchecked, shadow, .. } = &screen;
        let is_kept = crate::evidence::covers_all(context.policy) && !text.is_empty();
        if !findings.is_empty()
            || !shadow.is_empty()
            || *is_unchecked
            || is_kept
            || session.leads.is_news(text)
        {
            who().keep_allowed().map_err(refused)?;
            let event = who().note_anyway(
                &self.recorder,
                context,
                "screened text",
                (findings, shadow),
                *is_unchecked,
            )?;
            Mentions::new(session, event, None).push(text, true);
        }
        Ok(screen)
    }
}

pub(crate) async fn run(
    config: &Config,
    context: Context<'_>,
    text: Bytes,
    place: &str,
    on_failure: Option<OnFailure>,
) -> Result<Screen, Denial> {
    let (copy, mut screen) = (text.clone(), Screen::of(context));
    let scan = move || exeat_inspect::screen().scan(&copy, Options::default());
    let findings = match text.len() {
        ..=SCREENED_HERE => context.turns.here(scan).await,
        _ => context.turns.apart(scan).await.ok_or_else(content::unfinished)?,
    };
    screen.add(findings, place);
    let Some(detector) = context.policy.inspect.detector.as_ref().filter(|_| !text.is_empty()) else {
        return Ok(screen);
    };
    let asked = tokio::time::timeout(detector.timeout, Box::pin(ask(config, detector, &text))).await;
    match (
        asked.unwrap_or_else(|_| Err("it did not answer in time".into())),
        on_failure.unwrap_or(detector.on_failure),
    ) {
        (Ok(true), _) => screen.add_rule(Detector::NAME.into(), place),
        (Ok(false), _) => {}
        (Err(why), on_failure) if screen.shadowed.has(Detector::NAME) => {
            let action = if on_failure == OnFailure::Deny { Action::Block } else { Action::Allow };
            let would = Shadow::of_detector(Detector::NAME.into(), action.as_str(), place.into());
            screen.shadow.push(Shadow { reason: Some(format!("it failed: {why}")), ..would });
        }
        (Err(_), OnFailure::Pass) => screen.is_unchecked = true,
        (Err(why), OnFailure::Deny) => {
            return Err(Denial::new(Category::Unavailable, format!("`inspect.detector` failed: {why}")));
        }
    }
    Ok(screen)
}

/// Whether it takes the text for an injection.
async fn ask(config: &Config, detector: &Detector, text: &[u8]) -> Result<bool, String> {
    #[derive(Deserialize)]
    struct Verdict {
        injection: bool,
    }

    let question = serde_json::json!({"text": String::from_utf8_lossy(text)}).to_string().into();
    let network = (&config.resolver, &config.upstream);
    let posted = post_json(network, &detector.url, HeaderMap::new(), question, detector.timeout).await?;
    if !posted.status.is_success() {
        return Err(format!("it answered {}", posted.status));
    }
    let body = posted.body().await?;
    let verdict = serde_json::from_slice::<Verdict>(&body);
    verdict
        .map(|verdict| verdict.injection)
        .map_err(|_| "its answer is not `{\"injection\": true or false}`".into())
}
