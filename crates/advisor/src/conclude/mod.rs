//! Turns measurements and a goal into advice.

mod contest;
mod doubt;
mod findings;
mod job;
mod limit;
mod machinery;
mod statement;
mod view;

use itertools::Itertools;

use crate::findings::Code;
use crate::goal::Goal;
use crate::job::{Form, Totals};
use crate::measurements::{Conditions, Ending, Measurements, Undo};
use crate::model::{Prices, WhatIf, advise_by_size};
use crate::record::{Basis, CoresAdvice, ShapeAdvice, SizeAdvice};
use crate::shapes::advise_shapes;
pub use contest::{RedistributionTrial, Standing, standing};
pub use findings::{JoinFault, join_faults};
pub use job::goal_of_a_step;
pub use limit::{Bottleneck, Limit, NextStep, Pacer};
pub use machinery::Machinery;
pub use statement::{NoAdvice, Recommendation, StatementConclusion};
pub use view::View;

pub struct Conclusion<'m> {
    pub measurements: &'m Measurements,
    pub goal: Goal,
    pub cores: u32,
    pub basis: Basis,
    pub what_if: WhatIf,
    pub statements: Vec<StatementConclusion<'m>>,
    /// Of a chain: its time at the advice, and its other sums.
    pub job: Option<(f64, Totals)>,
    pub shapes: Vec<ShapeAdvice>,
    /// Projected from the same runs.
    pub other_cores: Vec<CoresAdvice>,
    pub by_size: Vec<SizeAdvice>,
    pub caveats: Vec<Caveat>,
}

/// What a reader must know to trust a run's figures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caveat {
    Interrupted,
    BudgetSpent,
    /// `--cores` is not what the server has.
    OtherCoresAsked,
    Projected,
    Modelled,
    Grown,
    ScaledToToday,
    WritesProjected,
    ClientsProjected,
    BuiltinEngine,
    CommitNotTimed,
    NothingUndone,
    NoPlan,
    /// A command was swept for more cores than this machine has.
    CoresElsewhere,
    DebugBuild,
}

/// The runs recorded no work, so their times hold only for the cores that they were measured on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CannotProject;

/// What advice is wanted. None of it need be what the sweep was made for.
#[derive(Debug, Clone)]
pub struct Question {
    pub cores: u32,
    pub goal: Goal,
    pub what_if: WhatIf,
    /// For the advice by size, where `what_if` names no server. Without any prices, there is no such advice.
    pub usual_prices: Option<Prices>,
}

impl Question {
    /// The one that the sweep was made for.
    pub fn of(conditions: &Conditions, goal: Goal) -> Self {
        Self { cores: conditions.cores, goal, what_if: conditions.what_if.clone(), usual_prices: None }
    }
}

