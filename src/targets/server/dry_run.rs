//! What a sweep would send, worked out without a connection.

use itertools::Itertools;

use super::address::Address;
use super::engine::{Request, terminated};
use super::flavor::Flavor;
use super::link::SERVER_GRACE;
use super::scratch::Scratch;
use super::script::{Action, Script, Subject};
use super::{ServerOptions, oceanbase, postgresql};
use crate::targets::Degree;
use crate::workload::Workload;

/// What a sweep of these DOPs would send, for `--dry-run`.
pub fn dry_run(url: &str, options: &ServerOptions, workloads: &[Workload], dops: &[u32]) -> anyhow::Result<String> {
    let address = Address::parse(url, |name| std::env::var(name).ok())?;
    let flavor = address.flavor;
    let mut lines = vec![
        comment(&format!("Dry run for {} at {address}: nothing was sent.", flavor.name())),
        comment("A real run also reads plans and the catalog, by which it may refuse more statements."),
        comment("Without --cores or --dop, it takes its DOPs from the server's cores."),
    ];
    if flavor == Flavor::PostgreSql {
        lines.push(comment("It repeats each parallel checked run under EXPLAIN ANALYZE, to count the workers."));
        lines.push(comment("Every statement runs in a transaction, which first repeats the SET LOCAL lines so far."));
        lines.push(comment("On a server that is replicated, the scratch tables are made UNLOGGED."));
    }
    // The serial run gives the result that the others are checked against.
    let dops = &[1].iter().chain(dops).copied().dedup().collect_vec();
    for workload in workloads {
        let script = Script::new(workload, flavor, options)?;
        let scratch = script.needs_scratch.then(Scratch::new);
        lines.extend([String::new(), comment(&format!("Workload {}", workload.name))]);
        lines.extend(script.warnings.iter().map(|warning| comment(warning)));
        lines.extend(flavor.session().iter().map(|sql| terminated(sql)));
        if let Some(Scratch { name }) = &scratch {
            lines.extend(
                [flavor.create_scratch(name)].iter().chain(&flavor.enter_scratch(name)).map(|sql| terminated(sql)),
            );
        }
        lines.extend(script.actions.iter().map(|action| match action {
            Action::Send { sql, .. } => terminated(sql),
            Action::Load(load) => comment(&format!("Rows are loaded into {}.", load.table)),
        }));
        lines.extend(scratch.iter().map(|_| comment(&format!("For each table: {}", flavor.analyze("...")))));
        for (measured, subject) in &script.subjects {
            lines.push(String::new());
            match subject {
                Ok(subject) => lines.extend(runs(subject, flavor, options, dops)?),
                Err(cause) => lines.push(comment(&format!("{} is not run: {cause}", measured.name))),
            }
        }
        if let Some(Scratch { name }) = &scratch {
            lines.push(String::new());
            lines.extend(flavor.drop_scratch(name).iter().map(|sql| terminated(sql)));
        }
    }
    Ok(lines.join("\n"))
}

fn runs(subject: &Subject, flavor: Flavor, options: &ServerOptions, dops: &[u32]) -> anyhow::Result<Vec<String>> {
    let heading = format!(
        "{}: at each of the DOPs {}, a checked run and then one run a round",
        subject.name,
        dops.iter().join(", ")
    );
    let mut lines: Vec<_> = [heading].into_iter().chain(subject.traces()).map(|text| comment(&text)).collect();
    let limit = options.timeout.map(|limit| flavor.statement_limit(Some(limit.saturating_add(SERVER_GRACE))));
    for &dop in dops {
        let Request { settings, text } = match flavor {
            Flavor::OceanBase => oceanbase::request(subject, &Degree::uniform(dop))?,
            Flavor::PostgreSql => postgresql::request(subject, dop - 1, false),
        };
        let begin = flavor.begin(subject.is_read_only).to_owned();
        let statements = [begin].into_iter().chain(settings).chain(limit.clone()).chain([text, "ROLLBACK".into()]);
        lines.extend(statements.map(|sql| terminated(&sql)));
    }
    Ok(lines)
}

/// A line break in a name must not end the comment.
fn comment(text: &str) -> String {
    format!("-- {}", text.replace(['\n', '\r'], " "))
}
