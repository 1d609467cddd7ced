//! A plan under OceanBase's operator names, with the steps that its EXPLAIN shows as operators of their own.

use itertools::Itertools;

use super::node::{
    DeferredStep, Exchange, Join, JoinKind, Node, OnConflict, Op, Route, Scan, Side, Write, WriteAction,
};
use pxtune_plan::{PlanNode, Role};

/// Estimates on the scale of OceanBase's cost model, which Auto DOP's threshold is meant for.
const MICROSECONDS_TO_SCAN_A_ROW: f64 = 0.03;
const MICROSECONDS_TO_SCAN_A_VALUE: f64 = 0.01;
const MICROSECONDS_TO_HANDLE_A_ROW: f64 = 0.05;

#[derive(Debug, Clone)]
pub struct ShownOperator {
    pub label: String,
    pub name: String,
    pub role: Role,
    pub rows: f64,
    /// Estimated, with all below it.
    pub microseconds: f64,
    pub details: Vec<String>,
    pub children: Vec<ShownOperator>,
}

/// The estimated time of the scan on one thread.
pub fn scan_microseconds(scan: &Scan) -> f64 {
    let share = match (&scan.partitions, partition_count(scan)) {
        (Some(left), Some(all)) => left.len() as f64 / all as f64,
        _ => 1.0,
    };
    let each = MICROSECONDS_TO_SCAN_A_ROW + MICROSECONDS_TO_SCAN_A_VALUE * scan.columns.len() as f64;
    scan.table.row_count() as f64 * share * each
}

fn partition_count(scan: &Scan) -> Option<usize> {
    scan.store().layout.partitioning.as_ref().map(|partitioning| partitioning.count())
}

pub fn exchange_name(id: usize) -> String {
    format!(":EX{}", 10_000 + id)
}

/// Where an operator runs.
#[derive(Clone, Copy)]
struct Site {
    in_coordinator: bool,
    dop: u32,
    /// An UPDATE below a later DFO that inserts its moved rows only deletes.
    moves_rows: bool,
}

impl ShownOperator {
    pub fn of(root: &Node) -> Self {
        Self::at(root, Site { in_coordinator: true, dop: 1, moves_rows: false })
    }

    pub fn plan_node(&self) -> PlanNode {
        PlanNode {
            operator: self.label.clone(),
            name: self.name.clone(),
            role: self.role.clone(),
            children: self.children.iter().map(Self::plan_node).collect(),
        }
    }

    fn new(label: impl Into<String>, role: Role, rows: f64, children: Vec<Self>) -> Self {
        let microseconds = children.iter().map(|child| child.microseconds).sum();
        Self { label: label.into(), name: String::new(), role, rows, microseconds, details: Vec::new(), children }
    }

    fn below(self, label: impl Into<String>, role: Role) -> Self {
        Self::new(label, role, self.rows, vec![self])
    }

    fn named(self, name: String) -> Self {
        Self { name, ..self }
    }

    fn detail(mut self, detail: impl Into<String>) -> Self {
        self.details.push(detail.into());
        self
    }

    fn at(node: &Node, mut place: Site) -> Self {
        match &node.op {
            Op::Scan(scan) => return Self::scan(scan, node.rows, place),
            Op::Exchange(exchange) => return Self::exchange(exchange, &node.inputs[0], place),
            Op::Project(_) => return Self::at(&node.inputs[0], place),
            Op::WriteStep(DeferredStep::InsertMoved) => place.moves_rows = true,
            _ => {}
        }
        let children = node.inputs.iter().map(|input| Self::at(input, place)).collect_vec();
        let handled: f64 = children.iter().map(|child| child.rows).sum();
        let plain = |label: &str, children| Self::new(label, Role::Other, node.rows, children);
        let mut operator = match &node.op {
            Op::Join(join) => Self::join(join, node.rows, children),
            Op::Write(writes) => Self::new(write_label(writes, place), Role::Write, node.rows, children)
                .detail(format!("table({})", writes.iter().map(|write| &write.table.def.name).unique().join(", "))),
            Op::WriteStep(step) => Self::write_step(*step, node, children),
            Op::Aggregate(aggregate) => match (aggregate.keys.len(), aggregate.calls.len()) {
                (0, _) if place.dop > 1 => plain("MERGE GROUP BY", children),
                (0, _) => plain("SCALAR GROUP BY", children),
                (_, 0) => plain("HASH DISTINCT", children),
                _ => plain("HASH GROUP BY", children),
            },
            Op::Expand(_) => plain("EXPANSION", children),
            Op::Window(window) if window.sort.is_empty() => plain("WINDOW FUNCTION", children),
            Op::Window(_) => plain("SORT", children).below("WINDOW FUNCTION", Role::Other),
            Op::Sort { fetch: None, .. } => plain("SORT", children),
            Op::Sort { fetch: Some(fetch), .. } => plain("TOP-N SORT", children).detail(format!("topn({fetch})")),
            Op::Limit { skip, fetch } => {
                let fetch = fetch.map_or("nil".to_owned(), |fetch| fetch.to_string());
                plain("LIMIT", children).detail(format!("limit({fetch}), offset({skip})"))
            }
            Op::UnionAll => plain("UNION ALL", children),
            Op::Values(_) => plain("EXPRESSION", children),
            _ => plain("FILTER", children),
        };
        operator.microseconds += handled * MICROSECONDS_TO_HANDLE_A_ROW / f64::from(place.dop);
        operator
    }

