//! Requests that wait for a person.
//!
//! The gate never sends one by itself. It keeps a digest and what the person is to see, and an approval
//! lets the sender's own request through once, after that has been decided again.

mod body;
mod client;
mod identity;
mod operator;
mod view;

use std::time::Duration;

pub use client::{Client, note_caller, serving};
use exeat_audit::Fix;
use exeat_store::{Case, HoldState, Standing};
use http::{HeaderMap, HeaderName};
pub use operator::{Judgement, NotJudged};
use tokio::time::{sleep, timeout};
use view::View;

use crate::content::Inspector;
use crate::decide::{Context, Decision, Held, wants_websocket};
use crate::intent::Intent;
use crate::keys::Credential;
use crate::payload::Payload;
use crate::record::Subject;
use crate::runtime::on_own_thread;
use crate::sessions::store_failed;
use crate::{Category, Denial, Gate, LiveSession};

/// The verdict comes from another process, by way of the database.
const POLL: Duration = Duration::from_millis(100);

/// Each of them polls. One more is answered at once.
pub(crate) const MAX_WAITING: usize = 256;

/// Names a denial's hold.
#[derive(Clone, Debug)]
pub(crate) struct Ticket {
    pub id: String,
    pub wait: Duration,
    /// This request made the hold, and is no retry.
    pub is_new: bool,
}

/// An HTTP request or a tool call, as it would leave. It owns its parts, to go to another thread.
pub(crate) struct Proposal {
    /// The method and the URL, or the tool and its server.
    title: String,
    headers: HeaderMap,
    /// What the agent chose, in headers that are not shown.
    own_parts: Vec<(HeaderName, Vec<u8>)>,
    payload: Payload,
    form: Form,
    key: Option<Credential>,
    inspector: Inspector,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    Mcp,
    Push,
    WebSocket,
}

/// A person's leave, not used yet.
#[must_use]
pub(crate) struct Approval {
    standing: Standing,
    inspector: Inspector,
}

impl Proposal {
    fn of_request(
        context: Context<'_>,
        subject: &Subject,
        intent: &Intent,
        decision: &Decision<'_>,
        key: Option<Credential>,
    ) -> Self {
        let (outbound, origin) = (decision.outbound(), intent.target.origin());
        let form = match intent.target.path() {
            _ if subject.call.is_some() => Form::Mcp,
            _ if wants_websocket(&intent.head.headers) => Form::WebSocket,
            path if path.ends_with("/git-receive-pack") => Form::Push,
            _ => Form::Plain,
        };
        let is_the_gates = |name: &str| {
            matches!(name, "host" | "content-length") || outbound.fills.iter().any(|fill| fill.takes(name))
        };
        let headers = outbound.headers.iter().filter(|(name, _)| !is_the_gates(name.as_str()));
        let (method, scheme) = (&intent.head.method, origin.scheme.as_str());
        Self {
            title: format!("{method} {scheme}://{}{}", origin.authority(), outbound.path_and_query),
            headers: headers.map(|(name, value)| (name.clone(), value.clone())).collect(),
            own_parts: outbound.own_parts.clone(),
            payload: outbound.payload.clone(),
            form,
            key,
            inspector: context.inspector(Some(decision.route())),
        }
    }

    pub fn of_call(title: String, message: bytes::Bytes, inspector: Inspector) -> Self {
        let (headers, own_parts) = Default::default();
        Self { title, headers, own_parts, payload: message.into(), form: Form::Mcp, key: None, inspector }
    }
}

impl Gate {
    /// `None` for a request that is not held.
    pub(crate) async fn approval_if_held(
        &self,
        context: Context<'_>,
        session: &LiveSession,
        subject: &Subject,
        intent: &Intent,
        decision: &mut Decision<'_>,
        key: &Option<Credential>,
    ) -> Result<Option<Box<Approval>>, Denial> {
        let Some(held) = &decision.contents().held else { return Ok(None) };
        let proposal = Proposal::of_request(context, subject, intent, decision, key.clone());
        let approval = Box::pin(self.approval(context, session, subject, held, proposal)).await?;
        approval.restore(decision.headers_mut());
        Ok(Some(approval))
    }

