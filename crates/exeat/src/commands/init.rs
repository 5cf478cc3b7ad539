//! `exeat init`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use exeat_policy::Policy;

use super::Status;
use crate::places::Common;
use crate::terminal::notice;

const STARTER: &str = include_str!("../../policies/starter.yaml");
const SCHEMA_FILE: &str = "exeat-policy.schema.json";

#[derive(clap::Args)]
pub struct Args {
    /// Write nothing, and print the policy's JSON Schema, for editors
    #[arg(long)]
    schema: bool,
}

pub fn run(args: &Args, common: &Common) -> Result<Status> {
    if args.schema {
        io::stdout().write_all(Policy::SCHEMA.as_bytes())?;
        return Ok(Status::Good);
    }
    let path = common.policy_path()?;
    let policy = format!("# yaml-language-server: $schema=./{SCHEMA_FILE}\n{STARTER}");
    ensure!(write_if_absent(&path, &policy)?, "{} exists already, and is left as it is", path.display());
    write_if_absent(&path.with_file_name(SCHEMA_FILE), Policy::SCHEMA)?;
    let named =
        if common.is_policy_default() { String::new() } else { format!(" --policy {}", path.display()) };
    notice(format_args!(
        "wrote {}; `exeat serve --agent default{named}` starts the gate with it",
        path.display()
    ));
    if common.is_policy_default() {
        notice("`exeat run` and `exeat mcp` use it too, so their programs get its integrations");
    }
    Ok(Status::Good)
}

/// Says whether it wrote.
fn write_if_absent(path: &Path, text: &str) -> Result<bool> {
    let unwritable = || format!("{} cannot be written", path.display());
    path.parent().map_or(Ok(()), fs::create_dir_all).with_context(unwritable)?;
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        created => created.and_then(|mut file| file.write_all(text.as_bytes())).with_context(unwritable)?,
    }
    Ok(true)
}
