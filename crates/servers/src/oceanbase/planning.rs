//! Puts a DOP into a statement, and reads what OceanBase plans and will grant.

use std::collections::BTreeMap;

use itertools::Itertools;
use pxtune_advisor::findings::{Finding, FromServer};
use pxtune_advisor::measurements::Planned;
use pxtune_advisor::record::Remedy;
use pxtune_plan::ReadPlan;
use pxtune_sql::{Kind, Spliced};
use regex::Regex;

use super::nodes::Nodes;
use super::rules::has_hint;
use super::{OceanBase, OceanBaseServer, TARGET, hints, joins, obstacles};
use crate::Failure;
use crate::dialect::Syntax;
use crate::link::Link;
use crate::script::Subject;
use crate::server::{Prepared, Request, terminated, unreadable_plan};

const NO_STATISTICS: &str = "NO_GATHER_OPTIMIZER_STATISTICS";
const DIRECT_LOAD: &str = "the tenant's default_load_mode makes it a direct load, which locks the table and does not take \
                           its usual path inside a transaction; add the hint NO_DIRECT to tune the ordinary insert";

pub fn splice(subject: &Subject, dop: u32, extra_hints: &[String]) -> Result<Spliced, Failure> {
    pxtune_sql::splice(&subject.text, OceanBase.quoting(), dop, extra_hints)
        .map_err(|error| Failure::Statement(error.message))
}

pub fn explain(link: &mut Link, request: &Request) -> Result<(String, ReadPlan), Failure> {
    link.confirm_reading(&request.text)?;
    let extended = request.explain(link, "EXPLAIN EXTENDED_NOADDR")?;
    let plan = pxtune_plan::read_plan(&extended).map_err(unreadable_plan)?;
    Ok((extended, plan))
}

pub fn plan(
    server: &OceanBaseServer,
    link: &mut Link,
    subject: &Subject,
    dop: u32,
    table_dops: &BTreeMap<String, u32>,
) -> Result<Prepared, Failure> {
    let is_insert_select = pxtune_sql::classify(&subject.text, OceanBase.quoting()) == Kind::InsertSelect;
    if is_insert_select
        && server.loads_directly
        && subject.tokens.is(0, &["INSERT"])
        && !has_hint(&subject.tokens, "NO_DIRECT")
    {
        return Err(Failure::Statement(DIRECT_LOAD.into()));
    }
    let mut extra_hints = pxtune_sql::table_hints(&subject.text, table_dops);
    let advised = splice(subject, dop, &extra_hints)?;
    // This hint keeps a rolled-back run harmless, so it is no part of the advice.
    let spares_statistics = is_insert_select && server.gathers_statistics_for_good;
    extra_hints.extend(spares_statistics.then(|| NO_STATISTICS.into()));
    let request = Request::plain(&splice(subject, dop, &extra_hints)?.text, &subject.parameters);
    let (extended, plan) = explain(link, &request)?;
    if extended.lines().any(|line| line.trim_start().starts_with("Direct-mode") && line.contains("is enabled")) {
        return Err(Failure::Statement(DIRECT_LOAD.into()));
    }
    if spares_statistics && subject.is_live && extended.contains("OPTIMIZER STATS") {
        return Err(Failure::Statement(
            "its plan gathers statistics, which this version keeps in spite of a rollback".into(),
        ));
    }

    let mut findings = hints::findings(&advised, &extended, &plan, dop);
    obstacles::name_all(link, subject, &mut findings)?;
    let own_nodes = if server.is_seekdb { None } else { Nodes::of_tables(link, &subject.tokens.names())? };
    if let Some((own, all)) = own_nodes.zip(server.nodes).filter(|(own, all)| own.cores != all.cores) {
        findings.push(
            FromServer::LeadersHaveOtherCores { cores: own.cores, nodes: own.count, sweep_cores: all.cores }.into(),
        );
    }
    if subject.is_live && dop > 1 && hints::has_outline(link, &subject.tokens)? {
        findings.push(FromServer::OutlineBypassed.into());
    }
    let (granted_dop, shortage) = granted(server, &plan, own_nodes.or(server.nodes)).unzip();
    findings.extend(shortage);

    let pool_workers = plan.facts.peak_workers.filter(|_| plan.facts.max_dop > Some(1)).unwrap_or(0);
    let (remedies, dfos) = (remedies(subject, &advised, dop), plan.tree.map(|tree| tree.dfos()).unwrap_or_default());
    let mut planned =
        Planned { facts: plan.facts, dfos, text: hints::brief(&extended), hint: advised.hint, granted_dop, findings };
    planned.findings.extend(joins::few_partitions(&extended, &planned, dop));
    Ok(Prepared { request, planned, remedies, pool_workers })
}

