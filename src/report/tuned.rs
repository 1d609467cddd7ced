//! tuned.sql: the user's own file, with only the hints changed. untuned.sql beside it is the file as it was swept.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use pxtune_advisor::job::Form;
use pxtune_advisor::record::{Run, Statement};
use pxtune_plan::EngineId;
use pxtune_sql::{self as sql, Piece, Quoting};

use super::files::{self, TUNED, UNTUNED};
use crate::workload::Workload;

/// How a statement is given its advice.
pub enum Application {
    /// Its text with the new hint.
    Hinted(String),
    /// Where the engine reads no hints, the statements to run before it and after it.
    Settings { before: String, after: String },
}

pub(super) fn quoting(engine: EngineId) -> Quoting {
    if engine == EngineId::PostgreSql { Quoting::PostgreSql } else { Quoting::MySql }
}

/// `text` is the statement as the user wrote it. `None` if it is to stay as it is.
pub fn change(run: &Run, statement: &Statement, text: &str) -> Option<Application> {
    let takes_advice = statement.form != Form::Truncate && !statement.touches_no_rows();
    let advice = statement.advice.as_ref().filter(|_| takes_advice)?;
    if let Some(after) = pxtune_servers::reset_after(run.target.engine, &advice.hint) {
        let could_be_parallel = advice.dop > 1 || statement.points.len() > 1;
        return could_be_parallel.then(|| Application::Settings { before: advice.hint.replace("; ", ";\n"), after });
    }
    let spliced = sql::splice(text, quoting(run.target.engine), advice.dop, &[]).ok()?;
    let is_left_serial = advice.dop == 1 && spliced.replaced.is_empty();
    (!is_left_serial && spliced.text != text).then_some(Application::Hinted(spliced.text))
}

/// Where the comment lines above the statement at `start` begin, so that nothing comes between it and its name.
fn start_of_heading(text: &str, start: usize) -> usize {
    let above = text[..start].split_inclusive('\n').rev();
    let heading = above.take_while(|line| line.trim().is_empty() || line.trim_start().starts_with("--"));
    let heading = &text[start - heading.map(str::len).sum::<usize>()..start];
    start - heading.trim_start().len()
}

fn tuned_text(run: &Run, workload: &Workload) -> Result<String> {
    let text: &str = &workload.text;
    let place = |source: &sql::Source| (source.position.line, source.position.column);
    let names: HashMap<_, _> = workload.measured().map(|named| (place(&named.source), &named.name)).collect();
    let statements: HashMap<_, _> = run.statements.iter().map(|statement| (&statement.name, statement)).collect();
    let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect_vec();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };

    let (mut tuned, mut copied) = (String::new(), 0);
    for piece in sql::split(text, quoting(run.target.engine))? {
        let Piece::Statement(source) = piece else { continue };
        let from = line_starts.get(source.position.line as usize - 1).map_or(copied, |start| copied.max(*start));
        let Some(start) = text[from..].find(&source.text).map(|at| from + at) else { continue };
        let between = &text[copied..start];
        let statement = names.get(&place(&source)).and_then(|name| statements.get(name));
        tuned += &match statement.and_then(|statement| change(run, statement, &source.text)) {
            None => format!("{between}{}", source.text),
            Some(Application::Hinted(hinted)) => format!("{between}{hinted}"),
            Some(Application::Settings { before, after }) => {
                let (gap, heading) = between.split_at(start_of_heading(between, between.len()));
                // The statement's own semicolon now ends the last of these.
                let [before, after] =
                    [before.as_str(), after.trim_end_matches(';')].map(|sql| sql.replace('\n', newline));
                format!("{gap}{before}{newline}{heading}{};{newline}{after}", source.text)
            }
        };
        copied = start + source.text.len();
    }
    Ok(tuned + &text[copied..])
}

/// Several workloads follow one another in one file. A bundled one has no text in PostgreSQL's dialect to tune.
pub fn save_tuned(run: &Run, workloads: &[Workload], folder: &Path) -> Result<()> {
    let own = workloads.iter().filter(|workload| !workload.bundled || run.target.engine != EngineId::PostgreSql);
    let texts: Vec<String> = own.map(|workload| tuned_text(run, workload)).try_collect()?;
    if texts.is_empty() || super::words::is_command(run) {
        return Ok(());
    }
    files::write(folder.join(TUNED), &texts.join("\n;\n\n"))?;
    if let [only] = workloads {
        files::write(folder.join(UNTUNED), &only.text)?;
    }
    Ok(())
}

/// For a run that was opened from `source`, and perhaps advised again.
pub fn save_again(run: &Run, source: &Path, folder: &Path) -> Result<()> {
    let untuned = source.with_file_name(UNTUNED);
    if !untuned.is_file() {
        return Ok(());
    }
    save_tuned(run, &[Workload::open(&untuned.to_string_lossy(), quoting(run.target.engine))?], folder)
}
