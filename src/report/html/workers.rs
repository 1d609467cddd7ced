//! What a statement's workers did: the plan as DFOs, where their time went, and a timeline.

use itertools::Itertools;

use super::axis::amount;
use crate::report::words;
use pxtune_advisor::record::{Statement, TimeSplit, WorkShares};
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
/// Of one DFO, so that each lane has room for its label.
const MOST_LANES: usize = 3;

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
}

pub struct Track {
    pub name: String,
    pub lanes: Vec<Lane>,
}

/// One worker's life, placed in percent of the statement's.
pub struct Lane {
    pub start: String,
    pub length: String,
    /// Its CPU time, and the rows that no other worker could have taken.
    pub label: String,
    pub bar: Bar,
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

/// A run that was saved without its shares has those of one real run.
pub fn work(statement: &Statement) -> Option<WorkShares> {
    statement.work.clone().or_else(|| {
        let (dop, profile) = profile(statement).filter(|(_, profile)| !profile.dfos.is_empty())?;
        let workers = profile.dfos.iter().flat_map(|dfo| dfo.workers.iter().map(|worker| (Actor::Dfo(dfo.id), worker)));
        let all = workers.chain([(Actor::Coordinator, &profile.coordinator)]);
        WorkShares::of(dop, &all.map(|(actor, worker)| (actor, amount(worker.cpu))).collect_vec())
    })
}

/// The coordinator, then each DFO below the one that reads its rows.
pub fn plan<'s>(statement: &'s Statement, work: Option<&WorkShares>) -> Vec<PlanRow<'s>> {
    let share = |dfo: &Dfo| work?.dfos.get(&dfo.id).copied().map(words::percent);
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
    let name = |id: usize, workers: usize| match workers {
        ..=MOST_LANES => format!("DFO {id}"),
        _ => format!("DFO {id}: the {MOST_LANES} busiest of {workers}"),
    };
    let dfos = profile.dfos.iter().map(|work| (name(work.id, work.workers.len()), work.workers.as_slice()));
    let tracks = dfos.chain([("Coordinator".to_string(), std::slice::from_ref(&profile.coordinator))]).collect_vec();
    let all = || tracks.iter().flat_map(|(_, workers)| *workers);
    let duration = all().map(|worker| amount(worker.end)).fold(0.0, f64::max);

    let lane = |worker: &WorkerTime| {
        let (start, end) = (amount(worker.start).min(amount(worker.end)), amount(worker.end));
        let known = [worker.cpu, worker.send_blocked, worker.receive_blocked, worker.storage_wait].map(amount);
        let for_core = end - start - known.iter().sum::<f64>();
        let rows = (worker.assigned_rows > 0).then(|| words::count(worker.assigned_rows, "row"));
        Lane {
            label: [format!("{} CPU", words::seconds(known[0]))].into_iter().chain(rows).join(", "),
            start: format!("{:.1}", start / duration * 100.0),
            length: format!("{:.1}", (end - start) / duration * 100.0),
            bar: Bar::new(shares([known[0], known[1], known[2], known[3], for_core])),
        }
    };
    let track = |(name, workers): &(String, &[WorkerTime])| {
        let workers = workers.iter().sorted_by(|one, other| other.cpu.total_cmp(&one.cpu));
        Track { name: name.clone(), lanes: workers.take(MOST_LANES).map(lane).collect() }
    };
    (duration > 0.0).then(|| Timeline {
        dop,
        duration: words::seconds(duration),
        tracks: tracks.iter().map(track).collect(),
    })
}
