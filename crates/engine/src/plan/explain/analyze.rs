//! What each DFO did when the statement ran.

use super::table::grid;
use crate::plan::operators::exchange_name;
use pxtune_plan::profile::{Profile, WorkerTime};

pub fn lines(profile: &Profile) -> Vec<String> {
    let mut dfos: Vec<_> = profile.dfos.iter().collect();
    dfos.sort_by_key(|dfo| dfo.id);
    let dfos = dfos.into_iter().map(|dfo| row(exchange_name(dfo.id), dfo.rows.to_string(), &dfo.workers));
    let coordinator = row("coordinator".to_owned(), String::new(), &[profile.coordinator]);
    let headings =
        ["DFO", "WORKERS", "ROWS", "CPU(ms)", "SKEW", "SEND BLOCKED(ms)", "RECEIVE BLOCKED(ms)", "STORAGE WAIT(ms)"];
    let mut lines = grid(headings, dfos.chain([coordinator]).collect());
    let elapsed = (profile.coordinator.end - profile.coordinator.start) * 1e3;
    lines.push(format!("  Elapsed: {elapsed:.2} ms. Most workers at once: {}.", profile.peak_workers));
    lines.push("  Times are summed over a DFO's workers. SKEW is the busiest worker's load over the mean:".to_owned());
    lines.push("  in rows where they are assigned to workers, else in CPU time.".to_owned());
    lines
}

fn row(name: String, rows: String, workers: &[WorkerTime]) -> [String; 8] {
    let total = |part: fn(&WorkerTime) -> f64| format!("{:.2}", workers.iter().map(part).sum::<f64>() * 1e3);
    let skew = skew(workers, |worker| worker.assigned_rows as f64).or_else(|| skew(workers, |worker| worker.cpu));
    [
        name,
        workers.len().to_string(),
        rows,
        total(|worker| worker.cpu),
        format!("{:.2}", skew.unwrap_or(1.0)),
        total(|worker| worker.send_blocked),
        total(|worker| worker.receive_blocked),
        total(|worker| worker.storage_wait),
    ]
}

/// `None` when the workers had no such load.
fn skew(workers: &[WorkerTime], load: fn(&WorkerTime) -> f64) -> Option<f64> {
    let total: f64 = workers.iter().map(load).sum();
    (total > 0.0).then(|| workers.iter().map(load).fold(0.0, f64::max) * workers.len() as f64 / total)
}
