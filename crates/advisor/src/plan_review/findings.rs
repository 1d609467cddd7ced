//! What a plan shows to be in the way of its parallelism.

use itertools::Itertools;
use pxtune_plan::signs::{SerialCause, TimeSource, WorkerLoads};
use pxtune_plan::{Actor, Dfo, Gap, PlanNode, Role, Shape};

use super::{Cap, Reviewer, StartingValue};
use crate::findings::{Code, Figures, Finding, FromPlan, LoadUnit, SerialPart, WhySerial, WriteObstacle, thresholds};

/// Smaller loads differ by chance.
const LEAST_SKEWED_SECONDS: f64 = 1.0;
const LEAST_SKEWED_ROWS: f64 = 10_000.0;

fn finding(figures: FromPlan, fix: Vec<String>) -> Finding {
    Finding { figures: Figures::Plan(figures), fix }
}

impl Reviewer<'_> {
    pub(super) fn findings(&self, advice: Option<&StartingValue>) -> Vec<Finding> {
        let is_surely_small = match advice.and_then(|advice| advice.cap) {
            Some(Cap::ReadsNoTable | Cap::LooksUpKeys) => true,
            Some(Cap::TooSmall(time)) => time.source == TimeSource::Actual,
            _ => false,
        };
        // An estimate may be wrong, so the fixes for a statement that only seems small are those of a large one.
        let dop = advice.map(|advice| if is_surely_small { 1 } else { advice.dop_if_larger });
        let for_more_workers =
            [self.serial_plan(dop), self.serial_write(dop), self.serial_step(dop), self.few_partitions()];
        let others = [
            self.downgraded(dop),
            self.dop_too_high(dop),
            self.send_blocked(),
            self.leader_bound(),
            self.skew(),
            self.too_small(advice),
            self.several_coordinators(),
            self.unused_hints(),
        ];
        let found = for_more_workers.into_iter().filter(|_| !is_surely_small).chain(others).flatten();
        // Where the size settles the advice, the other findings matter only if that size is wrong.
        let is_settled_by_size = advice.is_some_and(|advice| matches!(advice.cap, Some(Cap::TooSmall(_))));
        let comes_later = |finding: &Finding| !is_settled_by_size || finding.code() != Code::TooSmall;
        let all = found.chain(self.plan.gaps.iter().map(|gap| self.incomplete(*gap)));
        all.sorted_by_key(|finding| (comes_later(finding), finding.code())).collect()
    }

    fn serial_plan(&self, dop: Option<u32>) -> Option<Finding> {
        let ask = || self.rules.ask_for_dop(self.plan, dop);
        let (cause, fix) = match self.plan.signs.serial_cause {
            Some(SerialCause::Remote) => (WhySerial::Remote, ask()),
            Some(SerialCause::ForcedSerial) => (WhySerial::ForcedSerial, self.rules.declare_function_safe()),
            Some(SerialCause::LocksRows) => (WhySerial::LocksRows, Vec::new()),
            None if self.current_dop() != Some(1) => return None,
            None if self.write_obstacle() == Some(WriteObstacle::NeverParallel) => return None,
            None => (self.rules.why_serial(), ask()),
        };
        Some(finding(FromPlan::SerialPlan { cause }, fix))
    }

    fn serial_write(&self, dop: Option<u32>) -> Option<Finding> {
        let (plan, obstacle) = (self.plan, self.write_obstacle()?);
        let figures = FromPlan::SerialWrite {
            engine: plan.engine,
            read_is_parallel: self.is_parallel() && plan.signs.coordinators > 0,
            obstacle,
            note: super::engines::parallel_dml_note(plan).cloned(),
        };
        Some(finding(figures, self.rules.make_write_parallel(plan, dop)))
    }

    fn downgraded(&self, dop: Option<u32>) -> Option<Finding> {
        let (asked, granted) = self.plan.signs.shortfall?;
        let fix = if dop == Some(1) { Vec::new() } else { self.rules.allow_workers(self.plan, asked, dop) };
        Some(finding(FromPlan::Downgraded { engine: self.plan.engine, asked, granted }, fix))
    }

    fn serial_step(&self, dop: Option<u32>) -> Option<Finding> {
        let plan = self.plan;
        let mut parts = match &plan.tree {
            Some(tree) => [self.serial_dfos(&tree.dfos()), coordinator_work(tree)].concat(),
            None => {
                Vec::from_iter((plan.signs.serial_dfos > 0).then_some(SerialPart::UnnamedDfos(plan.signs.serial_dfos)))
            }
        };
        parts.extend(plan.signs.serial_branches.iter().cloned().map(SerialPart::UnionBranch));
        if parts.is_empty() || !self.is_parallel() {
            return None;
        }
        let hint_may_help = !self.rules.has_statement_hint(plan)
            && parts.iter().any(|part| !matches!(part, SerialPart::Window | SerialPart::SingleServer { .. }));
        let fix = if hint_may_help { self.rules.ask_for_dop(plan, dop) } else { Vec::new() };
        Some(finding(FromPlan::SerialStep { engine: plan.engine, parts, hint_may_help }, fix))
    }

    fn serial_dfos(&self, dfos: &[Dfo]) -> Vec<SerialPart> {
        let sends_to_one = |dfo: &&Dfo| dfo.distribution.as_ref().is_some_and(|method| method.starts_with("1 S"));
        let single_servers = dfos.iter().filter(sends_to_one).map(|dfo| dfo.consumer).counts();
        let serial = dfos.iter().filter(|dfo| dfo.dop == Some(1) && self.plan.signs.serial_dfos > 0);
        let part = |dfo: &Dfo| {
            let (id, job) = (dfo.id, dfo.summary.clone());
            if single_servers.contains_key(&Actor::Dfo(id)) {
                SerialPart::SingleServer { id, job }
            } else {
                SerialPart::Dfo { id, job }
            }
        };
        serial.map(part).collect()
    }

    fn few_partitions(&self) -> Option<Finding> {
        let plan = self.plan;
        let short = plan.signs.partition_scans.iter().filter(|scan| scan.dop.is_some_and(|dop| dop > scan.partitions));
        let scan = short.min_by_key(|scan| scan.partitions)?;
        let mut fix = self.rules.ask_for_dop(plan, Some(scan.partitions));
        if matches!(plan.facts.shape, Some(Shape::Join | Shape::RightDeep)) {
            fix.extend(self.rules.join_by_hash());
        }
        Some(finding(
            FromPlan::FewPartitions { table: scan.table.clone(), partitions: scan.partitions, dop: scan.dop? },
            fix,
        ))
    }

    fn dop_too_high(&self, advised: Option<u32>) -> Option<Finding> {
        let (facts, cores, dop) = (&self.plan.facts, self.cores, self.current_dop()?);
        // With one set of workers, or an unknown shape, only what is too high for any plan is called so.
        let has_one_set = self.rules.has_one_set_of_workers() || facts.concurrent_dfos == Some(1);
        let (_, highest_tuned) = facts.shape.filter(|_| !has_one_set).unwrap_or(Shape::SingleTable).tuned_range(cores);
        (dop > highest_tuned && self.is_parallel()).then(|| {
            let fix = self.rules.ask_for_dop(self.plan, advised.or(Some(highest_tuned)));
            finding(FromPlan::DopTooHigh { dop, cores, highest_tuned }, fix)
        })
    }

    fn send_blocked(&self) -> Option<Finding> {
        let by_serial_write = self.plan.facts.parallel_write == Some(false);
        self.plan.signs.send_blocked.then(|| finding(FromPlan::SendBlocked { by_serial_write }, Vec::new()))
    }

    fn leader_bound(&self) -> Option<Finding> {
        let rows = self.plan.signs.gathered_rows.filter(|rows| *rows >= thresholds::LEADER_BOUND_ROWS)?;
        Some(finding(FromPlan::LeaderBound { rows }, self.rules.ask_for_dop(self.plan, Some(1))))
    }

    fn skew(&self) -> Option<Finding> {
        let uneven = self.plan.signs.worker_loads.iter().filter_map(|loads| {
            let (values, unit, least) = match loads {
                WorkerLoads::Seconds(values) => (values, LoadUnit::Seconds, LEAST_SKEWED_SECONDS),
                WorkerLoads::Rows(values) => (values, LoadUnit::Rows, LEAST_SKEWED_ROWS),
            };
            let (lightest, busiest) = values.iter().copied().minmax().into_option()?;
            let times_mean = busiest * values.len() as f64 / values.iter().sum::<f64>();
            let figures = FromPlan::Skew { engine: self.plan.engine, lightest, busiest, unit, times_mean };
            (busiest >= least && times_mean >= thresholds::SKEW).then_some((times_mean, figures))
        });
        let (_, figures) = uneven.max_by(|one, other| one.0.total_cmp(&other.0))?;
        Some(finding(figures, Vec::new()))
    }

    fn too_small(&self, advice: Option<&StartingValue>) -> Option<Finding> {
        let time = self.small_time()?;
        // A serial plan that can be nothing else needs no word on its size.
        if advice.is_some_and(|advice| advice.dop_if_larger == 1) && !self.is_parallel() {
            return None;
        }
        let mut fix = if self.is_parallel() { self.rules.ask_for_dop(self.plan, Some(1)) } else { Vec::new() };
        if time.source != TimeSource::Actual {
            fix.push(self.rules.gather_statistics().into());
        }
        Some(finding(FromPlan::TooSmall { time }, fix))
    }

    fn several_coordinators(&self) -> Option<Finding> {
        let (engine, count) = (self.plan.engine, self.plan.signs.coordinators);
        (count > 1 && self.is_parallel()).then(|| finding(FromPlan::SeveralCoordinators { engine, count }, Vec::new()))
    }

    fn unused_hints(&self) -> Option<Finding> {
        let hints = self.plan.signs.unused_hints.clone();
        (!hints.is_empty()).then(|| finding(FromPlan::HintsUnused { hints }, Vec::new()))
    }

    fn incomplete(&self, gap: Gap) -> Finding {
        let fix = Vec::from_iter((gap == Gap::Dop).then(|| self.rules.show_dop().to_owned()));
        finding(FromPlan::Incomplete { engine: self.plan.engine, gap }, fix)
    }
}

/// The scans, joins and window functions outside every DFO.
fn coordinator_work(tree: &PlanNode) -> Vec<SerialPart> {
    let part = |node: &PlanNode| {
        let operator = node.operator.to_lowercase();
        // Where only the first rows are wanted, the workers rank their own and the coordinator merges a few.
        let is_top_n = operator.contains("pushed rank") || operator.contains("stopkey");
        match &node.role {
            Role::Scan { alias } => Some(SerialPart::Scan(alias.clone())),
            Role::Join => Some(SerialPart::Join(operator)),
            _ => (operator.starts_with("window") && !is_top_n).then_some(SerialPart::Window),
        }
    };
    tree.coordinator_operators().into_iter().filter_map(part).unique().collect()
}
