//! Turns measurements and a goal into advice.

mod contest;
mod doubt;
mod findings;
mod job;
mod limit;
mod statement;
mod view;

use itertools::Itertools;

use crate::findings::Code;
use crate::goal::Goal;
use crate::job::{Form, Totals};
use crate::measurements::{Ending, Measurements, Undo};
use crate::record::{Basis, CoresAdvice, ShapeAdvice};
use crate::shapes::advise_shapes;
pub use contest::{Standing, Trial, standing};
pub use findings::{JoinFault, join_faults};
pub use job::goal_of_a_step;
pub use limit::{Bottleneck, Limit, NextStep, Pacer};
pub use statement::{NoAdvice, Recommendation, StatementConclusion};
pub use view::{Machinery, View};

pub struct Conclusion<'m> {
    pub measurements: &'m Measurements,
    pub goal: Goal,
    pub cores: u32,
    pub basis: Basis,
    pub statements: Vec<StatementConclusion<'m>>,
    /// Of a chain: its time at the advice, and its other sums.
    pub job: Option<(f64, Totals)>,
    pub shapes: Vec<ShapeAdvice>,
    /// Projected from the same runs.
    pub other_cores: Vec<CoresAdvice>,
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

/// The advice for `cores`, which need not be those that the sweep was made for.
pub fn conclude(measurements: &Measurements, cores: u32, goal: Goal) -> Result<Conclusion<'_>, CannotProject> {
    let conditions = &measurements.conditions;
    let machinery = Machinery::new(conditions, cores)?;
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
        let machinery = Machinery::projected(conditions, cores).ok()?;
        let views = voters.iter().filter(|(view, _)| view.has_work()).map(|(view, _)| view.on(machinery));
        let curves = views.filter_map(|view| view.curve(view.choice()?)).collect_vec();
        let shapes = advise_shapes(&curves, cores, &goal);
        (!shapes.is_empty()).then_some(CoresAdvice { cores, basis: Basis::Projected, shapes })
    };
    let other_cores = cores_within_reach(&conditions.dops).filter(|other| *other != cores).filter_map(for_other_cores);

    Ok(Conclusion {
        measurements,
        goal,
        cores,
        basis: machinery.basis,
        caveats: caveats(measurements, machinery.basis, &statements),
        other_cores: other_cores.collect(),
        job: conditions.chain.and_then(|_| job::totals(&statements, goal, deadline_chance)),
        statements,
        shapes,
    })
}

/// The powers of two whose rule DOPs and tuned values lie within the swept DOPs.
fn cores_within_reach(dops: &[u32]) -> impl Iterator<Item = u32> {
    let highest = dops.last().copied().unwrap_or(1);
    (1..16).map(|exponent| 1 << exponent).take_while(move |cores| cores * 3 / 2 <= highest)
}

fn caveats(measurements: &Measurements, basis: Basis, statements: &[StatementConclusion]) -> Vec<Caveat> {
    let conditions = &measurements.conditions;
    let projected = basis == Basis::Projected;
    let writes_projected =
        statements.iter().flat_map(|statement| &statement.findings).any(|finding| finding.code() == Code::Projected);
    let has_writes = statements.iter().any(|statement| statement.advice.is_ok() && statement.runs.writes);
    let is_builtin = conditions.target.engine == pxtune_plan::EngineId::Builtin;
    let cases = [
        (Caveat::Interrupted, measurements.ending == Some(Ending::Interrupted)),
        (Caveat::BudgetSpent, measurements.ending == Some(Ending::BudgetSpent)),
        (Caveat::OtherCoresAsked, conditions.cores_asked.is_some()),
        (Caveat::Projected, projected),
        (Caveat::WritesProjected, writes_projected),
        (Caveat::ClientsProjected, conditions.clients > 1 && (projected || writes_projected)),
        (Caveat::BuiltinEngine, is_builtin),
        (Caveat::CommitNotTimed, conditions.capabilities.undo == Undo::Rollback && has_writes),
        (Caveat::NothingUndone, conditions.capabilities.undo == Undo::Nothing),
        (Caveat::NoPlan, !conditions.capabilities.plans),
        (Caveat::CoresElsewhere, !conditions.capabilities.plans && !conditions.capabilities.can_be_pinned),
        (Caveat::DebugBuild, is_builtin && conditions.debug_build),
    ];
    cases.into_iter().filter_map(|(caveat, applies)| applies.then_some(caveat)).collect()
}
