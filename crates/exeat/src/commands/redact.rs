//! `exeat redact`.

use std::io::{self, Read, Write};

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use rustix::fs::{fstat, tell};
use serde_json::json;

use super::Status;
use super::scan::Classes;
use crate::findings::shown;
use crate::places::Common;
use crate::terminal::{json_line, notice};

/// Nothing is printed until all of it is known to be clean, so it is held whole.
const MAX_BYTES: u64 = 1 << 30;

fn input() -> Result<Vec<u8>> {
    const TOO_LARGE: &str = "the input is larger than 1 GiB; split it";
    let (stdin, mut text) = (io::stdin(), Vec::new());
    // A file says how long it is.
    let left = fstat(&stdin).and_then(|file| Ok((file.st_size as u64).saturating_sub(tell(&stdin)?)));
    ensure!(left.unwrap_or(0) <= MAX_BYTES, TOO_LARGE);
    stdin.take(MAX_BYTES + 1).read_to_end(&mut text).context("standard input cannot be read")?;
    ensure!(text.len() as u64 <= MAX_BYTES, TOO_LARGE);
    Ok(text)
}

pub fn run(classes: Classes, common: &Common) -> Result<Status> {
    let (scanner, mut text) = (classes.scanner(common)?, input()?);
    // Windows PowerShell saves as UTF-16. Other bytes stay as they are.
    if Encoding::for_bom(&text).is_some_and(|(encoding, _)| encoding != UTF_8) {
        text = UTF_8.decode(&text).0.into_owned().into_bytes();
    }
    let findings = scanner.scan(&text);
    let clean = match scanner.redact(&text, findings.clone()) {
        Ok(clean) => clean,
        Err(why) => {
            notice(format_args!("{why}, so nothing is printed"));
            return Ok(Status::Bad);
        }
    };
    let mut out = io::stdout().lock();
    match common.json {
        true => json_line(
            &mut out,
            &json!({"text": String::from_utf8_lossy(&clean), "findings": shown(findings, text.as_slice())?}),
        ),
        false => out.write_all(&clean),
    }?;
    Ok(out.flush().map(|()| Status::Good)?)
}
