//! DDL as a step. It commits and EXPLAIN does not take it, so it runs only in the scratch space and is dropped again.

use pxtune_advisor::measurements::Planned;
use pxtune_advisor::record::Remedy;
use pxtune_plan::{PlanFacts, Shape};
use sqlparser::tokenizer::Token;

use super::{OceanBase, OceanBaseServer, hints, planning};
use crate::Failure;
use crate::dialect::{JobSteps, Syntax};
use crate::link::Link;
use crate::safety::{Ddl, Tokens};
use crate::script::Subject;
use crate::server::{Prepared, Request, terminated};

/// One DFO reads while another sorts or writes.
const FEWEST_DFOS: u32 = 2;

impl JobSteps for OceanBase {
    fn rolls_back_ddl(&self) -> bool {
        false
    }

    fn undo_ddl(&self, ddl: &Ddl) -> Option<String> {
        match ddl {
            Ddl::CreateTableAs { table } => Some(format!("DROP TABLE IF EXISTS {}", self.quote(&table.name))),
            Ddl::CreateIndex { name, table } => {
                Some(format!("DROP INDEX {} ON {}", self.quote(name.as_ref()?), self.quote(&table.name)))
            }
            Ddl::Truncate { .. } => None,
        }
    }

    fn sets_only_user_variables(&self, tokens: &Tokens) -> bool {
        let commas = tokens.top_level().filter(|at| *tokens.token(*at) == Token::Comma);
        [0].into_iter().chain(commas).all(|at| tokens.name(at + 1).is_some_and(|name| name.rfind('@') == Some(0)))
    }

    fn reset_after(&self, _: &str) -> Option<String> {
        None
    }
}

pub fn plan(
    server: &OceanBaseServer,
    link: &mut Link,
    subject: &Subject,
    ddl: &Ddl,
    dop: u32,
) -> Result<Prepared, Failure> {
    let (table, view, index) = match ddl {
        Ddl::Truncate { .. } => return Ok(Prepared::as_written(subject)),
        Ddl::CreateTableAs { table } => (table, "tables", String::new()),
        Ddl::CreateIndex { name, table } => (
            table,
            "statistics",
            format!(" AND index_name = {}", OceanBase.literal(name.as_deref().unwrap_or_default())),
        ),
    };
    // With IF NOT EXISTS the run would do nothing, and undoing it would drop what the set-up made.
    let existing = link.column(&format!(
        "SELECT table_name FROM information_schema.{view} WHERE table_schema = DATABASE() AND LOWER(table_name) = LOWER({}){index}",
        OceanBase.literal(&table.name)
    ))?;
    if !existing.is_empty() {
        return Err(Failure::Statement("what it creates is there already, so it cannot be measured".into()));
    }

    let hinted = planning::splice(subject, dop, &[])?;
    let mut planned = Planned { hint: hinted.hint.clone(), ..Planned::default() };
    let mut read = PlanFacts { shape: Some(Shape::SingleTable), ..PlanFacts::default() };
    if matches!(ddl, Ddl::CreateTableAs { .. }) {
        let (extended, plan) = planning::explain(link, &Request::plain(query_of(&hinted.text)?, &subject.parameters))?;
        planned.findings = hints::findings(&hinted, &extended, &plan, dop);
        // The query was explained without the write that takes ENABLE_PARALLEL_DML.
        planned.findings.retain(|finding| finding.code() != pxtune_advisor::findings::Code::HintIgnored);
        (planned.text, read) = (hints::brief(&extended), plan.facts);
    }
    let dfos = if dop == 1 { 0 } else { read.concurrent_dfos.unwrap_or(0).max(FEWEST_DFOS) };
    let workers = dop * dfos;
    let admitted = server.target.map(|target| pxtune_plan::admitted_dop(dop, workers, dfos, target).unwrap_or(1));
    planned.granted_dop = admitted.filter(|granted| *granted < dop);
    planned.facts = PlanFacts {
        shape: read.shape,
        max_dop: Some(dop),
        concurrent_dfos: Some(dfos),
        peak_workers: Some(workers),
        ..PlanFacts::default()
    };
    let remedies = vec![
        Remedy { title: "With the hint".into(), sql: terminated(&hinted.text) },
        Remedy { title: "For all DDL of a session".into(), sql: format!("SET _force_parallel_ddl_dop = {dop};") },
    ];
    Ok(Prepared {
        request: Request::plain(&hinted.text, &subject.parameters),
        planned,
        remedies,
        pool_workers: workers,
    })
}

/// Of a CREATE TABLE AS.
fn query_of(text: &str) -> Result<&str, Failure> {
    let tokens = Tokens::read(text, &OceanBase).map_err(Failure::Statement)?;
    let opens_query =
        |at: usize| tokens.is(at, &["SELECT"]) || (tokens.is(at, &["WITH"]) && !tokens.is(at + 1, &["COLUMN"]));
    let first = tokens.positions().find(|at| opens_query(*at)).unwrap_or_default();
    let brackets = (0..first).rev().take_while(|at| *tokens.token(*at) == Token::LParen).count();
    Ok(&text[tokens.offset(first - brackets)..])
}
