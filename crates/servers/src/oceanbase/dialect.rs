//! The statements that pxtune itself sends to OceanBase.

use std::time::Duration;

use pxtune_advisor::measurements::Undo;
use pxtune_plan::EngineId;
use pxtune_sql::{Position, Quoting, Source};
use sqlparser::ast::{Ident, Statement};
use sqlparser::dialect::MySqlDialect;

use super::{OceanBase, OceanBaseServer, VERSION, driver, planning};
use crate::Failure;
use crate::address::{Address, UrlRules};
use crate::dialect::{Dialect, IDLE_TRANSACTION, LOCK_WAIT, ScratchSpace, Syntax, TableQueries, Transactions};
use crate::driver::{Connected, Refused, TextRow};
use crate::link::Link;
use crate::server::Server;

/// OceanBase has no value for "no limit".
const UNLIMITED: Duration = Duration::from_secs(30 * 24 * 3600);
/// The `ob_query_timeout` of a tenant whose DBA has not chosen one.
const FACTORY_LIMIT: Duration = Duration::from_secs(10);
const QUOTES_CHECK: &str = "SELECT @@sql_mode NOT LIKE '%NO_BACKSLASH_ESCAPES%' AND @@sql_mode NOT LIKE '%ANSI%'";

impl Dialect for OceanBase {
    fn id(&self) -> EngineId {
        EngineId::OceanBase
    }

    fn url_rules(&self) -> &'static UrlRules {
        &UrlRules {
            schemes: &["mysql", "oceanbase"],
            port: 2881,
            password_variable: "MYSQL_PWD",
            variables: &[],
            parameters: &[],
            root_certificate: None,
        }
    }

    fn connect(&self, address: &Address) -> Result<Connected, Refused> {
        driver::connect(address)
    }

    fn recognise(&self, link: &mut Link) -> Result<Box<dyn Server>, Failure> {
        Ok(Box::new(OceanBaseServer::recognise(link)?))
    }

    fn dry_run_answer(&self, _: &str, sql: &str) -> Vec<TextRow> {
        let answer = match sql {
            VERSION => Some("OceanBase 4.3.5".into()),
            QUOTES_CHECK => Some("1".into()),
            "SHOW GRANTS" => Some("GRANT ALL PRIVILEGES ON *.* TO 'user'".into()),
            _ => planning::dry_run_plan(sql),
        };
        answer.map(|value| vec![Some(value)]).into_iter().collect()
    }
}

impl Syntax for OceanBase {
    fn quoting(&self) -> Quoting {
        Quoting::MySql
    }

    fn grammar(&self) -> &'static dyn sqlparser::dialect::Dialect {
        &MySqlDialect {}
    }

    /// pxtune's own parser knows more of MySQL's syntax, such as `UPDATE a, b`.
    fn parse_unusual(&self, sql: &str) -> Option<Statement> {
        match pxtune_sql::parse(&Source { text: sql.to_owned(), position: Position::START }).ok()?.statement {
            pxtune_sql::statement::Statement::Data(statement) => Some(*statement),
            _ => None,
        }
    }

    fn quote(&self, name: &str) -> String {
        format!("`{}`", name.replace('`', "``"))
    }

    fn literal(&self, text: &str) -> String {
        format!("'{}'", text.replace('\\', r"\\").replace('\'', "''"))
    }

    fn stored_name(&self, name: &Ident) -> String {
        name.value.clone()
    }

    fn quotes_check(&self, sql: &str) -> Option<&'static str> {
        sql.contains(['\\', '"']).then_some(QUOTES_CHECK)
    }

    fn bundled_set_up(&self, sql: &str) -> String {
        sql.to_owned()
    }

    fn bundled_statement(&self, sql: &str) -> Result<String, String> {
        Ok(sql.to_owned())
    }
}

impl Transactions for OceanBase {
    /// OBProxy carries a session's variables and database along to every node that it uses.
    fn sets_per_transaction(&self) -> bool {
        false
    }

    fn start_session(&self, link: &mut Link) -> Result<(), Failure> {
        link.set(&self.bounds())
    }

    fn bounds(&self) -> Vec<String> {
        vec![format!(
            "SET autocommit = 1, ob_query_timeout = {unlimited}, ob_trx_timeout = {unlimited}, \
             ob_trx_lock_timeout = {}, ob_trx_idle_timeout = {}",
            LOCK_WAIT.as_micros(),
            IDLE_TRANSACTION.as_micros(),
            unlimited = UNLIMITED.as_micros(),
        )]
    }

