//! What a plan shows to be in the way of its parallelism.

use itertools::Itertools;

use super::{PlanFinding, syntax};
use pxtune_plan::{EngineId, Gap, ReadPlan, Role, SerialCause, Shape, WorkerLoads};

/// The busiest worker's load over the mean, from which it is called skew.
const SKEW: f64 = 1.3;
/// Smaller loads differ by chance.
const LEAST_SKEWED_SECONDS: f64 = 1.0;
const LEAST_SKEWED_ROWS: f64 = 10_000.0;
/// From here on, passing rows to PostgreSQL's leader is a cost of its own.
const MANY_GATHERED_ROWS: f64 = 100_000.0;
/// A tenth of the scan time below which OceanBase's Auto DOP stays serial.
const SMALL_SECONDS: f64 = 0.1;

struct Subject<'a> {
    plan: &'a ReadPlan,
    cores: u32,
    advised: Option<u32>,
}

pub fn find(plan: &ReadPlan, cores: u32, advised: Option<u32>) -> Vec<PlanFinding> {
    let subject = Subject { plan, cores, advised };
    let checks = [
        Subject::serial_write,
        Subject::serial_plan,
        Subject::downgraded,
        Subject::serial_step,
        Subject::few_partitions,
        Subject::dop_too_high,
        Subject::send_blocked,
        Subject::skew,
        Subject::too_small,
        Subject::several_coordinators,
    ];
    let gaps = plan.gaps.iter().map(|gap| subject.describe_gap(*gap));
    checks.iter().filter_map(|check| check(&subject)).chain(gaps).collect()
}

fn finding(code: &'static str, message: impl Into<String>, fix: Vec<String>) -> Option<PlanFinding> {
    Some(PlanFinding { code, message: message.into(), fix })
}

