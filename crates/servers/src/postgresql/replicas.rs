//! Keeps the tables that a sweep makes from the server's replicas.

use super::PostgreSql;
use super::rules::{select_into, temporary_keyword};
use crate::Failure;
use crate::link::Link;
use crate::safety::Tokens;

/// What reads the server's write-ahead log. A logical subscriber stops for good at a row of a table that it lacks.
#[derive(Clone, Copy)]
pub struct Replicas {
    /// Whether a subscriber or a change-capture tool has a slot.
    pub has_decoder: bool,
    /// Up to version 17.
    partitioned_can_be_unlogged: bool,
}

impl Replicas {
    pub const WARNING: &str = "this server is set up for replication, so the scratch tables are UNLOGGED and reach no \
                               replica; the time of a write to them leaves out the write-ahead log";

    /// `None` when nothing reads the log, and nothing can decode it later.
    pub fn of(link: &mut Link) -> Result<Option<Self>, Failure> {
        let facts = link.texts(
            "SELECT current_setting('wal_level') = 'logical' OR current_setting('archive_mode') <> 'off' \
               OR EXISTS (SELECT FROM pg_replication_slots) OR EXISTS (SELECT FROM pg_stat_replication), \
             EXISTS (SELECT FROM pg_replication_slots WHERE slot_type = 'logical'), \
             current_setting('server_version_num')::int < 180000",
        )?;
        let [is_read, has_decoder, partitioned_can_be_unlogged] =
            facts.first().map_or([false; 3], |row| row.each_ref().map(|fact| fact == "t"));
        Ok(is_read.then_some(Self { has_decoder, partitioned_can_be_unlogged }))
    }

    /// Sends a set-up statement so that the table it makes is unlogged, and fails before the commit if one is not.
    pub fn send_unseen(self, link: &mut Link, sql: &str) -> Result<(), Failure> {
        let tokens = Tokens::read(sql, &PostgreSql).map_err(Failure::Statement)?;
        let only_changes_rows = tokens.is(0, &["INSERT", "UPDATE", "DELETE", "MERGE"]);
        link.as_one_step(|link| {
            link.execute_slow(&self.unlogged(sql, &tokens))?;
            if only_changes_rows { Ok(()) } else { check_nothing_is_logged(link, tokens.is(0, &["TRUNCATE"])) }
        })
    }

    /// The statement, changed so that the table that it makes is unlogged.
    pub fn unlogged(self, sql: &str, tokens: &Tokens) -> String {
        let is_partitioned = tokens.top_level().any(|at| tokens.is(at, &["PARTITION"]) && tokens.is(at + 1, &["BY"]));
        let place = if tokens.is(0, &["CREATE"]) {
            (tokens.is(1, &["TABLE"]) && (self.partitioned_can_be_unlogged || !is_partitioned)).then_some(1)
        } else {
            let is_logged = |at: &usize| !tokens.is(*at, &["UNLOGGED"]) && temporary_keyword(tokens).is_none();
            select_into(tokens).map(|into| into + 1).filter(is_logged)
        };
        let Some((before, after)) = place.map(|at| sql.split_at(tokens.offset(at))) else { return sql.to_owned() };
        format!("{before} UNLOGGED {after}")
    }
}

/// The open transaction's locks show every table that it made or wrote, also through an event trigger. A partitioned
/// table has no rows of its own, so only its TRUNCATE is decoded.
fn check_nothing_is_logged(link: &mut Link, truncates: bool) -> Result<(), Failure> {
    let logged = link.column(&format!(
        "SELECT relname FROM pg_locks JOIN pg_class c ON c.oid = relation \
         WHERE pid = pg_backend_pid() AND mode NOT IN ('AccessShareLock', 'RowShareLock') \
           AND relpersistence = 'p' AND relnamespace <> 'pg_catalog'::regnamespace \
           AND (relkind IN ('r', 'm') OR relkind = 'p' AND {truncates})"
    ))?;
    match logged.first() {
        Some(table) => Err(Failure::Statement(format!(
            "it writes {table}, which is not UNLOGGED and so would reach this server's replicas; nothing was committed"
        ))),
        None => Ok(()),
    }
}
