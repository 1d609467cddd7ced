//! Doubts that do not show in a statement's samples.

use super::{View, findings};
use crate::findings::Code;
use crate::job::Form;
use crate::measurements::Timing;
use crate::recommend::{Choice, Doubt};

/// The doubt that the samples leave, unless something weightier is known.
pub(super) fn doubt(view: &View, choice: &Choice) -> Option<Doubt> {
    let runs = view.runs;
    if runs.has_finding(Code::RowsChanged) {
        return Some(Doubt::RowsChanged);
    }
    if runs.step.form == Form::Truncate {
        return None;
    }
    if runs.touches_no_rows() {
        return Some(Doubt::NoRows);
    }
    let before_timeouts = runs.runs_before_timeouts.iter().map(|run| (run.dop, view.sample(run).seconds));
    if let Some((dop, seconds)) = before_timeouts.min_by(|a, b| a.1.total_cmp(&b.1))
        && seconds < choice.advised().seconds
    {
        return Some(Doubt::Stalled { dop });
    }
    let was_faster = |run: &&Timing| run.seconds < choice.advised().seconds;
    if let Some(run) = runs.failed.values().flat_map(|failed| &failed.runs).find(was_faster) {
        return Some(Doubt::FasterUntilFailure { dop: run.dop });
    }
    let is_highest = runs.timed().last().is_some_and(|highest| highest.dop == choice.dop);
    if is_highest && (view.machinery.is_beyond_the_sweep || !runs.too_wide.is_empty()) {
        return Some(Doubt::HigherDopsNotSwept);
    }
    let possible = runs.dops.values().filter(|at| view.may_be_advised(at) && !runs.only_adds_idle_workers(at)).count();
    if possible == 1 && (runs.dops.len() > 1 || runs.has_ruled_out_dops()) {
        return None;
    }
    if view.machinery.server.is_some()
        && choice.doubt.is_some_and(|doubt| doubt.needs_more_runs() && doubt != Doubt::OneSample)
    {
        return Some(Doubt::ModelError);
    }
    // Contention can only make a lower DOP look better than it is.
    let was_contended = findings::busy_machine(view).is_some() || runs.has_finding(Code::ServerLoad);
    let leaves_cores =
        choice.dop == 1 || choice.advised().workers.saturating_mul(view.machinery.clients) < view.machinery.cores;
    if was_contended && leaves_cores && !is_highest { Some(Doubt::BusyMachine) } else { choice.doubt }
}
