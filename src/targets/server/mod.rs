//! A real server as a sweep's target. `pxtune_servers` does the work; this hands it workloads and their rows.

mod definition;
mod load;

use pxtune_advisor::job::{HotKey, PlannedJoin};
use pxtune_advisor::record::{Remedy, TargetInfo};
use pxtune_servers::{self as servers, ServerRun, Session, Variant, WorkloadPart, WorkloadText};
use pxtune_sql::{Source, parameters};

use super::{Capabilities, Concurrent, Degree, Execution, Failure, LoadProgress, Planned, Target};
use crate::workload::{DataOptions, NamedStatement, Step, Workload};

pub struct ServerTarget {
    pub session: Session,
    data: DataOptions,
    cores: Option<u32>,
}

impl ServerTarget {
    /// On a cluster, the cores depend on which tables the workloads use.
    pub fn new(mut session: Session, workloads: &[Workload], data: DataOptions) -> Result<Self, Failure> {
        let cores = session.count_cores(
            &workloads.iter().map(|workload| as_text(workload, data, &|_, _, _| ())).collect::<Vec<_>>(),
        )?;
        Ok(Self { session, data, cores })
    }
}

fn as_text<'a>(workload: &'a Workload, data: DataOptions, progress: LoadProgress<'a>) -> WorkloadText<'a> {
    let part = |step: &'a Step| match step {
        Step::SetUp(source) => WorkloadPart::SetUp(source),
        Step::Load(load) => WorkloadPart::Load {
            table: &load.table,
            line: load.position.line,
            fill: Box::new(move |tables| load::fill(tables, load, data, progress)),
        },
        Step::Measure(statement) => {
            WorkloadPart::Measure { name: &statement.name, sql: &statement.source.text, bind: &statement.bind }
        }
    };
    WorkloadText {
        name: &workload.name,
        is_bundled: workload.bundled,
        parts: workload.steps.iter().map(part).collect(),
    }
}

fn variant<'a>(statement: &'a NamedStatement, degree: &'a Degree) -> Variant<'a> {
    Variant { name: &statement.name, dop: degree.dop, table_dops: &degree.table_dops, join_hints: &degree.join_hints }
}

impl From<servers::Failure> for Failure {
    fn from(failure: servers::Failure) -> Self {
        match failure {
            servers::Failure::Interrupted => Self::Interrupted,
            servers::Failure::TimedOut(limit) => Self::TimedOut(limit),
            servers::Failure::Statement(cause) => Self::Statement(cause),
            servers::Failure::Fatal(cause) => Self::Fatal(cause),
        }
    }
}

impl From<ServerRun> for Execution {
    fn from(
        ServerRun { seconds, rows, checksum, actual_dop, findings, rows_are_open, is_distorted, .. }: ServerRun,
    ) -> Self {
        Self {
            seconds,
            rows: Some(rows),
            checksum,
            actual_dop,
            findings,
            rows_are_open,
            is_sample: !is_distorted,
            ..Self::default()
        }
    }
}

impl Target for ServerTarget {
    fn info(&self) -> TargetInfo {
        self.session.info()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { plans: true, undo: self.session.undo(), records_work: false, can_be_pinned: false }
    }

    fn cores(&self) -> Option<u32> {
        self.cores
    }

    fn prepare(&mut self, workload: &Workload, progress: LoadProgress) -> Result<Vec<String>, Failure> {
        Ok(self.session.prepare(&as_text(workload, self.data, progress), progress)?)
    }

    fn advance(
        &mut self,
        workload: &Workload,
        earlier: &[Step],
        next: &NamedStatement,
        progress: LoadProgress,
    ) -> Result<Vec<String>, Failure> {
        let quoting = self.session.quoting();
        // Earlier steps are not timed, so their values can be written into them.
        let unnamed = |step: &Step| match step {
            Step::Measure(NamedStatement { source, bind, .. }) => parameters::inline(&source.text, quoting, bind)
                .map(|text| Step::SetUp(Source { text, position: source.position })),
            _ => Ok(step.clone()),
        };
        let steps = earlier.iter().map(unnamed).chain([Ok(Step::Measure(next.clone()))]);
        let steps = steps.collect::<Result<Vec<_>, String>>().map_err(Failure::Statement)?;
        let part = Workload { steps, ..workload.clone() };
        Ok(self.session.advance(&as_text(&part, self.data, progress), progress)?)
    }

    fn joins(&mut self, statement: &NamedStatement, degree: &Degree) -> Result<Vec<PlannedJoin>, Failure> {
        Ok(self.session.joins(variant(statement, degree))?)
    }

    fn hot_key(&mut self, _: &NamedStatement, _: u32, _: usize) -> Option<HotKey> {
        None
    }

    fn has_live_tables(&self, statement: &NamedStatement) -> bool {
        self.session.has_live_tables(&statement.name)
    }

    fn plan(&mut self, statement: &NamedStatement, degree: &Degree) -> Result<Planned, Failure> {
        Ok(self.session.plan(variant(statement, degree))?)
    }

    fn run(&mut self, statement: &NamedStatement, degree: &Degree, checked: bool) -> Result<Execution, Failure> {
        Ok(self.session.run(variant(statement, degree), checked)?.into())
    }

    fn table_rows(&self, _: &NamedStatement) -> Option<u64> {
        None
    }

    fn fixed_cost(&mut self, statement: &NamedStatement, degree: &Degree) -> Option<Execution> {
        let seconds = self.session.time_planning(variant(statement, degree)).ok()?;
        Some(Execution { seconds, ..Execution::default() })
    }

    fn run_concurrently(
        &mut self,
        statement: &NamedStatement,
        degree: &Degree,
        clients: u32,
        repeats: u32,
    ) -> Result<Concurrent, Failure> {
        let (seconds, runs) = self.session.run_concurrently(variant(statement, degree), clients, repeats)?;
        Ok(Concurrent { seconds, runs: runs.into_iter().map(Execution::from).collect() })
    }

    fn remedies(&mut self, statement: &NamedStatement, dop: u32) -> Vec<Remedy> {
        self.session.remedies(variant(statement, &Degree::uniform(dop))).unwrap_or_default()
    }

    fn worker_budget_sql(&self, workers: u64) -> String {
        self.session.worker_budget_sql(workers)
    }

    fn finish(&mut self) -> Result<(), Failure> {
        Ok(self.session.finish()?)
    }
}
