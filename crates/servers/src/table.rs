//! Scratch tables for a `-- load:` line to fill. They are described from the server's own catalog, so their DDL may be
//! in any syntax that the server knows.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::driver::TextRow;
use crate::link::Link;
use crate::scratch;

pub struct ScratchTables<'a> {
    pub(crate) link: &'a mut Link,
}

pub struct CatalogTable {
    /// As the catalog spells it.
    pub name: String,
    /// Without those that the server computes.
    pub columns: Vec<CatalogColumn>,
    pub unique_keys: Vec<CatalogKey>,
    pub foreign_keys: Vec<CatalogForeignKey>,
    /// A RANGE or LIST clause, in OceanBase's syntax.
    pub partitioning: Option<String>,
}

pub struct CatalogColumn {
    pub name: String,
    /// In the server's own words.
    pub declared_type: String,
    /// The nearest type in OceanBase's syntax, or else the declared one.
    pub portable_type: String,
    pub nullable: bool,
    pub default: Option<String>,
    pub is_counter: bool,
}

pub struct CatalogKey {
    pub is_primary: bool,
    pub columns: Vec<String>,
}

pub struct CatalogForeignKey {
    pub name: String,
    pub parent: String,
    /// Each column, with the parent's that it refers to.
    pub columns: Vec<(String, String)>,
}

impl ScratchTables<'_> {
    /// Set by Ctrl-C.
    pub fn interrupt(&self) -> &Arc<AtomicBool> {
        self.link.interrupt()
    }

    pub fn describe(&mut self, wanted: &str) -> Result<CatalogTable> {
        let (dialect, names) = (self.link.dialect(), scratch::tables(self.link)?);
        let name = names.iter().find(|name| *name == wanted);
        let name = name.or_else(|| names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase()));
        let name = name.with_context(|| format!("there is no table {wanted} to load; create it above this line"))?;
        let queries = dialect.describe(name);

        let column = |[name, declared_type, nullable, default, is_counter]: [String; 5]| CatalogColumn {
            name,
            portable_type: dialect.portable_type(&declared_type),
            declared_type,
            nullable: nullable == "1",
            default: Some(default).filter(|default| !default.is_empty()),
            is_counter: is_counter == "1",
        };
        let unique_key = |rows: &[[String; 2]]| CatalogKey {
            is_primary: rows[0][0] == "PRIMARY",
            columns: rows.iter().map(|[_, column]| column.clone()).collect(),
        };
        let foreign_key = |rows: &[[String; 4]]| CatalogForeignKey {
            name: rows[0][0].clone(),
            parent: rows[0][2].clone(),
            columns: rows.iter().map(|[_, column, _, referred]| (column.clone(), referred.clone())).collect(),
        };
        Ok(CatalogTable {
            name: name.clone(),
            columns: self.link.texts(&queries.columns)?.into_iter().map(column).collect(),
            unique_keys: self
                .link
                .texts::<2>(&queries.unique_keys)?
                .chunk_by(|a, b| a[0] == b[0])
                .map(unique_key)
                .collect(),
            foreign_keys: self
                .link
                .texts::<4>(&queries.foreign_keys)?
                .chunk_by(|a, b| a[0] == b[0])
                .map(foreign_key)
                .collect(),
            partitioning: dialect.partitioning(self.link, name)?,
        })
    }

    pub fn read(&mut self, table: &str, columns: &[&str]) -> Result<Vec<TextRow>> {
        let query = format!("SELECT {} FROM {}", self.list(columns), self.link.dialect().quote(table));
        Ok(self.link.query_slow(&query)?)
    }

    pub fn write(&mut self, table: &str, columns: &[&str], rows: Vec<TextRow>) -> Result<()> {
        let into = format!("{} ({})", self.link.dialect().quote(table), self.list(columns));
        Ok(self.link.load(into, rows)?)
    }

    /// Moves a counter past the values that were written.
    pub fn catch_up(&mut self, table: &str, counter: &str) -> Result<()> {
        if let Some(sql) = self.link.dialect().catch_up_counter(table, counter) {
            self.link.execute_slow(&sql)?;
        }
        Ok(())
    }

    fn list(&self, columns: &[&str]) -> String {
        columns.iter().map(|column| self.link.dialect().quote(column)).join(", ")
    }
}
