//! The driver of a dry run, which sends nothing and writes down what it is given.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use itertools::Itertools;
use pxtune_sql::parameters::Parameter;

use crate::Failure;
use crate::dialect::Dialect;
use crate::driver::{Canceller, Connected, Connector, Driver, TextRow, Timed};
use crate::server::terminated;

/// What a dry run would have sent. Reads of plans and of the catalog are left out, and a run that is repeated stands once.
#[derive(Clone, Default)]
pub struct Transcript(Arc<Mutex<Written>>);

#[derive(Default)]
struct Written {
    lines: Vec<String>,
    shown: HashSet<String>,
}

impl Transcript {
    fn written(&self) -> MutexGuard<'_, Written> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds a comment, unless it is there already.
    pub fn remark(&self, text: &str) {
        // A line break in a name must not end the comment.
        self.add_once(format!("-- {}", text.replace(['\n', '\r'], " ")));
    }

    /// The same, as the start of a new paragraph.
    pub fn heading(&self, text: &str) {
        self.add_once(format!("\n-- {}", text.replace(['\n', '\r'], " ")));
    }

    pub fn script(&self) -> String {
        self.written().lines.join("\n").trim_start().to_owned()
    }

    fn add(&self, text: String) {
        self.written().lines.push(text);
    }

    fn add_once(&self, text: String) {
        if self.written().shown.insert(text.clone()) {
            self.add(text);
        }
    }

    pub(crate) fn connector(&self) -> Connector {
        let transcript = self.clone();
        Arc::new(move |address| {
            let recorder = Recorder { dialect: address.dialect, transcript: transcript.clone(), transaction: None };
            Ok(Connected { driver: Box::new(recorder), caveats: Vec::new() })
        })
    }
}

struct Recorder {
    dialect: &'static dyn Dialect,
    transcript: Transcript,
    transaction: Option<OpenTransaction>,
}

#[derive(Default)]
struct OpenTransaction {
    statements: Vec<String>,
    /// Whether it has more in it than settings.
    does_work: bool,
}

impl Recorder {
    fn record(&mut self, sql: &str) {
        let is_rollback = sql == self.dialect.roll_back();
        let is_end = is_rollback || sql == self.dialect.commit();
        let is_begin = [true, false].into_iter().any(|read_only| sql.starts_with(self.dialect.begin(read_only)));
        if is_begin {
            self.transaction.get_or_insert_default();
        }
        let Some(transaction) = &mut self.transaction else {
            return match sql.split(' ').next() {
                _ if is_end => {}
                // These come again with every connection or run.
                Some("VACUUM" | "USE") => self.transcript.add_once(terminated(sql)),
                _ if self.dialect.bounds().iter().any(|bound| bound == sql) => {
                    self.transcript.add_once(terminated(sql))
                }
                _ => self.transcript.add(terminated(sql)),
            };
        };
        transaction.statements.push(terminated(sql));
        transaction.does_work |= !(is_begin || is_end || sql.starts_with("SET LOCAL ") || is_limit(self.dialect, sql));
        if let Some(ended) = self.transaction.take_if(|_| is_end).filter(|ended| ended.does_work) {
            let text = ended.statements.iter().join("\n");
            if is_rollback { self.transcript.add_once(text) } else { self.transcript.add(text) }
        }
    }
}

fn is_limit(dialect: &dyn Dialect, sql: &str) -> bool {
    sql.trim_end_matches(char::is_numeric) == dialect.statement_limit(None).trim_end_matches(char::is_numeric)
}

fn with_values(sql: &str, parameters: &[Parameter]) -> String {
    let values = parameters.iter().map(|parameter| &parameter.literal).join(", ");
    if parameters.is_empty() { sql.to_owned() } else { format!("{sql}\n-- Prepared, and run with: {values}") }
}

fn only_plans(sql: &str) -> bool {
    sql.starts_with("EXPLAIN ") && !sql.starts_with("EXPLAIN (ANALYZE")
}

impl Driver for Recorder {
    fn query(&mut self, sql: &str) -> Result<Vec<TextRow>, Failure> {
        if !only_plans(sql) && !["SELECT ", "WITH ", "SHOW "].iter().any(|start| sql.starts_with(start)) {
            self.record(sql);
        }
        // The settings of the open transaction may decide the plan.
        let earlier = self.transaction.iter().flat_map(|open| &open.statements).join("\n");
        Ok(self.dialect.dry_run_answer(&earlier, sql))
    }

    fn query_prepared(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Vec<TextRow>, Failure> {
        self.query(&with_values(sql, parameters))
    }

    fn parse_one(&mut self, _: &str) -> Result<(), Failure> {
        Ok(())
    }

    fn measure(&mut self, sql: &str, parameters: &[Parameter], with_checksum: bool) -> Result<Timed, Failure> {
        if !only_plans(sql) {
            self.record(&with_values(sql, parameters));
        }
        Ok(Timed { seconds: 0.001, rows: 1, checksum: with_checksum.then_some(0) })
    }

    fn load(&mut self, into: &str, rows: &[TextRow]) -> Result<(), Failure> {
        self.transcript.add(format!("-- {} rows are loaded into {into}.", rows.len()));
        Ok(())
    }

    fn canceller(&self) -> Canceller {
        Arc::new(|| ())
    }

    fn announced_id(&self) -> u32 {
        0
    }
}
