//! Sending pages, one at a time to each webhook, whichever process gets there first.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use exeat_policy::Webhook;
use exeat_store::{Error, GroupKey};
use futures_util::StreamExt;
use futures_util::future::{FutureExt, join_all};
use futures_util::stream::FuturesUnordered;
use http::StatusCode;
use tokio::time::{Instant, sleep, sleep_until};

use super::group::{Group, Sending};
use super::page::Page;
use super::tally::Tally;
use super::{Topic, millis, now, save};
use crate::signals::backoff;
use crate::signals::outlets::{CALL_DEADLINE, Outlet, Outlets};
use crate::{Config, Gate};

/// For retries, the ends of quiet times, and what other processes have left.
const POLL: Duration = Duration::from_millis(250);
const BETWEEN_SAVES: Duration = Duration::from_millis(50);

/// If a process dies while it is sending, another takes over after this.
const LEASE: Duration = CALL_DEADLINE.saturating_add(Duration::from_secs(2));

/// A receiver that is being deployed may answer 404 for a moment.
const MAX_REFUSALS: u32 = 3;
const GIVE_UP_AFTER: Duration = Duration::from_hours(3 * 24);

struct Failure {
    why: String,
    /// The receiver has read it, and says that trying again is of no use.
    is_refusal: bool,
    retry_after: Option<Duration>,
}

/// A page that this process has the lease to send.
struct Claim {
    key: GroupKey,
    topic: Topic,
    sending: Sending,
}

/// Returns once the gate is ending and nothing is due, or its time is up.
pub async fn deliver(gate: &Gate) {
    let signals = &gate.recorder.signals;
    let out_of_time = signals.out_of_time().shared();
    let (mut calls, mut busy, mut was_sound) = (FuturesUnordered::new(), HashSet::new(), true);
    if signals.alerts.is_on.load(Relaxed) {
        let _ = gate.store().outbox(|outbox| outbox.forget_expired());
    }
    loop {
        let (is_ending, config, woke) = (signals.ending.is_cancelled(), gate.config(), Instant::now());
        let mut stored =
            signals.alerts.empty_inbox(|inbox| gate.store().outbox(|outbox| save(inbox, &config, outbox)));
        let is_late = out_of_time.clone().now_or_never().is_some();
        for index in (0..config.policy.signals.webhooks.len()).filter(|_| !is_late) {
            match claim(gate, &config, index, &busy) {
                Ok(None) => {}
                Ok(Some(claim)) => {
                    busy.insert(claim.key.webhook.clone());
                    calls.push(call(gate, config.clone(), index, claim, out_of_time.clone()));
                }
                Err(error) => stored = Err(error),
            }
        }
        if let Some(error) = stored.as_ref().err().filter(|_| was_sound) {
            gate.recorder.trouble(&format!("alerts wait, as {error}"));
        }
        was_sound = stored.is_ok();
        if is_ending && calls.is_empty() {
            return;
        }
        tokio::select! {
            Some(webhook) = calls.next() => { busy.remove(&webhook); }
            () = async { sleep_until(woke + BETWEEN_SAVES).await; signals.alerts.has_news.notified().await } => {}
            () = signals.ending.cancelled(), if !is_ending => {}
            () = sleep(POLL) => {}
        }
    }
}

fn claim(gate: &Gate, config: &Config, index: usize, busy: &HashSet<String>) -> Result<Option<Claim>, Error> {
    let read = config.outlets.as_ref().map(|outlets| outlets.current(&config.policy));
    let outlet = read.as_ref().and_then(|read| read.webhooks.get(index));
    let Some((webhook, Outlet { id, .. })) = config.policy.signals.webhooks.get(index).zip(outlet) else {
        return Ok(None);
    };
    if busy.contains(id) || !gate.store().has_alert_due(id)? {
        return Ok(None);
    }
    gate.store().outbox(|outbox| {
        let Some((key, mut group)) = outbox.next::<Group>(id)? else { return Ok(None) };
        let sending = group.page(new_id()?, outbox.now);
        group.save(outbox, &key, webhook)?;
        outbox.occupy(&key, outbox.now + millis(LEASE))?;
        Ok(sending.map(|sending| Claim { key, topic: group.topic, sending }))
    })
}

