//! User and system variables, and SET.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use sqlparser::ast;

use super::Session;
use super::query::own_statement;
use crate::error::{Error, Result};
use crate::expr::bind::{Environment, constant};
use crate::plan::names_sequence;
use crate::types::Value;
use pxtune_sql::Copied;
use pxtune_sql::statement::Assignment;
use pxtune_sql::{is_near_miss, reads_table, suggestion};

/// What dumps, clients and batch jobs set, with the defaults. These are remembered, and only
/// `group_concat_max_len` changes anything.
const IDLE: [(&str, &str); 39] = [
    ("character_set_client", "utf8mb4"),
    ("character_set_connection", "utf8mb4"),
    ("character_set_database", "utf8mb4"),
    ("character_set_results", "utf8mb4"),
    ("character_set_server", "utf8mb4"),
    ("collation_connection", "utf8mb4_bin"),
    ("collation_database", "utf8mb4_bin"),
    ("collation_server", "utf8mb4_bin"),
    ("default_storage_engine", "OceanBase"),
    ("group_concat_max_len", "1024"),
    ("gtid_purged", ""),
    ("innodb_lock_wait_timeout", "50"),
    ("interactive_timeout", "28800"),
    ("lock_wait_timeout", "31536000"),
    ("max_allowed_packet", "16777216"),
    ("max_execution_time", "0"),
    ("net_read_timeout", "30"),
    ("net_write_timeout", "60"),
    ("nls_date_format", "YYYY-MM-DD"),
    ("note_verbosity", ""),
    ("ob_enable_plan_cache", "1"),
    ("ob_enable_show_trace", "0"),
    ("ob_log_level", "disabled"),
    ("ob_query_timeout", "10000000"),
    ("ob_read_consistency", "STRONG"),
    ("ob_sql_work_area_percentage", "5"),
    ("ob_trx_idle_timeout", "86400000000"),
    ("ob_trx_lock_timeout", "-1"),
    ("ob_trx_timeout", "86400000000"),
    ("recyclebin", "0"),
    ("sql_log_bin", "1"),
    ("sql_notes", "1"),
    ("sql_quote_show_create", "1"),
    ("sql_safe_updates", "0"),
    ("time_zone", "+00:00"),
    ("transaction_isolation", "READ-COMMITTED"),
    ("tx_isolation", "READ-COMMITTED"),
    ("unique_checks", "1"),
    ("wait_timeout", "28800"),
];

/// A name with one of these words in it is some server's setting.
const SETTING_WORDS: &str = "ob nls innodb myisam rocksdb sql optimizer max net log client default character collation \
    transaction tx timeout size cache buffer mem cost enable check checks security standard xmloption synchronous jit \
    application datestyle timezone";

/// Settings that change a statement's rows, and that the engine does not follow.
const SETTINGS_OF_ROWS: [&str; 5] = [
    "sql_select_limit",
    "sql_auto_is_null",
    "auto_increment_increment",
    "auto_increment_offset",
    "div_precision_increment",
];

/// Modes under which a server reads or stores values differently from this engine.
const UNFOLLOWED_MODES: [&str; 5] =
    ["ANSI", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "HIGH_NOT_PRECEDENCE", "PAD_CHAR_TO_FULL_LENGTH"];

#[derive(Debug, Clone, Default)]
pub struct Variables {
    /// With their `@`.
    user: HashMap<String, Value>,
    /// Those of `IDLE` that were set.
    idle: HashMap<String, Value>,
}

impl Variables {
    /// Takes over what a statement gave to user variables.
    pub fn keep_assigned(&mut self, environment: &Environment) {
        self.user = environment.variables.lock().clone();
        self.user.retain(|name, _| !name.starts_with("@@"));
    }
}

impl Session {
    pub(super) fn system_variables(&self) -> BTreeMap<String, Value> {
        let typed = |text: &str| text.parse().map_or_else(|_| Value::Text(text.into()), Value::Int);
        let switches = [("autocommit", self.autocommit), ("foreign_key_checks", self.options.check_foreign_keys)];
        (IDLE.into_iter().map(|(name, default)| (name, typed(default))))
            .chain(switches.map(|(name, on)| (name, Value::Int(on.into()))))
            .chain([("version", typed(concat!("pxtune ", env!("CARGO_PKG_VERSION"))))])
            .chain(self.settings.variables())
            .map(|(name, value)| (name.to_owned(), value))
            .chain(self.variables.idle.clone())
            .collect()
    }

    pub(super) fn environment(&self) -> Environment {
        let mut variables = self.variables.user.clone();
        variables.extend(self.system_variables().into_iter().map(|(name, value)| (format!("@@{name}"), value)));
        let now = chrono::Utc::now().timestamp_micros();
        Environment { now, variables: Arc::new(Mutex::new(variables)), ..Environment::default() }
    }

