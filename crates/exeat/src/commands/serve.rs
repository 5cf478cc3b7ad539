//! `exeat serve`: start-up, signals and shutdown.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use exeat_gate::{Config, ConfigError, Gate, LiveConfig};
use exeat_store::Grant;
use rustix::process::Signal;

use tokio::signal::unix::{SignalKind, signal};

use super::Status;
use crate::admin::{self, Admin};
use crate::authority::{self, Authority};
use crate::local::own_session;
use crate::places::Common;
use crate::server::tls::{self, Tls};
use crate::server::{self, Callers, Server};
use crate::terminal::{Alarm, notice};

pub const DEFAULT_LISTEN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8484);
pub const DEFAULT_ADMIN: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8485);

#[derive(clap::Args)]
#[command(
    after_help = "With --agent, callers need no token and share one session. That is for loopback only."
)]
pub struct Args {
    /// Where agents connect
    #[arg(long, default_value_t = DEFAULT_LISTEN, value_name = "ADDR")]
    listen: SocketAddr,
    #[command(flatten)]
    admin: admin::Options,
    #[command(flatten)]
    tls: tls::Options,
    #[command(flatten)]
    authority: authority::Options,
    /// How long requests under way get to finish after SIGTERM
    #[arg(long, default_value = "25s", value_name = "TIME", value_parser = humantime::parse_duration)]
    drain: Duration,
}

pub fn run(args: &Args, common: &Common) -> Result<Status> {
    ensure!(
        common.agent.is_none() || args.listen.ip().to_canonical().is_loopback(),
        "--agent lets callers in without a token, so --listen must be a loopback address"
    );
    let runtime = server::runtime()?;
    let gate = runtime.block_on(serve(args, common))?;
    // Cuts what is still open, which writes those outcomes before the record is sealed.
    drop(runtime);
    gate.close().context("the record could not be sealed")?;
    Ok(Status::Good)
}

async fn serve(args: &Args, common: &Common) -> Result<Arc<Gate>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hang_up = signal(SignalKind::hangup())?;
    // A file past its size limit is then an error to deny on, not the end of the process.
    let _file_too_large = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;

    let state = common.state()?;
    let policy = common.existing_policy_path()?;
    let live_policy = LiveConfig::load(&policy, &state, report_reload)?;
    if let Some(agent) = &common.agent {
        live_policy.current().policy.choose_agent(Some(agent)).map_err(anyhow::Error::msg)?;
    }
    let (agents, operators) = (server::bind(args.listen)?, server::bind(args.admin.admin)?);
    let (listen, admin) = (agents.local_addr()?, operators.local_addr()?);
    let tls = Tls::load(&args.tls)?;
    let authority = Authority::open(&state, &args.authority)?;
    let gate = Gate::open(live_policy, &state, vec![listen, admin])?;
    gate.observe(Arc::new(Alarm::default()));
    gate.lend_stdout();
    let share = |agent: &str| {
        own_session(
            &gate,
            Some(format!("shared-{agent}")),
            Grant { agent: agent.into(), ..Grant::default() },
            "serve",
        )
    };
    let shared = common.agent.as_deref().map(share).transpose()?;
    let server = Server::new(gate.clone(), authority, shared.map_or(Callers::Named, Callers::NamedOr));
    let console = Admin::listen(operators, &args.admin, common, Some(gate.clone()), tls.clone())?;
    let under = if tls.is_some() { ", both under TLS" } else { "" };
    server.listen(agents, tls);

    report_keyless(&gate.config());
    if gate.store().shared().is_some_and(|shared| !shared.is_persistent()) {
        notice("the store has `appendonly no`, so its restart or failover ends all sessions and holds");
    }
    notice(format_args!(
        "listening on {listen}, admin on {admin}{under}; clients trust {}",
        state.path().join("ca.pem").display()
    ));
    console.announce();
    let mut stop = async || {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    loop {
        tokio::select! {
            () = stop() => break,
            _ = hang_up.recv() => gate.reload(),
        }
    }
    notice("draining; a second signal stops at once");
    tokio::select! {
        _ = tokio::time::timeout(args.drain, async { tokio::join!(server.drain(), console.drain()) }) => {}
        () = stop() => {}
    }
    tokio::select! {
        () = gate.finish_refreshes() => {}
        () = stop() => {}
    }
    Ok(gate)
}

fn report_reload(result: Result<&Config, ConfigError>) {
    match result {
        Ok(config) => {
            report_keyless(config);
            notice(format_args!("reloaded the policy; its digest is {}", config.policy.digest));
        }
        Err(error) => notice(format_args!("keeping the old policy: {error}")),
    }
}

fn report_keyless(config: &Config) {
    for (name, variables) in config.keyless() {
        notice(format_args!("`{name}` goes without a key, as {} is not set", variables.join(" or ")));
    }
}
