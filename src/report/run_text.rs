//! A run's advice for a terminal.

use itertools::Itertools;

use super::terminal::{self, WIDTH, layout, list, paragraph, table};
use super::wording::terms;
use super::{findings, job_text, words};
use pxtune_advisor::record::{Advice, GoalName, Run, Statement};
use pxtune_plan::{EngineId, Shape};

/// With this few statements there is room for each one's times and reasons.
const FEW_STATEMENTS: usize = 2;
/// With more, hints and findings would push the advice off the screen, and are left to the report.
const SEVERAL_STATEMENTS: usize = 6;
const MOST_BRIEF_FINDINGS: usize = 4;

/// The advice as tables for a terminal.
pub fn run_text(run: &Run) -> String {
    let mut sections = vec![heading(run), job_text::totals(run)];
    let advised =
        run.statements.iter().filter_map(|statement| Some((statement, statement.advice.as_ref()?))).collect_vec();
    // The table is for those who tune by shape; a few statements of their own have a size already.
    let by_size = if run.shapes.len() > FEW_STATEMENTS { super::by_size::size_text(run) } else { String::new() };
    if !advised.is_empty() {
        sections.extend([shapes(run), by_size, statements(run, &advised)]);
    }
    let failed = run.statements.iter().filter(|statement| statement.advice.is_none());
    let failed =
        list("No advice", failed.map(|statement| format!("{}: {}", statement.name, words::failure(statement))));
    if advised.len() > SEVERAL_STATEMENTS {
        sections.extend([failed, brief_notes(run)]);
        return terminal::join(sections);
    }

    if !advised.is_empty() {
        sections.extend([
            if words::is_command(run) { commands(&advised) } else { hints(run, &advised) },
            job_text::fixes(run),
        ]);
    }
    if advised.len() <= FEW_STATEMENTS {
        sections.extend(advised.iter().map(|(statement, advice)| details(statement, advice)));
    }
    sections.extend([list("Findings", findings::gather(run).iter().map(finding)), failed]);
    let dfo = sections.iter().any(|section| section.contains("DFO")).then(|| terms::DFO.into());
    sections.push(list("Keep in mind", dfo.into_iter().chain(run.caveats.iter().cloned())));
    terminal::join(sections)
}

/// A line for each kind of finding, and the gist of each caveat.
fn brief_notes(run: &Run) -> String {
    let kinds = findings::gather(run);
    let line = |kind: &findings::FindingGroup| {
        let place = match (&kind.statements[..], kind.others.len()) {
            ([(_, name)], 0) => name.to_string(),
            (statements, others) => words::count(statements.len() + others, "statement"),
        };
        format!("{} in {place}: {}.", kind.code, terms::finding(kind.code))
    };
    let shown = if kinds.len() > MOST_BRIEF_FINDINGS { MOST_BRIEF_FINDINGS - 1 } else { kinds.len() };
    let more = (shown < kinds.len())
        .then(|| format!("Also found: {}.", kinds[shown..].iter().map(|kind| kind.code).join(", ")));
    let caveats = run.caveats.iter().map(|caveat| words::split_sentences(caveat, 1).0.into());
    list(
        "Keep in mind; the report has the details and fixes",
        kinds[..shown].iter().map(line).chain(more).chain(caveats),
    )
}

fn heading(run: &Run) -> String {
    let cores = words::count(run.cores, "core");
    let mut lines = vec![
        format!("Advice for {cores}: {} {}.", words::basis(run.basis), words::basis_detail(run)),
        format!("{}.", words::setting(run).join(", ")),
    ];
    if run.interrupted {
        lines.push("The sweep was interrupted: this is what it had measured by then.".into());
    }
    lines.iter().map(|line| paragraph(line)).join("\n")
}

