//! `--dry-run`. For a server it is the real sweep, over a connection that only writes down what it is given.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use itertools::Itertools;
use pxtune_servers::{ServerOptions, Session, Transcript};

use super::{Args, server_options, settings};
use crate::cli::{Format, Status, print};
use crate::machine::{self, CoreTime};
use crate::report;
use crate::sweep::{self, Discard, Host, NextRun, Settings};
use crate::targets::server::ServerTarget;
use crate::targets::{Target, builtin};
use crate::workload::{DataOptions, Workload};

const PREFACE: [&str; 4] = [
    "A real run also reads plans and the catalog, by which it may refuse statements or leave out DOPs.",
    "Without --cores or --dop, it takes its DOPs from the server's cores.",
    "Where a finding blames a join, OceanBase also runs it with other PQ_DISTRIBUTE hints.",
    "A run that every round repeats stands here once.",
];

pub fn run(args: &Args, workloads: &[Workload], data: DataOptions) -> Result<Status> {
    let dops = settings::dops(args, &[args.cores.unwrap_or_else(machine::usable_cores)]);
    let mut runs = sweep::planned_runs(dops.len(), args.runs, args.adaptive);
    let script = match &args.target {
        Some(url) => {
            let (options, settings) = (server_options(args, Arc::default()), &|target: &dyn Target| {
                settings::settings(args, workloads, data.scale, target)
            });
            let (script, counts) = Rehearsal { url, options, workloads, data, settings }.record()?;
            if let Some(rounds) = args.runs {
                let most = counts.values().map(|count| count.warm_ups + count.per_round * u64::from(rounds)).max();
                runs = format!("up to {} runs", most.unwrap_or(0));
            }
            let line = |(name, count): (&String, &RunCount)| {
                format!("-- {name}: runs to warm up and check: {}; in each round: {}", count.warm_ups, count.per_round)
            };
            format!("{script}\n\n{}", counts.iter().map(line).join("\n"))
        }
        None => builtin::dry_run(workloads, &dops)?,
    };
    let script = format!("{script}\n\n-- Each statement gets {runs}.");
    print(&match args.format {
        Format::Table => report::inert(&script),
        Format::Json => serde_json::json!({"dops": dops, "script": script}).to_string(),
    })?;
    Ok(Status::Done)
}

struct Rehearsal<'a> {
    url: &'a str,
    options: ServerOptions,
    workloads: &'a [Workload],
    data: DataOptions,
    settings: &'a dyn Fn(&dyn Target) -> Result<Settings>,
}

/// How often the server runs a statement.
#[derive(Clone, Copy)]
struct RunCount {
    warm_ups: u64,
    per_round: u64,
}

impl Rehearsal<'_> {
    /// Returns the script, and each statement's runs by its name.
    fn record(&self) -> Result<(String, BTreeMap<String, RunCount>)> {
        let transcript = Transcript::default();
        let (in_one_round, in_two_rounds) = (self.sweep(1, &transcript)?, self.sweep(2, &Transcript::default())?);
        let count = |(name, runs): (String, u64)| {
            let per_round = in_two_rounds[&name] - runs;
            (name, RunCount { warm_ups: runs.saturating_sub(per_round), per_round })
        };
        Ok((transcript.script(), in_one_round.into_iter().map(count).collect()))
    }

    fn sweep(&self, rounds: u32, transcript: &Transcript) -> Result<BTreeMap<String, u64>> {
        let listener = transcript.clone();
        let options = ServerOptions { warn: Arc::new(move |text| listener.remark(text)), ..self.options.clone() };
        let mut target =
            ServerTarget::new(Session::dry_run(self.url, options, transcript)?, self.workloads, self.data)?;
        PREFACE.into_iter().for_each(|line| transcript.remark(line));
        let settings = Settings { runs: Some(rounds), adaptive: false, budget: None, ..(self.settings)(&target)? };
        let swept = sweep::sweep(&mut target, self.workloads, &settings, &Narrator(transcript), &mut Discard, None);
        target.finish()?;
        if let Some(failure) = swept.failure {
            bail!(failure);
        }
        for runs in &swept.measurements.statements {
            if let Some(cause) = &runs.error {
                transcript.heading(&format!("{} is not run: {cause}", runs.name));
            }
        }
        Ok(target.session.times_run().clone())
    }
}

/// A host whose clock stands still, and whose user is the transcript.
struct Narrator<'a>(&'a Transcript);

impl Host for Narrator<'_> {
    fn now(&self) -> f64 {
        0.0
    }

    fn calibrate(&self) -> Option<f64> {
        None
    }

    fn core_time(&self) -> Option<CoreTime> {
        None
    }

    fn is_interrupted(&self) -> bool {
        false
    }

    fn loading(&self, _: &str, _: usize, _: usize) {}

    fn measuring(&self, run: &NextRun) {
        self.0.heading(run.statement);
    }

    fn warn(&self, text: &str) {
        self.0.remark(text);
    }
}
