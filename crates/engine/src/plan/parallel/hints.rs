//! A statement's hints, what they name, and what became of each.

use std::cell::RefCell;

use super::merged;
use crate::plan::logical::QueryBlock;
use crate::plan::node::{Node, Op, Scan};
use pxtune_sql::hint::{Hint, HintKind, TableRef};

pub struct Hints<'a> {
    blocks: &'a [QueryBlock],
    pub entries: Vec<HintUse<'a>>,
}

pub struct HintUse<'a> {
    hint: &'a Hint,
    /// The block that it speaks of; `None` when its `@block` is unknown.
    pub block: Option<usize>,
    /// The scans of inner blocks that a table's DOP hint reaches.
    merged: Vec<(usize, String)>,
    fate: RefCell<Fate>,
}

enum Fate {
    Open,
    Obeyed,
    Ignored(String),
}

impl<'a> HintUse<'a> {
    pub fn kind(&self) -> &'a HintKind {
        &self.hint.kind
    }

    pub fn text(&self) -> &'a str {
        &self.hint.text
    }

    pub fn names_a_block(&self) -> bool {
        self.hint.block.is_some()
    }

    pub fn obey(&self) {
        self.fate.replace(Fate::Obeyed);
    }

    /// The first reason stands, and a hint that is obeyed anywhere counts as obeyed.
    pub fn ignore(&self, reason: impl Into<String>) {
        let mut fate = self.fate.borrow_mut();
        if matches!(*fate, Fate::Open) {
            *fate = Fate::Ignored(reason.into());
        }
    }
}

pub fn scans(node: &Node) -> Vec<&Scan> {
    let nodes = node.descendants().into_iter();
    nodes.filter_map(|node| if let Op::Scan(scan) = &node.op { Some(scan) } else { None }).collect()
}

fn block_named(blocks: &[QueryBlock], name: &str) -> Option<usize> {
    blocks.iter().position(|block| block.names.iter().any(|known| known == name))
}

impl<'a> Hints<'a> {
    pub fn new(blocks: &'a [QueryBlock], root: &Node) -> Self {
        let written = blocks.iter().enumerate().flat_map(|(at, block)| block.hints.iter().map(move |hint| (at, hint)));
        let entry = |(at, hint): (usize, &'a Hint)| HintUse {
            hint,
            block: hint.block.as_ref().map_or(Some(at), |name| block_named(blocks, name)),
            merged: match (&hint.kind, &hint.block) {
                (HintKind::TableParallel(TableRef { alias, block: None }, _), None) => {
                    merged::reached(root, blocks, at, alias)
                }
                _ => Vec::new(),
            },
            fate: RefCell::new(Fate::Open),
        };
        Self { blocks, entries: written.map(entry).collect() }
    }

