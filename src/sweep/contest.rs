//! Times other hints against a plain DOP, in paired rounds.

use pxtune_advisor::conclude::{Standing, standing};
use pxtune_advisor::measurements::Entry;
use rand::seq::SliceRandom;

use super::runner::Runner;
use crate::targets::{Degree, Failure};
use crate::workload::NamedStatement;

/// While noise leaves the contest open.
const MOST_ROUNDS: u32 = 10;

impl Runner<'_> {
    /// The runs of the contest that was logged last.
    pub fn run_contest(&mut self, statement: &NamedStatement, plain_dop: u32, hinted: &Degree) -> Result<(), Failure> {
        let mut order = [false, true];
        for round in 1..=MOST_ROUNDS {
            order.shuffle(&mut self.random);
            for is_hinted in order {
                let entry = if is_hinted {
                    Entry::HintedRun(self.time(statement, hinted, round)?)
                } else {
                    Entry::PlainRun(self.time(statement, &Degree::uniform(plain_dop), round)?)
                };
                self.log.add(&entry)?;
            }
            let view = self.view(statement);
            if view.runs.contests.last().is_some_and(|contest| standing(&view, contest) != Standing::Open) {
                break;
            }
        }
        Ok(())
    }
}
