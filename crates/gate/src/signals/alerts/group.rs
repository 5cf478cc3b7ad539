//! When one topic's sightings become a page for one webhook.
//!
//! It has one page under way at most. What comes meanwhile is counted for the next, so nothing is lost
//! and nothing grows while the webhook is down.

use std::time::Duration;

use exeat_policy::{AlertKind, Rate, Webhook};
use exeat_store::{Error, GroupKey, Millis, Outbox};
use serde::{Deserialize, Serialize};

use super::tally::Tally;
use super::{Topic, millis};

/// Each hold is a task for a person, so a few go out singly, and the rest are not kept back for long.
const HOLDS_AT_ONCE: usize = 3;
const HOLDS_REPEAT: Duration = Duration::from_mins(1);

/// For a group whose webhook no policy has any more.
const KEPT: Duration = Duration::from_hours(30 * 24);

#[derive(Serialize, Deserialize)]
pub struct Group {
    pub topic: Topic,
    gathered: Option<Tally>,
    /// What is gathered has reached the threshold.
    is_ripe: bool,
    /// When the latest pages were made.
    paged: Vec<Millis>,
    pub sending: Option<Sending>,
}

/// The same on every try.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sending {
    pub id: String,
    pub tally: Tally,
    pub made: Millis,
    pub failures: u32,
    pub refusals: u32,
    pub next_try: Millis,
}

impl Group {
    pub fn new(topic: Topic) -> Self {
        Self { topic, gathered: None, is_ripe: false, paged: Vec::new(), sending: None }
    }

    pub fn add(&mut self, new: &Tally, Rate { amount, per }: Rate) {
        let (amount, per) = (amount.max(1) as usize, millis(per));
        // Times from before the clock was set back would stay the latest, and keep new ones from counting.
        let is_near = |old: &Tally| new.first - old.last <= per && old.last - new.last <= per;
        let mut tally = match self.gathered.take().filter(|old| self.is_ripe || is_near(old)) {
            Some(mut old) => {
                old.absorb(new);
                old
            }
            None => new.clone(),
        };
        let times = tally.recent.make_contiguous();
        times.sort_unstable();
        let is_dense =
            |run: &[Millis]| run.first().zip(run.last()).is_some_and(|(first, last)| last - first <= per);
        self.is_ripe |= times.windows(amount).any(is_dense);
        tally.recent.drain(..tally.recent.len().saturating_sub(if self.is_ripe { 0 } else { amount }));
        self.gathered = Some(tally);
    }

    /// The page under way, or else a new one of all that is gathered.
    pub fn page(&mut self, id: String, now: Millis) -> Option<Sending> {
        if self.sending.is_none() {
            let tally = self.gathered.take()?;
            self.sending = Some(Sending { id, tally, made: now, failures: 0, refusals: 0, next_try: now });
            self.is_ripe = false;
            self.paged.push(now);
            self.paged.drain(..self.paged.len().saturating_sub(HOLDS_AT_ONCE));
        }
        self.sending.clone()
    }

    pub fn save(&self, outbox: &Outbox<'_>, key: &GroupKey, webhook: &Webhook) -> Result<(), Error> {
        outbox.put(
            key,
            self,
            self.due(webhook.repeat, outbox.now),
            outbox.now + millis(KEPT + webhook.repeat),
        )
    }

    fn due(&self, repeat: Duration, now: Millis) -> Option<Millis> {
        if let Some(sending) = &self.sending {
            return Some(sending.next_try);
        }
        // A sighting's time is the wall clock's, which may have been ahead.
        let waiting_since = self.gathered.as_ref().filter(|_| self.is_ripe)?.first.min(now);
        let (at_once, repeat) = match self.topic.kind {
            AlertKind::Hold => (HOLDS_AT_ONCE, repeat.min(HOLDS_REPEAT)),
            _ => (1, repeat),
        };
        let quiet_until = self.paged.iter().nth_back(at_once - 1).map(|paged| paged + millis(repeat));
        Some(waiting_since.max(quiet_until.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REPEAT: Duration = Duration::from_mins(5);

    fn seen(group: &mut Group, amount: u64, seconds: impl IntoIterator<Item = i64>) -> Option<Millis> {
        for second in seconds {
            group.add(
                &Tally::one(Default::default(), second * 1000),
                Rate { amount, per: Duration::from_mins(1) },
            );
        }
        group.due(REPEAT, Millis::MAX)
    }

    fn group(kind: AlertKind) -> Group {
        Group::new(Topic { kind, agent: "bot".into(), canary: None })
    }

    #[test]
    fn a_threshold_is_a_sliding_window() {
        let mut group = group(AlertKind::Metadata);
        assert_eq!(seen(&mut group, 3, (0..100).map(|n| n * 31)), None);
        assert_eq!(seen(&mut group, 3, [10_000, 10_059, 10_061]), None);
        assert_eq!(seen(&mut group, 3, [10_062]), Some(10_000_000));
        assert_eq!(group.page("a".into(), 10_062_000).unwrap().tally.count, 4);
    }

    #[test]
    fn a_threshold_is_reached_after_the_clock_is_set_back() {
        let mut group = group(AlertKind::Metadata);
        assert_eq!(seen(&mut group, 3, [10_000, 10_040, 10_080, 100, 101]), None);
        assert_eq!(seen(&mut group, 3, [102]), Some(100_000));
        assert_eq!(group.due(REPEAT, 5), Some(5));
    }

    #[test]
    fn a_flood_is_counted_in_constant_room_while_its_page_waits() {
        let mut group = group(AlertKind::Canary);
        seen(&mut group, 1, [1]);
        group.page("first".into(), 1000);
        seen(&mut group, 1, 2..10_002);
        assert!(serde_json::to_string(&group).unwrap().len() < 1000);
        assert_eq!(group.page("second".into(), 2000).unwrap().id, "first");
        group.sending = None;
        assert_eq!(group.due(REPEAT, Millis::MAX), Some(301_000));
        assert_eq!(group.page("second".into(), 301_000).unwrap().tally.count, 10_000);
    }

    #[test]
    fn three_holds_a_minute_go_at_once() {
        let mut group = group(AlertKind::Hold);
        for second in 1..=3 {
            assert_eq!(seen(&mut group, 1, [second]), Some(second * 1000));
            group.page(second.to_string(), second * 1000);
            group.sending = None;
        }
        assert_eq!(seen(&mut group, 1, [4]), Some(61_000));
    }
}
