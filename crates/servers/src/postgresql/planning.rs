//! Finds the settings with which PostgreSQL plans a DOP, and words them for pasting.

use itertools::Itertools;
use pxtune_advisor::findings::{Finding, FromServer};
use pxtune_advisor::measurements::Planned;
use pxtune_advisor::record::Remedy;
use pxtune_plan::ReadPlan;
use pxtune_sql::Kind;
use serde_json::json;

use super::workers::WorkerSettings;
use super::{PostgreSql, audit};
use crate::Failure;
use crate::dialect::Syntax;
use crate::link::Link;
use crate::script::Subject;
use crate::server::{Prepared, Request, terminated, unreadable_plan};

const CEILING: &str = "SET LOCAL max_parallel_workers_per_gather = ";
/// At their defaults these keep the planner below the workers asked for, unless the table is large.
const COSTS: [&str; 4] =
    ["parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size", "min_parallel_index_scan_size"];

/// What makes the planner take so many workers.
#[derive(Clone, Default)]
struct Levers {
    workers: u32,
    has_zero_costs: bool,
    /// The tables whose `parallel_workers` option is set. Without it, their size decides.
    tables: Vec<String>,
}

impl Levers {
    fn statements(&self) -> Vec<String> {
        let workers = self.workers;
        let options = self.tables.iter().map(|table| format!("ALTER TABLE {table} SET (parallel_workers = {workers})"));
        let costs = COSTS.iter().filter(|_| self.has_zero_costs).map(|cost| format!("SET LOCAL {cost} = 0"));
        options.chain([format!("{CEILING}{workers}")]).chain(costs).collect()
    }

    fn for_a_session(&self, separator: &str) -> String {
        let lasting =
            |sql: &String| sql.strip_prefix("SET LOCAL").map_or(format!("{sql};"), |rest| format!("SET{rest};"));
        self.statements().iter().map(lasting).join(separator)
    }
}

struct Explained {
    levers: Levers,
    request: Request,
    text: String,
    plan: ReadPlan,
    workers: u32,
}

impl Explained {
    fn new(link: &mut Link, statement: &Request, levers: Levers) -> Result<Self, Failure> {
        let late_read_only = (!levers.tables.is_empty()).then_some("SET TRANSACTION READ ONLY");
        let request = Request { settings: levers.statements(), late_read_only, ..statement.clone() };
        let text = request.explain(link, "EXPLAIN")?;
        let plan = pxtune_plan::read_plan(&text).map_err(unreadable_plan)?;
        Ok(Self { levers, request, text, workers: plan.workers_planned.unwrap_or(0), plan })
    }

    /// Takes the plan that these levers give, if it has more workers.
    fn raise(&mut self, link: &mut Link, levers: Levers) -> Result<(), Failure> {
        let other = Self::new(link, &self.request, levers)?;
        if other.workers > self.workers {
            *self = other;
        }
        Ok(())
    }

    /// The steps of JIT compilation that the plan's cost has earned.
    fn compilation(&self) -> Option<&str> {
        self.text.split_once("\nJIT:")?.1.lines().find(|line| line.trim_start().starts_with("Options:"))
    }
}

