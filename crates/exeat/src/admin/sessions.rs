//! `/v1/sessions` and `/v1/revoke`, for a platform that starts agents.

use std::time::SystemTime;

use exeat_gate::{Mark, NewSession, composed_in_use};
use exeat_policy::Rate;
use exeat_store::{Grant, Selection, Session, Whom};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Admin;
use super::call::{self, Answer, Call, Refusal};
use crate::server::answer;

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: u32 = 1000;

/// With `more` members.
pub fn describe<'a>(session: &Session, more: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let Grant { agent, integrations, tenant, actor, workflow, claims } = &session.grant;
    let time = |time: SystemTime| humantime::format_rfc3339_seconds(time).to_string();
    let facts = [
        ("id", json!(session.id)),
        ("agent", json!(agent)),
        ("integrations", json!(integrations)),
        ("tenant", json!(tenant)),
        ("actor", json!(actor)),
        ("workflow", json!(workflow)),
        ("claims", json!(claims)),
        ("started", json!(time(session.started))),
        ("expires", json!(session.expires.map(time))),
        ("command", json!(session.command.as_ref().map(|own| json!({"name": own.name, "pid": own.pid})))),
    ];
    facts.into_iter().chain(more).collect()
}

pub(super) fn start(admin: &Admin, call: &Call) -> Answer {
    let (grant, ttl) = call.json::<NewSession>()?.check(&*admin.policy()?).map_err(Refusal::bad)?;
    let (session, token) = admin.operator(call)?.act(|operator| operator.start_session(grant, ttl))?;
    Ok(answer::json(StatusCode::CREATED, &describe(&session, [("token", token.into())])))
}

pub(super) fn list(admin: &Admin, call: &Call) -> Answer {
    let query = call.query(&["agent", "tenant", "actor", "workflow", "after", "limit"])?;
    let limit =
        Some(query.get("limit")?.unwrap_or(DEFAULT_PAGE)).filter(|limit| (1..=MAX_PAGE).contains(limit));
    let limit = limit.ok_or_else(|| Refusal::bad(format!("`limit` is from 1 to {MAX_PAGE}")))?;
    let mut sessions = admin.store.sessions(&Selection {
        id: None,
        agent: query.get("agent")?,
        tenant: query.get("tenant")?,
        actor: query.get("actor")?,
        workflow: query.get("workflow")?,
        after: query.get("after")?,
        limit: Some(limit + 1),
    })?;
    let has_more = sessions.len() > limit as usize;
    sessions.truncate(limit as usize);
    let next = sessions.last().filter(|_| has_more).map(|last| last.place().to_string());
    let sessions: Value = sessions.iter().map(|session| describe(session, [])).collect();
    Ok(call::json(&json!({"sessions": sessions, "next": next})))
}

pub(super) fn show(admin: &Admin, call: &Call) -> Answer {
    let wanted = Selection { id: Some(call.id.clone()), ..Selection::default() };
    let session = admin.store.sessions(&wanted)?.pop().ok_or_else(no_session)?;
    let met = admin.store.all_marks(&session.id)?;
    let marks = Mark::ALL.into_iter().map(Mark::as_str).filter(|mark| met.iter().any(|name| name == mark));
    let meter = composed_budget(admin, &session).map(|rate| {
        let used = composed_in_use(&admin.store, admin.gate.as_deref(), &session, rate);
        used.map(|used| json!({"used": used, "limit": rate.amount, "per_seconds": rate.per.as_secs_f64()}))
    });
    Ok(call::json(&describe(&session, [("marks", marks.collect()), ("meter", meter.transpose()?.into())])))
}

/// Another process may have another policy, so a command says what its own budget is.
fn composed_budget(admin: &Admin, session: &Session) -> Option<Rate> {
    match session.command.as_ref().filter(|command| command.pid != std::process::id()) {
        Some(command) => command.composed.map(|(amount, per)| Rate { amount, per }),
        None => admin.policy().ok()?.agents.get(&session.grant.agent)?.budgets.session.composed,
    }
}

pub(super) fn revoke(admin: &Admin, call: &Call) -> Answer {
    let revoked = admin.operator(call)?.act(|operator| operator.revoke(Whom::Session(&call.id)))?;
    if revoked.sessions.is_empty() && !revoked.had_remains {
        return Err(no_session());
    }
    Ok(call::json(&json!({"revoked": revoked.sessions.len()})))
}

pub(super) fn revoke_many(admin: &Admin, call: &Call) -> Answer {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Many {
        agent: Option<String>,
        all: Option<bool>,
    }
    let many: Many = call.json()?;
    let whom = match (&many.agent, many.all) {
        (Some(agent), None) => Whom::Agent(agent),
        (None, Some(true)) => Whom::Everyone,
        _ => return Err(Refusal::bad(r#"send either {"agent": NAME} or {"all": true}"#)),
    };
    let revoked = admin.operator(call)?.act(|operator| operator.revoke(whom))?;
    // A slip in the name must not pass for a kill switch that worked.
    if let Some(agent) = many.agent.filter(|_| revoked.sessions.is_empty() && !revoked.had_remains) {
        admin.policy()?.choose_agent(Some(&agent)).map_err(Refusal::bad)?;
    }
    Ok(call::json(&json!({"revoked": revoked.sessions.len()})))
}

fn no_session() -> Refusal {
    Refusal::not_found("there is no such session; it may have ended")
}
