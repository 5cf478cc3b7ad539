//! A gate inside a command, for one caller: the user who ran it.

use std::sync::Arc;

use anyhow::{Context, Result};
use exeat_gate::{Caller, Config, Gate, LiveConfig, LiveSession};
use exeat_store::Grant;

use crate::places::{Common, user};
use crate::terminal::{Alarm, notice};

pub struct Local {
    pub gate: Arc<Gate>,
    pub caller: Caller,
}

impl Local {
    /// To be called inside a runtime.
    pub fn open(common: &Common, entrance: &'static str) -> Result<Self> {
        let state = common.state()?;
        let config = match common.policy_file() {
            Some(path) => LiveConfig::load(&path, &state, |reloaded| {
                let _ = reloaded.inspect_err(|error| notice(format_args!("keeping the old policy: {error}")));
            })?,
            None => LiveConfig::fixed(Config::new(common.policy()?, &state)?),
        };
        let current = config.current();
        let agent = current.policy.choose_agent(common.agent.as_deref()).map_err(anyhow::Error::msg)?;
        let gate = Gate::open(config, &state, Vec::new())?;
        gate.observe(Arc::new(Alarm::default()));
        let session =
            own_session(&gate, None, Grant { agent: agent.name.clone(), ..Grant::default() }, entrance)?;
        Ok(Self { gate, caller: Caller { session, entrance } })
    }

    pub fn close(self) -> Result<()> {
        self.gate.close().context("the record could not be sealed")
    }
}

/// The session of this `command`'s callers. Its user is told if it is revoked.
pub fn own_session(
    gate: &Gate,
    id: Option<String>,
    grant: Grant,
    command: &'static str,
) -> Result<Arc<LiveSession>> {
    let session =
        gate.local_session(id, grant, command, &user()).map_err(|denial| anyhow::anyhow!(denial.reason))?;
    let watched = session.clone();
    tokio::spawn(async move {
        let why = watched.ended().await.reason;
        notice(format_args!(
            "{why}, so nothing more leaves in it; `exeat {command}` gets a new one when it is started again"
        ));
    });
    Ok(session)
}
