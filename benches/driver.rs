//! pxtune's side of benches/duckdb_duel.py: answers one JSON request a line, so that the script can interleave runs.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result};
use pxtune::Database;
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
            let trial = database.as_ref().context("nothing is loaded")?.run(&sql, dop)?;
            let checked = check.map(|check| trial.after.run(&check, 1)).transpose()?.map(|checked| checked.rows);
            json!({"seconds": trial.elapsed.as_secs_f64(), "rows": trial.rows, "checked": checked})
        }
        Request::Spin { threads } => json!(time_on(threads, |_| spin(100_000_000 / threads as u64))),
        Request::Sum { bytes, threads } => {
            let words = vec![1u64; bytes / 8];
            let parts: Vec<_> = words.chunks(words.len().div_ceil(threads)).collect();
            json!(time_on(threads, |thread| parts[thread].iter().sum()))
        }
    })
}

/// Several chains at once keep the core's units as busy as real work does.
fn spin(rounds: u64) -> u64 {
    let step = |state: [u64; 4], round: u64| state.map(|word| (word ^ round).rotate_left(17).wrapping_mul(0x9E37_79B9));
    (0..rounds).fold(black_box([1, 2, 3, 4]), step).into_iter().fold(0, u64::wrapping_add)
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
