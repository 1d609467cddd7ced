//! The regression gate: the instructions that each standard statement takes, against a committed baseline.
//!
//! `cargo bench --bench instructions` checks them, and `-- --accept` saves them as the new baseline. The bench runs
//! itself under Callgrind and counts the whole process, since counting from one function would miss the workers.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use pxtune::Database;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SCALE: f64 = 0.03;
const DOPS: [u32; 2] = [1, 4];
/// Parallel runs differ by a few percent, as threads interleave differently. A count may not fall further either, or
/// the baseline would hide the next loss.
const ALLOWED_CHANGE: f64 = 0.07;
const BASELINE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/instructions.json");
const UNDER_CALLGRIND: &str = "--under-callgrind";

type Counts = BTreeMap<String, u64>;

fn main() -> Result<ExitCode> {
    let has_flag = |flag: &str| std::env::args().any(|argument| argument == flag);
    if has_flag(UNDER_CALLGRIND) {
        run_statements()?;
    } else if has_flag("--accept") {
        std::fs::write(BASELINE, serde_json::to_string_pretty(&count()?)? + "\n")?;
    } else if !within(&serde_json::from_str(&std::fs::read_to_string(BASELINE)?)?, &count()?) {
        eprintln!("if the change is meant, run: cargo bench --bench instructions -- --accept");
        return Ok(ExitCode::FAILURE);
    }
    Ok(ExitCode::SUCCESS)
}

/// Prints each case's name, and runs it between two boundaries.
fn run_statements() -> Result<()> {
    let database = Database::load("standard", SCALE)?;
    for (name, statement) in database.statements() {
        for dop in DOPS {
            println!("{name} at DOP {dop}");
            // The first run starts the threads and gathers the statistics.
            database.run(statement, dop)?;
            count_boundary();
            let trial = database.run(statement, dop)?;
            count_boundary();
            drop(trial);
        }
    }
    Ok(())
}

/// Callgrind writes out its counts, and starts them anew, whenever this is called.
#[inline(never)]
fn count_boundary() {
    std::hint::black_box(BASELINE);
}

fn count() -> Result<Counts> {
    let folder = tempfile::tempdir()?;
    let output = Command::new("valgrind")
        .args(["--tool=callgrind", "--quiet", "--dump-before=*count_boundary*", "--callgrind-out-file=counts"])
        .arg(std::env::current_exe()?)
        .arg(UNDER_CALLGRIND)
        .current_dir(&folder)
        .output()
        .context("cannot run valgrind; install it")?;
    ensure!(output.status.success(), "the counted run failed: {}", String::from_utf8_lossy(&output.stderr));
    let names = String::from_utf8(output.stdout)?;
    let dump = |case: usize| folder.path().join(format!("counts.{}", 2 * case + 2));
    names.lines().enumerate().map(|(case, name)| Ok((name.to_owned(), total(&dump(case))?))).collect()
}

fn total(dump: &Path) -> Result<u64> {
    let text = std::fs::read_to_string(dump).with_context(|| format!("Callgrind wrote no {}", dump.display()))?;
    Ok(text.lines().find_map(|line| line.strip_prefix("totals: ")).context("a dump has no totals")?.trim().parse()?)
}

fn within(baseline: &Counts, counts: &Counts) -> bool {
    let mut passed = baseline.keys().eq(counts.keys());
    if !passed {
        println!("the baseline lists other statements than the standard set");
    }
    for (name, count) in counts {
        let growth = baseline.get(name).map_or(f64::INFINITY, |before| *count as f64 / *before as f64 - 1.0);
        let verdict = match growth {
            _ if growth > ALLOWED_CHANGE => "SLOWER",
            _ if growth < -ALLOWED_CHANGE => "FASTER",
            _ => "ok",
        };
        println!("{name:<28} {count:>12} {:>+7.1}%  {verdict}", 100.0 * growth);
        passed &= growth.abs() <= ALLOWED_CHANGE;
    }
    passed
}
