//! A statement and its parameters in the extended protocol.
//!
//! The statement has no name, and is prepared, bound and run in one exchange, so a pooler's backend keeps nothing of it.

use std::io;

use bytes::BytesMut;
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend;
use pxtune_sql::parameters::{Parameter, Sent};

/// Leaves it to the server to infer the type, as it does for a quoted literal.
const UNSPECIFIED: u32 = 0;
/// From the catalog pg_type. Ids of built-in types never change.
const TYPE_IDS: [(&[&str], u32); 19] = [
    (&["bool", "boolean"], 16),
    (&["bytea"], 17),
    (&["int8", "bigint"], 20),
    (&["int2", "smallint"], 21),
    (&["int4", "int", "integer"], 23),
    (&["text"], 25),
    (&["json"], 114),
    (&["float4", "real"], 700),
    (&["float8", "float"], 701),
    (&["varchar"], 1043),
    (&["date"], 1082),
    (&["time"], 1083),
    (&["timestamp", "datetime"], 1114),
    (&["timestamptz"], 1184),
    (&["interval"], 1186),
    (&["varbit"], 1562),
    (&["numeric", "decimal"], 1700),
    (&["uuid"], 2950),
    (&["jsonb"], 3802),
];

/// The type that the literal would have in the statement.
fn type_id(parameter: &Parameter) -> u32 {
    let name = parameter.type_name.as_deref().unwrap_or(match parameter.value {
        Sent::Boolean(_) => "bool",
        Sent::Integer(number) if i32::try_from(number).is_ok() => "int4",
        Sent::Integer(_) => "int8",
        Sent::Number(_) => "numeric",
        Sent::Bytes(_) => "bytea",
        Sent::Null | Sent::Text(_) => "unknown",
    });
    TYPE_IDS.iter().find(|(names, _)| names.contains(&name)).map_or(UNSPECIFIED, |(_, id)| *id)
}

fn text(parameter: &Parameter) -> Option<String> {
    match &parameter.value {
        Sent::Null => None,
        Sent::Boolean(truth) => Some(truth.to_string()),
        Sent::Integer(number) => Some(number.to_string()),
        Sent::Number(text) | Sent::Text(text) => Some(text.clone()),
        Sent::Bytes(bytes) => Some(bytes.iter().fold(r"\x".into(), |text, byte| format!("{text}{byte:02x}"))),
    }
}

/// Values and rows go as text, which every type can take. A row limit on Execute would keep the workers from starting.
pub fn write(sql: &str, parameters: &[Parameter], out: &mut BytesMut) -> io::Result<()> {
    frontend::parse("", sql, parameters.iter().map(type_id), out)?;
    let write_value = |parameter: &Parameter, out: &mut BytesMut| {
        let text = text(parameter).inspect(|text| out.extend_from_slice(text.as_bytes()));
        Ok(if text.is_some() { IsNull::No } else { IsNull::Yes })
    };
    frontend::bind("", "", [], parameters, write_value, [], out).map_err(|_| io::ErrorKind::InvalidInput)?;
    frontend::describe(b'P', "", out)?;
    frontend::execute("", 0, out).map(|()| frontend::sync(out))
}
