//! The PostgreSQL protocol, on the message codec of the `postgres` crate.
//!
//! That crate's own client is not safe here. It leaves named statements in a pooler's backends, hangs on a long result
//! with an enum or extension column, and sends cancels in a way that crashes PgBouncer 1.18.

mod certificate;
mod login;
mod prepared;
mod wire;

use std::sync::Arc;
use std::time::Instant;
use std::{fmt, io};

use fallible_iterator::FallibleIterator;
use itertools::Itertools;
use postgres_protocol::message::backend::{DataRowBody, ErrorResponseBody, Message};
use postgres_protocol::message::frontend;
use pxtune_sql::Quoting;
use pxtune_sql::parameters::Parameter;

use crate::Failure;
use crate::address::Address;
use crate::checksum::{self, Cell};
use crate::driver::{Canceller, Connected, Driver, Refused, TextRow, Timed, lost};
use crate::history::marked;
use login::{CancelKey, LoggedIn};
use wire::Wire;

const FLOAT4: u32 = 700;
const FLOAT8: u32 = 701;

struct Postgres {
    wire: Wire,
    cancel_key: CancelKey,
}

pub fn connect(address: &Address) -> Result<Connected, Refused> {
    let LoggedIn { wire, cancel_key, caveat } = login::log_in(address)?;
    let mut driver = Postgres { wire, cancel_key };
    let unwanted = match address.parameter("target_session_attrs") {
        Some("read-write") => Some("current_setting('transaction_read_only')::bool"),
        Some("read-only") => Some("NOT current_setting('transaction_read_only')::bool"),
        Some("primary") => Some("pg_is_in_recovery()"),
        Some("standby") => Some("NOT pg_is_in_recovery()"),
        _ => None,
    };
    if let Some(unwanted) = unwanted {
        let rows =
            driver.query(&format!("SELECT WHERE {unwanted}")).map_err(|failure| Refused::Other(failure.to_string()))?;
        if !rows.is_empty() {
            return Err(Refused::Other("it is not the kind of server that target_session_attrs asks for".into()));
        }
    }
    Ok(Connected { driver: Box::new(driver), caveats: caveat.into_iter().collect() })
}

#[derive(Default)]
struct ServerError {
    code: String,
    message: String,
    ends_connection: bool,
}

impl ServerError {
    fn read(body: &ErrorResponseBody) -> io::Result<Self> {
        body.fields().fold(Self::default(), |mut error, field| {
            let value = String::from_utf8_lossy(field.value_bytes());
            match field.type_() {
                b'C' => error.code = value.into(),
                b'M' => error.message = value.split_whitespace().join(" "),
                b'S' | b'V' => error.ends_connection |= value == "FATAL" || value == "PANIC",
                _ => {}
            }
            Ok(error)
        })
    }
}

impl fmt::Display for ServerError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} (SQLSTATE {})", self.message, self.code)
    }
}

impl Postgres {
    fn rows(&mut self, write: impl FnOnce(&mut bytes::BytesMut) -> io::Result<()>) -> Result<Vec<TextRow>, Failure> {
        let mut rows = Vec::new();
        let text = |value: Option<&[u8]>| value.map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        let read = |message, _: &mut Wire| {
            if let Message::DataRow(row) = message {
                rows.push(values(&row)?.into_iter().map(text).collect());
            }
            Ok(())
        };
        self.exchange(write, read).map(|()| rows)
    }

