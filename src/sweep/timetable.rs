//! Shares the time among the statements.

use pxtune_advisor::measurements::Entry;
use pxtune_advisor::record::Basis;

use super::queue::{Effort, RunPurpose, RunQueue};
use super::runner::Runner;
use super::{NextRun, Settings};
use crate::targets::Failure;

/// Without `--budget`, extra rounds stop when the sweep has taken this long for each statement, loading included.
const SECONDS_PER_STATEMENT: f64 = 7.0;
/// Pooled runs need less, and this keeps the standard set within a minute.
const SECONDS_PER_PROJECTED_STATEMENT: f64 = 3.7;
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
    runs_done: usize,
    measuring_seconds: f64,
    /// Whether the budget cut a statement's required runs short.
    pub cut_short: bool,
}

impl Timetable {
    pub fn new(statements: usize, now: f64, settings: &Settings) -> Self {
        let budget = settings.budget.map(|budget| budget.as_secs_f64());
        let each =
            if settings.basis == Basis::Projected { SECONDS_PER_PROJECTED_STATEMENT } else { SECONDS_PER_STATEMENT };
        let allowance = budget.unwrap_or((each * statements as f64).max(LEAST_ALLOWANCE));
        Self {
            statements,
            statements_behind: 0,
            allowance_end: now + allowance,
            deadline: now + budget.unwrap_or(f64::INFINITY),
            runs_done: 0,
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

    /// Until when table-level hints may be tried: for a twentieth of the time measured, or while the allowance lasts.
    pub fn end_of_finishing(&self, now: f64, settings: &Settings) -> f64 {
        if settings.runs.is_some() {
            self.deadline
        } else {
            self.allowance_end.max(now + self.measuring_seconds / 20.0)
        }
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
            let core_time = runner.host.core_time();
            let is_done = self.run_batch(queues, index, turn.end, runner);
            runner.note_other_load(statement, core_time)?;
            if !is_done? {
                return Ok(TurnEnd::OutOfTime);
            }
            // A warm-up is wasted unless a round follows it.
            if runner.host.now() >= turn.until && runner.runs(statement).timed().next().is_some() {
                return Ok(TurnEnd::Paused);
            }
        }
        Ok(TurnEnd::Finished)
    }

    /// Makes the statement's waiting runs. Returns false if one of them would not end by `end`.
    fn run_batch(
        &mut self,
        queues: &mut [RunQueue],
        index: usize,
        end: f64,
        runner: &mut Runner,
    ) -> Result<bool, Failure> {
        let statement = queues[index].statement;
        while let Some(run) = queues[index].waiting.pop_front() {
            if runner.host.is_interrupted() {
                return Err(Failure::Interrupted);
            }
            let runs = runner.runs(statement);
            // The DOP may have left the sweep, or its warm-up may have served as this round's sample.
            let Some(at) = runs.dops.get(&run.dop) else { continue };
            if at.runs.last().is_some_and(|last| last.round == run.round) {
                continue;
            }
            // Until there is a sample, there is no advice to save the time for.
            let nearest = runs.timed().min_by_key(|timed| timed.dop.abs_diff(run.dop));
            let expected = nearest.and_then(|timed| timed.runs.last()).map_or(0.0, |last| last.seconds);
            let start = runner.host.now();
            if start + expected >= end {
                return Ok(false);
            }
            runner.host.measuring(&NextRun {
                statement: &statement.name,
                run,
                seconds_left: self.seconds_left(queues, runner),
            });
            match run.purpose {
                RunPurpose::WarmUp => runner.check(statement, run.dop, run.round)?,
                RunPurpose::Search | RunPurpose::Round => runner.sample(statement, run.dop, run.round)?,
            }
            let seconds = runner.host.now() - start;
            queues[index].runs_done += 1;
            queues[index].seconds_spent += seconds;
            self.runs_done += 1;
            self.measuring_seconds += seconds;
        }
        Ok(true)
    }

    /// A statement that has not run yet is taken to be as slow as the others; `None` while nothing is known.
    fn seconds_left(&self, queues: &[RunQueue], runner: &Runner) -> Option<f64> {
        let mean = |seconds: f64, runs: usize| (runs > 0).then(|| seconds / runs as f64);
        let needed = |queue: &RunQueue| {
            // A server may well take as long as production; the built-in engine does not.
            let today = queue.statement.today.filter(|_| !runner.target.capabilities().records_work);
            let each = mean(queue.seconds_spent, queue.runs_done)
                .or(today.map(|today| today.time.as_secs_f64()))
                .or(mean(self.measuring_seconds, self.runs_done))?;
            Some(each * queue.runs_left(runner) as f64)
        };
        let own: f64 = queues.iter().map(needed).sum::<Option<f64>>()?;
        let begun = self.statements_behind + queues.len();
        let later_workloads = (self.measuring_seconds + own) * (self.statements - begun) as f64 / begun as f64;
        let now = runner.host.now();
        let extra = if has_extra_rounds(runner.settings) { self.allowance_end - now } else { 0.0 };
        Some((own + later_workloads).max(extra).min(self.deadline - now).max(0.0))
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
