//! Turns the rows that passed between operators into kinds of work that another engine's costs can price.

use hashbrown::HashMap;
use pxtune_plan::tally::{self, Counted, TableRows, WorkKind};

use crate::batch::ColumnId;
use crate::expr::{Comparator, Expr, ExprKind, Function};
use crate::plan::node::{DeferredStep, Exchange, Node, OnConflict, Op, Route, Scan, Write, WriteAction};

/// More groups than this, or than a tenth of the rows, are taken to grow with the rows.
const FEW_GROUPS: f64 = 1000.0;
/// What a hash table holds for each row, and for each of its values.
const HASHED_ROW_BYTES: f64 = 32.0;
const HASHED_VALUE_BYTES: f64 = 16.0;

/// Where workers count rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Gauge {
    node: usize,
    before_filter: bool,
}

impl Gauge {
    pub fn output_of(node: &Node) -> Self {
        Self { node: std::ptr::from_ref(node).addr(), before_filter: false }
    }

    pub fn input_of_scan(node: &Node) -> Self {
        Self { before_filter: true, ..Self::output_of(node) }
    }
}

/// The work that one row stands for.
type RowWork = Vec<(WorkKind, f64)>;

/// What a row means at each gauge of one plan.
#[derive(Default)]
pub struct Legend {
    /// With the tables that the gauge's rows grow with.
    gauges: HashMap<Gauge, (RowWork, u64)>,
    pub tables: Vec<TableRows>,
    deferred: Vec<DeferredStep>,
}

impl Legend {
    pub fn of(root: &Node) -> Self {
        let mut legend = Self::default();
        legend.describe(root, vec![(WorkKind::ReturnedValue, root.output.len() as f64)], 1);
        legend
    }

    pub fn add(&self, tally: &mut Vec<Counted>, gauge: Gauge, rows: u64) {
        let Some((work, grows_with)) = self.gauges.get(&gauge) else { return };
        for &(kind, each) in work.iter().filter(|(_, each)| *each != 0.0) {
            tally::add(tally, Counted { kind, units: each * rows as f64, grows_with: *grows_with });
        }
    }

    /// `work` is what the operator above does with each of the node's rows. Returns the tables that they grow with.
    fn describe(&mut self, node: &Node, mut work: RowWork, dop: u32) -> u64 {
        if let Op::WriteStep(step) = node.op {
            self.deferred.push(step);
        }
        let dop = if let Op::Exchange(exchange) = &node.op { exchange.dop } else { dop };
        let mut grows_with = 0;
        for (position, input) in node.inputs.iter().enumerate() {
            grows_with |= self.describe(input, self.work_on_input(node, position), dop);
        }
        match &node.op {
            Op::Scan(scan) => {
                grows_with = self.bit_of(scan);
                let mut reading =
                    vec![(WorkKind::ScannedRow, 1.0), (WorkKind::ScannedValue, scan.columns.len() as f64)];
                reading.extend(evaluating(&scan.filter));
                // This engine reads whole segments or partitions where a server, whose keys are ordered, reads only the range.
                if reads_key_range(scan) {
                    work.extend(reading);
                } else {
                    self.gauges.insert(Gauge::input_of_scan(node), (reading, grows_with));
                }
            }
            Op::Aggregate(aggregate) => {
                let groups = node.rows / if aggregate.partial { f64::from(dop) } else { 1.0 };
                if aggregate.keys.is_empty() || groups <= FEW_GROUPS.min(node.inputs[0].rows / 10.0) {
                    grows_with = 0;
                }
                work.push((WorkKind::NewGroup, 1.0));
            }
            Op::Limit { fetch: Some(_), .. } | Op::Sort { fetch: Some(_), .. } => grows_with = 0,
            Op::Join(_) => work.push((WorkKind::JoinedRow, 1.0)),
            Op::Exchange(_) => work.extend(half_an_exchange(node)),
            // What it passes on, it has not done.
            Op::WriteStep(step) => work.push((kind_of(*step), -1.0)),
            _ => {}
        }
        self.gauges.insert(Gauge::output_of(node), (work, grows_with));
        grows_with
    }

    fn work_on_input(&self, node: &Node, position: usize) -> RowWork {
        let input = &node.inputs[position];
        match &node.op {
            Op::Filter(condition) => evaluating([condition]),
            Op::Project(exprs) => evaluating(exprs),
            Op::Join(_) if position == 0 => {
                let bytes = HASHED_ROW_BYTES + HASHED_VALUE_BYTES * input.output.len() as f64;
                vec![(WorkKind::BuiltRow, 1.0), (WorkKind::HashedByte, bytes)]
            }
            Op::Join(_) => vec![(WorkKind::ProbedRow, 1.0)],
            Op::Aggregate(aggregate) => {
                let mut work =
                    evaluating(aggregate.keys.iter().chain(aggregate.calls.iter().flat_map(|call| &call.argument)));
                let tables = usize::from(!aggregate.keys.is_empty())
                    + aggregate.calls.iter().filter(|call| call.distinct).count();
                work.extend([
                    (WorkKind::GroupedRow, tables as f64),
                    (WorkKind::Operator, aggregate.calls.len() as f64),
                ]);
                work
            }
            // Keeping the first few rows, or merging sorted ones, takes about one comparison a row.
            Op::Sort { keys, fetch }
                if fetch.is_some() || matches!(input.op, Op::Exchange(Exchange { route: Route::Gather, .. })) =>
            {
                vec![(WorkKind::Operator, keys.len() as f64)]
            }
            Op::Sort { .. } | Op::Window(_) => vec![(WorkKind::SortedRow, 1.0)],
            Op::Exchange(_) => half_an_exchange(node).into(),
            Op::Write(writes) => {
                let is_parallel_dml = matches!(input.op, Op::Exchange(Exchange { route: Route::Owner(_), .. }));
                let way = if is_parallel_dml { WorkKind::ParallelWriteRow } else { WorkKind::PlainWriteRow };
                // The clauses of a MERGE share its rows among them.
                let clauses = writes.iter().filter(|write| write.when.is_some()).count().max(1) as f64;
                let share = |write: &Write| if write.when.is_some() { 1.0 / clauses } else { 1.0 };
                let scaled =
                    |write| self.writing(write, way).into_iter().map(move |(kind, each)| (kind, each * share(write)));
                writes.iter().flat_map(scaled).collect()
            }
            Op::WriteStep(step) => vec![(kind_of(*step), 1.0)],
            _ => vec![(WorkKind::Operator, 1.0)],
        }
    }