    /// The approval of this very request. Without one it is held, or stays held or denied.
    pub(crate) async fn approval(
        &self,
        context: Context<'_>,
        session: &LiveSession,
        subject: &Subject,
        held: &Held,
        proposal: Proposal,
    ) -> Result<Box<Approval>, Denial> {
        let denial = context.mask().denial(held.denial.clone(), None);
        let mut case = Case {
            session: session.stored.id.clone(),
            grant: session.stored.grant.clone(),
            folder: session.folder(),
            entrance: subject.entrance.into(),
            request: String::new(),
            reason: denial.reason.clone(),
            findings: denial.findings().iter().map(ToString::to_string).collect(),
            lines: Vec::new(),
            unseen: false,
        };
        let (store, key, lifetime) = (self.store().clone(), self.digest_key, context.policy.limits.hold);
        let (has_waited, inspector) = (subject.hold.is_some(), proposal.inspector.clone());
        let standing = on_own_thread(move || {
            let (digest, per_call_headers) = identity::of(&proposal, &case, &key)?;
            match store.standing(&digest)? {
                None if !has_waited => {
                    View::of(&proposal)?.fill_in(&mut case);
                    store.add_hold(&digest, &case, &per_call_headers, lifetime)
                }
                standing => Ok(standing),
            }
        });
        let refused = |why: &str| Denial {
            caught: denial.caught.clone(),
            ..Denial::new(Category::NotAuthorized, format!("{}, and {why}", denial.reason))
        };
        let standing = match standing.await.map_err(store_failed)? {
            Some(standing) if subject.hold.as_ref().is_none_or(|awaited| *awaited == standing.id) => standing,
            _ if has_waited => return Err(gone()),
            _ => {
                return Err(refused("too many requests wait for a person already").with_fix(Fix::ClearHolds));
            }
        };
        let id = standing.id.clone();
        match standing.state {
            HoldState::Approved => Ok(Approval { standing, inspector }.into()),
            HoldState::Denied => Err(refused("a person has denied it").with_ticket(Ticket {
                id,
                wait: Duration::ZERO,
                is_new: false,
            })),
            HoldState::Pending => {
                let fixes = [vec![Fix::Approve { hold: id.clone() }], denial.fixes.clone()].concat();
                Err(denial.with_fixes(fixes).with_ticket(Ticket {
                    id,
                    wait: held.wait,
                    is_new: standing.is_new,
                }))
            }
        }
    }

    /// To be called when nothing else can refuse the request. Returns the subject that its record is to have.
    pub(crate) async fn use_up(
        &self,
        approval: Option<Box<Approval>>,
        subject: &Subject,
    ) -> Result<Option<Box<Subject>>, Denial> {
        // One that has waited needs its approval even if the policy has stopped holding it meanwhile.
        let Some(id) = approval.map(|approval| approval.standing.id).or_else(|| subject.hold.clone()) else {
            return Ok(None);
        };
        let (store, wanted) = (self.store().clone(), id.clone());
        let refusal = if subject.hold.is_some() && client::has_hung_up() {
            Denial::new(Category::NotAuthorized, "its client hung up while it waited")
        } else if on_own_thread(move || store.use_approval(&wanted)).await.map_err(store_failed)? {
            return Ok(Some(Subject { hold: Some(id), ..subject.clone() }.into()));
        } else if let Ok(Some(HoldState::Denied)) = self.hold_state(&id).await {
            Denial::new(Category::NotAuthorized, "a person has denied it")
        } else {
            gone()
        };
        Err(refusal.with_ticket(Ticket { id, wait: Duration::ZERO, is_new: false }))
    }

    async fn hold_state(&self, id: &str) -> Result<Option<HoldState>, exeat_store::Error> {
        match self.store().shared() {
            Some(shared) => Box::pin(shared.hold_state(id)).await,
            None => self.store().hold_state(id),
        }
    }

    /// Waits as long as the denial's rule says. If a verdict comes or the session ends, the request is to be
    /// decided again, with the id that this returns as its subject's `hold`. Dropping this gives up.
    pub(crate) async fn await_verdict(
        &self,
        session: &LiveSession,
        denial: &Denial,
        at_most: Duration,
    ) -> Option<String> {
        let Ticket { id, wait, .. } = denial.ticket().filter(|_| denial.waits())?;
        let _place = self.waiting.try_acquire().ok()?;
        let polling = async {
            while let Ok(Some(HoldState::Pending)) = self.hold_state(id).await
                && !client::has_hung_up()
                && session.ending().is_none()
            {
                sleep(POLL).await;
            }
            // It may have been called off at another replica. A failure comes again when it is decided.
            let _ = session.catch_up().await;
        };
        self.draining.run_until_cancelled(timeout(at_most.min(*wait), polling)).await?.ok()?;
        (!client::has_hung_up()).then(|| id.clone())
    }
}

fn gone() -> Denial {
    Denial::new(
        Category::NotAuthorized,
        "its hold has expired, or a copy of this request has used the approval",
    )
}
