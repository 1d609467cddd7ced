//! A run as a change request in Markdown, to paste into a ticket.

use itertools::Itertools;
use pxtune_advisor::job::Form;
use pxtune_advisor::record::{Run, Statement};
use pxtune_plan::EngineId;

use super::tuned::{Application, change};
use super::wording::job::{self, known_span};
use super::words;

pub fn change_request(run: &Run) -> String {
    let title = format!("# Change request: degrees of parallelism for {}", escaped(&run.workload));
    let sections = [title, facts(run), steps(run), workers(run), doubt(run), changes(run), further_gain(run)];
    let page = sections.into_iter().filter(|section| !section.is_empty()).join("\n\n");
    page.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t' | '\r'), " ")
}

/// Keeps a name or message from being read as Markdown or HTML. An underscore within a word marks nothing.
fn escaped(text: &str) -> String {
    let chars = text.split_whitespace().join(" ").chars().collect_vec();
    let is_in_word =
        |at: usize| [at.wrapping_sub(1), at + 1].iter().all(|at| chars.get(*at).is_some_and(|c| c.is_alphanumeric()));
    let each = chars.iter().enumerate().map(|(at, c)| match c {
        '<' => "&lt;".into(),
        '&' => "&amp;".into(),
        '_' if is_in_word(at) => c.to_string(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' => format!("\\{c}"),
        _ => c.to_string(),
    });
    each.collect()
}

/// The fence is longer than any run of backticks within.
fn code_block(language: &str, text: &str) -> String {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}

fn bullets(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {}", escaped(&item))).join("\n")
}

fn facts(run: &Run) -> String {
    let place = match (&run.server, run.target.engine) {
        (Some(server), _) => server.clone(),
        (None, EngineId::Builtin) => "none; it was swept on pxtune's built-in engine".into(),
        (None, _) => "not recorded".into(),
    };
    bullets([
        format!("Server and database: {place}"),
        format!("Swept: {}, on {}", words::setting(run).join(", "), words::moment(&run.started)),
        format!("Advice for: {}", words::count(run.cores, "core")),
    ])
}

fn steps(run: &Run) -> String {
    let row = |statement: &Statement| {
        let dop = |dop: Option<u32>| {
            dop.filter(|_| statement.form != Form::Truncate).map_or(words::UNKNOWN.into(), |dop| dop.to_string())
        };
        let (advice, point) = (statement.advice.as_ref(), statement.advised_point());
        let verdict =
            advice.map_or("no advice", |advice| if words::is_inconclusive(advice) { "inconclusive" } else { "clear" });
        let cells = [
            escaped(&statement.name),
            dop(statement.today_dop),
            known_span(statement.today_seconds),
            dop(advice.map(|advice| advice.dop)),
            known_span(point.map(|point| point.seconds)),
            point.map_or(words::UNKNOWN.into(), |point| {
                format!("{} to {}", job::span(point.low), job::span(point.high))
            }),
            advice.map_or(words::UNKNOWN.into(), |advice| advice.workers.max(1).to_string()),
            verdict.into(),
        ];
        format!("| {} |", cells.join(" | "))
    };
    let table = format!(
        "| Step | DOP today | Time today | DOP after | Time after | Its interval | Workers | Verdict |\n\
         |---|--:|--:|--:|--:|--:|--:|---|\n{}",
        run.statements.iter().map(row).join("\n")
    );
    let totals = job::totals(run).into_iter().map(|(label, time)| format!("{label}, the whole job: {time}."));
    let parts = ["## Steps".into(), table, bullets(totals.chain(job::notes(run)))];
    parts.iter().filter(|part| !part.is_empty()).join("\n\n")
}

fn workers(run: &Run) -> String {
    if words::is_command(run) {
        return String::new();
    }
    let parallel =
        run.statements.iter().filter_map(|statement| statement.advice.as_ref()).filter(|advice| advice.dop > 1);
    let Some(peak) = parallel.map(|advice| advice.workers.saturating_mul(run.clients)).max() else {
        return "## Workers needed\n\nNone: no step is to run in parallel.".into();
    };
    let setting = super::schedule::budget_setting(run.target.engine);
    let now = run.target.settings.get(setting).map(|value| format!(" It was {} during the sweep.", escaped(value)));
    format!(
        "## Workers needed\n\nThe widest step holds {}, which `{setting}` must leave it beside whatever else runs then.{}",
        words::count(peak, "worker"),
        now.unwrap_or_default()
    )
}

fn doubt(run: &Run) -> String {
    let basis = format!("Times are {} {}.", words::basis(run.basis), words::basis_detail(run));
    let of_step = |statement: &Statement| {
        let open = statement.advice.iter().filter(|advice| words::is_inconclusive(advice));
        let open = open.map(|advice| format!("inconclusive. {}", advice.reason));
        let failed = statement.advice.is_none().then(|| format!("no advice: {}", words::failure(statement)));
        let findings = statement.findings.iter().map(|finding| format!("{}. {}", finding.code, finding.message));
        open.chain(failed).chain(findings).map(|text| format!("Step {}: {text}", statement.name)).collect_vec()
    };
    let items = [basis].into_iter().chain(run.caveats.clone()).chain(run.statements.iter().flat_map(of_step));
    format!("## Basis and doubt\n\n{}", bullets(items))
}

fn changes(run: &Run) -> String {
    if words::is_command(run) {
        let commands = run.statements.iter().filter_map(|statement| Some(&statement.advice.as_ref()?.hint)).join("\n");
        return format!(
            "## To apply\n\n{}\n\n## To undo\n\nGive the command the number that it had.",
            code_block("sh", &commands)
        );
    }
    let changed = run.statements.iter().filter_map(|statement| {
        // A line break in a name must not end its comment.
        let (name, sql) = (statement.name.replace(['\n', '\r'], " "), &statement.sql);
        let applied = match change(run, statement, sql)? {
            Application::Hinted(hinted) => format!("{hinted};"),
            Application::Settings { before, after } => format!("{before}\n{sql};\n{after}"),
        };
        Some((format!("-- {name}\n{applied}"), format!("-- {name}\n{sql};")))
    });
    let (apply, undo): (Vec<_>, Vec<_>) = changed.unzip();
    if apply.is_empty() {
        return "## To apply\n\nNothing is to change.".into();
    }
    let client = match run.target.engine {
        EngineId::PostgreSql => "",
        _ => " The mysql and mariadb clients strip hints unless they get `--comments`.",
    };
    format!(
        "## To apply\n\nPut these in place of the job's statements; tuned.sql is the whole file with them.{client}\n\n{}\n\n\
         ## To undo\n\nPut the statements back as they were. Nothing else on the server is changed.\n\n{}",
        code_block("sql", &apply.join("\n\n")),
        code_block("sql", &undo.join("\n\n"))
    )
}

fn further_gain(run: &Run) -> String {
    let items = job::redistributions(run).into_iter().map(|(name, winner)| {
        format!("For {}, this hint is {}:\n\n{}", escaped(name), job::gain(winner), code_block("sql", &winner.hint))
    });
    let items = items.collect_vec();
    if items.is_empty() {
        String::new()
    } else {
        format!("## Further gain, not part of this change\n\n{}", items.join("\n\n"))
    }
}
