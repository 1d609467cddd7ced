//! A target whose runs take scripted times on a clock of its own.

use std::sync::Arc;

use parking_lot::Mutex;

use pxtune_advisor::conclude::{Machinery, Question, View};
use pxtune_advisor::goal::Goal;
use pxtune_advisor::job::{HotKey, PlannedJoin};
use pxtune_advisor::measurements::Measurements;
use pxtune_advisor::recommend::Choice;
use pxtune_advisor::record::{Basis, CoresFrom, Machine, Remedy, Run, TargetInfo};
use pxtune_plan::profile::{DfoWork, Phase, Profile, Task, Work, WorkerTime};
use pxtune_plan::{Actor, Dfo, EngineId, PlanFacts, Shape};

use crate::machine::CoreTime;
use crate::report;
use crate::sweep::{Host, NextRun, Settings, Store, Swept, default_dops, sweep};
use crate::targets::{self, Capabilities, Concurrent, Degree, Execution, Failure, Planned, Target, Undo};
use crate::workload::{NamedStatement, Step, Workload};

pub struct Advised {
    pub run: Run,
    pub failure: Option<Failure>,
}

impl Store for Vec<String> {
    fn append(&mut self, line: &str, _: bool) {
        self.push(line.into());
    }
}

/// A run that the sweep asked for.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub statement: String,
    pub dop: u32,
    /// That of the one table, which its own hint may lower.
    pub scan_dop: u32,
    /// The PQ_DISTRIBUTE pair that a hint asks for.
    pub pair: Option<String>,
    pub checked: bool,
    /// The number of runs before it.
    pub index: usize,
}

type Script = Box<dyn Fn(&Call) -> Result<Execution, Failure>>;

pub struct Scripted {
    script: Script,
    pub change_plan: fn(&mut Planned, u32),
    pub live: bool,
    pub has_join: bool,
    pub records_work: bool,
    pub fixed_seconds: Option<f64>,
    pub calls: Vec<Call>,
    /// Of its last sweep, from which the next goes on.
    pub measurements: Option<Measurements>,
    pub clock: Clock,
}

#[derive(Default, Clone)]
pub struct Clock {
    seconds: Arc<Mutex<f64>>,
    pub other_load: f64,
}

impl Host for Clock {
    fn now(&self) -> f64 {
        *self.seconds.lock()
    }
    fn calibrate(&self) -> Option<f64> {
        Some(0.001)
    }
    fn core_time(&self) -> Option<CoreTime> {
        let all = 20.0 * self.now();
        Some(CoreTime { all, taken_by_others: all * self.other_load })
    }
    fn is_interrupted(&self) -> bool {
        false
    }
    fn loading(&self, _: &str, _: usize, _: usize) {}
    fn measuring(&self, _: &NextRun) {}
    fn warn(&self, _: &str) {}
}

/// A measured sweep of the default DOPs on 20 cores.
pub fn settings() -> Settings {
    Settings {
        cores: 20,
        cores_from: CoresFrom::Flag,
        cores_asked: None,
        server: None,
        basis: Basis::Measured,
        clients: 1,
        dops: default_dops(20),
        dops_given: false,
        runs: None,
        adaptive: false,
        is_chain: false,
        budget: None,
        goal: Goal::within(5.0),
        what_if: Default::default(),
        tries_hints: true,
        seed: 1,
        scale: 1.0,
        io_latency: None,
        machine: Machine { usable_cores: 20, logical_cores: 20, physical_cores: None },
        started: String::new(),
    }
}

pub fn taking(seconds: f64) -> Execution {
    Execution { seconds, rows: Some(100), checksum: Some(7), ..Execution::default() }
}

/// A run in which DFO 0 scans for `scan` seconds in all, feeding DFO 1, whose workers take `loads` seconds each.
pub fn pipeline(call: &Call, scan: f64, loads: &[f64]) -> Execution {
    let work = |cpu| Work { cpu, storage_wait: 0.0, rows: 0.0 };
    let producer = Task {
        actor: Actor::Dfo(0),
        workers: vec![work(scan / f64::from(call.scan_dop)); call.scan_dop as usize],
        granules: vec![],
        tally: vec![],
    };
    let consumer = Task {
        actor: Actor::Dfo(1),
        workers: loads.iter().copied().map(work).collect(),
        granules: vec![],
        tally: vec![],
    };
    let workers = loads.iter().map(|load| WorkerTime { assigned_rows: (load * 1e6) as u64, ..WorkerTime::default() });
    let profile = Profile {
        phases: vec![Phase { tasks: vec![producer, consumer] }],
        dfos: vec![DfoWork { id: 1, rows: 100, workers: workers.collect() }],
        ..Profile::default()
    };
    Execution { profile: Some(profile), ..taking(0.01) }
}

fn pair(degree: &Degree) -> Option<&str> {
    degree.join_hints.last()?.strip_prefix("PQ_DISTRIBUTE(t ")?.strip_suffix(')')
}

fn scan_dop(degree: &Degree) -> u32 {
    degree.table_dops.get("t").copied().unwrap_or(degree.dop)
}

impl Scripted {
    pub fn new(script: impl Fn(&Call) -> Result<Execution, Failure> + 'static) -> Self {
        let (script, clock) = (Box::new(script), Clock::default());
        Self {
            script,
            change_plan: |_, _| {},
            live: false,
            has_join: false,
            records_work: true,
            fixed_seconds: None,
            calls: vec![],
            measurements: None,
            clock,
        }
    }

