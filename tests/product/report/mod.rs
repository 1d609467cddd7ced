//! `pxtune report`: the terminal tables, samples.csv and the page.

mod browsing;
mod hints;
pub mod runs;

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde_json::Value;

use crate::support::pxtune;

/// Kept after the test, for looking at.
fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("report").join(name);
    fs::create_dir_all(&folder).unwrap();
    folder
}

struct Report {
    text: String,
    folder: PathBuf,
}

impl Report {
    fn draw(name: &str, run: &Value) -> Self {
        let folder = folder(name);
        let saved = folder.join("saved.json");
        fs::write(&saved, run.to_string()).unwrap();
        let done = pxtune().arg("report").arg(saved).arg("--out").arg(&folder).assert().success();
        Self { text: String::from_utf8(done.get_output().stdout.clone()).unwrap(), folder }
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }
}

#[test]
fn the_terminal_shows_the_advice_its_basis_and_the_rule_in_80_columns() {
    let text = Report::draw("terminal", &runs::projected(3)).text;
    assert!(text.starts_with("Advice for 20 cores: projected from real runs on 2 cores"), "{text}");
    let row = text.lines().find(|line| line.starts_with("reprice_1")).unwrap();
    assert_eq!(
        row.split_whitespace().collect::<Vec<_>>()[1..],
        ["join", "15", "15–30", "46.3", "ms", "11.0×", "10:", "+34%"]
    );
    assert!(text.contains("/*+ LEADING(c o) USE_HASH(o) ENABLE_PARALLEL_DML PARALLEL(15) */"), "{text}");
    assert!(text.find("serial-write").unwrap() < text.find("noisy").unwrap(), "{text}");

    let troubled = Report::draw("terminal-troubled", &runs::troubled()).text;
    for expected in ["interrupted", "15?", "unknown column", "memory bandwidth"] {
        assert!(troubled.contains(expected), "{expected} in {troubled}");
    }
    for line in text.lines().chain(troubled.lines()) {
        assert!(textwrap::core::display_width(line) <= 80, "{line}");
    }
}

#[test]
fn markup_and_formulas_stay_text() {
    let report = Report::draw("markup", &runs::troubled());
    let page = report.file("report.html");
    assert!(page.contains("onerror") && !page.contains("<img"));
    assert_eq!(page.matches("</script>").count(), 1);

    let samples = report.file("samples.csv");
    let rows: Vec<_> = csv::Reader::from_reader(samples.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 3 * 13 * 20);
    assert_eq!(rows.last().unwrap()[0], format!("'{}", runs::MARKUP));
}

#[test]
fn degenerate_times_draw_nothing_that_is_not_a_number() {
    let report = Report::draw("degenerate", &runs::degenerate());
    let page = report.file("report.html");
    let words = || page.split(|c: char| !c.is_alphanumeric()).chain(report.text.split_whitespace());
    assert_eq!(words().find(|word| word.contains("NaN") || ["inf", "2147483647", "2147483648"].contains(word)), None);
    assert_eq!(page.matches("<figure class=\"chart\">").count(), 1 + 3 * 2);
}

#[test]
fn five_hundred_statements_stay_under_three_megabytes_and_any_can_have_its_charts() {
    let report = Report::draw("five-hundred", &runs::projected(500));
    let has_charts = |number: usize| {
        let page = report.file("report.html");
        assert!(page.len() < 3_000_000, "{}", page.len());
        assert_eq!(page.matches("data-dop=\"15\"").count(), 500);
        let (_, section) = page.split_once(&format!("id=\"statement-{number}\"")).unwrap();
        section.split_once("</section>").unwrap().0.contains("<figure class=\"chart\">")
    };
    assert!(has_charts(1) && !has_charts(400));
    let draw = |name: &str| pxtune().arg("report").arg(&report.folder).args(["--detail", name]).assert();
    draw("reprice_400").success();
    assert!(has_charts(400));
    draw("reprice_501").code(2);
}

/// Sweeps briefly, and returns what was printed on both streams, and the folder.
fn swept(name: &str, arguments: &str) -> Report {
    let folder = folder(name);
    fs::remove_dir_all(&folder).unwrap();
    let mut command = pxtune();
    let done = command.arg("sweep").args(arguments.split(' ')).arg("--out").arg(&folder).assert().success();
    let (out, notes) = (&done.get_output().stdout, &done.get_output().stderr);
    let notes = String::from_utf8_lossy(notes);
    // On a terminal, progress is one line that is wiped at the end.
    let lasting = notes
        .lines()
        .filter(|line| ["The sweep will", "With the", "Report:"].iter().any(|start| line.starts_with(start)));
    Report { text: format!("{}{}", String::from_utf8_lossy(out), lasting.format("\n")), folder }
}

