//! Keeps a workload's set-up from a pooler's other clients, and from the server's replicas.

use crate::targets::Failure;
use crate::targets::server::flavor::Flavor;
use crate::targets::server::link::Link;
use crate::targets::server::safety::Tokens;

/// A set-up statement in a form that runs inside a transaction, and leaves nothing in the backend after it.
pub fn without_session(sql: &str, tokens: &Tokens) -> String {
    if tokens.is(0, &["SET"]) {
        let name = if tokens.is(1, &["SESSION", "LOCAL"]) { 2 } else { 1 };
        // A default for later transactions would end before any of them began.
        let is_default = tokens.is(name, &["default_transaction_isolation"]);
        let start = tokens.offset(name) + if is_default { "default_".len() } else { 0 };
        return format!("SET LOCAL {}", &sql[start..]);
    }
    match temporary_keyword(tokens).or_else(|| tokens.find(&["CONCURRENTLY"])) {
        Some(at) => format!("{}{}", &sql[..tokens.offset(at)], &sql[tokens.offset(at + 1)..]),
        None => sql.to_owned(),
    }
}

/// Where the statement says that the object it makes is temporary.
pub fn temporary_keyword(tokens: &Tokens) -> Option<usize> {
    let at = if tokens.is(0, &["CREATE"]) {
        if tokens.is(1, &["OR"]) { 3 } else { 1 }
    } else {
        let after_into = select_into(tokens)? + 1;
        // `INTO temp FROM` names a table.
        Some(after_into).filter(|at| tokens.name(at + 1).is_some() && !tokens.is(at + 1, &["FROM"]))?
    };
    tokens.is(at, &["TEMP", "TEMPORARY"]).then_some(at)
}

/// The INTO of a query that makes a table.
fn select_into(tokens: &Tokens) -> Option<usize> {
    tokens.positions().skip(1).find(|at| tokens.is(*at, &["INTO"]) && !tokens.is(at - 1, &["INSERT", "MERGE"]))
}

/// What reads the server's write-ahead log. A logical subscriber stops for good at a row of a table that it lacks.
#[derive(Clone, Copy)]
pub struct Replicas {
    /// Up to version 17.
    partitioned_can_be_unlogged: bool,
}

impl Replicas {
    pub const WARNING: &str = "this server is set up for replication, so the scratch tables are UNLOGGED and reach no \
                               replica; the time of a write to them leaves out the write-ahead log";

    /// `None` when nothing reads the log, and nothing can decode it later.
    pub fn of(link: &mut Link) -> Result<Option<Self>, Failure> {
        let is_read: Option<u8> = link.value(
            "SELECT (current_setting('wal_level') = 'logical' OR current_setting('archive_mode') <> 'off' \
             OR EXISTS (SELECT FROM pg_replication_slots) OR EXISTS (SELECT FROM pg_stat_replication))::int",
        )?;
        let version: Option<u32> = link.value("SHOW server_version_num")?;
        Ok((is_read != Some(0)).then_some(Self { partitioned_can_be_unlogged: version < Some(180_000) }))
    }

    /// Sends a set-up statement so that the table it makes is unlogged, and fails before the commit if one is not.
    pub fn send_unseen(self, link: &mut Link, sql: &str) -> Result<(), Failure> {
        let tokens = Tokens::read(sql, Flavor::PostgreSql).map_err(Failure::Statement)?;
        let only_changes_rows = tokens.is(0, &["INSERT", "UPDATE", "DELETE", "MERGE"]);
        link.as_one_step(|link| {
            link.measure(&self.unlogged(sql, &tokens), false, None)?;
            if only_changes_rows { Ok(()) } else { self.check_nothing_reaches_them(link) }
        })
    }

    fn unlogged(self, sql: &str, tokens: &Tokens) -> String {
        let is_partitioned = tokens.top_level().any(|at| tokens.is(at, &["PARTITION"]) && tokens.is(at + 1, &["BY"]));
        let place = match tokens.is(0, &["CREATE"]) {
            true => (tokens.is(1, &["TABLE"]) && (self.partitioned_can_be_unlogged || !is_partitioned)).then_some(1),
            false => select_into(tokens).map(|into| into + 1).filter(|at| !tokens.is(*at, &["UNLOGGED"])),
        };
        let Some((before, after)) = place.map(|at| sql.split_at(tokens.offset(at))) else { return sql.to_owned() };
        format!("{before} UNLOGGED {after}")
    }

    /// The open transaction's locks show every table that it made or wrote, also through an event trigger. A
    /// partitioned table has no rows of its own, but a publication may carry its TRUNCATE.
    pub fn check_nothing_reaches_them(self, link: &mut Link) -> Result<(), Failure> {
        let logged = link.column(
            "SELECT relname FROM pg_locks JOIN pg_class c ON c.oid = relation \
             WHERE pid = pg_backend_pid() AND mode NOT IN ('AccessShareLock', 'RowShareLock') \
               AND relpersistence = 'p' AND relnamespace <> 'pg_catalog'::regnamespace \
               AND (relkind IN ('r', 'm') OR relkind = 'p' AND EXISTS ( \
                 SELECT FROM pg_publication p WHERE puballtables AND to_jsonb(p) ->> 'pubviaroot' = 'true'))",
        )?;
        match logged.first() {
            Some(table) => Err(Failure::Statement(format!(
                "it writes {table}, which is not UNLOGGED and so would reach this server's replicas; nothing was committed"
            ))),
            None => Ok(()),
        }
    }
}
