//! A bare connection that never keeps pxtune waiting for good: its statements stop on Ctrl-C or at their time limit,
//! and a server that has frozen is given up.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};

use crate::Failure;
use crate::address::Address;
use crate::dialect::LOCK_WAIT;
use crate::driver::{CONNECT_TIME, Connected, Connector, Driver, Refused, lost};

const POLL: Duration = Duration::from_millis(20);
/// A cancel that overtakes its statement is lost, so it is sent again.
const CANCEL_AGAIN: Duration = Duration::from_secs(1);
/// A server that takes logins, and still ignores a cancel or a rollback for this long, is given up.
const CANCEL_TIME: Duration = Duration::from_secs(30);
const CLEAN_UP_TIME: Duration = Duration::from_secs(600);

/// What it takes to open a connection and to know when to stop waiting.
#[derive(Clone)]
pub struct Route {
    pub address: Address,
    pub connector: Connector,
    pub interrupt: Arc<AtomicBool>,
    /// A statement's time limit. After it, pxtune checks whether the server is still alive.
    pub patience: Option<Duration>,
    pub warn: Arc<dyn Fn(&str) + Send + Sync>,
    /// Of earlier connections, which need not be told again.
    pub caveats_told: Arc<Mutex<HashSet<String>>>,
}

/// How long a statement may take.
#[derive(Clone, Copy)]
pub enum Wait {
    /// A setting, a plan or a look at the catalog.
    Brief,
    /// Set-up, whose time grows with the data.
    Long,
    Measured(Option<Duration>),
    /// Never cancelled, not even by Ctrl-C.
    CleanUp,
}

pub struct Line {
    pub route: Route,
    /// `None` once the connection is lost or closed.
    driver: Option<Box<dyn Driver>>,
    pub is_server_frozen: bool,
}

impl Route {
    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    pub fn connect(&self) -> Result<Connected, Refused> {
        let Self { address, connector, .. } = self.clone();
        let connecting = in_background(move || connector(&address));
        let started = Instant::now();
        while started.elapsed() < CONNECT_TIME {
            if self.is_interrupted() {
                return Err(Refused::Interrupted);
            }
            match connecting.recv_timeout(POLL) {
                Ok(outcome) => return outcome.inspect(|connected| self.tell(&connected.caveats)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Refused::Other("its driver failed".into())),
            }
        }
        Err(Refused::NoAnswer)
    }

    /// Any connection may be weaker than the first, as when a balancer leads it to another node.
    fn tell(&self, caveats: &[String]) {
        let mut told = self.caveats_told.lock().unwrap_or_else(PoisonError::into_inner);
        caveats.iter().filter(|caveat| told.insert(caveat.to_string())).for_each(|caveat| (self.warn)(caveat));
    }

    /// The same route, for work that Ctrl-C must not stop.
    pub fn deaf(&self) -> Self {
        Self { interrupt: Arc::default(), ..self.clone() }
    }

    /// Tells, after `delay`, whether the server answers a login at all. It does not try once `ended` is closed.
    fn probe(&self, delay: Duration, ended: &Receiver<()>) -> Receiver<bool> {
        let (route, ended) = (self.deaf(), ended.clone());
        in_background(move || {
            ended.recv_timeout(delay) != Err(RecvTimeoutError::Timeout)
                || !matches!(route.connect(), Err(Refused::NoAnswer))
        })
    }

    fn reason_to_cancel(&self, wait: Wait, elapsed: Duration) -> Option<Failure> {
        let limit = match wait {
            Wait::CleanUp => return None,
            _ if self.is_interrupted() => return Some(Failure::Interrupted),
            Wait::Brief => self.patience?.saturating_add(2 * LOCK_WAIT),
            Wait::Long => return None,
            Wait::Measured(limit) => limit?,
        };
        (elapsed > limit).then_some(Failure::TimedOut(limit))
    }
}

impl Line {
    pub fn new(route: Route, driver: Box<dyn Driver>) -> Self {
        Self { route, driver: Some(driver), is_server_frozen: false }
    }

    /// The server rolls back whatever is open.
    pub fn close(&mut self) {
        self.driver = None;
    }

    /// Lends the driver to another thread, so that this one is free to cancel its statement or to give it up.
    pub fn call<T: Send + 'static>(
        &mut self,
        wait: Wait,
        work: impl FnOnce(&mut dyn Driver) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        if let Some(failure) = self.route.reason_to_cancel(wait, Duration::ZERO) {
            return Err(failure);
        }
        let mut driver = self.driver.take().ok_or_else(|| lost("it is closed"))?;
        let cancel = driver.canceller();
        let started = Instant::now();
        let finished = in_background(move || (work(driver.as_mut()), started.elapsed(), driver));
        let (_while_waiting, call_ended) = crossbeam_channel::bounded(0);
        let mut overdue_since: Option<Instant> = None;
        let mut cancelling: Option<(Instant, Receiver<()>)> = None;
        let mut probe: Option<Receiver<bool>> = None;
        loop {
            match finished.recv_timeout(POLL) {
                Ok((outcome, took, driver)) => {
                    self.driver = (!matches!(outcome, Err(Failure::Fatal(_)))).then_some(driver);
                    if let Some((_, sent)) = cancelling {
                        // A cancel that is still on its way would hit the next statement.
                        let _ = sent.recv_timeout(CONNECT_TIME);
                    }
                    // A cancelled SLEEP ends without an error, so the outcome alone does not tell.
                    return self.route.reason_to_cancel(wait, took).map_or(outcome, Err);
                }
                Err(RecvTimeoutError::Disconnected) => return Err(lost("its driver failed")),
                Err(RecvTimeoutError::Timeout) => {}
            }
            let must_cancel = self.route.reason_to_cancel(wait, started.elapsed()).is_some();
            let is_due = |(at, sent): &(Instant, Receiver<()>)| at.elapsed() > CANCEL_AGAIN && !sent.is_empty();
            if must_cancel && cancelling.as_ref().is_none_or(is_due) {
                let cancel = cancel.clone();
                cancelling = Some((Instant::now(), in_background(move || cancel())));
            }
            let is_late = self.route.patience.is_some_and(|patience| started.elapsed() > patience);
            if !(must_cancel || is_late || self.route.is_interrupted()) {
                continue;
            }
            match probe.as_ref().map(Receiver::try_recv) {
                None => probe = Some(self.route.probe(CANCEL_AGAIN, &call_ended)),
                Some(Ok(true)) => probe = Some(self.route.probe(CONNECT_TIME, &call_ended)),
                Some(Ok(false)) => self.is_server_frozen = true,
                Some(Err(_)) => {}
            }
            let must_end = must_cancel || self.route.is_interrupted();
            let is_ignored = must_end && overdue_since.get_or_insert_with(Instant::now).elapsed() > CANCEL_TIME;
            let is_stuck = matches!(wait, Wait::CleanUp) && started.elapsed() > CLEAN_UP_TIME;
            if self.is_server_frozen || is_ignored || is_stuck {
                let cause = if self.is_server_frozen { "it has stopped answering" } else { "a statement will not end" };
                return Err(if self.route.is_interrupted() { Failure::Interrupted } else { lost(cause) });
            }
        }
    }
}

fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || drop(sender.send(work())));
    receiver
}
