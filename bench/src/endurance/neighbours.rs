//! One session does its worst while another goes about its work.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use exeat_lab::{Client, MIB};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::bystander::Bystander;
use super::ledger::{Due, Loss};
use super::request::{ask, connect};
use super::rig::Rig;
use super::world::{API, MODEL, OLD, RULED, WEB, World};
use super::{Setting, mebibytes, pause};
use crate::scanning::HOSTILE;

const MOST_REQUESTS: usize = 1_000_000;

#[derive(Clone, Copy)]
pub enum Abuse {
    Scanning,
    Parsing,
    Denials,
    Hoarding,
}

/// With all the machine's cores, and with one.
pub async fn beside(setting: Setting<'_>, abuse: Abuse) -> Result<String> {
    let all = once(setting, abuse, &[]).await.context("all cores");
    let one =
        once(setting, abuse, &["taskset", "--cpu-list", &setting.core.to_string()]).await.context("one core");
    Ok(format!("All cores: {}. One core: {}", all?, one?))
}

async fn once(setting: Setting<'_>, abuse: Abuse, pinning: &[&str]) -> Result<String> {
    // Few enough that the load generator can outlast the gate.
    let descriptors = 400 + setting.scaled(3600);
    let limit = format!("--nofile={descriptors}");
    let gate =
        setting.gate("").under(&[&["prlimit", &limit], pinning].concat()).serve_args(&["--drain", "1s"]);
    let rig = Rig::start(setting, gate, World::default()).await;
    let (client, requests) = (rig.session().await, abuse.requests(setting));
    let bystander = Bystander::start(setting.lab, &rig).await?;
    let (figures, latency) = match abuse {
        Abuse::Hoarding => {
            let (figures, _held) = hoard(&rig, &client, descriptors).await?;
            pause(500).await;
            (figures, bystander.finish().await)
        }
        _ => {
            let count = requests.len();
            let all = requests.into_iter().map(|request| flood(client.clone(), rig.world.clone(), request));
            let mut floods = JoinSet::new();
            for flood in all {
                floods.spawn(flood);
                pause(2).await;
            }
            pause(2000 + setting.scaled(2000) as u64).await;
            let latency = bystander.finish().await;
            floods.try_join_next().transpose()?.transpose()?;
            floods.shutdown().await;
            (format!("{count} connections"), latency)
        }
    };
    let peak = mebibytes(rig.gate.peak_memory());
    rig.finish(Loss::Nothing, 0).await?;
    Ok(format!("{figures}, {peak} MiB, {}", latency?))
}

type Request = (&'static str, Due, Bytes);

impl Abuse {
    /// One for each connection, which sends it over and over.
    fn requests(self, setting: Setting<'_>) -> Vec<Request> {
        let filled = |unit: &[u8], size: usize| unit.repeat(size / unit.len());
        match self {
            Self::Scanning => {
                // Below the size at which inspection starts on another thread, and above it.
                let bodies =
                    HOSTILE.iter().flat_map(|unit| [32 << 10, 250 << 10, MIB].map(|size| filled(unit, size)));
                let requests = bodies.map(|body| (API, Due::Write, body.into()));
                requests.cycle().take(setting.scaled(HOSTILE.len() * 15)).collect()
            }
            Self::Parsing => {
                let document = |start: &str, unit: &str, size: usize| {
                    Bytes::from([start.as_bytes(), &filled(unit.as_bytes(), size), b"{}]}"].concat())
                };
                let sizes = [(250 << 10, setting.scaled(64)), (MIB - 100, setting.scaled(16)), (8 * MIB, 2)];
                let requests = sizes.into_iter().flat_map(|(size, count)| {
                    let ruled =
                        (RULED, Due::Write, document(r#"{"amount":1,"items":["#, r#"{"a":[]},"#, size));
                    let model =
                        (MODEL, Due::Write, document(r#"{"messages":["#, r#"{"content":"a"},"#, size));
                    [ruled, model].into_iter().cycle().take(count * 2)
                });
                requests.collect()
            }
            Self::Denials => vec![(WEB, Due::Denial, "{}".into()); setting.scaled(512)],
            Self::Hoarding => Vec::new(),
        }
    }
}

/// Any verdict will do for a write, since it is the work that counts.
async fn flood(client: Client, world: Arc<World>, (host, due, body): Request) -> Result<()> {
    let mut connection = connect(&client, host, false).await?;
    for _ in 0..MOST_REQUESTS {
        let asked = ask(&mut connection, &world.ledger, due, "", body.clone()).await;
        if due == Due::Denial || connection.is_closed() {
            asked?;
        }
    }
    Ok(())
}

/// Takes streams, then tunnels, until each is refused, and then connects without a word.
async fn hoard(rig: &Rig, client: &Client, descriptors: usize) -> Result<(String, impl Sized + use<>)> {
    let (mut connections, mut streams, mut tunnels, mut silent) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    'streams: for _ in 0..descriptors / 100 {
        let Ok(mut connection) = connect(client, OLD, true).await else { break };
        for _ in 0..100 {
            let response =
                connection.get(&format!("{}/stream", rig.world.ledger.issue(Due::Read))).stream().await?;
            if response.status() != 200 {
                break 'streams;
            }
            streams.push(response);
        }
        connections.push(connection);
    }
    for _ in 0..descriptors {
        let Ok(Ok(tunnel)) = timeout(Duration::from_secs(2), client.tunnel("api.example:443")).await else {
            break;
        };
        tunnels.push(tunnel);
    }
    ensure!(streams.len().max(tunnels.len()) < descriptors, "nothing was refused");
    for _ in 0..descriptors / 2 {
        silent.push(client.raw().await);
        // Leaves the gate time to accept them, or the kernel's queue would be what is measured.
        if silent.len() % 20 == 0 {
            pause(1).await;
        }
    }
    let figures =
        format!("{} streams, {} tunnels, {} descriptors", streams.len(), tunnels.len(), rig.descriptors()?);
    Ok((figures, (connections, streams, tunnels, silent)))
}
