//! Each case has an answer in closed form.

use super::*;
use pxtune_plan::Dfo;

fn cpu(cpu: f64) -> Work {
    Work { cpu, storage_wait: 0.0, rows: 0.0 }
}

/// `total` seconds in 1,200 granules.
fn scan(dop: usize, total: f64) -> Task {
    Task {
        actor: Actor::Dfo(0),
        workers: vec![cpu(0.0); dop],
        granules: vec![cpu(total / 1200.0); 1200],
        tally: vec![],
    }
}

fn consumer(loads: &[f64]) -> Task {
    Task {
        actor: Actor::Dfo(1),
        workers: loads.iter().copied().map(cpu).collect(),
        granules: Vec::new(),
        tally: vec![],
    }
}

fn coordinator(total: f64) -> Task {
    Task { actor: Actor::Coordinator, workers: vec![cpu(total)], granules: Vec::new(), tally: vec![] }
}

fn demand<const N: usize>(phases: [Vec<Task>; N]) -> Demand {
    Demand::new(&Profile { phases: phases.map(|tasks| Phase { tasks }).to_vec(), ..Profile::default() })
}

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-6, "{actual} is not {expected}");
}

#[test]
fn perfect_scaling_ends_at_the_cores() {
    for dop in [1, 2, 10, 20, 30, 50] {
        assert_close(demand([vec![scan(dop, 60.0)]]).latency(20, 1), 60.0 / dop.min(20) as f64);
    }
}

#[test]
fn a_serial_phase_gives_amdahls_law() {
    for dop in [1, 4, 20] {
        let run = demand([vec![coordinator(0.1)], vec![scan(dop, 0.9)]]);
        assert_close(run.latency(20, 1), 0.1 + 0.9 / dop as f64);
    }
}

#[test]
fn a_serial_writer_caps_the_scans_and_blocks_them() {
    let run = |dop| demand([vec![scan(dop, 12.0), coordinator(3.0)]]);
    for (dop, expected) in [(2, 6.0), (4, 3.0), (20, 3.0), (50, 3.0)] {
        assert_close(run(dop).latency(20, 1), expected);
    }
    assert_eq!(run(20).bounds(20.0), [(Bound::Coordinator, 1.0)]);
    let split = run(20).time_split(20.0, &[]);
    assert_close(split.working, 15.0);
    assert_close(split.send_blocked, 20.0 * 3.0 - 12.0);
}

#[test]
fn an_unbalanced_pipeline_gains_beyond_half_the_cores() {
    let run = |dop| demand([vec![scan(dop, 10.0), consumer(&vec![30.0 / dop as f64; dop])]]);
    for (dop, expected) in [(5, 6.0), (10, 3.0), (15, 2.0), (20, 2.0), (50, 2.0)] {
        assert_close(run(dop).latency(20, 1), expected);
    }
    assert_eq!(run(10).bounds(20.0), [(Bound::Dfo(1), 1.0)]);
    assert_eq!(run(20).bounds(20.0), [(Bound::Cores, 1.0)]);
}

#[test]
fn a_light_consumer_waits_for_input() {
    let dfo = |id, consumer| Dfo { id, consumer, dop: None, distribution: None, summary: String::new(), scans: vec![] };
    let split = demand([vec![scan(2, 8.0), consumer(&[1.0, 1.0])]])
        .time_split(20.0, &[dfo(0, Actor::Dfo(1)), dfo(1, Actor::Coordinator)]);
    assert_close(split.waiting_for_input, 6.0);
    assert_close(split.send_blocked, 0.0);
}

#[test]
fn one_hot_partition_sets_the_time() {
    for dop in [4, 20, 50] {
        let mut loads = vec![5.0 / (dop - 1) as f64; dop];
        loads[1] = 5.0;
        assert_close(demand([vec![scan(dop, 6.0), consumer(&loads)]]).latency(20, 1), 5.0);
    }
}

#[test]
fn a_hot_worker_outside_a_pipeline_first_shares_the_cores() {
    // All four run at half speed for 2 s, and the hot one needs 4 s more.
    assert_close(demand([vec![consumer(&[1.0, 5.0, 1.0, 1.0])]]).latency(2, 1), 6.0);
}

#[test]
fn granules_go_round_a_worker_with_work_of_its_own() {
    let task = Task {
        actor: Actor::Dfo(0),
        workers: vec![cpu(2.0), cpu(0.0), cpu(0.0)],
        granules: vec![cpu(1.0); 7],
        tally: vec![],
    };
    assert_close(demand([vec![task]]).latency(3, 1), 3.0);
}

#[test]
fn storage_waits_need_no_core() {
    let granules = vec![Work { cpu: 0.01, storage_wait: 0.03, rows: 0.0 }; 1200];
    for (dop, expected) in [(4, 12.0), (8, 6.0), (16, 3.0), (40, 3.0)] {
        let task =
            Task { actor: Actor::Dfo(0), workers: vec![cpu(0.0); dop], granules: granules.clone(), tally: vec![] };
        assert_close(demand([vec![task]]).latency(4, 1), expected);
    }
}

#[test]
fn clients_share_the_cores_once_they_fill_them() {
    for (dop, clients, expected) in [(2, 8, 30.0), (4, 8, 24.0), (20, 8, 24.0), (1, 40, 120.0), (10, 2, 6.0)] {
        assert_close(demand([vec![scan(dop, 60.0)]]).latency(20, clients), expected);
    }
}