    /// As in MySQL, all values are worked out before any is assigned, and one failure leaves every variable as it was.
    pub(super) fn set(&mut self, assignments: &[Assignment]) -> Result<()> {
        let mut next = self.clone();
        for Assignment { name, span, value, is_server_setting } in assignments {
            if name.strip_prefix("@@").is_some_and(|name| self.is_foreign_setting(name, *is_server_setting)) {
                next.passed_over.count("SET of a server's own setting");
                continue;
            }
            let value = value.as_ref().map(|expr| self.evaluate(expr)).transpose()?;
            match name.strip_prefix("@@") {
                Some(name) => next.set_system_variable(name, value).map_err(|error| error.at(*span))?,
                None => next.variables.user.extend(value.map(|value| (name.clone(), value))),
            }
        }
        *self = next;
        Ok(())
    }

    /// Whether a variable is unknown here, and yet plainly a server's that bears on neither rows nor parallelism.
    fn is_foreign_setting(&self, name: &str, is_server_setting: bool) -> bool {
        let has_word = |words: &str| name.split('_').any(|word| words.split(' ').any(|listed| listed == word));
        // Oracle's many NLS settings are a few letters from each other.
        let is_known_or_mistyped =
            |known: &String| known == name || (is_near_miss(name, known) && !name.starts_with("nls_"));
        (is_server_setting || has_word(SETTING_WORDS))
            && !SETTINGS_OF_ROWS.contains(&name)
            && (is_server_setting || !has_word("parallel dop"))
            && !self.system_variables().keys().any(is_known_or_mistyped)
    }

    fn evaluate(&self, expr: &ast::Expr) -> Result<Value> {
        if !reads_table(expr, |_| true) && !matches!(expr, ast::Expr::Subquery(_)) && !names_sequence(expr) {
            let value = constant(expr, &self.environment())?;
            return Ok(if let Value::Bool(truth) = value { Value::Int(truth.into()) } else { value });
        }
        let mut query = own_statement("SELECT NULL".into())?;
        if let ast::Statement::Query(query) = &mut query
            && let ast::SetExpr::Select(select) = &mut *query.body
        {
            select.projection = vec![ast::SelectItem::UnnamedExpr(expr.copied())];
        }
        Ok(self.ask(&query)?.unwrap_or(Value::Null))
    }

    fn set_system_variable(&mut self, name: &str, value: Option<Value>) -> Result<()> {
        match (name, value.as_ref().and_then(Value::as_text)) {
            ("sql_mode", modes) => self.follow_sql_mode(modes.unwrap_or_default()),
            ("time_zone", Some(zone)) if !["+00:00", "+0:00", "UTC"].contains(&zone.to_uppercase().as_str()) => {
                self.warnings.push(format!("the built-in engine keeps all times in UTC, not in {zone}"));
            }
            _ => {}
        }
        match (name, value) {
            ("autocommit", value) => {
                let was_on = std::mem::replace(&mut self.autocommit, switch(name, value)?);
                let starts_transaction = !self.autocommit && self.committed.is_none();
                if starts_transaction || (self.autocommit && !was_on) {
                    self.commit();
                }
            }
            ("foreign_key_checks", value) => self.options.check_foreign_keys = switch(name, value)?,
            ("version", _) => return Err(Error::invalid("variable 'version' is read-only")),
            (_, value) if self.settings.set(name, value.as_ref())? => {}
            _ if !IDLE.iter().any(|(known, _)| *known == name) => {
                let suggestion = suggestion(name, self.system_variables().keys().map(String::as_str));
                let advice = if suggestion.is_empty() { "; SHOW VARIABLES lists them" } else { &suggestion };
                return Err(Error::invalid(format!("unknown system variable '{name}'{advice}")));
            }
            (_, Some(value)) => self.variables.idle.extend([(name.to_owned(), value)]),
            (_, None) => self.variables.idle.retain(|set, _| set != name),
        }
        Ok(())
    }

    /// Strictness is the planner's concern.
    fn follow_sql_mode(&mut self, modes: &str) {
        let modes: Vec<String> = modes.split(',').map(|mode| mode.trim().to_uppercase()).collect();
        self.options.keep_zero_auto_increment = modes.iter().any(|mode| mode == "NO_AUTO_VALUE_ON_ZERO");
        let unfollowed = modes.iter().filter(|mode| UNFOLLOWED_MODES.contains(&mode.as_str()));
        self.warnings.extend(unfollowed.map(|mode| format!("the built-in engine does not follow sql_mode {mode}")));
    }
}

/// The value of a switch that is on by default.
fn switch(name: &str, value: Option<Value>) -> Result<bool> {
    match value {
        None => Ok(true),
        Some(Value::Int(number @ (0 | 1))) => Ok(number == 1),
        Some(Value::Text(text)) if ["on", "true"].contains(&text.to_lowercase().as_str()) => Ok(true),
        Some(Value::Text(text)) if ["off", "false"].contains(&text.to_lowercase().as_str()) => Ok(false),
        Some(_) => Err(Error::invalid(format!("variable '{name}' takes 0, 1, OFF or ON"))),
    }
}
