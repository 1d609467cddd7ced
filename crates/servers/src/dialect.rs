//! What a kind of server must answer before there is a connection. No method has a default, so a new server compiles
//! only once it has answered everything.

use std::time::Duration;

use pxtune_advisor::measurements::Undo;
use pxtune_plan::EngineId;
use pxtune_sql::Quoting;
use sqlparser::ast::{Ident, Statement};

use crate::Failure;
use crate::address::{Address, UrlRules};
use crate::driver::{Connected, Refused, TextRow};
use crate::link::Link;
use crate::safety::{Ddl, Effects, SetUp, Tokens};
use crate::server::Server;

/// Every kind of server that `--target` can name.
pub const DIALECTS: &[&dyn Dialect] = &[&crate::oceanbase::OceanBase, &crate::postgresql::PostgreSql];

/// How long a statement of ours waits for someone else's lock.
pub const LOCK_WAIT: Duration = Duration::from_secs(10);
/// After this the server ends a transaction whose client has fallen silent, and so frees its locks.
pub const IDLE_TRANSACTION: Duration = Duration::from_secs(120);

pub trait Dialect: Syntax + Transactions + ScratchSpace + SafetyRules + JobSteps + Sync {
    fn id(&self) -> EngineId;

    fn url_rules(&self) -> &'static UrlRules;

    fn connect(&self, address: &Address) -> Result<Connected, Refused>;

    /// Fails if the connection leads to another product.
    fn recognise(&self, link: &mut Link) -> Result<Box<dyn Server>, Failure>;

    /// The least answer to a query that lets a dry run go on: that of an empty server which grants every DOP.
    /// `transaction` is what the open transaction has sent so far.
    fn dry_run_answer(&self, transaction: &str, sql: &str) -> Vec<TextRow>;
}

/// How the server reads and writes SQL.
pub trait Syntax {
    fn quoting(&self) -> Quoting;

    fn grammar(&self) -> &'static dyn sqlparser::dialect::Dialect;

    /// A second try at a statement that `grammar` cannot parse.
    fn parse_unusual(&self, sql: &str) -> Option<Statement>;

    fn quote(&self, name: &str) -> String;

    fn literal(&self, text: &str) -> String;

    /// A name as the catalog spells it.
    fn stored_name(&self, name: &Ident) -> String;

    /// If a session's settings can change where this text's quotes end, a query that gives 1 while they do not.
    fn quotes_check(&self, sql: &str) -> Option<&'static str>;

    /// A bundled workload's set-up, which is written for OceanBase.
    fn bundled_set_up(&self, sql: &str) -> String;

    /// A bundled workload's measured statement, or why the server has none like it.
    fn bundled_statement(&self, sql: &str) -> Result<String, String>;
}

/// How settings are made and runs are undone.
pub trait Transactions {
    /// Whether every statement runs in a transaction that makes the settings anew. That is needed where a pooler may
    /// give each transaction another backend, and hand what was set there on to other clients.
    fn sets_per_transaction(&self) -> bool;

    /// Makes the settings of a new connection.
    fn start_session(&self, link: &mut Link) -> Result<(), Failure>;

    /// Lifts the server's limit on a statement's time, and bounds the waits that could hold up others.
    fn bounds(&self) -> Vec<String>;

    /// Has the server stop a statement even when pxtune is no longer there to cancel it.
    fn statement_limit(&self, limit: Option<Duration>) -> String;

    /// Gives the microseconds that the workload's own SET or the DBA allows a statement.
    fn own_statement_limit(&self) -> String;

    /// Gives the microseconds that the server allows the statements of applications, if it limits them.
    fn usual_statement_limit(&self) -> &'static str;

    fn begin(&self, read_only: bool) -> &'static str;

    fn commit(&self) -> &'static str;

    fn roll_back(&self) -> &'static str;

    fn undo(&self) -> Undo;

    /// What an undone write still does, as a phrase whose subject is the run.
    fn traces_of_writes(&self) -> &'static str;

