//! Something breaks, again and again, under mixed traffic. Afterwards all must work, and the accounts agree.

use std::env::consts::ARCH;
use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use exeat_lab::{Answer, Client, Gate, MIB, PUBLIC, Signal, soon};

use super::ledger::Loss;
use super::request::connect;
use super::rig::{POLICY, Rig};
use super::traffic::Traffic;
use super::world::{HOSTS, World};
use super::{Setting, pause, scramble};

const MOST_REQUESTS: u64 = 1_000_000;
const AFTERWARDS: u64 = 500;

struct Trial {
    rig: Rig,
    sessions: Vec<Client>,
    traffic: Traffic,
    draws: u64,
}

impl Trial {
    async fn start(setting: Setting<'_>, gate: Gate) -> Self {
        let rig = Rig::start(setting, gate, World::default()).await;
        let sessions = Traffic::sessions(&rig).await;
        let traffic = Traffic::start(&rig, &sessions, MOST_REQUESTS, 5);
        Self { rig, sessions, traffic, draws: scramble(setting.options.seed) }
    }

    /// For a number of milliseconds that the seed chooses.
    async fn wait(&mut self, millis: Range<u64>) {
        self.draws = scramble(self.draws);
        pause(millis.start + self.draws % (millis.end - millis.start)).await;
    }

    async fn until_healthy(&self) {
        soon("the gate to recover", async {
            while self.rig.gate.client().get("/healthz").await.status != 200 {
                pause(20).await;
            }
        })
        .await;
    }

    /// For a fault that requests must have felt, or else it was not tested.
    async fn finish(self, loss: Loss, crashes: usize) -> Result<String> {
        self.until_healthy().await;
        let (requests, failed) = (self.traffic.begun(), self.traffic.stop().await.count);
        ensure!(failed > 0, "no request felt the fault");
        let afterwards = Traffic::start(&self.rig, &self.sessions, AFTERWARDS, 0).finish().await;
        afterwards.ensure_none().context("no recovery")?;
        let account = self.rig.finish(loss, crashes).await?;
        Ok(format!("{failed} of {} requests failed; {account}", requests + AFTERWARDS))
    }
}

pub async fn disk(setting: Setting<'_>) -> Result<String> {
    let (gate, rounds) = (setting.gate("limits: {audit_file: 1MiB}"), setting.scaled(6));
    let (state, ballast) = (gate.state(), gate.state().join("ballast"));
    fs::create_dir(&state)?;
    let mount = ["--no-mtab", "--types", "tmpfs", "--options", "size=256m,mode=700", "tmpfs"];
    setting.lab.program("mount").args(mount).arg(&state).await.success();
    let fill = || {
        let filled = fs::write(&ballast, vec![0; 257 * MIB]);
        ensure!(
            filled.is_err_and(|error| error.kind() == io::ErrorKind::StorageFull),
            "the disk did not fill"
        );
        Ok(())
    };
    let mut trial = Trial::start(setting, gate).await;
    for _ in 0..rounds {
        trial.wait(200..400).await;
        fill()?;
        trial.wait(200..1300).await;
        fs::remove_file(&ballast)?;
    }
    // The machine is restarted before anyone has made room.
    trial.wait(200..400).await;
    fill()?;
    trial.wait(100..200).await;
    trial.rig.gate.stop(Signal::KILL).await;
    ensure!(trial.rig.gate.try_start().await.is_err(), "the gate started with no room for its record");
    fs::remove_file(&ballast)?;
    trial.rig.gate.restart().await;
    Ok(format!("full {} times; {}", rounds + 1, trial.finish(Loss::OutcomesAndDenials, 1).await?))
}

pub async fn kill(setting: Setting<'_>) -> Result<String> {
    let (mut trial, rounds) =
        (Trial::start(setting, setting.gate("limits: {audit_file: 1MiB}")).await, setting.scaled(40));
    for _ in 0..rounds {
        trial.wait(0..600).await;
        trial.rig.gate.stop(Signal::KILL).await;
        let starting = trial.rig.gate.exeat(&["serve"]).spawn();
        trial.wait(0..40).await;
        drop(starting);
        trial.rig.gate.restart().await;
    }
    Ok(format!(
        "killed {rounds} times at work and {rounds} as it started; {}",
        trial.finish(Loss::Outcomes, rounds).await?
    ))
}

