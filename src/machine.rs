//! What this machine has and how fast it is: cores, memory and pinning.

use std::hint::black_box;

pub use pxtune_engine::clock::{thread_cpu_seconds, usable_cores, wall_seconds};
use sysinfo::{CpuRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

/// Whether `thread_cpu_seconds` leaves out the time that a thread waits, as a projection needs.
pub const HAS_THREAD_CLOCK: bool = cfg!(unix);

/// Whether `pin` works here.
pub const CAN_PIN: bool = cfg!(target_os = "linux");

/// The machine's hardware threads, usable or not.
pub fn logical_cores() -> u32 {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    system.map_or(0, |system| system.cpus().len() as u32).max(usable_cores())
}

pub fn physical_cores() -> Option<u32> {
    System::physical_core_count().ok().map(|cores| cores as u32)
}

/// Bytes of memory that the machine, or the container, has; `u64::MAX` where the system does not tell.
pub fn memory_bytes() -> u64 {
    let Ok(mut system) = System::new() else { return u64::MAX };
    system.refresh_memory();
    let own_cgroup = sysinfo::get_current_pid().ok().and_then(|pid| {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
        system.process(pid)?.cgroup_limits()
    });
    let limits = own_cgroup.into_iter().chain(system.cgroup_limits()).map(|limits| limits.total_memory);
    let limits = limits.chain([system.total_memory()]).chain(address_space_bytes());
    limits.filter(|bytes| *bytes > 0).min().unwrap_or(u64::MAX)
}

/// What `ulimit -v` leaves for data: stacks and the allocator's reserve take about half of it.
fn address_space_bytes() -> Option<u64> {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::As).current.map(|bytes| bytes / 2);
    #[cfg(not(target_os = "linux"))]
    None
}

/// The limits that may have kept a thread from starting, to follow such an error.
pub fn thread_limits() -> String {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, getrlimit};
        let show = |resource, unit: u64| {
            getrlimit(resource).current.map_or("unlimited".into(), |limit| (limit / unit).to_string())
        };
        let (threads, address_space) = (show(Resource::Nproc, 1), show(Resource::As, 1024));
        format!("`ulimit -u` is {threads} and `ulimit -v` is {address_space}, and a container may have a pids limit")
    }
    #[cfg(not(target_os = "linux"))]
    "the system limits a user's threads".into()
}

/// Whether this process can run on exactly so many cores.
pub fn can_be_held_to(cores: u32) -> bool {
    cores == usable_cores() || (cores < usable_cores() && CAN_PIN)
}

/// Huge pages speed up large hash tables, but cost each thread megabytes that it does not use.
pub fn avoid_huge_pages() {
    // Without it, the memory limit is only reached sooner.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(true);
}

/// Core-seconds since any fixed moment, on the CPUs that this process may use.
#[derive(Debug, Clone, Copy, Default)]
pub struct CoreTime {
    pub all: f64,
    pub taken_by_others: f64,
}

#[cfg(target_os = "linux")]
pub fn core_time() -> Option<CoreTime> {
    use rustix::time::{ClockId, clock_gettime};

    const TICKS_A_SECOND: f64 = 100.0;
    let allowed = rustix::thread::sched_getaffinity(None).ok()?;
    let (mut all, mut idle) = (0.0, 0.0);
    for line in std::fs::read_to_string("/proc/stat").ok()?.lines() {
        let mut fields = line.split_whitespace();
        let cpu = fields.next().and_then(|name| name.strip_prefix("cpu")?.parse().ok());
        if cpu.is_some_and(|cpu| cpu < rustix::thread::CpuSet::MAX_CPU && allowed.is_set(cpu)) {
            // User, nice, system, idle, waiting for I/O, interrupts of two kinds, and stolen by the hypervisor.
            let ticks: Vec<f64> = fields.take(8).filter_map(|field| field.parse().ok()).collect();
            all += ticks.iter().sum::<f64>() / TICKS_A_SECOND;
            idle += ticks.get(3..5)?.iter().sum::<f64>() / TICKS_A_SECOND;
        }
    }
    let own = clock_gettime(ClockId::ProcessCPUTime);
    Some(CoreTime { all, taken_by_others: all - idle - own.tv_sec as f64 - own.tv_nsec as f64 * 1e-9 })
}

#[cfg(not(target_os = "linux"))]
pub fn core_time() -> Option<CoreTime> {
    None
}

/// Confines every thread of the process, present and future, to `cores` of the CPUs that it may use.
#[cfg(target_os = "linux")]
pub fn pin(cores: u32) -> std::io::Result<()> {
    use rustix::thread::{CpuSet, Pid, sched_getaffinity, sched_setaffinity};

    let allowed = sched_getaffinity(None)?;
    if allowed.count() <= cores {
        return Ok(());
    }
    let siblings = |cpu| {
        let path = format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list");
        std::fs::read_to_string(path).unwrap_or_else(|_| format!("{cpu}"))
    };
    let cpus = (0..CpuSet::MAX_CPU).filter(|cpu| allowed.is_set(*cpu)).map(|cpu| (cpu, siblings(cpu)));
    let mut chosen = CpuSet::new();
    distinct_cores_first(cpus).into_iter().take(cores as usize).for_each(|cpu| chosen.set(cpu));

    // Affinity belongs to a thread, and a new thread inherits it.
    for task in std::fs::read_dir("/proc/self/task")? {
        let thread = task?.file_name().to_str().and_then(|id| id.parse().ok()).and_then(Pid::from_raw);
        match sched_setaffinity(thread, &chosen) {
            Ok(()) | Err(rustix::io::Errno::SRCH) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn pin(_cores: u32) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

/// Orders CPUs, each given with its physical core, so that no core gets a second before all have one.
#[cfg(target_os = "linux")]
fn distinct_cores_first(cpus: impl Iterator<Item = (usize, String)>) -> Vec<usize> {
    use itertools::Itertools;

    let by_core = cpus.map(|(cpu, core)| (core, cpu)).into_group_map();
    by_core.into_values().flat_map(|cpus| cpus.into_iter().enumerate()).sorted().map(|(_, cpu)| cpu).collect()
}

/// Times a fixed few milliseconds of arithmetic and scattered memory access on `clock`.
pub fn calibration_seconds(clock: fn() -> f64) -> f64 {
    const SLOTS: usize = 1 << 17;
    let mut table = vec![1_u64; SLOTS];
    let mut state = 1_u64;
    let start = clock();
    for _ in 0..4 * SLOTS {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let slot = &mut table[(state >> 40) as usize % SLOTS];
        *slot ^= state;
        state = state.wrapping_add(*slot);
    }
    black_box(state);
    clock() - start
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn hyperthreads_are_taken_after_every_physical_core() {
        let cpus = [(0, "0-1"), (1, "0-1"), (2, "2-3"), (3, "2-3"), (5, "4-5")];
        assert_eq!(distinct_cores_first(cpus.into_iter().map(|(cpu, core)| (cpu, core.to_owned()))), [0, 2, 5, 1, 3]);
    }
}
