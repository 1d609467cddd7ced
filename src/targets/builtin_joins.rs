//! The joins of a built-in plan as hints address them, and the key that skews one of its DFOs.

use itertools::Itertools;
use pxtune_advisor::job::{HotKey, PlannedJoin};
use pxtune_engine::batch::ColumnId;
use pxtune_engine::exec;
use pxtune_engine::expr::Expr;
use pxtune_engine::plan::node::{Field, Node, Op, Route, Scan};
use pxtune_engine::plan::parallel::Plan;
use pxtune_engine::session::Session;
use pxtune_engine::types::ArrayValue;
use pxtune_plan::Actor;
use pxtune_sql::types::{SqlType, Value};

/// Enough to give a value's share to a percent.
const SAMPLED_ROWS: usize = 50_000;
const MOST_VALUE_CHARACTERS: usize = 60;

/// Every node, with who runs it. An exchange goes with the actor that reads it.
fn with_actors(root: &Node) -> Vec<(Actor, &Node)> {
    let (mut found, mut pending) = (Vec::new(), vec![(Actor::Coordinator, root)]);
    while let Some((actor, node)) = pending.pop() {
        found.push((actor, node));
        let below = if let Op::Exchange(exchange) = &node.op { Actor::Dfo(exchange.id) } else { actor };
        pending.extend(node.inputs.iter().map(|input| (below, input)));
    }
    found
}

fn scans(node: &Node) -> impl Iterator<Item = &Scan> {
    node.descendants().into_iter().filter_map(|node| if let Op::Scan(scan) = &node.op { Some(scan) } else { None })
}

pub fn joins(plan: &Plan) -> Vec<PlannedJoin> {
    let method = |input: &Node| match &input.op {
        Op::Exchange(exchange) => match exchange.route {
            Route::Hash(_) => "HASH",
            Route::Broadcast => "BROADCAST",
            Route::Bc2Host => "BC2HOST",
            Route::Partition(..) => "PARTITION",
            Route::Gather | Route::Random | Route::Owner(_) => "LOCAL",
        },
        _ => "NONE",
    };
    let join = |(dfo, node): (Actor, &Node)| {
        let (Op::Join(_), [left, right], Actor::Dfo(_)) = (&node.op, node.inputs.as_slice(), dfo) else { return None };
        let block = scans(right).map(|scan| scan.block).min()?;
        let aliases = scans(right).filter(|scan| scan.block == block).map(|scan| &scan.alias).collect_vec();
        let tables = if let [only] = aliases[..] { only.clone() } else { format!("({})", aliases.iter().join(" ")) };
        let block_name = plan.block_names.get(block)?.to_uppercase();
        Some(PlannedJoin {
            dfo,
            right_input: if block == 0 { tables } else { format!("@{block_name} {tables}") },
            methods: format!("{} {}", method(left), method(right)),
            rows: [left.rows, right.rows],
            pins: Vec::new(),
        })
    };
    with_actors(&plan.root).into_iter().filter_map(join).collect()
}

/// Of the keyed exchanges that feed the DFO, the one whose commonest value brings it the most rows.
pub fn hot_key(session: &Session, plan: &Plan, dfo: usize) -> Option<HotKey> {
    let feeding = with_actors(&plan.root).into_iter().filter(|(actor, _)| *actor == Actor::Dfo(dfo));
    let keyed = feeding.filter_map(|(_, node)| match &node.op {
        Op::Exchange(exchange) if let Route::Hash(keys) | Route::Partition(_, keys) = &exchange.route => {
            commonest(session, &node.inputs[0], keys)
        }
        _ => None,
    });
    keyed.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, key)| key)
}

/// Runs the input once more, for its keys alone. Also returns how many rows have the value.
fn commonest(session: &Session, input: &Node, keys: &[Expr]) -> Option<(f64, HotKey)> {
    let field = |(at, key): (usize, &Expr)| Field { id: ColumnId(u32::MAX - at as u32), ty: key.ty };
    let output = keys.iter().enumerate().map(field).collect_vec();
    output.iter().all(|field| field.ty != SqlType::Bool).then_some(())?;
    let root = Node { op: Op::Project(keys.to_vec()), inputs: vec![serial(input.clone())], output, rows: input.rows };
    let options = exec::Options { io_latency: std::time::Duration::ZERO, ..session.options.clone() };
    let batches = exec::run(root, &session.fork().catalog, &options).ok()?.batches;

    let rows: usize = batches.iter().map(|batch| batch.rows).sum();
    // Runs of neighbours, and not every n-th row, so that values which come in turn are all seen.
    let every = rows.div_ceil(SAMPLED_ROWS);
    let sampled = batches.iter().flat_map(|batch| (0..batch.rows.div_ceil(every.max(1))).map(move |row| (batch, row)));
    let counts = sampled.counts_by(|(batch, row)| {
        batch.columns.iter().zip(keys).map(|(values, key)| literal(&Value::at(values, row), key.ty)).join(", ")
    });
    let all: usize = counts.values().sum();
    let (count, value) = counts.into_iter().map(|(value, count)| (count, value)).max()?;
    let (column, share) = (keys.iter().map(|key| spelt(key, input)).join(", "), count as f64 / all as f64);
    Some((share * rows as f64, HotKey { column, value, share }))
}

fn literal(value: &Value, ty: SqlType) -> String {
    match value.print(ty) {
        None => "NULL".into(),
        Some(text) if ty == SqlType::Text => format!("'{}'", text.chars().take(MOST_VALUE_CHARACTERS).join("")),
        Some(text) => text,
    }
}

/// The same rows on one thread, and without the filters that joins further up would make.
fn serial(mut node: Node) -> Node {
    match &mut node.op {
        Op::Exchange(_) => {
            node.op = Op::Project(node.output.iter().map(|field| Expr::column(field.id, field.ty)).collect());
        }
        Op::Scan(scan) => (scan.by_partition, scan.join_filters) = (false, Vec::new()),
        Op::Join(join) => (join.shared, join.filters) = (false, Vec::new()),
        _ => {}
    }
    Node { inputs: node.inputs.into_iter().map(serial).collect(), ..node }
}

/// The expression in the names of the tables' columns that it is computed from.
fn spelt(expression: &Expr, input: &Node) -> String {
    let origin = |id: ColumnId, node: &Node| match &node.op {
        Op::Scan(scan) => {
            let (at, _) = scan.columns.iter().find(|(_, column)| *column == id)?;
            Some(format!("{}.{}", scan.alias, scan.table.def.columns[*at].name))
        }
        Op::Project(values) | Op::Aggregate(pxtune_engine::plan::node::Aggregate { keys: values, .. }) => {
            let at = node.output.iter().position(|field| field.id == id)?;
            Some(spelt(values.get(at)?, node.inputs.first()?))
        }
        _ => None,
    };
    let name = |id| input.descendants().into_iter().find_map(|node| origin(id, node));
    expression.sql(&|id| name(id).unwrap_or_else(|| "a computed value".into()))
}
