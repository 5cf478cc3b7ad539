//! Measures exeat beside other proxies in a sealed network. `bench/run` builds and starts it, and
//! `docs/speed.md` gives the method.

#![allow(clippy::disallowed_methods, reason = "the load generator dials the lab's own servers")]

mod bindings;
mod commands;
mod compare;
mod console;
mod content;
mod daemon;
mod endpoints;
mod endurance;
mod fetching;
mod load;
mod measure;
mod models;
mod origin;
mod proxy;
mod record;
mod report;
mod row;
mod sanitizing;
mod scanning;
mod store;
mod streams;
mod uploads;
mod usage;

use std::fs;
use std::path::PathBuf;
use std::process::{self, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use exeat_lab::Lab;
use rustix::io::Errno;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CpuSet, sched_setaffinity};

use crate::proxy::Kind;
use crate::row::Row;

/// The command's own, since the scanner is timed in this process.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What one run may take beyond its measured time: starting, warming up, a last download.
const SLACK: Duration = Duration::from_secs(120);
/// Squid holds two descriptors for each idle connection.
const DESCRIPTORS: u64 = 16384;

/// Measures exeat beside other proxies, and on its own, and prints Markdown tables.
#[derive(Parser)]
#[command(bin_name = "bench/run")]
struct Options {
    /// Tables, with commas between [default: all but bindings; with --rows, only proxy]
    #[arg(long, value_delimiter = ',')]
    tables: Vec<Table>,
    /// The proxy table's workloads, with commas between [default: all]
    #[arg(long, value_delimiter = ',')]
    rows: Vec<Row>,
    /// Where the Python and Node packages are installed
    #[arg(long, value_name = "DIR", hide = true)]
    packages: Option<PathBuf>,
    /// HTML and PDF files to fetch, with commas between
    #[arg(long, value_name = "FILES", value_delimiter = ',')]
    pages: Vec<PathBuf>,
    /// A folder with 50 MB of source or more, to scan
    #[arg(long, value_name = "DIR")]
    corpus: PathBuf,
    /// Proxies, with commas between
    #[arg(long, value_delimiter = ',', default_value = "exeat,squid-bump,squid-peek,nginx,mitmproxy")]
    proxies: Vec<Kind>,
    /// Runs to take the median of
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=99))]
    runs: u32,
    /// Measured time of one run
    #[arg(long, default_value = "1", value_parser = seconds)]
    seconds: Duration,
    /// Profile the proxy into this file with `perf`; the last run's is kept
    #[arg(long, value_name = "FILE")]
    perf: Option<PathBuf>,
    /// Measure this binary, and build none
    #[arg(long, value_name = "FILE")]
    exeat: PathBuf,
    /// mitmproxy's program [default: a pinned one, installed under target/]
    #[arg(long, value_name = "FILE")]
    mitmdump: Option<PathBuf>,
    /// The core of the proxy
    #[arg(long, default_value_t = 1, value_name = "N")]
    proxy_core: u32,
    /// The core of the load generator and the origin
    #[arg(long, default_value_t = 0, value_name = "N")]
    load_core: u8,
    /// The other core of a gate that has two [default: the load's]
    #[arg(long, value_name = "N")]
    second_core: Option<u8>,
    #[command(flatten)]
    endurance: endurance::Options,
}

impl Options {
    fn mitmdump(&self) -> Result<PathBuf> {
        let file = self.mitmdump.as_ref().context("mitmproxy needs --mitmdump")?;
        file.canonicalize().with_context(|| file.display().to_string())
    }
}

/// In the order in which they run: those from `Store` on pin this process to a core.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
enum Table {
    /// The scanner alone
    Scanning,
    /// The markdown sanitizer alone
    Sanitizing,
    /// The Python and Node packages, which are built and installed for it
    Bindings,
    /// The broker, through each entrance
    Fetching,
    /// Streamed tokens and a long conversation
    Models,
    /// One call to each endpoint
    Endpoints,
    /// Whole commands
    Commands,
    /// Reading a record of a million events
    Record,
    /// The cost of a shared store
    Store,
    /// exeat beside other proxies
    Proxy,
}

impl Table {
    fn is_default(self) -> bool {
        self != Self::Bindings
    }
}

fn seconds(text: &str) -> Result<Duration> {
    let seconds: f64 = text.parse()?;
    ensure!((0.1..=120.0).contains(&seconds), "give 0.1 to 120");
    Ok(Duration::from_secs_f64(seconds))
}

fn main() -> ExitCode {
    let mut options = Options::parse();
    if options.endurance.is_chosen() {
        return sealed(options.endurance.deadline(), async |lab| {
            endurance::run(lab, &options.exeat, options.proxy_core, &options.endurance).await
        });
    }
    if !options.rows.is_empty() {
        options.tables.push(Table::Proxy);
    } else if options.tables.is_empty() {
        options.tables.extend(Table::value_variants().iter().filter(|table| table.is_default()));
    }
    options.tables.sort();
    options.tables.dedup();
    if options.rows.is_empty() {
        options.rows = Row::value_variants().to_vec();
    }
    let runs = options.runs * (options.rows.len() * options.proxies.len() + 4) as u32;
    sealed((options.seconds + SLACK) * (runs + 8), async |lab| bench(lab, &options).await)
}

fn sealed(deadline: Duration, work: impl AsyncFnOnce(&Lab) -> Result<()>) -> ExitCode {
    exeat_lab::sealed_main(deadline, async |lab| {
        if let Err(error) = work(lab).await {
            eprintln!("error: {error:#}");
            process::exit(1);
        }
    })
}

async fn bench(lab: &Lab, options: &Options) -> Result<()> {
    let Options { exeat, corpus, .. } = options;
    for table in &options.tables {
        let text = match table {
            Table::Scanning => scanning::table(corpus)?,
            Table::Sanitizing => sanitizing::table(corpus)?,
            Table::Bindings => {
                let packages = options.packages.as_ref().context("the bindings table needs --packages")?;
                bindings::table(lab, packages, corpus).await?
            }
            Table::Fetching => fetching::table(lab, exeat, &options.pages).await?,
            Table::Models => models::tables(lab, exeat).await?,
            Table::Endpoints => endpoints::table(lab, exeat, corpus).await?,
            Table::Commands => commands::table(lab, exeat, corpus).await?,
            Table::Record => record::table(lab, exeat)?,
            Table::Store => {
                prepare(lab, options).await?;
                store::table(lab, options).await?
            }
            Table::Proxy => {
                prepare(lab, options).await?;
                compare::print_table(lab, options).await?;
                continue;
            }
        };
        println!("{text}");
    }
    Ok(())
}

/// Sets what every program started from here inherits.
async fn prepare(lab: &Lab, options: &Options) -> Result<()> {
    let mut core = CpuSet::new();
    core.set(options.load_core.into());
    for thread in fs::read_dir("/proc/self/task")? {
        match sched_setaffinity(Pid::from_raw(thread?.file_name().to_string_lossy().parse()?), &core) {
            // It has ended since it was listed.
            Err(Errno::SRCH) => {}
            other => other.context("cannot use the core of --load-core")?,
        }
    }

    let limit = Rlimit { current: Some(DESCRIPTORS), ..getrlimit(Resource::Nofile) };
    setrlimit(Resource::Nofile, limit).with_context(|| format!("cannot open {DESCRIPTORS} files"))?;

    // Squid's shared memory has fixed names, which a Squid outside the lab would use too.
    lab.program("mount").args(["--no-mtab", "--types", "tmpfs", "tmpfs", "/dev/shm"]).await.success();
    Ok(())
}
