//! Times table-level hints against the fastest uniform DOP.

use pxtune_advisor::balance::{Proposal, propose};
use pxtune_advisor::measurements::{ContestAim, Entry};

use super::runner::Runner;
use crate::targets::{Degree, Failure};
use crate::workload::NamedStatement;

impl Runner<'_> {
    /// Does nothing unless the recorded work says that some tables need fewer workers than others.
    pub fn try_dops_per_table(&mut self, statement: &NamedStatement) -> Result<(), Failure> {
        let view = self.view(statement);
        if view.runs.contests.iter().any(|contest| contest.aim == ContestAim::FewerWorkers) {
            // A resumed sweep has tried them already.
            return Ok(());
        }
        let Some(choice) = view.choice().filter(|choice| choice.dop > 2 && choice.dop == choice.fastest_dop) else {
            return Ok(());
        };
        let Some((_, demand)) = view.typical_work(choice.best, choice.least_time().seconds) else { return Ok(()) };
        let (demand, dfos) = (demand.clone(), view.runs.dops[&choice.best].plan.dfos.clone());
        let goal = view.goal;
        let advised_workers = view.runs.dops[&choice.dop].workers();

        let degree_of =
            |proposal: &Proposal| Degree { table_dops: proposal.tables.clone(), ..Degree::uniform(proposal.dop) };
        let plan = |proposal: &Proposal| Some(self.target.plan(statement, &degree_of(proposal)).ok()?.dfos);
        let degree = degree_of(&propose(&demand, &dfos, choice.best, self.settings.cores, &goal, plan));
        let planned = self.target.plan(statement, &degree)?;
        // Hints for each table must save enough to be worth it, and more than a plain lower DOP would.
        let uniform_workers =
            planned.facts.max_dop.zip(planned.facts.concurrent_dfos).map_or(0, |(dop, dfos)| dop * dfos);
        let most_workers = advised_workers.min(uniform_workers) * 9 / 10;
        let Some(workers) = planned.facts.peak_workers.filter(|workers| *workers <= most_workers) else {
            return Ok(());
        };

        let checked = self.target.run(statement, &degree, true)?;
        self.verify(statement, &planned.hint, &checked)?;
        self.log.add(&Entry::Contest {
            statement: statement.name.clone(),
            dop: choice.best,
            hint: planned.hint,
            workers,
            aim: ContestAim::FewerWorkers,
        })?;
        self.run_contest(statement, choice.best, &degree)
    }
}
