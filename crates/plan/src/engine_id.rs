//! The one name that an engine has throughout the program and its files.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EngineId {
    Builtin,
    /// Any program, which `sweep --command` times. It shows no plan.
    Command,
    OceanBase,
    Oracle,
    PostgreSql,
}

impl EngineId {
    /// As JSON spells it.
    pub fn key(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl fmt::Display for EngineId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Builtin => "Built-in engine",
            Self::Command => "Command",
            Self::OceanBase => "OceanBase",
            Self::Oracle => "Oracle",
            Self::PostgreSql => "PostgreSQL",
        })
    }
}
