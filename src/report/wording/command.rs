//! The findings and caveats of a command's sweep, in words.

use itertools::Itertools;
use pxtune_advisor::findings::FromCommand;
use pxtune_advisor::measurements::Conditions;

use crate::report::words::count;

pub const NOTHING_UNDONE: &str = "pxtune undoes nothing here: whatever the command changed stays changed.";
pub const NO_PLAN: &str = "pxtune sees no plan, so it claims no shape or rule DOP, nor that a DOP was granted; the DOP \
                           stands for the workers. CPU time is that of the command and its children, not of a server.";

pub fn message(figures: &FromCommand) -> String {
    match figures {
        FromCommand::Failed { dops, cause } => {
            format!("DOP {} has no time, since the command {cause}", dops.iter().join(", "))
        }
        FromCommand::SeveralTimes { matches } => format!(
            "--time-pattern matched {matches} times in one run, and the last match was taken. If that is not the \
             statement to tune, narrow the pattern, or have the command print only that statement's time."
        ),
    }
}

pub fn cores_elsewhere(conditions: &Conditions) -> String {
    format!(
        "This machine has {}, and nothing is projected. The advice is for the {} of --cores only if the command has its \
         work done on a server with that many.",
        count(conditions.machine.usable_cores, "usable core"),
        conditions.cores,
    )
}
