//! OceanBase in MySQL mode, where a hint sets the DOP.

mod audit;
mod cancel;
mod ddl;
mod dialect;
mod driver;
mod hints;
mod history;
mod joins;
mod nodes;
mod obstacles;
mod planning;
mod prepared;
mod rules;
mod schema;
mod stored_code;
mod workers;

use std::collections::{BTreeMap, BTreeSet};

use pxtune_advisor::job::PlannedJoin;
use pxtune_advisor::record::TargetInfo;
use pxtune_plan::EngineId;
use regex::Regex;

use crate::Failure;
use crate::link::{Link, optional};
use crate::safety::Tokens;
use crate::script::Subject;
use crate::server::{Observed, PendingRun, Prepared, Server, WorkerPool};
use nodes::Nodes;

const VERSION: &str = "SELECT VERSION(), @@version_comment";
const TARGET: &str = "parallel_servers_target";

pub struct OceanBase;

struct OceanBaseServer {
    version: String,
    settings: BTreeMap<String, String>,
    /// Before version 4.3 an INSERT ... SELECT may add its rows to the statistics outside its transaction.
    gathers_statistics_for_good: bool,
    /// Whether `default_load_mode` makes an INSERT ... SELECT a direct load without any hint.
    loads_directly: bool,
    is_seekdb: bool,
    /// `parallel_servers_target`: the most workers that a statement gets, and that a node holds before others queue.
    target: Option<u32>,
    /// `px_workers_per_cpu_quota`: the most workers of one DFO for each CPU.
    workers_per_cpu: u32,
    /// Those of the whole sweep.
    nodes: Option<Nodes>,
    counter: workers::WorkerCounter,
}

impl OceanBaseServer {
    fn recognise(link: &mut Link) -> Result<Self, Failure> {
        let [version, comment] = link.texts(VERSION)?.pop().unwrap_or_default();
        let description = format!("{comment} {version}");
        if !description.to_lowercase().contains("oceanbase") {
            let product = if version.contains("MariaDB") { "MariaDB" } else { "MySQL" };
            return Err(Failure::Fatal(format!(
                "the server at {} is {product} {version}, not OceanBase: it has no PARALLEL hint, so there is no DOP to tune",
                link.address()
            )));
        }
        let variables = link.texts("SHOW VARIABLES LIKE '%parallel%'")?.into_iter().map(|[name, value]| (name, value));
        let mut settings: BTreeMap<_, _> = variables.filter(|(name, _)| !name.starts_with("slave_")).collect();
        let target: Option<u32> = link.value(&format!("SELECT @@global.{TARGET}"))?;
        settings.extend(target.map(|target| (TARGET.into(), target.to_string())));
        let is_seekdb = version.contains("seekdb");
        let load_mode = parameter(link, "default_load_mode")?;
        Ok(Self {
            version,
            settings,
            gathers_statistics_for_good: release(&description).is_none_or(|release| release < (4, 3)),
            loads_directly: load_mode.is_some_and(|mode| !mode.eq_ignore_ascii_case("DISABLED")),
            is_seekdb,
            target: target.filter(|target| *target > 0),
            workers_per_cpu: parameter(link, "px_workers_per_cpu_quota")?
                .and_then(|quota| quota.parse().ok())
                .unwrap_or(10),
            nodes: None,
            counter: workers::WorkerCounter::default(),
        })
    }
}

/// The first two numbers of OceanBase's own version, as in `OceanBase_CE 4.2.1.8` or `5.7.25-OceanBase-v4.2.1.8`.
fn release(description: &str) -> Option<(u32, u32)> {
    let found =
        Regex::new(r"(?i)oceanbase[a-z_]*[ -]v?(\d+)\.(\d+)").expect("the pattern is valid").captures(description)?;
    found[1].parse().ok().zip(found[2].parse().ok())
}

/// SHOW PARAMETERS needs no privilege. Its columns differ between versions, but a value stands two after its name.
fn parameter(link: &mut Link, name: &str) -> Result<Option<String>, Failure> {
    let row = optional(link.query(&format!("SHOW PARAMETERS LIKE '{name}'")))?.and_then(|mut rows| rows.pop());
    Ok(row.and_then(|row| row.into_iter().skip_while(|cell| cell.as_deref() != Some(name)).nth(2)?))
}

