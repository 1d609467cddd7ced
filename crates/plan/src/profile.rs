//! What the built-in engine's workers did in one run. Times are seconds.

use serde::{Deserialize, Serialize};

use crate::Actor;
use crate::tally::{Counted, TableRows};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Profile {
    /// Parts of the run that follow one another, and together hold all its CPU time. Too bulky for run.json.
    #[serde(skip)]
    pub phases: Vec<Phase>,
    /// Those that the tasks' tallies refer to.
    #[serde(skip)]
    pub tables: Vec<TableRows>,
    pub coordinator: WorkerTime,
    pub dfos: Vec<DfoWork>,
    /// The most worker threads that running DFOs held at once.
    pub peak_workers: u32,
}

impl Profile {
    /// As run.json holds it.
    pub fn without_phases(&self) -> Self {
        Self { phases: Vec::new(), tables: Vec::new(), dfos: self.dfos.clone(), ..*self }
    }

    /// For each DFO, how many of its workers got rows. `None` for a serial run, and where granules were dealt out.
    pub fn busy_workers(&self) -> Option<Vec<usize>> {
        let fixed = self.phases.iter().flat_map(|phase| &phase.tasks).all(|task| task.granules.is_empty());
        let busy = |dfo: &DfoWork| dfo.workers.iter().filter(|worker| worker.assigned_rows > 0).count();
        (fixed && !self.dfos.is_empty()).then(|| self.dfos.iter().map(busy).collect())
    }
}

/// Tasks that run at the same time, because each feeds the next through an exchange.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Phase {
    pub tasks: Vec<Task>,
}

/// One DFO's, or the coordinator's, share of a phase.
#[derive(Debug, Clone, PartialEq)]
pub struct Task {
    pub actor: Actor,
    /// For each of its workers, the work that no other could have taken.
    pub workers: Vec<Work>,
    /// Work that goes to whichever worker is free next.
    pub granules: Vec<Work>,
    /// What all of it amounts to, in rows and values.
    pub tally: Vec<Counted>,
}

impl Task {
    /// Work for one thread that involves no rows, such as planning.
    pub fn alone(actor: Actor, cpu: f64) -> Self {
        Self { actor, workers: vec![Work { cpu, ..Work::default() }], granules: Vec::new(), tally: Vec::new() }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Work {
    pub cpu: f64,
    pub storage_wait: f64,
    /// The rows that passed its operators, which gives its share of the task's tally.
    pub rows: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct DfoWork {
    pub id: usize,
    /// Rows that the DFO sent on or wrote.
    pub rows: u64,
    pub workers: Vec<WorkerTime>,
}

/// One thread's wall clock. What the other fields leave of `end - start`, it waited for a core.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkerTime {
    /// Since the statement began.
    pub start: f64,
    pub end: f64,
    pub cpu: f64,
    pub send_blocked: f64,
    pub receive_blocked: f64,
    pub storage_wait: f64,
    /// Rows that it received through exchanges or read from whole partitions: the load it could not pass to another.
    pub assigned_rows: u64,
}
