//! The MySQL protocol.

use std::time::Instant;

use itertools::Itertools;
use mysql::consts::ColumnType;
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, Error, OptsBuilder, SslOpts, Value};

use crate::targets::server::address::{Address, Tls};
use crate::targets::server::checksum::{self, Cell};
use crate::targets::server::flavor::Flavor;
use crate::targets::server::link::{CONNECT_TIME, Canceller, Driver, KEEPALIVE, Refused, Row, lost};
use crate::targets::{Execution, Failure};

const ACCESS_DENIED: u16 = 1045;
const NOT_SUPPORTED: u16 = 1235;
/// Far below the default `max_allowed_packet` of 16 MiB.
const INSERT_BYTES: usize = 512 << 10;

struct MySql {
    connection: Conn,
    options: OptsBuilder,
}

pub fn open(address: &Address) -> Result<Box<dyn Driver>, Refused> {
    let plain = OptsBuilder::new()
        .ip_or_hostname(Some(if address.host.contains(':') {
            format!("[{}]", address.host)
        } else {
            address.host.clone()
        }))
        .tcp_port(address.port)
        .socket(address.socket.as_ref())
        .user(Some(&address.user))
        .pass(address.password.as_ref())
        .db_name(address.database.as_ref())
        // Otherwise a loopback connection moves to the socket file that the server names.
        .prefer_socket(false)
        .tcp_connect_timeout(Some(CONNECT_TIME))
        .tcp_keepalive_time_ms(Some(KEEPALIVE.as_millis() as u32));
    let tls =
        (address.tls != Tls::Off).then(|| SslOpts::default().with_root_cert_path(address.root_certificate.clone()));
    let connect = |options: OptsBuilder| Conn::new(options.clone()).map(|connection| MySql { connection, options });
    let connected = match connect(plain.clone().ssl_opts(tls)) {
        Err(Error::DriverError(DriverError::TlsNotSupported)) if address.tls == Tls::IfOffered => connect(plain),
        connected => connected,
    };
    match connected {
        Ok(driver) => Ok(Box::new(driver)),
        Err(Error::MySqlError(error)) if error.code == ACCESS_DENIED => Err(Refused::Credentials(error.message)),
        Err(error) if cause(&error).contains("certificate") => Err(Refused::Tls(cause(&error))),
        Err(error) => Err(Refused::Other(cause(&error))),
    }
}

/// The driver's own text wraps the cause in the names of its types.
fn cause(error: &Error) -> String {
    match error {
        Error::MySqlError(error) => format!("{} (error {})", error.message.split_whitespace().join(" "), error.code),
        Error::DriverError(DriverError::CouldNotConnect(Some((_, cause, _)))) => cause.clone(),
        Error::DriverError(DriverError::TlsNotSupported) => "the server does not offer TLS".into(),
        Error::DriverError(error) => error.to_string(),
        Error::IoError(error) => error.to_string(),
        Error::CodecError(error) => error.to_string(),
        other => other.to_string(),
    }
}

fn failure(error: Error) -> Failure {
    if matches!(error, Error::MySqlError(_)) { Failure::Statement(cause(&error)) } else { lost(cause(&error)) }
}

fn cell(value: &Value, column_type: ColumnType) -> Cell<'_> {
    let Value::Bytes(bytes) = value else { return Cell::Null };
    match column_type {
        ColumnType::MYSQL_TYPE_FLOAT => Cell::Null,
        ColumnType::MYSQL_TYPE_DOUBLE => String::from_utf8_lossy(bytes).parse().map_or(Cell::Null, Cell::double),
        _ => Cell::Exact(bytes),
    }
}

impl Driver for MySql {
    fn query(&mut self, sql: &str) -> Result<Vec<Row>, Failure> {
        let text =
            |value| if let Value::Bytes(bytes) = value { Some(String::from_utf8_lossy(&bytes).into()) } else { None };
        let rows = self.connection.query_iter(sql).map_err(failure)?;
        rows.map(|row| Ok(row.map_err(failure)?.unwrap().into_iter().map(text).collect())).collect()
    }

    fn parse_one(&mut self, sql: &str) -> Result<(), Failure> {
        // The driver always allows several statements in a text, but a prepared statement is only ever one.
        match self.connection.prep(sql) {
            Ok(statement) => self.connection.close(statement).map_err(failure),
            Err(Error::MySqlError(error)) if error.code == NOT_SUPPORTED => {
                Err(Failure::Statement("it holds a semicolon, and the server does not read it as one statement".into()))
            }
            Err(error) => Err(failure(error)),
        }
    }

    fn measure(&mut self, sql: &str, with_checksum: bool) -> Result<Execution, Failure> {
        let started = Instant::now();
        let mut result = self.connection.query_iter(sql).map_err(failure)?;
        let is_query = !result.columns().as_ref().is_empty();
        let (mut rows, mut sum) = (if is_query { 0 } else { result.affected_rows() }, 0);
        // An error can come in place of any row.
        for row in result.by_ref() {
            let row = row.map_err(failure)?;
            rows += 1;
            if with_checksum {
                let columns = row.columns_ref().iter().enumerate();
                checksum::add_row(&mut sum, columns.map(|(at, column)| cell(&row[at], column.column_type())));
            }
        }
        let seconds = started.elapsed().as_secs_f64();
        Ok(Execution { seconds, rows, checksum: with_checksum.then_some(sum), ..Execution::default() })
    }

    fn load(&mut self, into: &str, rows: &[Row]) -> Result<(), Failure> {
        let literal =
            |value: &Option<String>| value.as_ref().map_or("NULL".into(), |text| Flavor::OceanBase.literal(text));
        let mut values = String::new();
        for (index, row) in rows.iter().enumerate() {
            values += &format!("({}),", row.iter().map(literal).join(","));
            if values.len() >= INSERT_BYTES || index + 1 == rows.len() {
                values.pop();
                self.query(&format!("INSERT INTO {into} VALUES {values}"))?;
                values.clear();
            }
        }
        Ok(())
    }

    fn canceller(&self) -> Canceller {
        let options = self.options.clone().read_timeout(Some(CONNECT_TIME));
        let kill = format!("KILL QUERY {}", self.connection.connection_id());
        Box::new(move || drop(Conn::new(options.clone()).and_then(|mut other| other.query_drop(&kill))))
    }
}
