//! The Gantt chart of a schedule. Places and sizes are percentages of the chart.

use anyhow::Result;
use askama::Template;
use itertools::Itertools;

use crate::report::schedule::Schedule;
use crate::report::wording::job::span;
use crate::report::words;

const TICKS: u32 = 4;

#[derive(Template)]
#[template(path = "schedule.html")]
struct Page<'s> {
    schedule: &'s Schedule<'s>,
    /// The time at the chart's right edge.
    seconds: f64,
}

pub fn page(schedule: &Schedule) -> Result<String> {
    Ok(Page {
        schedule,
        seconds: schedule.plan.seconds.max(schedule.deadline.unwrap_or(0.0).min(schedule.plan.seconds * 2.0)),
    }
    .render()?)
}

impl Page<'_> {
    fn place(&self, start: f64, end: f64) -> String {
        format!("left:{:.3}%;width:{:.3}%", 100.0 * start / self.seconds, 100.0 * (end - start) / self.seconds)
    }

    /// Job by job: each step's label, its bar's place and its figures.
    fn bars(&self) -> Vec<Bar> {
        let schedule = self.schedule;
        let slots = schedule.plan.slots.iter().sorted_by_key(|slot| (slot.job, slot.step));
        let bars = slots.map(|slot| Bar {
            job: schedule.jobs[slot.job].clone(),
            step: schedule.statement(slot).name.clone(),
            is_first: slot.step == 0,
            is_odd_job: slot.job % 2 == 1,
            figures: [schedule.dop(slot), slot.mode.workers.to_string(), span(slot.start), span(slot.end())],
            place: self.place(slot.start, slot.end()),
        });
        bars.collect()
    }

    /// The style of a column for each stretch of time, as high as the workers that are held in it.
    fn load(&self) -> Vec<String> {
        let column = |((start, workers), (end, _)): ((f64, u32), (f64, u32))| {
            format!(
                "{};height:{:.1}%",
                self.place(start, end),
                100.0 * f64::from(workers) / f64::from(self.schedule.workers)
            )
        };
        self.schedule.plan.workers_over_time().into_iter().tuple_windows().map(column).collect()
    }

    fn ticks(&self) -> Vec<String> {
        (0..=TICKS).map(|tick| span(self.seconds * f64::from(tick) / f64::from(TICKS))).collect()
    }

    /// `None` if it lies beyond the chart.
    fn deadline_place(&self) -> Option<String> {
        self.schedule
            .deadline
            .filter(|deadline| *deadline <= self.seconds)
            .map(|deadline| self.place(deadline, deadline))
    }
}

struct Bar {
    job: String,
    step: String,
    is_first: bool,
    is_odd_job: bool,
    figures: [String; 4],
    place: String,
}
