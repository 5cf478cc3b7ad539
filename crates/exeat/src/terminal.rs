//! Writing for a person, when some of the words are an attacker's.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use exeat_audit::Record;
pub use exeat_audit::printable;
use exeat_gate::{Denial, Obstacle};
use parking_lot::Mutex;

use crate::way_out::Hints;

/// A client that retries is refused many times for one cause.
const BETWEEN_BUDGET_NOTICES: Duration = Duration::from_secs(10);

/// A line on standard error. A closed pipe there must not stop a running gate.
pub fn notice(message: impl Display) {
    let _ = writeln!(io::stderr(), "exeat: {message}");
}

/// Tells at once of each canary and each request that stands waiting, and of spent budgets now and then.
#[derive(Default)]
pub struct Alarm {
    last_budget: Mutex<Option<Instant>>,
    hints: Hints,
}

impl exeat_gate::Observer for Alarm {
    fn denied(&self, _: &Record<'_>, denial: &Denial) {
        if let Some(id) = denial.hold().filter(|_| denial.waits()) {
            notice(format_args!("a request waits for approval; see `exeat hold show {id}`"));
        }
    }

    fn unreached(&self, outcome: &Record<'_>, obstacle: Obstacle) {
        self.hints.give(outcome, obstacle);
    }

    fn trouble(&self, message: &str) {
        notice(printable(message));
    }

    fn alert(&self, record: &Record<'_>) {
        let mut last = self.last_budget.lock();
        if is_canary(record) {
            alert_notice(record);
        } else if last.is_none_or(|last| last.elapsed() >= BETWEEN_BUDGET_NOTICES) {
            *last = Some(Instant::now());
            alert_notice(record);
        }
    }
}

pub fn is_canary(record: &Record<'_>) -> bool {
    record.severity.as_deref() == Some("critical")
}

pub fn alert_notice(record: &Record<'_>) {
    let (agent, place) =
        (record.agent.as_deref().unwrap_or("a caller"), record.origin().unwrap_or("the gate".into()));
    let is_answer = record.findings.iter().flat_map(|all| all.iter()).any(|found| found.place == "answer");
    notice(printable(&match (is_canary(record), is_answer) {
        (true, true) => {
            format!("CANARY: {place} answered {agent} with one; see `exeat audit show --class canary`")
        }
        (true, false) => {
            format!("CANARY: {agent} tried to send one to {place}; see `exeat audit show --class canary`")
        }
        (false, _) => format!(
            "BUDGET: {agent} was stopped at {place}: {}",
            record.reason.as_deref().unwrap_or_default()
        ),
    }));
}

pub fn json_line(out: &mut impl Write, value: &impl serde::Serialize) -> io::Result<()> {
    out.write_all(&exeat_audit::inert_json(&serde_json::to_vec(value)?))?;
    writeln!(out)
}
