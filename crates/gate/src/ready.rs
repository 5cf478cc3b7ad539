//! Between a decision that allows and its record: all else that a request needs, and that can still refuse it.

use std::pin::pin;
use std::sync::Arc;

use http::Method;

use crate::decide::{self, Context, Decision, Fill, Route};
use crate::fairness::{Seat, affordable_connections};
use crate::intent::{Intent, Scope};
use crate::keys::{Credential, Identity, Key};
use crate::payload::Payload;
use crate::record::Subject;
use crate::response::Asked;
use crate::sessions::Trial;
use crate::upstream::STREAM_WINDOW;
use crate::{Category, Config, Denial, Gate, LiveSession, content};

pub(crate) struct Ready<'a> {
    pub asked: Asked<'a>,
    pub credential: Option<Credential>,
    pub key: Option<Arc<Key>>,
    pub identity: Option<Arc<Identity>>,
    /// The subject of its record, if it has used up an approval.
    pub approved: Option<Box<Subject>>,
    pub is_repeatable: bool,
    /// The body's digest, and how many bytes the agent composed.
    pub sent: (Option<blake3::Hash>, u64),
    pub seat: Seat,
}

impl Gate {
    /// The approval is used up last, when nothing else can refuse.
    pub(crate) async fn make_ready<'a>(
        &self,
        (config, context): (&Arc<Config>, Context<'a>),
        session: &'a Arc<LiveSession>,
        subject: &Subject,
        intent: &'a Intent,
        decision: &mut Decision<'a>,
        trial: &Trial,
    ) -> Result<Ready<'a>, Denial> {
        crate::mcp::confirm_read(decision.route(), subject)?;
        let seat = self.seat_at_origins(session)?;
        if !decision.is_read() {
            // Once it has left, its answer is not refused.
            session.share.room_for_answer(STREAM_WINDOW as usize)?;
        }
        let (credential, identity) = credentials_for(config, session, intent, decision)?;
        decision.contents().held.iter().try_for_each(|_| trial.confirm_over())?;
        let approval =
            self.approval_if_held(context, session, subject, intent, decision, &credential).await?;
        let asked = asked(context, session, intent, decision);
        let is_repeatable =
            asked.is_read && approval.is_none() && matches!(intent.head.method, Method::GET | Method::HEAD);

        let body_digest = self.digest(session, &decision.outbound().payload).await?;
        let composed = self.charge_request(context, session, intent, decision, trial).await?;
        let key = self.key(config, session, intent, credential.as_ref()).await?;
        subject.keep_allowed()?;
        let approved = self.use_up(approval, subject).await?;
        Ok(Ready {
            asked,
            credential,
            key,
            identity,
            approved,
            is_repeatable,
            sent: (body_digest, composed),
            seat,
        })
    }

    /// One client connection can carry many requests, and each may need a connection of its own.
    fn seat_at_origins(&self, session: &LiveSession) -> Result<Seat, Denial> {
        self.origin_connections.take(&session.share.origin_connections, affordable_connections()).ok_or_else(|| {
            let reason = "the session has its share of the connections to origins that the descriptor limit allows";
            Denial::new(Category::Unavailable, reason)
        })
    }

    async fn key(
        &self,
        config: &Arc<Config>,
        session: &LiveSession,
        intent: &Intent,
        credential: Option<&Credential>,
    ) -> Result<Option<Arc<Key>>, Denial> {
        let order = match credential {
            None => return Ok(None),
            Some(Credential::Ready(key)) => return Ok(Some(key.clone())),
            Some(Credential::Ordered(order)) => order,
        };
        Box::pin(async { session.in_time(intent.deadline(), pin!(self.token(config, order))).await? })
            .await
            .map(Some)
    }

    async fn digest(&self, session: &LiveSession, payload: &Payload) -> Result<Option<blake3::Hash>, Denial> {
        let digest = match payload.len() {
            0 => return Ok(None),
            _ if payload.in_memory().is_some() => payload.digest(&self.digest_key),
            _ => {
                let (payload, key) = (payload.clone(), self.digest_key);
                session
                    .share
                    .turns
                    .apart(move || payload.digest(&key))
                    .await
                    .ok_or_else(content::unfinished)?
            }
        };
        digest.map(Some).map_err(|error| {
            Denial::new(Category::Unavailable, format!("the held body cannot be read: {error}"))
        })
    }
}

fn asked<'a>(
    context: Context<'a>,
    session: &'a Arc<LiveSession>,
    intent: &'a Intent,
    decision: &Decision<'a>,
) -> Asked<'a> {
    Asked {
        session,
        route: decision.route(),
        intent,
        is_read: decision.is_read(),
        may_invite: !decision.is_outside_rules(),
        is_clean: !decision.contents().has_own_in_head,
        on_injection: context.agent.on_injection,
        shadowed: &context.policy.inspect.shadowed,
    }
}

/// What the request is to be sent with, if it is allowed: a key, and a client certificate.
fn credentials_for(
    config: &Config,
    session: &LiveSession,
    intent: &Intent,
    decision: &Decision<'_>,
) -> Result<(Option<Credential>, Option<Arc<Identity>>), Denial> {
    let (fills, has_crossed) =
        (&decision.outbound().fills, matches!(intent.scope, Scope::Purpose { has_crossed: true, .. }));
    let (keys, tenant) = (&config.keys, session.stored.grant.tenant.as_deref());
    let (credential, identity) = match decision.route() {
        Route::Bound { integration, .. } if !has_crossed => {
            let credential = if fills.is_empty() { None } else { keys.get(integration, tenant)? };
            (credential, keys.identity(integration, tenant)?)
        }
        _ => (None, None),
    };
    // Only `exchange` keeps the new tokens in the answer from the agent.
    let can_refresh = credential.as_ref().is_some_and(Credential::is_login)
        && !matches!(intent.scope, Scope::Purpose { .. });
    if !can_refresh && fills.iter().any(|fill| matches!(fill, Fill::Refresh(_))) {
        return Err(decide::no_login());
    }
    Ok((credential, identity))
}
