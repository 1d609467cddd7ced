//! A capture as a workload file, and as JSON.
//!
//! A comment must never read as a directive, so each begins with words of pxtune's own and takes one line.

use itertools::Itertools;
use pxtune_servers::RowCount;
use pxtune_sql::recorded::{self, Flaw};
use pxtune_sql::{Kind, Quoting, parameters};
use serde_json::json;

use super::words::{count, percent, seconds};
use crate::capture::{Capture, Captured, CapturedTable, LeftOut, Loading, WhyLeftOut};

const PRIVATE: &str =
    "The statements hold real values from production, which may be private; read the file before you share it.";
/// Of a text that cannot be run anyway.
const SHOWN_CHARACTERS: usize = 2000;

pub fn workload(capture: &Capture) -> String {
    let tables = capture.tables.iter().flatten().map(table);
    let statements = capture.statements.iter().map(|one| statement(one, capture));
    [heading(capture)].into_iter().chain(tables).chain(statements).join("\n\n")
}

pub fn warnings(capture: &Capture) -> Vec<String> {
    let mut warnings = capture.history.warnings.clone();
    let obstacles =
        capture.statements.iter().filter_map(|one| Some((obstacle(one.obstacle.as_ref()?, capture), &one.name)));
    for (cause, names) in obstacles.into_group_map().into_iter().sorted() {
        warnings.push(format!(
            "{} commented out. {cause}",
            names.iter().join(", ") + if names.len() == 1 { " is" } else { " are" }
        ));
    }
    let missing = |table: &CapturedTable| {
        Some(format!("the table {} is left out: {}", table.name, table.definition.as_ref().err()?))
    };
    warnings.extend(capture.tables.iter().flatten().filter_map(missing));
    if capture.statements.is_empty() {
        warnings.push(format!(
            "no statement is worth a sweep. {}",
            left_out(capture).unwrap_or("The history of this database is empty.".into())
        ));
    }
    warnings.extend(capture.tables.as_ref().map(|_| PRIVATE.into()));
    warnings
}

pub fn json(capture: &Capture) -> serde_json::Result<String> {
    let statement = |one: &Captured| {
        json!({
            "name": one.name,
            "sql": one.past.text,
            "bind": one.past.values,
            "executions": one.past.executions,
            "total_seconds": one.past.seconds,
            "mean_seconds": one.past.mean_seconds(),
            "share": one.past.seconds / capture.total_seconds,
            "dop": one.past.dop,
            "commented_out": one.obstacle.as_ref().map(|cause| obstacle(cause, capture)),
        })
    };
    let left_out = capture
        .left_out
        .iter()
        .map(|(cause, (statements, seconds))| json!({"cause": cause, "statements": statements, "seconds": seconds}));
    serde_json::to_string_pretty(&json!({
        "source": capture.history.source,
        "total_seconds": capture.total_seconds,
        "statements": capture.statements.iter().map(statement).collect_vec(),
        "left_out": left_out.collect_vec(),
        "workload": workload(capture),
    }))
}

fn comment(text: &str) -> String {
    format!("-- {}", text.replace(|c: char| c.is_control() || c.is_whitespace(), " "))
}

fn heading(capture: &Capture) -> String {
    let server = capture.server.as_ref().map(|server| format!(" of {server}")).unwrap_or_default();
    let writes = capture.statements.iter().any(|one| one.kind != Kind::Query && one.obstacle.is_none());
    let usage = match &capture.tables {
        Some(_) => "Sweep it on the built-in engine with `pxtune sweep FILE`; its rows are generated.",
        None if writes => "Sweep it with `pxtune sweep FILE --target URL --allow-dml`; each write is rolled back.",
        None => "Sweep it with `pxtune sweep FILE --target URL`.",
    };
    let lines = [
        Some(format!(
            "The heaviest statements{server}, by {}, out of {} in all.",
            capture.history.source,
            seconds(capture.total_seconds)
        )),
        left_out(capture),
        Some(usage.into()),
        Some(PRIVATE.into()),
    ];
    lines.into_iter().flatten().map(|line| comment(&line)).join("\n")
}

fn left_out(capture: &Capture) -> Option<String> {
    let part = |(cause, (statements, _)): (&LeftOut, &(u64, f64))| {
        let cause = match cause {
            LeftOut::TooShort => {
                format!("too short to gain from parallelism (under {})", seconds(capture.shortest_seconds))
            }
            LeftOut::Own if capture.quoting == Quoting::MySql => "of pxtune's own, or the server's housekeeping".into(),
            LeftOut::Own => "of pxtune's own".into(),
            LeftOut::NotSweepable => "of kinds that a sweep does not run".into(),
            LeftOut::TextHidden => "whose text the server does not show".into(),
            LeftOut::BeyondTop => "beyond --top".into(),
        };
        format!("{} {cause}", count(statements, "statement"))
    };
    (!capture.left_out.is_empty()).then(|| format!("Left out: {}.", capture.left_out.iter().map(part).join("; ")))
}

