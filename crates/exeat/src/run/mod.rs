//! `exeat run`: a program in a sandbox, with the gate as its only way out.

mod bindings;
mod censor;
mod commondir;
pub mod doctor;
mod environment;
mod exposed;
mod github;
mod home;
pub mod job;
mod later;
mod layout;
mod remotes;
mod repository;
mod secrets;
mod summary;
mod trust;
mod view;
mod way;

use std::sync::Arc;

use anyhow::{Context, Result};
use exeat_gate::{Caller, Config, Gate, LiveConfig};
use exeat_policy::SanitizeAnswers;
use exeat_sandbox::{Plan, Sandbox};
use exeat_store::Grant;

use crate::authority::Authority;
use crate::commands::run::Args;
use crate::places::Common;
use crate::server::capture::Capture;
use crate::server::{self, Callers, Server};
use crate::terminal::notice;
use bindings::Bound;
use environment::Environment;
use exposed::Exposed;
use home::Home;
use layout::Layout;
use summary::Summary;

const ENTRANCE: &str = "sandbox";

/// Returns the program's status.
pub fn run(args: &Args, common: &Common) -> Result<u8> {
    let sandbox = Sandbox::launch().map_err(doctor::explain)?;
    Ok(confine(sandbox, "run", args, common, async |sandbox, _, _| job::supervise(sandbox, args).await)?
        .conclude())
}

/// Furnishes the sandbox and opens its gate. `supervise` starts the program, and returns when it has ended.
pub fn confine<T>(
    sandbox: Sandbox,
    command: &'static str,
    args: &Args,
    common: &Common,
    supervise: impl AsyncFnOnce(Arc<Sandbox>, &Arc<Gate>, &Caller) -> Result<T>,
) -> Result<T> {
    let sandbox = Arc::new(sandbox);
    let (state, home) = (common.state()?, Home::find());
    let folder = std::env::current_dir().context("the working directory cannot be found")?;
    let mut layout = Layout::new(args, &folder, &home, &state)?;
    let mut bound = Bound::new(args, common, &home, &layout.view)?;
    let mut environment = Environment::new(&bound, &args.pass_env)?;
    let exposed =
        Exposed::note(&state, &layout.view, &layout.tree).context("the state folder cannot be used")?;
    github::keep_to_tree(&mut bound, &mut environment.variables, args, &layout.tree, &exposed)?;
    let authority = Authority::in_memory()?;
    let trust = trust::provide(&mut layout, &authority, args)?;
    secrets::withhold(&mut layout, common, &bound, &mut environment)?;
    let watch = later::protect(&mut layout, bound.policy.network.extra_roots.as_deref());
    let is_root = rustix::process::geteuid().is_root();
    let wants_nesting = args.program_is("codex");
    let allows_nesting = args.allow_nested_sandbox || wants_nesting && !is_root;
    if wants_nesting && is_root {
        notice("as root, Codex cannot start a sandbox of its own here; give it --sandbox danger-full-access");
    } else if allows_nesting && !args.allow_nested_sandbox {
        notice("Codex starts a sandbox of its own, so this runs as with --allow-nested-sandbox");
    }
    sandbox.submit(&Plan {
        command: args.command.clone(),
        environment: environment.variables.iter().cloned().chain(trust).collect(),
        folder: folder.clone().into(),
        mounts: layout.view.into_mounts(),
        allows_nesting,
    });

    let runtime = server::runtime()?;
    let summary = Arc::new(Summary::new(bound.upgrades));
    let (gate, ending) = runtime.block_on(async {
        let mut policy = bound.policy;
        policy.inspect.secrets.extend(environment.guarded);
        // Whatever draws the answers is itself behind the gate.
        policy
            .agents
            .values_mut()
            .for_each(|agent| _ = agent.sanitize_answers.get_or_insert(SanitizeAnswers::Off));
        let config = Config::new(policy, &state)?;
        let published: Vec<_> = args
            .publish
            .iter()
            .map(|port| Ok((server::bind(port.outside)?, port.inside)))
            .collect::<Result<_>>()?;
        let gate = Gate::open(LiveConfig::fixed(config), &state, Vec::new())?;
        gate.observe(summary.clone());
        let grant = Grant {
            agent: bound.agent.clone(),
            claims: args.claims.iter().cloned().collect(),
            ..Grant::default()
        };
        let caller =
            Caller { session: crate::local::own_session(&gate, None, grant, command)?, entrance: ENTRANCE };

        let (protections, refusals) = sandbox.ready().map_err(doctor::explain)?;
        if !protections.landlock && !allows_nesting {
            notice(doctor::WITHOUT_LANDLOCK);
        }
        let server = Server::new(gate.clone(), authority, Callers::Confined(caller.session.clone()));
        let config = gate.config();
        let agent = config.policy.choose_agent(Some(&bound.agent)).map_err(anyhow::Error::msg)?;
        let capture = Capture::start(server, sandbox.clone(), caller.clone(), agent, refusals)
            .context("the gate cannot listen in the sandbox")?;
        published.into_iter().for_each(|(listener, port)| capture.publish(listener, port));
        let ending = supervise(sandbox.clone(), &gate, &caller).await;
        capture.finish();
        gate.finish_refreshes().await;
        anyhow::Ok((gate, ending))
    })?;
    drop(runtime);

    // However it ended, what the program left behind is seen to.
    let sealed = gate.close();
    sandbox.kill();
    watch.finish();
    summary.print(common.json, gate.store());
    sealed.context("the record could not be sealed")?;
    ending
}
