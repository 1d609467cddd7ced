//! Which statements a sweep measures.

use std::path::Path;

use itertools::Itertools;

use crate::workload::{Step, Workload};
use pxtune_sql as sql;

/// Keeps the statements named in `only`, or all if it is empty, and makes their names differ between workloads.
pub fn select(mut workloads: Vec<Workload>, only: &[String]) -> Result<Vec<Workload>, String> {
    let names = |workloads: &[Workload]| {
        workloads.iter().flat_map(Workload::measured).map(|measured| measured.name.clone()).collect_vec()
    };
    if let Some(empty) = workloads.iter().find(|workload| workload.measured().next().is_none()) {
        return Err(format!("{} has no statement to measure; put `-- name: NAME` above one", empty.name));
    }
    let repeated = names(&workloads).into_iter().duplicates().collect_vec();
    let stem =
        |workload: &Workload| Path::new(&workload.name).file_stem().map(|stem| stem.to_string_lossy().into_owned());
    let stems_differ = workloads.iter().map(stem).all_unique();

    let mut known = Vec::new();
    let mut unused = only.iter().collect_vec();
    for workload in &mut workloads {
        let prefix = stem(workload).filter(|_| stems_differ).unwrap_or_else(|| workload.name.clone());
        workload.steps.retain_mut(|step| {
            let Step::Measure(measured) = step else { return true };
            let full_name = format!("{prefix}/{}", measured.name);
            let spellings = [measured.name.to_lowercase(), full_name.to_lowercase()];
            let names_it = |wanted: &String| spellings.contains(&wanted.trim().to_lowercase());
            unused.retain(|wanted| !names_it(wanted));
            if repeated.contains(&measured.name) {
                measured.name = full_name;
            }
            known.push(measured.name.clone());
            only.is_empty() || only.iter().any(names_it)
        });
    }
    if let Some(unknown) = unused.first() {
        let suggestion = sql::suggestion(unknown, known.iter().map(String::as_str));
        let help = if suggestion.is_empty() { format!("; there are {}", known.join(", ")) } else { suggestion };
        return Err(format!("--only: no statement is named '{unknown}'{help}"));
    }
    workloads.retain(|workload| workload.measured().next().is_some());
    Ok(workloads)
}
