//! Who asked for what, and the decisions that have no outcome.

use std::borrow::Cow;
use std::sync::Arc;

use exeat_audit::{EventId, Found, Record, Shadow};
use exeat_policy::{Host, Purpose, Target};
use http::{HeaderValue, Method};

use super::Recorder;
use super::fields::{MAX_LABEL, MAX_PATH, clip, explained, listed, severity, unwritable, with_shadow};
use crate::content::{Mask, canaries_in};
use crate::decide::{Context, Terms, kind_at};
use crate::{Caller, Category, Cause, Config, Denial, LiveSession};

/// Who asked for what, as far as that is known.
#[derive(Clone, Default)]
pub(crate) struct Subject {
    pub entrance: &'static str,
    pub session: Option<Arc<LiveSession>>,
    pub workflow: Option<HeaderValue>,
    /// For the broker, with the number of redirects so far.
    pub purpose: Option<(Arc<Purpose>, usize)>,
    pub method: Option<Method>,
    pub target: Option<Target>,
    /// The kind of place that `target` is, once that has been worked out.
    pub destination: Option<&'static str>,
    pub call: Option<Arc<crate::mcp::Call>>,
    /// The hold that it has waited for, or whose approval it has used.
    pub hold: Option<String>,
    /// What led to a tool call, and the site that it names. That of a request is found by its URL.
    pub source: Option<(EventId, Arc<str>)>,
    /// What was sent, where the policy keeps evidence.
    pub exhibit: Option<Arc<crate::evidence::Exhibit>>,
    /// Set where the agent's words may hold a finding.
    pub mask: Option<Mask>,
}

impl Subject {
    pub fn of(caller: &Caller) -> Self {
        Self { entrance: caller.entrance, session: Some(caller.session.clone()), ..Self::default() }
    }

