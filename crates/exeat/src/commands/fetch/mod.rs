//! `exeat fetch`.

mod download;

use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use download::Download;
use exeat_gate::{Denial, Fetch, Fetched, Lowered};
use exeat_policy::{parse_duration, parse_size};
use tokio::signal::unix::{SignalKind, signal};

use super::{Status, request};
use crate::local::Local;
use crate::paging::{Paging, as_json};
use crate::places::Common;
use crate::server;
use crate::terminal::{json_line, notice, printable};

const ENTRANCE: &str = "fetch";

#[derive(clap::Args)]
#[command(
    after_help = "A limit above the purpose's has no effect. Any answer of the site's, a 404 too, is exit status 0."
)]
pub struct Args {
    #[command(flatten)]
    request: request::Options,
    /// What the fetch is for, among the agent's `purposes` [default: reading the open web]
    #[arg(long, value_name = "NAME")]
    purpose: Option<String>,
    /// The piece of work that this belongs to, for the record
    #[arg(long, value_name = "ID")]
    workflow: Option<String>,
    /// Save the body as it is; - for standard output
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["raw", "start_index", "max_length"])]
    output: Option<PathBuf>,
    /// Leave HTML as it is
    #[arg(long)]
    raw: bool,
    /// Skip this many characters
    #[arg(long, value_name = "N", default_value_t = 0)]
    start_index: usize,
    /// Print at most this many characters
    #[arg(long, value_name = "N")]
    max_length: Option<NonZeroUsize>,
    /// Follow at most this many redirects
    #[arg(long, value_name = "N")]
    max_redirects: Option<usize>,
    /// The largest body, compressed or not
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_response: Option<u64>,
    /// The longest wait for a connection
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    connect_timeout: Option<Duration>,
    /// The longest silence
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    idle_timeout: Option<Duration>,
    /// The time for all of it
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// What to fetch
    url: String,
}

pub fn run(args: Args, common: &Common) -> Result<Status> {
    let Args { max_redirects, max_response, connect_timeout, idle_timeout, timeout, .. } = args;
    let (headers, body) = (args.request.headers()?, args.request.body()?);
    let is_head = args.request.method().trim().eq_ignore_ascii_case("HEAD");
    anyhow::ensure!(!is_head || args.output.is_none(), "a HEAD has no body for -o to save");
    let mut download = args.output.as_deref().map(Download::start).transpose()?;
    let mut save = download.as_mut().map(|download| |data: &[u8], length| download.write(data, length));
    let fetch = Fetch {
        url: args.url,
        method: args.request.method().into(),
        headers,
        body: body.unwrap_or_default().into(),
        purpose: args.purpose,
        workflow: args.workflow,
        limits: Lowered { max_redirects, max_response, connect_timeout, idle_timeout, timeout },
        is_raw: args.raw,
        output: save.as_mut().map(|save| save as _),
    };
    let runtime = server::runtime()?;
    let outcome = runtime.block_on(until_stopped(fetch, common));
    // A name that is still being looked up is not waited for.
    runtime.shutdown_background();

    let mut out = io::stdout().lock();
    let paging = Paging { start: args.start_index, length: args.max_length.map(usize::from) };
    match outcome? {
        Ok(fetched) => {
            let is_saved = download.map(|download| download.finish(&fetched)).transpose()?;
            if common.json {
                json_line(&mut out, &as_json(&fetched, paging))?
            } else if is_saved.is_none() {
                print(&mut out, &fetched, paging)?
            }
            Ok(Status::of(is_saved != Some(false)))
        }
        Err(denial) => {
            drop(download);
            if common.json {
                json_line(&mut out, &denial.to_json())?
            } else {
                explain(&denial)
            }
            Ok(Status::Bad)
        }
    }
}

/// A signal still leaves a sealed record, and no part of a file.
async fn until_stopped(fetch: Fetch<'_>, common: &Common) -> Result<Result<Fetched, Denial>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let local = Local::open(common, ENTRANCE)?;
    let outcome = tokio::select! {
        outcome = local.gate.fetch(&local.caller, fetch) => Ok(outcome),
        _ = terminate.recv() => Err(anyhow::anyhow!("the fetch was stopped")),
        _ = interrupt.recv() => Err(anyhow::anyhow!("the fetch was interrupted")),
    };
    local.close().and(outcome)
}

fn print(out: &mut impl Write, fetched: &Fetched, paging: Paging) -> io::Result<()> {
    let (page, next) = paging.cut(fetched.text.as_deref().unwrap_or_default());
    writeln!(out, "{}", fetched.framed(page))?;
    if fetched.text.is_none() {
        writeln!(out, "The body is {} bytes that are not text. Save it with -o FILE.", fetched.bytes)?;
    }
    next.map_or(Ok(()), |next| writeln!(out, "There is more. Go on with --start-index {next}."))
}

/// As over HTTP: the caller may be an agent, so the reason behind the message stays in the record.
fn explain(denial: &Denial) {
    notice(format_args!("{} {}", printable(&denial.message()), denial.reference()));
}
