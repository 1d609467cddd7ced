//! What Oracle says of a plan in the sections below its table.

use itertools::Itertools;

use crate::read::signs::{HintFault, UnusedHint};

/// The items under `Note` and `Automatic Degree of Parallelism Information`, the former first.
pub fn notes(after: &str) -> Vec<String> {
    let item =
        regex!(r"(?i)(?:^|\s)-{1,2} ((?:automatic DOP|Degree of Parallelism|PDML|Direct Load|parallel )[^\n|]*)");
    // A note that was wrapped at a space goes on in the next line.
    let text = regex!(r"(?i)(Degree|of|Parallelism|is) *\n+ *(of|Parallelism|is|\d)").replace_all(after, "$1 $2");
    let items = item.captures_iter(&text).map(|found| found[1].split_whitespace().join(" "));
    items.sorted_by_key(|note| note.contains("is derived from")).collect()
}

/// The Hint Report marks each hint that was not followed with a letter.
pub fn unused_hints(after: &str) -> Vec<UnusedHint> {
    let Some((_, report)) = after.split_once("Hint Report") else { return Vec::new() };
    let marked = regex!(r"(?m)^[ \t|]*([UNE])\s+-\s+([^\n|]+)").captures_iter(report).map(|found| UnusedHint {
        text: found[2].split_whitespace().join(" "),
        fault: match &found[1] {
            "N" => HintFault::Unresolved,
            "E" => HintFault::Syntax,
            _ => HintFault::Unused,
        },
    });
    // A misspelt hint may have been meant as PARALLEL, and can hide those after it.
    let bears_on_parallelism = |hint: &UnusedHint| {
        hint.fault == HintFault::Syntax || regex!("(?i)parallel|pq_|px_|append|shared").is_match(&hint.text)
    };
    marked.filter(bears_on_parallelism).unique_by(|hint| hint.text.clone()).collect()
}
