//! A statement's reply as text.

use std::time::Duration;

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

use pxtune_engine::batch::Batch;
use pxtune_engine::session::{Reply, printed_rows};
use pxtune_plan::PlanFacts;
use pxtune_sql::types::SqlType;

#[derive(Serialize)]
#[serde(untagged)]
enum Json<'a> {
    Affected { affected: u64 },
    Rows { columns: Vec<&'a str>, rows: Vec<Vec<Option<String>>> },
    Plan { plan: &'a PlanFacts, text: &'a str },
}

pub fn json(reply: &Reply) -> serde_json::Result<String> {
    serde_json::to_string(&match reply {
        Reply::Affected(rows) => Json::Affected { affected: *rows },
        Reply::Rows { columns, batches } => Json::Rows {
            columns: columns.iter().map(|(name, _)| name.as_str()).collect(),
            rows: printed_rows(columns, batches).collect(),
        },
        Reply::Plan { text, facts } => Json::Plan { plan: facts, text },
    })
}

pub fn table(reply: &Reply, elapsed: Option<Duration>) -> String {
    let time = elapsed.map(|elapsed| format!("({:.3} s)", elapsed.as_secs_f64())).unwrap_or_default();
    let text = match reply {
        Reply::Affected(rows) => format!("OK, {} affected {time}", row_count(*rows)),
        Reply::Rows { columns, batches } => {
            let rows = batches.iter().map(|batch| batch.rows as u64).sum();
            format!("{}\n{} {time}", grid(columns, batches), row_count(rows))
        }
        Reply::Plan { text, .. } => format!("{}\n{time}", text.trim_end()),
    };
    text.trim_end().to_owned()
}

pub fn row_count(rows: u64) -> String {
    format!("{rows} {}", if rows == 1 { "row" } else { "rows" })
}

fn grid(columns: &[(String, SqlType)], batches: &[Batch]) -> Table {
    let mut table = Table::new();
    table.load_style(presets::ASCII_FULL_CONDENSED).set_header(columns.iter().map(|(name, _)| inert(name)));
    for row in printed_rows(columns, batches) {
        table.add_row(row.iter().map(|value| inert(value.as_deref().unwrap_or("NULL"))));
    }
    for (column, _) in table.column_iter_mut().zip(columns).filter(|(_, (_, ty))| ty.is_numeric()) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table
}

/// Keeps stored text from steering the terminal.
fn inert(text: &str) -> String {
    let shown = |c: char| if c.is_control() && c != '\n' { c.escape_default().collect() } else { String::from(c) };
    if text.contains(char::is_control) { text.chars().map(shown).collect() } else { text.to_owned() }
}
