//! A run's findings, gathered over its statements.

use itertools::Itertools;

use pxtune_advisor::findings::Code;
use pxtune_advisor::record::Run;

/// A statement's place in the run, and its name.
type Place<'r> = (usize, &'r str);

/// One code's findings. Their messages differ mostly in figures, so the first speaks for all.
pub struct FindingGroup<'r> {
    pub code: &'r str,
    pub message: &'r str,
    /// The statements with exactly that message.
    pub statements: Vec<Place<'r>>,
    pub others: Vec<Place<'r>>,
}

/// Most important first.
pub fn gather(run: &Run) -> Vec<FindingGroup<'_>> {
    let firsts = run.statements.iter().flat_map(|statement| &statement.findings).unique_by(|finding| &finding.code);
    // A code from a later release does not parse, and so comes last.
    let kinds = firsts.sorted_by_key(|first| first.code.parse::<Code>().map_err(drop)).map(|first| {
        let alike = run.statements.iter().enumerate();
        let alike = alike.filter(|(_, statement)| statement.findings.iter().any(|finding| finding.code == first.code));
        let places = alike.map(|(at, statement)| (at, statement.name.as_str()));
        let (statements, others) = places.partition(|(at, _)| run.statements[*at].findings.contains(first));
        FindingGroup { code: &first.code, message: &first.message, statements, others }
    });
    kinds.collect()
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn the_manual_lists_every_code_in_the_order_of_rank() {
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/findings.md")).unwrap();
        let listed = manual.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next());
        assert_eq!(listed.collect_vec(), Code::VARIANTS.iter().map(Code::to_string).collect_vec());
    }
}