    fn scan(scan: &Scan, rows: f64, place: Site) -> Self {
        let table = &scan.table.def;
        let index = scan.index.map(|at| &table.indexes[at]);
        let label = if index.is_some() && scan.filter.is_some() { "TABLE RANGE SCAN" } else { "TABLE FULL SCAN" };
        // The hidden row number of a table without a primary key has OceanBase's name.
        let name_of = |position: usize| table.columns.get(position).map_or("__pk_increment", |column| &column.name);
        let columns = scan.columns.iter().map(|(column, _)| format!("[{}.{}]", scan.alias, name_of(*column)));
        let partitions = match (&scan.partitions, partition_count(scan).unwrap_or(1)) {
            (Some(left), all) if left.len() < all => left.iter().map(|at| format!("p{at}")).join(", "),
            (_, 1) => "p0".to_owned(),
            (_, all) => format!("p[0-{}]", all - 1),
        };
        let mut operator = Self::new(label, Role::Scan { alias: scan.alias.clone() }, rows, Vec::new())
            .named(index.map_or_else(|| scan.alias.clone(), |index| format!("{}({})", scan.alias, index.name)))
            .detail(format!("access({}), partitions({partitions})", columns.format(", ")));
        operator.microseconds = scan_microseconds(scan) / f64::from(place.dop);
        if let Some(index) = index {
            operator = operator.detail(format!("is_global_index={}", index.global));
        }
        if scan.by_partition && !place.in_coordinator {
            operator = operator.below("PX PARTITION ITERATOR", Role::Other).detail("partition wise");
        } else if !place.in_coordinator {
            operator = operator.below("PX BLOCK ITERATOR", Role::Other);
        }
        let filtered = scan.join_filters.iter();
        filtered
            .fold(operator, |below, filter| below.below("JOIN FILTER USE", Role::Other).named(filter_name(filter.id)))
    }

    fn exchange(exchange: &Exchange, input: &Node, place: Site) -> Self {
        let distribution = match &exchange.route {
            Route::Gather => None,
            Route::Hash(_) => Some("HASH"),
            Route::Broadcast => Some("BROADCAST"),
            Route::Bc2Host => Some("BC2HOST"),
            Route::Random => Some("RANDOM"),
            Route::Partition(..) => Some("PKEY"),
            Route::Owner(label) => Some(*label),
        };
        let mut dfo = Self::at(input, Site { in_coordinator: false, dop: exchange.dop, ..place });
        if distribution.is_some() && input.descendants().iter().any(|node| matches!(node.op, Op::Exchange(_))) {
            dfo = dfo.below("MATERIAL", Role::Other);
        }
        let label =
            distribution.map_or("EXCHANGE OUT DISTR".to_owned(), |label| format!("EXCHANGE OUT DISTR ({label})"));
        let role = Role::ExchangeOut {
            id: Some(exchange.id),
            distribution: distribution.map(str::to_owned),
            dop: Some(exchange.dop),
        };
        let sender = dfo.below(label, role).named(exchange_name(exchange.id)).detail(format!("dop={}", exchange.dop));
        if place.in_coordinator {
            sender.below("PX COORDINATOR", Role::Coordinator)
        } else {
            sender.below("EXCHANGE IN DISTR", Role::ExchangeIn)
        }
    }

    fn join(join: &Join, rows: f64, mut children: Vec<Self>) -> Self {
        let kind = match join.kind {
            JoinKind::Inner => "",
            JoinKind::Outer(Side::Build) => "OUTER ",
            JoinKind::Outer(Side::Probe) | JoinKind::Single | JoinKind::Mark(_) => "RIGHT OUTER ",
            JoinKind::Full => "FULL OUTER ",
            JoinKind::Semi(Side::Build) => "SEMI ",
            JoinKind::Semi(Side::Probe) => "RIGHT SEMI ",
            JoinKind::Anti(Side::Build) => "ANTI ",
            JoinKind::Anti(Side::Probe) => "RIGHT ANTI ",
        };
        let method = match (join.keys.is_empty(), join.shared) {
            (true, _) => "NESTED-LOOP",
            (false, true) => "SHARED HASH",
            (false, false) => "HASH",
        };
        let build = join.filters.iter().fold(children.remove(0), |below, filter| {
            below.below("JOIN FILTER CREATE", Role::JoinFilterCreate).named(filter_name(filter.id))
        });
        children.insert(0, build);
        Self::new(format!("{method} {kind}JOIN"), Role::Join, rows, children)
    }

    fn write_step(step: DeferredStep, node: &Node, children: Vec<Self>) -> Self {
        let (label, index) = match step {
            DeferredStep::InsertMoved => return Self::new("INSERT", Role::Write, node.rows, children),
            DeferredStep::IndexDelete(index) => ("INDEX DELETE", index),
            DeferredStep::IndexInsert(index) => ("INDEX INSERT", index),
        };
        let name = node.descendants().into_iter().find_map(|below| match &below.op {
            Op::Write(writes) => writes.first().map(|write| &write.table.def),
            _ => None,
        });
        let name = name.map(|table| format!("{}({})", table.name, table.indexes[index].name));
        Self::new(label, Role::GlobalIndexWrite, node.rows, children).named(name.unwrap_or_default())
    }
}

fn filter_name(id: usize) -> String {
    format!(":RF{id:04}")
}

fn write_label(writes: &[Write], place: Site) -> &'static str {
    let label = |write: &Write| match &write.action {
        WriteAction::Insert { on_conflict: OnConflict::Replace, .. } => "REPLACE",
        WriteAction::Insert { on_conflict: OnConflict::Update { .. }, .. } => "INSERT_UP",
        WriteAction::Insert { .. } => "INSERT",
        WriteAction::FillIndex(_) => "INDEX INSERT",
        WriteAction::Update { .. } if !place.moves_rows => "UPDATE",
        WriteAction::Update { .. } | WriteAction::Delete { .. } => "DELETE",
    };
    writes.iter().map(label).all_equal_value().unwrap_or("MERGE")
}
