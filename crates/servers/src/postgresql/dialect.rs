//! The statements that pxtune itself sends to PostgreSQL.

use std::time::Duration;

use pxtune_advisor::measurements::Undo;
use pxtune_plan::EngineId;
use pxtune_sql::Quoting;
use sqlparser::ast::{Ident, Statement};
use sqlparser::dialect::PostgreSqlDialect;

use super::options::StartOptions;
use super::{PostgreSql, PostgreSqlServer, driver, planning, translate};
use crate::Failure;
use crate::address::{Address, UrlRules};
use crate::dialect::{Dialect, IDLE_TRANSACTION, LOCK_WAIT, ScratchSpace, Syntax, TableQueries, Transactions};
use crate::driver::{Connected, Refused, TextRow};
use crate::link::{Link, optional};
use crate::server::Server;

const QUOTES_CHECK: &str = "SELECT current_setting('standard_conforming_strings')::bool::int";

/// Settings that only later versions have. The first (14) stops a statement whose client was killed; the second (17)
/// would end the connection in the middle of a long run.
const NEWER_SETTINGS: [(&str, u32); 2] = [("client_connection_check_interval", 500), ("transaction_timeout", 0)];

impl Dialect for PostgreSql {
    fn id(&self) -> EngineId {
        EngineId::PostgreSql
    }

    fn url_rules(&self) -> &'static UrlRules {
        &UrlRules {
            schemes: &["postgres", "postgresql"],
            port: 5432,
            password_variable: "PGPASSWORD",
            variables: &[
                ("host", "PGHOST"),
                ("port", "PGPORT"),
                ("user", "PGUSER"),
                ("dbname", "PGDATABASE"),
                ("sslmode", "PGSSLMODE"),
                ("sslrootcert", "PGSSLROOTCERT"),
                ("options", "PGOPTIONS"),
                ("channel_binding", "PGCHANNELBINDING"),
                ("target_session_attrs", "PGTARGETSESSIONATTRS"),
            ],
            parameters: &[
                ("options", &[]),
                ("channel_binding", &["disable", "prefer", "require"]),
                ("target_session_attrs", &["any", "read-write", "read-only", "primary", "standby", "prefer-standby"]),
            ],
            root_certificate: Some(".postgresql/root.crt"),
        }
    }

    fn connect(&self, address: &Address) -> Result<Connected, Refused> {
        driver::connect(address)
    }

    fn recognise(&self, link: &mut Link) -> Result<Box<dyn Server>, Failure> {
        Ok(Box::new(PostgreSqlServer::recognise(link)?))
    }

    fn dry_run_answer(&self, transaction: &str, sql: &str) -> Vec<TextRow> {
        let answer = if sql == QUOTES_CHECK { Some("1".into()) } else { planning::dry_run_plan(transaction, sql) };
        answer.map(|value| vec![Some(value)]).into_iter().collect()
    }
}

impl Syntax for PostgreSql {
    fn quoting(&self) -> Quoting {
        Quoting::PostgreSql
    }

    fn grammar(&self) -> &'static dyn sqlparser::dialect::Dialect {
        &PostgreSqlDialect {}
    }

    fn parse_unusual(&self, _: &str) -> Option<Statement> {
        None
    }

    fn quote(&self, name: &str) -> String {
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    fn literal(&self, text: &str) -> String {
        format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
    }

    fn stored_name(&self, name: &Ident) -> String {
        if name.quote_style.is_some() { name.value.clone() } else { name.value.to_lowercase() }
    }

    fn quotes_check(&self, sql: &str) -> Option<&'static str> {
        sql.contains('\\').then_some(QUOTES_CHECK)
    }

    fn bundled_set_up(&self, sql: &str) -> String {
        translate::set_up(sql)
    }

    fn bundled_statement(&self, sql: &str) -> Result<String, String> {
        translate::measured(sql)
    }
}

impl Transactions for PostgreSql {
    fn sets_per_transaction(&self) -> bool {
        true
    }

    fn start_session(&self, link: &mut Link) -> Result<(), Failure> {
        link.remember(&["SET LOCAL application_name = pxtune".into()]);
        link.remember(&self.bounds());
        link.set(&StartOptions::of(link.address()).local_settings)?;
        for (name, value) in NEWER_SETTINGS {
            if link.value::<String>(&format!("SELECT name FROM pg_settings WHERE name = '{name}'"))?.is_some() {
                // Not every operating system can notice a dead client.
                optional(link.set(&[format!("SET LOCAL {name} = {value}")]))?;
            }
        }
        Ok(())
    }

    fn bounds(&self) -> Vec<String> {
        vec![
            self.statement_limit(None),
            format!("SET LOCAL lock_timeout = {}", LOCK_WAIT.as_millis()),
            format!("SET LOCAL idle_in_transaction_session_timeout = {}", IDLE_TRANSACTION.as_millis()),
        ]
    }

    fn statement_limit(&self, limit: Option<Duration>) -> String {
        format!("SET LOCAL statement_timeout = {}", limit.unwrap_or_default().as_millis().min(i32::MAX as u128))
    }

    fn own_statement_limit(&self) -> String {
        "SELECT 1000 * MIN(NULLIF(COALESCE(NULLIF(setting, '0'), reset_val), '0')::bigint) FROM pg_settings \
         WHERE name IN ('statement_timeout', 'transaction_timeout')"
            .into()
    }

