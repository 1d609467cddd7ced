//! The statements that report on the session in rows.

use arrow_array::cast::AsArray;
use sqlparser::ast::Ident;

use super::{Reply, Session};
use crate::batch::{Batch, ColumnId};
use crate::error::Result;
use crate::expr::kernels;
use crate::types::{ArrayValue, SqlType, Value};

impl Session {
    pub(super) fn show_variables(&self, like: Option<&str>) -> Result<Reply> {
        let row = |(name, value): (String, Value)| [name, value.print(value.sql_type()).unwrap_or_default()];
        listing(["Variable_name", "Value"], self.system_variables().into_iter().map(row).collect(), like)
    }

    pub(super) fn show_tables(&self, like: Option<&str>) -> Result<Reply> {
        let tables = self.catalog.tables.values().map(|table| [table.def.name.clone()]);
        listing(
            ["Tables"],
            tables.chain(self.catalog.views.values().map(|view| [view.name.value.clone()])).collect(),
            like,
        )
    }

    /// Fails unless every index agrees with its table.
    pub(super) fn check_tables(&self, names: &[Ident]) -> Result<Reply> {
        let check = |name| {
            let table = self.table(name)?;
            table.check_indexes()?;
            Ok([table.def.name.as_str(), "check", "status", "OK"].map(String::from))
        };
        listing(["Table", "Op", "Msg_type", "Msg_text"], names.iter().map(check).collect::<Result<_>>()?, None)
    }
}

/// The rows whose first value matches `like`, in any letter case.
fn listing<const N: usize>(headings: [&str; N], mut rows: Vec<[String; N]>, like: Option<&str>) -> Result<Reply> {
    if let Some(pattern) = like.filter(|_| !rows.is_empty()) {
        let lower = |text: &str| Value::Text(text.to_lowercase().into());
        let names = Value::array(&rows.iter().map(|row| lower(&row[0])).collect::<Vec<_>>(), SqlType::Text)?;
        let matches = kernels::like::like(&[names, Value::array(&[lower(pattern)], SqlType::Text)?])?;
        rows = rows
            .into_iter()
            .zip(matches.as_boolean().values())
            .filter_map(|(row, matches)| matches.then_some(row))
            .collect();
    }
    let column = |at: usize| {
        let values: Vec<Value> = rows.iter().map(|row| Value::Text(row[at].as_str().into())).collect();
        Value::array(&values, SqlType::Text)
    };
    let columns = (0..N).map(column).collect::<Result<_>>()?;
    let batch = Batch { ids: (0..N as u32).map(ColumnId).collect(), columns, rows: rows.len() };
    Ok(Reply::Rows { columns: headings.map(|name| (name.to_owned(), SqlType::Text)).into(), batches: vec![batch] })
}
