//! The DOP that a statement really ran at, which neither its plan nor its result shows.

use super::OceanBase;
use crate::dialect::Syntax;
use crate::link::{Link, optional};
use crate::server::PendingRun;
use crate::watch::Watcher;
use crate::{Failure, ServerRun};

/// In a shorter run, workers may come and go between two looks.
const BRIEF_SECONDS: f64 = 0.5;

#[derive(Default)]
pub struct WorkerCounter {
    /// Whether the audit view, which a cluster has and seekdb has not, can be read. `None` until it has been tried.
    has_audit: Option<bool>,
    watcher: Watcher,
}

impl WorkerCounter {
    /// Leaves `actual_dop` empty where the views are missing or forbidden, or may have missed a worker.
    pub fn observe(&mut self, link: &mut Link, pending: &PendingRun) -> Result<ServerRun, Failure> {
        let planned = &pending.prepared.planned;
        let dop = planned.facts.max_dop.unwrap_or(1);
        if dop == 1 {
            return Ok(ServerRun { actual_dop: Some(1), ..pending.make(link)? });
        }
        if self.has_audit.is_none() {
            self.has_audit = Some(
                optional(link.query("SELECT 1 FROM oceanbase.GV$OB_SQL_AUDIT LIMIT 1"))?
                    .is_some_and(|rows| !rows.is_empty()),
            );
        }
        if self.has_audit == Some(true) {
            // Through a proxy only the trace id tells this run from others: session ids differ from node to node.
            let (mut run, trace) = pending.make_and_ask(link, |link| link.value::<String>("SELECT last_trace_id()"))?;
            if let Some(trace) = &trace {
                run.findings.extend(super::joins::skew(link, trace, planned, run.seconds)?);
            }
            let audited = trace.map_or(Ok(None), |trace| audited_dop(link, &trace))?;
            return Ok(ServerRun { actual_dop: audited.map(|audited| audited.min(dop)), ..run });
        }
        let count = running_workers(link.value("SELECT CONNECTION_ID()")?.unwrap_or_default());
        let (run, seen) = self.watcher.watch(link, pending, &count, dop)?;
        // A consumer's workers all stay until their producers end, so a long run of several DFOs shows every one.
        let saw_all = run.seconds > BRIEF_SECONDS && planned.facts.concurrent_dfos > Some(1);
        let least_believed = if saw_all { 1 } else { planned.granted_dop.unwrap_or(dop) };
        Ok(ServerRun { actual_dop: seen.filter(|seen| *seen >= least_believed), ..run })
    }
}

/// Counts the workers of a connection's widest DFO. The table's own session_id is the worker's, so the trace finds the
/// statement. A worker's number counts those before it, which may have ended already.
fn running_workers(connection: u64) -> String {
    format!(
        "SELECT COALESCE(MAX(n), 0) FROM (SELECT GREATEST(COUNT(*), MAX(worker_id) + 1) n \
         FROM oceanbase.__all_virtual_px_worker_stat \
         WHERE trace_id = (SELECT trace_id FROM oceanbase.V$OB_PROCESSLIST WHERE id = {connection}) GROUP BY dfo_id) d"
    )
}

/// The audit has a row for each worker, on whichever node it ran.
fn audited_dop(link: &mut Link, trace: &str) -> Result<Option<u32>, Failure> {
    link.value(&format!(
        "SELECT MAX(n) FROM (SELECT COUNT(DISTINCT SQC_ID, WORKER_ID) n FROM oceanbase.GV$OB_SQL_AUDIT \
         WHERE TRACE_ID = {} AND IS_EXECUTOR_RPC = 1 GROUP BY QC_ID, DFO_ID) d",
        OceanBase.literal(trace)
    ))
}

/// The workers that statements hold on the node that has most of them, if this user may see that.
pub fn busiest_node(link: &mut Link, is_seekdb: bool) -> Result<Option<u32>, Failure> {
    link.value(if is_seekdb {
        "SELECT COUNT(*) FROM oceanbase.__all_virtual_px_worker_stat"
    } else {
        "SELECT MAX(PEER_TARGET_USED) FROM oceanbase.GV$OB_PX_TARGET_MONITOR"
    })
}
