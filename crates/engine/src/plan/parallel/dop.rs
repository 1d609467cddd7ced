//! Where a DOP comes from: hints, Auto DOP, session variables and attributes, in that order.

use super::PlanSettings;
use super::hints::{HintUse, Hints};
use crate::clock;
use crate::plan::node::Scan;
use crate::plan::operators::scan_microseconds;
use pxtune_sql::hint::HintKind;

const LEAST_ROWS_FOR_A_WORKER: u64 = 10_000;

#[derive(Debug, Clone)]
pub struct Dop {
    pub degree: u32,
    /// Completes "DOP 4, from ...".
    pub source: String,
}

impl Dop {
    pub fn new(degree: u32, source: impl Into<String>) -> Self {
        Self { degree, source: source.into() }
    }

    /// `self` on a tie.
    pub fn larger(self, other: Self) -> Self {
        if other.degree > self.degree { other } else { self }
    }

    pub fn capped_at(self, partitions: u32) -> Self {
        if self.degree <= partitions {
            return self;
        }
        Self::new(partitions, format!("{}, which gives {}, capped at the partition count", self.source, self.degree))
    }
}

/// What the statement as a whole says about its DOP.
#[derive(Debug, Clone)]
pub enum Policy {
    Hinted(Dop),
    Auto,
    /// The session's forced DOPs, then attributes.
    Session,
    /// `PARALLEL(MANUAL)` under the AUTO policy.
    AttributesOnly,
}

impl Policy {
    pub fn new(hints: &Hints, settings: &PlanSettings) -> Self {
        let rank = |entry: &HintUse| match entry.kind() {
            HintKind::Parallel(_) | HintKind::ParallelAuto | HintKind::ParallelManual if entry.names_a_block() => {
                entry.ignore("with a query block it needs a table too");
                None
            }
            HintKind::Parallel(degree) => Some((0, *degree)),
            HintKind::ParallelAuto => Some((1, 0)),
            HintKind::ParallelManual => Some((2, 0)),
            _ => None,
        };
        let global = || hints.entries.iter().filter(|entry| rank(entry).is_some());
        let Some(winner) = global().min_by_key(|entry| rank(entry)) else {
            return if settings.auto_dop { Self::Auto } else { Self::Session };
        };
        for loser in global().filter(|entry| entry.kind() != winner.kind()) {
            loser.ignore(format!("{} wins: of several global hints the lowest number counts", winner.text()));
        }
        match winner.kind() {
            HintKind::Parallel(degree) => Self::Hinted(Dop::new(*degree, format!("the global hint {}", winner.text()))),
            HintKind::ParallelAuto => Self::Auto,
            _ if settings.auto_dop => Self::AttributesOnly,
            _ => Self::Session,
        }
    }
}

pub struct DopRules<'a> {
    pub hints: &'a Hints<'a>,
    pub settings: &'a PlanSettings,
    pub policy: Policy,
    /// The statement is a write that has PDML enabled and that nothing blocks.
    pub pdml: bool,
    /// Why the whole plan gets DOP 1, whatever is asked for.
    pub serial_cause: Option<String>,
}

impl DopRules<'_> {
    /// The DOP that the statement asks for as a whole, if it does.
    pub fn statement(&self) -> Option<Dop> {
        let forced = |degree: u32, name: &str| (degree > 1).then(|| Dop::new(degree, format!("the variable {name}")));
        match &self.policy {
            Policy::Hinted(dop) => Some(dop.clone()),
            Policy::Auto | Policy::AttributesOnly => None,
            Policy::Session => forced(self.settings.forced_dml_dop, "_force_parallel_dml_dop")
                .filter(|_| self.pdml)
                .or_else(|| forced(self.settings.forced_query_dop, "_force_parallel_query_dop")),
        }
    }

    pub fn scan(&self, scan: &Scan) -> Dop {
        let asked = self.table_hint(scan).or_else(|| self.statement()).unwrap_or_else(|| match self.policy {
            Policy::Auto => self.automatic(scan),
            _ => self.attribute(scan),
        });
        self.serial_cause.as_ref().map_or(asked, |cause| Dop::new(1, cause))
    }

    fn table_hint(&self, scan: &Scan) -> Option<Dop> {
        let naming = self.hints.entries.iter().filter_map(|entry| match entry.kind() {
            HintKind::TableParallel(table, degree) if self.hints.names(entry, table, scan) => Some((entry, *degree)),
            _ => None,
        });
        let (winner, highest) = naming.clone().max_by_key(|(_, degree)| *degree)?;
        for (entry, degree) in naming {
            if degree == highest {
                entry.obey();
            } else {
                entry.ignore(format!("{} wins: of several hints on one table the highest counts", winner.text()));
            }
        }
        Some(Dop::new(highest, format!("the table hint {}", winner.text())))
    }

    fn automatic(&self, scan: &Scan) -> Dop {
        let PlanSettings { auto_dop_limit, servers_target, scan_threshold_ms, .. } = *self.settings;
        let limit = match (auto_dop_limit, servers_target) {
            (0, 0) => clock::usable_cores(),
            (0, target) => clock::usable_cores().min(target),
            (limit, _) => limit,
        };
        let milliseconds = scan_microseconds(scan) / 1000.0;
        let wanted = (milliseconds / f64::from(scan_threshold_ms)).ceil() as u64;
        let degree = wanted.min(scan.table.row_count() / LEAST_ROWS_FOR_A_WORKER).clamp(1, limit.into());
        let source = format!(
            "Auto DOP (a scan of {} estimated at {milliseconds:.0} ms, a threshold of {scan_threshold_ms} ms, a limit \
             of {limit})",
            scan.alias
        );
        Dop::new(degree as u32, source)
    }

    fn attribute(&self, scan: &Scan) -> Dop {
        let table = &scan.table.def;
        let (degree, owner) = match scan.index.map(|at| &table.indexes[at]) {
            Some(index) => (index.parallel, format!("index {}", index.name)),
            None => (table.parallel, format!("table {}", table.name)),
        };
        if degree <= 1 {
            Dop::new(1, format!("the default: no hint, variable or attribute gives {owner} a DOP"))
        } else if self.settings.query_enabled || self.pdml || !self.hints.of_kind(&HintKind::ParallelManual).is_empty()
        {
            Dop::new(degree, format!("the PARALLEL attribute of {owner}"))
        } else {
            Dop::new(1, format!("_enable_parallel_query = 0, which hides the PARALLEL attribute of {owner}"))
        }
    }
}
