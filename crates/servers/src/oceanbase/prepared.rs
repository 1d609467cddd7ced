//! Prepared statements, in MySQL's binary protocol.

use std::time::Instant;

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};
use mysql::prelude::Queryable;
use mysql::{Conn, Row, Value};
use pxtune_sql::parameters::{Parameter, Sent};

use super::driver::failure;
use crate::Failure;
use crate::checksum::{self, Cell};
use crate::driver::{TextRow, Timed};

fn value(parameter: &Parameter) -> Result<Value, Failure> {
    let unsendable =
        |cause| Failure::Statement(format!("{} cannot be sent as a parameter: {cause}", parameter.literal));
    Ok(match (&parameter.value, parameter.type_name.as_deref()) {
        (_, Some("interval")) => return Err(unsendable("write INTERVAL ? DAY, and bind the number")),
        (Sent::Text(text), Some("date" | "datetime" | "timestamp")) => {
            moment(text).ok_or_else(|| unsendable("write it as 2025-01-31 or 2025-01-31 23:59:00"))?
        }
        (Sent::Null, _) => Value::NULL,
        (Sent::Boolean(truth), _) => Value::Int((*truth).into()),
        (Sent::Integer(number), _) => Value::Int(*number),
        (Sent::Number(digits), _) if digits.contains(['e', 'E']) => {
            Value::Double(digits.parse().map_err(|_| unsendable("it is no number"))?)
        }
        // The driver has no type for a decimal, and as a double it would lose digits.
        (Sent::Number(text) | Sent::Text(text), _) => Value::Bytes(text.clone().into()),
        (Sent::Bytes(bytes), _) => Value::Bytes(bytes.clone()),
    })
}

fn moment(text: &str) -> Option<Value> {
    let midnight = || NaiveDate::parse_from_str(text, "%Y-%m-%d").ok()?.and_hms_opt(0, 0, 0);
    let at = NaiveDateTime::parse_from_str(&text.replace('T', " "), "%Y-%m-%d %H:%M:%S%.f").ok().or_else(midnight)?;
    let [month, day, hour, minute, second] =
        [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(|part| part as u8);
    Some(Value::Date(at.year().try_into().ok()?, month, day, hour, minute, second, at.nanosecond() / 1000))
}

/// Shows `read` each row. An application prepares once and runs often, so preparing is not timed.
fn run(
    connection: &mut Conn,
    sql: &str,
    parameters: &[Parameter],
    mut read: impl FnMut(Row),
) -> Result<Timed, Failure> {
    let values = parameters.iter().map(value).collect::<Result<Vec<_>, _>>()?;
    let statement = connection.prep(sql).map_err(failure)?;
    let started = Instant::now();
    let rows = connection.exec_iter(&statement, values).and_then(|mut result| {
        let written = if result.columns().as_ref().is_empty() { result.affected_rows() } else { 0 };
        result.try_fold(written, |rows, row| row.map(&mut read).map(|()| rows + 1))
    });
    let seconds = started.elapsed().as_secs_f64();
    let closed = connection.close(statement);
    Ok(Timed { seconds, rows: rows.and_then(|rows| closed.map(|()| rows)).map_err(failure)?, checksum: None })
}

fn text(value: &Value) -> Option<String> {
    match value {
        Value::NULL => None,
        Value::Bytes(bytes) => Some(String::from_utf8_lossy(bytes).into()),
        other => Some(other.as_sql(true)),
    }
}

pub fn query(connection: &mut Conn, sql: &str, parameters: &[Parameter]) -> Result<Vec<TextRow>, Failure> {
    let mut rows = Vec::new();
    run(connection, sql, parameters, |row| rows.push(row.unwrap().iter().map(text).collect()))?;
    Ok(rows)
}

pub fn measure(
    connection: &mut Conn,
    sql: &str,
    parameters: &[Parameter],
    with_checksum: bool,
) -> Result<Timed, Failure> {
    let mut sum = 0;
    let timed = run(connection, sql, parameters, |row| {
        if with_checksum {
            let values = row.unwrap();
            let texts: Vec<_> = values.iter().map(text).collect();
            let cells = values.iter().zip(&texts).map(|pair| match pair {
                // A parallel sum of floats may differ from the serial one in its third digit.
                (Value::Float(_), _) | (_, None) => Cell::Null,
                (Value::Double(number), _) => Cell::double(*number),
                (_, Some(text)) => Cell::Exact(text.as_bytes()),
            });
            checksum::add_row(&mut sum, cells);
        }
    })?;
    Ok(Timed { checksum: with_checksum.then_some(sum), ..timed })
}
