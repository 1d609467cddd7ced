//! `pxtune calibrate`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use pxtune_advisor::measurements::Measurements;
use pxtune_advisor::model::{COSTS_FORMAT, Calibration, Costs, TooFewTimings, calibrate};
use pxtune_advisor::record::Basis;
use pxtune_engine::exec::Options;
use pxtune_plan::EngineId;
use pxtune_plan::tally::WorkKind;
use pxtune_servers::{ServerOptions, Session};

use super::sweep::Console;
use super::{Format, Status, Usage, catch_interrupt, note, print, start_loading_threads, values, warn};
use crate::report;
use crate::sweep::{self, Discard, Settings, Swept};
use crate::targets::builtin::Builtin;
use crate::targets::server::ServerTarget;
use crate::targets::{Failure, Target};
use crate::workload::{DataOptions, Workload};

const STATEMENTS: &str = include_str!("../../workloads/calibration.sql");
const LEFT_OUT_PREFIX: &str = "check_";
const DATA: DataOptions = DataOptions { scale: 1.0, seed: 1 };
const ROUNDS: u32 = 11;
/// For the server's runs. It leaves time, within five minutes, to load the tables and to fit.
const BUDGET: Duration = Duration::from_secs(220);
/// Higher DOPs would take much of a large server from its other users.
const MOST_DOP: u32 = 16;

/// Measure what an OceanBase server pays for each kind of work, for `pxtune sweep --like`
///
/// It times a fixed set of statements on tables of its own, in a scratch database that it drops afterwards. On two
/// cores that takes up to five minutes, and the server should be otherwise idle.
#[derive(clap::Args)]
#[command(after_help = "Example:
  pxtune calibrate --target mysql://me@staging:2881/shop --out costs.json
  pxtune sweep job.sql --like costs.json --cores 32")]
pub struct Args {
    /// The server: mysql://user@host:2881/db
    #[arg(long, value_name = "URL")]
    target: String,
    /// The file for the costs
    #[arg(long, value_name = "FILE", default_value = "costs.json")]
    out: PathBuf,
    /// The cores that the server may use, if it tells none or is held to fewer
    #[arg(long, value_name = "N", value_parser = values::cores)]
    cores: Option<u32>,
    /// How to print the costs and their error
    #[arg(long, value_enum, default_value_t = Format::Table)]
    format: Format,
}

pub fn run(args: Args) -> Result<Status> {
    if let Some(engine) = pxtune_servers::engine_of(&args.target).filter(|engine| *engine != EngineId::OceanBase) {
        bail!(Usage(format!(
            "{engine} executes differently from the built-in engine, so its costs would model nothing. Measure your \
             statements on it instead: pxtune sweep job.sql --target URL"
        )));
    }
    report::check_file_writable(&args.out).map_err(|error| Usage(format!("--out: {error:#}")))?;
    match measure(&args) {
        Err(error) if matches!(error.downcast_ref(), Some(Failure::Interrupted)) => {
            note("Interrupted.");
            Ok(Status::Interrupted)
        }
        Err(error) => Err(error),
        Ok((costs, calibration)) => {
            let saved = report::save_costs(&costs, &args.out);
            print(&match args.format {
                Format::Table => report::costs_text(&costs, &calibration.points),
                Format::Json => report::costs_json(&costs, &calibration.points)?,
            })?;
            saved?;
            note(&format!("Costs: {0}; use them with pxtune sweep --like {0}", args.out.display()));
            Ok(Status::Done)
        }
    }
}

fn measure(args: &Args) -> Result<(Costs, Calibration)> {
    let interrupt = catch_interrupt()?;
    start_loading_threads()?;
    let workloads = [Workload::parse("calibration", STATEMENTS)?];
    let options = ServerOptions {
        allow_dml: false,
        timeout: None,
        clients: 1,
        interrupt: interrupt.clone(),
        warn: std::sync::Arc::new(warn),
    };
    let mut server =
        ServerTarget::new(Session::connect(&args.target, options).map_err(Failure::from)?, &workloads, DATA)?;
    let cores = args
        .cores
        .or(server.cores())
        .ok_or_else(|| Usage("the server does not tell its cores; pass --cores".into()))?;
    let work_area_bytes = server.session.work_area_bytes().map_err(Failure::from)?;
    let dops = [1, 2, 4, cores.min(MOST_DOP)].into_iter().sorted().dedup().collect_vec();

    let sweep = |target: &mut dyn Target, settings: Settings| -> Result<Measurements> {
        let console = Console::new(interrupt.clone(), None);
        let Swept { measurements, failure } = sweep::sweep(target, &workloads, &settings, &console, &mut Discard, None);
        let unclean = target.finish().err();
        failure.or(unclean).map_or(Ok(measurements), |failure| Err(failure.into()))
    };
    let on_server = sweep(
        &mut server,
        Settings { runs: Some(ROUNDS), budget: Some(BUDGET), ..Settings::new(cores, Basis::Measured, dops.clone()) },
    )?;
    note("Counting the same statements' work on the built-in engine.");
    let mut builtin = Builtin::new(Options { interrupt: interrupt.clone(), ..Options::default() }, None, DATA);
    let counted = sweep(
        &mut builtin,
        Settings { runs: Some(1), tries_hints: false, ..Settings::new(cores, Basis::Projected, dops) },
    )?;

    let calibration = calibrate(&counted, &on_server, |name| name.starts_with(LEFT_OUT_PREFIX))
        .map_err(|few| too_few(few, &on_server))?;
    let microseconds = WorkKind::PRICED.map(|kind| (kind, three_digits(calibration.prices.of(kind) * 1e6)));
    let mut error = calibration.error;
    (error.time, error.speed_up) = (three_digits(error.time), three_digits(error.speed_up));
    let costs = Costs {
        format: COSTS_FORMAT,
        server: on_server.conditions.target.version,
        cores,
        calibrated: on_server.conditions.started,
        work_area_bytes,
        microseconds: microseconds.into(),
        serial_write_share: three_digits(calibration.prices.serial_write_share),
        error,
    };
    Ok((costs, calibration))
}

fn too_few(TooFewTimings { timed, wanted }: TooFewTimings, on_server: &Measurements) -> anyhow::Error {
    let failed =
        on_server.statements.iter().find_map(|runs| Some(format!("{} failed: {}", runs.name, runs.error.as_ref()?)));
    let cause = failed.unwrap_or("the server is too slow or too busy, or parallel_servers_target is below 6".into());
    anyhow!("only {timed} of {wanted} statements were timed at two DOPs, which is too few to fit the costs; {cause}")
}

/// More would only make the file harder to read.
fn three_digits(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}
