//! Counts a running statement's workers from a second connection.

use std::time::{Duration, Instant};

use crossbeam_channel::RecvTimeoutError;

use crate::link::Link;
use crate::server::PendingRun;
use crate::{Failure, ServerRun};

const SHORTEST_PAUSE: Duration = Duration::from_micros(500);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// Looks take the server's time. In a run this long they are too rare to matter.
pub const LONG_RUN_SECONDS: f64 = 2.0;

#[derive(Default)]
pub struct Watcher {
    second_link: Option<Link>,
}

impl Watcher {
    /// Makes the run, and returns the most that the query `count` gave meanwhile. It stops looking at `enough`.
    /// There is no count if the query or a second connection is refused.
    pub fn watch(
        &mut self,
        link: &mut Link,
        pending: &PendingRun,
        count: &str,
        enough: u32,
    ) -> Result<(ServerRun, Option<u32>), Failure> {
        if self.second_link.is_none() {
            self.second_link = link.fresh().ok();
        }
        let Some(second_link) = &mut self.second_link else { return Ok((pending.make(link)?, None)) };
        let Ok(Some(_)) = second_link.value::<u32>(count) else { return Ok((pending.make(link)?, None)) };
        let (running, ended) = crossbeam_channel::bounded::<()>(0);
        std::thread::scope(|scope| {
            let counting = scope.spawn(move || {
                let (started, mut most) = (Instant::now(), 0);
                let pause = || (started.elapsed() / 50).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
                while most < enough && ended.recv_timeout(pause()) == Err(RecvTimeoutError::Timeout) {
                    most = most.max(second_link.value(count).ok()??);
                }
                Some(most)
            });
            let run = pending.make(link);
            drop(running);
            let run = run?;
            let is_distorted = run.is_distorted || run.seconds < LONG_RUN_SECONDS;
            Ok((ServerRun { is_distorted, ..run }, counting.join().ok().flatten()))
        })
    }
}
