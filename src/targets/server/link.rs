//! One connection, whose every statement stops on Ctrl-C or at its time limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use itertools::Itertools;

use super::address::{Address, Tls};
use super::flavor::Flavor;
use super::{oceanbase, postgresql};
use crate::targets::{Execution, Failure};

pub const CONNECT_TIME: Duration = Duration::from_secs(10);
pub const KEEPALIVE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(20);
/// A cancel that overtakes its statement is lost, so it is sent again.
const CANCEL_AGAIN: Duration = Duration::from_secs(1);
/// A server that ignores cancels for this long is given up.
const CANCEL_TIME: Duration = Duration::from_secs(30);
const CLEAN_UP_TIME: Duration = Duration::from_secs(600);
/// The server's own limit is a little later than ours, so that a timeout is always recognised as one.
pub const SERVER_GRACE: Duration = Duration::from_secs(2);

/// Values as text; `None` is NULL.
pub type Row = Vec<Option<String>>;
pub type Canceller = Box<dyn Fn() + Send>;

/// A server's client library. A lost connection is `Failure::Fatal`.
pub trait Driver: Send {
    fn query(&mut self, sql: &str) -> Result<Vec<Row>, Failure>;

    /// Has the server parse, and not run, a text; it refuses one that holds several statements.
    fn parse_one(&mut self, sql: &str) -> Result<(), Failure>;

    /// Times a statement to its last row, keeping none.
    fn measure(&mut self, sql: &str, with_checksum: bool) -> Result<Execution, Failure>;

    /// `into` is a quoted table with its column list.
    fn load(&mut self, into: &str, rows: &[Row]) -> Result<(), Failure>;

    /// Cancels the running statement from outside.
    fn canceller(&self) -> Canceller;
}

/// Why there is no connection.
pub enum Refused {
    Credentials(String),
    Tls(String),
    Other(String),
    Interrupted,
}

impl Refused {
    pub fn explained(self, address: &Address) -> Failure {
        let cause = match self {
            Self::Interrupted => return Failure::Interrupted,
            Self::Credentials(cause) => {
                format!("{cause}; check the user, and the password in {}", address.flavor.password_variable())
            }
            Self::Tls(cause) => {
                format!("{cause}; name the server's CA with ?sslrootcert=FILE, or use ?sslmode=disable")
            }
            Self::Other(cause) => cause,
        };
        let cause = cause.split_whitespace().join(" ");
        let cause =
            address.password.iter().filter(|word| !word.is_empty()).fold(cause, |text, word| text.replace(word, "***"));
        Failure::Fatal(format!("cannot connect to {} at {address}: {cause}", address.flavor.name()))
    }
}

#[derive(Clone, Copy)]
enum Until {
    Interrupt,
    InterruptOr(Duration),
    /// For cleaning up, which Ctrl-C must not stop.
    Done,
}

pub struct Link {
    pub address: Address,
    interrupt: Arc<AtomicBool>,
    /// `None` once the connection is lost or closed.
    driver: Option<Box<dyn Driver>>,
    /// Sent at the start of every transaction, where the server's flavor asks for that.
    local_settings: Vec<String>,
    /// While a transaction is open, how many of the local settings are older than it.
    transaction: Option<usize>,
}

