//! One connection, with its settings and its transaction.

mod chain;
mod line;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use itertools::Itertools;
use pxtune_sql::parameters::Parameter;

use crate::Failure;
use crate::address::Address;
use crate::dialect::Dialect;
use crate::driver::{Driver, TextRow, Timed};
use crate::server::terminated;
pub use chain::EarlierStep;
pub use line::Route;
use line::{Line, Wait};

/// The server's own limit is a little later than ours, so that a timeout is always recognised as one.
const SERVER_GRACE: Duration = Duration::from_secs(2);

pub struct Link {
    line: Line,
    /// What makes another connection like this one, or another transaction where the dialect sets per transaction.
    settings: Vec<String>,
    /// While a transaction is open, how many of the settings are older than it.
    transaction: Option<usize>,
    /// Whether that transaction holds a job's earlier steps.
    is_in_chain: bool,
}

impl Link {
    /// A connection with no settings yet.
    pub fn new(route: Route, driver: Box<dyn Driver>) -> Self {
        Self { line: Line::new(route, driver), settings: Vec::new(), transaction: None, is_in_chain: false }
    }

    fn open(route: Route) -> Result<Self, Failure> {
        let connected = route.connect().map_err(|refused| refused.explained(&route.address))?;
        Ok(Self::new(route, connected.driver))
    }

    /// A new connection to the same server, with none but pxtune's own settings.
    pub fn fresh(&self) -> Result<Self, Failure> {
        Self::open(self.line.route.clone())?.started()
    }

    /// A new connection with all the settings of this one.
    pub fn twin(&self) -> Result<Self, Failure> {
        let mut link = Self::open(self.line.route.clone())?;
        if !self.dialect().sets_per_transaction() {
            link.execute_all(&self.settings)?;
        }
        Ok(Self { settings: self.settings.clone(), ..link })
    }

    /// Replaces this connection with a `fresh` one. It closes first, as a user may be allowed only one.
    pub fn renew(&mut self) -> Result<(), Failure> {
        self.line.close();
        *self = self.fresh()?;
        Ok(())
    }

    fn started(mut self) -> Result<Self, Failure> {
        self.dialect().start_session(&mut self).map(|()| self)
    }

    /// Closes this connection, and commits statements over a new one that Ctrl-C does not stop.
    pub fn clean_up(&mut self, statements: &[String]) -> Result<(), Failure> {
        self.line.close();
        if self.line.is_server_frozen {
            return Err(Failure::Fatal("the server does not answer".into()));
        }
        let mut link = Self::open(Route { patience: Some(SERVER_GRACE), ..self.line.route.deaf() })?.started()?;
        statements.iter().try_for_each(|sql| link.as_one_step(|link| link.send(Wait::CleanUp, sql)).map(drop))
    }

    pub fn address(&self) -> &Address {
        &self.line.route.address
    }

    pub fn is_interrupted(&self) -> bool {
        self.line.route.is_interrupted()
    }

    pub fn interrupt(&self) -> &Arc<AtomicBool> {
        &self.line.route.interrupt
    }

