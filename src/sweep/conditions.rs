//! What a sweep's measurements depend on, and whether an earlier sweep's can be added to.

use itertools::Itertools;
use pxtune_advisor::job::Chain;
use pxtune_advisor::measurements::{Conditions, FORMAT};
use pxtune_advisor::record::TargetInfo;
use sha2::{Digest, Sha256};

use super::Settings;
use crate::targets::Target;
use crate::workload::{Data, Load, Step, Workload};

pub fn conditions(target: &dyn Target, workloads: &[Workload], settings: &Settings) -> Conditions {
    let capabilities = target.capabilities();
    let steps = || workloads.iter().flat_map(|workload| &workload.steps);
    let is_tpch = |step: &Step| matches!(step, Step::Load(Load { data: Data::Tpch, .. }));
    let io_latency = settings.io_latency.or(workloads.iter().filter_map(|workload| workload.io_latency).max());
    Conditions {
        format: FORMAT,
        started: settings.started.clone(),
        workload: workloads.iter().map(|workload| &workload.name).join(", "),
        workload_hash: Sha256::digest(
            steps()
                .map(identity)
                .chain(
                    workloads
                        .iter()
                        .flat_map(|workload| &workload.production_rows)
                        .map(|given| format!("{} {}", given.table, given.rows)),
                )
                .join("\0"),
        )
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .join(""),
        server: settings.server.clone(),
        scale: steps().any(is_tpch).then_some(settings.scale),
        seed: settings.seed,
        cores: settings.cores,
        cores_from: settings.cores_from,
        cores_asked: settings.cores_asked,
        basis: settings.basis,
        clients: settings.clients,
        dops: settings.dops.clone(),
        chain: settings.is_chain.then(|| Chain { steps_left_out: steps().filter(|step| is_left_out(step)).count() }),
        io_latency_seconds: io_latency.filter(|_| capabilities.records_work).unwrap_or_default().as_secs_f64(),
        what_if: settings.what_if.clone(),
        machine: settings.machine.clone(),
        capabilities,
        target: target.info(),
        debug_build: cfg!(debug_assertions),
    }
}

fn is_left_out(step: &Step) -> bool {
    matches!(step, Step::Measure(statement) if statement.is_left_out)
}

/// What a step does, whichever line it stands on and whichever folder the sweep is started in.
fn identity(step: &Step) -> String {
    match step {
        Step::SetUp(source) => source.text.clone(),
        Step::Measure(statement) if statement.is_left_out => statement.source.text.clone(),
        Step::Measure(statement) => {
            format!("{}: {} {:?} {:?}", statement.name, statement.source.text, statement.bind, statement.today)
        }
        Step::Load(Load { table, data: Data::File { path, .. }, .. }) => {
            let version = path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok();
            format!("{table} {:?} {version:?}", path.file_name())
        }
        Step::Load(Load { table, data, .. }) => format!("{table} {data:?}"),
    }
}

fn differing<T: ToString>(name: &str, both: [Option<T>; 2]) -> Option<String> {
    let [saved, now] = both.map(|value| value.map_or("none".into(), |value| value.to_string()));
    (saved != now).then(|| format!("{name} was {saved} and is now {now}"))
}

fn refusal(differences: impl IntoIterator<Item = Option<String>>) -> Result<(), String> {
    let named = differences.into_iter().flatten().join("; ");
    if named.is_empty() {
        return Ok(());
    }
    Err(format!(
        "cannot resume, since the runs could not be compared: {named}. Give another --out, or leave out --resume"
    ))
}

/// Names everything that differs, but for the server's settings, which are known only once it is prepared.
pub fn check_resumable(saved: &Conditions, now: &Conditions) -> Result<(), String> {
    let both = [saved, now];
    if !saved.capabilities.plans && !now.capabilities.plans {
        check_same_settings(&saved.target, &now.target)?;
    }
    let workload = if now.capabilities.plans {
        "the workload's statements or data have changed, or --only picks others"
    } else {
        "the command has changed"
    };
    refusal([
        (saved.workload_hash != now.workload_hash).then(|| workload.to_owned()),
        differing("the engine", both.map(|one| Some(one.target.engine))),
        differing("its version", both.map(|one| Some(&one.target.version))),
        differing("the server", both.map(|one| one.server.as_ref())),
        differing("--cores", both.map(|one| Some(one.cores))),
        differing("the usable cores", both.map(|one| one.capabilities.can_be_pinned.then(|| one.cores_run_on()))),
        differing("--dop", both.map(|one| Some(one.dops.iter().join(",")))),
        differing("--scale", both.map(|one| one.scale)),
        differing("--grow", both.map(|one| one.what_if.grow)),
        differing("--like", both.map(|one| one.what_if.like.as_ref().map(|like| &like.name))),
        differing("--chain", both.map(|one| Some(if one.chain.is_some() { "on" } else { "off" }))),
        differing("--seed", both.map(|one| Some(one.seed))),
        differing("--clients", both.map(|one| Some(one.clients))),
        differing("--io-latency", both.map(|one| Some(format!("{} ms", one.io_latency_seconds * 1e3)))),
    ])
}

pub fn check_same_settings(saved: &TargetInfo, now: &TargetInfo) -> Result<(), String> {
    let names = saved.settings.keys().merge(now.settings.keys()).dedup();
    refusal(names.map(|name| differing(name, [saved, now].map(|info| info.settings.get(name)))))
}
