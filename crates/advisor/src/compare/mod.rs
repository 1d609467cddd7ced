//! Finds the changes between two runs that are too large and too steady to be noise.

mod change;
mod differences;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use serde::Serialize;

use super::statistics::critical_value;
use crate::record::{Basis, Point, Run, Statement};
use change::LogRatio;
pub use differences::{Difference, StatementDifference};

/// How often two equal runs may raise an alarm, all their statements together. The intervals are 95% jointly.
const FALSE_ALARMS: f64 = 0.025;
/// A change in the calibration loop's time from which the machine counts as another.
const MACHINE_CHANGE: f64 = 1.05;
/// An interval that reaches this ratio is too wide for `same`.
const TOO_WIDE: f64 = 1.5;

#[derive(Debug)]
pub struct Comparison {
    /// The worst of the statements' verdicts.
    pub verdict: Trend,
    pub threshold_percent: f64,
    pub basis: Basis,
    pub cores: u32,
    /// Of the calibration loop; `None` unless both runs timed it.
    pub machine_change: Option<Change>,
    pub statements: Vec<StatementChange>,
    pub not_compared: Vec<NotCompared>,
    pub remarks: Vec<Remark>,
}

/// In rising order of concern.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Trend {
    Same,
    Faster,
    Unstable,
    Slower,
}

/// How much longer the new run takes, in percent. There is no interval where nothing was repeated.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct Change {
    pub percent: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Debug)]
pub struct StatementChange {
    pub name: String,
    pub verdict: Trend,
    /// Why the verdict is `unstable`.
    pub reason: Option<Instability>,
    /// Over all the DOPs that both runs timed.
    pub change: Change,
    pub dops: Vec<u32>,
    /// Each run's advice, and its time there.
    pub old_dop: Option<u32>,
    pub new_dop: Option<u32>,
    pub old_seconds: Option<f64>,
    pub new_seconds: Option<f64>,
    pub changes: Vec<StatementDifference>,
}

/// Why two runs cannot tell whether a statement changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Instability {
    SingleRuns,
    TooNoisy,
    WithinNoise,
    MachineChanged,
    OthersMovedAsMuch,
    OtherLoadChanged,
    AllMovedTogether,
}

#[derive(Debug)]
pub struct NotCompared {
    pub name: String,
    pub reason: WhyNotCompared,
}

impl NotCompared {
    pub fn now_fails(&self) -> bool {
        matches!(self.reason, WhyNotCompared::FailedInNew(_))
    }
}

#[derive(Debug)]
pub enum WhyNotCompared {
    OnlyInOld,
    OnlyInNew,
    FailedInOld(String),
    /// And not in the old one.
    FailedInNew(String),
    FailedInBoth(String),
    NoDopInCommon,
}

/// What a reader must know to trust a comparison.
#[derive(Debug)]
pub enum Remark {
    NoCalibration,
    MachineChanged { percent: f64 },
    NotMeasured { basis: Basis, cores: u32 },
    SomeProjected { names: Vec<String> },
    Interrupted,
    SettingsDiffer(Vec<Difference>),
}

#[derive(Debug)]
pub enum Incomparable {
    ConditionsDiffer(Vec<Difference>),
    NothingInCommon(Vec<NotCompared>),
}

/// What a statement's change is judged against; ratios are logarithms.
struct Bar {
    threshold: f64,
    /// Each statement's share of the false alarms, by Bonferroni.
    tail: f64,
    machine: f64,
    machine_changed: bool,
    /// The least of the statements' changes, if no calibration tells the machine's.
    shared_change: f64,
    /// How far the statements move between the two runs, for all reasons together.
    scatter: f64,
    /// How far the machine may have moved a statement without that showing in its own samples.
    wander: f64,
}

