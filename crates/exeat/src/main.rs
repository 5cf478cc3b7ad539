//! The `exeat` command.

mod admin;
mod authority;
mod certificates;
mod commands;
mod findings;
mod learn;
mod local;
mod mcp;
mod paging;
mod places;
#[cfg(target_os = "linux")]
mod run;
mod server;
mod terminal;
mod trace;
mod verify;
mod way_out;

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::run::OWN_FAILURE;
use crate::commands::{
    Status, audit, canary, catalog, check, fetch, init, redact, sanitize, scan, serve, session,
};
use crate::places::Common;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// An egress firewall for AI agents: they read the web, write only to their integrations, and never hold a key.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 allowed, clean or sound; 1 denied, found, broken or an expectation unmet; 2 bad usage or policy."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Run a program whose only way out is the gate
    Run(commands::run::Args),
    /// Run the gate as a service
    Serve(serve::Args),
    /// Serve the console and the operator's API, for the runs on this machine
    Console(admin::Options),
    /// Fetch one URL through the gate, and print it as untrusted text
    Fetch(Box<fetch::Args>),
    /// Serve a fetch tool over MCP, or run another MCP server behind the gate
    Mcp(commands::mcp::Args),
    /// Decide a request and explain why, without opening a socket
    Check(check::Args),
    /// Find secrets, canaries, internal coordinates and personal data in files or standard input
    Scan(scan::Args),
    /// Copy standard input to standard output, with placeholders for what `scan` would find
    Redact(scan::Classes),
    /// Copy markdown from standard input to standard output, so that drawing it fetches nothing
    Sanitize,
    /// Make and list canaries: values that raise an alarm wherever they are sent
    #[command(subcommand)]
    Canary(canary::Command),
    /// Make, list and revoke the sessions that agents call with
    #[command(subcommand)]
    Session(session::Command),
    /// Review, approve and deny the requests that wait for a person
    #[command(subcommand)]
    Hold(commands::hold::Command),
    /// Review and approve MCP tools whose definitions have changed
    #[command(subcommand)]
    Tools(commands::tools::Command),
    /// Read and prove the record
    #[command(subcommand)]
    Audit(audit::Command),
    /// Print the smallest policy change that would allow what was denied
    Learn(Box<audit::Selection>),
    /// Try the webhooks that alerts go to
    #[command(subcommand)]
    Alerts(commands::alerts::Command),
    /// Write a short policy to start from
    Init(init::Args),
    /// List the services that a policy can bind by name
    Catalog(catalog::Args),
    /// Say which protections `run` has on this machine
    Doctor,
    /// Prove, from inside a workload, that the gate is its only way out
    Verify(Box<verify::Args>),
    /// Print a shell's completions, or write the man pages
    Completions(commands::completions::Args),
}

fn main() -> ExitCode {
    exeat_pages::run_if_worker();
    #[cfg(target_os = "linux")]
    exeat_sandbox::run_if_helper();
    let Cli { command, common } = Cli::try_parse().unwrap_or_else(|error| {
        // Under `run`, 2 may be the program's own status.
        let is_run = error.use_stderr()
            && std::env::args_os().skip(1).take_while(|word| word != "--").any(|word| word == "run");
        let _ = error.print();
        std::process::exit(if is_run { OWN_FAILURE.into() } else { error.exit_code() })
    });
    let result = match command {
        Command::Run(args) => return programs_status(commands::run::run(&args, &common)),
        Command::Mcp(args) if args.wraps() => return programs_status(commands::mcp::wrap(&args, &common)),
        Command::Mcp(_) => mcp::server::serve(&common).map(|()| Status::Good),
        Command::Doctor => commands::run::doctor(&common),
        Command::Verify(args) => verify::run(&args, &common),
        Command::Serve(args) => serve::run(&args, &common),
        Command::Console(options) => commands::console::run(&options, &common),
        Command::Fetch(args) => fetch::run(*args, &common),
        Command::Check(args) => check::run(args, &common),
        Command::Scan(args) => scan::run(args, &common),
        Command::Redact(classes) => redact::run(classes, &common),
        Command::Sanitize => sanitize::run(&common),
        Command::Canary(command) => canary::run(command, &common),
        Command::Session(command) => session::run(command, &common),
        Command::Hold(command) => commands::hold::run(command, &common),
        Command::Tools(command) => commands::tools::run(command, &common),
        Command::Audit(command) => audit::run(command, &common),
        Command::Learn(selection) => commands::learn::run(*selection, &common),
        Command::Alerts(command) => commands::alerts::run(command, &common),
        Command::Init(args) => init::run(&args, &common),
        Command::Catalog(args) => catalog::run(&args, &common),
        Command::Completions(args) => commands::completions::run(&args, Cli::command()),
    };
    match result {
        Ok(Status::Good) => ExitCode::SUCCESS,
        Ok(Status::Bad) => ExitCode::from(1),
        // As when piped into `head`. It is not success, since a verdict may have been lost.
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|error: &io::Error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::from(141)
        }
        Err(error) => {
            terminal::notice(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn programs_status(ending: anyhow::Result<u8>) -> ExitCode {
    ending.inspect_err(|error| terminal::notice(format_args!("{error:#}"))).unwrap_or(OWN_FAILURE).into()
}
