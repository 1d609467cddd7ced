//! Runs the same generated statements on the built-in engine and on a real OceanBase engine, and compares.
//!
//! `PXTUNE_SEED` picks other statements than the usual ones, and `PXTUNE_SEEDS` says how many seeds to run from it on.

mod expression;
mod forms;
mod statement;

use itertools::Itertools;
use mysql::prelude::Queryable;

use crate::servers::private::{Engine, Server};
use crate::support::{pxtune, rows_of};
use expression::Generator;
use statement::TARGETS;

const ROUNDS: usize = 100;
const QUERIES_A_ROUND: usize = 16;
const WRITES_A_ROUND: usize = 6;

/// A statement's rows, or its error.
type Answer = Result<Vec<String>, String>;

struct HintedStatement {
    /// With `{hint}` where the built-in engine gets `hint`. The server runs it serially.
    sql: String,
    hint: String,
}

fn steps(seed: u64) -> Vec<HintedStatement> {
    let mut generator = Generator::new(seed);
    let mut statements = generator.tables();
    for round in 0..ROUNDS {
        statements.push("BEGIN".into());
        for _ in 0..WRITES_A_ROUND {
            let write = generator.write();
            let written = TARGETS.into_iter().filter(|table| write.contains(table)).collect_vec();
            statements.push(write);
            statements.extend(written.iter().map(|table| format!("SELECT * FROM {table}")));
        }
        statements.extend((0..QUERIES_A_ROUND).map(|_| generator.query()));
        statements.push(if round + 1 < ROUNDS { "ROLLBACK" } else { "COMMIT" }.into());
    }
    statements.extend(TARGETS.map(|table| format!("SELECT * FROM {table}")));
    let step = |sql| {
        let (dop, dml) = (generator.pick(&[1, 2, 3, 7]), generator.pick(&["", "ENABLE_PARALLEL_DML"]));
        HintedStatement { sql, hint: format!("/*+ PARALLEL({dop}) {dml} */") }
    };
    statements.into_iter().map(step).collect()
}

fn on_builtin(steps: &[HintedStatement]) -> Vec<Answer> {
    let script = steps.iter().map(|step| step.sql.replace("{hint}", &step.hint)).join(";\n");
    let output = pxtune().args(["sql", "--format", "json", "--force", "-"]).write_stdin(script).output().unwrap();
    let outcome = |line: &str| {
        let reply: serde_json::Value = serde_json::from_str(line).unwrap();
        match reply.get("error") {
            Some(error) => Err(error.to_string()),
            None => Ok(reply.get("rows").map_or(Vec::new(), |_| rows_of(&reply))),
        }
    };
    String::from_utf8(output.stdout).unwrap().lines().map(outcome).collect()
}

fn on_server(server: &Server, steps: &[HintedStatement], seed: u64) -> Vec<Answer> {
    let mut connection = server.mysql();
    let database = format!("differential_{seed}");
    connection.query_drop(format!("CREATE DATABASE {database}")).unwrap();
    connection.select_db(&database).unwrap();
    connection.query_drop("SET NAMES utf8mb4 COLLATE utf8mb4_bin").unwrap();
    connection.query_drop("SET time_zone = '+00:00'").unwrap();
    let print = |row: mysql::Row| {
        row.unwrap()
            .into_iter()
            .map(|value| mysql::from_value::<Option<String>>(value).unwrap_or("NULL".into()))
            // The built-in engine has no negative zero, which equals zero anyway.
            .map(|value| if value == "-0" { "0".into() } else { value })
            .join("|")
    };
    let run = |step: &HintedStatement| {
        connection.query_map(step.sql.replace("{hint}", ""), print).map_err(|error| error.to_string())
    };
    steps.iter().map(run).collect()
}

/// Rows count in order only where the statement ends in ORDER BY. The only errors expected are duplicate keys.
fn agree(sql: &str, ours: &Answer, theirs: &Answer) -> bool {
    let is_ordered = sql.rsplit_once("ORDER BY").is_some_and(|(_, keys)| !keys.contains(')'));
    match (ours, theirs) {
        (Ok(ours), Ok(theirs)) if is_ordered => ours == theirs,
        (Ok(ours), Ok(theirs)) => ours.iter().sorted().eq(theirs.iter().sorted()),
        (Err(ours), Err(theirs)) => [ours, theirs].iter().all(|error| error.to_lowercase().contains("duplicate")),
        _ => false,
    }
}

fn describe(step: &HintedStatement, ours: &Answer, theirs: &Answer) -> String {
    let beyond = |outcome: &Answer, other: &Answer| match (outcome, other) {
        (Ok(rows), Ok(others)) => format!(
            "{} rows, with {:?}",
            rows.len(),
            rows.iter().filter(|row| !others.contains(row)).take(3).collect_vec()
        ),
        (Ok(rows), Err(_)) => format!("{} rows", rows.len()),
        (Err(error), _) => error.clone(),
    };
    let sql = step.sql.replace("{hint}", &step.hint);
    format!("{sql}\n  pxtune:    {}\n  OceanBase: {}\n", beyond(ours, theirs), beyond(theirs, ours))
}

/// The differences, described.
fn compare(server: &Server, seed: u64) -> Vec<String> {
    let steps = steps(seed);
    let (ours, theirs) = std::thread::scope(|scope| {
        let theirs = scope.spawn(|| on_server(server, &steps, seed));
        (on_builtin(&steps), theirs.join().unwrap())
    });
    assert_eq!(ours.len(), steps.len(), "one reply for each statement");

    let (mut differences, mut tables_differ) = (Vec::new(), false);
    for (position, step) in steps.iter().enumerate() {
        tables_differ &= step.sql != "BEGIN";
        if !tables_differ && !agree(&step.sql, &ours[position], &theirs[position]) {
            // A table's check fails because of the write before it, and so would the rest of its round.
            let cause = steps[..=position].iter().rfind(|step| step.sql.contains("{hint}")).unwrap_or(step);
            tables_differ = !cause.sql.starts_with(['S', 'W']);
            differences.push(describe(cause, &ours[position], &theirs[position]));
        }
    }
    let generated =
        steps.iter().zip(&theirs).filter(|(step, _)| step.sql.contains("{hint}")).map(|(_, outcome)| outcome);
    assert!(generated.clone().filter(|outcome| outcome.is_ok()).count() >= 2000);
    assert!(
        generated.flatten().filter(|rows| !rows.is_empty()).count() >= 1000,
        "too many empty results to prove much"
    );
    differences
}

#[test]
#[ignore = "needs seekdb"]
fn generated_statements_give_the_results_and_tables_that_oceanbase_gives() {
    let number = |name: &str| std::env::var(name).map_or(1, |value| value.parse::<u64>().expect(name));
    let (first, count) = (number("PXTUNE_SEED"), number("PXTUNE_SEEDS"));
    let (server, mut all) = (Server::shared(Engine::OceanBase), 0);
    for seed in first..first + count {
        let differences = compare(&server, seed);
        println!(
            "seed {seed}: {} differences\n{}",
            differences.len(),
            differences.iter().sorted_by_key(|it| it.len()).join("\n")
        );
        all += differences.len();
    }
    assert_eq!(all, 0, "differences");
}
