//! OceanBase's heaviest statements: from the SQL audit where there is one, else from the plan cache.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use itertools::Itertools;
use pxtune_sql::{Quoting, parameters, recorded};
use regex::Regex;

use super::{OceanBase, OceanBaseServer, schema};
use crate::Failure;
use crate::dialect::Syntax;
use crate::history::{History, HistoryViews, Log, PastStatement, Relation, is_marked, ranked};
use crate::link::Link;

const AUDIT: &str = "GV$OB_SQL_AUDIT";
/// seekdb has only the second.
const PLAN_CACHES: [&str; 2] = ["GV$OB_PLAN_CACHE_PLAN_STAT", "V$OB_PLAN_CACHE_PLAN_STAT"];
/// An application's successful statements, without the rows of their workers.
const AUDITED: &str =
    "IS_EXECUTOR_RPC = 0 AND IS_INNER_SQL = 0 AND RET_CODE = 0 AND DB_NAME = DATABASE() AND SQL_ID <> ''";
/// The most statements whose text is fetched from the audit.
const MOST_TEXTS: usize = 1000;
/// The views cut a text at 64 KiB, or at the character before.
const CUT_LENGTHS: std::ops::RangeInclusive<usize> = 65_532..=65_536;
const SOURCE_OF_VALUES: &str =
    "The plan cache keeps no values of prepared statements; GV$OB_SQL_AUDIT does, where there is one.";

impl HistoryViews for OceanBaseServer {
    fn history(&self, link: &mut Link, log: Option<Log>, shortest_seconds: f64) -> Result<History, Failure> {
        if log.is_some() {
            return Err(Failure::Fatal(
                "--log reads PostgreSQL's log; OceanBase's views hold the values themselves".into(),
            ));
        }
        if link.address().database.is_none() {
            return Err(Failure::Fatal(
                "name the application's database in the URL, as in mysql://user@host:2881/shop".into(),
            ));
        }
        let cache = plan_cache(link)?;
        let mut warnings = Vec::new();
        if !self.is_seekdb {
            let dops =
                cache.iter().flat_map(|(_, plans)| plans).filter_map(|(id, plan)| Some((id.as_str(), plan.dop?)));
            match audit(link, &dops.collect(), shortest_seconds) {
                Ok(statements) if statements.is_empty() => warnings.push(format!(
                    "{AUDIT} holds nothing for this database, so the plan cache is read; to fill it, turn on enable_sql_audit \
                     and ob_enable_sql_audit"
                )),
                Ok(statements) => return Ok(history(AUDIT, statements, warnings)),
                Err(Failure::Statement(cause)) => warnings.push(format!("cannot read {AUDIT}, so the plan cache is read: {cause}")),
                Err(failure) => return Err(failure),
            }
        }
        let (view, plans) = cache.map_err(|cause| {
            let user = link.address().user.split(['@', '#']).next().unwrap_or_default();
            Failure::Fatal(format!(
                "cannot read the server's history: {cause}; have a DBA run: GRANT SELECT ON oceanbase.* TO {user}"
            ))
        })?;
        Ok(history(view, plans.into_iter().map(|(_, plan)| plan).collect(), warnings))
    }

    /// The views have told all.
    fn complete(&self, _: &mut Link, _: &mut PastStatement) -> Result<(), Failure> {
        Ok(())
    }

    fn schema(&self, link: &mut Link, names: &BTreeSet<String>) -> Result<Vec<Relation>, Failure> {
        schema::read(link, names)
    }
}

fn history(view: &str, statements: Vec<PastStatement>, warnings: Vec<String>) -> History {
    let statements = ranked(statements, Quoting::MySql);
    History { source: view.into(), statements, unlisted_seconds: 0.0, warnings, source_of_values: SOURCE_OF_VALUES }
}

fn statement(text: String, executions: &str, microseconds: &str) -> PastStatement {
    static HOUSEKEEPING: LazyLock<Regex> = LazyLock::new(|| {
        // pxtune's own looks at the catalog have no mark, and nobody tunes the DOP of such a query.
        let catalog =
            r"\b(from|join)\s+`?(oceanbase|information_schema)`?\.|^SELECT (@@|VERSION\(\)|CONNECTION_ID\(\))";
        // The plan cache also lists the queries by which the optimiser samples tables and gathers statistics.
        let statistics = r"^SELECT\s*/\*\+[^*]*\b(DBMS_STATS\b|NO_REWRITE\b[^*]*DYNAMIC_SAMPLING\(0\))";
        Regex::new(&format!("(?i){catalog}|{statistics}")).expect("the pattern is valid")
    });
    PastStatement {
        executions: executions.parse().unwrap_or(0),
        seconds: microseconds.parse().unwrap_or(0.0) / 1e6,
        is_own: is_marked(&text) || HOUSEKEEPING.is_match(&text),
        is_cut: CUT_LENGTHS.contains(&text.len()),
        text,
        ..PastStatement::default()
    }
}