    /// Sends the messages that `write` makes, and shows `read` each answer until the server is ready again.
    fn exchange(
        &mut self,
        write: impl FnOnce(&mut bytes::BytesMut) -> io::Result<()>,
        mut read: impl FnMut(Message, &mut Wire) -> io::Result<()>,
    ) -> Result<(), Failure> {
        if let Err(error) = write(&mut self.wire.outgoing) {
            self.wire.outgoing.clear();
            return Err(Failure::Statement(format!("it cannot be sent: {error}")));
        }
        self.wire.send().map_err(lost)?;
        let mut outcome = Ok(());
        loop {
            match self.wire.receive().map_err(lost)? {
                Message::ReadyForQuery(_) => return outcome,
                Message::ErrorResponse(body) => match ServerError::read(&body).map_err(lost)? {
                    error if error.ends_connection => return Err(lost(error)),
                    error => outcome = Err(Failure::Statement(error.to_string())),
                },
                message => read(message, &mut self.wire).map_err(lost)?,
            }
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Without it the server logs an error; if the connection is lost, there is nobody to tell.
        frontend::terminate(&mut self.wire.outgoing);
        let _ = self.wire.send();
    }
}

fn values(row: &DataRowBody) -> io::Result<Vec<Option<&[u8]>>> {
    row.ranges().map(|range| Ok(range.map(|range| &row.buffer()[range]))).collect()
}

fn cell(value: Option<&[u8]>, type_id: u32) -> Cell<'_> {
    match (value, type_id) {
        // A parallel sum of reals may differ from the serial one in its third digit.
        (None, _) | (_, FLOAT4) => Cell::Null,
        (Some(text), FLOAT8) => String::from_utf8_lossy(text).parse().map_or(Cell::Null, Cell::double),
        (Some(text), _) => Cell::Exact(text),
    }
}

impl Driver for Postgres {
    fn query(&mut self, sql: &str) -> Result<Vec<TextRow>, Failure> {
        self.rows(|out| frontend::query(&marked(sql, Quoting::PostgreSql), out))
    }

    fn query_prepared(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Vec<TextRow>, Failure> {
        self.rows(|out| prepared::write(&marked(sql, Quoting::PostgreSql), parameters, out))
    }

    fn parse_one(&mut self, sql: &str) -> Result<(), Failure> {
        self.exchange(|out| frontend::parse("", sql, [], out).map(|()| frontend::sync(out)), |_, _| Ok(()))
    }

    fn measure(&mut self, sql: &str, parameters: &[Parameter], with_checksum: bool) -> Result<Timed, Failure> {
        let write = |out: &mut bytes::BytesMut| prepared::write(&marked(sql, Quoting::PostgreSql), parameters, out);
        let (mut type_ids, mut rows, mut sum) = (Vec::new(), 0, 0);
        let read = |message, _: &mut Wire| {
            match message {
                Message::RowDescription(columns) => {
                    type_ids = columns.fields().map(|field| Ok(field.type_oid())).collect()?
                }
                Message::DataRow(row) if with_checksum => {
                    checksum::add_row(
                        &mut sum,
                        values(&row)?.into_iter().zip(&type_ids).map(|(value, id)| cell(value, *id)),
                    );
                }
                Message::CommandComplete(done) => {
                    rows = done.tag()?.rsplit(' ').next().and_then(|count| count.parse().ok()).unwrap_or(0);
                }
                _ => {}
            }
            Ok(())
        };
        let started = Instant::now();
        self.exchange(write, read)?;
        Ok(Timed { seconds: started.elapsed().as_secs_f64(), rows, checksum: with_checksum.then_some(sum) })
    }

    fn load(&mut self, into: &str, rows: &[TextRow]) -> Result<(), Failure> {
        // In COPY's CSV an empty field is NULL unless it is quoted.
        let field = |value: &Option<String>| value.as_ref().map(|text| format!("\"{}\"", text.replace('"', "\"\"")));
        let lines: String =
            rows.iter().map(|row| row.iter().map(|value| field(value).unwrap_or_default()).join(",") + "\n").collect();
        let send_rows = |message, wire: &mut Wire| {
            if let Message::CopyInResponse(_) = message {
                frontend::CopyData::new(lines.as_bytes())?.write(&mut wire.outgoing);
                frontend::copy_done(&mut wire.outgoing);
                wire.send()?;
            }
            Ok(())
        };
        self.exchange(|out| frontend::query(&format!("COPY {into} FROM STDIN (FORMAT csv)"), out), send_rows)
    }

    fn canceller(&self) -> Canceller {
        let key = self.cancel_key.clone();
        Arc::new(move || drop(key.cancel()))
    }

    fn announced_id(&self) -> u32 {
        self.cancel_key.process.cast_unsigned()
    }
}
