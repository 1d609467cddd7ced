//! What a workload will do on a server, settled before anything is sent.

use pxtune_sql::Source;
use pxtune_sql::parameters::{self, Bound, Parameter};

use crate::Failure;
use crate::dialect::Dialect;
use crate::safety::{Ddl, Effects, SetUp, Tokens};
use crate::table::ScratchTables;

/// A workload as a server needs to know it.
pub struct WorkloadText<'a> {
    pub name: &'a str,
    /// A bundled workload is written for OceanBase, and translated for other servers.
    pub is_bundled: bool,
    /// In the file's order.
    pub parts: Vec<WorkloadPart<'a>>,
}

pub enum WorkloadPart<'a> {
    SetUp(&'a Source),
    Load { table: &'a str, line: u64, fill: Fill<'a> },
    Measure { name: &'a str, sql: &'a str, bind: &'a [String] },
}

/// Makes a table's rows, and writes them.
pub type Fill<'a> = Box<dyn Fn(&mut ScratchTables) -> anyhow::Result<()> + 'a>;

pub struct Script<'a> {
    pub workload: &'a str,
    pub actions: Vec<Action<'a>>,
    pub needs_scratch: bool,
    pub warnings: Vec<String>,
    /// By name: each measured statement, or why it is left out.
    pub subjects: Vec<(&'a str, Result<Subject, String>)>,
}

pub enum Action<'a> {
    Send { sql: String, line: u64, kind: SetUp },
    Load { table: &'a str, line: u64, fill: &'a Fill<'a> },
}

/// A statement that may be measured.
#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub text: String,
    pub parameters: Vec<Parameter>,
    pub tokens: Tokens,
    pub effects: Effects,
    /// Whether it may touch the user's own tables.
    pub is_live: bool,
    /// Whether its transaction is read-only, which also stops a write hidden in a function.
    pub is_read_only: bool,
    /// Whether several clients will run it at once.
    pub is_concurrent: bool,
}

impl<'a> Script<'a> {
    /// Fails if any set-up would reach outside a scratch space.
    pub fn new(
        workload: &'a WorkloadText<'a>,
        dialect: &'static dyn Dialect,
        options: &crate::ServerOptions,
    ) -> Result<Self, Failure> {
        let (mut actions, mut warnings, mut measured) = (Vec::new(), Vec::new(), Vec::new());
        // How many actions stand before the first measured statement, and how many before the last.
        let (mut before_first, mut before_last) = (None, 0);
        for part in &workload.parts {
            match part {
                WorkloadPart::SetUp(source) if is_for_client_alone(&source.text) => {}
                WorkloadPart::SetUp(source) => {
                    let line = source.position.line;
                    let place = format!("{}:{line}", workload.name);
                    let refuse = |cause| {
                        let namespace = dialect.namespace();
                        Failure::Fatal(format!(
                            "{place}: set-up runs in a scratch {namespace}, and this is refused: {cause}"
                        ))
                    };
                    let sql =
                        if workload.is_bundled { dialect.bundled_set_up(&source.text) } else { source.text.clone() };
                    let tokens = Tokens::read(&sql, dialect).map_err(refuse)?;
                    let kind = SetUp::of(&tokens).map_err(refuse)?;
                    if kind != SetUp::Needless {
                        let (sql, warning) = dialect.confine_set_up(&sql, &tokens);
                        warnings.extend(warning.map(|warning| format!("{place}: {warning}")));
                        actions.push(Action::Send { sql, line, kind });
                    }
                }
                WorkloadPart::Load { table, line, fill } => actions.push(Action::Load { table, line: *line, fill }),
                WorkloadPart::Measure { name, sql, bind } => {
                    before_last = actions.len();
                    before_first.get_or_insert(before_last);
                    measured.push((*name, *sql, *bind));
                }
            }
        }
        let is_load = |action: &Action| matches!(action, Action::Load { .. });
        let needs_scratch = actions.iter().any(|action| is_load(action) || action.is(&[SetUp::Scratch]));
        // What follows the last measured statement and its loads, such as a closing DROP, must not come before it.
        let loads = actions[before_last..].iter().take_while(|action| is_load(action)).count();
        actions.truncate(before_last + loads);
        let is_late =
            |action: &&Action| !is_load(action) && !action.is(&[SetUp::Begin, SetUp::Commit, SetUp::Rollback]);
        if let Some(Action::Send { line, .. }) = actions.iter().skip(before_first.unwrap_or(0)).find(is_late) {
            warnings.push(format!(
                "{}:{line}: on a server all set-up runs first, so the statements above this line see it too",
                workload.name
            ));
        }
        actions.retain(|action| needs_scratch || action.is(&[SetUp::Setting, SetUp::Computed]));

        let subject = |name: &str, sql: &str, values: &[String]| {
            let text = if workload.is_bundled { dialect.bundled_statement(sql)? } else { sql.to_owned() };
            Subject::new(name, parameters::bind(&text, dialect.quoting(), values)?, dialect, needs_scratch, options)
        };
        let subjects = measured.into_iter().map(|(name, sql, values)| (name, subject(name, sql, values))).collect();
        Ok(Self { workload: workload.name, actions, needs_scratch, warnings, subjects })
    }
}