    pub(super) fn record(&self) -> Record<'_> {
        let session = self.session.as_ref().map(|session| &session.stored);
        let grant = session.map(|session| &session.grant);
        let tag = self.workflow.as_ref().and_then(|value| value.to_str().ok());
        let origin = self.target.as_ref().map(Target::origin);
        let words =
            |text, limit| clip(self.mask.as_ref().map_or(Cow::from(text), |mask| mask.text(text)), limit);
        let path = |path| self.mask.as_ref().map_or(Cow::from(path), |mask| mask.path(path));
        let host = |host| self.mask.as_ref().map_or(Cow::from(Host::as_str(host)), |mask| mask.host(host));
        Record {
            entrance: Some(self.entrance.into()),
            marks: self.session.as_ref().and_then(|session| session.met.names()),
            purpose: self.purpose.as_ref().map(|(purpose, _)| purpose.name.as_str().into()),
            hop: self.purpose.as_ref().map(|&(_, hop)| hop).filter(|&hop| hop > 0),
            agent: grant.map(|grant| grant.agent.as_str().into()),
            tenant: grant.and_then(|grant| grant.tenant.as_deref()).map(Cow::from),
            actor: grant.and_then(|grant| grant.actor.as_deref()).map(Cow::from),
            session: session.map(|session| session.id.as_str().into()),
            workflow: tag
                .map(|tag| words(tag, MAX_LABEL))
                .or(grant.and_then(|grant| grant.workflow.as_deref()).map(|own| clip(own, MAX_LABEL))),
            session_workflow: tag.and(grant.and_then(|grant| grant.workflow.as_deref())).map(Cow::from),
            method: self.method.as_ref().map(|method| words(method.as_str(), MAX_LABEL)),
            scheme: origin.map(|origin| origin.scheme.as_str().into()),
            host: origin.map(|origin| clip(host(&origin.host), MAX_PATH)),
            port: origin.map(|origin| origin.port),
            path: self.target.as_ref().map(|target| clip(path(target.path()), MAX_PATH)),
            hold: self.hold.as_deref().map(Cow::from),
            site: self.source.as_ref().map(|(_, site)| Cow::from(&**site)),
            query_bytes: self.target.as_ref().and_then(Target::query).map(str::len),
            destination: self.call.as_ref().map(|_| "tool").or(self.destination).map(Cow::from),
            integration: self
                .call
                .as_ref()
                .filter(|call| !call.server.is_empty())
                .map(|call| call.server.as_str().into()),
            mcp_method: self.call.as_ref().and_then(|call| Some(clip(call.method.as_ref()?, usize::MAX))),
            tool: self.call.as_ref().and_then(|call| Some(clip(call.tool.as_ref()?, usize::MAX))),
            ..Record::default()
        }
    }

    /// The text that named where this goes, or where a link that was taken out of it did.
    pub(super) fn source(&self, findings: &[Found]) -> Option<Cow<'static, str>> {
        let leads = &self.session.as_ref()?.leads;
        let to_target = || leads.to_target(self.target.as_ref()?);
        let own = self.source.as_ref().map(|&(event, _)| event);
        Some(own.or_else(|| leads.to_removed(findings)).or_else(to_target)?.to_string().into())
    }

    /// Whatever stops a hop after the first is one thing to the caller, who did not choose that URL.
    /// Only a hold and the end of the session are theirs to act on.
    pub fn at_its_hop(&self, denial: Denial) -> Denial {
        if self.purpose.as_ref().is_none_or(|&(_, hop)| hop == 0)
            || denial.hold().is_some()
            || denial.category == Category::Unauthenticated
        {
            return denial;
        }
        let reason = format!("{} ({})", denial.reason, denial.category.as_str());
        let cause = Some(denial.cause().or_by_way_of(Cause::Redirect));
        Denial { category: Category::RedirectBlocked, cause, reason, is_failure: false, ..denial }
    }

    /// The denial stands even if it cannot be written.
    pub fn refuse(&self, recorder: &Recorder, config: &Config, denial: Denial) -> Denial {
        let subject = match config.scanner() {
            Ok(scanner) => {
                let own = self.session.as_ref().map(|session| session.vault.scanner(&scanner));
                let agent = self
                    .session
                    .as_ref()
                    .and_then(|session| config.policy.agents.get(&session.stored.grant.agent));
                let destination =
                    agent.zip(self.target.as_ref()).map(|(agent, target)| kind_at(agent, target));
                Self { mask: Some(Mask(own.unwrap_or(scanner))), destination, ..self.clone() }
            }
            // Nothing can tell what the agent's words hold.
            Err(_) => Self { entrance: self.entrance, session: self.session.clone(), ..Self::default() },
        };
        let in_url = subject.mask.as_ref().zip(self.target.as_ref()).filter(|_| denial.findings().is_empty());
        let canaries = in_url.map(|(Mask(scanner), target)| canaries_in(scanner, &target.to_string()));
        let denial = subject.masked(denial.with_findings(canaries.unwrap_or_default()));
        let (action, policy) =
            (Some(denial.action().as_str().into()), Some(config.policy.digest.as_str().into()));
        let source = subject.source(denial.findings());
        let record = explained(Record { action, policy, source, ..subject.record() }, &denial);
        let record = Record { evidence: self.keep_denied(), ..record };
        let event = match &self.session {
            Some(session) => {
                session.pace.note_denial();
                recorder.write(&record, Some(&denial)).ok()
            }
            None => recorder.write_for_stranger(record, &denial),
        };
        Denial { event, ..denial }
    }

    /// For a text that was only inspected. With nothing found, there is nothing to record.
    pub fn note(
        &self,
        recorder: &Recorder,
        context: Context<'_>,
        rule: &str,
        (findings, shadow): (&[Found], &[Shadow]),
        is_unchecked: bool,
    ) -> Result<(), Denial> {
        if findings.is_empty() && shadow.is_empty() && !is_unchecked {
            return Ok(());
        }
        self.note_anyway(recorder, context, rule, (findings, shadow), is_unchecked).map(drop)
    }

    pub fn note_anyway(
        &self,
        recorder: &Recorder,
        context: Context<'_>,
        rule: &str,
        (findings, shadow): (&[Found], &[Shadow]),
        is_unchecked: bool,
    ) -> Result<EventId, Denial> {
        let record = Record {
            policy: Some(context.policy.digest.as_str().into()),
            evidence: self.kept(),
            unchecked: is_unchecked.then_some(true),
            ..self.noted(rule, findings)
        };
        let record = with_shadow(record, shadow);
        recorder.write(&record, None).map_err(unwritable)
    }

    pub(super) fn noted<'a>(&'a self, rule: &'a str, findings: &'a [Found]) -> Record<'a> {
        let (action, rule) = (Some("allow".into()), Some(rule.into()));
        let source = self.session.as_ref().and_then(|session| session.leads.to_removed(findings));
        let source = source.map(|event| event.to_string().into());
        Record {
            action,
            rule,
            source,
            severity: severity(findings),
            findings: listed(findings),
            ..self.record()
        }
    }

    /// For an MCP message that no HTTP request carries, with its length and digest. It has no outcome.
    pub fn allow_message(
        &self,
        recorder: &Recorder,
        context: Context<'_>,
        action: exeat_policy::Action,
        findings: &[Found],
        terms: &Terms,
        (length, digest): (usize, blake3::Hash),
    ) -> Result<EventId, Denial> {
        let (known, digest) = (self.record(), digest.to_hex());
        let kind = if known.tool.is_some() { "tool call" } else { "MCP message" };
        let record = Record {
            action: Some(action.as_str().into()),
            rule: Some(terms.rule_names().map_or(kind.into(), Cow::from)),
            policy: Some(context.policy.digest.as_str().into()),
            findings: listed(findings),
            source: self.source(&[]),
            evidence: self.kept(),
            request_bytes: Some(length as u64),
            body_digest: digest.get(..32).map(Cow::from),
            ..known
        };
        let record = with_shadow(record, &terms.shadow);
        recorder.write(&record, None).map_err(unwritable)
    }

    pub(super) fn masked(&self, denial: Denial) -> Denial {
        match &self.mask {
            Some(mask) => mask.denial(denial, self.target.as_ref().map(Target::host)),
            None => denial,
        }
    }
}
