//! `exeat completions`: what shells and `man` read, made from the command's own definition.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

use super::Status;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    /// The shell to print completions for
    shell: Option<Shell>,
    /// Write a man page for each command into this folder
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

pub fn run(args: &Args, mut cli: Command) -> Result<Status> {
    if let Some(shell) = args.shell {
        // The generator panics if a write fails.
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut cli, "exeat", &mut script);
        io::stdout().write_all(&script)?;
    } else if let Some(folder) = &args.man {
        let mut cli = cli.disable_help_subcommand(true);
        cli.build();
        fs::create_dir_all(folder)
            .and_then(|()| write_pages(&cli, folder))
            .with_context(|| format!("{} cannot be written", folder.display()))?;
    }
    Ok(Status::Good)
}

fn write_pages(command: &Command, folder: &Path) -> io::Result<()> {
    Man::new(command.clone()).source(concat!("exeat ", env!("CARGO_PKG_VERSION"))).generate_to(folder)?;
    command.get_subcommands().try_for_each(|subcommand| write_pages(subcommand, folder))
}
