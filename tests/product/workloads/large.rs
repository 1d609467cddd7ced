//! Loads that are large enough to meet the memory limit, or to be interrupted.

use crate::support::pxtune;

#[test]
fn generated_rows_that_cannot_fit_point_to_the_rows_line() {
    for rows in ["2000000000", "900000"] {
        let script = format!("CREATE TABLE t (id INT PRIMARY KEY, a INT);\n-- load: t generate {rows}");
        let output = pxtune().args(["sql", "--memory-limit", "16MiB"]).write_stdin(script).output().unwrap();
        let error = String::from_utf8(output.stderr).unwrap();
        assert!(error.contains("memory limit") && error.contains(&format!("`-- rows: t {rows}`")), "{error}");
    }
}

#[cfg(target_os = "linux")]
mod on_linux {
    use std::io::{BufRead, BufReader, BufWriter, Read, Write};
    use std::path::Path;
    use std::process::{Child, Command, Stdio};

    use rustix::process::{Pid, Signal, kill_process};

    const MIB: u64 = 1 << 20;

    fn write_csv(path: &Path, bytes: u64) -> u64 {
        let mut file = BufWriter::new(std::fs::File::create(path).unwrap());
        let rows = bytes / 100;
        for row in 0..rows {
            writeln!(file, "{row:08},{:06}.25,2024-02-01,\"note, {row:060}\",open", row % 999_983).unwrap();
        }
        rows
    }

    /// `pxtune sql`, once it is at the load line.
    fn start(folder: &Path, table: &str, source: &str, flags: &[&str]) -> (Child, impl BufRead + use<>) {
        let script = format!("CREATE TABLE {table};\n-- load: t {source}\nSELECT COUNT(*) FROM t");
        let mut command = Command::new(env!("CARGO_BIN_EXE_pxtune"));
        command.args(["sql", "--format", "json", "-e", &script]).args(flags).current_dir(folder);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut replies = BufReader::new(child.stdout.take().unwrap());
        replies.read_line(&mut String::new()).unwrap();
        (child, replies)
    }

    fn peak_bytes(child: &Child) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? << 10)
    }

    const TABLE: &str = "t (id INT PRIMARY KEY, amount DECIMAL(10,2), day DATE, note VARCHAR(80), status CHAR(4))";

    #[test]
    #[ignore = "writes 300 MB"]
    fn a_large_csv_stays_near_the_memory_limit_or_ends_with_its_error() {
        let folder = tempfile::tempdir().unwrap();
        let rows = write_csv(&folder.path().join("t.csv"), 300_000_000);
        for (limit, fits) in [(100, false), (420, true)] {
            let (mut child, mut replies) =
                start(folder.path(), TABLE, "t.csv", &["--memory-limit", &format!("{limit}MiB")]);
            let mut peak = 0;
            while let Some(so_far) = peak_bytes(&child) {
                peak = so_far;
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
            let mut said = String::new();
            replies.read_to_string(&mut said).unwrap();
            child.stderr.take().unwrap().read_to_string(&mut said).unwrap();
            assert_eq!(child.wait().unwrap().success(), fits, "{said}");
            assert!(said.contains(&if fits { rows.to_string() } else { "memory limit".into() }), "{said}");
            assert!((1..=limit * MIB * 5 / 4 + 150 * MIB).contains(&peak), "{} MiB under {limit}", peak / MIB);
        }
    }

    /// The memory that it reached shows how far it got, which unlike a time does not depend on the machine's load.
    #[test]
    fn ctrl_c_does_not_wait_for_the_text_that_tpch_draws_from() {
        let (mut child, _replies) = start(Path::new("."), "t (n_nationkey INT)", "tpch", &[]);
        let at_signal = peak_bytes(&child).unwrap();
        kill_process(Pid::from_child(&child), Signal::INT).unwrap();
        let mut peak = at_signal;
        while let Some(so_far) = peak_bytes(&child) {
            peak = so_far;
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert!(peak - at_signal < 200 * MIB, "it wrote another {} MiB", (peak - at_signal) / MIB);
    }
}
