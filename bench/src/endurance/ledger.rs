//! Each request by its number: what its client saw, what the origins received, and what the record says.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Due {
    /// It may be retried once, by a decision of its own.
    #[default]
    Read,
    Write,
    Denial,
}

#[derive(Clone, Copy, Debug, Default)]
struct Entry {
    due: Due,
    is_answered: bool,
    arrivals: u32,
    allowed: u32,
    blocked: u32,
    outcomes: u32,
}

#[derive(Clone, Default)]
pub struct Ledger(Arc<Mutex<Vec<Entry>>>);

/// What a fault may keep out of the record. The decision to send is never among it.
#[derive(Clone, Copy, PartialEq)]
pub enum Loss {
    Nothing,
    /// The process died before it could write them.
    Outcomes,
    /// Nothing could be written.
    OutcomesAndDenials,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    action: Option<&'a str>,
    #[serde(borrow)]
    path: Option<Cow<'a, str>>,
}

impl Ledger {
    /// A path that no other request has.
    pub fn issue(&self, due: Due) -> String {
        let mut entries = self.0.lock();
        entries.push(Entry { due, ..Entry::default() });
        format!("/n{}", entries.len() - 1)
    }

    pub fn note_arrival(&self, path: &str) {
        self.change(path, |entry| entry.arrivals += 1);
    }

    /// The client has the answer that was due.
    pub fn note_answer(&self, path: &str) {
        self.change(path, |entry| entry.is_answered = true);
    }

    fn change(&self, path: &str, change: impl FnOnce(&mut Entry)) -> Option<()> {
        let number: usize = path.strip_prefix("/n")?.split('/').next()?.parse().ok()?;
        self.0.lock().get_mut(number).map(change)
    }

    /// Reads the record, and fails at the first request on which the three accounts differ.
    pub fn reconcile(&self, record: &[PathBuf], loss: Loss) -> Result<String> {
        record.iter().try_for_each(|file| self.read(File::open(file)?))?;
        let entries = self.0.lock();
        for (number, entry) in entries.iter().enumerate() {
            entry.check(loss).with_context(|| format!("request {number}, {entry:?}"))?;
        }
        let sum = |part: fn(&Entry) -> u32| entries.iter().map(part).sum::<u32>();
        let (arrived, allowed) = (sum(|entry| entry.arrivals), sum(|entry| entry.allowed));
        let retried = sum(|entry| entry.allowed.saturating_sub(1));
        Ok(format!("{arrived} arrived of {allowed} recorded as allowed, {retried} of those retries"))
    }

    fn read(&self, file: File) -> Result<()> {
        let (mut file, mut bytes) = (BufReader::with_capacity(1 << 16, file), Vec::new());
        // A last line that a crash cut short is no record.
        while file.read_until(b'\n', &mut bytes)? > 0 && bytes.ends_with(b"\n") {
            let Line { kind, action, path } = serde_json::from_slice(&bytes)?;
            self.change(&path.unwrap_or_default(), |entry| match (kind, action) {
                ("decision", Some("allow" | "redact")) => entry.allowed += 1,
                ("decision", _) => entry.blocked += 1,
                _ => entry.outcomes += 1,
            });
            bytes.clear();
        }
        Ok(())
    }
}

impl Entry {
    fn check(&self, loss: Loss) -> Result<()> {
        ensure!(self.arrivals <= self.allowed, "it arrived unrecorded");
        ensure!(self.allowed <= 2, "it was retried more than once");
        ensure!(self.outcomes == self.allowed || loss != Loss::Nothing, "it lacks an outcome");
        if self.due == Due::Denial {
            ensure!(self.allowed == 0, "it was let through");
            let may_be_lost = !self.is_answered || loss == Loss::OutcomesAndDenials;
            ensure!(self.blocked == 1 || may_be_lost, "its denial is unrecorded");
        } else {
            ensure!(self.arrivals <= 1 || self.due == Due::Read, "it was sent twice");
            ensure!(self.arrivals > 0 || !self.is_answered, "it was answered, and never arrived");
        }
        Ok(())
    }
}
