//! What benchmark tools save. hyperfine's JSON is read; other tools' summaries are refused by name.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde::Deserialize;

use super::{MAX_BYTES, columns};

/// A tool, words that only its summary has, and the figures from it that make a table.
const SUMMARIES: [(&str, &str, &str); 7] = [
    ("pgbench", "\nnumber of clients: ", "clients,tps"),
    ("sysbench", "\nNumber of threads: ", "clients,tps"),
    ("mysqlslap", "Number of clients running queries: ", "clients,seconds"),
    ("HammerDB", "TEST RESULT : System achieved", "users,tpm"),
    ("wrk", "\nRequests/sec: ", "connections,rps"),
    ("ApacheBench", "\nConcurrency Level: ", "clients,rps"),
    ("hyperfine", "Time (mean ± σ)", "dop,seconds, or use its --export-json"),
];

#[derive(Deserialize)]
struct Export {
    results: Vec<Benchmark>,
}

/// The runs of one command with one set of parameters.
#[derive(Deserialize)]
struct Benchmark {
    command: String,
    times: Vec<f64>,
    /// Null for a run that a signal ended.
    #[serde(default)]
    exit_codes: Vec<Option<i32>>,
    #[serde(default)]
    parameters: BTreeMap<String, String>,
}

/// The text itself, unless it is a tool's.
pub fn as_table(source: &str, text: String) -> Result<String> {
    let start = text.trim_start();
    let is_json =
        start.starts_with('{') || start.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', '[']));
    if is_json || text.contains("\"results\":") {
        // A paste may have a code fence or a remark around the object.
        let object = &text[text.find('{').unwrap_or(0)..];
        let export = Export::deserialize(&mut serde_json::Deserializer::from_str(object)).with_context(|| {
            format!(
                "{source} is JSON, and not that of hyperfine --export-json; save the timings as a table such as \
                 dop,seconds, or give a sweep's run.json to pxtune report"
            )
        })?;
        return hyperfine_table(&export).with_context(|| source.to_owned());
    }
    if let Some((tool, _, table)) =
        SUMMARIES.iter().find(|(_, words, _)| text.contains(words) || text.starts_with(words.trim_start()))
    {
        bail!(
            "{source} is the summary that {tool} prints, not a table; make one with a row for each run and the columns {table}"
        );
    }
    Ok(text)
}

/// A row for each run. The other parameters and the command are its labels.
fn hyperfine_table(export: &Export) -> Result<String> {
    /// More than any scan has.
    const MOST_PARAMETERS: usize = 20;
    const LONGEST_LABEL: usize = 200;
    let results = &export.results;
    let names = results.iter().flat_map(|result| result.parameters.keys()).unique().collect_vec();
    ensure!(
        !names.is_empty(),
        "hyperfine's results have no parameter; give it the DOPs with --parameter-list dop 1,2,4"
    );
    ensure!(names.len() <= MOST_PARAMETERS, "the results have more than {MOST_PARAMETERS} parameters, the limit");
    let header = match names[..] {
        // With nothing else to be, the one parameter is the DOP.
        [only] if !columns::is_axis(only) => vec!["dop"],
        _ => names.iter().map(|name| name.as_str()).collect(),
    };
    let mut table = csv::Writer::from_writer(Vec::new());
    table.write_record(header.into_iter().chain(["benchmark", "seconds"]))?;

    // With --ignore-failure, a command may end with the same code in every run that works.
    let codes_tell = results.iter().any(|result| result.exit_codes.contains(&Some(0)));
    // Each set of parameters lists the commands in the same order. A command is known by its first form.
    let mut commands: Vec<&str> = Vec::new();
    let mut listed = HashMap::<_, usize>::new();
    for result in results {
        let position = *listed.entry(&result.parameters).and_modify(|last| *last += 1).or_default();
        if position == commands.len() {
            commands.push(&result.command);
        }
        let values = names.iter().map(|name| result.parameters.get(*name).map_or("", String::as_str));
        let labels = values
            .chain([commands[position]])
            .map(|label| label[..label.floor_char_boundary(LONGEST_LABEL)].replace([',', '\n'], " "));
        let labels = labels.collect_vec();
        for (run, seconds) in result.times.iter().enumerate() {
            let has_failed = codes_tell && result.exit_codes.get(run).is_some_and(|code| *code != Some(0));
            let time = if has_failed { "failed".into() } else { seconds.to_string() };
            table.write_record(labels.iter().chain([&time]))?;
            ensure!(
                table.get_ref().len() as u64 <= MAX_BYTES,
                "as a table, the results are over {} MiB, the limit",
                MAX_BYTES >> 20
            );
        }
    }
    Ok(String::from_utf8(table.into_inner()?)?)
}
