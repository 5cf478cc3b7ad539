//! Long, crowded and disturbed runs. `docs/endurance.md` gives the method.

mod bystander;
mod faults;
mod ledger;
mod neighbours;
mod request;
mod rig;
mod traffic;
mod volume;
mod world;

use std::path::Path;
use std::time::{Duration, Instant};
use std::{process, thread};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use exeat_lab::{Lab, MIB};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::neighbours::Abuse;
use crate::usage;

/// For the gate, the load, the origins and Redis together.
const MEMORY_CAP: u64 = 4 << 30;
const SCENARIO_CAP: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// Run these endurance scenarios and nothing else, with commas between [default: all of them]
    #[arg(long, value_name = "NAMES", num_args = 0..=1, value_delimiter = ',')]
    endurance: Option<Vec<Scenario>>,
    /// Their size, as a share of the full one
    #[arg(long, default_value_t = 100, value_name = "PERCENT", value_parser = clap::value_parser!(u32).range(1..=100))]
    scale: u32,
    /// Chooses the moments of their faults
    #[arg(long, default_value_t = 1, value_name = "N")]
    seed: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scenario {
    Mixed,
    Streams,
    Slow,
    Uploads,
    Downloads,
    Scanning,
    Parsing,
    Denials,
    Hoarding,
    Disk,
    Kill,
    Reload,
    Resolver,
    Store,
    Origin,
    Clock,
}

/// What every scenario is given.
#[derive(Clone, Copy)]
struct Setting<'a> {
    lab: &'a Lab,
    exeat: &'a Path,
    /// The gate's, when it is to have only one.
    core: u32,
    options: &'a Options,
}

impl Setting<'_> {
    fn scaled(&self, full: usize) -> usize {
        (full * self.options.scale as usize).div_ceil(100)
    }
}

impl Options {
    pub fn is_chosen(&self) -> bool {
        self.endurance.is_some()
    }

    pub fn deadline(&self) -> Duration {
        SCENARIO_CAP * (self.scenarios().len() as u32 + 1)
    }

    fn scenarios(&self) -> &[Scenario] {
        self.endurance.as_deref().filter(|named| !named.is_empty()).unwrap_or(Scenario::value_variants())
    }
}

pub async fn run(lab: &Lab, exeat: &Path, core: u32, options: &Options) -> Result<()> {
    let most = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most })?;
    thread::spawn(cap_memory);
    let (setting, mut broken) = (Setting { lab, exeat: &exeat.canonicalize()?, core, options }, Vec::new());
    println!("| Scenario | Seconds | Figures |\n|---|--:|---|");
    for &scenario in options.scenarios() {
        let (name, start) =
            (scenario.to_possible_value().context("no name")?.get_name().to_owned(), Instant::now());
        let ended = tokio::time::timeout(SCENARIO_CAP, Box::pin(scenario.run(setting))).await;
        let figures = ended.context("out of time").flatten().unwrap_or_else(|error| {
            broken.push(name.clone());
            format!("**Broken:** {error:#}")
        });
        println!("| `{name}` | {:.0} | {figures} |", start.elapsed().as_secs_f64());
    }
    ensure!(broken.is_empty(), "broken: {}", broken.join(", "));
    Ok(())
}

impl Scenario {
    async fn run(self, setting: Setting<'_>) -> Result<String> {
        match self {
            Self::Mixed => volume::mixed(setting).await,
            Self::Streams => volume::streams(setting).await,
            Self::Slow => volume::slow(setting).await,
            Self::Uploads => volume::uploads(setting).await,
            Self::Downloads => volume::downloads(setting).await,
            Self::Scanning => neighbours::beside(setting, Abuse::Scanning).await,
            Self::Parsing => neighbours::beside(setting, Abuse::Parsing).await,
            Self::Denials => neighbours::beside(setting, Abuse::Denials).await,
            Self::Hoarding => neighbours::beside(setting, Abuse::Hoarding).await,
            Self::Disk => faults::disk(setting).await,
            Self::Kill => faults::kill(setting).await,
            Self::Reload => faults::reload(setting).await,
            Self::Resolver => faults::resolver(setting).await,
            Self::Store => faults::store(setting).await,
            Self::Origin => faults::origin(setting).await,
            Self::Clock => faults::clock(setting).await,
        }
    }
}

/// This is the lab's process 1, so the others end with it.
fn cap_memory() {
    while !usage::memory(process::id()).is_ok_and(|bytes| bytes > MEMORY_CAP) {
        thread::sleep(Duration::from_millis(500));
    }
    eprintln!("error: the run took over {} MiB", mebibytes(MEMORY_CAP));
    process::exit(1);
}

fn mebibytes(bytes: u64) -> u64 {
    bytes / MIB as u64
}

async fn pause(millis: u64) {
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

/// SplitMix64: the same number always gives the same, and its neighbour something unlike it.
fn scramble(number: u64) -> u64 {
    let mixed = number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}
