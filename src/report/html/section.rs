//! One statement's part of a sweep's page.

use anyhow::Result;
use askama::Template;
use itertools::Itertools;
use pxtune_advisor::record::{Basis, Run, Statement, WordedFinding};

use super::{cost, curves, evidence, workers};
use crate::report::wording::{job, terms};
use crate::report::{placed, words};

/// Of the reason; the rest is folded.
const LEADING_SENTENCES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// The advice, the statement and its findings.
    Brief,
    /// With charts, figures and the plan.
    Full,
}

#[derive(Template)]
#[template(path = "statement.html")]
struct Section<'r> {
    run: &'r Run,
    statement: &'r Statement,
    number: usize,
    basis: Basis,
    is_full: bool,
    /// As HTML.
    charts: Vec<String>,
}

/// The HTML of the run's statement `at`.
pub fn section(run: &Run, at: usize, detail: Detail) -> Result<String> {
    let (statement, is_full) = (&run.statements[at], detail == Detail::Full);
    let mut charts = Vec::new();
    if is_full {
        charts.extend(curves::charts(run, statement)?.iter().map(ToString::to_string));
        if let Some(chart) = cost::chart(run, statement).filter(|_| !charts.is_empty()) {
            charts.insert(1, chart.render()?);
        }
    }
    let basis = run.basis_of(statement);
    Ok(Section { run, statement, number: at + 1, basis, is_full, charts }.render()?)
}

impl Section<'_> {
    fn is_advised(&self, dop: u32) -> bool {
        self.statement.advice.as_ref().is_some_and(|advice| advice.dop == dop)
    }

    fn is_redistribution(&self, fix: &str) -> bool {
        let winner = self.statement.advice.as_ref().and_then(|advice| advice.redistribution.as_ref());
        winner.is_some_and(|winner| winner.hint == fix)
    }

    /// Another distribution is left out, as it is shown in the whole statement.
    fn fixes<'f>(&self, finding: &'f WordedFinding) -> Vec<&'f String> {
        finding.fix.iter().filter(|fix| !self.is_redistribution(fix)).collect()
    }

    fn mentions_dfos(&self) -> bool {
        let reasons = self.statement.advice.iter().flat_map(|advice| [&advice.reason, &advice.limit]);
        reasons.chain(self.statement.findings.iter().map(|finding| &finding.message)).any(|text| text.contains("DFO"))
    }
}
