//! The hints about join order and access paths, with their table names resolved.

use std::ops::Range;

use crate::batch::ColumnId;
use crate::plan::logical::{BlockSource, QueryBlock};
use pxtune_sql::hint::{Hint, HintKind, JoinOrder, TableRef};

/// A table or derived table, as the range that the row ids of its scans lie in.
pub type ScanRange = Range<ColumnId>;

#[derive(Debug, Clone)]
pub enum HintedOrder {
    Table(ScanRange),
    /// Joined from left to right.
    Group(Vec<HintedOrder>),
}

#[derive(Debug)]
pub struct Leading {
    pub text: String,
    pub order: HintedOrder,
    /// All the tables of the hint's block; those that it leaves out follow those that it names.
    pub block: Vec<ScanRange>,
    pub obeyed: bool,
}

#[derive(Debug)]
pub struct Access {
    pub text: String,
    pub block: usize,
    pub alias: String,
    /// `None` asks for the table itself.
    pub index: Option<String>,
    /// Why it has had no effect so far.
    pub ignored: Option<String>,
}

#[derive(Debug, Default)]
pub struct Directions {
    /// Those of inner blocks first.
    pub orders: Vec<Leading>,
    /// Each is the tables of a join input that USE_HASH makes the right one, which probes.
    pub probes: Vec<Vec<ScanRange>>,
    pub accesses: Vec<Access>,
    ignored: Vec<(String, String)>,
}

struct HintReader<'a> {
    blocks: &'a [QueryBlock],
    sources: &'a [BlockSource],
    /// The block that each of the orders is for.
    ordered: Vec<usize>,
    directions: Directions,
}

impl Directions {
    pub fn read(blocks: &[QueryBlock], sources: &[BlockSource]) -> Self {
        let mut reader = HintReader { blocks, sources, ordered: Vec::new(), directions: Self::default() };
        let mut hints: Vec<_> = blocks
            .iter()
            .enumerate()
            .rev()
            .flat_map(|(at, block)| block.hints.iter().map(move |hint| (at, hint)))
            .collect();
        // As in OceanBase, ORDERED wins over LEADING.
        hints.sort_by_key(|(block, hint)| (std::cmp::Reverse(*block), hint.kind != HintKind::Ordered));
        for (block, hint) in hints {
            if let Err(reason) = reader.read(block, hint) {
                reader.directions.ignored.push((hint.text.clone(), reason));
            }
        }
        reader.directions
    }

    pub fn into_ignored(mut self) -> Vec<(String, String)> {
        let reason = "the statement's outer joins and subqueries do not allow that order";
        self.ignored.extend(self.orders.into_iter().filter(|it| !it.obeyed).map(|it| (it.text, reason.to_owned())));
        self.ignored.extend(self.accesses.into_iter().filter_map(|it| Some((it.text, it.ignored?))));
        self.ignored
    }
}

impl<'a> HintReader<'a> {
    /// Fails with the reason why the hint has no effect.
    fn read(&mut self, own_block: usize, hint: &Hint) -> Result<(), String> {
        let block = self.block(hint.block.as_deref(), own_block);
        match &hint.kind {
            HintKind::Ordered => {
                let block = block?;
                self.lead(
                    hint,
                    block,
                    HintedOrder::Group(self.tables_of(block).into_iter().map(HintedOrder::Table).collect()),
                )
            }
            HintKind::Leading(items) => {
                let block = block?;
                let order = self.order(items, block, &mut Vec::new())?;
                self.lead(hint, block, order)
            }
            HintKind::UseHash(inputs) => {
                let block = block?;
                for input in inputs {
                    let tables = input.iter().map(|table| Ok(self.source(table, block)?.ids.clone()));
                    let tables = tables.collect::<Result<_, String>>()?;
                    self.directions.probes.push(tables);
                }
                Ok(())
            }
            HintKind::Index(table, index) => self.access(hint, block?, table, Some(index)),
            HintKind::Full(table) => self.access(hint, block?, table, None),
            _ => Ok(()),
        }
    }

    fn block(&self, name: Option<&str>, otherwise: usize) -> Result<usize, String> {
        let Some(name) = name else { return Ok(otherwise) };
        let found = self.blocks.iter().position(|block| block.names.iter().any(|known| known == name));
        found.ok_or_else(|| format!("there is no query block '{name}'"))
    }

    fn source(&self, table: &TableRef, block: usize) -> Result<&'a BlockSource, String> {
        let block = self.block(table.block.as_deref(), block)?;
        let found = self.sources.iter().find(|source| source.block == block && source.alias == table.alias);
        found.ok_or_else(|| {
            format!("query block {} has no table or alias '{}'", self.blocks[block].names[0], table.alias)
        })
    }

    fn tables_of(&self, block: usize) -> Vec<ScanRange> {
        self.sources.iter().filter(|source| source.block == block).map(|source| source.ids.clone()).collect()
    }

    fn order(&self, items: &[JoinOrder], block: usize, named: &mut Vec<ScanRange>) -> Result<HintedOrder, String> {
        let item = |item: &JoinOrder| match item {
            JoinOrder::Group(items) => self.order(items, block, named),
            JoinOrder::Table(table) => {
                let ids = &self.source(table, block)?.ids;
                if named.contains(ids) {
                    return Err(format!("it names '{}' twice", table.alias));
                }
                named.push(ids.clone());
                Ok(HintedOrder::Table(ids.clone()))
            }
        };
        items.iter().map(item).collect::<Result<_, _>>().map(HintedOrder::Group)
    }

    fn lead(&mut self, hint: &Hint, block: usize, order: HintedOrder) -> Result<(), String> {
        let tables = self.tables_of(block);
        if self.ordered.contains(&block) {
            return Err("another hint already sets the join order of its query block".into());
        }
        if tables.len() < 2 && matches!(&order, HintedOrder::Group(items) if items.len() < 2) {
            return Err("its query block has no join".into());
        }
        self.ordered.push(block);
        self.directions.orders.push(Leading { text: hint.text.clone(), order, block: tables, obeyed: false });
        Ok(())
    }

    fn access(&mut self, hint: &Hint, block: usize, table: &TableRef, index: Option<&String>) -> Result<(), String> {
        let source = self.source(table, block)?;
        self.directions.accesses.push(Access {
            text: hint.text.clone(),
            block: source.block,
            alias: source.alias.clone(),
            index: index.filter(|index| *index != "primary").cloned(),
            ignored: Some(format!("'{}' is not a stored table", source.alias)),
        });
        Ok(())
    }
}
