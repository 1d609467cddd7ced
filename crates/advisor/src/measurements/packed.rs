//! A work profile as lists of whole nanoseconds, which take a fifth of the space of named seconds.

use pxtune_plan::Actor;
use pxtune_plan::profile::{DfoWork, Phase, Profile, Task, Work, WorkerTime};
use pxtune_plan::tally::{Counted, TableRows, WorkKind};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
struct PackedProfile {
    phases: Vec<Vec<PackedTask>>,
    tables: Vec<TableRows>,
    coordinator: PackedWorker,
    dfos: Vec<PackedDfo>,
    peak_workers: u32,
}

#[derive(Serialize, Deserialize)]
struct PackedTask {
    dfo: Actor,
    workers: Vec<PackedWork>,
    granules: Vec<PackedWork>,
    /// Each kind, its units, and the tables that it grows with.
    tally: Vec<(WorkKind, f64, u64)>,
}

#[derive(Serialize, Deserialize)]
struct PackedDfo {
    id: usize,
    rows: u64,
    workers: Vec<PackedWorker>,
}

/// CPU time, storage wait and rows.
type PackedWork = [u64; 3];
/// Start, end, CPU time, blocked on sending, blocked on receiving, storage wait, and then its assigned rows.
type PackedWorker = [u64; 7];

pub fn serialize<S: Serializer>(profile: &Option<Profile>, serializer: S) -> Result<S::Ok, S::Error> {
    profile.as_ref().map(pack).serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Profile>, D::Error> {
    Ok(Option::deserialize(deserializer)?.map(unpack))
}

fn nanoseconds(seconds: f64) -> u64 {
    (seconds * 1e9).round() as u64
}

fn seconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e9
}

fn pack(profile: &Profile) -> PackedProfile {
    let work = |all: &[Work]| {
        all.iter()
            .map(|work| [nanoseconds(work.cpu), nanoseconds(work.storage_wait), work.rows.round() as u64])
            .collect()
    };
    let task = |task: &Task| PackedTask {
        dfo: task.actor,
        workers: work(&task.workers),
        granules: work(&task.granules),
        tally: task.tally.iter().map(|counted| (counted.kind, counted.units, counted.grows_with)).collect(),
    };
    let worker = |time: &WorkerTime| {
        let [start, end, cpu, sending, receiving, storage] =
            [time.start, time.end, time.cpu, time.send_blocked, time.receive_blocked, time.storage_wait]
                .map(nanoseconds);
        [start, end, cpu, sending, receiving, storage, time.assigned_rows]
    };
    let dfo =
        |dfo: &DfoWork| PackedDfo { id: dfo.id, rows: dfo.rows, workers: dfo.workers.iter().map(worker).collect() };
    PackedProfile {
        phases: profile.phases.iter().map(|phase| phase.tasks.iter().map(task).collect()).collect(),
        tables: profile.tables.clone(),
        coordinator: worker(&profile.coordinator),
        dfos: profile.dfos.iter().map(dfo).collect(),
        peak_workers: profile.peak_workers,
    }
}

fn unpack(packed: PackedProfile) -> Profile {
    let work = |all: Vec<PackedWork>| {
        all.into_iter()
            .map(|[cpu, wait, rows]| Work { cpu: seconds(cpu), storage_wait: seconds(wait), rows: rows as f64 })
            .collect()
    };
    let task = |task: PackedTask| Task {
        actor: task.dfo,
        workers: work(task.workers),
        granules: work(task.granules),
        tally: task.tally.into_iter().map(|(kind, units, grows_with)| Counted { kind, units, grows_with }).collect(),
    };
    let worker = |[times @ .., assigned_rows]: PackedWorker| {
        let [start, end, cpu, send_blocked, receive_blocked, storage_wait] = times.map(seconds);
        WorkerTime { start, end, cpu, send_blocked, receive_blocked, storage_wait, assigned_rows }
    };
    let dfo =
        |dfo: PackedDfo| DfoWork { id: dfo.id, rows: dfo.rows, workers: dfo.workers.into_iter().map(worker).collect() };
    Profile {
        phases: packed.phases.into_iter().map(|tasks| Phase { tasks: tasks.into_iter().map(task).collect() }).collect(),
        tables: packed.tables,
        coordinator: worker(packed.coordinator),
        dfos: packed.dfos.into_iter().map(dfo).collect(),
        peak_workers: packed.peak_workers,
    }
}
