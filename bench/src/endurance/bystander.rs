//! A session that asks little, and times each answer. It has a thread and an origin of its own, so that
//! it waits for the gate and not for the load generator.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use exeat_lab::{Client, Connection, Lab, Origin, PUBLIC, full, respond};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::ledger::{Due, Ledger};
use super::pause;
use super::request::{ask, connect};
use super::rig::Rig;
use super::world::ANSWER;
use crate::content;

const HOST: &str = "light.example";
/// After this the origin closes its connection.
const LAST: &str = "/last";
/// No one answer may take longer.
const SLOWEST: Duration = Duration::from_millis(250);
const PATIENCE: Duration = Duration::from_secs(20);
const MOST_REQUESTS: usize = 100_000;

pub struct Bystander {
    runtime: Option<Runtime>,
    origin: Origin,
    is_stopped: Arc<AtomicBool>,
    asking: JoinHandle<Result<Vec<Duration>>>,
}

impl Bystander {
    pub async fn start(lab: &Lab, rig: &Rig) -> Result<Self> {
        let (client, ledger) = (rig.session().await, rig.world.ledger.clone());
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let (is_stopped, arrivals) = (Arc::<AtomicBool>::default(), ledger.clone());
        let origin = {
            let _entered = runtime.enter();
            lab.origin(PUBLIC[2]).host(HOST).unlogged().serve(move |request| {
                arrivals.note_arrival(request.uri().path());
                // A kept connection would hide that the gate has no descriptor for a new one.
                let closing = request.uri().path().ends_with(LAST).then_some(("connection", "close"));
                std::future::ready(respond(200, closing.as_slice(), full(ANSWER)))
            })
        };
        // The first request of a gate compiles its detectors.
        let warmed = request(&client, &ledger, &mut None, 1).await;
        let asking = runtime.spawn(keep_asking(client, ledger, is_stopped.clone()));
        let bystander = Self { runtime: Some(runtime), origin, is_stopped, asking };
        warmed.map(|()| bystander)
    }

    pub async fn finish(mut self) -> Result<String> {
        self.is_stopped.store(true, Relaxed);
        let times = (&mut self.asking).await;
        self.origin.stop().await;
        let mut times = times?.context("the bystander failed")?;
        times.sort();
        let at = |percent: usize| {
            times.get(times.len().saturating_sub(1) * percent / 100).copied().unwrap_or_default()
        };
        let [median, high, most] = [50, 99, 100].map(|percent| at(percent).as_secs_f64() * 1e3);
        let figures = format!("{median:.1} / {high:.0} / {most:.0} ms");
        ensure!(at(100) <= SLOWEST, "the bystander waited {figures}");
        Ok(format!("bystander {figures}"))
    }
}

impl Drop for Bystander {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

async fn keep_asking(client: Client, ledger: Ledger, is_stopped: Arc<AtomicBool>) -> Result<Vec<Duration>> {
    let (mut times, mut kept) = (Vec::new(), None);
    for number in (0..MOST_REQUESTS).take_while(|_| !is_stopped.load(Relaxed)) {
        let start = Instant::now();
        timeout(PATIENCE, request(&client, &ledger, &mut kept, number)).await.context("no answer")??;
        times.push(start.elapsed());
        pause(5).await;
    }
    Ok(times)
}

/// Reads and writes by turns. Every tenth is on a new connection, and makes the gate dial one.
async fn request(
    client: &Client,
    ledger: &Ledger,
    kept: &mut Option<Connection>,
    number: usize,
) -> Result<()> {
    let connection = match kept.take().filter(|_| !number.is_multiple_of(10)) {
        Some(connection) => connection,
        None => connect(client, HOST, false).await?,
    };
    let (due, body) = if number.is_multiple_of(2) {
        (Due::Read, Bytes::new())
    } else {
        (Due::Write, content::json(1024).into())
    };
    ask(kept.insert(connection), ledger, due, if number % 10 == 9 { LAST } else { "" }, body).await
}