/// A line of SQL*Plus or psql, unless it connects elsewhere: skipping that would measure another database's tables.
fn is_for_client_alone(sql: &str) -> bool {
    let first = sql.split_whitespace().next().unwrap_or_default().to_lowercase();
    pxtune_sql::is_client_line(sql) && !["conn", "connect", "\\c", "\\connect"].contains(&first.as_str())
}

impl Action<'_> {
    fn is(&self, kinds: &[SetUp]) -> bool {
        matches!(self, Self::Send { kind, .. } if kinds.contains(kind))
    }
}

impl Subject {
    pub fn new(
        name: &str,
        Bound { text, parameters }: Bound,
        dialect: &'static dyn Dialect,
        in_scratch: bool,
        options: &crate::ServerOptions,
    ) -> Result<Self, String> {
        let tokens = Tokens::read(&text, dialect)?;
        let effects = Effects::of(&tokens)?;
        let escape = in_scratch.then(|| tokens.reaches_outside()).flatten();
        let is_live = !in_scratch || escape.is_some();
        if is_live && effects.ddl.is_some() && !dialect.rolls_back_ddl() {
            return Err(format!(
                "DDL commits on {}, so no rollback would undo it; it runs only on tables that the workload itself creates",
                dialect.id()
            ));
        }
        if is_live && !effects.is_read_only() && !options.allow_dml {
            let verb = if effects.writes { "writes to" } else { "locks rows of" };
            let because = escape.map(|cause| format!("{cause}, and ")).unwrap_or_default();
            return Err(format!(
                "{because}it {verb} {}; pass --allow-dml to run it in transactions that are rolled back",
                effects.targets()
            ));
        }
        let is_read_only = effects.is_read_only() && !options.allow_dml;
        Ok(Self {
            name: name.into(),
            text,
            parameters,
            tokens,
            effects,
            is_live,
            is_read_only,
            is_concurrent: options.clients > 1,
        })
    }

    /// What its runs do to the user's tables although they are rolled back.
    pub fn traces(&self) -> Option<String> {
        let of_writes = if self.effects.writes {
            format!(". It {}", self.tokens.dialect.traces_of_writes())
        } else {
            String::new()
        };
        let truncates = matches!(self.effects.ddl, Some(Ddl::Truncate { .. }));
        let blocked = if truncates { "readers and writers" } else { "writers" };
        (self.is_live && !self.effects.is_read_only()).then(|| {
            format!(
                "{}: each run is rolled back, but holds locks on {} that block other {blocked} while it runs{of_writes}",
                self.name,
                self.effects.targets()
            )
        })
    }
}