impl Link {
    pub fn open(address: &Address, interrupt: &Arc<AtomicBool>) -> Result<Self, Refused> {
        if address.tls != Tls::Off && address.root_certificate.as_ref().is_some_and(|path| !path.is_file()) {
            return Err(Refused::Other("the file that sslrootcert names does not exist".into()));
        }
        let target = address.clone();
        let opening = in_background(move || match target.flavor {
            Flavor::OceanBase => oceanbase::driver::open(&target),
            Flavor::PostgreSql => postgresql::driver::open(&target),
        });
        let started = Instant::now();
        while started.elapsed() < CONNECT_TIME {
            if interrupt.load(Ordering::Relaxed) {
                return Err(Refused::Interrupted);
            }
            match opening.recv_timeout(POLL) {
                Ok(driver) => {
                    return Ok(Self {
                        address: address.clone(),
                        interrupt: interrupt.clone(),
                        driver: Some(driver?),
                        local_settings: Vec::new(),
                        transaction: None,
                    });
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        Err(Refused::Other(format!("no such server answered within {} s", CONNECT_TIME.as_secs())))
    }

    /// A new connection to the same server, with pxtune's settings.
    pub fn another(&self) -> Result<Self, Failure> {
        self.another_heeding(&self.interrupt)
    }

    /// The same, deaf to Ctrl-C.
    pub fn another_to_clean_up(&self) -> Result<Self, Failure> {
        self.another_heeding(&Arc::default())
    }

    fn another_heeding(&self, interrupt: &Arc<AtomicBool>) -> Result<Self, Failure> {
        let mut link = Self::open(&self.address, interrupt).map_err(|refused| refused.explained(&self.address))?;
        link.set(&self.flavor().session())?;
        if self.flavor() == Flavor::PostgreSql {
            // A name given at login would stay with a pooled backend.
            link.set(&["SET LOCAL application_name = pxtune".into()])?;
            optional(link.set(&[postgresql::NOTICE_A_DEAD_CLIENT.into()]))?;
        }
        Ok(link)
    }

    /// Puts settings in force for all later statements.
    pub fn set(&mut self, settings: &[String]) -> Result<(), Failure> {
        self.execute_all(settings)?;
        if self.flavor().sets_per_transaction() {
            self.local_settings.extend_from_slice(settings);
        }
        Ok(())
    }

    pub fn begin(&mut self, read_only: bool) -> Result<(), Failure> {
        self.transaction.get_or_insert(self.local_settings.len());
        let begin = self.flavor().begin(read_only);
        // The line break ends a comment in a user's setting.
        let statements = [begin].into_iter().chain(self.local_settings.iter().map(String::as_str)).join("\n;");
        self.query(&statements).map(drop)
    }

    pub fn commit(&mut self) -> Result<(), Failure> {
        self.transaction = None;
        self.call_as_it_is(Until::Done, |driver| driver.query("COMMIT")).map(drop)
    }

    pub fn roll_back(&mut self) -> Result<(), Failure> {
        self.local_settings.truncate(self.transaction.take().unwrap_or(usize::MAX));
        let mut send = || self.call_as_it_is(Until::Done, |driver| driver.query("ROLLBACK"));
        // A late cancel can hit the first try.
        send().or_else(|_| send()).map(drop)
    }

    /// Does `work` under the link's settings: in the open transaction, or else in one of its own if they need that.
    pub fn as_one_step<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        if self.transaction.is_some() || !self.flavor().sets_per_transaction() {
            return work(self);
        }
        match self.begin(false).and_then(|()| work(self)) {
            Ok(value) => self.commit().map(|()| value),
            failed => self.undo(failed),
        }
    }

    /// For what cannot run in a transaction. No setting is in force, so the text must name its schema.
    pub fn execute_outside_transaction(&mut self, sql: String) -> Result<(), Failure> {
        self.call_as_it_is(Until::Interrupt, move |driver| driver.query(&sql)).map(drop)
    }

    pub fn flavor(&self) -> Flavor {
        self.address.flavor
    }

    /// The server rolls back whatever is open.
    pub fn close(&mut self) {
        self.driver = None;
    }

    pub fn query(&mut self, sql: &str) -> Result<Vec<Row>, Failure> {
        self.query_until(sql, Until::Interrupt)
    }

    /// A query's rows with NULL as empty text.
    pub fn texts<const N: usize>(&mut self, sql: &str) -> Result<Vec<[String; N]>, Failure> {
        let texts = |mut row: Row| std::array::from_fn(|at| row.get_mut(at).and_then(Option::take).unwrap_or_default());
        Ok(self.query(sql)?.into_iter().map(texts).collect())
    }

    pub fn column(&mut self, sql: &str) -> Result<Vec<String>, Failure> {
        Ok(self.texts(sql)?.into_iter().map(|[value]| value).collect())
    }

    /// A query's first value; `None` when there is none, or its view is missing or forbidden.
    pub fn value<T: std::str::FromStr>(&mut self, sql: &str) -> Result<Option<T>, Failure> {
        Ok(optional(self.column(sql))?.and_then(|values| values.first()?.parse().ok()))
    }

    pub fn execute_all(&mut self, statements: &[impl AsRef<str>]) -> Result<(), Failure> {
        statements.iter().try_for_each(|sql| self.query(sql.as_ref()).map(drop))
    }

    /// Fails unless the server reads a user's text as the safety rules did: as one statement, with the same quotes.
    pub fn confirm_reading(&mut self, sql: &str) -> Result<(), Failure> {
        let flavor = self.flavor();
        let depends_on_mode = sql.contains('\\') || (flavor == Flavor::OceanBase && sql.contains('"'));
        if depends_on_mode && self.value(flavor.reads_quotes_as_usual())? != Some(1) {
            let cause = "this session's settings change what quotes or backslashes mean, so it cannot be checked";
            return Err(Failure::Statement(cause.into()));
        }
        if !sql.contains(';') {
            return Ok(());
        }
        let sql = sql.to_owned();
        self.call(Until::Interrupt, move |driver| driver.parse_one(&sql))
    }

    pub fn load(&mut self, into: String, rows: Vec<Row>) -> Result<(), Failure> {
        self.call(Until::Interrupt, move |driver| driver.load(&into, &rows))
    }

    pub fn measure(&mut self, sql: &str, with_checksum: bool, limit: Option<Duration>) -> Result<Execution, Failure> {
        let sql = sql.to_owned();
        self.limited(limit, move |driver| driver.measure(&sql, with_checksum))
    }

    pub fn query_within(&mut self, sql: &str, limit: Option<Duration>) -> Result<Vec<Row>, Failure> {
        let sql = sql.to_owned();
        self.limited(limit, move |driver| driver.query(&sql))
    }

    /// Does `work` in a transaction that is always rolled back. If that fails, closing the connection does it.
    pub fn rolled_back<T>(
        &mut self,
        read_only: bool,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let outcome = self.begin(read_only).and_then(|()| work(self));
        self.undo(outcome)
    }

    fn undo<T>(&mut self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        match (outcome, self.roll_back()) {
            (outcome, Ok(_)) => outcome,
            (outcome, Err(failure)) => {
                self.close();
                Err(match outcome {
                    Err(first @ (Failure::Fatal(_) | Failure::Interrupted)) => first,
                    _ => Failure::Fatal(format!("{failure}; the server rolls back when a connection ends")),
                })
            }
        }
    }

    fn limited<T: Send + 'static>(
        &mut self,
        limit: Option<Duration>,
        work: impl FnOnce(&mut dyn Driver) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let Some(limit) = limit else { return self.call(Until::Interrupt, work) };
        self.query(&self.flavor().statement_limit(Some(limit.saturating_add(SERVER_GRACE))))?;
        let outcome = self.call(Until::InterruptOr(limit), work);
        let lifted = self.query_until(&self.flavor().statement_limit(None), Until::Done);
        outcome.and_then(|value| lifted.map(|_| value))
    }

    fn query_until(&mut self, sql: &str, until: Until) -> Result<Vec<Row>, Failure> {
        let sql = sql.to_owned();
        self.call(until, move |driver| driver.query(&sql))
    }

    fn reason_to_stop(&self, until: Until, elapsed: Duration) -> Option<Failure> {
        match until {
            Until::Done => (elapsed > CLEAN_UP_TIME).then_some(Failure::TimedOut(CLEAN_UP_TIME)),
            _ if self.interrupt.load(Ordering::Relaxed) => Some(Failure::Interrupted),
            Until::InterruptOr(limit) if elapsed > limit => Some(Failure::TimedOut(limit)),
            _ => None,
        }
    }

    fn call<T: Send + 'static>(
        &mut self,
        until: Until,
        work: impl FnOnce(&mut dyn Driver) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.as_one_step(|link| link.call_as_it_is(until, work))
    }