impl Subject<'_> {
    /// A plan whose DOP is not shown counts as parallel if it has exchanges.
    fn is_parallel(&self) -> bool {
        let ReadPlan { facts, engine, signs, .. } = self.plan;
        let several_workers = facts.max_dop != Some(1) || *engine == EngineId::PostgreSql;
        facts.dfos.is_some_and(|dfos| dfos > 0) && several_workers && signs.serial_cause.is_none()
    }

    fn serial_write(&self) -> Option<PlanFinding> {
        let plan = self.plan;
        if plan.facts.parallel_write != Some(false) {
            return None;
        }
        let mut message = String::from(match plan.engine {
            EngineId::PostgreSql => {
                "PostgreSQL writes in one process, and plans no parallel read for INSERT, UPDATE, DELETE or MERGE. \
                 CREATE TABLE AS can read in parallel; so can several sessions that each take a range of the keys."
            }
            _ if !self.is_parallel() || plan.signs.coordinators == 0 => {
                "The write does not run in parallel workers. A PARALLEL hint alone would speed up only the read."
            }
            EngineId::Oracle => {
                "The write is above the coordinator, so one process writes every row while the servers that read \
                 wait on \"PX Deq Credit: send blkd\". A higher DOP only adds to that wait."
            }
            EngineId::OceanBase | EngineId::Builtin => {
                "The write is above the coordinator, so one thread writes every row while the workers that read \
                 wait to send. A higher DOP only adds to that wait."
            }
        });
        match plan.notes.iter().find(|note| note.starts_with("PDML") && note.contains("disabled")) {
            Some(note) if note.contains("because") && !note.contains("not decorated") => {
                message += &format!(" The server says: \"{note}\". No hint helps until that cause is gone.");
            }
            Some(note) => message += &format!(" The server says: \"{note}\"."),
            None if plan.engine == EngineId::OceanBase => {
                message += " Triggers, foreign keys, REPLACE, IGNORE and ON DUPLICATE KEY UPDATE keep it serial \
                            even with the hint; EXPLAIN EXTENDED names the cause.";
            }
            None => {}
        }
        finding("serial-write", message, syntax::enable_parallel_write(plan, self.advised))
    }

    fn serial_plan(&self) -> Option<PlanFinding> {
        let plan = self.plan;
        let ask = vec![syntax::ask_for_dop(plan, self.advised)];
        match plan.signs.serial_cause {
            Some(SerialCause::Remote) => finding(
                "serial-plan",
                "The exchange is REMOTE: the statement is sent to the node that holds its data, and runs there on \
                 one thread.",
                ask,
            ),
            Some(SerialCause::ForcedSerial) => finding(
                "serial-plan",
                "PX COORDINATOR FORCED SERIAL: the plan was costed as parallel but runs in one process, usually \
                 because it calls a PL/SQL function that is not declared safe for parallel use.",
                vec!["CREATE OR REPLACE FUNCTION ... RETURN ... PARALLEL_ENABLE IS ...".into()],
            ),
            None if self.is_parallel() || plan.facts.max_dop != Some(1) => None,
            None if plan.engine == EngineId::PostgreSql && plan.facts.parallel_write.is_some() => None,
            None if plan.engine == EngineId::PostgreSql => finding(
                "serial-plan",
                "The plan has no Gather, so one process runs it. PostgreSQL plans workers only for tables above \
                 min_parallel_table_scan_size, where every function is PARALLEL SAFE, and where it expects a gain.",
                ask,
            ),
            None => finding(
                "serial-plan",
                "The plan runs at DOP 1. Its shape may change once it is parallel: add the hint, and read the new plan.",
                ask,
            ),
        }
    }

    fn downgraded(&self) -> Option<PlanFinding> {
        let (asked, granted) = self.plan.signs.shortfall?;
        let message = match self.plan.engine {
            EngineId::Oracle => format!(
                "{asked} servers were requested and {granted} allocated. Other statements held the rest, or \
                 parallel_max_servers or a Resource Manager plan set a limit."
            ),
            _ => format!(
                "{asked} workers were planned and {granted} launched. Other statements held the rest, or the server \
                 allows no more."
            ),
        };
        finding("downgraded", message, syntax::allow_workers(self.plan.engine, asked))
    }

    fn serial_step(&self) -> Option<PlanFinding> {
        let plan = self.plan;
        if !self.is_parallel() {
            return None;
        }
        let mut steps = Vec::new();
        if let Some(tree) = &plan.tree {
            let serial = tree.dfos().into_iter().filter(|dfo| dfo.dop == Some(1) && plan.signs.serial_dfos > 0);
            steps.extend(serial.map(|dfo| format!("DFO {} ({})", dfo.id, dfo.summary)));
            let heavy = tree.coordinator_operators().into_iter().filter_map(|node| match &node.role {
                Role::Scan { alias } => Some(format!("the scan of {alias}")),
                Role::Join => Some(format!("a {}", node.operator.to_lowercase())),
                _ => node.operator.to_lowercase().starts_with("window").then(|| "a window function".into()),
            });
            steps.extend(heavy.unique());
        } else if plan.signs.serial_dfos > 0 {
            steps.push(format!("{} of the DFOs", plan.signs.serial_dfos));
        }
        if steps.is_empty() {
            return None;
        }
        let cause = match plan.engine {
            EngineId::PostgreSql => "Whatever is not below a Gather is left to the leader.",
            _ => {
                "A hint or attribute on one table leaves the others serial; a hint for the statement reaches them all."
            }
        };
        let message = format!(
            "Inside this parallel plan one thread runs {}. That is harmless only where the rows are few. {cause}",
            list(&steps)
        );
        finding("serial-step", message, syntax::scan_in_parallel(plan, self.advised))
    }

    fn few_partitions(&self) -> Option<PlanFinding> {
        let plan = self.plan;
        let short = plan.signs.partition_scans.iter().filter(|scan| scan.dop.is_some_and(|dop| dop > scan.partitions));
        let scan = short.min_by_key(|scan| scan.partitions)?;
        let (dop, partitions) = (scan.dop?, scan.partitions);
        let message = format!(
            "Workers take {} one whole partition at a time, and it has {partitions} for {dop} workers, which leaves {} \
             idle. Lower the DOP, or give the table more partitions.",
            scan.table,
            dop - partitions
        );
        let mut fix = vec![syntax::ask_for_dop(plan, Some(partitions))];
        if matches!(plan.facts.shape, Some(Shape::Join | Shape::RightDeep)) {
            fix.push(format!("{}  -- or scan by blocks", syntax::join_by_hash(plan.engine)));
        }
        finding("few-partitions", message, fix)
    }

    fn dop_too_high(&self) -> Option<PlanFinding> {
        let (plan, cores) = (self.plan, self.cores);
        let dop = plan.facts.max_dop?;
        // With one set of workers, or an unknown shape, only what is too high for any plan is called so.
        let one_set = plan.engine == EngineId::PostgreSql || plan.facts.concurrent_dfos == Some(1);
        let shape = plan.facts.shape.filter(|_| !one_set).unwrap_or(Shape::SingleTable);
        let highest = shape.tuned_range(cores).1;
        if dop <= highest || !self.is_parallel() {
            return None;
        }
        let workers = plan.facts.peak_workers.map_or_else(|| format!("at least {dop}"), |peak| peak.to_string());
        let message = format!(
            "DOP {dop} holds {workers} workers, and the cores number {cores}. Tuning rarely takes such a plan above \
             {highest}: the extra workers queue for the cores, and are lost to other statements."
        );
        finding("dop-too-high", message, vec![syntax::ask_for_dop(plan, self.advised.or(Some(highest)))])
    }

    fn send_blocked(&self) -> Option<PlanFinding> {
        let signs = &self.plan.signs;
        if signs.send_blocked {
            let consumer = match self.plan.facts.parallel_write {
                Some(false) => "the coordinator, which does the write",
                _ => "a consumer: the coordinator, a client that fetches slowly, or one overloaded server",
            };
            let message = format!(
                "The text shows \"PX Deq Credit: send blkd\": producers are waiting for {consumer}. More of them \
                 will not help."
            );
            return finding("send-blocked", message, Vec::new());
        }
        let rows = signs.gathered_rows.filter(|rows| *rows >= MANY_GATHERED_ROWS)?;
        let message = format!(
            "{rows:.0} rows pass through a Gather, and the leader reads each of them alone, so more workers may gain \
             little. Filter or aggregate below the Gather, or time the serial plan."
        );
        finding("leader-bound", message, vec![syntax::ask_for_dop(self.plan, Some(0))])
    }

    fn skew(&self) -> Option<PlanFinding> {
        let uneven = self.plan.signs.worker_loads.iter().filter_map(|loads| {
            let (values, least, unit, decimals) = match loads {
                WorkerLoads::Seconds(values) => (values, LEAST_SKEWED_SECONDS, "s", 2),
                WorkerLoads::Rows(values) => (values, LEAST_SKEWED_ROWS, "rows", 0),
            };
            let (lightest, busiest) = values.iter().copied().minmax().into_option()?;
            let ratio = busiest * values.len() as f64 / values.iter().sum::<f64>();
            (busiest >= least && ratio >= SKEW)
                .then(|| (ratio, format!("from {lightest:.decimals$} to {busiest:.decimals$} {unit}")))
        });
        let (ratio, spread) = uneven.max_by(|one, other| one.0.total_cmp(&other.0))?;
        let cause = match self.plan.engine {
            EngineId::PostgreSql => "Workers take blocks as they go, so some had costlier rows or less of a core.",
            _ => {
                "The statement waits for that one. Look for uneven partitions, or a join key with a very common value."
            }
        };
        let message = format!("The workers' loads run {spread}: the busiest has {ratio:.1} times the mean. {cause}");
        finding("skew", message, Vec::new())
    }

    fn too_small(&self) -> Option<PlanFinding> {
        let (seconds, dop) = (self.plan.signs.estimated_seconds?, self.plan.facts.max_dop?);
        if !self.is_parallel() || seconds * f64::from(dop) >= SMALL_SECONDS {
            return None;
        }
        let message = format!(
            "The optimizer expects the statement to take {:.3} ms. If so, starting {dop} workers costs more than it \
             saves; if the tables are large, their statistics are missing or stale.",
            seconds * 1e3
        );
        let fix = ["/*+ NO_PARALLEL */", "CALL DBMS_STATS.GATHER_TABLE_STATS('schema', 'table');  -- or this"];
        finding("too-small", message, fix.map(String::from).to_vec())
    }

    fn several_coordinators(&self) -> Option<PlanFinding> {
        let count = self.plan.signs.coordinators;
        if count < 2 || !self.is_parallel() {
            return None;
        }
        let part = if self.plan.engine == EngineId::PostgreSql { "Gather nodes" } else { "coordinators" };
        let message = format!(
            "The plan has {count} {part}, each with workers of its own. It does not show whether they run at the \
             same time, so the statement may hold more workers than any one of them needs."
        );
        finding("several-coordinators", message, Vec::new())
    }

    fn describe_gap(&self, gap: Gap) -> PlanFinding {
        let engine = self.plan.engine;
        let message = match (gap, engine) {
            (Gap::Start, _) => "The start of the plan is missing. Counts cover only the operators shown.",
            (Gap::Middle, _) => "Rows are missing from the middle of the plan. Counts cover only the operators shown.",
            (Gap::End, _) => "The plan is cut short: its end is missing. Counts cover only the operators shown.",
            (Gap::Nesting, _) => {
                "The plan's indentation is missing or flattened, so the text does not show which operator feeds \
                 which. Save the plan to a file, or paste it as preformatted text."
            }
            (Gap::Dop, EngineId::OceanBase | EngineId::Builtin) => {
                "The DOP of an exchange is missing: it is on the dop= lines under \"Outputs & filters\"."
            }
            (Gap::Dop, EngineId::Oracle) => {
                "The DOP is missing: Oracle prints it in the Note under the plan, from 11.2 on, and in SQL Monitor."
            }
            (Gap::Dop, EngineId::PostgreSql) => "The \"Workers Planned\" line of a Gather is missing.",
        };
        let (code, fix) = match gap {
            Gap::Dop => ("dop-not-shown", vec![syntax::show_dop(engine).to_owned()]),
            Gap::Nesting => ("flattened", Vec::new()),
            Gap::Start | Gap::Middle | Gap::End => ("cut-short", Vec::new()),
        };
        PlanFinding { code, message: message.into(), fix }
    }
}

/// The first few, joined as in a sentence.
fn list(items: &[String]) -> String {
    const SHOWN: usize = 5;
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [first @ .., last] if items.len() <= SHOWN => format!("{} and {last}", first.join(", ")),
        _ => format!("{} and {} more", items[..SHOWN - 1].join(", "), items.len() + 1 - SHOWN),
    }
}