/// Returns the webhook's id.
async fn call(
    gate: &Gate,
    config: Arc<Config>,
    index: usize,
    claim: Claim,
    out_of_time: impl Future<Output = ()>,
) -> String {
    let Some((outlets, webhook)) = config.outlets.as_ref().zip(config.policy.signals.webhooks.get(index))
    else {
        return claim.key.webhook;
    };
    let (read, Sending { id, tally, failures, .. }) = (outlets.current(&config.policy), &claim.sending);
    let Some(outlet) = read.webhooks.get(index) else { return claim.key.webhook };
    let page = Page::new(id, Some(&claim.topic), tally);
    let result = tokio::select! {
        result = send(outlets, outlet, webhook, &page) => result,
        () = out_of_time => Err(Failure::of("it had not answered when this process ended".into())),
    };
    let (alerts, number) = (&gate.recorder.signals.alerts, index + 1);
    let is_given_up = settle(gate, webhook, &claim, result.as_ref().err()).unwrap_or_default();
    if result.is_ok() { &alerts.sent } else { &alerts.failed }.fetch_add(1, Relaxed);
    match result {
        Err(Failure { why, .. }) if is_given_up => {
            alerts.dropped.fetch_add(1, Relaxed);
            gate.recorder.trouble(&format!("an alert for webhook {number} is given up: {why}"));
        }
        Err(Failure { why, .. }) if *failures == 0 => {
            gate.recorder.trouble(&format!("an alert for webhook {number} is kept for another try: {why}"));
        }
        _ => {}
    }
    claim.key.webhook
}

/// Whether the page is given up. If this fails, the lease runs out and the page is sent again.
fn settle(gate: &Gate, webhook: &Webhook, claim: &Claim, failure: Option<&Failure>) -> Result<bool, Error> {
    gate.store().outbox(|outbox| {
        let (now, Some(mut group)) = (outbox.now, outbox.get::<Group>(&claim.key)?) else { return Ok(false) };
        let Some(mut sending) = group.sending.take_if(|sending| sending.id == claim.sending.id) else {
            return Ok(false);
        };
        let mut pause = Duration::ZERO;
        if let Some(Failure { is_refusal, retry_after, .. }) = failure {
            (sending.failures, sending.refusals) =
                (sending.failures + 1, sending.refusals + u32::from(*is_refusal));
            sending.next_try = now + millis(backoff(sending.failures));
            pause = retry_after.unwrap_or_default().max(backoff(1));
            let has_hope = sending.refusals < MAX_REFUSALS && now - sending.made < millis(GIVE_UP_AFTER);
            group.sending = has_hope.then_some(sending);
        }
        outbox.occupy(&claim.key, now + millis(pause))?;
        group.save(outbox, &claim.key, webhook)?;
        Ok(failure.is_some() && group.sending.is_none())
    })
}

async fn send(outlets: &Outlets, outlet: &Outlet, webhook: &Webhook, page: &Page<'_>) -> Result<(), Failure> {
    let (headers, body) = page.request(webhook.format, outlet.signing_key.as_ref());
    let posted = outlets.post(outlet, headers, body).await.map_err(Failure::of)?;
    let status = posted.status;
    let may_pass = status.is_server_error()
        || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    let failure = || Failure {
        why: format!("it answered {status}"),
        is_refusal: !may_pass,
        retry_after: posted.retry_after,
    };
    if status.is_success() { Ok(()) } else { Err(failure()) }
}

impl Failure {
    fn of(why: String) -> Self {
        Self { why, is_refusal: false, retry_after: None }
    }
}

fn new_id() -> std::io::Result<String> {
    exeat_store::random::<16>().map(const_hex::encode)
}

/// Sends a page of the kind `test` to each webhook, once. The results are in the policy's order.
pub async fn send_test_alerts(config: &Config) -> Vec<Result<(), String>> {
    let Some(outlets) = &config.outlets else { return Vec::new() };
    let (read, tally) = (outlets.current(&config.policy), &Tally::one(Default::default(), now()));
    let test = async |(webhook, outlet)| {
        let id = new_id().map_err(|error| error.to_string())?;
        send(outlets, outlet, webhook, &Page::new(&id, None, tally)).await.map_err(|failure| failure.why)
    };
    join_all(config.policy.signals.webhooks.iter().zip(&read.webhooks).map(test)).await
}