pub fn conclude(measurements: &Measurements, question: Question) -> Result<Conclusion<'_>, CannotProject> {
    let (conditions, Question { cores, goal, what_if, usual_prices }) = (&measurements.conditions, question);
    let has_production_rows = measurements.statements.iter().any(|runs| !runs.production.rows.is_empty());
    let machinery = Machinery::new(conditions, cores, &what_if, has_production_rows)?;
    let own_goal = goal_of_a_step(conditions, goal);
    let mut views = measurements.statements.iter().map(|runs| View::new(runs, machinery, own_goal)).collect_vec();
    let job_deadline = conditions.chain.and(goal.deadline());
    let deadline_chance = job_deadline.and_then(|deadline| job::share_deadline(&mut views, deadline));
    let statements = views.iter().map(statement::conclude).collect_vec();

    let advised =
        views.iter().zip(&statements).filter_map(|(view, one)| Some((view, &one.advice.as_ref().ok()?.choice)));
    // What a job's deadline leaves to a step says nothing of the step's shape.
    let has_a_say =
        |view: &View| job_deadline.is_none() && !view.runs.touches_no_rows() && view.runs.step.form != Form::Truncate;
    let voters = advised.filter(|(view, _)| has_a_say(view)).collect_vec();
    let curves = voters.iter().filter_map(|(view, choice)| view.curve((*choice).clone())).collect_vec();
    let shapes = advise_shapes(&curves, cores, &goal);
    let for_other_cores = |cores: u32| {
        let machinery = Machinery::projected(conditions, cores, &what_if).ok()?;
        let views = voters.iter().filter(|(view, _)| view.has_work()).map(|(view, _)| view.on(machinery));
        let curves = views.filter_map(|view| view.curve(view.choice()?)).collect_vec();
        let shapes = advise_shapes(&curves, cores, &goal);
        (!shapes.is_empty()).then_some(CoresAdvice { cores, basis: machinery.basis, shapes })
    };
    let other_cores = cores_within_reach(&conditions.dops).filter(|other| *other != cores).filter_map(for_other_cores);

    let prices = machinery.server.map(|server| server.prices).or(usual_prices);
    let by_size = prices.map(|prices| advise_by_size(&voters.iter().map(|(view, _)| *view).collect_vec(), &prices));

    Ok(Conclusion {
        measurements,
        goal,
        cores,
        basis: machinery.basis,
        caveats: caveats(measurements, machinery, &statements),
        other_cores: other_cores.collect(),
        job: conditions.chain.and_then(|_| job::totals(&statements, goal, deadline_chance)),
        by_size: by_size.unwrap_or_default(),
        what_if,
        statements,
        shapes,
    })
}

/// The powers of two whose rule DOPs and tuned values lie within the swept DOPs.
fn cores_within_reach(dops: &[u32]) -> impl Iterator<Item = u32> {
    let highest = dops.last().copied().unwrap_or(1);
    (1..16).map(|exponent| 1 << exponent).take_while(move |cores| cores * 3 / 2 <= highest)
}

fn caveats(measurements: &Measurements, machinery: Machinery, statements: &[StatementConclusion]) -> Vec<Caveat> {
    let conditions = &measurements.conditions;
    let projected = machinery.basis != Basis::Measured;
    let is_modelled = machinery.basis == Basis::Modelled;
    let is_grown =
        machinery.grow != 1.0 || statements.iter().any(|statement| !statement.runs.production.rows.is_empty());
    let writes_projected =
        statements.iter().flat_map(|statement| &statement.findings).any(|finding| finding.code() == Code::Projected);
    let has_writes = statements.iter().any(|statement| statement.advice.is_ok() && statement.runs.writes);
    let is_builtin = conditions.target.engine == pxtune_plan::EngineId::Builtin;
    let cases = [
        (Caveat::Interrupted, measurements.ending == Some(Ending::Interrupted)),
        (Caveat::BudgetSpent, measurements.ending == Some(Ending::BudgetSpent)),
        (Caveat::OtherCoresAsked, conditions.cores_asked.is_some()),
        (Caveat::Projected, projected && !is_modelled),
        (Caveat::Modelled, is_modelled),
        (Caveat::Grown, is_grown),
        (Caveat::ScaledToToday, statements.iter().any(|statement| statement.is_scaled_to_today)),
        (Caveat::WritesProjected, writes_projected),
        (Caveat::ClientsProjected, conditions.clients > 1 && (projected || writes_projected)),
        (Caveat::BuiltinEngine, is_builtin && !is_modelled),
        (Caveat::CommitNotTimed, conditions.capabilities.undo == Undo::Rollback && has_writes),
        (Caveat::NothingUndone, conditions.capabilities.undo == Undo::Nothing),
        (Caveat::NoPlan, !conditions.capabilities.plans),
        (Caveat::CoresElsewhere, !conditions.capabilities.plans && !conditions.capabilities.can_be_pinned),
        (Caveat::DebugBuild, is_builtin && !is_modelled && conditions.debug_build),
    ];
    cases.into_iter().filter_map(|(caveat, applies)| applies.then_some(caveat)).collect()
}
