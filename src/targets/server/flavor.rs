//! The statements that pxtune itself sends, side by side for the two servers.

use std::time::Duration;

use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect};

/// How long a statement of ours waits for someone else's lock.
const LOCK_WAIT: Duration = Duration::from_secs(10);
/// After this the server ends a transaction whose client has fallen silent, and so frees its locks.
const IDLE_TRANSACTION: Duration = Duration::from_secs(120);
/// OceanBase has no value for "no limit".
const UNLIMITED: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    OceanBase,
    PostgreSql,
}

impl Flavor {
    pub fn of_url(url: &str) -> Option<Self> {
        match url.trim().split_once("://")?.0.to_lowercase().trim_start_matches("jdbc:") {
            "mysql" | "oceanbase" => Some(Self::OceanBase),
            "postgres" | "postgresql" => Some(Self::PostgreSql),
            _ => None,
        }
    }

    fn pick<T>(self, oceanbase: T, postgresql: T) -> T {
        if self == Self::OceanBase { oceanbase } else { postgresql }
    }

    pub fn name(self) -> &'static str {
        self.pick("OceanBase", "PostgreSQL")
    }

    pub fn dialect(self) -> &'static dyn Dialect {
        self.pick::<&dyn Dialect>(&MySqlDialect {}, &PostgreSqlDialect {})
    }

    pub fn password_variable(self) -> &'static str {
        self.pick("MYSQL_PWD", "PGPASSWORD")
    }

    /// What holds the scratch tables.
    pub fn namespace(self) -> &'static str {
        self.pick("database", "schema")
    }

    pub fn current_namespace(self) -> &'static str {
        self.pick("DATABASE()", "current_schema()")
    }

    pub fn quote(self, name: &str) -> String {
        let mark = self.pick("`", "\"");
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }

    pub fn literal(self, text: &str) -> String {
        let prefix = self.pick("", "E");
        format!("{prefix}'{}'", text.replace('\\', r"\\").replace('\'', "''"))
    }

    /// Whether settings are made anew in each transaction. A pooler such as PgBouncer gives every transaction another
    /// backend, and hands what was set there on to other clients. OceanBase's proxy carries a session's state along.
    pub fn sets_per_transaction(self) -> bool {
        self.pick(false, true)
    }

    /// The settings of a new connection.
    pub fn session(self) -> Vec<String> {
        match self {
            Self::OceanBase => vec![format!(
                "SET autocommit = 1, ob_query_timeout = {unlimited}, ob_trx_timeout = {unlimited}, \
                 ob_trx_lock_timeout = {}, ob_trx_idle_timeout = {}",
                LOCK_WAIT.as_micros(),
                IDLE_TRANSACTION.as_micros(),
                unlimited = UNLIMITED.as_micros(),
            )],
            Self::PostgreSql => vec![
                self.statement_limit(None),
                format!("SET LOCAL lock_timeout = {}", LOCK_WAIT.as_millis()),
                format!("SET LOCAL idle_in_transaction_session_timeout = {}", IDLE_TRANSACTION.as_millis()),
            ],
        }
    }

    /// Has the server stop a statement even when pxtune is no longer there to cancel it.
    pub fn statement_limit(self, limit: Option<Duration>) -> String {
        match self {
            Self::OceanBase => {
                format!("SET ob_query_timeout = {}", limit.unwrap_or(UNLIMITED).min(UNLIMITED).as_micros())
            }
            Self::PostgreSql => {
                format!("SET LOCAL statement_timeout = {}", limit.unwrap_or_default().as_millis().min(i32::MAX as u128))
            }
        }
    }

    /// Gives the microseconds that a workload's own SET or, on PostgreSQL, the DBA allows a statement.
    pub fn own_statement_limit(self) -> String {
        self.pick(
            format!("SELECT NULLIF(@@ob_query_timeout, {})", UNLIMITED.as_micros()),
            "SELECT 1000 * NULLIF(COALESCE(NULLIF(setting, '0'), reset_val), '0')::bigint FROM pg_settings \
             WHERE name = 'statement_timeout'"
                .into(),
        )
    }

    /// The setting that caps the workers of all sessions, and the statement that sets it.
    pub fn worker_budget(self, workers: u64) -> (&'static str, String) {
        let setting = self.pick("parallel_servers_target", "max_parallel_workers");
        let (verb, remark) = self.pick(("SET GLOBAL", ""), ("ALTER SYSTEM SET", " -- within max_worker_processes"));
        (setting, format!("{verb} {setting} = {workers};{remark}"))
    }

    pub fn begin(self, read_only: bool) -> &'static str {
        if read_only { "START TRANSACTION READ ONLY" } else { "START TRANSACTION" }
    }

    /// Gives 1 while the server reads quotes and backslashes as `dialect` does.
    pub fn reads_quotes_as_usual(self) -> &'static str {
        self.pick(
            "SELECT @@sql_mode NOT LIKE '%NO_BACKSLASH_ESCAPES%' AND @@sql_mode NOT LIKE '%ANSI%'",
            "SELECT current_setting('standard_conforming_strings')::bool::int",
        )
    }

    pub fn create_scratch(self, name: &str) -> String {
        format!("CREATE {} {name}", self.namespace().to_uppercase())
    }

    /// Afterwards the scratch tables are the only ones in sight, and other runs can tell that they are in use.
    pub fn enter_scratch(self, name: &str) -> Vec<String> {
        self.pick(
            vec![format!("USE {name}"), "SET recyclebin = OFF".into()],
            vec![format!("SET LOCAL search_path = {name}, pg_temp"), format!("SET LOCAL application_name = {name}")],
        )
    }

    pub fn drop_scratch(self, name: &str) -> Vec<String> {
        self.pick(
            vec!["SET recyclebin = OFF".into(), format!("DROP DATABASE IF EXISTS {name}")],
            vec![format!("DROP SCHEMA IF EXISTS {name} CASCADE")],
        )
    }

    /// Lists the databases or schemas that no visible connection has entered.
    pub fn unused_namespaces(self) -> &'static str {
        self.pick(
            "SELECT schema_name FROM information_schema.schemata WHERE schema_name NOT IN \
             (SELECT db FROM information_schema.processlist WHERE db IS NOT NULL)",
            "SELECT nspname FROM pg_namespace WHERE NOT EXISTS \
             (SELECT FROM pg_stat_activity WHERE application_name = nspname OR strpos(query, nspname) > 0)",
        )
    }

    /// Moves a counter past the values that a load brought. OceanBase does so by itself.
    pub fn catch_up_counter(self, table: &str, column: &str) -> Option<String> {
        let (table, name) = (self.quote(table), self.literal(column));
        let sequence = format!("pg_get_serial_sequence({}, {name})", self.literal(&table));
        self.pick(
            None,
            Some(format!("SELECT setval({sequence}, GREATEST(MAX({}), 1)) FROM {table}", self.quote(column))),
        )
    }

    pub fn analyze(self, table: &str) -> String {
        format!("{} {table}", self.pick("ANALYZE TABLE", "VACUUM ANALYZE"))
    }

    /// Counts the statements that others are running, as far as this user may see them.
    pub fn other_statements(self) -> &'static str {
        self.pick(
            "SELECT COUNT(*) FROM information_schema.processlist \
             WHERE command IN ('Query', 'Execute') AND id <> CONNECTION_ID()",
            "SELECT COUNT(*) FROM pg_stat_activity \
             WHERE state = 'active' AND backend_type = 'client backend' AND pid <> pg_backend_pid()",
        )
    }
}
