//! What the shared store adds to a small GET.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use exeat_lab::{Lab, Redis};

use crate::load::{Bounds, Load};
use crate::measure::{WARM_UP, kept, latency, open};
use crate::origin::Origin;
use crate::proxy::{self, Proxy};
use crate::report::median;
use crate::row::{CONNECTIONS, Row, Setting};
use crate::{Options, usage};

const TITLES: [&str; 4] = [
    "CPU in the gate, µs",
    "CPU in Redis, µs",
    "Round trips to the store",
    "Added latency on one connection, µs",
];

pub async fn table(lab: &Lab, options: &Options) -> Result<String> {
    let origin = &Origin::start(lab, Row::Get.workload(), &options.corpus).await?;
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..options.runs {
        for (is_shared, figures) in [false, true].into_iter().zip(&mut runs) {
            // It stays on the load's core, so the gate has its own to itself.
            let redis = is_shared.then(|| lab.redis(&[]));
            let store = redis.as_ref().map(|redis| redis.setting("bench")).unwrap_or_default();
            let gate = proxy::exeat(lab, options, Setting::Usual, &store).await?;
            figures.push(run(&gate, redis.as_ref(), origin, options.seconds).await?);
        }
    }
    let mut table =
        "| For each GET of 1 KiB from the open web | Embedded | Redis |\n|---|--:|--:|\n".to_owned();
    for (number, title) in TITLES.into_iter().enumerate() {
        let of =
            |runs: &Vec<[f64; 4]>| median(runs.iter().filter_map(|run| run.get(number).copied()).collect());
        let [embedded, shared] = runs.each_ref().map(of);
        table +=
            &format!("| {title} | {:.2} | {:.2} |\n", embedded.context("no run")?, shared.context("no run")?);
    }
    Ok(table)
}

async fn run(gate: &Proxy, redis: Option<&Redis>, origin: &Origin, time: Duration) -> Result<[f64; 4]> {
    let (load, bounds) = (
        Arc::new(Load::new(Row::Get.workload(), gate, origin, None)?),
        Bounds { requests: 10_000_000, time },
    );
    let (connections, _) = load.repeat(open(&load, CONNECTIONS).await?, WARM_UP, kept).await?;
    let spent = async || {
        let micros = |pid| usage::cpu(pid).map(|time| time.as_secs_f64() * 1e6);
        let (in_redis, calls) = match redis {
            Some(redis) => (micros(redis.pid())?, redis.calls().await as f64),
            None => (0.0, 0.0),
        };
        anyhow::Ok((micros(gate.pid())?, in_redis, calls))
    };
    let before = spent().await?;
    let (_still_open, requests) = load.repeat(connections, bounds, kept).await?;
    let (after, requests) = (spent().await?, requests as f64);
    let direct = Arc::new(Load::direct(load.workload, gate, origin)?);
    let added = latency(&load, bounds).await? - latency(&direct, Bounds { time: time / 4, ..bounds }).await?;
    Ok([
        (after.0 - before.0) / requests,
        (after.1 - before.1) / requests,
        (after.2 - before.2) / requests,
        added,
    ])
}
