//! `exeat check`.

use std::io::{self, BufWriter, Write};
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use exeat_gate::Checker;
use exeat_policy::Action;
use serde_json::Value;

use super::cases::{Answer, Case};
use super::serve::{DEFAULT_ADMIN, DEFAULT_LISTEN};
use super::{Status, request};
use crate::places::Common;
use crate::terminal::{json_line, printable};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    request: request::Options,
    /// What DNS is taken to answer [default: an address that the destination allows]
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',')]
    resolves_to: Option<Vec<IpAddr>>,
    /// A claim of the session, for rules to read; may be repeated
    #[arg(long = "claim", value_name = "K=V", value_parser = super::session::claim)]
    claims: Vec<(String, String)>,
    /// A file of requests and expectations, one JSON object a line; - for standard input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "method", "headers", "body", "resolves_to", "claims"])]
    cases: Option<PathBuf>,
    #[arg(required_unless_present = "cases")]
    url: Option<String>,
}

pub fn run(args: Args, common: &Common) -> Result<Status> {
    let policy = common.policy()?;
    let agent = policy.choose_agent(common.agent.as_deref()).map_err(anyhow::Error::msg)?;
    let checker = Checker {
        policy: &policy,
        agent,
        scanner: common.scanner(&policy)?,
        listeners: &[DEFAULT_LISTEN, DEFAULT_ADMIN],
    };
    let mut out = BufWriter::new(io::stdout().lock());
    let status = match &args.cases {
        Some(path) => many(&mut out, path, &checker, common.json)?,
        None => {
            let answer = from_flags(args)?.decide(&checker)?;
            if common.json { json_line(&mut out, &answer) } else { explain(&mut out, "", &answer) }?;
            Status::of(answer.action < Action::Hold)
        }
    };
    out.flush()?;
    Ok(status)
}

fn from_flags(args: Args) -> Result<Case> {
    Ok(Case {
        method: Some(args.request.method().into()),
        url: args.url.unwrap_or_default(),
        headers: args.request.headers_as_curl_sends()?,
        body_base64: args.request.body()?.map(|bytes| BASE64_STANDARD.encode(bytes)),
        resolves_to: args.resolves_to,
        claims: Some(args.claims.into_iter().collect()),
        ..Case::default()
    })
}

fn many(out: &mut impl Write, path: &Path, checker: &Checker<'_>, json: bool) -> Result<Status> {
    let bytes = request::read(path)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "{} is not UTF-8 text; save it as UTF-8", path.display());
    let (mut cases, mut unmet) = (0, 0);
    for (line, number) in text.lines().zip(1u64..).filter(|(line, _)| !line.trim().is_empty()) {
        let answer = parse(line).and_then(|case| case.decide(checker));
        let answer = answer.with_context(|| format!("{}:{number}", path.display()))?;
        cases += 1;
        unmet += u64::from(answer.expected.is_some());
        let label = match &answer.id {
            Some(Value::String(id)) => id.clone(),
            Some(other) => other.to_string(),
            None => format!("line {number}"),
        };
        if json {
            json_line(out, &answer)
        } else {
            explain(out, &format!("{}: ", printable(&label)), &answer)
        }?;
    }
    // A policy test that tests nothing has gone wrong somewhere.
    ensure!(cases > 0, "{} holds no cases", path.display());
    if !json {
        writeln!(out, "{cases} case{}, {unmet} not as expected", if cases == 1 { "" } else { "s" })?;
    }
    Ok(Status::of(unmet == 0))
}

fn parse(line: &str) -> Result<Case> {
    ensure!(line.trim_start().starts_with('{'), "each line must be one whole JSON object");
    // The parser counts lines from this one.
    serde_json::from_str(line)
        .map_err(|error| anyhow!(printable(&error.to_string().replace(" at line 1 column", " at column"))))
}

fn explain(out: &mut impl Write, label: &str, answer: &Answer) -> io::Result<()> {
    let category = answer.category.map(|category| format!(" ({})", category.as_str())).unwrap_or_default();
    writeln!(out, "{label}{}{category}: {}", answer.action.as_str(), printable(&answer.reason))?;
    for found in &answer.findings {
        writeln!(out, "  {}", printable(&found.to_string()))?;
    }
    for shadow in &answer.shadow {
        writeln!(out, "  {}", printable(&shadow.to_string()))?;
    }
    if let Some(expected) = &answer.expected {
        writeln!(out, "  EXPECTED: {expected}")?;
    }
    // Among many cases, a denial that was wanted needs no advice.
    match &answer.fix {
        Some(fix) if label.is_empty() || answer.expected.is_some() => {
            writeln!(out, "  to allow it: {}", printable(fix))
        }
        _ => Ok(()),
    }
}