fn shapes(run: &Run) -> String {
    if run.shapes.iter().any(|shape| shape.fastest_dop.is_none()) {
        return unpriced_shapes(run);
    }
    let has_deadline = run.goal == GoalName::Deadline;
    let rows = run.shapes.iter().map(|shape| {
        let dop = |goal: GoalName, dop: Option<u32>| {
            marked(dop.unwrap_or(shape.dop), goal == run.goal && words::is_uncertain(run, shape))
        };
        let priced = |dop: String, price| [dop].into_iter().chain(words::price(price));
        let second = if has_deadline {
            priced(dop(GoalName::Deadline, None), shape.price)
        } else {
            priced(dop(GoalName::Balanced, shape.balanced_dop), shape.balanced_price)
        };
        let first = [shape.shape.to_string(), dop(GoalName::Fastest, shape.fastest_dop)];
        first.into_iter().chain(second).chain(priced(shape.rule_dop.to_string(), shape.rule_price)).collect()
    });
    let (second, meaning) = if has_deadline {
        ("In time ", "In time: the cheapest that meets the deadline.")
    } else {
        ("Balanced ", "Balanced: for a server that others use.")
    };
    let table = table(&["Shape", "Fastest ", second, "time", "workers", "Rule", "time", "workers"], rows);
    with_legend(run, table, &format!("{meaning} Rule: the rule of thumb. Time and workers are against the fastest's."))
}

fn with_legend(run: &Run, table: String, legend: &str) -> String {
    let unusual = run.shapes.iter().filter(|advice| matches!(advice.shape, Shape::GlobalIndex | Shape::RightDeep));
    let shapes = unusual.map(|advice| format!(" {}: {}.", advice.shape, terms::shape(advice.shape))).join("");
    if table.is_empty() {
        table
    } else {
        format!("{table}\n{}", paragraph(&format!("A DOP is the n of PARALLEL(n). {legend}{shapes}")))
    }
}

/// For a run that was saved without prices.
fn unpriced_shapes(run: &Run) -> String {
    let rows = run.shapes.iter().map(|shape| {
        vec![
            shape.shape.to_string(),
            marked(shape.dop, words::is_uncertain(run, shape)),
            words::change(shape.worst_loss),
            shape.rule_dop.to_string(),
            words::worst_loss(shape.rule_worst_loss),
        ]
    });
    let table = table(&["Shape", "DOP ", "Worst loss", "Rule DOP", "Rule's worst loss"], rows);
    with_legend(
        run,
        table,
        "Worst loss: the most that a statement loses against its own best. Rule: the rule of thumb.",
    )
}

fn statements(run: &Run, advised: &[(&Statement, &Advice)]) -> String {
    let other_basis = |statement: &Statement| statement.basis.filter(|basis| *basis != run.basis);
    let rows = advised.iter().map(|(statement, advice)| {
        vec![
            format!("{}{}", statement.name, if other_basis(statement).is_some() { " *" } else { "" }),
            statement.shape.map_or(words::UNKNOWN.into(), |shape| shape.to_string()),
            marked(advice.dop, words::is_inconclusive(advice)),
            words::range(advice.range),
            words::advised_time(statement),
            words::speedup(statement, advice),
            words::at_rule(advice),
        ]
    });
    let table = table(&["Statement", "Shape", "DOP ", "As good", "Time", "Speed-up", "At rule"], rows);
    let has_ranges = advised.iter().flat_map(|(statement, _)| &statement.points).any(|point| point.likely.is_some());
    let has_doubt = advised.iter().any(|(_, advice)| words::is_inconclusive(advice))
        || run.shapes.iter().any(|shape| words::is_uncertain(run, shape));
    let notes = [
        Some("As good: DOPs that may do as well. Speed-up: over DOP 1.".into()),
        (!words::is_command(run)).then(|| "At rule: its DOP, and the extra time.".into()),
        has_ranges.then(|| "A range is what a real machine is likely to give.".to_string()),
        has_doubt.then(|| "?: inconclusive; the report says what would settle it.".to_string()),
        advised
            .iter()
            .find_map(|(statement, _)| other_basis(statement))
            .map(|basis| format!("*: {}.", words::basis(basis))),
    ];
    format!("{table}\n{}", paragraph(&notes.into_iter().flatten().join(" ")))
}

