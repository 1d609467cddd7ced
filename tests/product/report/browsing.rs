//! Every kind of page, in a real browser: at each width, without scripts, and printed.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Report, comparison_page, fit_page, folder, runs, swept};
use crate::servers::private::{Engine, Server};
use crate::support::{pxtune, python};

fn browse(pages: impl IntoIterator<Item = PathBuf>) -> Result<(), String> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/product/report/browser.py");
    let output = python().arg(script).args(pages).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(()) } else { Err(said) }
}

#[test]
#[ignore = "needs chromium and playwright"]
fn old_odd_and_broken_runs_read_well() {
    let kinds = [("server", runs::server()), ("troubled", runs::troubled()), ("degenerate", runs::degenerate())];
    let runs = kinds.map(|(name, run)| Report::draw(&format!("browsed-{name}"), &run).folder.join("report.html"));
    let pages = runs.into_iter().chain([comparison_page("comparison"), fit_page("fit")]);
    browse(pages).unwrap_or_else(|faults| panic!("{faults}"));
}

#[test]
#[ignore = "needs chromium, playwright, seekdb and PostgreSQL"]
fn the_pages_of_real_sweeps_read_well() {
    let servers = [Engine::OceanBase, Engine::PostgreSql].map(Server::shared);
    let on =
        |server: &Server| format!("--only scan,join_update --scale 0.002 --cores 2 --dop 1,2 --target {}", server.url);
    let sweeps = [
        ("built-in", "--only scan,join_update,global_index,right_deep_select --scale 0.02 --cores 20".into()),
        (
            "modelled",
            "skewed-join --only hot_key --like oceanbase --grow 100 --cores 32 --dop 1,8,32 --goal balanced".into(),
        ),
        ("chain", "nightly-job --chain --cores 8 --dop 1,4,8 --deadline 30m".into()),
        ("command", "--command :\t{dop} --dop 1,2".into()),
        ("seekdb", on(&servers[0])),
        ("postgresql", on(&servers[1])),
    ];
    let pages =
        sweeps.map(|(name, arguments)| swept(name, &format!("{arguments} --runs 2")).folder.join("report.html"));
    let plan = folder("schedule");
    pxtune()
        .arg("schedule")
        .arg(folder("chain").join("run.json"))
        .args(["--workers", "16", "--out"])
        .arg(&plan)
        .assert()
        .success();
    browse(pages.into_iter().chain([plan.join("schedule.html")])).unwrap_or_else(|faults| panic!("{faults}"));
}

#[test]
#[ignore = "needs chromium and playwright"]
fn the_browser_check_finds_what_is_wrong_with_a_page() {
    let page = folder("faulty").join("report.html");
    let labels = "<svg><text y=20>one</text><text y=22>two</text><text x=290 y=60>outside</text></svg>";
    let buttons = "<button aria-label=Copy></button>".repeat(2);
    let body = format!("<h1 style=break-after:page>Alone</h1>{labels}{buttons}<img src=elsewhere.png>");
    fs::write(&page, format!("<main>{body}</main><script>oops()</script>")).unwrap();
    let faults = browse([page]).unwrap_err();
    for expected in [
        "\"one\" overlaps \"two\"",
        "\"outside\" is clipped",
        "requested",
        "script error",
        "share a name",
        "first page",
    ] {
        assert!(faults.contains(expected), "{expected} in {faults}");
    }
}
