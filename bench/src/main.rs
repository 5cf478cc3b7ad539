//! Measures exeat beside Squid in a sealed network. `bench/run` builds and starts it, and
//! `docs/speed.md` gives the method.

#![allow(clippy::disallowed_methods, reason = "the load generator dials the lab's own servers")]

mod bindings;
mod commands;
mod console;
mod content;
mod daemon;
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
mod usage;

use std::path::PathBuf;
use std::process::{self, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use exeat_lab::Lab;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::origin::Origin;
use crate::proxy::{Kind, Proxy};
use crate::report::Results;
use crate::row::Row;

/// The command's own, since the scanner is timed in this process.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What one run may take beyond its measured time: starting, warming up, a last download.
const SLACK: Duration = Duration::from_secs(60);
/// Squid holds two descriptors for each idle connection.
const DESCRIPTORS: u64 = 16384;

/// Measures exeat beside Squid and prints a Markdown table.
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
    #[arg(long, value_delimiter = ',', default_value = "exeat,squid-bump,squid-peek")]
    proxies: Vec<Kind>,
    /// Runs to take the median of
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=99))]
    runs: u32,
    /// Measured time of one run
    #[arg(long, default_value = "1.5", value_parser = seconds)]
    seconds: Duration,
    /// Profile the proxy into this file with `perf`; the last run's is kept
    #[arg(long, value_name = "FILE")]
    perf: Option<PathBuf>,
    /// Measure this binary, and build none
    #[arg(long, value_name = "FILE")]
    exeat: PathBuf,
    /// The core of the proxy
    #[arg(long, default_value_t = 1, value_name = "N")]
    proxy_core: u32,
    /// The core of the load generator and the origin
    #[arg(long, default_value_t = 0, value_name = "N")]
    load_core: u32,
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
    exeat_lab::sealed_main((options.seconds + SLACK) * (runs + 8), async |lab| {
        if let Err(error) = bench(lab, &options).await {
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
            Table::Commands => commands::table(lab, exeat, corpus).await?,
            Table::Record => record::table(lab, exeat)?,
            Table::Store => {
                prepare(lab, options).await?;
                store::table(lab, &Origin::start(lab, &[]).await?, options).await?
            }
            Table::Proxy => {
                compare(lab, options).await?;
                continue;
            }
        };
        println!("{text}");
    }
    Ok(())
}

/// Prints the proxy table, even if some of its runs fail.
async fn compare(lab: &Lab, options: &Options) -> Result<()> {
    prepare(lab, options).await?;
    let origin = Origin::start(lab, &options.rows).await?;
    let mut results = Results::default();
    for &row in &options.rows {
        // Proxies take turns, so that a noisy moment does not fall on one of them alone.
        for &kind in (0..options.runs).flat_map(|_| &options.proxies) {
            let run = async {
                let proxy = Proxy::start(lab, kind, options).await?;
                measure::run(row, &proxy, &origin, options).await
            };
            let figure = tokio::time::timeout(options.seconds + SLACK, run).await;
            results.add(row, kind, figure.context("out of time").flatten());
        }
    }
    println!("{}", results.table(&options.rows));
    println!("{}", report::conditions(lab, options).await?);
    ensure!(results.complete(), "some runs failed");
    Ok(())
}

/// Sets what every program started from here inherits.
async fn prepare(lab: &Lab, options: &Options) -> Result<()> {
    let (core, pid) = (options.load_core.to_string(), process::id().to_string());
    lab.program("taskset").args(["--all-tasks", "--cpu-list", "--pid", &core, &pid]).await.success();

    let limit = Rlimit { current: Some(DESCRIPTORS), ..getrlimit(Resource::Nofile) };
    setrlimit(Resource::Nofile, limit).with_context(|| format!("cannot open {DESCRIPTORS} files"))?;

    // Squid's shared memory has fixed names, which a Squid outside the lab would use too.
    lab.program("mount").args(["--no-mtab", "--types", "tmpfs", "tmpfs", "/dev/shm"]).await.success();
    Ok(())
}
