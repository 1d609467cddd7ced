//! What the runs of a command show.

use serde::{Deserialize, Serialize};

use super::{Code, Figures, Finding};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FromCommand {
    /// `cause` is that of the lowest DOP, with the end of the command's output.
    Failed { dops: Vec<u32>, cause: String },
    /// `--time-pattern` matched so often in one run's output.
    SeveralTimes { matches: usize },
}

impl FromCommand {
    pub fn code(&self) -> Code {
        match self {
            Self::Failed { .. } => Code::CommandFailed,
            Self::SeveralTimes { .. } => Code::SeveralTimes,
        }
    }
}

impl From<FromCommand> for Finding {
    fn from(figures: FromCommand) -> Self {
        Figures::Command(figures).into()
    }
}
