//! The pipeline's decision for a request that is not going to be sent.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use bytes::Bytes;
use exeat_audit::{Found, Shadow};
use exeat_inspect::Scanner;
use exeat_policy::{Action, Agent, Policy, Target, Way};
use http::Request;

use crate::decide::github::Whereabouts;
use crate::decide::{Context, Marks, admit, decide, inspect_refused_here};
use crate::intent::Intent;
use crate::own::OwnAddresses;
use crate::{Denial, Mark};

pub struct Question<'a> {
    pub url: &'a str,
    /// Its URI is not used.
    pub request: Request<Bytes>,
    /// Stands in for DNS. Without it, the name is taken to resolve to an allowed address.
    pub resolves_to: Option<&'a [IpAddr]>,
    /// What the session is taken to have met.
    pub marks: &'a [Mark],
    pub claims: &'a BTreeMap<String, String>,
    /// Stands in for asking GitHub: the `owner/name` that each node id or repository number is in.
    pub github_ids: &'a BTreeMap<String, String>,
}

pub struct Verdict {
    /// As the record would have it. `None` if the URL did not parse.
    pub host: Option<String>,
    pub result: Result<Allowed, Denial>,
}

pub struct Allowed {
    /// `Allow` or `Redact`.
    pub action: Action,
    pub reason: String,
    pub findings: Vec<Found>,
    pub shadow: Vec<Shadow>,
}

/// What a gate would decide with.
pub struct Checker<'a> {
    pub policy: &'a Policy,
    pub agent: &'a Agent,
    pub scanner: Arc<Scanner>,
    pub listeners: &'a [SocketAddr],
}

impl Checker<'_> {
    /// Decides as for a fresh session. Opens no socket and records nothing.
    pub fn check(&self, question: Question<'_>) -> Verdict {
        self.in_fresh_session(|context| Self::check_in(context, question))
    }

    pub(crate) fn in_fresh_session<T>(&self, work: impl FnOnce(Context<'_>) -> T) -> T {
        let (given, own) = (&Arc::default(), &OwnAddresses::new(self.listeners.into(), None));
        work(Context {
            policy: self.policy,
            agent: self.agent,
            given,
            vault: &Arc::default(),
            turns: &Arc::default(),
            claims: &Default::default(),
            marks: Default::default(),
            own,
            scanner: &self.scanner,
        })
    }

    fn check_in(context: Context<'_>, question: Question<'_>) -> Verdict {
        let marks = Marks::of(|mark| question.marks.contains(&mark));
        let context = Context { marks, claims: question.claims, ..context };
        let target: Target = match question.url.parse() {
            Ok(target) => target,
            Err(error) => return Verdict { host: None, result: Err(error.into()) },
        };
        let (head, body) = question.request.into_parts();
        let whereabouts = Whereabouts::as_stated(question.github_ids).into();
        let intent = Intent { whereabouts, ..Intent::new(target, head, body.into()) };
        let cleared =
            decide(context, &intent).map_err(|denial| inspect_refused_here(context, &intent, denial));
        let decision = cleared.and_then(|cleared| cleared.inspect_here(context, &intent));
        let result = decision.and_then(|decision| {
            crate::budget::confirm_fits(context, &intent, &decision)
                .map_err(|denial| decision.overruled(denial))?;
            let (host, parent) = (intent.target.host(), context.policy.network.parent_proxy.as_ref());
            let way = parent.map(|parent| parent.way_to(host, decision.route().is_private()));
            let is_looked_up = host.address().is_none() && way != Some(Way::ParentToName);
            if let Some(answers) = question.resolves_to.filter(|_| is_looked_up) {
                admit(context, decision.route(), &intent.target, answers)
                    .map_err(|denial| decision.overruled(denial))?;
            }
            if let Some(held) = &decision.contents().held {
                return Err(decision.overruled(held.denial.clone()));
            }
            let integration =
                decision.route().integration().map(|integration| format!(" ({})", integration.name));
            let finality = if decision.is_irreversible() { ", which cannot be undone" } else { "" };
            let rules = decision.terms().rule_names().map(|names| format!(", by the rule `{names}`"));
            Ok(Allowed {
                action: decision.contents().action,
                reason: format!(
                    "{}{}{}{finality}",
                    decision.rule(),
                    integration.unwrap_or_default(),
                    rules.unwrap_or_default()
                ),
                findings: decision.contents().findings.clone(),
                shadow: decision.terms().shadow.clone(),
            })
        });
        let host = intent.target.host();
        Verdict {
            host: Some(context.mask().host(host).into()),
            result: result.map_err(|denial| context.mask().denial(denial, Some(host))),
        }
    }
}
