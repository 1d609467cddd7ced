//! Shares the time among the statements.

use pxtune_advisor::measurements::Entry;

use super::queue::{Effort, QueuedRun, RunPurpose, RunQueue, SEARCH_ROUND};
use super::runner::Runner;
use super::{NextRun, Settings};
use crate::targets::Failure;

/// Without `--budget`, extra rounds stop when the sweep has taken this long for each statement, loading included.
const SECONDS_PER_STATEMENT: f64 = 7.0;
/// A sweep of few statements may take this long all the same.
const LEAST_ALLOWANCE: f64 = 45.0;

pub struct Timetable {
    statements: usize,
    /// Those of the workloads that are finished.
    pub statements_behind: usize,
    /// When extra rounds stop.
    allowance_end: f64,
    /// When everything stops; infinite without `--budget`.
    deadline: f64,
    measuring_seconds: f64,
    /// Whether the budget cut a statement's required runs short.
    pub cut_short: bool,
}

impl Timetable {
    pub fn new(statements: usize, now: f64, settings: &Settings) -> Self {
        let budget = settings.budget.map(|budget| budget.as_secs_f64());
        let allowance = budget.unwrap_or((SECONDS_PER_STATEMENT * statements as f64).max(LEAST_ALLOWANCE));
        Self {
            statements,
            statements_behind: 0,
            allowance_end: now + allowance,
            deadline: now + budget.unwrap_or(f64::INFINITY),
            measuring_seconds: 0.0,
            cut_short: false,
        }
    }

    /// A budget is for measuring, so loading puts its end off.
    pub fn note_loading(&mut self, seconds: f64) {
        if self.deadline.is_finite() {
            self.deadline += seconds;
            self.allowance_end = self.deadline;
        }
    }

    pub fn is_spent(&self, now: f64) -> bool {
        now >= self.deadline
    }

    /// Until when table-level hints may be tried: for a sixth of the time measured, or while the allowance lasts.
    pub fn end_of_finishing(&self, now: f64, settings: &Settings) -> f64 {
        if settings.runs.is_some() { self.deadline } else { self.allowance_end.max(now + self.measuring_seconds / 6.0) }
    }

    /// Gives one workload's statements their required runs, and then extra rounds.
    pub fn measure(&mut self, queues: &mut [RunQueue], runner: &mut Runner) -> Result<(), Failure> {
        let start = runner.host.now();
        let share = queues.len() as f64 / (self.statements - self.statements_behind) as f64;
        let own_part_until = |end: f64| start + (end - start) * share;
        let (deadline, allowance_end) = (own_part_until(self.deadline), own_part_until(self.allowance_end));
        let spare_seconds = (allowance_end - start) / queues.len() as f64 / 2.0;

        let mut open: Vec<usize> = (0..queues.len()).collect();
        self.cut_short |= !self.share_out(queues, open.clone(), Effort::Required, deadline, spare_seconds, runner)?;
        if has_extra_rounds(runner.settings) {
            // The quick statements go first, so that what they leave passes to the slow ones.
            open.sort_by(|a, b| queues[*a].seconds_spent.total_cmp(&queues[*b].seconds_spent));
            self.share_out(queues, open, Effort::Extra, allowance_end, spare_seconds, runner)?;
        }
        Ok(())
    }

    /// Gives each open statement in turn an equal part of the time left. Returns whether all got what they wanted.
    fn share_out(
        &mut self,
        queues: &mut [RunQueue],
        mut open: Vec<usize>,
        effort: Effort,
        end: f64,
        spare_seconds: f64,
        runner: &mut Runner,
    ) -> Result<bool, Failure> {
        let mut satisfied = true;
        while !open.is_empty() {
            let turns = std::mem::take(&mut open);
            for (position, &index) in turns.iter().enumerate() {
                let now = runner.host.now();
                let turn =
                    Turn { effort, spare_seconds, end, until: now + (end - now) / (turns.len() - position) as f64 };
                match self.take_turn(queues, index, &turn, runner) {
                    Ok(TurnEnd::Finished) => {}
                    Ok(TurnEnd::Paused) => open.push(index),
                    Ok(TurnEnd::OutOfTime) => satisfied = false,
                    Err(failure) => runner.give_up_on(queues[index].statement, failure)?,
                }
            }
        }
        Ok(satisfied)
    }

    fn take_turn(
        &mut self,
        queues: &mut [RunQueue],
        index: usize,
        turn: &Turn,
        runner: &mut Runner,
    ) -> Result<TurnEnd, Failure> {
        let statement = queues[index].statement;
        while runner.runs(statement).error.is_none() {
            if queues[index].waiting.is_empty() {
                queues[index].refill(turn.effort, turn.spare_seconds, runner)?;
                if queues[index].waiting.is_empty() {
                    break;
                }
                if let Some(seconds) = runner.host.calibrate() {
                    runner.log.add(&Entry::Calibration { seconds })?;
                }
            }
            while let Some(&run) = queues[index].waiting.front() {
                if runner.host.is_interrupted() {
                    return Err(Failure::Interrupted);
                }
                let start = runner.host.now();
                let at = runner.runs(statement).dops.get(&run.dop);
                let (has_timed_out, last_run) = (at.is_none(), at.and_then(|at| at.runs.last()));
                if start + last_run.map_or(0.0, |last| last.seconds) >= turn.end {
                    return Ok(TurnEnd::OutOfTime);
                }
                runner.host.measuring(&self.next_run(queues, index, run, runner));
                queues[index].waiting.pop_front();
                match run.purpose {
                    RunPurpose::WarmUp => runner.check(statement, run.dop)?,
                    _ if has_timed_out => {}
                    RunPurpose::Search => runner.sample(statement, run.dop, SEARCH_ROUND)?,
                    RunPurpose::Round(round) => runner.sample(statement, run.dop, round)?,
                }
                let seconds = runner.host.now() - start;
                queues[index].runs_done += 1;
                queues[index].seconds_spent += seconds;
                self.measuring_seconds += seconds;
            }
            // A warm-up is wasted unless a round follows it.
            if runner.host.now() >= turn.until && runner.runs(statement).timed().next().is_some() {
                return Ok(TurnEnd::Paused);
            }
        }
        Ok(TurnEnd::Finished)
    }

    fn next_run<'w>(&self, queues: &[RunQueue<'w>], index: usize, run: QueuedRun, runner: &Runner) -> NextRun<'w> {
        let now = runner.host.now();
        let done = self.statements_behind as f64 + queues.iter().map(|queue| queue.share_done(runner)).sum::<f64>();
        let required = (done > 0.0).then(|| self.measuring_seconds * (self.statements as f64 - done) / done);
        let extra = if has_extra_rounds(runner.settings) { self.allowance_end - now } else { 0.0 };
        NextRun {
            statement: &queues[index].statement.name,
            dop: run.dop,
            purpose: run.purpose,
            seconds_left: required.map(|required| required.max(extra).min(self.deadline - now).max(0.0)),
        }
    }
}

struct Turn {
    effort: Effort,
    /// How long a statement may spend on full rounds beyond the fewest.
    spare_seconds: f64,
    /// The statement hands over after the round in which this time passes.
    until: f64,
    /// No run may be expected to pass this time.
    end: f64,
}

enum TurnEnd {
    Finished,
    Paused,
    OutOfTime,
}

fn has_extra_rounds(settings: &Settings) -> bool {
    settings.runs.is_none() && !settings.adaptive
}
