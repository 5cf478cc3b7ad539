//! One request, whole and in hand: decide, record, resolve, send.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use tokio::time::Instant;

use crate::decide::{Decision, Fill, decide, inspect_refused};
use crate::gate::InForce;
use crate::intent::Intent;
use crate::model::Answer;
use crate::permit::{self, Permit};
use crate::ready::Ready;
use crate::record::{Recorded, Subject};
use crate::response::Screened;
use crate::sessions::Trial;
use crate::upstream::{Failure, Patience, Reuse};
use crate::{Category, Config, Denial, Gate, LiveSession, links, push};

/// How one try at sending ended, if not with an answer.
enum Stopped {
    Finally(Denial),
    /// A kept connection had closed, and sending again can do no harm.
    Retry(Denial),
    /// It failed its trial, and nothing has been done or recorded.
    Undecided,
}

impl Stopped {
    fn by(failure: Failure, mut recorded: Recorded, subject: &Subject, is_repeatable: bool) -> Self {
        let Failure { denial, was_stale, may_be_taken } = failure;
        let may_be_retried = is_repeatable && denial.category == Category::UpstreamFailed;
        let denial = Denial { may_be_retried, ..recorded.fail(subject.at_its_hop(denial)) };
        if was_stale && (is_repeatable || !may_be_taken) {
            Self::Retry(denial)
        } else {
            Self::Finally(denial)
        }
    }
}

impl Gate {
    /// If the request is held and its rule says to wait, it is decided again when the verdict comes.
    pub(crate) async fn send(
        &self,
        in_force: &InForce,
        session: &Arc<LiveSession>,
        subject: &Subject,
        intent: &Intent,
    ) -> Result<Screened, Denial> {
        let denial = match self.send_now(in_force, session, subject, intent).await {
            Err(denial) if denial.waits() => denial,
            ended => return ended,
        };
        // The broker needs some of its time for the request itself.
        let left = intent.bounds.map_or(Duration::MAX, |bounds| (bounds.deadline - Instant::now()) * 3 / 4);
        Box::pin(async {
            let hold = Some(self.await_verdict(session, &denial, left).await.ok_or(denial)?);
            self.send_now(&self.in_force(), session, &Subject { hold, ..subject.clone() }, intent).await
        })
        .await
    }

    pub(crate) async fn send_now(
        &self,
        in_force: &InForce,
        session: &Arc<LiveSession>,
        subject: &Subject,
        intent: &Intent,
    ) -> Result<Screened, Denial> {
        self.find_whereabouts(in_force, session, subject, intent).await;
        let refused = |denial| push::reported(intent, subject.refuse(&self.recorder, &in_force.0, denial));
        let (mut reuse, trial) = (Reuse::Allowed, session.prepare_for(intent).await.map_err(refused)?);
        loop {
            match self.attempt(in_force, session, subject, intent, (reuse, &trial)).await {
                Ok(answered) => return Ok(answered),
                Err(Stopped::Undecided) => trial.give_up(session).await.map_err(refused)?,
                Err(Stopped::Retry(_)) if reuse == Reuse::Allowed => reuse = Reuse::Never,
                Err(Stopped::Retry(denial) | Stopped::Finally(denial)) => return Err(denial),
            }
        }
    }

    /// Decide, record, resolve, send. A retry is a new attempt, with a decision and a record of its own.
    async fn attempt(
        &self,
        in_force @ (config, ..): &InForce,
        session: &Arc<LiveSession>,
        subject: &Subject,
        intent: &Intent,
        (reuse, trial): (Reuse, &Trial),
    ) -> Result<Screened, Stopped> {
        let refused = |denial| self.stop(config, subject, intent, trial, denial);
        let context = self.context(in_force, session).map_err(refused)?;
        let deciding = context.turns.reading(intent.payload.len(), || decide(context, intent));
        let mut decision = match deciding.await {
            Ok(cleared) => cleared.inspect(context, intent).await.map_err(refused)?,
            Err(denial) => return Err(refused(Box::pin(inspect_refused(context, intent, denial)).await)),
        };
        let ready = self.make_ready((config, context), session, subject, intent, &mut decision, trial).await;
        let Ready { asked, credential, key, identity, approved, is_repeatable, sent, seat } =
            ready.map_err(|denial| refused(decision.overruled(denial)))?;
        // It has one try, which is not risked on a kept connection.
        let (subject, reuse) =
            approved.as_deref().map_or((subject, reuse), |subject| (subject, Reuse::Never));
        let recorded = Recorded::write(&self.recorder, subject, &intent.target, &decision, context, sent);
        let mut recorded = recorded.await.map_err(Stopped::Finally)?;

        links::note_sent(session, intent, &decision);
        let model = decision
            .route()
            .is_model()
            .then(|| Answer::new(context, recorded.witness(), decision.contents().expected));

        let patience = match intent.bounds {
            Some(bounds) => Patience { connect: bounds.connect, idle: bounds.idle },
            None => Patience::idle(config.policy.limits.origin_idle),
        };
        // A login's new tokens would be lost with the answer.
        let must_finish = decision.outbound().fills.iter().any(|fill| matches!(fill, Fill::Refresh(_)));
        let sent = {
            let sending = pin!(async {
                session.settle().await?;
                let request = |decision: Decision<'_>| permit::request(intent, decision, key.as_deref());
                let permit = Permit::issue(config, context, decision, &mut recorded, request).await?;
                let permit = permit.presenting(identity);
                config.upstream.send(permit, reuse, patience, &mut recorded.outcome.peer).await
            });
            if must_finish && intent.bounds.is_none() {
                sending.await
            } else {
                session.in_time(intent.deadline(), sending).await.unwrap_or_else(|denial| Err(denial.into()))
            }
        };
        match sent {
            Ok(response) => {
                recorded.seat = Some(response.body().lease.share_seat(seat));
                if response.status() == StatusCode::UNAUTHORIZED {
                    credential.iter().zip(&key).for_each(|(it, key)| self.tokens.drop_refused(it, key));
                }
                session
                    .mark_reader_at(asked.route)
                    .map_err(|denial| Stopped::Finally(recorded.fail(denial)))?;
                let mut screened = Screened::new(response, recorded, asked, key, patience.idle, model);
                screened.fingerprint(context, asked);
                Ok(screened)
            }
            Err(failure) => Err(Stopped::by(failure, recorded, subject, is_repeatable)),
        }
    }

    fn stop(
        &self,
        config: &Config,
        subject: &Subject,
        intent: &Intent,
        trial: &Trial,
        denial: Denial,
    ) -> Stopped {
        if trial.is_open() {
            return Stopped::Undecided;
        }
        let denial = subject.refuse(&self.recorder, config, subject.at_its_hop(denial));
        Stopped::Finally(push::reported(intent, denial))
    }
}