pub async fn reload(setting: Setting<'_>) -> Result<String> {
    let (mut trial, rounds) = (Trial::start(setting, setting.gate("")).await, setting.scaled(100).max(4));
    for round in 0..rounds {
        let key = if round % 4 == 3 { "inspekt" } else { "inspect" };
        let more = format!("{key}: {{secrets: [{{value: made-up-{:x}}}]}}", scramble(round as u64 + 1));
        trial.rig.gate.write_policy(&format!("{POLICY}{more}"));
        trial.rig.gate.signal(Signal::HUP);
        trial.wait(10..100).await;
    }
    let Trial { rig, traffic, .. } = trial;
    let requests = traffic.begun();
    traffic.stop().await.ensure_none()?;
    let [taken, refused] = ["reloaded the policy", "keeping the old policy"]
        .map(|words| rig.gate.stderr().matches(words).count());
    ensure!(taken > 0 && refused > 0, "{taken} policies were taken, and {refused} refused");
    let account = rig.finish(Loss::Nothing, 0).await?;
    Ok(format!("{taken} policies taken and {refused} refused; 0 of {requests} requests failed; {account}"))
}

pub async fn resolver(setting: Setting<'_>) -> Result<String> {
    let mut trial = Trial::start(setting, setting.gate("")).await;
    let answer =
        |answer: Answer| HOSTS.into_iter().for_each(|host| setting.lab.dns.script(host, [answer.clone()]));
    // The reload forgets any address that was good for a minute.
    answer(Answer::of([PUBLIC[0]], 1));
    trial.rig.gate.signal(Signal::HUP);
    for (fault, millis) in [(Answer::ServFail, 1200), (Answer::Silence, 6500), (Answer::NxDomain, 1200)] {
        trial.wait(300..600).await;
        answer(fault);
        trial.wait(millis..millis + 200).await;
        answer(Answer::of([PUBLIC[0]], 1));
    }
    Ok(format!("failing, silent and denying the names; {}", trial.finish(Loss::Nothing, 0).await?))
}

pub async fn store(setting: Setting<'_>) -> Result<String> {
    let (mut redis, rounds) = (setting.lab.redis(&[]), setting.scaled(3));
    let mut trial = Trial::start(setting, setting.gate(&format!("store: redis://{}", redis.address))).await;
    for _ in 0..rounds {
        trial.wait(200..500).await;
        redis.kill();
        trial.wait(0..500).await;
        redis.restart();
        trial.until_healthy().await;
        trial.wait(200..500).await;
        redis.signal(Signal::STOP);
        // On both sides of the timeout, and of the time after which streams are ended.
        trial.wait(500..2800).await;
        redis.signal(Signal::CONT);
        trial.until_healthy().await;
    }
    Ok(format!("Redis killed {rounds} times and frozen {rounds}; {}", trial.finish(Loss::Nothing, 0).await?))
}

pub async fn origin(setting: Setting<'_>) -> Result<String> {
    let (mut trial, rounds) =
        (Trial::start(setting, setting.gate("limits: {origin_idle: 1s}")).await, setting.scaled(20));
    for round in 0..rounds {
        trial.wait(100..300).await;
        // It dies with requests read and not answered, which is when a retry could send one twice.
        trial.rig.world.is_hung.send_replace(true);
        trial.wait(if round % 5 == 0 { 1100..1300 } else { 0..50 }).await;
        for origin in &mut trial.rig.origins {
            origin.stop().await;
        }
        trial.rig.world.is_hung.send_replace(false);
        if round % 2 == 1 {
            trial.wait(0..200).await;
        }
        trial.rig.origins = trial.rig.world.listen(setting.lab);
    }
    Ok(format!("hung and killed {rounds} times; {}", trial.finish(Loss::Nothing, 0).await?))
}

/// Only the gate's process reads the false clock.
pub async fn clock(setting: Setting<'_>) -> Result<String> {
    let library = format!("/usr/lib/{ARCH}-linux-gnu/faketime/libfaketimeMT.so.1");
    ensure!(Path::new(&library).exists(), "{library} is missing: install libfaketime");
    let gate = setting.gate("").file("clock", "+0");
    let (preload, file) = (
        format!("LD_PRELOAD={library}"),
        format!("FAKETIME_TIMESTAMP_FILE={}", gate.path("clock").display()),
    );
    let gate = gate.under(&["env", &preload, &file, "FAKETIME_NO_CACHE=1", "FAKETIME_DONT_FAKE_MONOTONIC=1"]);
    let (mut trial, jumps) =
        (Trial::start(setting, gate).await, ["-2h", "+3h", "-400d", "+0", "+400d", "+0"]);
    for offset in jumps {
        trial.wait(600..1200).await;
        trial.rig.gate.write("clock", offset);
        // The gate makes a certificate by that clock. Earlier sessions may have expired by it.
        let _ = connect(&trial.rig.session().await, HOSTS[0], false).await;
    }
    trial.wait(300..600).await;
    trial.sessions = Traffic::sessions(&trial.rig).await;
    Ok(format!("set to {}; {}", jumps.join(", "), trial.finish(Loss::Nothing, 0).await?))
}
