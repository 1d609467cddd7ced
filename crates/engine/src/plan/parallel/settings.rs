//! A session's system variables that bear on planning.

use crate::error::{Error, Result};
use crate::types::Value;

const DEFAULT_SQL_MODE: &str = "STRICT_ALL_TABLES";
const DEFAULT_SCAN_THRESHOLD_MS: u32 = 1000;
const LEAST_SCAN_THRESHOLD_MS: u32 = 10;

#[derive(Debug, Clone)]
pub struct PlanSettings {
    pub(super) query_enabled: bool,
    pub(super) dml_enabled: bool,
    pub(super) forced_query_dop: u32,
    pub(super) forced_dml_dop: u32,
    pub(super) auto_dop: bool,
    /// 0 is no limit, as for `servers_target`.
    pub(super) auto_dop_limit: u32,
    pub(super) scan_threshold_ms: u32,
    pub(super) servers_target: u32,
    pub(super) is_ddl: bool,
    sql_mode: String,
}

impl Default for PlanSettings {
    fn default() -> Self {
        Self {
            query_enabled: true,
            dml_enabled: false,
            forced_query_dop: 1,
            forced_dml_dop: 1,
            auto_dop: false,
            auto_dop_limit: 0,
            scan_threshold_ms: DEFAULT_SCAN_THRESHOLD_MS,
            servers_target: 0,
            is_ddl: false,
            sql_mode: DEFAULT_SQL_MODE.to_owned(),
        }
    }
}

impl PlanSettings {
    /// `name` is in lower case, and `None` is DEFAULT. Returns false for a variable that planning does not know.
    pub fn set(&mut self, name: &str, value: Option<&Value>) -> Result<bool> {
        let Some((_, default)) = Self::default().variables().into_iter().find(|(known, _)| *known == name) else {
            return Ok(false);
        };
        let assigned = Assigned { name, value: value.unwrap_or(&default) };
        match name {
            "_enable_parallel_query" => self.enable(false, assigned.switch()?),
            "_enable_parallel_dml" => self.enable(true, assigned.switch()?),
            "_force_parallel_query_dop" => {
                let dop = assigned.number(0)?;
                (self.forced_query_dop, self.query_enabled) = (dop.max(1), dop != 1);
            }
            "_force_parallel_dml_dop" => self.forced_dml_dop = assigned.number(0)?.max(1),
            "parallel_degree_policy" => self.auto_dop = assigned.choice("MANUAL or AUTO", &["manual"], &["auto"])?,
            "parallel_degree_limit" => self.auto_dop_limit = assigned.number(0)?,
            "parallel_min_scan_time_threshold" => self.scan_threshold_ms = assigned.number(LEAST_SCAN_THRESHOLD_MS)?,
            "parallel_servers_target" => self.servers_target = assigned.number(0)?,
            _ => self.sql_mode = assigned.text()?.to_uppercase(),
        }
        Ok(true)
    }

    /// Every variable with its value.
    pub fn variables(&self) -> Vec<(&'static str, Value)> {
        let number = |number: u32| Value::Int(number.into());
        vec![
            ("_enable_parallel_dml", number(self.dml_enabled.into())),
            ("_enable_parallel_query", number(self.query_enabled.into())),
            ("_force_parallel_dml_dop", number(self.forced_dml_dop)),
            ("_force_parallel_query_dop", number(self.forced_query_dop)),
            ("parallel_degree_limit", number(self.auto_dop_limit)),
            ("parallel_degree_policy", Value::Text(if self.auto_dop { "AUTO" } else { "MANUAL" }.into())),
            ("parallel_min_scan_time_threshold", number(self.scan_threshold_ms)),
            ("parallel_servers_target", number(self.servers_target)),
            ("sql_mode", Value::Text(self.sql_mode.as_str().into())),
        ]
    }

    /// `ALTER SESSION ENABLE | DISABLE | FORCE PARALLEL QUERY | DML [PARALLEL n]`; `forced` comes with `enabled`.
    pub fn alter_session(&mut self, dml: bool, enabled: bool, forced: Option<u32>) -> Result<()> {
        if forced == Some(0) {
            return Err(Error::invalid("a forced degree of parallelism must be 1 or more"));
        }
        self.enable(dml, enabled && forced != Some(1));
        *self.forced_dop(dml) = forced.unwrap_or(1);
        Ok(())
    }

    pub fn is_strict(&self) -> bool {
        let strict = |mode: &str| matches!(mode.trim(), "STRICT_ALL_TABLES" | "STRICT_TRANS_TABLES" | "TRADITIONAL");
        self.sql_mode.split(',').any(strict)
    }

    /// The settings under which CREATE TABLE AS and CREATE INDEX write: PDML is on whatever the hints say.
    pub fn for_ddl(&self) -> Self {
        Self { is_ddl: true, ..self.clone() }
    }

    /// Either way the forced DOP is forgotten.
    fn enable(&mut self, dml: bool, enabled: bool) {
        *(if dml { &mut self.dml_enabled } else { &mut self.query_enabled }) = enabled;
        *self.forced_dop(dml) = 1;
    }

    fn forced_dop(&mut self, dml: bool) -> &mut u32 {
        if dml { &mut self.forced_dml_dop } else { &mut self.forced_query_dop }
    }
}

struct Assigned<'a> {
    name: &'a str,
    value: &'a Value,
}

impl Assigned<'_> {
    fn refusal(&self, wanted: &str) -> Error {
        Error::invalid(format!("variable '{}' takes {wanted}", self.name))
    }

    fn number(&self, least: u32) -> Result<u32> {
        let number = if let Value::Int(number) = self.value { u32::try_from(*number).ok() } else { None };
        let wanted = format!("a whole number from {least} to {}", u32::MAX);
        number.filter(|number| *number >= least).ok_or_else(|| self.refusal(&wanted))
    }

    fn text(&self) -> Result<&str> {
        if let Value::Text(text) = self.value { Ok(text) } else { Err(self.refusal("a text in quotes")) }
    }

    fn switch(&self) -> Result<bool> {
        self.choice("0, 1, OFF or ON", &["off", "false"], &["on", "true"])
    }

    /// One of two values, by number or by name.
    fn choice(&self, wanted: &str, zero: &[&str], one: &[&str]) -> Result<bool> {
        let named = |names: &[&str], text: &str| names.iter().any(|name| name.eq_ignore_ascii_case(text));
        match self.value {
            Value::Bool(chosen) => Ok(*chosen),
            Value::Int(number @ (0 | 1)) => Ok(*number == 1),
            Value::Text(text) if named(zero, text) || named(one, text) => Ok(named(one, text)),
            _ => Err(self.refusal(wanted)),
        }
    }
}
