//! Which statements a sweep measures.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use crate::workload::{Step, Workload};
use pxtune_advisor::job::{FilledBy, Form, StepFacts};
use pxtune_sql::{self as sql, Kind, Quoting};

/// Keeps the statements named in `only`, or all if it is empty, and makes their names differ between workloads. In a
/// chain the others stay, to run in their places.
pub fn select(mut workloads: Vec<Workload>, only: &[String], is_chain: bool) -> Result<Vec<Workload>, String> {
    if is_chain && workloads.len() > 1 {
        return Err(
            "--chain takes one workload, which is one job; sweep each, and give their runs to `schedule`".into()
        );
    }
    workloads.iter_mut().for_each(|workload| describe_steps(workload, is_chain));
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
            measured.is_left_out = !only.is_empty() && !only.iter().any(names_it);
            is_chain || !measured.is_left_out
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

fn describe_steps(workload: &mut Workload, is_chain: bool) {
    let quoting = workload.quoting;
    // By table, the latest named step that fills it.
    let mut fillers: HashMap<String, String> = HashMap::new();
    for step in &mut workload.steps {
        let Step::Measure(statement) = step else { continue };
        let text = &statement.source.text;
        let form = match statement.kind {
            Kind::CreateIndex => Form::Index,
            Kind::Truncate => Form::Truncate,
            _ => Form::Rows,
        };
        let filled_by = |table: String| Some(FilledBy { step: fillers.get(&table)?.clone(), table });
        statement.step = StepFacts {
            form,
            written_dop: (quoting == Quoting::MySql).then(|| sql::step::written_dop(text, quoting)),
            filled_by: sql::step::names(text, quoting).into_iter().find_map(filled_by).filter(|_| !is_chain),
        };
        fillers
            .extend(sql::step::filled_tables(text, quoting).into_iter().map(|table| (table, statement.name.clone())));
    }
}
