//! The DOP to start from: the rule's, unless the plan shows that so many workers would have nothing to do.

use pxtune_plan::Shape;
use pxtune_plan::signs::{Reads, SerialCause, SerialTime, TimeSource, WriteKind};

use super::Reviewer;
use super::by_size::advice_for_size;
use crate::findings::{WriteObstacle, thresholds};
use crate::record::SizeAdvice;

/// One worker keeps a serial write busy unless the read is slow; the second covers a wrong estimate.
const LEAST_READERS_FOR_A_WRITER: u32 = 2;

#[derive(Debug)]
pub struct StartingValue {
    pub dop: u32,
    pub shape: Shape,
    pub rule_dop: u32,
    /// Where tuning from the rule DOP usually ends.
    pub tuned_range: [u32; 2],
    /// Why `dop` is not the rule's.
    pub cap: Option<Cap>,
    pub also_time: Option<OtherDop>,
    /// The hint, clause or statements that ask for `dop`.
    pub request: Vec<String>,
    pub cautions: Vec<Caution>,
    /// What `dop` would be if the statement took longer than the plan says.
    pub dop_if_larger: u32,
    /// Modelled on OceanBase, for the time that the plan shows.
    pub for_size: Option<SizeAdvice>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cap {
    ReadsNoTable,
    LooksUpKeys,
    LocksRows,
    WriteNeverParallel,
    /// No hint makes the write parallel, and the DOP is what keeps it busy.
    SerialWrite,
    Partitions(u32),
    TooSmall(SerialTime),
    /// The engine takes no higher value.
    EngineLimit,
}

/// A DOP that may beat the rule's, as the plan does not run the DFOs that the rule assumes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OtherDop {
    /// One set of workers runs a whole join.
    UpToCores,
    ForDfos {
        running: u32,
        dop: u32,
    },
}

/// What to know before pasting a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caution {
    /// DDL takes a clause, which stays with the object that it builds.
    ClauseStays,
    CountsLeader {
        workers: u32,
    },
    AltersTables,
    /// More than a server has by default.
    NeedsWorkerProcesses {
        processes: u32,
    },
    NoWorkersForCursors,
}

impl Reviewer<'_> {
    pub(super) fn starting_value(&self) -> Option<StartingValue> {
        let shape = self.plan.facts.shape?;
        let rule_dop = shape.rule_dop(self.cores);
        let by_plan = self.cap_by_plan().filter(|(_, dop)| *dop < rule_dop || *dop == 1);
        let dop_if_larger = by_plan.map_or(rule_dop, |(_, dop)| dop);
        let by_size = self.small_time().filter(|time| time.source != TimeSource::EmptyTables && dop_if_larger > 1);
        let capped = by_size.map(|time| (Cap::TooSmall(time), 1)).or(by_plan);
        let dop = capped.map_or(rule_dop, |(_, dop)| dop);
        Some(StartingValue {
            dop,
            shape,
            rule_dop,
            tuned_range: shape.tuned_range(self.cores).into(),
            cap: capped.map(|(cap, _)| cap),
            also_time: self.other_dop(shape).filter(|_| capped.is_none()),
            request: self.rules.ask_for_dop(self.plan, Some(dop)),
            cautions: self.rules.cautions(self.plan, dop),
            dop_if_larger,
            for_size: self.for_size(shape).filter(|_| capped.is_none()),
        })
    }

    /// An engine with one set of workers executes differently from the model, and a cost is too vague to be a time.
    fn for_size(&self, shape: Shape) -> Option<SizeAdvice> {
        let time = self.plan.signs.serial_time.filter(|_| !self.rules.has_one_set_of_workers())?;
        let is_a_time = matches!(time.source, TimeSource::Actual | TimeSource::Estimate);
        advice_for_size(shape, time.seconds, self.cores).filter(|_| is_a_time)
    }

    /// The serial time, if it is too short for workers to pay.
    pub(super) fn small_time(&self) -> Option<SerialTime> {
        self.plan.signs.serial_time.filter(|time| {
            let margin = if time.source == TimeSource::Cost { 10.0 } else { 1.0 };
            time.seconds * margin < thresholds::TOO_SMALL_SECONDS
        })
    }

    /// The cap that holds at any size of the tables, with its DOP.
    fn cap_by_plan(&self) -> Option<(Cap, u32)> {
        let signs = &self.plan.signs;
        let is_long = signs.serial_time.is_some() && self.small_time().is_none();
        if signs.reads == Reads::NoTable {
            return Some((Cap::ReadsNoTable, 1));
        } else if signs.reads == Reads::Keys && !is_long {
            return Some((Cap::LooksUpKeys, 1));
        } else if signs.serial_cause == Some(SerialCause::LocksRows) {
            return Some((Cap::LocksRows, 1));
        }
        let by_write = self.write_obstacle().and_then(|obstacle| match obstacle {
            WriteObstacle::NeverParallel => (!self.has_dfos()).then_some((Cap::WriteNeverParallel, 1)),
            WriteObstacle::Upsert | WriteObstacle::NamedByServer => {
                let readers = signs.read_over_write.map_or(0, |ratio| ratio.ceil() as u32);
                Some((Cap::SerialWrite, readers.max(LEAST_READERS_FOR_A_WRITER)))
            }
            WriteObstacle::NotEnabled | WriteObstacle::NoParallelClause => None,
        });
        let by_partitions = self.whole_partitions().map(|count| (Cap::Partitions(count), count));
        let by_engine = self.rules.highest_dop().map(|dop| (Cap::EngineLimit, dop));
        [by_write, by_partitions, by_engine].into_iter().flatten().min_by_key(|(_, dop)| *dop)
    }

    pub(super) fn write_obstacle(&self) -> Option<WriteObstacle> {
        (self.plan.facts.parallel_write == Some(false)).then(|| self.rules.write_obstacle(self.plan))
    }

    /// The partitions of a plan whose only DFO takes them whole at any DOP.
    fn whole_partitions(&self) -> Option<u32> {
        let signs = &self.plan.signs;
        let bound = signs.partition_scans.iter().filter(|scan| match scan.dop {
            // A lone worker always takes whole partitions. Only an upsert has no other way to run in parallel.
            Some(1) => signs.write == WriteKind::Upsert && self.plan.facts.parallel_write == Some(true),
            Some(dop) => scan.is_partition_wise || dop > scan.partitions,
            None => scan.is_partition_wise,
        });
        bound.map(|scan| scan.partitions).max().filter(|count| self.plan.facts.dfos == Some(1) && *count > 1)
    }

    fn other_dop(&self, shape: Shape) -> Option<OtherDop> {
        if self.rules.has_one_set_of_workers() {
            return (shape.assumed_dfos() > 1).then_some(OtherDop::UpToCores);
        }
        let running = self.plan.facts.concurrent_dfos.filter(|_| self.is_parallel())?;
        (running > 0 && running != shape.assumed_dfos())
            .then(|| OtherDop::ForDfos { running, dop: self.cores.div_ceil(running) })
    }
}
