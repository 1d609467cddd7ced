//! `pxtune man`

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::CommandFactory;

use super::{Cli, Status};

/// Write a man page for pxtune and for each of its commands
#[derive(clap::Args)]
#[command(after_help = "Example:
  pxtune man ~/.local/share/man/man1")]
pub struct Args {
    /// The folder for the pages
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Args { folder }: Args) -> Result<Status> {
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), &folder))
        .with_context(|| format!("cannot write to the folder {}", folder.display()))?;
    Ok(Status::Done)
}
