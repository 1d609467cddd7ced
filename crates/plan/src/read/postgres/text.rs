//! The text format: a line for each node, after an arrow from the second on, and its properties in the lines below.

use itertools::Itertools;

use super::{Explain, ExplainNode, INIT_PLAN, marks, quoted};
use crate::Gap;
use crate::read::paste;

/// A node's line with all that follows up to the next node, so that it does not matter where lines were wrapped.
struct NodeText {
    indent: usize,
    has_arrow: bool,
    text: String,
}

struct PlanText {
    entries: Vec<NodeText>,
    /// The line that ended the plan, which may hold its execution time.
    last_line: String,
    logged_milliseconds: Option<f64>,
}

pub fn find_plans(lines: &[String]) -> Vec<Explain> {
    let starts_line = |line: &str| regex!(r"^\s*->\s|^\s*(?:InitPlan|CTE) ").is_match(line) || is_root(line.trim());
    let lines = paste::unframed_lines(&paste::unwrap_lines(&marks::remove(lines), starts_line));
    let mut plans: Vec<PlanText> = Vec::new();
    let mut logged_milliseconds = None;
    // Whether the lines still belong to the last plan.
    let mut inside = false;
    for (line, next) in lines.iter().chain([&String::new()]).tuple_windows() {
        // Editors that turn spaces into tabs mostly take four.
        let line = line.replace('\t', "    ");
        // A plan that has lost its line ends still has its arrows.
        let line = regex!(r"([^\s>]\s+)->\s+([A-Z][a-z]+[A-Z ])").replace_all(&line, "$1\n-> $2");
        for part in line.split('\n') {
            let text = part.trim_start();
            let indent = part.chars().count() - text.chars().count();
            let entry = |has_arrow, text: &str| NodeText { indent, has_arrow, text: text.trim().to_owned() };
            if let Some(found) = regex!(r"duration: ([\d.]+) ms\s+plan:").captures(text) {
                (logged_milliseconds, inside) = (found[1].parse().ok(), false);
            }
            let mut start = |first| PlanText {
                entries: vec![first],
                last_line: String::new(),
                logged_milliseconds: logged_milliseconds.take(),
            };
            let plan = plans.last_mut().filter(|_| inside);
            if let Some(node) = text.strip_prefix("->").filter(|node| may_be_node(node.trim())) {
                match plans.last_mut() {
                    Some(plan) => plan.entries.push(entry(true, node)),
                    None if node.contains("(cost=") || is_root(node.trim()) => plans.push(start(entry(true, node))),
                    None => continue,
                }
                inside = true;
            } else if starts_plan(text, next, indent, plan.as_ref().map(|plan| &plan.entries)) {
                plans.push(start(entry(false, text)));
                inside = true;
            } else if regex!(r"^(?:\(\d+ \w+\)\s*$|Execution [Tt]ime|Total runtime)").is_match(text) {
                if let Some(plan) = plan {
                    plan.last_line = text.to_owned();
                }
                inside = false;
            } else if let Some(plan) = plan {
                if regex!(r"^(?:InitPlan \d|CTE \S+\s*$)").is_match(text) {
                    plan.entries.push(entry(false, INIT_PLAN));
                } else if let Some(last) = plan.entries.last_mut() {
                    last.text.push('\n');
                    last.text.push_str(text);
                }
            }
        }
    }
    plans.iter().filter(|plan| is_plan(&plan.entries)).map(read_plan).collect()
}

/// Tells a node, of which wrapping may have left a word or none, from an arrow in prose.
pub fn may_be_node(text: &str) -> bool {
    let first_word = regex!(r"^(?:$|Parallel|Partial|Finalize|Async|Nested|Hash|Merge|Index|Bitmap|Seq|Gather|Custom)");
    text.contains("(cost") || text.contains("(actual") || first_word.is_match(text) || is_root(text)
}

