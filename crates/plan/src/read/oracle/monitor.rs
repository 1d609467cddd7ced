//! The `Parallel Execution Details` of a SQL Monitor report: what a statement really got.

use itertools::Itertools;

use crate::read::signs::WorkerLoads;

pub struct ServersGranted {
    pub dop: Option<u32>,
    pub requested: Option<u32>,
    pub allocated: Option<u32>,
    /// Each server's database time, by server set.
    pub loads: Vec<WorkerLoads>,
}

pub fn read(text: &str) -> Option<ServersGranted> {
    let heading = regex!(r"Parallel Execution Details\s*\(([^)]*)\)").captures_iter(text).last()?;
    let figures: String = heading[1].split_whitespace().collect();
    let figure = |name: &str| {
        let mut items = figures.split(',');
        items.find_map(|item| item.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    };
    Some(ServersGranted {
        dop: figure("DOP"),
        requested: figure("ServersRequested"),
        allocated: figure("ServersAllocated"),
        loads: server_times(&text[heading.get_match().end()..]),
    })
}

/// The first figure under `Global Stats`: the time of the coordinator and all servers together.
pub fn database_seconds(text: &str) -> Option<f64> {
    let (_, stats) = text.rsplit_once("Global Stats")?;
    regex!(r"^[\s=]*\|\s*Elapsed[^=]*=+\s*\|\s*([\d.]+)\s*\|").captures(stats)?[1].parse().ok()
}

/// A server's row holds its set, its group if the plan has several, its number, and then its elapsed time.
fn server_times(table: &str) -> Vec<WorkerLoads> {
    let row = if table.contains("Group#") {
        regex!(r"\|\s*(Set \d\s*\|\s*\d+)\s*\|\s*\d+\s*\|\s*(\d[\d.]*)\s*\|")
    } else {
        regex!(r"\|\s*(Set \d)\s*\|\s*\d+\s*\|\s*(\d[\d.]*)\s*\|")
    };
    let times = row.captures_iter(table).filter_map(|found| Some((found[1].to_owned(), found[2].parse().ok()?)));
    let sets = times.into_group_map().into_iter().sorted_by(|one, other| one.0.cmp(&other.0));
    sets.map(|(_, seconds)| WorkerLoads::Seconds(seconds)).collect()
}
