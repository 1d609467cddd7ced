//! pxtune's side of benches/duckdb_duel.py and engine_check.py: answers one JSON request a line, so that the script can interleave runs.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result};
use pxtune::Database;
use pxtune_engine::yardstick::{spin, sum};
use serde::Deserialize;
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Load {
        workload: String,
        scale: f64,
    },
    /// `check` is a query to run on what the statement leaves.
    Run {
        sql: String,
        dop: u32,
        check: Option<String>,
    },
    /// Makes a statement's changes part of the database.
    Apply {
        sql: String,
    },
    /// A loop that touches no memory, shared among threads.
    Spin {
        threads: usize,
    },
    /// A plain sum over this many bytes, shared among threads.
    Sum {
        bytes: usize,
        threads: usize,
    },
}

fn main() -> Result<()> {
    // `cargo bench` runs every bench, and this one has nothing to do without the script.
    if !std::env::args().any(|argument| argument == "--serve") {
        return Ok(());
    }
    let mut database = None;
    for line in std::io::stdin().lines() {
        println!("{}", answer(serde_json::from_str(&line?)?, &mut database)?);
    }
    Ok(())
}

fn answer(request: Request, database: &mut Option<Database>) -> Result<Value> {
    Ok(match request {
        Request::Load { workload, scale } => json!(database.insert(Database::load(&workload, scale)?).statements()),
        Request::Run { sql, dop, check } => {
            let cpu_before = cpu_seconds();
            let trial = database.as_ref().context("nothing is loaded")?.run(&sql, dop)?;
            let cpu = cpu_seconds() - cpu_before;
            let checked = check.map(|check| trial.after.run(&check, 1)).transpose()?.map(|checked| checked.rows);
            json!({"seconds": trial.elapsed.as_secs_f64(), "cpu": cpu, "rows": trial.rows, "checked": checked})
        }
        Request::Apply { sql } => {
            let trial = database.as_ref().context("nothing is loaded")?.run(&sql, 1)?;
            *database = Some(trial.after);
            json!(trial.rows)
        }
        Request::Spin { threads } => json!(time_on(threads, |_| spin(100_000_000 / threads as u64))),
        Request::Sum { bytes, threads } => {
            let words = vec![1u64; bytes / 8];
            let parts: Vec<_> = words.chunks(words.len().div_ceil(threads)).collect();
            json!(time_on(threads, |thread| sum(parts[thread])))
        }
    })
}

/// Of all the process's threads.
fn cpu_seconds() -> f64 {
    let time = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

fn time_on(threads: usize, work: impl Fn(usize) -> u64 + Sync) -> f64 {
    let (began, work) = (Instant::now(), &work);
    std::thread::scope(|scope| {
        for thread in 0..threads {
            scope.spawn(move || black_box(work(thread)));
        }
    });
    began.elapsed().as_secs_f64()
}