#[test]
fn the_main_job_fits_on_one_screen_and_names_its_files() {
    let text = swept("one-screen", "--cores 20 --scale 0.01 --runs 2").text;
    assert!(text.lines().count() <= 50, "{text}");
    for expected in ["right_deep_update", "100 s or more", "too-small in", "tuned.sql", "report.html"] {
        assert!(text.contains(expected), "{expected} in {text}");
    }
}

#[test]
fn a_sentence_and_the_figure_beside_it_agree() {
    let report = swept("skew", "skewed-join --only hot_key --cores 20 --dop 1,10,20 --runs 1 --like oceanbase");
    let (page, run) = (report.file("report.html"), serde_json::from_str::<Value>(&report.file("run.json")).unwrap());
    let statement = &run["statements"][0];
    let skew = statement["findings"].as_array().unwrap().iter().find(|finding| finding["code"] == "skew").unwrap();
    let rows =
        skew["evidence"]["by_worker"].as_array().unwrap().iter().map(|rows| rows.as_f64().unwrap()).collect_vec();
    let share = format!("{:.0}%", 100.0 * rows.iter().copied().fold(0.0, f64::max) / rows.iter().sum::<f64>());
    let message = skew["message"].as_str().unwrap();
    assert!(
        rows.len() == 20 && message.starts_with("At DOP 20") && message.contains(&format!("gets {share}")),
        "{skew}"
    );
    let (_, figure) = page.split_once("<figure class=\"loads\">").unwrap();
    let (figure, _) = figure.split_once("</figure>").unwrap();
    assert!(figure.contains("at DOP 20") && figure.contains(&format!("rows, {share}</li>")), "{figure}");

    let report =
        swept("serial-write", "serial-write --only serial_write --cores 20 --dop 1,20 --runs 1 --like oceanbase");
    let page = report.file("report.html");
    let figure_after =
        |words: &str| page.split_once(words).unwrap_or_else(|| panic!("no {words}")).1.split_once('%').unwrap().0;
    assert_eq!(figure_after("blocked on sending for "), figure_after("blocked on sending for <b>"));
    assert_eq!(figure_after("the coordinator does "), figure_after("<b>Coordinator</b><span class=\"share\">"));
}

#[test]
fn a_saved_run_draws_the_same_page_again_beside_itself() {
    let report = Report::draw("again", &runs::projected(1));
    let page = report.file("report.html");
    fs::remove_file(report.folder.join("report.html")).unwrap();
    pxtune().arg("report").arg(report.folder.join("run.json")).assert().success();
    assert_eq!(report.file("report.html"), page);
}

fn comparison_page(name: &str) -> PathBuf {
    let (folder, mut slower) = (folder(name), runs::troubled());
    for point in slower["statements"][0]["points"].as_array_mut().unwrap() {
        let double = |seconds: &mut Value| *seconds = (seconds.as_f64().unwrap() * 2.0).into();
        point["samples"].as_array_mut().unwrap().iter_mut().for_each(double);
        ["seconds", "low", "high"].into_iter().for_each(|field| double(&mut point[field]));
    }
    fs::write(folder.join("old.json"), runs::troubled().to_string()).unwrap();
    fs::write(folder.join("new.json"), slower.to_string()).unwrap();
    pxtune().current_dir(&folder).args(["compare", "old.json", "new.json", "--out", "."]).assert().code(3);
    folder.join("compare.html")
}

fn fit_page(name: &str) -> PathBuf {
    let timings = "dop,seconds\n1,60\n1,62\n2,32\n2,33\n4,18\n4,17\n8,11\n8,12\n16,10\n16,10.2\n32,13\n32,12\n";
    pxtune().args(["fit", "-", "--out"]).arg(folder(name)).write_stdin(timings).assert().success();
    folder(name).join("fit.html")
}

#[test]
fn compare_and_fit_draw_their_curves() {
    let comparison = fs::read_to_string(comparison_page("comparison-text")).unwrap();
    assert!(comparison.contains("DOP 15: old 46.3 ms, new 92.7 ms") && !comparison.contains("<img"));
    assert!(fs::read_to_string(fit_page("fit-text")).unwrap().contains("Universal Scalability Law"));
}
