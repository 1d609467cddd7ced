//! The PostgreSQL protocol.

use std::error::Error as _;
use std::io::Write;
use std::time::Instant;

use itertools::Itertools;
use postgres::config::SslMode;
use postgres::error::{Severity, SqlState};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{FromSql, Type};
use postgres::{Client, Config, Error, NoTls, SimpleQueryMessage};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::targets::server::address::{Address, Tls};
use crate::targets::server::checksum::{self, Cell};
use crate::targets::server::link::{CONNECT_TIME, Canceller, Driver, KEEPALIVE, Refused, Row, lost};
use crate::targets::{Execution, Failure};

struct Postgres {
    client: Client,
    tls: Option<MakeRustlsConnect>,
}

pub fn open(address: &Address) -> Result<Box<dyn Driver>, Refused> {
    let mut config = Config::new();
    config
        .host(address.socket.as_ref().unwrap_or(&address.host))
        .port(address.port)
        .user(&address.user)
        .dbname(address.database.as_ref().unwrap_or(&address.user))
        .connect_timeout(CONNECT_TIME)
        .keepalives_idle(KEEPALIVE)
        .ssl_mode(match address.tls {
            Tls::Off => SslMode::Disable,
            Tls::IfOffered => SslMode::Prefer,
            Tls::Required => SslMode::Require,
        });
    if let Some(password) = &address.password {
        config.password(password);
    }
    if let Some(options) = &address.options {
        config.options(options);
    }
    let tls = (address.tls != Tls::Off).then(|| connector(address)).transpose().map_err(Refused::Other)?;
    let connected = tls.clone().map_or_else(|| config.connect(NoTls), |tls| config.connect(tls));
    let client = connected.map_err(|error| match cause(&error) {
        cause if error.code() == Some(&SqlState::INVALID_PASSWORD) || cause.contains("password missing") => {
            Refused::Credentials(cause)
        }
        cause if cause.contains("certificate") => Refused::Tls(cause),
        cause => Refused::Other(cause),
    })?;
    Ok(Box::new(Postgres { client, tls }))
}

/// Trusts the given CA file alone, or else the system's roots.
fn connector(address: &Address) -> Result<MakeRustlsConnect, String> {
    let mut roots = rustls::RootCertStore::empty();
    match &address.root_certificate {
        Some(path) => {
            let certificates = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            roots.add_parsable_certificates(
                certificates.map_err(|error| format!("cannot read {}: {error}", path.display()))?,
            );
        }
        // On a system without roots, every certificate is refused.
        None => {
            if let Ok((connector, _)) = MakeRustlsConnect::with_native_certs() {
                return Ok(connector);
            }
        }
    }
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but the MySQL driver uses it too")]
    let config = rustls::ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().map_err(|error| error.to_string())?;
    Ok(MakeRustlsConnect::new(config.with_root_certificates(roots).with_no_client_auth()))
}

fn cause(error: &Error) -> String {
    match error.as_db_error() {
        Some(error) => format!("{} (SQLSTATE {})", error.message().split_whitespace().join(" "), error.code().code()),
        None => error.source().map_or(error.to_string(), ToString::to_string),
    }
}

fn failure(error: Error) -> Failure {
    match error.as_db_error().and_then(|error| error.parsed_severity()) {
        Some(Severity::Error) => Failure::Statement(cause(&error)),
        _ => lost(cause(&error)),
    }
}

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(ty: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(match *ty {
            // A parallel sum of reals may differ from the serial one in its third digit.
            Type::FLOAT4 => Self::Null,
            Type::FLOAT8 => Self::double(f64::from_sql(ty, raw)?),
            _ => Self::Exact(raw),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Self::Null)
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl Driver for Postgres {
    fn query(&mut self, sql: &str) -> Result<Vec<Row>, Failure> {
        let rows = self.client.simple_query(sql).map_err(failure)?.into_iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some((0..row.len()).map(|at| row.get(at).map(String::from)).collect()),
            _ => None,
        });
        Ok(rows.collect())
    }

    fn parse_one(&mut self, sql: &str) -> Result<(), Failure> {
        self.client.prepare(sql).map(drop).map_err(failure)
    }

    fn measure(&mut self, sql: &str, with_checksum: bool) -> Result<Execution, Failure> {
        let started = Instant::now();
        let mut result = self.client.query_typed_raw(sql, std::iter::empty::<(i32, Type)>()).map_err(failure)?;
        let mut sum = 0;
        while let Some(row) = result.next().map_err(failure)? {
            if with_checksum {
                checksum::add_row(&mut sum, (0..row.len()).map(|at| row.try_get(at).unwrap_or(Cell::Null)));
            }
        }
        let (seconds, rows) = (started.elapsed().as_secs_f64(), result.rows_affected().unwrap_or(0));
        Ok(Execution { seconds, rows, checksum: with_checksum.then_some(sum), ..Execution::default() })
    }

    fn load(&mut self, into: &str, rows: &[Row]) -> Result<(), Failure> {
        // In COPY's CSV an empty field is NULL unless it is quoted.
        let field = |value: &Option<String>| value.as_ref().map(|text| format!("\"{}\"", text.replace('"', "\"\"")));
        let lines: String =
            rows.iter().map(|row| row.iter().map(|value| field(value).unwrap_or_default()).join(",") + "\n").collect();
        let mut copy = self.client.copy_in(&format!("COPY {into} FROM STDIN (FORMAT csv)")).map_err(failure)?;
        let written = copy.write_all(lines.as_bytes());
        copy.finish().map_err(failure)?;
        written.map_err(lost)
    }

    fn canceller(&self) -> Canceller {
        let (token, tls) = (self.client.cancel_token(), self.tls.clone());
        Box::new(move || drop(tls.clone().map_or_else(|| token.cancel_query(NoTls), |tls| token.cancel_query(tls))))
    }
}