/// Never wrapped, since a line break would end the command.
fn commands(advised: &[(&Statement, &Advice)]) -> String {
    format!("Command\n{}", advised.iter().map(|(_, advice)| format!("  {}", advice.hint)).format("\n"))
}

fn hints(run: &Run, advised: &[(&Statement, &Advice)]) -> String {
    let names = advised.iter().map(|(statement, _)| textwrap::core::display_width(&statement.name));
    let column = names.filter(|width| *width < WIDTH / 3).max().unwrap_or(0);
    let lines = advised.iter().map(|(statement, advice)| {
        let hint = words::instead_of_hint(statement, advice).unwrap_or(&advice.hint);
        let line = format!("  {:column$}  {hint}", statement.name);
        if textwrap::core::display_width(&line) <= WIDTH {
            line
        } else {
            let name = textwrap::fill(&statement.name, layout("  ", "  "));
            format!("{name}\n{}", wrapped_hint(hint))
        }
    });
    let title = match run.target.engine {
        EngineId::PostgreSql => "Settings, to run before each statement",
        _ => "Hints, to put right after the main SELECT, INSERT, UPDATE or DELETE",
    };
    format!("{title}\n{}", lines.format("\n"))
}

/// Breaks only at spaces outside brackets, so that it reads well and can be pasted as it stands.
pub fn wrapped_hint(hint: &str) -> String {
    const GLUE: char = '\u{a0}';
    let mut depth = 0;
    let glued = hint.chars().map(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        if c == ' ' && depth > 0 { GLUE } else { c }
    });
    let options = layout("    ", "    ").break_words(false).word_separator(textwrap::WordSeparator::AsciiSpace);
    textwrap::fill(&glued.collect::<String>(), options).replace(GLUE, " ")
}

fn details(statement: &Statement, advice: &Advice) -> String {
    let rows = statement.points.iter().map(|point| {
        let other = |dop: Option<u32>| dop.filter(|dop| *dop != advice.dop).unwrap_or(0);
        let roles = [
            (advice.dop, "advised"),
            (other(advice.fastest_dop), "fastest"),
            (other(advice.balanced_dop), "balanced"),
            (advice.rule_dop.unwrap_or(0), "rule"),
        ];
        vec![
            format!("  {}", point.dop),
            point.workers.max(1).to_string(),
            words::seconds(point.seconds),
            if point.likely.is_some() {
                words::likely_time(point)
            } else {
                words::seconds_range([point.low, point.high])
            },
            point.cpu_seconds.map_or(words::UNKNOWN.into(), words::seconds),
            point.samples.len().to_string(),
            roles.iter().filter(|(dop, _)| *dop == point.dop).map(|(_, role)| role).join(", "),
        ]
    });
    let is_measured = statement.points.iter().all(|point| point.likely.is_none());
    let reasons = [&advice.reason, &advice.limit].into_iter().filter(|text| !text.is_empty()).cloned();
    format!(
        "{}\n\n{}",
        list(&statement.name, reasons),
        table(
            &["  DOP", "Workers", "Time", if is_measured { "90% interval" } else { "Likely" }, "CPU time", "Runs", ""],
            rows
        )
    )
}

fn finding(kind: &findings::FindingGroup) -> String {
    let [names, others] = [&kind.statements, &kind.others].map(|places| places.iter().map(|(_, name)| name).join(", "));
    let others = if others.is_empty() { others } else { format!(" Also found in {others}.") };
    format!("{} ({names}): {}{others}", kind.code, kind.message)
}

fn marked(dop: u32, is_inconclusive: bool) -> String {
    format!("{dop}{}", if is_inconclusive { '?' } else { ' ' })
}
