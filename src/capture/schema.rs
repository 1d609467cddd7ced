//! `--schema`: the tables of the captured statements, at a size that the built-in engine can sweep.

use pxtune_engine::exec::Options;
use pxtune_engine::session::Session;
use pxtune_servers::{Relation, RowCount};
use pxtune_sql::{Position, Quoting, Source, parameters, recorded};

use super::{Capture, WhyLeftOut};

/// For all tables together: a few hundred megabytes, which load in seconds.
const MOST_VALUES: f64 = 20e6;
/// A table is not shrunk below this, so that small ones keep their size.
const FEWEST_ROWS: u64 = 10_000;

pub struct CapturedTable {
    pub name: String,
    /// Safe to write into a workload file; or why the built-in engine cannot have the table.
    pub definition: Result<String, String>,
    /// In production. `None` for a view.
    pub rows: Option<RowCount>,
    pub loading: Loading,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loading {
    Generate(u64),
    /// Generated keys would clash with those that the statements insert.
    OnlyInsertedInto,
    NoRows,
}

impl CapturedTable {
    fn production_rows(&self) -> u64 {
        self.rows.map_or(0, |(RowCount::Counted(rows) | RowCount::Estimated(rows))| rows)
    }
}

fn source(text: String) -> Source {
    Source { text, position: Position::START }
}

impl Capture {
    /// Tries the definitions and statements on the built-in engine, and comments out those that it cannot run.
    pub fn add_schema(&mut self, relations: Vec<Relation>, database: &str) {
        let mut session = Session::new(Options::default());
        let names: Vec<_> = relations.iter().map(|relation| relation.name.to_lowercase()).collect();
        // Where a table has its database's name, `shop.id` is a column.
        let unqualified = |text: &str| {
            if names.contains(&database.to_lowercase()) {
                text.into()
            } else {
                recorded::without_qualifier(text, database, Quoting::MySql)
            }
        };
        let mut tables: Vec<_> = relations
            .into_iter()
            .map(|Relation { name, definition, rows }| {
                let definition = define(&name, &unqualified(&definition), &mut session);
                CapturedTable { name, definition, rows, loading: Loading::NoRows }
            })
            .collect();
        for statement in &mut self.statements {
            statement.past.text = unqualified(&statement.past.text);
            if statement.obstacle.is_none() {
                let text = parameters::inline(&statement.past.text, Quoting::MySql, &statement.past.values);
                let planned = text.and_then(|text| session.plan(&source(text)).map_err(|error| error.to_string()));
                statement.obstacle = planned.err().map(WhyLeftOut::NotOnBuiltin);
            }
        }
        self.choose_sizes(&mut tables, &session);
        self.tables = Some(tables);
    }

    /// Large tables shrink by one factor, so that they keep their proportions.
    fn choose_sizes(&self, tables: &mut [CapturedTable], session: &Session) {
        let texts = self.statements.iter().map(|statement| &statement.past.text);
        let definitions = tables.iter().filter(|table| table.rows.is_none()).flat_map(|view| &view.definition);
        let words: Vec<_> = texts.chain(definitions).flat_map(|text| recorded::words(text, Quoting::MySql)).collect();
        let is_only_inserted_into = |table: &CapturedTable| {
            let name = table.name.to_lowercase();
            let before: Vec<_> = words.windows(2).filter(|pair| pair[1] == name).map(|pair| &pair[0]).collect();
            !before.is_empty() && before.iter().all(|word| *word == "into")
        };
        let columns =
            |table: &CapturedTable| session.catalog.table(&table.name).map_or(0, |stored| stored.def.columns.len());
        let loaded = tables.iter().filter(|table| !is_only_inserted_into(table));
        let values: f64 = loaded.map(|table| table.production_rows() as f64 * columns(table) as f64).sum();
        let share = (MOST_VALUES / values).min(1.0);
        for table in tables.iter_mut().filter(|table| table.definition.is_ok() && table.production_rows() > 0) {
            let rows = table.production_rows();
            let shrunk = ((rows as f64 * share) as u64).max(FEWEST_ROWS).min(rows);
            table.loading =
                if is_only_inserted_into(table) { Loading::OnlyInsertedInto } else { Loading::Generate(shrunk) };
        }
    }
}

fn define(name: &str, definition: &str, session: &mut Session) -> Result<String, String> {
    let text = recorded::as_workload_text(definition, Quoting::MySql, true).ok();
    let is_plain = !name.contains(|c: char| c.is_control() || "`.".contains(c)) && !name.contains(" --");
    let text = text.filter(|_| is_plain).ok_or("its name or definition cannot be written into a workload file")?;
    session.execute(&source(text.clone())).map_err(|error| error.to_string())?;
    Ok(text)
}