    pub fn of_kind(&self, kind: &HintKind) -> Vec<&HintUse<'a>> {
        self.entries.iter().filter(|entry| entry.kind() == kind).collect()
    }

    fn block_of(&self, entry: &HintUse, table: &TableRef) -> Option<usize> {
        table.block.as_ref().map_or(entry.block, |name| block_named(self.blocks, name))
    }

    /// Whether `table`, as written in the hint, is the table of this scan.
    pub fn names(&self, entry: &HintUse, table: &TableRef, scan: &Scan) -> bool {
        (table.alias == scan.alias && self.block_of(entry, table) == Some(scan.block))
            || entry.merged.iter().any(|(block, alias)| *block == scan.block && *alias == scan.alias)
    }

    /// Whether `table` is the table of this scan or a derived table around it.
    pub fn covers(&self, entry: &HintUse, table: &TableRef, scan: &Scan) -> bool {
        let derived = self.block_of(entry, table).map_or(&[][..], |block| &self.blocks[block].derived);
        self.names(entry, table, scan)
            || derived.iter().any(|(alias, blocks)| *alias == table.alias && blocks.contains(&scan.block))
    }

    /// Whether `tables` are just what a join input reads, apart from its subqueries.
    pub fn names_input(&self, entry: &HintUse, tables: &[TableRef], input: &Node) -> bool {
        let scans = scans(input);
        let in_view = |scan: &Scan| tables.iter().any(|table| self.block_of(entry, table) == Some(scan.block));
        !tables.is_empty()
            && tables.iter().all(|table| scans.iter().any(|scan| self.covers(entry, table, scan)))
            && scans.iter().all(|scan| !in_view(scan) || tables.iter().any(|table| self.covers(entry, table, scan)))
    }

    /// Whether the block's own hints fix which input of a join is the left one.
    pub fn fixes_join_order(&self, block: Option<usize>) -> bool {
        let orders = |entry: &HintUse| matches!(entry.kind(), HintKind::Ordered | HintKind::Leading(_));
        self.entries.iter().any(|entry| entry.block == block && orders(entry))
    }

    /// The text of each hint on parallelism that had no effect on the finished plan, with the reason.
    pub fn ignored(&self, root: &Node) -> Vec<(String, String)> {
        let reason = |entry: &HintUse| match &*entry.fate.borrow() {
            Fate::Obeyed => None,
            Fate::Ignored(reason) => Some(reason.clone()),
            Fate::Open => self.why_unused(entry, root),
        };
        self.entries.iter().filter_map(|entry| Some((entry.text().to_owned(), reason(entry)?))).collect()
    }

    fn why_unused(&self, entry: &HintUse, root: &Node) -> Option<String> {
        let parallel = root.descendants().iter().any(|node| matches!(node.op, Op::Exchange(_)));
        let (tables, reason) = match entry.kind() {
            HintKind::Ignored(reason) => return Some(reason.clone()),
            HintKind::TableParallel(table, _) => {
                (std::slice::from_ref(table), "it names a derived table; put it on a table inside")
            }
            HintKind::PqDistribute { right, .. } => {
                (&right[..], "no join has that as its right input; set the join order with LEADING")
            }
            HintKind::JoinFilter { right, enabled: true } if right.is_empty() => {
                (&[][..], "it must name the table whose scan is to use the filter")
            }
            HintKind::JoinFilter { right, enabled: true } => {
                (&right[..], "that scan is not on the probe side of a join on its column that could drop its rows")
            }
            HintKind::PqGroupByHash => (&[][..], "its query block has no parallel GROUP BY"),
            HintKind::EnableParallelDml | HintKind::DisableParallelDml | HintKind::DmlParallel(_) => {
                (&[][..], "the statement writes nothing")
            }
            HintKind::Append => (&[][..], "the built-in engine has one way to insert, and no direct load"),
            HintKind::UsePx(true) if !parallel => (&[][..], "it does not set a DOP; add PARALLEL(n)"),
            HintKind::UsePx(false) if parallel => (&[][..], "it does not lower the DOP; use NO_PARALLEL"),
            _ => return None,
        };
        if entry.block.is_none() {
            return Some("no query block has that name".to_owned());
        }
        let scans = scans(root);
        let unknown = tables.iter().find(|table| !scans.iter().any(|scan| self.covers(entry, table, scan)));
        Some(unknown.map_or_else(|| reason.to_owned(), |table| self.why_unknown(entry, table, &scans)))
    }

    fn why_unknown(&self, entry: &HintUse, table: &TableRef, scans: &[&Scan]) -> String {
        let (name, block) = (&table.alias, self.block_of(entry, table));
        let aliased =
            scans.iter().find(|scan| Some(scan.block) == block && scan.table.def.name.to_lowercase() == *name);
        let elsewhere = scans.iter().find(|scan| scan.alias == *name);
        match (block, aliased, elsewhere.and_then(|scan| self.blocks[scan.block].names.first())) {
            (None, ..) => "no query block has that name".to_owned(),
            (_, Some(scan), _) => format!("the alias {} hides the table name {name}", scan.alias),
            (_, _, Some(other)) => {
                format!("{name} is read in another query block; write {name}@{}", other.to_uppercase())
            }
            _ => format!("the statement scans no table called {name}"),
        }
    }
}
