//! A statement whole, with its advice in place, as a reader would paste it.

use pxtune_advisor::record::{Run, Statement};
use pxtune_plan::EngineId;

use super::tuned::{self, Application};
use super::words;

/// The three parts, joined, are the text to paste.
#[derive(Default)]
pub struct Placed {
    pub before: String,
    /// The hint or the settings; empty where the statement stays as it is.
    pub advice: String,
    pub after: String,
}

pub fn as_advised(run: &Run, statement: &Statement) -> Placed {
    let unchanged = || Placed { before: statement.sql.clone(), ..Placed::default() };
    let Some(advice) = &statement.advice else { return unchanged() };
    if words::is_command(run) {
        return Placed { advice: advice.hint.clone(), ..Placed::default() };
    }
    match tuned::change(run, statement, &statement.sql) {
        Some(Application::Settings { before, after }) => {
            Placed { advice: before, after: format!("\n{};\n{after}", statement.sql), ..Placed::default() }
        }
        None if run.target.engine == EngineId::PostgreSql || words::instead_of_hint(statement, advice).is_some() => {
            unchanged()
        }
        Some(Application::Hinted(_)) | None => with_hint(run, statement, &advice.hint),
    }
}

/// `hint` is a whole hint comment, which takes the place of the statement's own.
pub fn with_hint(run: &Run, statement: &Statement, hint: &str) -> Placed {
    let advice = hint.into();
    // A saved run may hold a text that takes no hint, and then the two stand apart.
    let Ok(spliced) = pxtune_sql::splice(&statement.sql, tuned::quoting(run.target.engine), 1, &[]) else {
        return Placed { before: format!("{}\n", statement.sql), advice, after: String::new() };
    };
    let (before, rest) = spliced.text.split_at(spliced.hint_start);
    Placed { before: before.into(), advice, after: format!("{};", &rest[spliced.hint.len()..]) }
}