/// `sql` is the subject's text as it is sent.
pub fn plan(
    link: &mut Link,
    subject: &Subject,
    sql: &str,
    dop: u32,
    settings: WorkerSettings,
) -> Result<Prepared, Failure> {
    let statement = Request::plain(sql, &subject.parameters);
    let wanted = settings.workers_for(dop);
    let reachable = wanted.min(settings.launchable().unwrap_or(wanted));
    let mut chosen = Explained::new(link, &statement, Levers { workers: wanted, ..Levers::default() })?;
    if chosen.workers < wanted {
        chosen.raise(link, Levers { has_zero_costs: true, ..chosen.levers.clone() })?;
    }
    let scanned = if chosen.workers > 0 { audit::parallel_scans(link, &chosen.request)? } else { Vec::new() };
    let tables = scanned.iter().map(|table| table.name.clone()).collect_vec();
    // The user's tables are never altered, and several clients would wait for each other's ALTER.
    let may_alter = !subject.is_live && !subject.is_concurrent && !scanned.iter().any(|table| table.has_own_workers);
    if may_alter && !tables.is_empty() && chosen.workers < reachable {
        chosen.raise(link, Levers { workers: wanted, has_zero_costs: true, tables: tables.clone() })?;
    }

    let planned_dop = settings.dop_of(chosen.workers);
    let budget = settings.launchable().map(|workers| settings.dop_of(workers));
    let granted_dop = budget.filter(|budget| *budget < dop).map(|budget| budget.min(planned_dop));
    let mut findings: Vec<Finding> = Vec::new();
    let is_serial_write = subject.effects.writes && !subject.effects.creates;
    if is_serial_write {
        findings.push(FromServer::WritesNeverParallel.into());
    } else if chosen.workers == 0 && dop > 1 {
        findings.push(FromServer::NoWorkersAtZeroCost.into());
    } else if planned_dop < dop {
        let lift = Levers { workers: reachable, has_zero_costs: true, tables: tables.clone() };
        let lift = Some(lift).filter(|_| reachable > chosen.workers && !tables.is_empty());
        let figures = FromServer::WorkersByTableSize {
            asked: dop,
            planned: planned_dop,
            workers: lift.as_ref().map(|lift| lift.workers),
        };
        findings.push(Finding { fix: lift.iter().map(|lift| lift.for_a_session("\n")).collect(), ..figures.into() });
    }
    if let Some(granted) = granted_dop.filter(|granted| *granted < planned_dop) {
        let figures = FromServer::WorkerProcessesTooFew { planned: planned_dop, granted };
        findings.push(Finding { fix: vec![settings.budget_sql(chosen.workers.into())], ..figures.into() });
    }
    if chosen.workers > 0 && Explained::new(link, &statement, Levers::default())?.compilation() != chosen.compilation()
    {
        findings.push(Finding { fix: vec!["SET jit = off;".into()], ..FromServer::CompilationDiffers { dop }.into() });
    }
    if subject.tokens.comments.iter().any(|comment| comment.starts_with('+')) {
        findings.push(FromServer::HintsNotRead.into());
    }

    let Explained { levers, request, text, plan, workers } = chosen;
    let (mut facts, mut dfos) = (plan.facts, plan.tree.map(|tree| tree.dfos()).unwrap_or_default());
    facts.max_dop = Some(planned_dop);
    if workers > 0 {
        facts.peak_workers = facts.peak_workers.map(|workers| settings.dop_of(workers));
        dfos.iter_mut().for_each(|dfo| dfo.dop = dfo.dop.map(|workers| settings.dop_of(workers)));
    }
    let planned = Planned { facts, dfos, text, hint: levers.for_a_session(" "), granted_dop, findings };
    let remedies = if is_serial_write { Vec::new() } else { remedies(subject, levers, tables, settings) };
    Ok(Prepared { request, planned, remedies, pool_workers: workers })
}

fn remedies(subject: &Subject, levers: Levers, tables: Vec<String>, settings: WorkerSettings) -> Vec<Remedy> {
    let (workers, dop) = (levers.workers, settings.dop_of(levers.workers));
    let statements = levers.statements().iter().chain([&subject.text]).map(|sql| terminated(sql)).join("\n");
    let leader = if settings.leader_works { " and the leader" } else { "" };
    let scope = if levers.tables.is_empty() {
        "For this statement alone"
    } else {
        "For this statement, with a lasting option on its tables"
    };
    let caveat = if workers > 0 { "; a cursor, a PL/pgSQL FOR loop or a JDBC fetch size gets no workers" } else { "" };
    let mut remedies = vec![Remedy {
        title: format!("{scope} (DOP {dop} is {workers} workers{leader}{caveat})"),
        sql: format!("BEGIN;\n{statements}\nCOMMIT;"),
    }];
    if !tables.is_empty() {
        let title =
            "For every parallel scan of its tables, whatever their size, in a session with these settings".into();
        remedies.push(Remedy { title, sql: Levers { tables, ..levers }.for_a_session("\n") });
    }
    remedies
}

/// What an EXPLAIN shows in a dry run: a query gets all the workers that its transaction allows.
pub fn dry_run_plan(transaction: &str, sql: &str) -> Option<String> {
    let statement = sql.strip_prefix("EXPLAIN ")?;
    if statement.split_once(") ").is_some_and(|(options, _)| options.ends_with("FORMAT JSON")) {
        return Some(json!([{"Plan": {"Actual Rows": 1}}]).to_string());
    }
    let is_write = matches!(
        pxtune_sql::classify(statement, PostgreSql.quoting()),
        Kind::InsertValues | Kind::InsertSelect | Kind::Update | Kind::Delete | Kind::Merge
    );
    let ceiling = transaction.rsplit_once(CEILING).and_then(|(_, rest)| rest.split(';').next()?.parse::<u32>().ok());
    let scan = "Seq Scan on t  (cost=0.00..1.00 rows=1 width=4)";
    Some(match ceiling.filter(|workers| *workers > 0 && !is_write) {
        Some(workers) => {
            format!("Gather  (cost=0.00..1.00 rows=1 width=4)\n  Workers Planned: {workers}\n  ->  Parallel {scan}")
        }
        None => scan.into(),
    })
}
