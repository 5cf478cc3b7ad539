//! `exeat scan`.

mod inputs;
mod sarif;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use exeat_inspect::{Class, Located, Scanner, TextScanner};
use serde_json::json;

use super::Status;
use crate::findings::Shown;
use crate::places::Common;
use crate::terminal::{json_line, notice, printable};

#[derive(clap::Args)]
pub struct Classes {
    /// Of secret, canary, internal, pii and injection, with commas between [default: the first four]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    classes: Vec<Class>,
}

impl Classes {
    pub fn scanner(self, common: &Common) -> Result<TextScanner> {
        let policy = common.policy()?;
        Ok(TextScanner::new(common.scanner(&policy)?, policy.inspect.excused.clone(), self.classes))
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    classes: Classes,
    /// Print one SARIF 2.1.0 document
    #[arg(long, conflicts_with = "json")]
    sarif: bool,
    /// Also read what .gitignore and .ignore name; only .exeatignore then counts
    #[arg(long)]
    no_gitignore: bool,
    /// List the built-in rules, and scan nothing
    #[arg(long, conflicts_with_all = ["paths", "sarif"])]
    rules: bool,
    /// Files and folders; - or none for standard input
    paths: Vec<PathBuf>,
}

pub fn run(args: Args, common: &Common) -> Result<Status> {
    let mut out = BufWriter::new(io::stdout().lock());
    if args.rules {
        return list_rules(&mut out, common.json);
    }
    ensure!(
        !args.paths.is_empty() || !io::stdin().is_terminal(),
        "name a file or a folder, or pipe the text in"
    );
    let paths = if args.paths.is_empty() { vec![inputs::STANDARD.into()] } else { args.paths };
    let report = inputs::scan(&args.classes.scanner(common)?, &paths, !args.no_gitignore);

    if args.sarif {
        json_line(&mut out, &sarif::document(&report))?;
    } else if common.json {
        report.findings.iter().try_for_each(|finding| json_line(&mut out, finding))?;
    } else {
        report.findings.iter().try_for_each(|finding| writeln!(out, "{}", printable(&readable(finding))))?;
    }
    out.flush()?;
    report.unread.iter().chain(&report.failures).for_each(|problem| notice(printable(problem)));
    if !common.json && !args.sarif {
        let count = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        notice(format_args!(
            "{} in {}",
            count(report.findings.len(), "finding"),
            count(report.files, "file")
        ));
    }
    ensure!(report.failures.is_empty(), "not everything could be read");
    Ok(Status::of(report.findings.is_empty() && report.unread.is_empty()))
}

fn readable(Shown { path, located, fingerprint }: &Shown) -> String {
    let (path, Located { line, class, rule, file, .. }) = (path.as_deref().unwrap_or_default(), located);
    let inside = file.as_ref().map(|file| format!(" in {file}")).unwrap_or_default();
    format!("{path}:{line}: {} ({rule}){inside}  {fingerprint}", class.as_str())
}

fn list_rules(out: &mut impl Write, json: bool) -> Result<Status> {
    let mut rules: Vec<_> = Scanner::rules().collect();
    rules.sort();
    rules.dedup();
    for rule in rules {
        match json {
            true => json_line(out, &json!({"class": rule.class, "rule": rule.name})),
            false => writeln!(out, "{:<9} {}", rule.class.as_str(), rule.name),
        }?;
    }
    Ok(out.flush().map(|()| Status::Good)?)
}
