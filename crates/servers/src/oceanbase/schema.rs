//! The definitions and sizes of the tables that captured statements use.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use pxtune_sql::{Quoting, recorded};

use super::OceanBase;
use crate::Failure;
use crate::dialect::Syntax;
use crate::history::{OWN_MARK, Relation, RowCount};
use crate::link::Link;

/// For each table. After that, its statistics have to do.
const COUNTING_TIME: Duration = Duration::from_secs(5);

struct Listed {
    name: String,
    is_view: bool,
    estimated_rows: u64,
}

struct Reader<'a> {
    link: &'a mut Link,
    /// By their names in lower case.
    unread: BTreeMap<String, Listed>,
    relations: Vec<Relation>,
}

pub fn read(link: &mut Link, names: &BTreeSet<String>) -> Result<Vec<Relation>, Failure> {
    let listed = link.texts(
        "SELECT table_name, table_type = 'VIEW', table_rows FROM information_schema.tables WHERE table_schema = DATABASE()",
    )?;
    let entry = |[name, is_view, rows]: [String; 3]| {
        (name.to_lowercase(), Listed { name, is_view: is_view == "1", estimated_rows: rows.parse().unwrap_or(0) })
    };
    let mut reader = Reader { link, unread: listed.into_iter().map(entry).collect(), relations: Vec::new() };
    names.iter().try_for_each(|name| reader.add(name))?;
    Ok(reader.relations)
}

impl Reader<'_> {
    /// Does nothing for a word that names no table or view.
    fn add(&mut self, word: &str) -> Result<(), Failure> {
        let Some(listed) = self.unread.remove(word) else { return Ok(()) };
        let quoted = OceanBase.quote(&listed.name);
        let shown = self.link.texts(&format!("SHOW CREATE TABLE {quoted}")).map_err(|failure| match failure {
            Failure::Statement(cause) => Failure::Fatal(format!(
                "cannot read the definition of {quoted}: {cause}; --schema needs SELECT on each table, and SHOW VIEW on each view"
            )),
            other => other,
        })?;
        let [_, definition] = shown.into_iter().next().unwrap_or_default();
        let words = recorded::words(&definition, Quoting::MySql);
        for (at, word) in words.iter().enumerate() {
            // A parent's name may follow that of its database.
            if listed.is_view || words[at.saturating_sub(2)..at].iter().any(|earlier| earlier == "references") {
                self.add(word)?;
            }
        }
        let rows = if listed.is_view { None } else { Some(self.count(&quoted, listed.estimated_rows)?) };
        self.relations.push(Relation { name: listed.name, definition, rows });
        Ok(())
    }

    fn count(&mut self, table: &str, estimate: u64) -> Result<RowCount, Failure> {
        let limit = COUNTING_TIME.as_micros();
        let query = format!("SELECT /*+ NO_PARALLEL QUERY_TIMEOUT({limit}) */ COUNT(*) FROM {table} {OWN_MARK}");
        Ok(self.link.value(&query)?.map_or(RowCount::Estimated(estimate), RowCount::Counted))
    }
}
