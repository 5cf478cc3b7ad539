//! The table, and the conditions under which it was measured.

use std::collections::HashMap;
use std::fs;

use anyhow::Result;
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

    pub fn table(&self, rows: &[Row]) -> String {
        let head = "| Workload | exeat | Squid, bump | Squid, peek | Ratio | Target |\n\
                    |---|--:|--:|--:|--:|---|\n";
        rows.iter().fold(head.to_owned(), |table, &row| table + &self.line(row))
    }

    fn line(&self, row: Row) -> String {
        let [exeat, bump, peek] = [Kind::Exeat, Kind::SquidBump, Kind::SquidPeek].map(|kind| {
            let runs = self.0.get(&(row, kind)).ok_or("–")?;
            runs.iter().copied().collect::<Option<_>>().and_then(median).ok_or("failed")
        });
        // The smaller advantage is the one over Squid's better mode.
        let ratios =
            [bump, peek].into_iter().filter_map(|squid| Some(row.advantage(exeat.ok()?, squid.ok()?)));
        let (ratio, verdict) = match ratios.min_by(f64::total_cmp) {
            Some(ratio) => (format!("{ratio:.2}×"), if ratio >= row.target() { ", met" } else { ", missed" }),
            None => ("–".to_owned(), ""),
        };
        let [exeat, bump, peek] = [exeat, bump, peek].map(|figure| match figure {
            Ok(figure) => format!("{figure:.*}", usize::from(figure < 100.0)),
            Err(why) => why.to_owned(),
        });
        format!("| {} | {exeat} | {bump} | {peek} | {ratio} | {}×{verdict} |\n", row.title(), row.target())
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
    let squid = lab.program("squid").arg("-v").await.success();
    let squid = squid.lines().next().and_then(|line| line.rsplit(' ').next()).unwrap_or_default();
    let Options { runs, seconds, .. } = options;
    Ok(format!(
        "{model}, {cores} cores, Linux {}, Squid {squid}. Runs for each median: {runs}, of {seconds:?} each.",
        kernel.trim()
    ))
}
