//! A sweep's clocks, and its progress on standard error: a bar on a terminal, a plain line now and then elsewhere.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use parking_lot::Mutex;

use crate::cli::{note, warn};
use crate::machine::{self, CoreTime};
use crate::sweep::{Host, NextRun, RunPurpose};

const BAR_STEPS: u64 = 1000;
/// Several of the ticks in which the system counts its load.
const REST: Duration = Duration::from_millis(40);
const SECONDS_BETWEEN_LINES: f64 = 5.0;
const SECONDS_BETWEEN_CALIBRATIONS: f64 = 0.5;

pub struct Console {
    interrupt: Arc<AtomicBool>,
    /// The clock that the run's samples are taken on, if they are taken on this machine.
    calibration_clock: Option<fn() -> f64>,
    /// For a command: the core time of the pauses between rounds.
    time_at_rest: Option<Mutex<CoreTime>>,
    bar: ProgressBar,
    start: f64,
    forecast: Once,
    next_line: Mutex<f64>,
    next_calibration: Mutex<f64>,
}

impl Console {
    pub fn new(interrupt: Arc<AtomicBool>, calibration_clock: Option<fn() -> f64>) -> Self {
        let style =
            ProgressStyle::with_template("[{bar:24}] {wide_msg}").unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(BAR_STEPS).with_style(style.progress_chars("=> "));
        let (next_line, next_calibration) = Default::default();
        Self {
            interrupt,
            calibration_clock,
            time_at_rest: None,
            bar,
            start: machine::wall_seconds(),
            forecast: Once::new(),
            next_line,
            next_calibration,
        }
    }

    /// A command's work may be done by a server on this machine, so others' load is judged only while it rests.
    pub fn judge_load_at_rest(&mut self) {
        self.time_at_rest = Some(Mutex::default());
    }

    fn show(&self, share_done: f64, message: String) {
        if !self.bar.is_hidden() {
            self.bar.set_position((share_done * BAR_STEPS as f64) as u64);
            self.bar.set_message(crate::report::inert(&message));
        } else if self.is_due(&self.next_line, SECONDS_BETWEEN_LINES) {
            note(&message);
        }
    }

    fn is_due(&self, next: &Mutex<f64>, interval: f64) -> bool {
        let (mut next, now) = (next.lock(), self.now());
        let due = now >= *next;
        if due {
            *next = now + interval;
        }
        due
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl Host for Console {
    fn now(&self) -> f64 {
        machine::wall_seconds() - self.start
    }

    fn calibrate(&self) -> Option<f64> {
        let due = self.calibration_clock.filter(|_| self.is_due(&self.next_calibration, SECONDS_BETWEEN_CALIBRATIONS));
        due.map(machine::calibration_seconds)
    }

    fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    fn loading(&self, step: &str, done: usize, total: usize) {
        self.show(done as f64 / total.max(1) as f64, step.into());
    }

    fn core_time(&self) -> Option<CoreTime> {
        let before = self.calibration_clock.and_then(|_| machine::core_time())?;
        let Some(time_at_rest) = &self.time_at_rest else { return Some(before) };
        std::thread::sleep(REST);
        let (after, mut total) = (machine::core_time()?, time_at_rest.lock());
        total.all += after.all - before.all;
        total.taken_by_others += after.taken_by_others - before.taken_by_others;
        Some(*total)
    }

    fn measuring(&self, &NextRun { statement, run, seconds_left }: &NextRun) {
        let stage = match run.purpose {
            RunPurpose::WarmUp => "warm-up".into(),
            RunPurpose::Search => "search".into(),
            RunPurpose::Round => format!("round {}", run.round),
        };
        let left = seconds_left.map(|left| humantime::format_duration(Duration::from_secs(left.ceil() as u64)));
        if let Some(left) = &left {
            self.forecast.call_once(|| self.bar.suspend(|| note(&format!("The sweep will take up to about {left}."))));
        }
        let left = left.map(|left| format!("up to {left} left; ")).unwrap_or_default();
        let share_done = seconds_left.map_or(0.0, |left| self.now() / (self.now() + left));
        self.show(share_done, format!("{left}measuring {statement}, {stage}, DOP {}", run.dop));
    }

    fn warn(&self, text: &str) {
        self.bar.suspend(|| warn(text));
    }
}