/// The DOP that the statement will get, with the cause, where that is less than the planned one.
fn granted(server: &OceanBaseServer, plan: &ReadPlan, nodes: Option<Nodes>) -> Option<(u32, Finding)> {
    let planned = plan.facts.max_dop?;
    // However many nodes a statement runs on, it is admitted with no more workers than one target.
    let by_target = server.target.zip(plan.facts.peak_workers).zip(plan.facts.concurrent_dfos).map(
        |((target, peak_workers), dfos)| {
            let granted = pxtune_plan::admitted_dop(planned, peak_workers, dfos, target).unwrap_or(1);
            let figures =
                FromServer::ServersTargetTooLow { planned, granted, peak_workers, target: target.to_string() };
            (granted, Finding { fix: vec![format!("SET GLOBAL {TARGET} = {peak_workers};")], ..figures.into() })
        },
    );
    let by_cpus = nodes.filter(|_| server.workers_per_cpu > 0).map(|nodes| {
        let granted = nodes.cores.saturating_mul(server.workers_per_cpu);
        (granted, FromServer::WorkersPerCpuTooFew { planned, granted, per_cpu: server.workers_per_cpu }.into())
    });
    by_target.into_iter().chain(by_cpus).filter(|(granted, _)| *granted < planned).min_by_key(|(granted, _)| *granted)
}

fn remedies(subject: &Subject, advised: &Spliced, dop: u32) -> Vec<Remedy> {
    let setting = if subject.effects.writes && dop > 1 {
        format!("SET _enable_parallel_dml = 1, _force_parallel_dml_dop = {dop};")
    } else {
        format!("SET _force_parallel_query_dop = {dop};")
    };
    let remedy = |title: &str, sql| Remedy { title: title.into(), sql };
    vec![
        remedy(
            "With the hint (the mysql and mariadb clients strip hints without --comments)",
            terminated(&advised.text),
        ),
        remedy("For every statement of a session that has no PARALLEL hint", setting),
        remedy(
            "As an outline, for SQL that cannot be edited (the text must match the application's to the space)",
            terminated(&hints::outline(subject, &advised.hint, &advised.text)),
        ),
    ]
}

/// What an EXPLAIN shows in a dry run: one scan at the hinted DOP.
pub fn dry_run_plan(sql: &str) -> Option<String> {
    let hint =
        Regex::new(r"(?s)^EXPLAIN .*?/\*\+ (?:ENABLE_PARALLEL_DML )?PARALLEL\((\d+)\)").expect("the pattern is valid");
    let dop = &hint.captures(sql)?[1];
    let rule = "=".repeat(53);
    let lines = [
        &rule,
        "|ID|OPERATOR           |NAME    |EST.ROWS|EST.TIME(us)|",
        &"-".repeat(53),
        "|0 |PX COORDINATOR     |        |1       |1           |",
        "|1 | EXCHANGE OUT DISTR|:EX10000|1       |1           |",
        "|2 |  TABLE FULL SCAN  |t       |1       |1           |",
        &rule,
        "Outputs & filters:",
        "  0 - output(nil), filter(nil)",
        "  1 - output(nil), filter(nil)",
        &format!("      dop={dop}"),
        "  2 - output(nil), filter(nil)",
    ];
    Some(lines.iter().join("\n"))
}
