//! A sweep's settings, from its flags and what its target says of itself.

use anyhow::Result;
use itertools::Itertools;
use pxtune_advisor::model::WhatIf;
use pxtune_advisor::record::{Basis, CoresFrom};

use super::Args;
use crate::cli::{Usage, warn};
use crate::machine;
use crate::sweep::{self, Settings};
use crate::targets::Target;
use crate::workload::Workload;

pub fn dops(args: &Args, cores: &[u32]) -> Vec<u32> {
    let defaults = cores.iter().flat_map(|cores| sweep::default_dops(*cores)).filter(|_| args.dop.is_empty());
    defaults.chain(args.dop.iter().copied()).sorted().dedup().collect()
}

pub fn settings(args: &Args, workloads: &[Workload], scale: f64, target: &dyn Target) -> Result<Settings> {
    let runs_here = target.capabilities().can_be_pinned;
    let (cores, cores_from) = match (args.cores, target.cores()) {
        // A measurement can only be of the cores that the server has.
        (_, Some(reported)) if !runs_here => (reported, CoresFrom::Server),
        (Some(asked), _) => (asked, CoresFrom::Flag),
        (None, Some(usable)) => (usable, CoresFrom::Machine),
        (None, None) if args.dry_run => (machine::usable_cores(), CoresFrom::Machine),
        (None, None) => return Err(Usage("the server does not tell its cores; pass --cores".into()).into()),
    };
    let cores_asked = args.cores.filter(|asked| *asked != cores);
    if let Some(asked) = cores_asked {
        warn(&format!(
            "the server reports {cores} cores, so the advice is for those; --cores {asked} only adds DOPs to try"
        ));
    }
    let what_if = args.what_if.change(WhatIf::default())?;
    let has_production_rows = workloads.iter().any(|workload| !workload.production_rows.is_empty());
    let is_restated = !what_if.changes_nothing() || has_production_rows;
    if has_production_rows && !target.capabilities().records_work {
        warn("`-- rows:` is for the built-in engine; a server is measured at the size that it has");
    }
    let can_project = target.capabilities().records_work;
    Ok(Settings {
        cores,
        cores_from,
        cores_asked,
        basis: if can_project && is_restated {
            Basis::Projected
        } else if can_project {
            sweep::basis_on_this_machine(cores, args.clients).map_err(Usage)?
        } else {
            Basis::Measured
        },
        clients: args.clients,
        dops: dops(args, &[cores, cores_asked.unwrap_or(cores)]),
        dops_given: !args.dop.is_empty(),
        runs: args.runs,
        adaptive: args.adaptive,
        is_chain: args.chain,
        budget: args.budget,
        goal: args.goal.goal(),
        what_if,
        seed: args.seed,
        scale,
        io_latency: args.io_latency,
        server: args.target.as_deref().and_then(pxtune_servers::place),
        ..Settings::new(cores, Basis::Measured, Vec::new())
    })
}
