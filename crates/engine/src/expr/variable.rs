//! A user variable that a statement assigns as it runs.

use super::bind::Environment;
use crate::types::Value;

#[derive(Debug, Clone)]
pub struct Variable {
    /// With its sign and in lower case.
    pub name: String,
    pub environment: Environment,
}

impl Variable {
    pub fn get(&self) -> Option<Value> {
        self.environment.variables.lock().get(&self.name).cloned()
    }

    pub fn set(&self, value: Value) {
        self.environment.variables.lock().insert(self.name.clone(), value);
    }
}

impl PartialEq for Variable {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
