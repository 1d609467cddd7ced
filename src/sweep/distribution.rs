//! Tries the other PQ_DISTRIBUTE pairs for a join that a finding blames.

use itertools::{Itertools, iproduct};
use pxtune_advisor::conclude::{JoinFault, join_faults};
use pxtune_advisor::findings::Code;
use pxtune_advisor::job::PlannedJoin;
use pxtune_advisor::measurements::{AtDop, ContestAim, Entry};
use pxtune_plan::Actor;

use super::runner::Runner;
use super::timetable::Timetable;
use crate::targets::{Degree, Failure};
use crate::workload::NamedStatement;

const PAIRS: [&str; 7] =
    ["BC2HOST NONE", "BROADCAST NONE", "NONE BROADCAST", "HASH HASH", "PARTITION NONE", "NONE PARTITION", "NONE NONE"];
/// A first run that takes more than this share of the plain time is not worth a contest.
const PROMISING: f64 = 0.95;

/// Other hints that the planner obeys, with the time of their first run.
struct Challenger {
    degree: Degree,
    hint: String,
    workers: u32,
    seconds: f64,
}

/// Giving every worker the larger input cannot win, and could take much of a server's memory.
fn broadcasts_larger_input(pair: &str, PlannedJoin { rows: [left, right], .. }: &PlannedJoin) -> bool {
    (pair == "BROADCAST NONE" && left > right) || (pair == "NONE BROADCAST" && right > left)
}

impl Runner<'_> {
    /// The quickest pair of a first look meets the fastest plain DOP in fresh runs, so luck in that look wins nothing.
    pub fn try_distributions(&mut self, statement: &NamedStatement, timetable: &Timetable) -> Result<(), Failure> {
        let view = self.view(statement);
        // A resumed sweep has tried them already.
        let was_tried = view.runs.contests.iter().any(|contest| matches!(contest.aim, ContestAim::Cure(_)));
        let Some(choice) = view.choice().filter(|_| !was_tried) else { return Ok(()) };
        let parallel = self.settings.dops.iter().copied().filter(|dop| *dop > 1);
        let Some(nearest_cores) = parallel.min_by_key(|dop| dop.abs_diff(self.settings.cores)) else { return Ok(()) };

        for fault in join_faults(&view) {
            let dop = fault.dop.unwrap_or(nearest_cores);
            self.name_hot_key(statement, fault, dop)?;
            let mut joins = self.target.joins(statement, &Degree::uniform(dop))?;
            joins.retain(|join| fault.dfo.map_or(join.goes_by_partition(), |dfo| join.dfo == dfo));
            let dops = [dop, choice.fastest_dop].into_iter().filter(|dop| *dop > 1).dedup().collect_vec();
            let mut challengers = Vec::new();
            for (join, pair, dop) in iproduct!(&joins, PAIRS, dops) {
                if pair != join.methods && !broadcasts_larger_input(pair, join) && !timetable.is_spent(self.host.now())
                {
                    challengers.extend(self.first_look(statement, join, pair, dop)?);
                }
            }
            let Some(best) = challengers.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)) else { continue };
            let Challenger { degree, hint, workers, seconds } = best;
            let (name, aim) = (statement.name.clone(), ContestAim::Cure(fault.code));
            self.log.add(&Entry::Contest { statement: name, dop: choice.best, hint: hint.clone(), workers, aim })?;
            if seconds < choice.least_time().seconds * PROMISING && !timetable.is_spent(self.host.now()) {
                let checked = self.target.run(statement, &degree, true)?;
                self.verify(statement, &hint, &checked)?;
                self.run_contest(statement, choice.best, &degree)?;
            }
            break;
        }
        Ok(())
    }

    fn name_hot_key(&mut self, statement: &NamedStatement, fault: JoinFault, dop: u32) -> Result<(), Failure> {
        let (Code::Skew, Some(dfo @ Actor::Dfo(id))) = (fault.code, fault.dfo) else { return Ok(()) };
        let Some(key) = self.target.hot_key(statement, dop, id) else { return Ok(()) };
        self.log.add(&Entry::HotKey { statement: statement.name.clone(), dfo, key })
    }

    /// `None` for a pair that the planner passes over, that may not be advised, or that fails.
    fn first_look(
        &mut self,
        statement: &NamedStatement,
        join: &PlannedJoin,
        pair: &str,
        dop: u32,
    ) -> Result<Option<Challenger>, Failure> {
        let distribution = format!("PQ_DISTRIBUTE({} {pair})", join.right_input);
        let degree = Degree { join_hints: [join.pins.clone(), vec![distribution]].concat(), ..Degree::uniform(dop) };
        let is_obeyed = |planned: &PlannedJoin| planned.right_input == join.right_input && planned.methods == pair;
        let look = || {
            let at = AtDop { dop, plan: self.target.plan(statement, &degree)?, ..AtDop::default() };
            if !self.target.joins(statement, &degree)?.iter().any(is_obeyed)
                || !self.view(statement).may_be_advised(&at)
            {
                return Ok(None);
            }
            let timing = self.time(statement, &degree, 0)?;
            let seconds = self.view(statement).sample(&timing).seconds;
            Ok(Some(Challenger { workers: at.workers(), hint: at.plan.hint, degree, seconds }))
        };
        match look() {
            Err(Failure::TimedOut(_) | Failure::TooWide(_) | Failure::Statement(_)) => Ok(None),
            outcome => outcome,
        }
    }
}
