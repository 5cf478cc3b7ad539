//! A piece of text that a session has scanned, or redacted.

use exeat_inspect::{Class, Finding, TextScanner};
use exeat_policy::{Action, Place};

use crate::content::{self, Tally};
use crate::record::Subject;
use crate::{Caller, Category, Denial, Gate};

pub struct Inspected {
    pub findings: Vec<Finding>,
    /// Redacted, if that was asked for.
    pub text: String,
}

impl Gate {
    /// What is found goes on the record, or an agent could test here for canaries and guess at secrets unseen.
    pub async fn inspect_text(
        &self,
        caller: &Caller,
        text: String,
        classes: Vec<Class>,
        redacts: bool,
    ) -> Result<Inspected, Denial> {
        let in_force @ (config, ..) = &self.in_force();
        let subject = Subject::of(caller);
        let refused = |denial| subject.refuse(&self.recorder, config, denial);
        caller.session.catch_up().await.map_err(refused)?;
        let context = self.context(in_force, &caller.session).map_err(refused)?;
        let (inspector, excused) = (context.inspector(None), &context.policy.inspect.excused);
        // They are always looked for, or leaving them out of `classes` would tell them from secrets.
        let is_unasked =
            context.scanner.has_canaries() && !classes.is_empty() && !classes.contains(&Class::Canary);
        let canaries = is_unasked
            .then(|| TextScanner::new(context.scanner.clone(), excused.clone(), vec![Class::Canary]));
        let scanner = TextScanner::new(inspector.scanner.clone(), excused.clone(), classes);
        let shadowed = (!inspector.scanner.shadowed.is_empty()).then(|| scanner.for_shadow());
        let inspecting = context.turns.apart(move || {
            let findings = scanner.scan(text.as_bytes());
            let [unasked, in_shadow] = [canaries, shadowed]
                .map(|other| other.map(|other| other.scan(text.as_bytes())).unwrap_or_default());
            let must_redact = redacts || findings.iter().any(|finding| finding.unread.is_some());
            let clean = must_redact.then(|| scanner.redact(text.as_bytes(), findings.clone())).transpose();
            (
                findings,
                unasked,
                in_shadow,
                clean.map(|clean| clean.map_or(text, |clean| String::from_utf8_lossy(&clean).into_owned())),
            )
        });
        let (findings, unasked, in_shadow, text) =
            inspecting.await.ok_or_else(|| refused(content::unfinished()))?;

        let (action, mut tally) = (if redacts { Action::Redact } else { Action::Label }, Tally::default());
        findings.iter().chain(&unasked).for_each(|finding| tally.add(finding, action, Place::Body(None)));
        let in_shadow = in_shadow.iter().filter(|finding| finding.unread.is_none());
        in_shadow.for_each(|finding| tally.side(true).add(finding, action, Place::Body(None)));
        let (found, shadow) = (tally.found(&inspector), tally.shadow(&inspector));
        match text {
            Ok(text) => subject
                .note(&self.recorder, context, "inspected text", (&found, &shadow), false)
                .map(|()| Inspected { findings, text }),
            Err(why) => Err(refused(Denial::new(Category::ContentBlocked, why).with_findings(found))),
        }
    }
}