    /// Counts the statements that others are running, as far as this user may see them.
    fn other_statements(&self) -> &'static str;
}

/// The statements that make, fill, describe and remove scratch tables. A `scratch` name needs no quotes.
pub trait ScratchSpace {
    /// What holds the tables, in the server's own word.
    fn namespace(&self) -> &'static str;

    /// An expression for the one that is in use.
    fn current_namespace(&self) -> &'static str;

    fn create_scratch(&self, scratch: &str) -> String;

    /// Afterwards the scratch tables are the only ones in sight, and other runs can tell that they are in use.
    fn enter_scratch(&self, scratch: &str) -> Vec<String>;

    /// The last statement is the one to show a user.
    fn drop_scratch(&self, scratch: &str) -> Vec<String>;

    /// Lists the namespaces that no visible connection is using.
    fn unused_namespaces(&self) -> &'static str;

    fn is_missing_table(&self, error: &str) -> bool;

    /// Runs outside any transaction.
    fn gather_statistics(&self, scratch: &str, table: &str) -> String;

    /// Brings a table back to its size after an undone write. Runs outside any transaction.
    fn tidy(&self, scratch: &str, table: &str) -> Option<String>;

    /// Moves a counter past the values that a load brought.
    fn catch_up_counter(&self, table: &str, column: &str) -> Option<String>;

    fn describe(&self, table: &str) -> TableQueries;

    /// The type in OceanBase's syntax that is nearest to a declared one, or else that one itself.
    fn portable_type(&self, declared: &str) -> String;

    /// The RANGE or LIST partitioning that generated rows must fall within, in OceanBase's syntax.
    fn partitioning(&self, link: &mut Link, table: &str) -> Result<Option<String>, Failure>;

    /// A condition on `information_schema.columns` that leaves out the columns which the server fills by itself.
    fn is_given_column(&self) -> &'static str;

    /// An integer hash of a list of values.
    fn row_hash(&self, values: &str) -> String;
}

/// Queries on the catalog. Truth values are 0 and 1, and each key's rows stand together in its columns' order.
pub struct TableQueries {
    /// Name, type, nullable, default, is a counter. Columns that the server computes are left out.
    pub columns: String,
    /// Key's name, which is `PRIMARY` for the primary key, and column.
    pub unique_keys: String,
    /// Key's name, column, parent table, parent's column.
    pub foreign_keys: String,
}

/// What a job's steps need, beyond queries and writes.
pub trait JobSteps {
    fn rolls_back_ddl(&self) -> bool;

    /// Takes back, in the scratch space, what no rollback does.
    fn undo_ddl(&self, ddl: &Ddl) -> Option<String>;

    /// Whether a SET gives values to the user's own variables alone, so that it can be repeated within a transaction.
    fn sets_only_user_variables(&self, tokens: &Tokens) -> bool;

    /// Where advice is settings and not a hint, the statements that take those settings back, one to a line.
    fn reset_after(&self, advice: &str) -> Option<String>;
}

/// The server's own additions to the rules in `safety`. An `Err` is the reason for a refusal.
pub trait SafetyRules {
    /// Fails if the server might end this block comment elsewhere than the tokeniser did.
    fn check_comment(&self, inside: &str) -> Result<(), String>;

    /// Whether the name at this position leads outside the current namespace without a dot.
    fn leads_outside(&self, tokens: &Tokens, at: usize) -> bool;

    /// Judges the set-up that only this server has. `None` leaves a statement to the shared rules.
    fn own_set_up(&self, tokens: &Tokens) -> Option<Result<SetUp, String>>;

    /// Whether a comma in a SET starts another variable, and not another value.
    fn sets_several_variables(&self) -> bool;

    /// Set-up in a form that leaves nothing behind in the connection's backend, and a warning if that changes its sense.
    fn confine_set_up(&self, sql: &str, tokens: &Tokens) -> (String, Option<&'static str>);

    /// Fails if no rollback would undo this statement here.
    fn check_measured(&self, tokens: &Tokens, effects: &Effects) -> Result<(), String>;
}