    /// What a sweep of one query chooses, without the cost of the whole advice.
    pub fn choice(&mut self, settings: &Settings) -> Choice {
        let (clock, workloads) = (self.clock.clone(), [Workload::parse("test", super::QUERY).unwrap()]);
        let measurements = sweep(self, &workloads, settings, &clock, &mut Vec::new(), None).measurements;
        View::new(&measurements.statements[0], Machinery::of(&measurements.conditions), settings.goal).choice().unwrap()
    }

    pub fn sweep(&mut self, script: &str, settings: &Settings) -> Advised {
        let (clock, workloads) = (self.clock.clone(), [Workload::parse("test", script).unwrap()]);
        let earlier = self.measurements.take();
        let Swept { measurements, failure } = sweep(self, &workloads, settings, &clock, &mut Vec::new(), earlier);
        let conclusion =
            pxtune_advisor::conclude(&measurements, Question::of(&measurements.conditions, settings.goal)).unwrap();
        let run = report::record(&conclusion);
        self.measurements = Some(measurements);
        Advised { run, failure }
    }
}

impl Target for Scripted {
    fn info(&self) -> TargetInfo {
        TargetInfo { engine: EngineId::Builtin, version: "1".into(), settings: [].into() }
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities { plans: true, undo: Undo::Snapshot, records_work: self.records_work, can_be_pinned: true }
    }

    fn table_rows(&self, _: &NamedStatement) -> Option<u64> {
        None
    }

    fn worker_budget_sql(&self, workers: u64) -> String {
        format!("SET GLOBAL parallel_servers_target = {workers};")
    }

    fn cores(&self) -> Option<u32> {
        None
    }

    fn prepare(&mut self, _: &Workload, _: targets::LoadProgress) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }

    fn advance(
        &mut self,
        _: &Workload,
        _: &[Step],
        _: &NamedStatement,
        _: targets::LoadProgress,
    ) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }

    fn joins(&mut self, _: &NamedStatement, degree: &Degree) -> Result<Vec<PlannedJoin>, Failure> {
        let methods = pair(degree).unwrap_or("HASH HASH").into();
        let join = PlannedJoin { dfo: Actor::Dfo(1), right_input: "t".into(), methods, rows: [1.0, 9.0], pins: vec![] };
        Ok(Vec::from_iter(self.has_join.then_some(join)))
    }

    fn hot_key(&mut self, _: &NamedStatement, _: u32, _: usize) -> Option<HotKey> {
        None
    }

    fn has_live_tables(&self, _: &NamedStatement) -> bool {
        self.live
    }

    /// A scan of `t` that feeds a second DFO.
    fn plan(&mut self, _: &NamedStatement, degree: &Degree) -> Result<Planned, Failure> {
        let (scan, top) = (scan_dop(degree), degree.dop.max(scan_dop(degree)));
        let dfo =
            |id, consumer, dop, scans| Dfo { id, consumer, dop, distribution: None, summary: String::new(), scans };
        let mut planned = Planned {
            facts: PlanFacts {
                shape: Some(Shape::Join),
                max_dop: Some(top),
                concurrent_dfos: Some(2),
                peak_workers: Some(if top == 1 { 0 } else { scan + top }),
                ..PlanFacts::default()
            },
            dfos: vec![
                dfo(0, Actor::Dfo(1), Some(scan), vec!["t".into()]),
                dfo(1, Actor::Coordinator, Some(top), vec![]),
            ],
            text: format!("plan at {top}"),
            hint: format!("PARALLEL({}) {}", degree.dop, pxtune_sql::table_hints("", &degree.table_dops).join(" "))
                .trim()
                .into(),
            granted_dop: None,
            findings: Vec::new(),
        };
        planned.hint.extend(degree.join_hints.iter().map(|hint| format!(" {hint}")));
        (self.change_plan)(&mut planned, degree.dop);
        Ok(planned)
    }

    fn run(&mut self, statement: &NamedStatement, degree: &Degree, checked: bool) -> Result<Execution, Failure> {
        let (statement, index) = (statement.name.clone(), self.calls.len());
        self.calls.push(Call {
            statement,
            dop: degree.dop,
            scan_dop: scan_dop(degree),
            pair: pair(degree).map(String::from),
            checked,
            index,
        });
        let execution = (self.script)(&self.calls[index])?;
        *self.clock.seconds.lock() += execution.seconds;
        Ok(execution)
    }

    fn fixed_cost(&mut self, _: &NamedStatement, _: &Degree) -> Option<Execution> {
        self.fixed_seconds.map(taking)
    }

    /// One client in each sample is twice as slow as the rest.
    fn run_concurrently(
        &mut self,
        statement: &NamedStatement,
        degree: &Degree,
        clients: u32,
        repeats: u32,
    ) -> Result<Concurrent, Failure> {
        let seconds = self.run(statement, degree, false)?.seconds;
        let latencies = (0..clients * repeats).map(|run| if run < repeats { 2.0 * seconds } else { seconds });
        Ok(Concurrent { seconds: seconds * f64::from(repeats), runs: latencies.map(taking).collect() })
    }

    fn remedies(&mut self, _: &NamedStatement, _: u32) -> Vec<Remedy> {
        Vec::new()
    }

    fn finish(&mut self) -> Result<(), Failure> {
        Ok(())
    }
}