impl Server for OceanBaseServer {
    fn info(&self) -> TargetInfo {
        TargetInfo { engine: EngineId::OceanBase, version: self.version.clone(), settings: self.settings.clone() }
    }

    fn count_cores(&mut self, link: &mut Link, words: &BTreeSet<String>) -> Result<Option<u32>, Failure> {
        self.nodes = if self.is_seekdb { Nodes::of_seekdb(link)? } else { Nodes::of_tenant(link, words)? };
        Ok(self.nodes.map(|nodes| nodes.cores))
    }

    /// Those that count are global, so no set-up changes them.
    fn read_settings(&mut self, _: &mut Link) -> Result<(), Failure> {
        Ok(())
    }

    fn check_replicas(&self, link: &mut Link) -> Result<Option<&'static str>, Failure> {
        let capturing = "SELECT COUNT(*) FROM oceanbase.GV$OB_LOG_TRANSPORT_DEST_STAT WHERE CLIENT_TYPE LIKE '%CDC%'";
        match link.value::<u32>(capturing)? {
            Some(1..) => Err(Failure::Fatal(
                "a change-capture tool reads this tenant's log, and OceanBase cannot keep scratch tables from it; use \
                 another tenant, or a workload without set-up"
                    .into(),
            )),
            None if !self.is_seekdb => Ok(Some(
                "OceanBase logs scratch tables like any others, and pxtune cannot see whether a change-capture tool \
                 follows this tenant; if one does, have it leave out the databases named pxtune_*",
            )),
            _ => Ok(None),
        }
    }

    fn send_to_scratch(&self, link: &mut Link, sql: &str) -> Result<(), Failure> {
        link.execute_slow(sql)
    }

    fn check_calls(&self, link: &mut Link, tokens: &Tokens) -> Result<(), Failure> {
        stored_code::check_calls(link, tokens)
    }

    fn audit(&self, link: &mut Link, subject: &Subject) -> Result<Vec<String>, Failure> {
        audit::live_tables(link, subject)
    }

    fn plan(
        &mut self,
        link: &mut Link,
        subject: &Subject,
        dop: u32,
        table_dops: &BTreeMap<String, u32>,
    ) -> Result<Prepared, Failure> {
        match &subject.effects.ddl {
            Some(ddl) => ddl::plan(self, link, subject, ddl, dop),
            None => planning::plan(self, link, subject, dop, table_dops),
        }
    }

    fn joins(&self, link: &mut Link, subject: &Subject, prepared: &Prepared) -> Result<Vec<PlannedJoin>, Failure> {
        if subject.effects.ddl.is_some() {
            return Ok(Vec::new());
        }
        Ok(joins::joins(&planning::explain(link, &prepared.request)?.0, !subject.effects.writes))
    }

    fn work_area_bytes(&self, link: &mut Link) -> Result<Option<u64>, Failure> {
        // seekdb lacks this view.
        let bytes =
            optional(link.value("SELECT MIN(max_workarea_size) FROM oceanbase.GV$OB_SQL_WORKAREA_MEMORY_INFO"))?;
        Ok(bytes.flatten().filter(|bytes| *bytes > 0))
    }

    fn worker_pool(&self) -> Option<WorkerPool> {
        Some(WorkerPool {
            workers: self.target?,
            setting: TARGET,
            when_empty: "wait in a queue, and fail at their timeout",
        })
    }

    fn has_room_for(&self, link: &mut Link, workers: u32) -> Result<bool, Failure> {
        let (Some(target), Some(busy)) = (self.target, workers::busiest_node(link, self.is_seekdb)?) else {
            return Ok(true);
        };
        let on_each_node = workers.div_ceil(self.nodes.map_or(1, |nodes| nodes.count));
        Ok(busy == 0 || busy.saturating_add(on_each_node) <= target)
    }

    fn observe(&mut self, link: &mut Link, pending: &PendingRun) -> Result<Observed, Failure> {
        self.counter.observe(link, pending).map(Observed::once)
    }

    fn worker_budget_sql(&self, workers: u64) -> String {
        match self.target {
            Some(target) if u64::from(target) >= workers => {
                format!("-- They need {TARGET} = {workers}; it is {target} already.")
            }
            _ => format!("SET GLOBAL {TARGET} = {workers};"),
        }
    }
}