    fn statement_limit(&self, limit: Option<Duration>) -> String {
        format!("SET ob_query_timeout = {}", limit.unwrap_or(UNLIMITED).min(UNLIMITED).as_micros())
    }

    fn own_statement_limit(&self) -> String {
        let (unlimited, factory) = (UNLIMITED.as_micros(), FACTORY_LIMIT.as_micros());
        format!(
            "SELECT COALESCE(NULLIF(@@ob_query_timeout, {unlimited}), NULLIF(@@global.ob_query_timeout, {factory}))"
        )
    }

    fn usual_statement_limit(&self) -> &'static str {
        "SELECT @@global.ob_query_timeout"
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
        "makes their statistics look stale, and uses up memory, log space and any auto-increment values that it takes"
    }

    fn other_statements(&self) -> &'static str {
        "SELECT COUNT(*) FROM information_schema.processlist \
         WHERE command IN ('Query', 'Execute') AND id <> CONNECTION_ID()"
    }
}

impl ScratchSpace for OceanBase {
    fn namespace(&self) -> &'static str {
        "database"
    }

    fn current_namespace(&self) -> &'static str {
        "DATABASE()"
    }

    fn create_scratch(&self, scratch: &str) -> String {
        format!("CREATE DATABASE {scratch}")
    }

    fn enter_scratch(&self, scratch: &str) -> Vec<String> {
        vec![format!("USE {scratch}"), "SET recyclebin = OFF".into()]
    }

    fn drop_scratch(&self, scratch: &str) -> Vec<String> {
        vec!["SET recyclebin = OFF".into(), format!("DROP DATABASE IF EXISTS {scratch}")]
    }

    fn unused_namespaces(&self) -> &'static str {
        "SELECT schema_name FROM information_schema.schemata WHERE schema_name NOT IN \
         (SELECT db FROM information_schema.processlist WHERE db IS NOT NULL)"
    }

    fn is_missing_table(&self, error: &str) -> bool {
        error.ends_with("(error 1146)")
    }

    /// A bare ANALYZE TABLE is a syntax error before version 4.2.3.
    fn gather_statistics(&self, scratch: &str, table: &str) -> String {
        format!("CALL DBMS_STATS.GATHER_TABLE_STATS('{scratch}', {})", self.literal(table))
    }

    fn tidy(&self, _: &str, _: &str) -> Option<String> {
        None
    }

    /// OceanBase does so by itself.
    fn catch_up_counter(&self, _: &str, _: &str) -> Option<String> {
        None
    }

    fn describe(&self, table: &str) -> TableQueries {
        let of = format!("table_schema = DATABASE() AND table_name = {}", self.literal(table));
        TableQueries {
            columns: format!(
                "SELECT column_name, column_type, is_nullable = 'YES', \
                 IF(column_default IS NULL OR column_default LIKE 'CURRENT_TIMESTAMP%', column_default, QUOTE(column_default)), \
                 extra LIKE '%auto_increment%' FROM information_schema.columns \
                 WHERE {of} AND generation_expression = '' ORDER BY ordinal_position"
            ),
            unique_keys: format!(
                "SELECT index_name, column_name FROM information_schema.statistics \
                 WHERE {of} AND non_unique = 0 ORDER BY index_name, seq_in_index"
            ),
            foreign_keys: format!(
                "SELECT constraint_name, column_name, referenced_table_name, referenced_column_name \
                 FROM information_schema.key_column_usage \
                 WHERE {of} AND referenced_table_name IS NOT NULL ORDER BY constraint_name, ordinal_position"
            ),
        }
    }

    fn portable_type(&self, declared: &str) -> String {
        // The catalog prints an ENUM's or SET's members with no escapes.
        let listed = declared.strip_suffix("')").and_then(|opened| opened.split_once("('"));
        let Some((kind, members)) = listed else { return declared.to_owned() };
        let members = members.split("','");
        format!("{kind}({})", members.map(|member| self.literal(member)).collect::<Vec<_>>().join(","))
    }

    fn partitioning(&self, link: &mut Link, table: &str) -> Result<Option<String>, Failure> {
        let [_, text] = link.texts(&format!("SHOW CREATE TABLE {}", self.quote(table)))?.pop().unwrap_or_default();
        Ok(text.rfind(" partition by range").or(text.rfind(" partition by list")).map(|start| text[start..].to_owned()))
    }

    fn is_given_column(&self) -> &'static str {
        "extra = '' AND COALESCE(column_default, '') NOT LIKE 'CURRENT_TIMESTAMP%'"
    }

    fn row_hash(&self, values: &str) -> String {
        format!("CRC32(CONCAT_WS('|', {values}))")
    }
}
