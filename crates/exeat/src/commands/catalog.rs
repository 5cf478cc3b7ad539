//! `exeat catalog`.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};
use exeat_policy::Names;
use exeat_policy::catalog::{self, Entry};
use serde_json::{Value, json};

use super::Status;
use crate::places::Common;
use crate::terminal::json_line;

#[derive(clap::Args)]
pub struct Args {
    /// Show this entry in full
    name: Option<String>,
}

pub fn run(args: &Args, common: &Common) -> Result<Status> {
    let entries = match &args.name {
        Some(name) => vec![
            catalog::entry(name)
                .with_context(|| format!("`{name}` is not in the catalog; `exeat catalog` lists what is"))?,
        ],
        None => catalog::entries().collect(),
    };
    let mut out = io::stdout().lock();
    if !common.json && args.name.is_none() {
        writeln!(out, "{:<16} {:<38} HOSTS", "NAME", "KEY FROM")?;
    }
    for entry in &entries {
        if common.json {
            json_line(&mut out, &as_json(entry))?;
        } else if args.name.is_some() {
            in_full(&mut out, entry)?;
        } else {
            writeln!(
                out,
                "{:<16} {:<38} {}",
                entry.name,
                variables(entry).join(", "),
                hosts(entry).join(", ")
            )?;
        }
    }
    Ok(Status::Good)
}

fn variables(entry: &Entry) -> &[String] {
    entry.key.as_ref().map_or(&[], |key| &key.env)
}

fn placeholder(entry: &Entry) -> Option<String> {
    entry.key.as_ref().map(|key| catalog::placeholder(&key.prefix, key.length))
}

fn hosts(entry: &Entry) -> Vec<&str> {
    let mut hosts: Vec<_> = entry.endpoints.iter().map(|endpoint| endpoint.host.as_str()).collect();
    hosts.sort_unstable();
    hosts.dedup();
    hosts
}

fn texts(items: &[impl Display]) -> Vec<String> {
    items.iter().map(ToString::to_string).collect()
}

fn lists(endpoint: &catalog::EntryEndpoint) -> [(&'static str, Vec<String>); 12] {
    let uploads = endpoint
        .uploads
        .iter()
        .map(|upload| format!("to {}, when invited by {}", texts(&upload.hosts).join(", "), upload.after));
    let hosted = endpoint.hosted.iter().flat_map(|(grant, operations)| {
        operations.iter().map(move |operation| format!("{operation}, if granted {grant}"))
    });
    [
        ("paths", texts(&endpoint.paths)),
        ("slots", texts(&endpoint.slots)),
        ("reads", texts(&endpoint.reads)),
        ("graphql", texts(&endpoint.graphql)),
        ("writes", texts(&endpoint.writes)),
        ("irreversible", texts(&endpoint.irreversible)),
        ("closed", texts(&endpoint.closed)),
        ("hosted", hosted.collect()),
        ("root_fields", named(&endpoint.root_fields)),
        ("arguments", named(&endpoint.arguments)),
        ("embeds", texts(&endpoint.embeds.operations)),
        ("uploads", uploads.collect()),
    ]
}

fn named(Names { closed, irreversible, hosted }: &Names) -> Vec<String> {
    let hosted = hosted.iter().map(|(grant, names)| (format!("if granted {grant}"), names));
    let all = [("closed".into(), closed), ("irreversible".into(), irreversible)].into_iter().chain(hosted);
    all.flat_map(|(word, names)| names.iter().map(move |name| format!("{name}, {word}"))).collect()
}

fn as_json(entry: &Entry) -> Value {
    let endpoints = entry.endpoints.iter().map(|endpoint| {
        let facts = [("host", json!(endpoint.host)), ("read_only", json!(endpoint.read_only))];
        facts.into_iter().chain(lists(endpoint).map(|(name, list)| (name, json!(list)))).collect::<Value>()
    });
    json!({
        "name": entry.name, "title": entry.title, "note": entry.note, "docs": entry.docs,
        "hosts": hosts(entry), "needs_tenant": entry.needs_tenant(), "env": variables(entry),
        "placeholder": placeholder(entry), "redirects": entry.redirects,
        "link_previews": texts(&entry.link_previews), "endpoints": endpoints.collect::<Value>(),
    })
}

fn in_full(out: &mut impl Write, entry: &Entry) -> io::Result<()> {
    fn list(out: &mut impl Write, heading: &str, items: &[String]) -> io::Result<()> {
        let headings = std::iter::once(heading).chain(std::iter::repeat(""));
        headings.zip(items).try_for_each(|(heading, item)| writeln!(out, "  {heading:<13} {item}"))
    }

    writeln!(out, "{}", entry.title)?;
    list(out, "note", entry.note.as_slice())?;
    list(out, "key from", variables(entry))?;
    list(out, "placeholder", placeholder(entry).as_slice())?;
    list(out, "redirects to", &entry.redirects)?;
    list(out, "link previews", &texts(&entry.link_previews))?;
    for endpoint in &entry.endpoints {
        let remark = match endpoint.batch {
            Some(_) => " (a batch: each request in it is decided as if alone)",
            None if endpoint.read_only => " (reads only)",
            None => "",
        };
        writeln!(out, "\n{}{remark}", endpoint.host)?;
        lists(endpoint).iter().try_for_each(|(heading, items)| list(out, heading, items))?;
    }
    Ok(())
}