    fn writing(&self, write: &Write, way: WorkKind) -> RowWork {
        let def = &write.table.def;
        let count_touched = |lists: &mut dyn Iterator<Item = &Vec<usize>>| match &write.action {
            WriteAction::Update { set, .. } => {
                lists.filter(|list| set.iter().any(|(column, _)| list.contains(column))).count()
            }
            WriteAction::Insert { .. } | WriteAction::Delete { .. } | WriteAction::FillIndex(_) => lists.count(),
        } as f64;
        let indexes = count_touched(&mut def.indexes.iter().map(|index| &index.columns));
        let foreign_keys = count_touched(&mut def.foreign_keys.iter().map(|key| &key.columns));
        let (kind, entries, key_checks, conflict_checks) = match &write.action {
            WriteAction::Insert { on_conflict, .. } => {
                (WorkKind::InsertedRow, indexes, foreign_keys, f64::from(!matches!(on_conflict, OnConflict::Fail)))
            }
            WriteAction::Update { .. } => (WorkKind::UpdatedRow, 2.0 * indexes, foreign_keys, 0.0),
            WriteAction::Delete { .. } => (WorkKind::DeletedRow, indexes, 0.0, 0.0),
            WriteAction::FillIndex(_) => return vec![(WorkKind::IndexEntry, 1.0)],
        };
        let left_to_other_dfos =
            self.deferred.iter().filter(|step| kind_of(**step) == WorkKind::IndexEntry).count() as f64;
        vec![
            (kind, 1.0),
            (way, 1.0),
            (WorkKind::WrittenValue, def.columns.len() as f64),
            (WorkKind::IndexEntry, (entries - left_to_other_dfos).max(0.0)),
            (WorkKind::ForeignKeyCheck, key_checks),
            (WorkKind::ConflictCheck, conflict_checks),
        ]
    }

    /// Tables beyond the 64th share the last bit.
    fn bit_of(&mut self, scan: &Scan) -> u64 {
        let name = scan.table.def.name.to_lowercase();
        let position = self.tables.iter().position(|table| table.name == name).unwrap_or_else(|| {
            self.tables.push(TableRows { name, rows: scan.table.row_count() });
            self.tables.len() - 1
        });
        1 << position.min(63)
    }
}

fn kind_of(step: DeferredStep) -> WorkKind {
    if step == DeferredStep::InsertMoved { WorkKind::InsertedRow } else { WorkKind::IndexEntry }
}

/// The sender does one half and the receiver the other.
fn half_an_exchange(exchange: &Node) -> [(WorkKind, f64); 2] {
    [(WorkKind::ExchangedRow, 0.5), (WorkKind::ExchangedValue, 0.5 * exchange.output.len() as f64)]
}

fn evaluating<'e>(exprs: impl IntoIterator<Item = &'e Expr>) -> RowWork {
    let (mut operators, mut functions) = (0.0, 0.0);
    let mut pending: Vec<&Expr> = exprs.into_iter().collect();
    while let Some(expr) = pending.pop() {
        let ExprKind::Call(function, arguments) = &expr.kind else { continue };
        match function {
            Function::Like | Function::Builtin(_) => functions += 1.0,
            // These only say how a value is typed or combined.
            Function::And | Function::Or | Function::Cast | Function::Shown | Function::Store(_) => {}
            _ => operators += 1.0,
        }
        pending.extend(arguments);
    }
    vec![(WorkKind::Operator, operators), (WorkKind::Function, functions)]
}

/// Whether the filter holds the first column of the key to constants.
fn reads_key_range(scan: &Scan) -> bool {
    let Some((filter, first)) = scan.filter.as_ref().zip(scan.store().layout.key.first()) else { return false };
    let is_first = |id: &ColumnId| scan.columns.contains(&(first.0 as usize, *id));
    let bounds_key = |term: &Expr| match &term.kind {
        ExprKind::Call(Function::Compare(Comparator::NotEqual), _) => false,
        ExprKind::Call(Function::Compare(_) | Function::InList | Function::InSet(_), arguments) => {
            let mut variables = arguments.iter().filter(|argument| !matches!(argument.kind, ExprKind::Literal(_)));
            matches!((variables.next(), variables.next()), (Some(Expr { kind: ExprKind::Column(id), .. }), None) if is_first(id))
        }
        _ => false,
    };
    match &filter.kind {
        ExprKind::Call(Function::And, terms) => terms.iter().any(bounds_key),
        _ => bounds_key(filter),
    }
}
