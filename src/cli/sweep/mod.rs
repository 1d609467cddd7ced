//! `pxtune sweep`

mod args;
mod command;
mod console;
mod dry_run;
mod settings;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;

use super::{Format, Status, Usage, catch_interrupt, note, print, start_loading_threads, values, warn};
use crate::input::costs;
use crate::report::MeasurementsFile;
use crate::sweep::{self, Settings, Swept};
use crate::targets::builtin::{self, Builtin};
use crate::targets::server::ServerTarget;
use crate::targets::{Failure, Target};
use crate::workload::{DataOptions, Workload};
use crate::{machine, report};
pub use args::Args;
pub use console::Console;
use pxtune_advisor::conclude::Question;
use pxtune_advisor::record::{Basis, Run};
use pxtune_engine::exec::Options;
use pxtune_servers::{ServerOptions, Session};
use pxtune_sql::Quoting;

/// As large as lets the standard set finish within a minute and 2 GiB on two cores.
const DEFAULT_SCALE: f64 = 0.4;
/// Rows reach a server as INSERT statements, which is far slower.
const DEFAULT_SERVER_SCALE: f64 = 0.02;
/// What huge pages cost the threads of three DFOs, for each step of the DOP.
const HUGE_PAGE_BYTES_PER_DOP: u64 = 12 << 20;

pub fn run(args: Args) -> Result<Status> {
    let command_line = command::command_line(&args)?;
    let workloads = match &command_line {
        Some(line) if args.dry_run => return command::dry_run(line, &args),
        Some(line) => vec![line.workload()],
        None => open_workloads(&args)?,
    };
    let default_scale = if args.target.is_some() { DEFAULT_SERVER_SCALE } else { DEFAULT_SCALE };
    let data = DataOptions { scale: args.scale.unwrap_or(default_scale), seed: args.seed };
    if args.dry_run {
        return dry_run::run(&args, &workloads, data);
    }
    let interrupt = catch_interrupt()?;
    let mut target: Box<dyn Target> = match (command_line, &args.target) {
        (Some(line), _) => Box::new(command::target(line, &args, interrupt.clone())),
        (None, Some(url)) => {
            let session = Session::connect(url, server_options(&args, interrupt.clone())).map_err(Failure::from);
            match session.and_then(|session| ServerTarget::new(session, &workloads, data)) {
                Err(Failure::Interrupted) => return Ok(interrupted(false)),
                target => Box::new(target?),
            }
        }
        (None, None) => Box::new(built_in_target(&args, &workloads, data, interrupt.clone())?),
    };
    let settings = settings::settings(&args, &workloads, data.scale, target.as_ref())?;
    let folder = args.out.clone().unwrap_or_else(new_report_folder);
    report::check_writable(&folder).map_err(|error| Usage(format!("--out: {error:#}")))?;
    let (mut file, earlier) =
        if args.resume { MeasurementsFile::resume(&folder)? } else { (MeasurementsFile::new(&folder), None) };
    match &earlier {
        Some(earlier) => {
            let now = sweep::conditions(target.as_ref(), &workloads, &settings);
            sweep::check_resumable(&earlier.conditions, &now).map_err(anyhow::Error::msg)?;
        }
        None if args.resume => warn(&format!("{} holds no measurements, so the sweep starts afresh", folder.display())),
        None => {}
    }
    let console = prepare_machine(&settings, target.as_ref(), interrupt)?;
    let Swept { measurements, failure } =
        sweep::sweep(target.as_mut(), &workloads, &settings, &console, &mut file, earlier);
    drop(console);

    let usual_prices = Some(costs::compiled_in().costs.prices());
    let question = Question { cores: settings.cores, goal: settings.goal, what_if: settings.what_if, usual_prices };
    let conclusion = pxtune_advisor::conclude(&measurements, question);
    let run = report::record(
        &conclusion.map_err(|_| anyhow!("the runs in {} recorded no work to restate", folder.display()))?,
    );
    let has_results = measurements.statements.iter().any(|runs| runs.typical_plan.is_some() || runs.error.is_some());
    let presented = if has_results { present(&run, &args, &workloads, &folder, file) } else { Ok(()) };
    if !has_results && args.out.is_none() {
        // It is empty, and leaving it would harm nothing.
        let _ = std::fs::remove_dir(&folder);
    }
    let unclean = target.finish().err();
    if let Some(unclean) = unclean.as_ref().filter(|_| failure.is_some() || presented.is_err()) {
        warn(&unclean.to_string());
    }
    presented.and_then(|()| status(&run, failure.or(unclean), has_results))
}

/// Pins the process if the runs are its own, and starts the clocks.
fn prepare_machine(settings: &Settings, target: &dyn Target, interrupt: Arc<AtomicBool>) -> Result<Console> {
    let runs_here = target.capabilities().can_be_pinned;
    if runs_here && machine::CAN_PIN {
        machine::pin(settings.cores).with_context(|| format!("cannot pin the process to {} cores", settings.cores))?;
    }
    start_loading_threads()?;
    let clock = if settings.basis == Basis::Measured { machine::wall_seconds } else { machine::thread_cpu_seconds };
    let mut console = Console::new(interrupt, runs_here.then_some(clock));
    if !target.capabilities().plans {
        console.judge_load_at_rest();
    }
    Ok(console)
}