    pub fn dialect(&self) -> &'static dyn Dialect {
        self.address().dialect
    }

    /// Has this and later connections check that the server is alive when a statement takes longer.
    pub fn set_patience(&mut self, patience: Option<Duration>) {
        self.line.route.patience = patience;
    }

    pub fn announced_id(&mut self) -> Result<u32, Failure> {
        self.line.call(Wait::Brief, |driver| Ok(driver.announced_id()))
    }

    /// Puts settings in force for all later statements.
    pub fn set(&mut self, settings: &[String]) -> Result<(), Failure> {
        self.execute_all(settings)?;
        self.remember(settings);
        Ok(())
    }

    /// Adds statements to what a `twin` starts with.
    pub fn remember(&mut self, settings: &[String]) {
        for setting in settings {
            // Of two equal settings the later one counts, so an old one need not be sent with every transaction.
            if self.dialect().sets_per_transaction() && self.transaction.is_none() {
                self.settings.retain(|earlier| earlier != setting);
            }
            self.settings.push(setting.clone());
        }
    }

    pub fn begin(&mut self, read_only: bool) -> Result<(), Failure> {
        self.transaction.get_or_insert(self.settings.len());
        let settings = if self.dialect().sets_per_transaction() { self.settings.as_slice() } else { &[] };
        let opening = [self.dialect().begin(read_only)].into_iter().chain(settings.iter().map(String::as_str));
        let statements = opening.map(terminated).join("\n");
        self.send(Wait::Brief, statements.trim_end_matches(';')).map(drop)
    }

    pub fn commit(&mut self) -> Result<(), Failure> {
        // A workload's own SET may have opened a transaction, by turning autocommit off.
        if self.transaction.take().is_none() && self.dialect().sets_per_transaction() {
            return Ok(());
        }
        self.send(Wait::CleanUp, self.dialect().commit()).map(drop)
    }

    pub fn roll_back(&mut self) -> Result<(), Failure> {
        if let Some(older) = self.transaction.take().filter(|_| self.dialect().sets_per_transaction()) {
            self.settings.truncate(older);
        }
        let sql = self.dialect().roll_back();
        match self.send(Wait::CleanUp, sql) {
            // A late cancel can hit the first try.
            Err(Failure::Statement(_)) => self.send(Wait::CleanUp, sql).map(drop),
            outcome => outcome.map(drop),
        }
    }

    /// Does `work` under the link's settings: in the open transaction, or else in one of its own if they need that.
    pub fn as_one_step<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Failure>) -> Result<T, Failure> {
        if self.transaction.is_some() || !self.dialect().sets_per_transaction() {
            return work(self);
        }
        match self.begin(false).and_then(|()| work(self)) {
            Ok(value) => self.commit().map(|()| value),
            failed => self.roll_back_after(failed),
        }
    }

    /// Does `work` in a transaction that is always rolled back.
    pub fn rolled_back<T>(
        &mut self,
        read_only: bool,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        if self.is_in_chain {
            return self.undone_within_chain(work);
        }
        let outcome = self.begin(read_only).and_then(|()| work(self));
        self.roll_back_after(outcome)
    }

    /// If the rollback fails, closing the connection does it.
    fn roll_back_after<T>(&mut self, outcome: Result<T, Failure>) -> Result<T, Failure> {
        let Err(failure) = self.roll_back() else { return outcome };
        self.line.close();
        Err(match (outcome, failure) {
            (Err(first @ (Failure::Fatal(_) | Failure::Interrupted)), _) => first,
            (_, Failure::Interrupted) => Failure::Interrupted,
            (_, failure) => Failure::Fatal(format!("{failure}; the server rolls back when a connection ends")),
        })
    }

    /// Does `work` while the server itself holds statements to the limit.
    pub fn within<T>(
        &mut self,
        limit: Option<Duration>,
        work: impl FnOnce(&mut Self) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let (dialect, Some(limit)) = (self.dialect(), limit) else { return work(self) };
        self.query(&dialect.statement_limit(Some(limit.saturating_add(SERVER_GRACE))))?;
        let outcome = work(self);
        // A failed transaction takes no further statement, and its settings end with it.
        if outcome.is_err() && dialect.sets_per_transaction() {
            return outcome;
        }
        let lifted = self.send(Wait::CleanUp, &dialect.statement_limit(None));
        outcome.and_then(|value| lifted.map(|_| value))
    }

    pub fn measure(
        &mut self,
        sql: &str,
        parameters: &[Parameter],
        with_checksum: bool,
        limit: Option<Duration>,
    ) -> Result<Timed, Failure> {
        let (sql, parameters) = (sql.to_owned(), parameters.to_vec());
        self.call(Wait::Measured(limit), move |driver| driver.measure(&sql, &parameters, with_checksum))
    }

    /// A query that runs the measured statement, as EXPLAIN ANALYZE does.
    pub fn query_measured(
        &mut self,
        sql: &str,
        parameters: &[Parameter],
        limit: Option<Duration>,
    ) -> Result<Vec<TextRow>, Failure> {
        self.query_waiting(Wait::Measured(limit), sql, parameters)
    }

    /// A brief query that may have parameters.
    pub fn query_with(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Vec<TextRow>, Failure> {
        self.query_waiting(Wait::Brief, sql, parameters)
    }

    fn query_waiting(&mut self, wait: Wait, sql: &str, parameters: &[Parameter]) -> Result<Vec<TextRow>, Failure> {
        let (sql, parameters) = (sql.to_owned(), parameters.to_vec());
        self.call(wait, move |driver| {
            if parameters.is_empty() { driver.query(&sql) } else { driver.query_prepared(&sql, &parameters) }
        })
    }

    /// A set-up statement, whose rows are not kept.
    pub fn execute_slow(&mut self, sql: &str) -> Result<(), Failure> {
        let sql = sql.to_owned();
        self.call(Wait::Long, move |driver| driver.measure(&sql, &[], false)).map(drop)
    }

    /// A query that reads whole tables.
    pub fn query_slow(&mut self, sql: &str) -> Result<Vec<TextRow>, Failure> {
        self.as_one_step(|link| link.send(Wait::Long, sql))
    }

    /// Settings may not be in force here, so the text must name its namespace.
    pub fn execute_outside_transaction(&mut self, sql: &str) -> Result<(), Failure> {
        self.send(Wait::Long, sql).map(drop)
    }

    pub fn load(&mut self, into: String, rows: Vec<TextRow>) -> Result<(), Failure> {
        self.call(Wait::Long, move |driver| driver.load(&into, &rows))
    }

    pub fn query(&mut self, sql: &str) -> Result<Vec<TextRow>, Failure> {
        self.as_one_step(|link| link.send(Wait::Brief, sql))
    }

    /// A query's rows with NULL as empty text.
    pub fn texts<const N: usize>(&mut self, sql: &str) -> Result<Vec<[String; N]>, Failure> {
        let texts =
            |mut row: TextRow| std::array::from_fn(|at| row.get_mut(at).and_then(Option::take).unwrap_or_default());
        Ok(self.query(sql)?.into_iter().map(texts).collect())
    }

    pub fn column(&mut self, sql: &str) -> Result<Vec<String>, Failure> {
        Ok(self.texts(sql)?.into_iter().map(|[value]| value).collect())
    }

    /// A query's first value; `None` when there is none, or its view is missing or forbidden.
    pub fn value<T: std::str::FromStr>(&mut self, sql: &str) -> Result<Option<T>, Failure> {
        Ok(optional(self.column(sql))?.and_then(|values| values.first()?.parse().ok()))
    }

    pub fn execute_all(&mut self, statements: &[String]) -> Result<(), Failure> {
        self.as_one_step(|link| statements.iter().try_for_each(|sql| link.query(sql).map(drop)))
    }

    /// Has the server parse a text without running it.
    pub fn parse_one(&mut self, sql: &str) -> Result<(), Failure> {
        let sql = sql.to_owned();
        self.call(Wait::Brief, move |driver| driver.parse_one(&sql))
    }

    /// Fails unless the server reads a user's text as the safety rules did: as one statement, with the same quotes.
    pub fn confirm_reading(&mut self, sql: &str) -> Result<(), Failure> {
        if let Some(check) = self.dialect().quotes_check(sql)
            && self.value(check)? != Some(1)
        {
            let cause = "this session's settings change what quotes or backslashes mean, so it cannot be checked";
            return Err(Failure::Statement(cause.into()));
        }
        if sql.contains(';') { self.parse_one(sql) } else { Ok(()) }
    }

    fn call<T: Send + 'static>(
        &mut self,
        wait: Wait,
        work: impl FnOnce(&mut dyn Driver) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        self.as_one_step(|link| link.line.call(wait, work))
    }

    /// Sends the text alone, with no transaction around it.
    fn send(&mut self, wait: Wait, sql: &str) -> Result<Vec<TextRow>, Failure> {
        let sql = sql.to_owned();
        self.line.call(wait, move |driver| driver.query(&sql))
    }
}

/// Turns the server's refusal of a statement into `None`.
pub fn optional<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(Failure::Statement(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}
