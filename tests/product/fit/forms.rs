//! The tables that people have.

use serde_json::{Value, json};

use super::{fit, fit_with, has_finding, refusal, samples};
use crate::support::pxtune;

/// A file of timings/.
pub fn file(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/product/fit/timings/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn warnings(timings: &str) -> String {
    let output = pxtune().args(["fit", "-"]).write_stdin(timings).assert().success();
    String::from_utf8(output.get_output().stderr.clone()).unwrap()
}

#[test]
fn tables_from_reports_and_tools_give_their_advice() {
    for (name, points, dop) in [
        ("threads-qps-latency.md", 5, 64),
        ("dop-with-note.md", 5, 8),
        ("hyperfine-scan.json", 4, 4),
        ("chinese-header.md", 4, 8),
        ("per-gather-from-zero.csv", 4, 5),
        ("dop-in-columns.md", 4, 4),
    ] {
        let result = fit(&file(name));
        assert_eq!(
            (result["points"].as_array().unwrap().len(), &result["advice"]["dop"]),
            (points, &json!(dop)),
            "{name}"
        );
    }
}

#[test]
fn notes_languages_and_layouts_give_the_same_samples() {
    for timings in [
        "dop,seconds\n1 (baseline),90 (cold)\n**4**,**1.5**\n",
        "dop,time\nserial (no hint),~90 s\nPARALLEL(4),1.5 ± 0.1 s\n",
        "threads,time\n1 thread,90 (s)\n4 threads*,1500 ms (60x)\n",
        "并行度,耗时（毫秒）\n1,90000\n4,1500\n",
        "线程数,执行时间\n串行,1分30秒\n4,1.5秒\n",
        "max_parallel_workers_per_gather,seconds\n0,90\n3,1.5\n",
        "workers,seconds\n0,90\n3,1.5\n",
        "|dop|seconds|\n|-|--:|\n|baseline (serial)|90|\n|4 - default|1.5|\n",
        "query,No parallel,Parallel 4\nload,90,1.5\n",
        ",DOP=1,DOP=4\nCPU (s),89,5\nElapsed (s),90,1.5\n",
        "query,serial,DOP 4\nload,90,1.5\n",
        "1 thread (ms),4 threads (ms),speedup at 4 threads\n90000,1500,60\n",
        "Nightly\nthreads,1,4\ntime (min),1.5,0.025\nspeedup,1,60\n",
        "| | 0 workers | 3 workers |\n|---|---|---|\n| run 1 | 90 | 1.5 |\n| average | 90 | 1.5 |\n",
        "dop,seconds,worker 1,worker 2\n1,90,90,\n4,1.5,1.4,1.5\n",
    ] {
        assert_eq!(samples(&fit(timings)), "1=[90.0] 4=[1.5]", "{timings}");
    }
    assert!(refusal("dop,seconds\n0,90\n3,1.5\n").contains("--plus-leader"));
    assert_eq!(samples(&fit_with(&["--plus-leader"], "dop,seconds\n0,90\n3,1.5\n")), "1=[90.0] 4=[1.5]");
    for unclear in ["2x4", "4-8", "1k"] {
        assert!(refusal(&format!("dop,seconds\n1,90\n{unclear},1.5\n")).contains("standard input:3"), "{unclear}");
    }
}

#[test]
fn throughput_wins_over_a_time_that_is_not_the_jobs() {
    for header in [
        "threads,tps,p99 (ms)",
        "threads,TPS,avg RT(ms)",
        "workers,qps,avg time (ms)",
        "threads,req/s,mean (ms)",
        "threads,tps,qps",
        "线程数,吞吐量,平均延迟",
    ] {
        let result = fit(&format!("{header}\n1,100,10\n4,380,10.5\n16,900,17.8\n64,700,91\n"));
        assert_eq!((&result["measure"], &result["advice"]["dop"]), (&json!("throughput"), &json!(16)), "{header}");
    }
    assert_eq!(fit("threads,duration,rows/s\n1,60,100\n4,60,380\n")["advice"]["dop"], 4);
    let with_side_figure = "dop,seconds,hit rate\n1,60,99\n4,20,80\n";
    assert!(fit(with_side_figure)["measure"] == "seconds" && warnings(with_side_figure).contains("--column"));
}

#[test]
fn two_curves_are_never_averaged_in_silence() {
    let methods = file("two-methods.csv");
    let merged = methods
        .replace("bulk,4", ",4")
        .replace("bulk,16", ",16")
        .replace("row_by_row,4", ",4")
        .replace("row_by_row,16", ",16");
    let by_setting = methods.replace("method", "batch size").replace("bulk", "1000").replace("row_by_row", "1");
    let wide = "method,1 worker,4 workers,16 workers\nbulk,100,30,12\nrow_by_row,400,180,420\n";
    for (timings, only) in [(&*methods, "bulk"), (&merged, "bulk"), (&by_setting, "batch size=1000"), (wide, "bulk")] {
        assert!(refusal(timings).contains("--only"), "{timings}");
        assert_eq!(samples(&fit_with(&["--only", only], timings)), "1=[100.0] 4=[30.0] 16=[12.0]", "{timings}");
    }
    assert!(warnings("dop,seconds\n1,100\n4,30\ndop,seconds\n1,400\n4,180\n").contains("--only"));
    assert!(refusal("run,dop,seconds\nbefore,1,100\nbefore,4,60\nafter,1,20\nafter,4,6\n").contains("--only"));
    assert!(warnings("host,dop,seconds\na,1,100\na,4,30\nb,1,101\nb,4,31\n").contains("read as repeats"));
    assert_eq!(warnings("round,dop,seconds\n1,1,100\n1,4,30\n2,1,140\n2,4,41\n"), "");
}

#[test]
fn a_run_that_did_not_finish_is_slower_than_the_rest() {
    let timed_out = file("timed-out.csv");
    let spellings = [
        "timeout",
        "Timed out after 600 s",
        "> 10 min",
        "600+",
        "600 (killed)",
        "did not complete",
        "DNF",
        "OOM",
        "超时",
    ]
    .map(|cell| timed_out.replace("timeout", cell));
    let by_status = "dop,seconds,status\n1,95,ok\n2,51,ok\n4,33,ok\n16,0.2,failed\n".to_owned();
    let by_remark = "dop,seconds,note\n1,95,timeout raised\n2,51,\n4,33,\n16,,timed out\n".to_owned();
    for timings in spellings.into_iter().chain([by_status, by_remark]) {
        let result = fit_with(&["--cores", "32"], &timings);
        assert_eq!([&result["advice"]["dop"], &result["next_dop"]], [4, 8], "{timings}");
        assert!(has_finding(&result, "timeout") && !has_finding(&result, "range-too-low"), "{timings}");
    }
    assert!(!has_finding(&fit("dop,seconds\n1,timeout\n4,30\n8,31\n"), "range-too-high"));
    assert!(refusal("dop,seconds\n1,timeout\n").contains("did not finish"));
}

#[test]
fn hyperfines_commands_and_failed_runs_are_told_apart() {
    let scan = fit(&file("hyperfine-scan.json"));
    assert_eq!(fit(&format!("```json\n{}\n```", file("hyperfine-scan.json"))), scan);
    assert!(scan["points"].as_array().unwrap().iter().all(|point| point["samples"].as_array().unwrap().len() == 5));

    let result = |command: &str, level: &str, seconds: f64, code: i32| json!({"command": format!("{command} {level}"), "times": [seconds], "exit_codes": [code], "parameters": {"level": level}});
    let export = |results: &[Value]| json!({"results": results}).to_string();
    let two = export(&[
        result("a", "1", 8.0, 0),
        result("b", "1", 3.0, 0),
        result("a", "2", 4.0, 0),
        result("b", "2", 5.0, 0),
    ]);
    assert!(refusal(&two).contains("--only"));
    assert_eq!(samples(&fit_with(&["--only", "b 1"], &two)), "1=[3.0] 2=[5.0]");
    assert_eq!(fit(&export(&[result("a", "1", 8.0, 0), result("a", "2", 0.1, 137)]))["advice"]["dop"], 1);
    assert!(refusal(r#"{"results": [{"command": "a", "times": [1.0]}]}"#).contains("--parameter-list"));
}

#[test]
fn another_tools_summary_is_refused_by_name() {
    let message = refusal(&file("pgbench-runs.txt"));
    assert!(message.contains("pgbench") && message.contains("clients,tps"), "{message}");
    assert!(refusal("sysbench 1.0.20\n\nNumber of threads: 8\n").contains("sysbench"));
    assert!(refusal(r#"{"format": 1}"#).contains("pxtune report"));
}
