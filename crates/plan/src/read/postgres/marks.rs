//! Removes what logs and programs put around each line of a text plan: a prefix, or the quotes of a string.

use itertools::Itertools;
use regex::Regex;

use super::text::{is_root, may_be_node};

/// Longer than any log's prefix, and than a node's name with its table's.
const LONGEST_PREFIX: usize = 300;

pub fn remove(lines: &[String]) -> Vec<String> {
    let lines = if lines.iter().any(|line| strings(line).any(|string| is_node(&string))) {
        lines.iter().flat_map(|line| unquoted(line)).collect()
    } else {
        lines.to_vec()
    };
    let prefix = common_prefix(&lines);
    let plain = lines.iter().map(|line| match prefix.as_ref().and_then(|prefix| prefix.find(line)) {
        Some(found) => &line[found.end()..],
        None => line.as_str(),
    });
    plain.flat_map(with_root_apart).map(String::from).collect()
}

fn is_node(text: &str) -> bool {
    match text.trim_start().strip_prefix("-> ") {
        Some(node) => !node.trim().is_empty() && may_be_node(node.trim()),
        None => (text.contains("(cost=") || text.contains("(actual ")) && is_root(text.trim()),
    }
}

/// The string literals of JSON, Python, JavaScript or Ruby in a line, without those that are keys.
fn strings(line: &str) -> impl Iterator<Item = String> {
    let literal = regex!(r#"(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|`([^`]*)`)(\s*(?::|=>))?"#);
    literal.captures_iter(line).filter(|found| found.get(4).is_none()).filter_map(|found| {
        let escaped = found.get(1).or(found.get(2)).or(found.get(3))?.as_str();
        let unescape = |escape: &regex::Captures| match &escape[1] {
            "n" => "\n".to_owned(),
            "t" => "\t".to_owned(),
            other => other.to_owned(),
        };
        Some(regex!(r"\\(.)").replace_all(escaped, unescape).into_owned())
    })
}

/// A line that a client quoted as CSV is plain by now, and starts with its own text.
fn unquoted(line: &str) -> Vec<String> {
    let is_plain =
        regex!(r"^\s*(?:-> |[A-Z][A-Za-z -]+: [^\[])").is_match(line) && !strings(line).any(|string| is_node(&string));
    let inner = strings(line).flat_map(|string| string.lines().map(String::from).collect_vec()).collect_vec();
    if is_plain || is_root(line.trim()) || inner.is_empty() { vec![line.to_owned()] } else { inner }
}

/// What stands before the arrow of every node, but for its numbers: a time, a process or a container's name.
fn common_prefix(lines: &[String]) -> Option<Regex> {
    let before_arrow = |line: &String| {
        let (before, node) = line.split_once("-> ")?;
        (!node.trim().is_empty() && may_be_node(node.trim())).then(|| before.trim_end().to_owned())
    };
    let prefixes = lines.iter().filter_map(before_arrow).collect_vec();
    let first = match prefixes.first() {
        Some(first) => first.as_str(),
        None => lines.iter().find_map(|line| Some(line[..root_start(line)?].trim_end()))?,
    };
    // A client's frame is removed later, and a plan without line ends has its own nodes before each arrow.
    let is_frame = first.chars().all(|mark| mark.is_whitespace() || "|│║".contains(mark));
    if is_frame || first.len() > LONGEST_PREFIX || is_root(first.trim_start()) || first.contains("(cost") {
        return None;
    }
    let pieces = regex!(r"\d+|\s+|.").find_iter(first.trim_start()).map(|piece| match piece.as_str() {
        digits if digits.starts_with(|first: char| first.is_ascii_digit()) => "[0-9]+".to_owned(),
        space if space.trim().is_empty() => r"\s+".to_owned(),
        other => regex::escape(other),
    });
    let pattern = Regex::new(&format!(r"^\s*{}", pieces.format(""))).ok()?;
    let is_on_other_lines = lines.iter().filter(|line| pattern.is_match(line)).count() > prefixes.len();
    (is_on_other_lines && prefixes.iter().all(|prefix| pattern.is_match(prefix))).then_some(pattern)
}

/// Where a plan's first node starts, in a line that has a log's words before it.
fn root_start(line: &str) -> Option<usize> {
    let figures = regex!(r"\((?:cost=|actual )").find(line)?.start();
    if figures > 2 * LONGEST_PREFIX || line[..figures].contains("->") || is_root(line.trim()) {
        return None;
    }
    // Without a mark or a number, the words before a node may be the rest of a wrapped one.
    let first_mark = line[..figures].find(|mark: char| mark.is_ascii_digit() || ":|]>=\"'+*".contains(mark))?;
    let words = regex!(r"\b[A-Z][a-z]").find_iter(&line[..figures]).map(|word| word.start());
    words.filter(|start| *start > first_mark).find(|start| is_root(&line[*start..]))
}

/// A logger marks only the first line of a message.
fn with_root_apart(line: &str) -> Vec<&str> {
    match root_start(line).filter(|start| line[..*start].contains(char::is_alphanumeric)) {
        Some(start) => vec![&line[..start], &line[start..]],
        None => vec![line],
    }
}
