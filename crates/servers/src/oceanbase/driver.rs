//! The MySQL protocol.

use std::sync::Arc;
use std::time::Instant;

use itertools::Itertools;
use mysql::consts::ColumnType;
use mysql::prelude::Queryable;
use mysql::{Conn, DriverError, Error, OptsBuilder, SslOpts, Value};
use pxtune_sql::parameters::Parameter;

use super::{OceanBase, cancel, prepared};
use crate::Failure;
use crate::address::{Address, TlsUse, Trust};
use crate::checksum::{self, Cell};
use crate::dialect::Syntax;
use crate::driver::{CONNECT_TIME, Canceller, Connected, Driver, KEEPALIVE, Refused, TextRow, Timed, lost};
use crate::history::marked;

const ACCESS_DENIED: u16 = 1045;
const NOT_SUPPORTED: u16 = 1235;
const TLS_DEMANDED: u16 = 3159;
const NO_CANCELS: &str = "this session cannot be told from those of other proxies, so pxtune cannot cancel its statements; \
                          give --timeout, which the server enforces by itself";
/// Far below the default `max_allowed_packet` of 16 MiB.
const INSERT_BYTES: usize = 512 << 10;

struct MySql {
    connection: Conn,
    canceller: Canceller,
}

pub fn connect(address: &Address) -> Result<Connected, Refused> {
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
    let connected = match address.tls.usage {
        TlsUse::Never => open(plain, None),
        TlsUse::IfDemanded => match open(plain.clone(), None) {
            Err(Error::MySqlError(error)) if error.code == TLS_DEMANDED => open_encrypted(address, &plain),
            outcome => outcome,
        },
        TlsUse::IfOffered => match open_encrypted(address, &plain) {
            Err(Error::DriverError(DriverError::TlsNotSupported)) => open(plain, None),
            outcome => outcome,
        },
        TlsUse::Always => open_encrypted(address, &plain),
    };
    connected.map_err(|error| match error {
        Error::MySqlError(error) if error.code == ACCESS_DENIED => Refused::Credentials(error.message),
        error if is_about_certificate(&error) => Refused::Certificate(cause(&error)),
        error => Refused::Other(cause(&error)),
    })
}

fn open(options: OptsBuilder, caveat: Option<String>) -> Result<Connected, Error> {
    let mut connection = Conn::new(options.clone())?;
    let canceller = cancel::canceller(&mut connection, options);
    let caveats = caveat.into_iter().chain(canceller.is_none().then(|| NO_CANCELS.into())).collect();
    let canceller = canceller.unwrap_or_else(|| Arc::new(|| ()));
    Ok(Connected { driver: Box::new(MySql { connection, canceller }), caveats })
}

/// Tries the strictest check first, and then as weak a one as `sslmode` allows.
fn open_encrypted(address: &Address, plain: &OptsBuilder) -> Result<Connected, Error> {
    // The library adds one file to the roots that it was built with.
    let roots = address.tls.root_certificate.clone().or_else(|| openssl_probe::probe().cert_file);
    let attempt = |trust: Trust| {
        let tls = SslOpts::default()
            .with_root_cert_path(roots.clone())
            .with_danger_skip_domain_validation(trust < Trust::IssuerAndHost)
            .with_danger_accept_invalid_certs(trust < Trust::Issuer);
        open(plain.clone().ssl_opts(tls), trust.caveat())
    };
    match attempt(Trust::IssuerAndHost) {
        Err(error) if is_about_certificate(&error) && address.tls.trust < Trust::IssuerAndHost => {
            attempt(address.tls.trust)
        }
        outcome => outcome,
    }
}

fn is_about_certificate(error: &Error) -> bool {
    !matches!(error, Error::MySqlError(_)) && cause(error).contains("certificate")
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

pub(super) fn failure(error: Error) -> Failure {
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
    fn query(&mut self, sql: &str) -> Result<Vec<TextRow>, Failure> {
        let text =
            |value| if let Value::Bytes(bytes) = value { Some(String::from_utf8_lossy(&bytes).into()) } else { None };
        let rows = self.connection.query_iter(sql).map_err(failure)?;
        rows.map(|row| Ok(row.map_err(failure)?.unwrap().into_iter().map(text).collect())).collect()
    }

    fn query_prepared(&mut self, sql: &str, parameters: &[Parameter]) -> Result<Vec<TextRow>, Failure> {
        prepared::query(&mut self.connection, sql, parameters)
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

    fn measure(&mut self, sql: &str, parameters: &[Parameter], with_checksum: bool) -> Result<Timed, Failure> {
        let sql = &*marked(sql, OceanBase.quoting());
        if !parameters.is_empty() {
            return prepared::measure(&mut self.connection, sql, parameters, with_checksum);
        }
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
        Ok(Timed { seconds, rows, checksum: with_checksum.then_some(sum) })
    }

    fn load(&mut self, into: &str, rows: &[TextRow]) -> Result<(), Failure> {
        let literal = |value: &Option<String>| value.as_ref().map_or("NULL".into(), |text| OceanBase.literal(text));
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
        self.canceller.clone()
    }

    fn announced_id(&self) -> u32 {
        self.connection.connection_id()
    }
}
