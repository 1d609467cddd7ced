//! The page of one sweep.

use anyhow::Result;
use askama::Template;
use itertools::Itertools;

use super::chart::Chart;
use super::{curves, workers};
use crate::report::{by_size, findings, words};
use pxtune_advisor::record::{Advice, Basis, CoresAdvice, Run, ShapeAdvice, Statement};

const LONGEST_TABLE_HINT: usize = 42;

#[derive(Template)]
#[template(path = "run.html")]
struct Page<'r> {
    run: &'r Run,
    findings: Vec<findings::FindingGroup<'r>>,
    sections: Vec<Section<'r>>,
}

struct Section<'r> {
    statement: &'r Statement,
    charts: Vec<Chart>,
    plan: Vec<workers::PlanRow<'r>>,
    splits: Vec<workers::Split>,
    timeline: Option<workers::Timeline>,
}

pub fn page(run: &Run) -> Result<String> {
    let section = |statement| -> Result<Section> {
        Ok(Section {
            statement,
            charts: curves::charts(run, statement)?,
            plan: workers::plan(statement),
            splits: workers::splits(statement),
            timeline: workers::timeline(statement),
        })
    };
    let sections = run.statements.iter().map(section).try_collect()?;
    Ok(Page { run, findings: findings::gather(run), sections }.render()?)
}

impl Page<'_> {
    fn unadvised(&self) -> usize {
        self.run.statements.iter().filter(|statement| statement.advice.is_none()).count()
    }

    fn allowed_loss(&self) -> String {
        words::percent(self.run.goal().allowed_loss())
    }

    fn is_advised(&self, statement: &Statement, dop: u32) -> bool {
        statement.advice.as_ref().is_some_and(|advice| advice.dop == dop)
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

    /// A long hint keeps only its DOP in the summary; its button still copies all of it.
    fn brief_hint(&self, advice: &Advice) -> String {
        if advice.hint.len() <= LONGEST_TABLE_HINT || !advice.hint.starts_with("/*+") {
            return advice.hint.clone();
        }
        let parts = advice.hint.split_whitespace().filter(|part| part.contains("PARALLEL"));
        format!("/*+ {} … */", parts.take(2).join(" "))
    }
}
