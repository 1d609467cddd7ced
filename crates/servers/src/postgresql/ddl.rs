//! DDL as a step, which a rollback undoes. EXPLAIN does not take CREATE INDEX, so its workers follow from the rule in
//! PostgreSQL's `plan_create_index_workers`.

use itertools::Itertools;
use pxtune_advisor::findings::FromServer;
use pxtune_advisor::measurements::Planned;
use pxtune_advisor::record::Remedy;
use pxtune_plan::{PlanFacts, Shape};

use super::PostgreSql;
use super::workers::WorkerSettings;
use crate::Failure;
use crate::dialect::{JobSteps, Syntax};
use crate::link::Link;
use crate::safety::{Ddl, Table, Tokens};
use crate::script::Subject;
use crate::server::{Prepared, Request, terminated};

/// Of `maintenance_work_mem`. The server takes only as many processes as can each have this much.
const MEGABYTES_PER_PROCESS: u32 = 32;
/// The index methods that workers can build, each with the first version that can.
const PARALLEL_METHODS: [(&str, u32); 3] = [("btree", 110_000), ("brin", 170_000), ("gin", 180_000)];

impl JobSteps for PostgreSql {
    fn rolls_back_ddl(&self) -> bool {
        true
    }

    fn undo_ddl(&self, _: &Ddl) -> Option<String> {
        None
    }

    fn sets_only_user_variables(&self, _: &Tokens) -> bool {
        false
    }

    fn reset_after(&self, advice: &str) -> Option<String> {
        let reset = |sql: &str| match sql.rsplit_once(" SET (") {
            Some((alter_table, _)) => Some(format!("{alter_table} RESET (parallel_workers);")),
            None => Some(format!("RESET {};", sql.strip_prefix("SET ")?.split(' ').next()?)),
        };
        Some(advice.split("; ").filter_map(reset).join("\n"))
    }
}

/// What decides an index build's workers, besides the settings that pxtune makes.
struct Build {
    /// Of the table, or of its largest partition.
    pages: u64,
    own_workers: Option<u32>,
    megabytes: u32,
    version: u32,
}

impl Build {
    /// `None` in a dry run.
    fn of(link: &mut Link, table: &Table) -> Result<Option<Self>, Failure> {
        let name = table.namespace.iter().chain([&table.name]).map(|part| PostgreSql.quote(part)).join(".");
        let table = format!("{}::regclass", PostgreSql.literal(&name));
        let mut rows = link.texts(&format!(
            "SELECT pg_relation_size(oid) / current_setting('block_size')::int, \
               substring(reloptions::text FROM 'parallel_workers=([0-9]+)'), \
               pg_size_bytes(current_setting('maintenance_work_mem')) >> 20, current_setting('server_version_num') \
             FROM pg_class WHERE oid = {table} OR oid IN (SELECT relid FROM pg_partition_tree({table})) ORDER BY 1 DESC LIMIT 1"
        ))?;
        Ok(rows.pop().map(|[pages, own_workers, megabytes, version]| Self {
            pages: pages.parse().unwrap_or(0),
            own_workers: own_workers.parse().ok(),
            megabytes: megabytes.parse().unwrap_or(0),
            version: version.parse().unwrap_or(0),
        }))
    }

    /// With no least table size, it takes one worker, and one more each time the pages triple.
    fn most_workers(&self, method: &str) -> u32 {
        let is_parallel = PARALLEL_METHODS.iter().any(|(name, since)| *name == method && self.version >= *since);
        if is_parallel { self.own_workers.unwrap_or(1 + self.pages.max(1).ilog(3)) } else { 0 }
    }
}

/// The leader always takes part, so DOP d is d - 1 workers.
pub fn plan_index(
    link: &mut Link,
    subject: &Subject,
    table: &Table,
    dop: u32,
    pool: WorkerSettings,
) -> Result<Prepared, Failure> {
    let build = Build::of(link, table)?;
    let using = subject.tokens.top_level().find(|at| subject.tokens.is(*at, &["USING"]));
    let method = using.and_then(|at| subject.tokens.name(at + 1)).unwrap_or("btree".into());
    let workers = build.as_ref().map_or(u32::MAX, |build| build.most_workers(&method)).min(dop - 1);
    let launched = workers.min(pool.launchable().unwrap_or(workers));

    let mut settings = vec![format!("max_parallel_maintenance_workers = {}", dop - 1)];
    settings.extend((workers > 0).then(|| "min_parallel_table_scan_size = 0".into()));
    let megabytes = MEGABYTES_PER_PROCESS * (launched + 1);
    if launched > 0 && build.is_none_or(|build| build.megabytes < megabytes) {
        settings.push(format!("maintenance_work_mem = '{megabytes}MB'"));
    }
    let hint = settings.iter().map(|setting| format!("SET {setting};")).join(" ");
    let settings = settings.iter().map(|setting| format!("SET LOCAL {setting}")).collect_vec();
    let statements = settings.iter().chain([&subject.text]).map(|sql| terminated(sql)).join("\n");
    let title = format!("For this statement alone (DOP {dop} is {} workers and the leader)", dop - 1);

    let facts = PlanFacts {
        shape: Some(Shape::SingleTable),
        max_dop: Some(workers + 1),
        concurrent_dfos: Some(u32::from(workers > 0)),
        peak_workers: Some(if workers > 0 { workers + 1 } else { 0 }),
        ..PlanFacts::default()
    };
    let by_size = FromServer::WorkersByTableSize { asked: dop, planned: workers + 1, workers: None };
    let findings = Vec::from_iter((1..dop - 1).contains(&workers).then(|| by_size.into()));
    let granted_dop = (launched < workers).then_some(launched + 1);
    Ok(Prepared {
        request: Request { settings, ..Request::plain(&subject.text, &subject.parameters) },
        planned: Planned { facts, hint, granted_dop, findings, ..Planned::default() },
        remedies: vec![Remedy { title, sql: format!("BEGIN;\n{statements}\nCOMMIT;") }],
        pool_workers: workers,
    })
}
