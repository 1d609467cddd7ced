//! A work profile as lists of whole nanoseconds, which take a fifth of the space of named seconds.

use pxtune_plan::Actor;
use pxtune_plan::profile::{DfoWork, Phase, Profile, Task, Work, WorkerTime};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
struct PackedProfile {
    phases: Vec<Vec<PackedTask>>,
    coordinator: PackedWorker,
    dfos: Vec<PackedDfo>,
    peak_workers: u32,
}

#[derive(Serialize, Deserialize)]
struct PackedTask {
    dfo: Actor,
    workers: Vec<PackedWork>,
    granules: Vec<PackedWork>,
}

#[derive(Serialize, Deserialize)]
struct PackedDfo {
    id: usize,
    rows: u64,
    workers: Vec<PackedWorker>,
}

/// CPU time and storage wait.
type PackedWork = [u64; 2];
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
    let work = |all: &[Work]| all.iter().map(|work| [work.cpu, work.storage_wait].map(nanoseconds)).collect();
    let task =
        |task: &Task| PackedTask { dfo: task.actor, workers: work(&task.workers), granules: work(&task.granules) };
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
        coordinator: worker(&profile.coordinator),
        dfos: profile.dfos.iter().map(dfo).collect(),
        peak_workers: profile.peak_workers,
    }
}

fn unpack(packed: PackedProfile) -> Profile {
    let work = |all: Vec<PackedWork>| {
        all.into_iter().map(|[cpu, wait]| Work { cpu: seconds(cpu), storage_wait: seconds(wait) }).collect()
    };
    let task = |task: PackedTask| Task { actor: task.dfo, workers: work(task.workers), granules: work(task.granules) };
    let worker = |[times @ .., assigned_rows]: PackedWorker| {
        let [start, end, cpu, send_blocked, receive_blocked, storage_wait] = times.map(seconds);
        WorkerTime { start, end, cpu, send_blocked, receive_blocked, storage_wait, assigned_rows }
    };
    let dfo =
        |dfo: PackedDfo| DfoWork { id: dfo.id, rows: dfo.rows, workers: dfo.workers.into_iter().map(worker).collect() };
    Profile {
        phases: packed.phases.into_iter().map(|tasks| Phase { tasks: tasks.into_iter().map(task).collect() }).collect(),
        coordinator: worker(packed.coordinator),
        dfos: packed.dfos.into_iter().map(dfo).collect(),
        peak_workers: packed.peak_workers,
    }
}
