//! OceanBase in MySQL mode, where a hint sets the DOP.

mod audit;
pub mod driver;
mod hints;
mod workers;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::engine::{CheckedRun, Engine, Prepared, Request, terminated, unreadable_plan};
use super::link::{Link, optional};
use super::script::Subject;
use crate::targets::{Degree, Execution, Failure, Planned};
use pxtune_advisor::findings::FromServer;
use pxtune_advisor::record::{Remedy, TargetInfo};
use pxtune_plan::PlanFacts;
use pxtune_sql::{self as sql, Spliced};

/// The tenant's CPUs and nodes in its largest zone; other zones hold replicas.
const TENANT_UNITS: &str = "SELECT SUM(MIN_CPU), COUNT(*) FROM oceanbase.GV$OB_UNITS \
    WHERE TENANT_ID = effective_tenant_id() GROUP BY ZONE ORDER BY 1 DESC LIMIT 1";
/// seekdb has no tenants.
const SERVER_CPUS: &str = "SELECT CPU_CAPACITY, 1 FROM oceanbase.V$OB_SERVER_STAT";

pub struct OceanBase {
    version: String,
    settings: BTreeMap<String, String>,
    cores: Option<u32>,
    /// `parallel_servers_target` holds for each node.
    worker_budget: Option<u32>,
    workers: workers::Watcher,
}

impl OceanBase {
    pub fn recognise(link: &mut Link) -> Result<Self, Failure> {
        let [version, comment] = link.texts("SELECT VERSION(), @@version_comment")?.pop().unwrap_or_default();
        if !format!("{version} {comment}").to_lowercase().contains("oceanbase") {
            let product = if version.contains("MariaDB") { "MariaDB" } else { "MySQL" };
            return Err(Failure::Fatal(format!(
                "the server at {} is {product} {version}, not OceanBase: it has no PARALLEL hint, so there is no DOP to tune",
                link.address
            )));
        }
        let variables = link.texts("SHOW VARIABLES LIKE '%parallel%'")?.into_iter().map(|[name, value]| (name, value));
        let mut settings: BTreeMap<_, _> = variables.filter(|(name, _)| !name.starts_with("slave_")).collect();
        let target: Option<u32> = link.value("SELECT @@global.parallel_servers_target")?;
        settings.extend(target.map(|target| ("parallel_servers_target".into(), target.to_string())));

        let size = optional(link.texts(if version.contains("seekdb") { SERVER_CPUS } else { TENANT_UNITS }))?;
        let [cpus, nodes] = size.and_then(|mut rows| rows.pop()).unwrap_or_default();
        Ok(Self {
            version,
            settings,
            cores: cpus.parse().ok().map(|cpus: f64| cpus.round().max(1.0) as u32),
            worker_budget: target
                .filter(|target| *target > 0)
                .map(|target| target.saturating_mul(nodes.parse().unwrap_or(1))),
            workers: workers::Watcher::default(),
        })
    }

    /// The DOP that admission leaves, where that is less than the planned one.
    fn granted(&self, facts: &PlanFacts) -> Option<u32> {
        let admitted =
            pxtune_plan::admitted_dop(facts.max_dop?, facts.peak_workers?, facts.concurrent_dfos?, self.worker_budget?);
        Some(admitted.unwrap_or(1)).filter(|admitted| Some(*admitted) < facts.max_dop)
    }
}

fn splice(subject: &Subject, degree: &Degree) -> Result<Spliced, Failure> {
    sql::splice(&subject.text, degree.dop, &sql::table_hints(&subject.text, &degree.table_dops))
        .map_err(|error| Failure::Statement(error.message))
}

pub fn request(subject: &Subject, degree: &Degree) -> Result<Request, Failure> {
    Ok(Request { settings: Vec::new(), text: splice(subject, degree)?.text })
}

impl Engine for OceanBase {
    fn info(&self) -> TargetInfo {
        TargetInfo {
            engine: pxtune_plan::EngineId::OceanBase,
            version: self.version.clone(),
            settings: self.settings.clone(),
        }
    }

    fn cores(&self) -> Option<u32> {
        self.cores
    }

    fn check_calls(&self, link: &mut Link, calls: &BTreeSet<String>) -> Result<(), Failure> {
        audit::check_calls(link, calls)
    }

    fn audit(&self, link: &mut Link, subject: &Subject) -> Result<Vec<String>, Failure> {
        if subject.is_live { audit::live_tables(link, subject) } else { Ok(Vec::new()) }
    }

    fn plan(&self, link: &mut Link, subject: &Subject, degree: &Degree) -> Result<Prepared, Failure> {
        let Spliced { text, hint, replaced } = splice(subject, degree)?;
        let request = Request { settings: Vec::new(), text };
        link.confirm_reading(&request.text)?;
        let extended = request.explain(link, "EXPLAIN EXTENDED_NOADDR")?;
        let plan = pxtune_plan::read_plan(&extended).map_err(unreadable_plan)?;
        let granted_dop = self.granted(&plan.facts);

        let mut findings = hints::findings(&request.text, &extended, &plan, degree.dop, &replaced);
        if let (Some(granted), Some(planned), Some(peak)) = (granted_dop, plan.facts.max_dop, plan.facts.peak_workers) {
            let target = self.settings.get("parallel_servers_target").cloned().unwrap_or_default();
            findings.push(FromServer::ServersTargetTooLow { planned, granted, peak_workers: peak, target }.into());
        }
        let dfos = plan.tree.map(|tree| tree.dfos()).unwrap_or_default();
        let planned = Planned { facts: plan.facts, dfos, text: hints::brief(&extended), hint, granted_dop, findings };
        Ok(Prepared { request, planned })
    }

    fn observe(
        &mut self,
        link: &mut Link,
        _: &Subject,
        prepared: &Prepared,
        _: Option<Duration>,
        run: CheckedRun,
    ) -> Result<Execution, Failure> {
        self.workers.observe(link, &prepared.planned, run)
    }

    fn remedies(&self, subject: &Subject, prepared: &Prepared, dop: u32) -> Vec<Remedy> {
        let hinted = &prepared.request.text;
        let setting = match subject.effects.writes && dop > 1 {
            true => format!("SET _enable_parallel_dml = 1, _force_parallel_dml_dop = {dop};"),
            false => format!("SET _force_parallel_query_dop = {dop};"),
        };
        let remedy = |title: &str, sql| Remedy { title: title.into(), sql };
        vec![
            remedy("With the hint (the mysql and mariadb clients strip hints without --comments)", terminated(hinted)),
            remedy("For every statement of a session that has no PARALLEL hint", setting),
            remedy(
                "As an outline, for SQL that cannot be edited (the text must match the application's to the space)",
                terminated(&hints::outline(subject, &prepared.planned.hint, hinted)),
            ),
        ]
    }
}
