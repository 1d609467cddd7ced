//! Undoes what terminals, clients, mail and web pages do to a plan's text.

use itertools::Itertools;

/// No terminal is narrower, so a shorter line was not wrapped by one.
const NARROWEST_TERMINAL: usize = 40;

const RIGHT_FRAME: [char; 5] = ['|', '│', '║', '+', '↵'];

const REPLACEMENTS: [(&str, &str); 15] = [
    ("\r\n", "\n"),
    ("\r", "\n"),
    ("\u{a0}", " "),
    ("\u{3000}", "  "),
    ("\u{201c}", "\""),
    ("\u{201d}", "\""),
    ("\u{2013}>", "->"),
    ("\u{2192}", "->"),
    ("&nbsp;", " "),
    ("&gt;", ">"),
    ("&lt;", "<"),
    ("&quot;", "\""),
    // Some JSON writers escape these two, and syslog a tab.
    ("\\u003e", ">"),
    ("\\u003c", "<"),
    ("#011", "\t"),
];

/// The lines without colours, markup, line numbers, quoting, comment marks, and headings of pages or records.
pub fn clean_lines(text: &str) -> Vec<String> {
    let mut text =
        regex!(r"\x1b\[[0-9;]*[A-Za-z]|[\u{feff}\u{200b}]|</?(?:pre|code|b)>").replace_all(text, "").into_owned();
    // A client in batch mode, or a log, prints a whole plan on one line with its line ends escaped.
    if text.matches("\\n").count() > text.matches('\n').count() {
        text = text.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"");
    }
    for (from, to) in REPLACEMENTS {
        text = text.replace(from, to);
    }
    let text = regex!(r"<br ?/?>\n?").replace_all(&text, "\n");
    let starts_record = |line: &&str| regex!(r"^\s*(?:\*+ \d+\. row \*|[+┌├]?[-─]\[ RECORD \d+ \])").is_match(line);
    let lines: Vec<&str> = text.lines().map(without_prefix).filter(|line| !starts_record(line)).collect();
    without_page_headings(without_line_numbers(&lines).into_iter().map(without_string_quotes))
}

/// Quoting and comment marks, and the column's name that `\G` and `\x` put before each row.
fn without_prefix(line: &str) -> &str {
    let prefix = regex!(r"^(?:(?: ?>)+ ?|\s*(?:--|#|//)(?: |$))?(?:(?:[|│] )?QUERY PLAN [|│]|Query Plan:)?");
    prefix.find(line).map_or(line, |marks| &line[marks.end()..])
}

/// Three lines or more that count upwards are numbered. Operator ids count too, but from 0 or before a dash.
fn without_line_numbers<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let number = |line: &'a str| {
        let found = regex!(r"^(\s*\|?\s*(\d{1,7})[.:),]?)(?:[\s|\x22]|$)").captures(line)?;
        let rest = &line[found[1].len()..];
        (!rest.starts_with(" - ")).then_some((found[2].parse::<u32>().ok()?, rest))
    };
    let numbered: Vec<_> = lines.iter().map(|line| number(line)).collect();
    let mut plain = Vec::with_capacity(lines.len());
    for run in numbered.chunk_by(|one, next| one.zip(*next).is_some_and(|(one, next)| one.0 + 1 == next.0)) {
        let original = &lines[plain.len()..][..run.len()];
        let is_operator_table = original[0].trim_start().starts_with('|') || matches!(run[0], Some((0, _)));
        if run.len() >= 3 && !is_operator_table {
            plain.extend(run.iter().flatten().map(|(_, rest)| rest));
        } else {
            plain.extend(original);
        }
    }
    plain
}

/// Graphical clients copy each row as a CSV string.
fn without_string_quotes(line: &str) -> String {
    match regex!(r#"^\t?"((?:[^"]|"")*[\s\[\]{}=|-](?:[^"]|"")*)"\s*$"#).captures(line) {
        Some(quoted) => quoted[1].replace("\"\"", "\""),
        None => line.to_owned(),
    }
}

/// SQL*Plus repeats its column heading, underlined, on every page.
fn without_page_headings(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    let mut below_heading = false;
    for line in lines {
        let content = line.trim();
        if content == "PLAN_TABLE_OUTPUT" {
            below_heading = true;
            kept.pop_if(|last| last.trim().is_empty());
        } else if !(std::mem::take(&mut below_heading) && content.chars().all(|mark| mark == '-')) {
            kept.push(line);
        }
    }
    kept
}

/// Joins the lines that a terminal broke at its right edge, unless `starts_line` knows the next for a line of its own.
pub fn unwrap_lines(lines: &[String], starts_line: fn(&str) -> bool) -> Vec<String> {
    let widths = lines.iter().map(|line| line.chars().count());
    let counts = widths.clone().filter(|width| *width >= NARROWEST_TERMINAL).counts();
    // The edge is the greatest width that recurs: a line or two of prose may well be longer.
    let widest = counts.iter().sorted().rev().take(3).collect_vec();
    let edge = widest.iter().find(|(_, count)| **count > 1).or(widest.first()).map(|(width, _)| **width);
    let mut joined: Vec<String> = Vec::new();
    let mut at_edge = false;
    for (line, width) in lines.iter().zip(widths) {
        match joined.last_mut() {
            Some(last)
                if at_edge && (!starts_line(line) || last.trim_start().is_empty()) && !psql_wrapped(last, line) =>
            {
                last.push_str(line);
            }
            _ => joined.push(line.clone()),
        }
        // A client's box pads every line, and draws every rule, to one width.
        at_edge = Some(width) == edge && !line.ends_with(RIGHT_FRAME) && !regex!(r"(?:---|===|[─═].)$").is_match(line);
    }
    joined
}

/// A line without the box that a client drew round it, or psql's marks for a value that goes on.
fn without_frame(line: &str) -> &str {
    let start = regex!(r"^\s*[|│║]").find(line).map_or(0, |frame| frame.end());
    let inner = &line[start..];
    let closed = inner.trim_end().trim_end_matches(RIGHT_FRAME);
    if closed.len() < inner.trim_end().len() { closed.trim_end() } else { inner }
}

fn psql_wrapped(line: &str, next: &str) -> bool {
    line.ends_with(['.', '…']) && next.starts_with(['.', '…'])
}

/// The lines inside their frames, with those that psql's own `wrapped` format broke made whole.
pub fn unframed_lines(lines: &[String]) -> Vec<String> {
    let mut whole: Vec<String> = Vec::new();
    for line in lines.iter().map(|line| without_frame(line)) {
        match whole.last_mut() {
            Some(last) if psql_wrapped(last, line) => {
                last.pop();
                last.extend(line.chars().skip(1));
            }
            _ => whole.push(line.to_owned()),
        }
    }
    whole
}
