//! The proxy table: which proxy runs which row, and how often.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use exeat_lab::Lab;

use crate::load::Load;
use crate::origin::Origin;
use crate::proxy::{Kind, Proxy};
use crate::report::{self, Results};
use crate::row::{Exchange, Row};
use crate::uploads::Bodies;
use crate::{Options, SLACK, measure};

/// A smaller difference between two figures is noise.
const TIE: f64 = 1.2;

/// Prints the table even if some runs fail.
pub async fn print_table(lab: &Lab, options: &Options) -> Result<()> {
    let (mut results, start) = (Results::default(), Instant::now());
    for &row in &options.rows {
        run_row(lab, row, options, &mut results).await?;
    }
    eprintln!("The proxy table took {} s.", start.elapsed().as_secs());
    println!("{}", results.table(&options.rows));
    println!("{}", report::conditions(lab, options).await?);
    ensure!(results.complete(), "some runs failed");
    Ok(())
}

async fn run_row(lab: &Lab, row: Row, options: &Options, results: &mut Results) -> Result<()> {
    let workload = row.workload();
    let mut origin = Origin::start(lab, workload, &options.corpus).await?;
    let bodies = match workload.exchange {
        Exchange::Post(upload) => Some(Arc::new(Bodies::new(upload, lab, &options.corpus).await?)),
        _ => None,
    };
    let mut kinds: Vec<_> = options.proxies.iter().copied().filter(|&kind| row.suits(kind)).collect();
    for round in 0..options.runs {
        if round == 1 {
            kinds.retain(|&kind| decides_ratio(row, kind, results));
        }
        // Proxies take turns, so that a noisy moment does not fall on one of them alone.
        for &kind in &kinds {
            let run = async {
                let proxy = Proxy::start(lab, kind, workload, &origin, options).await?;
                let load = Load::new(workload, &proxy, &origin, bodies.clone())?;
                measure::run(load, &proxy, &origin, options).await
            };
            let figure = tokio::time::timeout(options.seconds + SLACK, run).await;
            results.add(row, kind, figure.context("out of time").flatten());
        }
    }
    if let Some(server) = &mut origin.streams {
        server.origin.stop().await;
    }
    Ok(())
}

/// Only these run more than once. Where there is a target, Squid keeps both modes unless one is clearly worse.
fn decides_ratio(row: Row, kind: Kind, results: &Results) -> bool {
    let margin = if row.target().is_some() { TIE } else { 1.0 };
    let is_in_the_running = || results.ratio(row, kind).is_some_and(|ratio| ratio * margin >= 1.0);
    // Squid takes some ten seconds to reach 1,000 hosts.
    kind == Kind::Exeat || kind.is_squid() && row != Row::Hosts && is_in_the_running()
}
