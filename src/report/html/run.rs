//! The page of one sweep.

use anyhow::Result;
use askama::Template;
use itertools::Itertools;

use super::section::{Detail, section};
use super::{cards, chain, curves};
use crate::report::wording::{self, job, terms};
use crate::report::{by_size, findings, words};
use pxtune_advisor::record::{Basis, CoresAdvice, GoalName, Run, ShapeAdvice};

/// Charts are added while the page stays below this, so that it opens quickly and can be mailed.
const MOST_BYTES: usize = 2_400_000;
/// With more statements, the browser is told to lay out only those in view.
const MANY_STATEMENTS: usize = 50;

#[derive(Template)]
#[template(path = "run.html")]
struct Page<'r> {
    run: &'r Run,
    findings: Vec<findings::FindingGroup<'r>>,
    /// Each statement's, as HTML.
    sections: Vec<String>,
}

/// The statements named in `detailed` get their charts in any case, and then the slowest, while there is room.
pub fn page(run: &Run, detailed: &[String]) -> Result<String> {
    let brief = (0..run.statements.len()).map(|at| section(run, at, Detail::Brief));
    let mut page = Page { run, findings: findings::gather(run), sections: brief.try_collect()? };
    let mut bytes = page.render()?.len();

    let is_named = |at: usize| detailed.contains(&run.statements[at].name);
    let seconds = |at: usize| run.statements[at].advised_point().map_or(0.0, |point| point.seconds);
    let by_importance =
        |a: &usize, b: &usize| is_named(*b).cmp(&is_named(*a)).then(seconds(*b).total_cmp(&seconds(*a)));
    for (rank, at) in (0..run.statements.len()).sorted_by(by_importance).enumerate() {
        let full = section(run, at, Detail::Full)?;
        bytes = bytes + full.len() - page.sections[at].len();
        if bytes > MOST_BYTES && rank > 0 && !is_named(at) {
            break;
        }
        page.sections[at] = full;
    }
    Ok(page.render()?)
}

impl Page<'_> {
    fn unadvised(&self) -> usize {
        self.run.statements.iter().filter(|statement| statement.advice.is_none()).count()
    }

    fn findings_mention_dfos(&self) -> bool {
        self.findings.iter().any(|kind| kind.message.contains("DFO"))
    }

    /// The run's own advice among that for other core counts.
    fn by_cores(&self) -> Vec<CoresAdvice> {
        let own = CoresAdvice { cores: self.run.cores, basis: self.run.basis, shapes: self.run.shapes.clone() };
        let all = [own].into_iter().chain(self.run.other_cores.iter().cloned());
        all.unique_by(|advice| advice.cores).sorted_by_key(|advice| advice.cores).collect()
    }

    fn same_shape<'a>(&self, advice: &'a CoresAdvice, shape: &ShapeAdvice) -> Option<&'a ShapeAdvice> {
        advice.shapes.iter().find(|other| other.shape == shape.shape)
    }

    /// The heading of the column for the goal that was not asked for.
    fn other_goal(&self) -> &'static str {
        if self.run.goal == GoalName::Fastest { "Balanced" } else { "Fastest" }
    }
}
