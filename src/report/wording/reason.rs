//! Why a DOP is advised.

use itertools::Itertools;
use pxtune_advisor::conclude::{Conclusion, Recommendation, StatementConclusion};
use pxtune_advisor::findings::Code;
use pxtune_advisor::goal::Objective;
use pxtune_advisor::recommend::Doubt;
use pxtune_advisor::record::{Basis, CoresFrom};
use pxtune_plan::EngineId;

use super::actor;
use super::doubt::{Timer, allowed_loss, doubt};
use crate::report::words::{count, duration, percent};

pub fn reason(conclusion: &Conclusion, statement: &StatementConclusion, advice: &Recommendation) -> String {
    let case = Case { conclusion, statement, advice };
    let sentences = [
        Some(case.choice()),
        case.restriction(),
        case.idle_workers(),
        case.certainty(),
        case.cheaper_tie(),
        case.advice
            .likely_dop
            .map(|dop| format!("If many cores slow each other as much as they often do, DOP {dop} is enough.")),
        case.alternative(),
        case.rule(),
        case.rule_assumption(),
        Some(case.scope()),
    ];
    sentences.into_iter().flatten().join(" ")
}

struct Case<'c> {
    conclusion: &'c Conclusion<'c>,
    statement: &'c StatementConclusion<'c>,
    advice: &'c Recommendation,
}

