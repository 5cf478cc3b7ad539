//! A gate and its origins, from their start to the last look at the record.

use std::fs;
use std::sync::Arc;

use anyhow::{Result, ensure};
use exeat_lab::{Client, Gate, Origin, Signal};
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use super::Setting;
use super::ledger::Loss;
use super::world::World;

pub const POLICY: &str = include_str!("../../config/endurance.yaml");

pub struct Rig {
    pub gate: Gate,
    pub world: Arc<World>,
    pub origins: [Origin; 2],
}

impl Setting<'_> {
    /// `more` is added to the policy.
    pub(super) fn gate(&self, more: &str) -> Gate {
        let key = format!("made-up-{:x}", super::scramble(0));
        self.lab.gate(self.exeat, &format!("{POLICY}{more}")).env("API_KEY", key)
    }
}

impl Rig {
    pub async fn start(setting: Setting<'_>, gate: Gate, world: World) -> Self {
        let world = Arc::new(world);
        Self { origins: world.listen(setting.lab), gate: gate.start().await, world }
    }

    pub async fn session(&self) -> Client {
        self.gate.session("bench").await
    }

    pub fn descriptors(&self) -> Result<usize> {
        Ok(fs::read_dir(format!("/proc/{}/fd", self.gate.pid()))?.count())
    }

    /// Stops the gate, proves the record, and holds it against what arrived. Each crash leaves a chain open.
    pub async fn finish(mut self, loss: Loss, crashes: usize) -> Result<String> {
        ensure!(self.gate.stop(Signal::TERM).await.success(), "the gate did not end in good order");
        let verifying = self.gate.exeat(&["audit", "verify", "--json"]).into_future();
        let account = self.world.ledger.reconcile(&self.gate.audit_files(), loss);
        let (verdict, account) = (verifying.await, account?);
        ensure!(verdict.status.success(), "`audit verify` fails: {}", verdict.text().replace('\n', " "));
        let chains = verdict.json_lines();
        let is = |closed: bool| {
            chains.iter().filter(|chain| chain.pointer("/sound/closed") == Some(&closed.into())).count()
        };
        ensure!(is(true) == 1, "`audit verify` finds {} closed chains, and not one", is(true));
        ensure!(
            is(false) >= crashes,
            "`audit verify` finds {} open chains after {crashes} crashes",
            is(false)
        );
        fs::remove_dir_all(self.gate.state().join("audit"))?;
        Ok(account)
    }
}

/// The next scenario needs the addresses, even if this one was broken off.
impl Drop for Rig {
    fn drop(&mut self) {
        for origin in &mut self.origins {
            block_in_place(|| Handle::current().block_on(origin.stop()));
        }
    }
}
