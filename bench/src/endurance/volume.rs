//! Much at once, or much in a row.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use exeat_lab::{Connection, MIB, channel};
use http_body_util::BodyExt;
use serde_json::json;
use tokio::task::JoinSet;

use super::bystander::Bystander;
use super::ledger::{Due, Loss};
use super::request::{ask, connect};
use super::rig::Rig;
use super::traffic::Traffic;
use super::world::{API, MODEL, World};
use super::{Setting, mebibytes, pause};
use crate::content;

/// What the last quarter of a run may have over the second, while bounded caches still fill.
const MEMORY_DRIFT: u64 = 32 << 20;
const DESCRIPTOR_DRIFT: usize = 32;
const MEMORY_PER_STREAM: u64 = 128 << 10;
/// For a download or an upload, whatever its size.
const MEMORY_PER_TRANSFER: u64 = 6 << 20;
/// For what the gate sets up at its first requests.
const MEMORY_AT_FIRST: u64 = 32 << 20;

const EVENTS: usize = 5;
const SLOW_STEPS: usize = 40;

pub async fn mixed(setting: Setting<'_>) -> Result<String> {
    let (rig, requests) =
        (Rig::start(setting, setting.gate(""), World::default()).await, setting.scaled(1_000_000) as u64);
    let traffic = Traffic::start(&rig, &Traffic::sessions(&rig).await, requests, 0);
    let mut quarters = [(0, 0); 4];
    while let Some((memory, descriptors)) = quarters.get_mut((traffic.begun() * 4 / requests) as usize) {
        (*memory, *descriptors) = (rig.gate.memory().max(*memory), rig.descriptors()?.max(*descriptors));
        pause(20).await;
    }
    let connections = traffic.connections();
    traffic.finish().await.ensure_none()?;
    let memory = quarters.map(|(memory, _)| mebibytes(memory).to_string()).join(", ");
    let descriptors = quarters.map(|(_, descriptors)| descriptors.to_string()).join(", ");
    let figures = format!("by quarter {memory} MiB and {descriptors} descriptors");
    let [_, early, _, late] = quarters;
    ensure!(late.0 <= early.0 + MEMORY_DRIFT && late.1 <= early.1 + DESCRIPTOR_DRIFT, "not flat: {figures}");
    let account = rig.finish(Loss::Nothing, 0).await?;
    Ok(format!("{requests} requests on {connections} connections; {figures}; {account}"))
}

/// A quarter have a connection each, and the rest share theirs by the hundred. Half are a model's answers.
pub async fn streams(setting: Setting<'_>) -> Result<String> {
    let (rig, count) =
        (Rig::start(setting, setting.gate(""), World::default()).await, setting.scaled(10_000));
    let (client, ledger) = (rig.session().await, &rig.world.ledger);
    let (before, mut open, mut connections) =
        ((rig.gate.memory(), rig.descriptors()?), Vec::new(), Vec::new());
    let prompt = json!({"stream": true, "messages": [{"role": "user", "content": "Go on."}]}).to_string();
    while open.len() < count {
        let (is_h2, host) = (open.len() >= count / 4, if connections.len() % 2 == 0 { API } else { MODEL });
        let mut connection = connect(&client, host, is_h2).await?;
        for _ in 0..if is_h2 { (count - open.len()).min(100) } else { 1 } {
            let path = ledger.issue(Due::Write);
            let response = connection.post(&format!("{path}/stream"), prompt.clone()).stream().await?;
            ensure!(response.status() == 200, "stream {} got {}", open.len(), response.status());
            ledger.note_answer(&path);
            open.push(response.into_body());
        }
        connections.push(connection);
    }

    let bystander = Bystander::start(setting.lab, &rig).await?;
    let feeds = std::mem::take(&mut *rig.world.streams.lock());
    for number in 0..EVENTS {
        let delta = json!({"index": 0, "delta": {"content": format!("word{number} ")}});
        let event = format!("data: {}\n\n", json!({"object": "chat.completion.chunk", "choices": [delta]}));
        for (feeds, bodies) in feeds.chunks(100).zip(open.chunks_mut(100)) {
            for feed in feeds {
                feed.send(event.clone()).await;
            }
            for body in bodies {
                let data = body.frame().await.context("a stream ended")??.into_data().unwrap_or_default();
                ensure!(
                    String::from_utf8_lossy(&data).contains(&format!("word{number}")),
                    "an event was lost"
                );
            }
        }
    }
    let (latency, descriptors) = (bystander.finish().await?, rig.descriptors()?);
    let each = growth(&rig, before.0, count, MEMORY_PER_STREAM)? >> 10;
    drop(feeds);
    for body in open {
        body.collect().await?;
    }
    drop(connections);
    let (peak, account) = (mebibytes(rig.gate.peak_memory()), rig.finish(Loss::Nothing, 0).await?);
    Ok(format!(
        "{count} open; {peak} MiB, {each} KiB each; {} descriptors; {latency}; {account}",
        descriptors - before.1
    ))
}

