//! Plans a statement at each DOP, and decides which DOPs are worth running.

use itertools::Itertools;
use pxtune_advisor::findings::FromRuns;
use pxtune_advisor::measurements::{AtDop, Entry, Planned};
use pxtune_advisor::record::{Basis, Remedy};

use super::MOST_DOP;
use super::runner::Runner;
use crate::targets::{Degree, Failure};
use crate::workload::NamedStatement;

impl Runner<'_> {
    /// Logs the plans of the DOPs to sweep. Returns the highest DOP that is planned in place of a higher one.
    pub fn plan_dops(&mut self, statement: &NamedStatement) -> Result<Option<u32>, Failure> {
        let settings = self.settings;
        let are_writes_projected =
            settings.clients > 1 && settings.basis == Basis::Measured && self.runs(statement).writes;
        if are_writes_projected && !self.target.capabilities().records_work {
            let cause =
                "skipped: --clients runs only queries on a server; the built-in engine can project concurrent writes";
            return Err(Failure::Statement(cause.into()));
        }
        // The curve is scaled through today's DOP, so the default list gets it too.
        let today = self
            .runs(statement)
            .production
            .today
            .map(|today| today.dop)
            .filter(|dop| !settings.dops_given && *dop <= MOST_DOP);
        let parallel = settings.dops.iter().copied().chain(today).unique().filter(|dop| *dop > 1);
        let parallel = parallel.sorted_by_key(|dop| dop.abs_diff(settings.cores)).collect_vec();
        let plan = self.plan(statement, parallel.first().copied().unwrap_or(2))?.plan;
        let table_rows = self.target.table_rows(statement);
        self.log.add(&Entry::TypicalPlan { statement: statement.name.clone(), plan, table_rows })?;
        if are_writes_projected {
            self.note(statement, vec![FromRuns::WritesProjected.into()])?;
        }

        let mut planned: Vec<AtDop> = parallel.iter().map(|dop| self.plan(statement, *dop)).try_collect()?;
        let ceiling = ceiling(&planned);
        let always_serial = !planned.is_empty() && planned.iter().all(|at| at.plan.facts.max_dop == Some(1));
        if always_serial {
            planned.clear();
            self.note(statement, vec![FromRuns::AlwaysSerial.into()])?;
        } else if !settings.dops_given {
            let is_over_budget = |at: &mut AtDop| at.plan.granted_dop.is_some_and(|granted| granted < at.dop);
            let dops = planned.extract_if(.., is_over_budget).map(|at| at.dop).sorted().collect_vec();
            if !dops.is_empty() {
                self.note(statement, vec![FromRuns::NotGranted { dops }.into()])?;
            }
        }
        if always_serial || settings.dops.contains(&1) {
            planned.push(self.plan(statement, 1)?);
        }
        planned.into_iter().try_for_each(|at| self.log_plan(statement, at.dop, at.plan))?;
        Ok(ceiling)
    }

    /// Where DOPs are cut down to a value, that value may well be the answer. It joins a list that the user gave only
    /// when nothing in the list can be advised. `planned` is the value that the plans alone showed.
    pub fn add_ceiling(&mut self, statement: &NamedStatement, planned: Option<u32>) -> Result<(), Failure> {
        let runs = self.runs(statement);
        let is_wanted = !self.settings.dops_given || !runs.dops.values().any(AtDop::is_granted);
        let is_new = |dop: &u32| !runs.dops.contains_key(dop) && !runs.has_left(*dop);
        match planned.max(ceiling(runs.dops.values())).filter(is_new) {
            Some(dop) if is_wanted => {
                let plan = self.plan(statement, dop)?.plan;
                self.log_plan(statement, dop, plan)
            }
            _ => Ok(()),
        }
    }

    fn plan(&mut self, statement: &NamedStatement, dop: u32) -> Result<AtDop, Failure> {
        if self.host.is_interrupted() {
            return Err(Failure::Interrupted);
        }
        let mut plan = self.target.plan(statement, &Degree::uniform(dop))?;
        // That DOP 1 is serial is no finding.
        if dop > 1 {
            self.note(statement, std::mem::take(&mut plan.findings))?;
        }
        Ok(AtDop { dop, plan, ..AtDop::default() })
    }

    fn log_plan(&mut self, statement: &NamedStatement, dop: u32, plan: Planned) -> Result<(), Failure> {
        let runs = self.runs(statement);
        if runs.dops.contains_key(&dop) || runs.has_left(dop) {
            // A resumed sweep knows it already.
            return Ok(());
        }
        let (clients, mut remedies) = (self.settings.clients, self.target.remedies(statement, dop));
        if clients > 1 && dop > 1 {
            // With it, none of the clients has to queue for workers.
            let workers = u64::from(plan.facts.peak_workers.unwrap_or(1)) * u64::from(clients);
            let title = format!("The least worker budget for {clients} clients");
            remedies.push(Remedy { title, sql: self.target.worker_budget_sql(workers) });
        }
        self.log.add(&Entry::Plan { statement: statement.name.clone(), dop, plan, remedies })
    }
}

/// The highest DOP that is obtained in place of a higher one.
fn ceiling<'a>(dops: impl IntoIterator<Item = &'a AtDop>) -> Option<u32> {
    dops.into_iter().filter(|at| !at.is_granted()).map(|at| at.obtained().max(1)).max()
}
