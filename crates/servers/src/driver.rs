//! What pxtune needs of a server's wire protocol.

use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use pxtune_sql::parameters::Parameter;

use crate::Failure;
use crate::address::Address;

pub const CONNECT_TIME: Duration = Duration::from_secs(10);
pub const KEEPALIVE: Duration = Duration::from_secs(20);

/// Values as text; `None` is NULL.
pub type TextRow = Vec<Option<String>>;
/// Cancels a connection's running statement from outside. It may block, and may fail unseen.
pub type Canceller = Arc<dyn Fn() + Send + Sync>;

/// One connection. When it is lost, the failure is `Fatal`.
pub trait Driver: Send {
    fn query(&mut self, sql: &str) -> Result<Vec<TextRow>, Failure>;

    /// Prepares a statement, runs it with these values, and leaves nothing prepared behind.
    fn query_prepared(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Vec<TextRow>, Failure>;

    /// Has the server parse, and not run, a text; it refuses one that holds several statements.
    fn parse_one(&mut self, sql: &str) -> Result<(), Failure>;

    /// Times a statement to its last row, keeping none. With parameters, it is a prepared statement.
    fn measure(&mut self, sql: &str, parameters: &[Parameter], with_checksum: bool) -> Result<Timed, Failure>;

    /// `into` is a quoted table with its column list.
    fn load(&mut self, into: &str, rows: &[TextRow]) -> Result<(), Failure>;

    fn canceller(&self) -> Canceller;

    /// The session's id as the login gave it. A pooler or proxy gives one of its own.
    fn announced_id(&self) -> u32;
}

#[derive(Debug, Clone, Copy)]
pub struct Timed {
    pub seconds: f64,
    /// Returned or written.
    pub rows: u64,
    pub checksum: Option<u64>,
}

pub struct Connected {
    pub driver: Box<dyn Driver>,
    /// What the user should know of this connection, such as a certificate that was not verified.
    pub caveats: Vec<String>,
}

/// Makes connections: real ones, or for a dry run ones that only record.
pub type Connector = Arc<dyn Fn(&Address) -> Result<Connected, Refused> + Send + Sync>;

/// Why there is no connection.
pub enum Refused {
    Credentials(String),
    Certificate(String),
    NoAnswer,
    Other(String),
    Interrupted,
}

impl Refused {
    pub fn explained(self, address: &Address) -> Failure {
        let cause = match self {
            Self::Interrupted => return Failure::Interrupted,
            Self::Credentials(cause) => {
                format!(
                    "{cause}; check the user, and the password in {}",
                    address.dialect.url_rules().password_variable
                )
            }
            Self::Certificate(cause) => format!(
                "{cause}; name the server's CA with ?sslrootcert=FILE, add sslmode=verify-ca if the certificate names \
                 another host, or encrypt without any check by ?sslmode=require and no CA file"
            ),
            Self::NoAnswer => format!("no answer came within {} s", CONNECT_TIME.as_secs()),
            Self::Other(cause) => cause,
        };
        let mut cause = cause.split_whitespace().join(" ");
        if let Some(password) = address.password.as_ref().filter(|password| !password.is_empty()) {
            cause = cause.replace(password, "***");
        }
        Failure::Fatal(format!("cannot connect to {} at {address}: {cause}", address.dialect.id()))
    }
}

pub fn lost(cause: impl std::fmt::Display) -> Failure {
    Failure::Fatal(format!("lost the connection to the server: {cause}"))
}
