//! `pxtune sweep --command`

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use itertools::Itertools;

use super::{Args, settings};
use crate::cli::{Format, Status, Usage, print};
use crate::targets::command::{CommandLine, CommandTarget};
use crate::{machine, sweep};

/// `None` unless a command is swept.
pub fn command_line(args: &Args) -> Result<Option<CommandLine>> {
    let line = |command| CommandLine::new(command, args.before.as_deref(), args.time_pattern.clone());
    Ok(args.command.as_deref().map(line).transpose().map_err(Usage)?)
}

pub fn target(line: CommandLine, args: &Args, interrupt: Arc<AtomicBool>) -> CommandTarget {
    // Cores that this process cannot be held to must be those of a server, which the command talks to.
    let runs_here = args.cores.is_none_or(machine::can_be_held_to);
    CommandTarget { line, runs_here, timeout: args.timeout, interrupt }
}

pub fn dry_run(line: &CommandLine, args: &Args) -> Result<Status> {
    let dops = settings::dops(args, &[args.cores.unwrap_or_else(machine::usable_cores)]);
    let commands = dops.iter().flat_map(|dop| line.shown_steps(*dop)).join("\n");
    let runs = sweep::planned_runs(dops.len(), args.runs, args.adaptive);
    let script = format!("{commands}\n\n# The command gets {runs}. pxtune undoes nothing that it does.");
    print(&match args.format {
        Format::Table => script,
        Format::Json => serde_json::json!({"dops": dops, "script": script}).to_string(),
    })?;
    Ok(Status::Done)
}