/// The highest DOP in an outline or in a statement's hints: `PARALLEL(4)`, or `PARALLEL(@"SEL$1" "t" 4)`.
fn highest_dop(hints: &str) -> Option<u32> {
    static DOP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\bPARALLEL\(\s*(?:[^()]*[\s,])?(\d+)\s*\)").expect("the pattern is valid"));
    DOP.captures_iter(hints).filter_map(|found| found[1].parse().ok()).max()
}

/// The view that was read, and each plan with its SQL_ID.
type PlanCache = (&'static str, Vec<(String, PastStatement)>);

/// The inner error is the server's refusal.
fn plan_cache(link: &mut Link) -> Result<Result<PlanCache, String>, Failure> {
    let mut refusal = String::new();
    for view in PLAN_CACHES {
        let plans = link.texts(&format!(
            "SELECT SQL_ID, QUERY_SQL, EXECUTIONS, ELAPSED_TIME, OUTLINE_DATA FROM oceanbase.{view} WHERE EXECUTIONS > 0 AND DB_ID IN \
             (SELECT OBJECT_ID FROM oceanbase.DBA_OBJECTS WHERE OBJECT_TYPE = 'DATABASE' AND OBJECT_NAME = DATABASE()) \
             ORDER BY ELAPSED_TIME"
        ));
        let plan = |[id, text, executions, microseconds, outline]: [String; 5]| {
            let dop = highest_dop(&outline).or((!outline.is_empty()).then_some(1));
            (id, PastStatement { dop, ..statement(text, &executions, &microseconds) })
        };
        match plans {
            Ok(plans) => return Ok(Ok((view, plans.into_iter().map(plan).collect()))),
            Err(Failure::Statement(cause)) => refusal = cause,
            Err(failure) => return Err(failure),
        }
    }
    Ok(Err(refusal))
}

/// `dops` has the plan cache's DOPs by SQL_ID, since the audit counts only the workers of all DFOs together.
fn audit(link: &mut Link, dops: &HashMap<&str, u32>, shortest_seconds: f64) -> Result<Vec<PastStatement>, Failure> {
    let totals: Vec<[String; 4]> = link.texts(&format!(
        "SELECT SQL_ID, COUNT(*), SUM(ELAPSED_TIME), MAX(EXPECTED_WORKER_COUNT) FROM oceanbase.{AUDIT} WHERE {AUDITED} \
         GROUP BY SQL_ID ORDER BY 3 DESC"
    ))?;
    let is_long = |[_, executions, time, _]: &&[String; 4]| {
        statement(String::new(), executions, time).mean_seconds() >= shortest_seconds
    };
    let ids = totals.iter().filter(is_long).take(MOST_TEXTS).map(|[id, ..]| OceanBase.literal(id)).join(", ");
    // The execution nearest to the mean time stands for the others.
    let typical = format!(
        "SELECT SQL_ID, QUERY_SQL, PARAMS_VALUE FROM (SELECT SQL_ID, QUERY_SQL, PARAMS_VALUE, \
           ROW_NUMBER() OVER (PARTITION BY SQL_ID ORDER BY ABS(ELAPSED_TIME - mean)) nearness \
           FROM (SELECT SQL_ID, QUERY_SQL, PARAMS_VALUE, ELAPSED_TIME, AVG(ELAPSED_TIME) OVER (PARTITION BY SQL_ID) mean \
             FROM oceanbase.{AUDIT} WHERE {AUDITED} AND SQL_ID IN ({ids})) timed) ordered WHERE nearness = 1"
    );
    let typical: Vec<[String; 3]> = if ids.is_empty() { Vec::new() } else { link.texts(&typical)? };
    let mut typical: HashMap<_, _> = typical.into_iter().map(|[id, text, values]| (id, (text, values))).collect();
    let audited = |[id, executions, microseconds, workers]: [String; 4]| {
        let (text, values) = typical.remove(&id).unwrap_or_default();
        let values = recorded::literals(&values, Quoting::MySql);
        PastStatement {
            values: values
                .filter(|values| values.len() == parameters::count(&text, Quoting::MySql))
                .unwrap_or_default(),
            dop: if workers == "0" { Some(1) } else { dops.get(id.as_str()).copied().or_else(|| highest_dop(&text)) },
            ..statement(text, &executions, &microseconds)
        }
    };
    Ok(totals.into_iter().map(audited).collect())
}
