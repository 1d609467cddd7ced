//! The flags that say what a DOP is chosen for, which `sweep` and `report` share.

use std::time::Duration;

use pxtune_advisor::goal::{DEFAULT_TOLERANCE_PERCENT, Goal, Objective};

use super::values;

#[derive(clap::Args)]
#[command(next_help_heading = "Goal")]
pub struct GoalFlags {
    /// Which choice to advise; both are always shown [default: fastest]
    #[arg(long, value_enum, ignore_case = true)]
    goal: Option<GoalFlag>,
    /// Advise the fewest worker-seconds that finish within this time, such as 30m, whatever --goal says; in a chain it is for all steps
    #[arg(long, value_name = "TIME", value_parser = values::positive_duration)]
    deadline: Option<Duration>,
    /// The fastest choice is the smallest DOP whose time is within this much of the best [default: 5]
    #[arg(long, value_name = "PERCENT", value_parser = values::percent(100.0))]
    tolerance: Option<f64>,
    /// Advise only DOPs whose peak workers, for all clients together, fit in N
    #[arg(long, value_name = "N", value_parser = values::count(u32::MAX))]
    max_workers: Option<u32>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GoalFlag {
    /// The least time
    Fastest,
    /// For a server that others use: stop where a tenth more workers saves under a twentieth of the time
    Balanced,
}

impl GoalFlags {
    pub fn goal(&self) -> Goal {
        self.change(Goal::within(DEFAULT_TOLERANCE_PERCENT))
    }

    /// What is not given stays as `goal` has it.
    pub fn change(&self, goal: Goal) -> Goal {
        let objective = match (self.deadline, self.goal) {
            (Some(deadline), _) => Objective::Deadline { seconds: deadline.as_secs_f64() },
            (None, Some(GoalFlag::Fastest)) => Objective::Fastest,
            (None, Some(GoalFlag::Balanced)) => Objective::Balanced,
            (None, None) => goal.objective,
        };
        Goal {
            objective,
            tolerance_percent: self.tolerance.unwrap_or(goal.tolerance_percent),
            max_workers: self.max_workers.or(goal.max_workers),
        }
    }

    /// The names of the flags that were given.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        let flags = [
            ("--goal", self.goal.is_some()),
            ("--deadline", self.deadline.is_some()),
            ("--tolerance", self.tolerance.is_some()),
            ("--max-workers", self.max_workers.is_some()),
        ];
        flags.into_iter().filter_map(|(flag, is_given)| is_given.then_some(flag))
    }
}