/// Whether a line reads as a node.
pub fn is_root(text: &str) -> bool {
    regex!(
        r"(?x)^(?:(?:Parallel|Partial|Finalize|Async)\ )*
        (?:Gather(?:\ Merge)? | (?:Hash|Group|Mixed)?Aggregate | (?:Incremental\ )?Sort | Limit | Unique | Result | Group
          | WindowAgg | (?:Merge\ )?Append | Materialize | Memoize | LockRows | ProjectSet | Recursive\ Union | Hash
          | (?:Hash)?SetOp(?:\ \w+){0,2} | (?:Hash|Merge|Nested\ Loop)(?:\ (?:Left|Right|Full|Semi|Anti))*\ Join | Nested\ Loop | Bitmap(?:And|Or)
          | (?:[A-Z][A-Za-z]+\ ){1,3}Scan(?:\ Backward)?(?:\ \(\w+\))?(?:\ using\ \S+)?(?:\ on\ [^(]+)?
          | (?:Insert|Update|Delete|Merge)\ on\ [^(]+)
        \s*(?:\(cost|\(actual|\(never|\([a-z]*$|\s\s|$)"
    )
    .is_match(text)
}

/// A line without an arrow may also be the rest of a wrapped node, or name a partition that an update writes.
fn starts_plan(text: &str, next_line: &str, indent: usize, open_plan: Option<&Vec<NodeText>>) -> bool {
    let has_costs = text.contains("(cost") || text.contains("(actual") || next_line.trim_start().starts_with("(cost");
    let completes_arrow = open_plan
        .and_then(|plan| plan.last())
        .is_some_and(|last| last.has_arrow && last.text.len() < 20 && !last.text.contains('('));
    let outside = open_plan.is_none_or(|plan| indent <= plan[0].indent && !is_plan(plan));
    is_root(text.trim_end()) && (outside || (has_costs && !completes_arrow))
}

/// A word such as `Result` on a line of its own is a heading.
fn is_plan(entries: &[NodeText]) -> bool {
    entries.len() > 1 || regex!(r"\(cost=|\(actual |Scan .*on |Workers Planned").is_match(&entries[0].text)
}

fn read_plan(plan: &PlanText) -> Explain {
    let entries = &plan.entries;
    let mut nodes: Vec<ExplainNode> = entries.iter().map(read_node).collect();
    let mut gaps = Vec::new();
    if entries[0].has_arrow {
        gaps.push(Gap::Start);
    } else {
        // A selection often starts at the first letter, or after a prompt: the first line's indent says nothing.
        nodes[0].depth = 0;
    }
    let last_node = entries.last().map_or("", |entry| entry.text.as_str());
    if regex!(r"\((?:cost|actual)[^)]*$").is_match(last_node) {
        gaps.push(Gap::End);
    }
    Explain {
        nodes,
        gaps,
        summary: format!("{last_node}\n{}", plan.last_line),
        logged_milliseconds: plan.logged_milliseconds,
    }
}

fn read_node(entry: &NodeText) -> ExplainNode {
    let text = entry.text.split_whitespace().join(" ");
    let heading = regex!(r"^[A-Za-z]+(?: (?:[A-Z][A-Za-z]*)\b:?)*").find(&text).map_or("", |found| found.as_str());
    let first_line = regex!(r"\n|  ").split(entry.text.trim_start()).next().unwrap_or("");
    // Without costs only the end of the line parts a node's name from its first property.
    let kind =
        if heading.len() > first_line.len() && (heading.ends_with(':') || is_root(first_line)) && !is_root(heading) {
            first_line.trim()
        } else {
            heading
        };
    let named = regex!(r#"^[^:]*? on ((?:"[^"]*"|[^\s"(])+)(?: ("[^"]*"|[^\sA-Z(]+)(?: |$))?"#).captures(&text);
    let relation = named.as_ref().map_or("", |names| match (names.get(2), names.get(1)) {
        (Some(alias), _) => alias.as_str(),
        (None, table) => table.and_then(|table| table.as_str().rsplit('.').next()).unwrap_or(""),
    });
    let number = |pattern: &regex::Regex| pattern.captures(&text).and_then(|found| found[1].parse::<u32>().ok());
    let figure = |pattern: &regex::Regex| pattern.captures(&text).and_then(|found| found[1].parse::<f64>().ok());
    let rows = regex!(r"(Worker \d+: )?\(?actual (?:time=\S+ )?rows=([\d.]+)");
    let (by_workers, own): (Vec<_>, Vec<_>) = rows.captures_iter(&text).partition(|found| found.get(1).is_some());
    ExplainNode {
        depth: entry.indent + 1,
        kind: kind.to_owned(),
        relation: relation.trim_matches('"').to_owned(),
        table: named.and_then(|names| table_name(&names[1])),
        cost: figure(regex!(r"\(cost=[\d.]+?\.\.(\d+\.\d+) ")),
        actual_milliseconds: figure(regex!(r"\(actual time=[\d.]+?\.\.(\d+\.\d+) ")),
        never_executed: regex!(r"\(never ?executed\)").is_match(&text),
        workers_planned: number(regex!(r"Workers ?Planned: ?(\d+)")),
        workers_launched: number(regex!(r"Workers ?Launched: ?(\d+)")),
        actual_rows: own.first().and_then(|found| found[2].parse().ok()),
        worker_rows: by_workers.iter().filter_map(|found| found[2].parse().ok()).collect(),
    }
}

/// EXPLAIN quotes the names that need it. Anything else that is no plain name is quoted here, so that it stays a name.
fn table_name(printed: &str) -> Option<String> {
    let part = regex!(r#"^(?:(?:"[^"]+")+|[a-z_][a-z0-9_]*)$"#);
    let parts = regex!(r#"(?:"[^"]*")+|[^."]+"#).find_iter(printed).map(|found| found.as_str());
    let parts = parts.map(|name| if part.is_match(name) { name.to_owned() } else { quoted(name) }).collect_vec();
    (1..=2).contains(&parts.len()).then(|| parts.join("."))
}
