//! The DOP that a statement really ran at, which neither its plan nor its result shows.

use std::time::{Duration, Instant};

use crossbeam_channel::RecvTimeoutError;

use crate::targets::server::engine::CheckedRun;
use crate::targets::server::link::{Link, optional};
use crate::targets::{Execution, Failure, Planned};
use pxtune_plan as shape;

const SHORTEST_PAUSE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// A run this short is repeated, a few times, when its workers came and went between two looks.
const BRIEF_SECONDS: f64 = 0.5;
const TRIES: usize = 3;

/// Holds the second connection, from which the first one's workers are counted.
#[derive(Default)]
pub struct Watcher {
    link: Option<Link>,
}

impl Watcher {
    /// Leaves `actual_dop` empty where the views are missing or forbidden, or may have missed a worker.
    pub fn observe(&mut self, link: &mut Link, planned: &Planned, run: CheckedRun) -> Result<Execution, Failure> {
        let dop = planned.facts.max_dop.unwrap_or(1);
        if dop == 1 {
            return Ok(Execution { actual_dop: Some(1), ..run(link)? });
        }
        let connection: u64 = link.value("SELECT CONNECTION_ID()")?.unwrap_or_default();
        if self.link.is_none() {
            // A user may be allowed only one connection.
            self.link = link.another().ok();
        }
        let expected = planned.granted_dop.unwrap_or(dop);
        let mut tries = 1;
        loop {
            let (execution, seen) = self.watch(link, connection, dop, run);
            let execution = execution?;
            // A consumer's workers all stay until their producers end, so a long run of several DFOs shows every one.
            let saw_all = execution.seconds > BRIEF_SECONDS && planned.facts.concurrent_dfos > Some(1);
            let counted = seen.filter(|seen| *seen >= if saw_all { 1 } else { expected });
            let actual_dop = audited(link, connection, planned)?.or(counted);
            if actual_dop.is_some() || seen.is_none() || execution.seconds > BRIEF_SECONDS || tries == TRIES {
                return Ok(Execution { actual_dop, ..execution });
            }
            tries += 1;
        }
    }

    /// Makes the run, and returns the most workers seen in one DFO.
    fn watch(
        &mut self,
        link: &mut Link,
        connection: u64,
        dop: u32,
        run: CheckedRun,
    ) -> (Result<Execution, Failure>, Option<u32>) {
        let Some(watcher) = &mut self.link else { return (run(link), None) };
        // The table's own session_id is the worker's, so the trace finds the statement. A worker's number counts those
        // before it, which may have ended already.
        let count = format!(
            "SELECT COALESCE(MAX(n), 0) FROM (SELECT GREATEST(COUNT(*), MAX(worker_id) + 1) n \
             FROM oceanbase.__all_virtual_px_worker_stat \
             WHERE trace_id = (SELECT trace_id FROM oceanbase.V$OB_PROCESSLIST WHERE id = {connection}) GROUP BY dfo_id) d"
        );
        let Ok(Some(_)) = watcher.value::<u32>(&count) else { return (run(link), None) };
        let (running, ended) = crossbeam_channel::bounded::<()>(0);
        std::thread::scope(|scope| {
            let counting = scope.spawn(move || {
                let (started, mut most) = (Instant::now(), 0);
                let pause = || (started.elapsed() / 50).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                while most < dop && ended.recv_timeout(pause()) == Err(RecvTimeoutError::Timeout) {
                    most = most.max(watcher.value(&count).ok()??);
                }
                Some(most)
            });
            let execution = run(link);
            drop(running);
            (execution, counting.join().ok().flatten())
        })
    }
}

/// From the audit view, which a full cluster has and seekdb has not.
fn audited(link: &mut Link, connection: u64, planned: &Planned) -> Result<Option<u32>, Failure> {
    let facts = &planned.facts;
    let (Some(dop), Some(concurrent)) = (facts.max_dop, facts.concurrent_dfos) else { return Ok(None) };
    let counts = optional(link.texts(&format!(
        "SELECT EXPECTED_WORKER_COUNT, USED_WORKER_COUNT FROM oceanbase.GV$OB_SQL_AUDIT \
         WHERE SID = {connection} AND EXPECTED_WORKER_COUNT >= {dop} AND QUERY_SQL LIKE '%PARALLEL({dop})%' \
         ORDER BY REQUEST_TIME DESC LIMIT 1"
    )))?;
    let [expected, used] = counts.and_then(|mut rows| rows.pop()).unwrap_or_default();
    let counts = expected.parse().ok().zip(used.parse().ok());
    Ok(counts.and_then(|(expected, used)| shape::admitted_dop(dop, expected, concurrent, used)))
}
