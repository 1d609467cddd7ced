//! What a statement's workers did: the plan as DFOs, where their time went, and a timeline.

use itertools::Itertools;

use super::axis::is_drawable;
use crate::report::words;
use pxtune_advisor::record::{Statement, TimeSplit};
use pxtune_plan::profile::{Profile, WorkerTime};
use pxtune_plan::{Actor, Dfo};

/// Each with the letter of its class in the style sheet.
pub const STATES: [(char, &str); 5] = [
    ('w', "working"),
    ('s', "blocked on sending"),
    ('i', "waiting for input"),
    ('d', "waiting for storage"),
    ('c', "waiting for a core"),
];
/// More lanes than this are too thin to read, and too many bytes for a page of 100 statements.
const MOST_LANES: usize = 48;

/// A bar divided among `STATES`.
pub struct Bar {
    /// Each state's class and its share in tenths of a percent; none that would be invisible.
    pub parts: Vec<(char, u32)>,
}

pub struct PlanRow<'s> {
    /// The nested lists that end with it: none if a producer of its own comes next.
    pub closes: usize,
    pub dfo: &'s Dfo,
    /// Of all CPU time, where the engine tells.
    pub share: Option<String>,
}

pub struct Split {
    pub dop: u32,
    pub bar: Bar,
    pub working: String,
    pub description: String,
}

pub struct Timeline {
    pub dop: u32,
    pub duration: String,
    pub tracks: Vec<Track>,
    pub is_sampled: bool,
}

pub struct Track {
    pub name: String,
    pub lanes: Vec<Lane>,
}

/// One worker's life, placed in percent of the statement's.
pub struct Lane {
    pub start: String,
    pub length: String,
    pub bar: Bar,
}

fn amount(seconds: f64) -> f64 {
    if is_drawable(seconds) { seconds } else { 0.0 }
}

fn shares(seconds: [f64; 5]) -> [f64; 5] {
    let total: f64 = seconds.map(amount).iter().sum();
    seconds.map(|part| amount(amount(part) / total))
}

impl Bar {
    fn new(shares: [f64; 5]) -> Self {
        let parts = STATES.iter().zip(shares).map(|((class, _), share)| (*class, (share * 1000.0).round() as u32));
        Self { parts: parts.filter(|(_, share)| *share >= 3).collect() }
    }
}

fn profile(statement: &Statement) -> Option<(u32, &Profile)> {
    let profiled = statement.points.iter().filter_map(|point| Some((point.dop, point.profile.as_ref()?)));
    profiled.max_by_key(|(dop, _)| statement.advice.as_ref().is_some_and(|advice| advice.dop == *dop))
}

/// The coordinator, then each DFO below the one that reads its rows.
pub fn plan(statement: &Statement) -> Vec<PlanRow<'_>> {
    let cpu = |workers: &[WorkerTime]| workers.iter().map(|worker| amount(worker.cpu)).sum::<f64>();
    let share = |dfo: &Dfo| {
        let (_, profile) = profile(statement)?;
        let total = amount(profile.coordinator.cpu) + profile.dfos.iter().map(|work| cpu(&work.workers)).sum::<f64>();
        let own = cpu(&profile.dfos.iter().find(|work| work.id == dfo.id)?.workers);
        (total > 0.0).then(|| words::percent(own / total))
    };
    let (mut steps, mut unplaced) = (Vec::<PlanRow>::new(), statement.dfos.iter().collect_vec());
    let mut path: Vec<usize> = Vec::new();
    while !unplaced.is_empty() || !path.is_empty() {
        let consumer = path.last().copied().map_or(Actor::Coordinator, Actor::Dfo);
        let next = unplaced.iter().position(|dfo| dfo.consumer == consumer);
        // A DFO whose consumer is not in the plan is drawn at the top.
        if let Some(next) = next.or(path.is_empty().then_some(0)) {
            let dfo = unplaced.remove(next);
            steps.push(PlanRow { closes: 0, dfo, share: share(dfo) });
            path.push(dfo.id);
        } else if let Some(last) = steps.last_mut() {
            last.closes += 1;
            path.pop();
        }
    }
    steps
}

/// The coordinator's share of all CPU time, where the drawn plan is the one that was profiled.
pub fn coordinator_share(statement: &Statement) -> Option<String> {
    let (_, profile) = profile(statement).filter(|(_, profile)| !profile.dfos.is_empty())?;
    let workers: f64 = profile.dfos.iter().flat_map(|work| &work.workers).map(|worker| amount(worker.cpu)).sum();
    let own = amount(profile.coordinator.cpu);
    (own + workers > 0.0).then(|| words::percent(own / (own + workers)))
}

pub fn splits(statement: &Statement) -> Vec<Split> {
    let split = |dop: u32, time: TimeSplit| {
        let shares = shares([
            time.working,
            time.send_blocked,
            time.waiting_for_input,
            time.waiting_for_storage,
            time.waiting_for_core,
        ]);
        let named = STATES.iter().zip(shares).filter(|(_, share)| *share >= 0.005);
        let description = named.map(|((_, state), share)| format!("{} {state}", words::percent(share))).join(", ");
        Split { dop, bar: Bar::new(shares), working: words::percent(shares[0]), description }
    };
    statement.points.iter().filter_map(|point| Some(split(point.dop, point.time_split?))).collect()
}

pub fn timeline(statement: &Statement) -> Option<Timeline> {
    let (dop, profile) = profile(statement)?;
    let dfos = profile.dfos.iter().map(|work| (format!("DFO {}", work.id), work.workers.as_slice()));
    let tracks = dfos.chain([("Coord.".to_string(), std::slice::from_ref(&profile.coordinator))]).collect_vec();
    let all = || tracks.iter().flat_map(|(_, workers)| *workers);
    let duration = all().map(|worker| amount(worker.end)).fold(0.0, f64::max);
    let every = all().count().div_ceil(MOST_LANES);

    let lane = |worker: &WorkerTime| {
        let (start, end) = (amount(worker.start).min(amount(worker.end)), amount(worker.end));
        let known = [worker.cpu, worker.send_blocked, worker.receive_blocked, worker.storage_wait].map(amount);
        let for_core = end - start - known.iter().sum::<f64>();
        Lane {
            start: format!("{:.1}", start / duration * 100.0),
            length: format!("{:.1}", (end - start) / duration * 100.0),
            bar: Bar::new(shares([known[0], known[1], known[2], known[3], for_core])),
        }
    };
    // The busiest worker comes first, so that sampling never hides it.
    let track = |(name, workers): &(String, &[WorkerTime])| {
        let workers = workers.iter().sorted_by(|one, other| other.cpu.total_cmp(&one.cpu));
        Track { name: name.clone(), lanes: workers.step_by(every).map(lane).collect() }
    };
    (duration > 0.0).then(|| Timeline {
        dop,
        duration: words::seconds(duration),
        tracks: tracks.iter().map(track).collect(),
        is_sampled: every > 1,
    })
}
