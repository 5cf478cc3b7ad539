//! `exeat init`.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};

use anyhow::{Context, Result, bail};

use super::Status;
use crate::places::Common;
use crate::terminal::notice;

const STARTER: &str = include_str!("../../policies/starter.yaml");

pub fn run(common: &Common) -> Result<Status> {
    let path = common.policy_path()?;
    let unwritable = || format!("{} cannot be written", path.display());
    path.parent().map_or(Ok(()), fs::create_dir_all).with_context(unwritable)?;
    match File::create_new(&path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{} exists already, and is left as it is", path.display())
        }
        created => {
            created.and_then(|mut file| file.write_all(STARTER.as_bytes())).with_context(unwritable)?
        }
    }
    notice(format_args!("wrote {}; `exeat serve --agent default` starts the gate with it", path.display()));
    Ok(Status::Good)
}