    /// Lends the driver to another thread, so that this one is free to cancel its statement or to give it up.
    fn call_as_it_is<T: Send + 'static>(
        &mut self,
        until: Until,
        work: impl FnOnce(&mut dyn Driver) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        if let Some(failure) = self.reason_to_stop(until, Duration::ZERO) {
            return Err(failure);
        }
        let mut driver = self.driver.take().ok_or_else(|| lost("it is closed"))?;
        let cancel = driver.canceller();
        let started = Instant::now();
        let finished = in_background(move || (work(driver.as_mut()), started.elapsed(), driver));
        let mut cancelled: Option<Instant> = None;
        loop {
            match finished.recv_timeout(if cancelled.is_some() { CANCEL_AGAIN } else { POLL }) {
                Ok((outcome, took, driver)) => {
                    self.driver = (!matches!(outcome, Err(Failure::Fatal(_)))).then_some(driver);
                    // A cancelled SLEEP ends without an error, so the outcome alone does not tell.
                    return self.reason_to_stop(until, took).map_or(outcome, Err);
                }
                Err(RecvTimeoutError::Disconnected) => return Err(lost("its driver failed")),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Some(reason) = self.reason_to_stop(until, started.elapsed()) {
                if cancelled.get_or_insert_with(Instant::now).elapsed() > CANCEL_TIME {
                    return Err(if matches!(reason, Failure::Interrupted) {
                        reason
                    } else {
                        lost("it ignores cancels")
                    });
                }
                cancel();
            }
        }
    }
}

pub fn lost(cause: impl std::fmt::Display) -> Failure {
    Failure::Fatal(format!("lost the connection to the server: {cause}"))
}

/// Turns the server's refusal of a statement into `None`.
pub fn optional<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(Failure::Statement(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Receiver<T> {
    let (sender, receiver) = crossbeam_channel::bounded(1);
    std::thread::spawn(move || drop(sender.send(work())));
    receiver
}