fn open_workloads(args: &Args) -> Result<Vec<Workload>> {
    let quoting = args.target.as_deref().and_then(pxtune_servers::quoting).unwrap_or(Quoting::MySql);
    let open = |name: &String| match Workload::open(name, quoting) {
        Err(error) if name != "-" && !Path::new(name).exists() => Err(Usage(format!("{error:#}")).into()),
        opened => opened,
    };
    let workloads: Vec<Workload> = args.workloads.iter().unique().map(open).collect::<Result<_>>()?;
    workloads.iter().flat_map(|workload| &workload.warnings).for_each(|warning| warn(warning));
    if args.scale.is_some() && !workloads.iter().any(Workload::loads_tpch) {
        warn("--scale changes nothing here: it sizes only `-- load: TABLE tpch`. Change the load lines instead");
    }
    Ok(sweep::select(workloads, &args.only, args.chain).map_err(Usage)?)
}

fn server_options(args: &Args, interrupt: Arc<AtomicBool>) -> ServerOptions {
    ServerOptions {
        allow_dml: args.allow_dml,
        timeout: args.timeout,
        clients: args.clients,
        interrupt,
        warn: Arc::new(warn),
    }
}

fn built_in_target(
    args: &Args,
    workloads: &[Workload],
    data: DataOptions,
    interrupt: Arc<AtomicBool>,
) -> Result<Builtin> {
    let memory_limit = args.memory_limit.unwrap_or_else(values::default_memory_limit);
    builtin::check_fit(workloads, data.scale, memory_limit).map_err(Usage)?;
    let highest_dop = settings::dops(args, &[args.cores.unwrap_or_else(machine::usable_cores)]).pop().unwrap_or(1);
    if u64::from(highest_dop) * u64::from(args.clients) * HUGE_PAGE_BYTES_PER_DOP > memory_limit / 8 {
        machine::avoid_huge_pages();
    }
    let io_latency = args.io_latency.unwrap_or_default();
    let options = Options { memory_limit, timeout: args.timeout, io_latency, interrupt, ..Options::default() };
    Ok(Builtin::new(options, args.io_latency, data))
}

/// Named for the time, with a number if a sweep began in the same second.
fn new_report_folder() -> PathBuf {
    let time = chrono::Local::now().format("%Y-%m-%d-%H%M%S").to_string();
    let names = std::iter::once(time.clone()).chain((2..).map(|number| format!("{time}-{number}")));
    names.map(|name| Path::new("reports").join(name)).find(|folder| !folder.exists()).unwrap_or_default()
}

/// Prints the advice even when it cannot be saved.
fn present(run: &Run, args: &Args, workloads: &[Workload], folder: &Path, mut file: MeasurementsFile) -> Result<()> {
    let keeps_earlier = file.would_replace_better();
    let saved = if keeps_earlier {
        Ok(())
    } else {
        file.finish().and(report::save(run, folder, &[])).and(report::save_tuned(run, workloads, folder))
    };
    print(&match args.format {
        Format::Table => report::run_text(run),
        Format::Json => serde_json::to_string_pretty(run)?,
    })?;
    saved?;
    if keeps_earlier {
        note(&format!("Nothing was measured, so the earlier run in {} is kept.", folder.display()));
        return Ok(());
    }
    if let Some(aside) = &file.moved_aside {
        note(&format!("The earlier run is now in {}.", aside.display()));
    }
    let (page, tuned) = (folder.join(report::PAGE), folder.join(report::TUNED));
    if tuned.is_file() {
        note(&format!("With the advice in place: {}", tuned.display()));
    }
    note(&format!("Report: {}", page.display()));
    if args.open
        && let Err(error) = open::that_detached(&page)
    {
        warn(&format!("cannot open a browser: {error}"));
    }
    Ok(())
}

fn status(run: &Run, failure: Option<Failure>, has_results: bool) -> Result<Status> {
    for statement in run.statements.iter().filter(|statement| statement.advice.is_some() && statement.touches_no_rows())
    {
        warn(&format!("{} touches no rows, so its timing says nothing", statement.name));
    }
    let failed = run.statements.iter().filter_map(|statement| Some((&statement.name, statement.error.as_ref()?)));
    match failure {
        Some(Failure::Interrupted) => Ok(interrupted(has_results)),
        Some(failure) => bail!(failure),
        None => {
            let reported = failed.inspect(|(name, error)| note(&format!("error: {name}: {error}"))).count();
            Ok(if reported == 0 { Status::Done } else { Status::Failed })
        }
    }
}

fn interrupted(has_results: bool) -> Status {
    note(if has_results {
        "Interrupted; what was measured is saved, and --resume goes on from there."
    } else {
        "Interrupted."
    });
    Status::Interrupted
}
