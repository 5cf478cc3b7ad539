//! The pipeline's decision for a request that is not going to be sent.

use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use exeat_policy::{Agent, Host, Policy, Target};
use http::Request;

use crate::Denial;
use crate::decide::{Context, admit, decide};
use crate::given::Given;
use crate::intent::Intent;
use crate::own::OwnAddresses;

pub struct Question<'a> {
    pub url: &'a str,
    /// Its URI is not used.
    pub request: Request<Bytes>,
    /// Stands in for DNS. Without it, the name is taken to resolve to an allowed address.
    pub resolves_to: Option<&'a [IpAddr]>,
}

pub struct Verdict {
    /// `None` if the URL did not parse.
    pub host: Option<Host>,
    /// Why it is allowed, or its denial.
    pub result: Result<String, Denial>,
}

/// Decides as a gate on `listeners` would for a fresh session. Opens no socket and records nothing.
pub fn check(policy: &Policy, agent: &Agent, listeners: &[SocketAddr], question: Question<'_>) -> Verdict {
    let target: Target = match question.url.parse() {
        Ok(target) => target,
        Err(error) => return Verdict { host: None, result: Err(error.into()) },
    };
    let (head, body) = question.request.into_parts();
    let intent = Intent { target, integration: None, head, payload: body.into() };
    let context = Context {
        policy,
        agent,
        given: &Given::default(),
        own: &OwnAddresses::new(listeners.into()),
        guarded: &[],
    };
    let result = decide(context, &intent).and_then(|decision| {
        if let Some(answers) = question.resolves_to.filter(|_| intent.target.host().address().is_none()) {
            admit(context, decision.route(), &intent.target, answers)?;
        }
        let integration =
            decision.route().integration().map(|integration| format!(" ({})", integration.name));
        let finality = if decision.is_irreversible() { ", which cannot be undone" } else { "" };
        Ok(format!("{}{}{finality}", decision.rule(), integration.unwrap_or_default()))
    });
    Verdict { host: Some(intent.target.host().clone()), result }
}
