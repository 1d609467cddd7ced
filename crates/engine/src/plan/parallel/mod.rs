//! OceanBase's rules for DOPs, distributions and parallel DML.

mod admission;
mod aggregate;
mod distribution;
mod dop;
mod hints;
mod join;
mod join_filter;
mod merged;
mod pdml;
mod settings;
mod spread;
mod stream;
mod window;
mod write;
mod write_label;

use std::time::Duration;

use itertools::Itertools;

use super::node::{Node, Op};
use super::serial::SerialPlan;
use crate::error::{Error, Result};
use crate::storage::Catalog;
use admission::{Admission, exchanges};
use dop::{DopRules, Policy};
use hints::{Hints, scans};
use pdml::{Obstacle, Restrictions};
use pxtune_sql::hint::HintKind;
pub use settings::PlanSettings;
use stream::Planner;

/// Every worker is a thread.
const MAX_DOP: u32 = 1024;

/// A way in which the plan is less parallel than the statement asked for.
#[derive(Debug, Clone)]
pub struct Shortfall {
    pub kind: ShortfallKind,
    /// The cause and the remedy, as EXPLAIN prints them.
    pub note: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ShortfallKind {
    SerialPlan,
    SerialWrite,
    FewPartitions,
    Downgraded,
    HintIgnored,
}

#[derive(Debug, Clone)]
pub struct Plan {
    /// As EXPLAIN shows it.
    pub root: Node,
    pub column_names: Vec<String>,
    /// By `Scan::block`, what a hint calls each query block.
    pub block_names: Vec<String>,
    pub shortfalls: Vec<Shortfall>,
    /// From a QUERY_TIMEOUT hint.
    pub timeout: Option<Duration>,
    /// Where each DFO's DOP came from, by exchange id.
    pub dop_sources: Vec<String>,
    /// Choices that are worth explaining but are no fault.
    pub notes: Vec<String>,
    admission: Admission,
    /// What the statement would have to execute, and the engine cannot.
    unrunnable: Option<String>,
}

impl Plan {
    /// The tree to run, with the DOPs that admission grants. Refuses by name a trigger, stored function or database link.
    pub fn admitted(&self) -> Result<Node> {
        if let Some(object) = &self.unrunnable {
            return Err(Error::unsupported(format!("executing {object}")));
        }
        let mut root = self.root.clone();
        for exchange in exchanges(&mut root) {
            exchange.dop = self.admission.granted(exchange.dop)?;
        }
        Ok(root)
    }
}

pub fn parallelize(bound: SerialPlan, catalog: &Catalog, settings: &PlanSettings) -> Result<Plan> {
    let SerialPlan { mut root, column_names, blocks, traits, ignored_hints, next_column, .. } = bound;
    let hints = Hints::new(&blocks, &root);
    let policy = Policy::new(&hints, settings);
    let writes = if let Op::Write(writes) = &root.op { writes.clone() } else { Vec::new() };
    let unrunnable = pdml::fired_trigger(&writes)
        .or_else(|| traits.stored_function.as_ref().map(|name| format!("the stored function {name}")))
        .or_else(|| traits.database_link.as_ref().map(|name| format!("the database link {name}")));

    let mut obstacles = Vec::new();
    if !writes.is_empty() {
        let merge = blocks.first().is_some_and(|block| block.names.iter().any(|name| name.starts_with("mrg$")));
        let restrictions =
            Restrictions { writes: &writes, merge, traits: &traits, catalog, strict: settings.is_strict() };
        let used = unrunnable.as_ref().and_then(|object| Obstacle::to_pdml(format!("of {object}"), "do without it"));
        obstacles.extend(used.into_iter().chain(restrictions.all()));
        obstacles.extend(pdml::disabled(&hints, settings, &policy));
    }
    let pdml = !writes.is_empty() && obstacles.is_empty();
    let mut planner = Planner {
        rules: DopRules { hints: &hints, settings, policy, pdml, serial_cause: unrunnable.clone() },
        dop_sources: Vec::new(),
        shortfalls: Vec::new(),
        notes: Vec::new(),
        next_column,
        assigns_variable: traits.assigns_variable,
        insert_alias: traits.insert_alias.clone(),
    };

    join_filter::add(&mut root, &hints);
    let top = if writes.is_empty() { planner.plan(root) } else { planner.write(&writes, root, obstacles) };
    let mut root = planner.gather(top).node;

    let mut dop_sources = Vec::new();
    let mut max_dop = 1;
    for (id, exchange) in exchanges(&mut root).into_iter().enumerate() {
        let source = std::mem::take(&mut planner.dop_sources[std::mem::replace(&mut exchange.id, id)]);
        if exchange.dop > MAX_DOP {
            let dop = exchange.dop;
            return Err(Error::invalid(format!("DOP {dop}, from {source}, is above the limit of {MAX_DOP}")));
        }
        max_dop = max_dop.max(exchange.dop);
        dop_sources.push(source);
    }
    if dop_sources.is_empty() {
        planner.explain_serial_plan(&root);
    }
    let admission = Admission::new(&root, settings.servers_target);
    if let Some(message) = admission.downgrade(max_dop) {
        planner.fall_short(ShortfallKind::Downgraded, message);
    }
    for (text, reason) in ignored_hints.into_iter().chain(hints.ignored(&root)).unique_by(|(text, _)| text.clone()) {
        planner.fall_short(ShortfallKind::HintIgnored, format!("The hint {text} is ignored: {reason}."));
    }

    let Planner { shortfalls, notes, .. } = planner;
    let timeout = query_timeout(&hints);
    let block_names = blocks.iter().map(|block| block.names.first().cloned().unwrap_or_default()).collect();
    Ok(Plan { root, column_names, block_names, shortfalls, timeout, dop_sources, notes, admission, unrunnable })
}

fn query_timeout(hints: &Hints) -> Option<Duration> {
    let timeouts = hints.entries.iter().filter_map(|entry| match entry.kind() {
        HintKind::QueryTimeout { microseconds } if *microseconds > 0 => Some(Duration::from_micros(*microseconds)),
        _ => None,
    });
    timeouts.min()
}

impl Planner<'_> {
    /// A shortfall where the statement asked for more than DOP 1 or cannot have it, else a note.
    fn explain_serial_plan(&mut self, root: &Node) {
        let sources = scans(root).iter().map(|scan| self.rules.scan(scan).source).unique().join("; and from ");
        let message = match &self.rules.serial_cause {
            Some(cause) => format!("The whole plan is serial because of {cause}; no hint changes that."),
            None if sources.is_empty() => "The plan is serial: it scans no table.".to_owned(),
            None => format!("The plan is serial: DOP 1, from {sources}."),
        };
        if self.rules.serial_cause.is_some() || self.rules.statement().is_some_and(|dop| dop.degree > 1) {
            self.fall_short(ShortfallKind::SerialPlan, message);
        } else {
            self.notes.push(message);
        }
    }
}
