//! `exeat sanitize`.

use std::io::{self, BufRead, Write};

use anyhow::{Context, Result};
use encoding_rs::UTF_8;
use exeat_gate::Checker;
use exeat_markdown::{Removal, Sanitizer};
use serde_json::{Value, json};

use super::Status;
use crate::places::Common;
use crate::terminal::json_line;

pub fn run(common: &Common) -> Result<Status> {
    let policy = common.policy()?;
    let agent = policy.choose_agent(common.agent.as_deref()).map_err(anyhow::Error::msg)?;
    let urls =
        Checker { policy: &policy, agent, scanner: common.scanner(&policy)?, listeners: &[] }.urls(true);
    let (mut input, mut out) = (io::BufReader::with_capacity(64 << 10, io::stdin()), io::stdout().lock());
    // It goes by a byte-order mark, as Windows PowerShell saves in UTF-16.
    let (mut decoder, mut sanitizer) = (UTF_8.new_decoder(), Sanitizer::default());
    let (mut clean, mut removals) = (String::new(), Vec::new());
    loop {
        let piece = input.fill_buf().context("standard input cannot be read")?;
        let length = piece.len();
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(length).unwrap_or(0));
        let _ = decoder.decode_to_string(piece, &mut text, length == 0);
        sanitizer.push(&text, &urls, &mut clean);
        input.consume(length);
        if length == 0 {
            sanitizer.end_part(&urls, &mut clean);
        }
        removals.append(&mut sanitizer.take_removals());
        if !common.json {
            out.write_all(clean.as_bytes()).and_then(|()| out.flush())?;
            clean.clear();
            removals.clear();
        }
        if length == 0 {
            break;
        }
    }
    if common.json {
        json_line(&mut out, &shown(&clean, &removals))?;
    }
    Ok(out.flush().map(|()| Status::Good)?)
}

/// As `--json` and `/v1/sanitize` give it.
pub fn shown(text: &str, removals: &[Removal]) -> Value {
    let removals = removals.iter().map(|Removal { kind, url }| json!({"kind": kind.as_str(), "url": url}));
    json!({"text": text, "removals": removals.collect::<Value>()})
}
