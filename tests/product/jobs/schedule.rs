use serde_json::{Value, json};

use super::{Folder, STAGED, assert_has, each};

/// Two jobs of two steps on 32 cores. Every step takes 100 s serially, and 30 s on the 8 workers of DOP 4.
fn two_jobs() -> Folder {
    let folder = Folder::with(STAGED);
    let mut run = folder.json("sweep job.sql --chain --cores 32 --dop 1,4 --runs 1 --out out", 0);
    for step in run["statements"].as_array_mut().unwrap() {
        for (point, seconds) in step["points"].as_array_mut().unwrap().iter_mut().zip([100.0, 30.0]) {
            (point["seconds"], point["cpu_seconds"]) = (json!(seconds), json!(100.0));
        }
    }
    for name in ["night", "<i>billing"] {
        run["workload"] = json!(format!("jobs/{name}.sql"));
        folder.write(&format!("{}.json", name.trim_start_matches("<i>")), &run.to_string());
    }
    folder
}

#[test]
fn jobs_overlap_as_far_as_the_budget_allows() {
    let folder = two_jobs();
    let plan = |flags: &str| folder.json(&format!("schedule night.json billing.json {flags}"), 0);
    let figures =
        |plan: &Value| ["seconds", "worker_seconds", "parallel_servers_target"].map(|key| plan[key].as_f64().unwrap());
    let wide = plan("--workers 16 --out plan");
    assert_eq!((figures(&wide), &wide["alone_seconds"]), ([60.0, 960.0, 16.0], &json!(120.0)));
    let last = json!({"job": "night", "name": "double", "dop": 4, "workers": 8, "start": 30.0, "end": 60.0});
    assert!(wide["steps"].as_array().unwrap().contains(&last), "{wide}");
    assert_eq!(figures(&plan("--workers 8")), [120.0, 960.0, 8.0]);
    assert_eq!(figures(&plan("--workers 16 --deadline 130s"))[..2], [130.0, 680.0]);
    assert_eq!(each(&plan("--workers 16 --deadline 1h")["steps"], "dop"), [1; 4]);

    let (text, warning) = folder.run("schedule night.json billing.json --workers 16 --deadline 50s", 0);
    assert_has(&text, "misses it by 10.0 s");
    assert_has(&warning, "no plan was found that meets the deadline");
    let page = folder.read("plan/schedule.html");
    assert!(page.contains("left:50.000%;width:50.000%") && page.contains("billing") && !page.contains("<i>billing"));
}

#[test]
fn runs_that_do_not_belong_together_are_refused_by_name() {
    let folder = two_jobs();
    let refusal = |change: fn(&mut Value)| {
        let mut run = serde_json::from_str(&folder.read("night.json")).unwrap();
        change(&mut run);
        folder.write("other.json", &run.to_string());
        folder.run("schedule night.json other.json --workers 4", 1).1
    };
    assert_has(&refusal(|run| run["cores"] = json!(8)), "night.json is for 32 cores and other.json for 8 cores");
    assert_has(&refusal(|run| run["target"]["engine"] = json!("postgresql")), "other.json on PostgreSQL");
    assert_has(
        &refusal(|run| run["statements"][1]["advice"] = json!(null)),
        "other.json: the step double has no advice",
    );
    assert_has(
        &refusal(|run| run["statements"][0]["points"][0]["workers"] = json!(5)),
        "the step fill holds 5 workers",
    );
}
