//! The mixed requests of several sessions.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use exeat_lab::{Client, Connection};
use parking_lot::Mutex;
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::ledger::{Due, Ledger};
use super::request::{ask, connect};
use super::rig::Rig;
use super::world::{API, MODEL, WEB};
use super::{pause, scramble};
use crate::content;

const SESSIONS: usize = 8;
/// For each session. Half of them speak HTTP/2.
const CLIENTS: usize = 4;
/// Then a client hangs up, as a real one would.
const PATIENCE: Duration = Duration::from_secs(15);

pub struct Traffic {
    shared: Arc<Shared>,
    clients: JoinSet<()>,
}

struct Shared {
    ledger: Ledger,
    requests: u64,
    rest_millis: u64,
    text: String,
    is_stopped: AtomicBool,
    begun: AtomicU64,
    connections: AtomicU64,
    failures: Mutex<Failures>,
}

#[derive(Clone, Default)]
pub struct Failures {
    pub count: u64,
    last: String,
}

impl Failures {
    pub fn ensure_none(&self) -> Result<()> {
        ensure!(self.count == 0, "{} requests failed, the last with: {}", self.count, self.last);
        Ok(())
    }
}

impl Traffic {
    pub async fn sessions(rig: &Rig) -> Vec<Client> {
        let mut sessions = Vec::new();
        for _ in 0..SESSIONS {
            sessions.push(rig.session().await);
        }
        sessions
    }

    /// Each client rests for so long after each answer.
    pub fn start(rig: &Rig, sessions: &[Client], requests: u64, rest_millis: u64) -> Self {
        let shared = Arc::new(Shared {
            ledger: rig.world.ledger.clone(),
            requests,
            rest_millis,
            text: String::from_utf8_lossy(&content::text(1024)).into(),
            is_stopped: false.into(),
            begun: 0.into(),
            connections: 0.into(),
            failures: Mutex::default(),
        });
        let each =
            sessions.iter().flat_map(|session| (0..CLIENTS).map(move |number| (session, number % 2 == 1)));
        let clients = each.map(|(session, is_h2)| shared.clone().drive(session.clone(), is_h2)).collect();
        Self { shared, clients }
    }

    pub fn begun(&self) -> u64 {
        self.shared.begun.load(Relaxed).min(self.shared.requests)
    }

    pub fn connections(&self) -> u64 {
        self.shared.connections.load(Relaxed)
    }

    pub async fn stop(self) -> Failures {
        self.shared.is_stopped.store(true, Relaxed);
        self.finish().await
    }

    pub async fn finish(self) -> Failures {
        self.clients.join_all().await;
        self.shared.failures.lock().clone()
    }
}

impl Shared {
    async fn drive(self: Arc<Self>, client: Client, is_h2: bool) {
        let mut kept = HashMap::new();
        let numbers = std::iter::repeat_with(|| self.begun.fetch_add(1, Relaxed));
        for number in numbers.take_while(|&number| number < self.requests && !self.is_stopped.load(Relaxed)) {
            let sent = timeout(PATIENCE, self.send(&client, is_h2, &mut kept, number)).await;
            if let Err(error) = sent.context("no answer").flatten() {
                self.note_failure(&error);
                pause(10).await;
            } else if self.rest_millis > 0 {
                pause(self.rest_millis).await;
            }
        }
    }

    fn note_failure(&self, error: &anyhow::Error) {
        let mut failures = self.failures.lock();
        *failures = Failures { count: failures.count + 1, last: format!("{error:#}").replace("\r\n", " ") };
    }

    async fn send(
        &self,
        client: &Client,
        is_h2: bool,
        kept: &mut HashMap<&'static str, Connection>,
        number: u64,
    ) -> Result<()> {
        let (host, due, query, body) = self.request(number);
        let is_kept = !(scramble(number) >> 32).is_multiple_of(100);
        let mut connection = match kept.remove(host).filter(|_| is_kept) {
            Some(connection) => connection,
            None => {
                self.connections.fetch_add(1, Relaxed);
                connect(client, host, is_h2).await?
            }
        };
        ask(&mut connection, &self.ledger, due, query, body).await?;
        kept.insert(host, connection);
        Ok(())
    }

    fn request(&self, number: u64) -> (&'static str, Due, &'static str, Bytes) {
        let document = || json!({"id": number, "text": self.text}).to_string().into();
        let prompt = |extra: &str| {
            let content = format!("Turn {number}. {extra}{}", self.text);
            json!({"model": "bench", "messages": [{"role": "user", "content": content}]}).to_string().into()
        };
        match scramble(number) % 100 {
            0..40 => (WEB, Due::Read, "", Bytes::new()),
            40..55 => (API, Due::Read, "", Bytes::new()),
            55..80 => (API, Due::Write, "", document()),
            80..93 => (MODEL, Due::Write, "", prompt("")),
            93..95 => {
                (MODEL, Due::Write, "", prompt(&format!("See https://db-{}.prod.internal/ ", number % 64)))
            }
            95..98 => (WEB, Due::Denial, "", document()),
            _ => (WEB, Due::Denial, "?for=ada.lovelace@mail.org", Bytes::new()),
        }
    }
}