    fn usual_statement_limit(&self) -> &'static str {
        "SELECT 1000 * MIN(NULLIF(reset_val, '0')::bigint) FROM pg_settings \
         WHERE name IN ('statement_timeout', 'transaction_timeout')"
    }

    fn begin(&self, read_only: bool) -> &'static str {
        if read_only { "START TRANSACTION READ ONLY" } else { "START TRANSACTION" }
    }

    fn commit(&self) -> &'static str {
        "COMMIT"
    }

    fn roll_back(&self) -> &'static str {
        "ROLLBACK"
    }

    fn undo(&self) -> Undo {
        Undo::Rollback
    }

    fn traces_of_writes(&self) -> &'static str {
        "leaves dead rows (bloat) until a VACUUM, writes WAL, and uses up any sequence values that it takes"
    }

    fn other_statements(&self) -> &'static str {
        "SELECT COUNT(*) FROM pg_stat_activity \
         WHERE state = 'active' AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    }
}

impl ScratchSpace for PostgreSql {
    fn namespace(&self) -> &'static str {
        "schema"
    }

    fn current_namespace(&self) -> &'static str {
        "current_schema()"
    }

    fn create_scratch(&self, scratch: &str) -> String {
        format!("CREATE SCHEMA {scratch}")
    }

    fn enter_scratch(&self, scratch: &str) -> Vec<String> {
        // Unless it is named, the schema of temporary tables comes first.
        vec![format!("SET LOCAL search_path = {scratch}, pg_temp"), format!("SET LOCAL application_name = {scratch}")]
    }

    fn drop_scratch(&self, scratch: &str) -> Vec<String> {
        vec![format!("DROP SCHEMA IF EXISTS {scratch} CASCADE")]
    }

    fn unused_namespaces(&self) -> &'static str {
        "SELECT nspname FROM pg_namespace WHERE NOT EXISTS (SELECT FROM pg_stat_activity \
         WHERE application_name = nspname OR state = 'active' AND strpos(query, nspname) > 0)"
    }

    fn is_missing_table(&self, error: &str) -> bool {
        error.ends_with("(SQLSTATE 42P01)")
    }

    fn gather_statistics(&self, scratch: &str, table: &str) -> String {
        format!("VACUUM ANALYZE {scratch}.{}", self.quote(table))
    }

    fn tidy(&self, scratch: &str, table: &str) -> Option<String> {
        Some(format!("VACUUM {scratch}.{}", self.quote(table)))
    }

    fn catch_up_counter(&self, table: &str, column: &str) -> Option<String> {
        let table = self.quote(table);
        let sequence = format!("pg_get_serial_sequence({}, {})", self.literal(&table), self.literal(column));
        Some(format!("SELECT setval({sequence}, GREATEST(MAX({}), 1)) FROM {table}", self.quote(column)))
    }

    fn describe(&self, table: &str) -> TableQueries {
        let table = format!("{}::regclass", self.literal(&self.quote(table)));
        // An enum is spelled as OceanBase spells it, which lists its labels.
        let label = "replace(replace(enumlabel, chr(92), chr(92) || chr(92)), chr(39), chr(39) || chr(39))";
        let as_enum = format!(
            "(SELECT 'enum(' || string_agg(chr(39) || {label} || chr(39), ',' ORDER BY enumsortorder) || ')' \
             FROM pg_enum WHERE enumtypid = atttypid)"
        );
        TableQueries {
            columns: format!(
                "SELECT attname, coalesce({as_enum}, format_type(atttypid, atttypmod)), (NOT attnotnull)::int, \
                 regexp_replace(pg_get_expr(adbin, adrelid), '::[[:alnum:]_ ]+$', ''), \
                 (attidentity <> '' OR pg_get_expr(adbin, adrelid) LIKE 'nextval(%')::int \
                 FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) \
                 WHERE attrelid = {table} AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum"
            ),
            unique_keys: format!(
                "SELECT CASE WHEN indisprimary THEN 'PRIMARY' ELSE indexrelid::text END, attname \
                 FROM pg_index, unnest(indkey) WITH ORDINALITY k(number, place), pg_attribute \
                 WHERE indrelid = {table} AND indisunique AND (attrelid, attnum) = (indrelid, number) ORDER BY 1, place"
            ),
            foreign_keys: format!(
                "SELECT conname, c.attname, relname, p.attname \
                 FROM pg_constraint, unnest(conkey, confkey) WITH ORDINALITY k(child, parent, place), \
                 pg_attribute c, pg_attribute p, pg_class \
                 WHERE conrelid = {table} AND contype = 'f' AND conparentid = 0 AND pg_class.oid = confrelid \
                 AND (c.attrelid, c.attnum) = (conrelid, child) AND (p.attrelid, p.attnum) = (confrelid, parent) \
                 ORDER BY 1, place"
            ),
        }
    }

    fn portable_type(&self, declared: &str) -> String {
        match declared {
            "numeric" => "DECIMAL(28,10)".into(),
            "bytea" | "character varying" => "TEXT".into(),
            labels if labels.starts_with("enum(") => labels.into(),
            array if array.ends_with(']') => "TEXT".into(),
            moment if moment.starts_with("timestamp") => "DATETIME(6)".into(),
            other => other.replace("character varying", "VARCHAR").replace("character", "CHAR"),
        }
    }

    fn partitioning(&self, _: &mut Link, _: &str) -> Result<Option<String>, Failure> {
        Ok(None)
    }

    fn is_given_column(&self) -> &'static str {
        "is_identity = 'NO'"
    }

    fn row_hash(&self, values: &str) -> String {
        format!("hashtext(ROW({values})::text)")
    }
}