pub async fn slow(setting: Setting<'_>) -> Result<String> {
    let (size, pairs) = (16 * MIB, setting.scaled(50));
    let rig =
        Rig::start(setting, setting.gate(""), World { bulk: content::text(size).into(), ..World::default() })
            .await;
    let (client, before, mut transfers) = (rig.session().await, rig.gate.memory(), JoinSet::new());
    let bystander = Bystander::start(setting.lab, &rig).await?;
    for is_h2 in (0..pairs).map(|number| number % 2 == 1) {
        transfers.spawn(download(connect(&client, API, is_h2).await?, rig.world.clone(), SLOW_STEPS));
        transfers.spawn(write_slowly(connect(&client, API, is_h2).await?, rig.world.clone()));
    }
    pause(SLOW_STEPS as u64 * 90).await;
    let (latency, each) =
        (bystander.finish().await?, growth(&rig, before, pairs * 2, MEMORY_PER_TRANSFER)? >> 10);
    transfers.join_all().await.into_iter().collect::<Result<()>>()?;
    let account = rig.finish(Loss::Nothing, 0).await?;
    Ok(format!(
        "{pairs} readers and {pairs} writers of {} MiB, all intact; {each} KiB each; {latency}; {account}",
        size / MIB
    ))
}

/// So many pieces, one each tenth of a second, and then the rest at once.
async fn download(mut connection: Connection, world: Arc<World>, slow_steps: usize) -> Result<()> {
    let path = world.ledger.issue(Due::Read);
    let mut body = connection.get(&format!("{path}/download")).stream().await?.into_body();
    let (mut rest, mut steps) = (&*world.bulk, 0..slow_steps);
    while let Some(frame) = body.frame().await {
        rest =
            rest.strip_prefix(&*frame?.into_data().unwrap_or_default()).context("a download was changed")?;
        if steps.next().is_some() {
            pause(100).await;
        }
    }
    ensure!(rest.is_empty(), "a download was cut short");
    world.ledger.note_answer(&path);
    Ok(())
}

async fn write_slowly(mut connection: Connection, world: Arc<World>) -> Result<()> {
    let (path, (feed, body), mut rest) = (world.ledger.issue(Due::Write), channel(), world.bulk.clone());
    let feeding = async move {
        for _ in 0..SLOW_STEPS {
            feed.send(rest.split_to(100)).await;
            pause(100).await;
        }
        feed.send(rest).await;
    };
    let call = connection.request("POST", &format!("{path}/upload")).streaming_body(body);
    let status = tokio::join!(call.try_send(), feeding).0?.status;
    ensure!(status == 200, "a slow upload got {status}");
    world.ledger.note_answer(&path);
    Ok(())
}

pub async fn uploads(setting: Setting<'_>) -> Result<String> {
    at_once(setting, |mut connection, world| async move {
        ask(&mut connection, &world.ledger, Due::Write, "/upload", world.bulk.clone()).await
    })
    .await
}

pub async fn downloads(setting: Setting<'_>) -> Result<String> {
    at_once(setting, |connection, world| download(connection, world, 0)).await
}

async fn at_once<F>(setting: Setting<'_>, transfer: impl Fn(Connection, Arc<World>) -> F) -> Result<String>
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let (size, count) = (setting.scaled(64) * MIB, 32);
    let rig =
        Rig::start(setting, setting.gate(""), World { bulk: content::text(size).into(), ..World::default() })
            .await;
    let (client, before, mut transfers) = (rig.session().await, rig.gate.memory(), JoinSet::new());
    let (bystander, start) = (Bystander::start(setting.lab, &rig).await?, Instant::now());
    for number in 0..count {
        transfers.spawn(transfer(connect(&client, API, number % 2 == 1).await?, rig.world.clone()));
    }
    transfers.join_all().await.into_iter().collect::<Result<()>>()?;
    let speed = (size * count) as f64 / 1e6 / start.elapsed().as_secs_f64();
    let (latency, each) =
        (bystander.finish().await?, growth(&rig, before, count, MEMORY_PER_TRANSFER)? >> 10);
    let account = rig.finish(Loss::Nothing, 0).await?;
    Ok(format!(
        "{count} of {} MiB at once, all intact; {speed:.0} MB/s; {each} KiB each; {latency}; {account}",
        size / MIB
    ))
}

/// By how much the gate's memory peaked above `before`, for each of `count`.
fn growth(rig: &Rig, before: u64, count: usize, most_each: u64) -> Result<u64> {
    let grown = rig.gate.peak_memory().saturating_sub(before);
    ensure!(grown <= MEMORY_AT_FIRST + most_each * count as u64, "memory grew by {} MiB", mebibytes(grown));
    Ok(grown / count as u64)
}