fn table(table: &CapturedTable) -> String {
    let is_plain = table.name.chars().all(|c| c.is_alphanumeric() || c == '_');
    let name = if is_plain { table.name.clone() } else { format!("`{}`", table.name) };
    let mut lines = match &table.definition {
        Ok(definition) => vec![format!("{definition};")],
        Err(cause) => return comment(&format!("The table {name} is left out: {cause}")),
    };
    match (table.loading, table.rows) {
        (Loading::Generate(generated), Some(RowCount::Counted(rows) | RowCount::Estimated(rows))) => {
            lines.extend([format!("-- load: {name} generate {generated}"), format!("-- rows: {name} {rows}")]);
        }
        (Loading::OnlyInsertedInto, _) => {
            lines.push(comment("It stays empty, since the statements only insert into it."))
        }
        _ => {}
    }
    if let Some(RowCount::Estimated(_)) = table.rows {
        lines.push(comment("Its size comes from the statistics, since it could not be counted in a few seconds."));
    }
    lines.join("\n")
}

fn statement(statement: &Captured, capture: &Capture) -> String {
    let past = &statement.past;
    let share = past.seconds / capture.total_seconds;
    let share = if share < 0.005 { "under 1%".into() } else { percent(share) };
    let mut remarks = vec![format!(
        "{}, {} in all, {share} of the time.",
        count(past.executions, "execution"),
        seconds(past.seconds)
    )];
    remarks.extend(past.is_dop_planned.then(|| "The DOP is the one that the server plans for it now.".into()));
    remarks.extend(
        past.planning_error.as_ref().map(|cause| format!("The server cannot plan it for this user now: {cause}")),
    );
    remarks.extend(statement.obstacle.as_ref().map(|cause| obstacle(cause, capture)));

    let dop = past.dop.map(|dop| format!(" dop {dop}")).unwrap_or_default();
    let mut lines =
        vec![format!("-- name: {}", statement.name), format!("-- today: {}{dop}", time(past.mean_seconds()))];
    let placeholders = parameters::count(&past.text, capture.quoting);
    let values = if past.is_cut { &[][..] } else { &past.values };
    lines.extend((placeholders > 0).then(|| parameters::line_to_fill(values, placeholders)));
    if statement.obstacle.is_none() {
        lines.push(format!("{};", past.text));
    } else {
        lines.push(on_one_line(&past.text, capture.quoting));
        lines.iter_mut().for_each(|line| *line = comment(line));
    }
    remarks.iter().map(|remark| comment(remark)).chain(lines).join("\n")
}

/// It begins with its keyword and a blank, as no directive does.
fn on_one_line(text: &str, quoting: Quoting) -> String {
    let Ok(whole) = recorded::as_workload_text(text, quoting, false) else {
        return format!("The text was: {}", text.chars().take(SHOWN_CHARACTERS).collect::<String>());
    };
    let keyword = whole.find(|c: char| !c.is_ascii_alphabetic() && c != '(').unwrap_or(whole.len());
    format!("{} {};", &whole[..keyword], whole[keyword..].trim_start())
}

/// As `-- today:` reads it.
fn time(seconds: f64) -> String {
    match seconds {
        ..0.01 => format!("{}us", (seconds * 1e6).round().max(1.0)),
        ..100.0 => format!("{}ms", (seconds * 1e3).round()),
        _ => format!("{}s", seconds.round()),
    }
}

fn obstacle(obstacle: &WhyLeftOut, capture: &Capture) -> String {
    match obstacle {
        WhyLeftOut::UnknownValues => {
            format!(
                "The values are not known; fill them in, and uncomment the lines. {}",
                capture.history.source_of_values
            )
        }
        WhyLeftOut::Flawed(Flaw::CutOff) if capture.quoting == Quoting::PostgreSql => {
            "The text or a value was cut off; set log_parameter_max_length = -1, or take it from the application."
                .into()
        }
        WhyLeftOut::Flawed(Flaw::CutOff) => {
            "The server cut off the text; take the whole of it from the application.".into()
        }
        WhyLeftOut::Flawed(Flaw::SeveralStatements) => {
            "The text holds several statements; give each a name of its own.".into()
        }
        WhyLeftOut::Flawed(Flaw::Unwritable) => {
            "A workload file would not read the text back as it is; copy it in by hand.".into()
        }
        WhyLeftOut::NotOnBuiltin(cause) => format!("The built-in engine cannot run it: {cause}."),
    }
}