impl Case<'_> {
    fn choice(&self) -> String {
        let choice = &self.advice.choice;
        let dop = choice.dop;
        if choice.estimates.len() == 1 {
            return if choice.doubt == Some(Doubt::OneDop) {
                format!("DOP {dop} is the only one that was timed.")
            } else {
                format!("DOP {dop} is the only one of this sweep that the statement can be given.")
            };
        }
        let standing = match self.conclusion.goal.objective {
            Objective::Balanced if dop < choice.fastest_dop => {
                format!(
                    "DOP {dop} is the balanced choice: beyond it, a tenth more workers saves less than a twentieth of the time."
                )
            }
            Objective::Deadline { seconds } if choice.advised().seconds <= seconds => {
                format!("DOP {dop} meets the deadline of {} with the fewest worker-seconds.", duration(seconds))
            }
            _ => self.standing_as_fastest(),
        };
        let workers = count(choice.advised().workers, "worker");
        match self.statement.loss_against_advice(1) {
            _ if dop == 1 => standing,
            Some(loss) => format!("{standing} It is {:.1} times as fast as DOP 1, on {workers}.", 1.0 + loss),
            None => format!("{standing} It takes {workers}."),
        }
    }

    fn standing_as_fastest(&self) -> String {
        let choice = &self.advice.choice;
        let (dop, best, tolerance) = (choice.dop, choice.best, self.conclusion.goal.tolerance_percent);
        // The others are named in the sentences that follow, or in a finding.
        let allowed = if choice.estimates.len() < self.statement.points.len() { " that can be advised" } else { "" };
        if dop == 1 {
            let verb = if choice.doubt.is_none() { "does not pay" } else { "was not seen to pay" };
            format!("Parallelism {verb}: no DOP{allowed} is more than {tolerance}% faster than DOP 1.")
        } else if dop == best {
            format!("DOP {dop} is the fastest{allowed}, and no smaller one comes within {tolerance}%.")
        } else {
            format!("DOP {dop} is the smallest within {tolerance}% of the fastest{allowed}, DOP {best}.")
        }
    }

    /// The choice that the other goal would make, and its price.
    fn alternative(&self) -> Option<String> {
        let choice = &self.advice.choice;
        let (name, dop) = if choice.dop == choice.fastest_dop {
            ("balanced", choice.balanced_dop)
        } else {
            ("fastest", choice.fastest_dop)
        };
        let (loss, workers) =
            (self.statement.loss_against_advice(dop)?, count(choice.estimate_at(dop).workers, "worker"));
        let time = if loss >= 0.0 { format!("{} longer", percent(loss)) } else { format!("{} less", percent(-loss)) };
        (dop != choice.dop).then(|| format!("The {name} choice, DOP {dop}, takes {time} on {workers}."))
    }

    /// What kept a faster DOP from being advised.
    fn restriction(&self) -> Option<String> {
        let goal = &self.conclusion.goal;
        let clients = self.conclusion.measurements.conditions.clients;
        let too_wide = self.statement.points.iter().filter(|point| !goal.allows(point.workers, clients));
        let fastest = too_wide.min_by(|a, b| a.seconds.total_cmp(&b.seconds))?;
        let (saving, limit) = (-self.statement.loss_against_advice(fastest.dop)?, goal.max_workers?);
        (saving > goal.tolerance()).then(|| {
            let (dop, workers, saving) = (fastest.dop, fastest.workers, percent(saving));
            let each = if clients > 1 { format!(" for each of {clients} clients") } else { String::new() };
            format!("DOP {dop} would save {saving}, but its {workers} workers{each} exceed --max-workers {limit}.")
        })
    }

    fn idle_workers(&self) -> Option<String> {
        let dop = self.advice.first_idle_dop?;
        Some(format!("DOP {dop} only adds workers that get no rows, so any gain there is noise."))
    }

    fn certainty(&self) -> Option<String> {
        let (choice, goal) = (&self.advice.choice, &self.conclusion.goal);
        match choice.doubt {
            Some(cause) => Some(doubt(cause, choice, goal, Timer::Sweep)),
            None if choice.estimates.len() == 1 => None,
            None => {
                let is_small = self.statement.findings.iter().any(|finding| finding.code() == Code::TooSmall);
                let size = if is_small { ", on this much data and no more" } else { "" };
                Some(format!("With 90% confidence it loses less than {}{size}.", allowed_loss(goal)))
            }
        }
    }

    fn cheaper_tie(&self) -> Option<String> {
        let choice = &self.advice.choice;
        let [lowest, _] = choice.range;
        (lowest < choice.dop && choice.doubt.is_none() && self.conclusion.goal.objective == Objective::Fastest)
            .then(|| format!("More runs may show that DOP {lowest} does as well."))
    }

    fn rule(&self) -> Option<String> {
        let rule_dop = self.advice.rule_dop?;
        let timed = self.statement.runs.timed().find(|at| at.dop == rule_dop);
        let outcome = match (timed, self.statement.loss_against_advice(rule_dop)) {
            _ if rule_dop == self.advice.choice.dop => return Some("The rule of thumb gives the same DOP.".into()),
            (Some(at), _) if !at.is_granted() => format!("runs as DOP {}", at.obtained()),
            (_, Some(loss)) if loss >= 0.005 => format!("takes {} longer", percent(loss)),
            (_, Some(loss)) if loss <= -0.005 => format!("takes {} less, on more workers", percent(-loss)),
            (_, Some(_)) => "takes as long".into(),
            (_, None) => "was not timed".into(),
        };
        Some(format!("The rule of thumb's DOP {rule_dop} {outcome}."))
    }

    /// Where the plan is not what the rule takes it for.
    fn rule_assumption(&self) -> Option<String> {
        let plan = self.statement.runs.typical_plan.as_ref().filter(|_| self.advice.ran_in_parallel)?;
        let (assumed, running) = (self.advice.shape?.assumed_dfos(), plan.facts.concurrent_dfos.unwrap_or(1));
        let other_number = (running != assumed).then(|| format!("this plan runs {running}"));
        let lopsided = self.advice.does_most_work.as_ref().zip(self.advice.work.as_ref());
        let lopsided = lopsided.map(|((named, share), work)| {
            format!("{} does {} of the work at DOP {}", actor(named), percent(*share), work.dop)
        });
        let differences = other_number.into_iter().chain(lopsided).join(" and ");
        let assumption = if assumed == 1 { "one DFO".into() } else { format!("{assumed} equally busy DFOs") };
        (!differences.is_empty()).then(|| format!("The rule assumes {assumption} at a time, but {differences}."))
    }

    fn scope(&self) -> String {
        let (conditions, runs) = (&self.conclusion.measurements.conditions, self.statement.runs);
        let cores = count(self.conclusion.cores, "core");
        let is_on_trust = conditions.cores_from == CoresFrom::Flag && !conditions.capabilities.can_be_pinned;
        let basis = match self.statement.basis {
            Basis::Measured if is_on_trust => format!("Measured on a server with {cores}, as --cores says"),
            Basis::Measured => format!("Measured on {cores}"),
            Basis::Projected if self.statement.is_scaled_to_today => {
                format!("The times are projected onto {cores} and scaled to today's")
            }
            Basis::Projected => format!("The times are projected onto {cores}"),
            Basis::Modelled => format!("The times are modelled for {cores} at a server's costs"),
        };
        let load = if conditions.clients > 1 { format!(" with {} clients", conditions.clients) } else { String::new() };
        let engine = match conditions.target.engine {
            EngineId::Builtin => "the built-in engine".into(),
            EngineId::Command => return format!("{basis}, by this command; other data sizes may want another DOP."),
            server => format!("this {server} server"),
        };
        let is_grown = self.statement.table_rows != runs.table_rows;
        let sample = if is_grown { " in the loaded sample" } else { "" };
        let result = format!("{} returned or written{sample}", count(runs.rows().unwrap_or(0), "row"));
        let size = self
            .statement
            .table_rows
            .map(|rows| format!("{} in its tables and ", count(rows, "row")))
            .unwrap_or_default();
        format!("{basis}{load}, on {engine}, with {size}{result}; other data sizes may want another DOP.")
    }
}
