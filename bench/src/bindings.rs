//! The Python and Node packages, as installed, beside the Rust library.

use std::fmt::Write;
use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use exeat_lab::Lab;
use serde_json::Value;

use crate::report::median;
use crate::scanning;

const LARGE: usize = 10_000_000;
const ROUNDS: usize = 3;
const LINE: &str =
    "The order for ada@lovelace.org left on Monday. See [the note](https://shop.example/n/7) for the rest";

type Call = fn(&str);
const CALLS: [(&str, Call); 3] = [
    ("scan", |text| drop(black_box(exeat::scan(text)))),
    ("redact", |text| drop(black_box(exeat::redact(text)))),
    ("sanitize", |text| drop(black_box(exeat::sanitize(text)))),
];

/// `packages` is what `bench/bindings/install` made.
pub async fn table(lab: &Lab, packages: &Path, corpus: &Path) -> Result<String> {
    let source = String::from_utf8_lossy(&scanning::source(corpus, LARGE)?).into_owned();
    let ascii = source.replace(|c: char| !c.is_ascii(), "?");
    let (scripts, file) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("bindings"), lab.folder().join("text"));
    let mut table = "| Call | Rust | Python | Node | Target |\n|---|--:|--:|--:|---|\n".to_owned();
    for (title, text) in [("100 bytes", LINE), ("10 MB of ASCII", &ascii), ("10 MB, not all ASCII", &source)]
    {
        fs::write(&file, text)?;
        // They take turns, so that a noisy moment does not fall on one of them alone.
        let mut rounds: [Vec<Value>; 3] = Default::default();
        let [rust, python, node] = &mut rounds;
        for _ in 0..ROUNDS {
            rust.push(CALLS.into_iter().map(|(name, call)| (name, nanoseconds(call, text))).collect());
            let run = |program: &Path, script| {
                lab.program(program).arg(scripts.join(script)).arg(&file).dir(packages)
            };
            python.push(run(&packages.join("venv/bin/python"), "time.py").await.success().parse()?);
            node.push(run(&packages.join("node"), "time.mjs").await.success().parse()?);
        }
        for (name, _) in CALLS {
            let of = |rounds: &Vec<Value>| {
                median(rounds.iter().filter_map(|round| round.get(name)?.as_f64()).collect())
                    .context("no runs")
            };
            let [rust, python, node] = rounds.each_ref().map(of);
            writeln!(table, "| `{name}`, {title} | {} |", cells(text.len(), rust?, [python?, node?]))?;
        }
    }
    Ok(table)
}

fn cells(bytes: usize, rust: f64, bindings: [f64; 2]) -> String {
    if bytes == LINE.len() {
        let [python, node] = bindings.map(|time| time / 1e3);
        return format!("{:.1} µs | {python:.1} µs | {node:.1} µs | 10 µs", rust / 1e3);
    }
    let [python, node] = bindings.map(|time| 100.0 * rust / time);
    format!("{:.0} ms | {python:.0}% | {node:.0}% | 80%", rust / 1e6)
}

/// The median call, as the scripts take it.
fn nanoseconds(call: Call, text: &str) -> Option<f64> {
    let (mut times, start) = (Vec::new(), Instant::now());
    while times.len() < 5 || start.elapsed() < Duration::from_millis(500) {
        let before = Instant::now();
        call(black_box(text));
        times.push(before.elapsed().as_secs_f64() * 1e9);
    }
    median(times)
}
