use super::{Folder, STAGED, assert_has};

#[test]
fn tuned_sql_changes_only_the_hints() {
    for newline in ["\n", "\r\n"] {
        let workload = format!("/* update stage set amount = amount DIV 2 */\n{STAGED}").replace('\n', newline);
        let folder = Folder::with(&workload);
        folder.run("sweep job.sql --chain --dop 3 --runs 1 --out out", 0);
        let expected = workload
            .replace("parallel(2)", "ENABLE_PARALLEL_DML PARALLEL(3)")
            .replace("\nupdate", "\nupdate /*+ ENABLE_PARALLEL_DML PARALLEL(3) */");
        assert_eq!(folder.read("out/tuned.sql"), expected);
        assert_eq!(folder.read("out/untuned.sql"), workload);
    }
}

#[test]
fn advising_again_tunes_the_file_again() {
    let folder = Folder::with(STAGED);
    folder.run("sweep job.sql --chain --dop 1,3 --runs 1 --out out", 0);
    folder.run("report out --max-workers 1 --out serial", 0);
    assert_eq!(folder.read("serial/tuned.sql"), STAGED.replace("parallel(2)", "ENABLE_PARALLEL_DML PARALLEL(1)"));
}

#[test]
fn the_change_request_has_what_a_reviewer_needs() {
    let folder = Folder::with(&STAGED.replace("amount DIV 2", "LENGTH('```')"));
    folder.run("sweep job.sql --chain --cores 64 --dop 3 --runs 2 --out out", 0);
    folder.write("out/run.json", &folder.read("out/run.json").replace("\"double\"", "\"a|<b>*\""));
    let page = folder.run("report out --format markdown", 0).0;
    for part in [
        "Server and database",
        "| fill | 2 | - | 3 |",
        "| a\\|&lt;b>\\* | 1 |",
        "holds 6 workers",
        "projected",
        "At the advice",
    ] {
        assert_has(&page, part);
    }
    let (apply, undo) = page.split_once("## To apply").unwrap().1.split_once("## To undo").unwrap();
    assert_has(apply, "````sql -- fill INSERT /*+ ENABLE_PARALLEL_DML PARALLEL(3) FULL(sales) */ INTO stage");
    assert_has(undo, "INSERT /*+ parallel(2) FULL(sales) */ INTO stage");
}
