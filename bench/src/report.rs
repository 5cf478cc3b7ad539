//! The table, and the conditions under which it was measured.

use std::collections::HashMap;
use std::fs;

use anyhow::Result;
use clap::ValueEnum;
use exeat_lab::Lab;

use crate::Options;
use crate::proxy::Kind;
use crate::row::Row;

/// Each run's figure, or `None` where it failed.
#[derive(Default)]
pub struct Results(HashMap<(Row, Kind), Vec<Option<f64>>>);

impl Results {
    /// Also prints it, which shows progress and the spread behind each median.
    pub fn add(&mut self, row: Row, kind: Kind, figure: Result<f64>) {
        match &figure {
            Ok(figure) => eprintln!("{}: {kind:?} {figure:.1}", row.title()),
            Err(error) => eprintln!("{}: {kind:?} failed: {error:#}", row.title()),
        }
        self.0.entry((row, kind)).or_default().push(figure.ok());
    }

    pub fn complete(&self) -> bool {
        self.0.values().flatten().all(Option::is_some)
    }

    /// The median, or the word that stands in its place.
    fn figure(&self, row: Row, kind: Kind) -> Result<f64, &'static str> {
        let runs = self.0.get(&(row, kind)).ok_or("–")?;
        runs.iter().copied().collect::<Option<_>>().and_then(median).ok_or("failed")
    }

    /// How many times better `kind` is than Squid's better mode.
    pub fn ratio(&self, row: Row, kind: Kind) -> Option<f64> {
        let figure = self.figure(row, kind).ok()?;
        let squids = [Kind::SquidBump, Kind::SquidPeek].into_iter().flat_map(|squid| self.figure(row, squid));
        squids.map(|squid| row.advantage(figure, squid)).min_by(f64::total_cmp)
    }

    pub fn table(&self, rows: &[Row]) -> String {
        let head = "| Workload | exeat | Squid, bump | Squid, peek | nginx | mitmproxy | Ratio | Target |\n\
                    |---|--:|--:|--:|--:|--:|--:|---|\n";
        rows.iter().fold(head.to_owned(), |table, &row| table + &self.line(row))
    }

    fn line(&self, row: Row) -> String {
        let figures = Kind::value_variants().iter().map(|&kind| match self.figure(row, kind) {
            Ok(figure) => format!("{figure:.*}", usize::from(figure < 100.0)),
            Err(why) => why.to_owned(),
        });
        let ratio = self.ratio(row, Kind::Exeat);
        let target = match (row.target(), ratio) {
            (Some(target), Some(ratio)) => {
                format!("{target}×, {}", if ratio >= target { "met" } else { "missed" })
            }
            (Some(target), None) => format!("{target}×"),
            (None, _) => String::new(),
        };
        let ratio = ratio.map_or("–".to_owned(), |ratio| format!("{ratio:.2}×"));
        format!("| {} | {} | {ratio} | {target} |\n", row.title(), figures.collect::<Vec<_>>().join(" | "))
    }
}

pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    Some(values.get(values.len() / 2)?.midpoint(*values.get((values.len() - 1) / 2)?))
}

pub async fn conditions(lab: &Lab, options: &Options) -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model);
    let cores = processors.lines().filter(|line| line.starts_with("processor")).count();
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let mut peers = vec![
        ("Squid", lab.program("squid").arg("-v").await.success()),
        ("nginx", lab.program("nginx").arg("-v").await.stderr),
    ];
    if options.proxies.contains(&Kind::Mitmproxy) {
        peers.push(("mitmproxy", lab.program(options.mitmdump()?).arg("--version").await.success()));
    }
    let versions = peers.iter().map(|(name, banner)| {
        let version = banner.split([' ', '/', '\n']).find(|word| word.starts_with(char::is_numeric));
        format!("{name} {}", version.unwrap_or_default())
    });
    let (kernel, versions) = (kernel.trim(), versions.collect::<Vec<_>>().join(", "));
    let Options { runs, seconds, .. } = options;
    Ok(format!(
        "{model}, {cores} cores, Linux {kernel}, {versions}. Runs for each median: {runs}, of {seconds:?} each."
    ))
}
