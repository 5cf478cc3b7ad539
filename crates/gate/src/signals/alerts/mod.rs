//! Paging the operator.
//!
//! ```text
//! line --note--> inbox (memory) --save--> a group for each webhook (store) --deliver--> page
//! ```
//!
//! Groups are in the store, so that thresholds and quiet times hold across processes and restarts.

mod deliver;
mod group;
mod page;
mod slack;
mod tally;

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

pub(super) use deliver::deliver;
pub use deliver::send_test_alerts;
use exeat_inspect::{Class, REGISTERED_CANARY};
use exeat_policy::AlertKind;
use exeat_store::{Error, GroupKey, Millis, Outbox};
use group::Group;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tally::Tally;
use tokio::sync::Notify;

use super::Line;
use crate::{Cause, Config, Gate, reserved};

/// How often a canary or a hold is saved before its request is answered.
const BETWEEN_PROMPT_SAVES: Millis = 1000;

/// What one page is about. An agent chooses no part of it, so the policy bounds how many there are.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Topic {
    kind: AlertKind,
    /// Empty for callers with no session.
    agent: String,
    /// A registered canary's fingerprint, or the name of a pattern.
    canary: Option<String>,
}

type Inbox = HashMap<Topic, Tally>;

#[derive(Default)]
pub(super) struct Alerts {
    pub is_on: AtomicBool,
    inbox: Mutex<Inbox>,
    has_news: Notify,
    last_prompt_save: AtomicI64,
    pub sent: AtomicU64,
    pub failed: AtomicU64,
    pub dropped: AtomicU64,
}

impl Alerts {
    pub fn note(&self, line: Line<'_, '_>, gate: impl FnOnce() -> Option<Arc<Gate>>) {
        if !self.is_on.load(Relaxed) {
            return;
        }
        let (topics, now) = (topics(line), now());
        if topics.is_empty() {
            return;
        }
        let is_urgent =
            topics.iter().any(|(topic, _)| matches!(topic.kind, AlertKind::Canary | AlertKind::Hold));
        self.gather(topics.into_iter().map(|(topic, label)| (topic, Tally::of(line, label, now))));
        // As with the record, a kill just after the answer must not lose it.
        if is_urgent
            && self
                .last_prompt_save
                .fetch_update(Relaxed, Relaxed, |last| {
                    ((now - last).abs() >= BETWEEN_PROMPT_SAVES).then_some(now)
                })
                .is_ok()
            && let Some(gate) = gate()
        {
            let config = gate.config();
            let _ =
                self.empty_inbox(|inbox| gate.store().outbox_if_free(|outbox| save(inbox, &config, outbox)));
        }
        self.has_news.notify_one();
    }

    fn gather(&self, tallies: impl IntoIterator<Item = (Topic, Tally)>) {
        let mut inbox = self.inbox.lock();
        for (topic, tally) in tallies {
            match inbox.get_mut(&topic) {
                Some(earlier) => earlier.absorb(&tally),
                None => drop(inbox.insert(topic, tally)),
            }
        }
    }

    /// What cannot be saved stays for the next try.
    fn empty_inbox(&self, save: impl FnOnce(&Inbox) -> Result<(), Error>) -> Result<(), Error> {
        let inbox = mem::take(&mut *self.inbox.lock());
        if inbox.is_empty() { Ok(()) } else { save(&inbox).inspect_err(|_| self.gather(inbox)) }
    }
}

fn save(inbox: &Inbox, config: &Config, outbox: &Outbox<'_>) -> Result<(), Error> {
    let Some(outlets) = &config.outlets else { return Ok(()) };
    for (webhook, outlet) in
        config.policy.signals.webhooks.iter().zip(&outlets.current(&config.policy).webhooks)
    {
        for (topic, tally) in inbox {
            let Some(threshold) = webhook.threshold(topic.kind) else { continue };
            let name = serde_json::json!([topic.kind, topic.canary]).to_string();
            let key = GroupKey { webhook: outlet.id.clone(), agent: topic.agent.clone(), name };
            let mut group = outbox.get(&key)?.unwrap_or_else(|| Group::new(topic.clone()));
            group.add(tally, threshold);
            group.save(outbox, &key, webhook)?;
        }
    }
    Ok(())
}

/// Each with its canary's name, if it has one.
fn topics<'a>(Line { record, denial, .. }: Line<'a, '_>) -> Vec<(Topic, Option<&'a str>)> {
    let kind = denial.and_then(|denial| match denial.cause() {
        _ if denial.ticket().is_some_and(|ticket| ticket.is_new) => Some(AlertKind::Hold),
        Cause::Metadata => Some(AlertKind::Metadata),
        Cause::PrivateAddress if record.host.as_deref().is_some_and(reserved::has) => None,
        Cause::PrivateAddress => Some(AlertKind::PrivateAddress),
        Cause::Redirect => Some(AlertKind::Redirect),
        Cause::ParseFailure => Some(AlertKind::ParseFailure),
        Cause::DirectEgress => Some(AlertKind::DirectEgress),
        Cause::Budget => Some(AlertKind::Budget),
        _ => None,
    });
    let topic =
        |kind, canary| Topic { kind, agent: record.agent.as_deref().unwrap_or_default().into(), canary };
    let mut topics = Vec::from_iter(kind.map(|kind| (topic(kind, None), None)));
    let findings = record.findings.as_deref().unwrap_or_default();
    for found in findings.iter().filter(|found| found.class == Class::Canary.as_str()) {
        // A pattern matches as many values as an agent cares to make up.
        let fingerprint = found.fingerprint.clone().filter(|_| found.rule == REGISTERED_CANARY.name);
        let canary = topic(AlertKind::Canary, Some(fingerprint.unwrap_or_else(|| found.rule.to_string())));
        if topics.iter().all(|(known, _)| *known != canary) {
            topics.push((canary, found.name.as_deref()));
        }
    }
    topics
}

/// By the wall clock, for what a page says. When it is due goes by the outbox's.
fn now() -> Millis {
    millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

fn millis(time: std::time::Duration) -> Millis {
    time.as_millis() as Millis
}