pub fn compare(old: &Run, new: &Run, threshold_percent: f64) -> Result<Comparison, Incomparable> {
    let conditions = differences::in_conditions([old, new]);
    if !conditions.is_empty() {
        return Err(Incomparable::ConditionsDiffer(conditions));
    }
    let (pairs, not_compared) = pair_statements(old, new);
    if pairs.is_empty() {
        return Err(Incomparable::NothingInCommon(not_compared));
    }

    let loops = (old.calibration_seconds.as_slice(), new.calibration_seconds.as_slice());
    let machine = (!loops.0.is_empty() && !loops.1.is_empty()).then(|| LogRatio::between(&[loops]));
    let machine_changed = machine.is_some_and(|machine| {
        let may_be_noise = machine.interval(FALSE_ALARMS).is_some_and(|(low, high)| low <= 0.0 && 0.0 <= high);
        machine.value.abs() > MACHINE_CHANGE.ln() && !may_be_noise
    });
    let ratios = pairs.iter().map(|(old, new)| ratio_of(old, new)).collect_vec();
    let tail = FALSE_ALARMS / pairs.len() as f64;
    let scatter = change::scatter(&ratios);
    let spells = change::spells(loops.0).hypot(change::spells(loops.1));
    // Where nothing timed the machine, a change that all statements share may as well be the machine's.
    let shared_change = ratios.iter().map(|ratio| ratio.value).min_by(|a, b| a.abs().total_cmp(&b.abs()));
    let bar = Bar {
        shared_change: shared_change.filter(|_| machine.is_none() && ratios.len() > 1).unwrap_or(0.0),
        threshold: (threshold_percent / 100.0).ln_1p(),
        tail,
        scatter: critical_value(tail, 0) * scatter.unwrap_or(0.0),
        wander: critical_value(tail, 0)
            * spells
                .max(machine.filter(|_| scatter.is_none()).and_then(|machine| machine.standard_error()).unwrap_or(0.0)),
        machine: machine.map_or(0.0, |machine| machine.value),
        machine_changed,
    };
    let statements =
        pairs.iter().zip(&ratios).map(|((old, new), ratio)| compare_statement(old, new, ratio, &bar)).collect_vec();
    let newly_failed = not_compared.iter().any(NotCompared::now_fails);
    let verdicts = statements.iter().map(|statement| statement.verdict).chain(newly_failed.then_some(Trend::Unstable));
    let machine_change = machine.map(|machine| machine.in_percent(FALSE_ALARMS));
    Ok(Comparison {
        verdict: verdicts.fold(Trend::Same, Trend::max),
        threshold_percent,
        basis: new.basis,
        cores: new.cores,
        remarks: remarks(old, new, machine_change, machine_changed),
        machine_change,
        statements,
        not_compared,
    })
}

fn common_points<'a>(old: &'a Statement, new: &'a Statement) -> Vec<(&'a Point, &'a Point)> {
    let timed = |statement: &'a Statement| statement.points.iter().filter(|point| !point.samples.is_empty());
    timed(old).filter_map(|point| Some((point, timed(new).find(|other| other.dop == point.dop)?))).collect()
}

fn pair_statements<'a>(old: &'a Run, new: &'a Run) -> (Vec<(&'a Statement, &'a Statement)>, Vec<NotCompared>) {
    let find = |run: &'a Run, name: &str| run.statements.iter().find(|statement| statement.name == name);
    let names = new.statements.iter().chain(&old.statements).map(|statement| &statement.name).unique();
    let paired = names.map(|name| {
        let reason = match (find(old, name), find(new, name)) {
            (None, _) => WhyNotCompared::OnlyInNew,
            (_, None) => WhyNotCompared::OnlyInOld,
            (Some(Statement { error: Some(_), .. }), Some(Statement { error: Some(error), .. })) => {
                WhyNotCompared::FailedInBoth(error.clone())
            }
            (_, Some(Statement { error: Some(error), .. })) => WhyNotCompared::FailedInNew(error.clone()),
            (Some(Statement { error: Some(error), .. }), _) => WhyNotCompared::FailedInOld(error.clone()),
            (Some(old), Some(new)) if common_points(old, new).is_empty() => WhyNotCompared::NoDopInCommon,
            (Some(old), Some(new)) => return Ok((old, new)),
        };
        Err(NotCompared { name: name.clone(), reason })
    });
    paired.partition_result()
}

fn ratio_of(old: &Statement, new: &Statement) -> LogRatio {
    let points = common_points(old, new);
    if old.today.is_some() || new.today.is_some() {
        // Scaling through a given time would hide a change, so these go by the wall clock.
        let wall_clocks = points
            .iter()
            .map(|(old, new)| (old.measured_samples.as_slice(), new.measured_samples.as_slice()))
            .collect_vec();
        if wall_clocks.iter().all(|(old, new)| !old.is_empty() && !new.is_empty()) {
            return LogRatio::between(&wall_clocks);
        }
    }
    LogRatio::between(&points.iter().map(|(old, new)| (old.samples.as_slice(), new.samples.as_slice())).collect_vec())
}

fn compare_statement(old: &Statement, new: &Statement, ratio: &LogRatio, bar: &Bar) -> StatementChange {
    // The cores that others leave bound how fast a statement can be.
    let free_share = |statement: &Statement| (1.0 - statement.other_load.unwrap_or(0.0)).max(0.02);
    let load_change = old.other_load.and(new.other_load).map_or(0.0, |_| (free_share(old) / free_share(new)).ln());
    let judged = bar.judge(ratio, load_change);
    let advised = |statement: &Statement| {
        let dop = statement.advice.as_ref().map(|advice| advice.dop);
        (dop, statement.points.iter().find(|point| Some(point.dop) == dop).map(|point| point.seconds))
    };
    let ((old_dop, old_seconds), (new_dop, new_seconds)) = (advised(old), advised(new));
    StatementChange {
        name: new.name.clone(),
        verdict: judged.unwrap_or(Trend::Unstable),
        reason: judged.err(),
        change: ratio.in_percent(bar.tail),
        dops: common_points(old, new).iter().map(|(point, _)| point.dop).collect(),
        old_dop,
        new_dop,
        old_seconds,
        new_seconds,
        changes: differences::in_statements(old, new),
    }
}

impl Bar {
    /// The error says why the runs cannot tell.
    fn judge(&self, ratio: &LogRatio, load_change: f64) -> Result<Trend, Instability> {
        let (low, high) = ratio.interval(self.tail).ok_or(Instability::SingleRuns)?;
        if ratio.value.abs() <= self.threshold {
            return if self.machine_changed && self.machine.abs() > self.threshold {
                Err(Instability::MachineChanged)
            } else if high > TOO_WIDE.ln().max(self.threshold) {
                Err(Instability::TooNoisy)
            } else {
                Ok(Trend::Same)
            };
        }
        if low <= 0.0 && 0.0 <= high {
            return Err(Instability::WithinNoise);
        }
        // A statement needs memory and every core, so a busy machine may slow it more than it slows the loop.
        let weight = if self.machine_changed { 2.0 } else { 1.0 };
        let margin = high - ratio.value;
        let explains =
            |cause: f64| ratio.value.abs() - (cause * ratio.value.signum()).max(0.0) <= self.threshold.max(margin);
        if explains(weight * self.machine) {
            return Err(Instability::MachineChanged);
        }
        if explains(load_change) {
            return Err(Instability::OtherLoadChanged);
        }
        if explains(2.0 * self.shared_change) {
            return Err(Instability::AllMovedTogether);
        }
        let known = (weight * self.machine * ratio.value.signum()).max(load_change * ratio.value.signum()).max(0.0);
        if ratio.value.abs() <= known + self.scatter.max(margin + self.wander) {
            return Err(Instability::OthersMovedAsMuch);
        }
        Ok(if ratio.value > 0.0 { Trend::Slower } else { Trend::Faster })
    }
}

fn remarks(old: &Run, new: &Run, machine: Option<Change>, machine_changed: bool) -> Vec<Remark> {
    let projected = new.statements.iter().filter(|statement| statement.basis == Some(Basis::Projected));
    let names = projected.map(|statement| statement.name.clone()).collect_vec();
    let settings = differences::in_settings([old, new]);
    let remarks = [
        machine.is_none().then_some(Remark::NoCalibration),
        machine.filter(|_| machine_changed).map(|change| Remark::MachineChanged { percent: change.percent }),
        (new.basis != Basis::Measured).then_some(Remark::NotMeasured { basis: new.basis, cores: new.cores }),
        (!names.is_empty()).then_some(Remark::SomeProjected { names }),
        (old.interrupted || new.interrupted).then_some(Remark::Interrupted),
        (!settings.is_empty()).then_some(Remark::SettingsDiffer(settings)),
    ];
    remarks.into_iter().flatten().collect()
}
