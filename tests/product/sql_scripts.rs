//! Runs the sqllogictest scripts in the folders of tests/sql. They are read at run time, so a new case needs no rebuild.
//!
//! A record may hold several statements: its outcome is the first error, else the last rows, else the last count. A row
//! is its values with `|` between them. `skipif seekdb` marks a record that OceanBase's MySQL mode answers otherwise.
//! `PXTUNE_SCRIPT=windows` runs only the scripts with that in their path.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use mysql::prelude::Queryable;
use pxtune_engine::exec::Options;
use pxtune_engine::session::{Reply, STACK_BYTES, Session, printed_rows};
use pxtune_sql::{Piece, Position, Source};
use sqllogictest::{DB, DBOutput, DefaultColumnType, ExpectedError, Record, Runner, StatementExpect};

use crate::servers::private::{Engine, Server};

/// The folders whose SQL is OceanBase's MySQL mode, and those that only the built-in engine runs.
const SHARED_FOLDERS: [&str; 3] = ["queries", "expressions", "schemas"];
const BUILTIN_FOLDERS: [&str; 3] = ["builtin", "oracle", "refusals"];

type Output = DBOutput<DefaultColumnType>;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

enum Client {
    Builtin(Box<Session>),
    Seekdb(mysql::Conn),
}

impl Client {
    fn execute(&mut self, source: &Source) -> Result<Output, Refusal> {
        match self {
            Self::Builtin(session) => match session.execute(source).map(|response| response.reply) {
                Ok(Reply::Affected(count)) => Ok(DBOutput::StatementComplete(count)),
                Ok(Reply::Rows { columns, batches }) => Ok(rows(printed_rows(&columns, &batches))),
                Ok(Reply::Plan { text, .. }) => Ok(rows(text.lines().map(|line| vec![Some(line.to_owned())]))),
                Err(error) => Err(placed(error.position().unwrap_or(source.position), error)),
            },
            Self::Seekdb(connection) => {
                let refusal = |error: mysql::Error| Refusal(error.to_string());
                let result = connection.query_iter(&source.text).map_err(refusal)?;
                let (is_query, count) = (!result.columns().as_ref().is_empty(), result.affected_rows());
                let values = |row: mysql::Row| row.unwrap().into_iter().map(mysql::from_value).collect();
                let found: Vec<_> = result.map_ok(values).try_collect().map_err(refusal)?;
                Ok(if is_query { rows(found.into_iter()) } else { DBOutput::StatementComplete(count) })
            }
        }
    }
}

impl DB for Client {
    type Error = Refusal;
    type ColumnType = DefaultColumnType;

    fn run(&mut self, script: &str) -> Result<Output, Refusal> {
        let mut outcome = DBOutput::StatementComplete(0);
        for piece in
            pxtune_sql::split(script, pxtune_sql::Quoting::MySql).map_err(|error| placed(error.position, error))?
        {
            let Piece::Statement(source) = piece else { continue };
            let output = self.execute(&source)?;
            if matches!(output, DBOutput::Rows { .. }) || !matches!(outcome, DBOutput::Rows { .. }) {
                outcome = output;
            }
        }
        Ok(outcome)
    }

    fn engine_name(&self) -> &str {
        if matches!(self, Self::Builtin(_)) { "builtin" } else { "seekdb" }
    }
}

fn placed(position: Position, error: impl std::fmt::Display) -> Refusal {
    Refusal(format!("{}:{}: {error}", position.line, position.column))
}

fn rows(rows: impl Iterator<Item = Vec<Option<String>>>) -> Output {
    let print = |value: Option<String>| match value.as_deref() {
        None => "NULL".to_owned(),
        Some("") => "(empty)".to_owned(),
        Some(text) if text.trim() != text || text.contains(char::is_control) => format!("{text:?}"),
        Some(text) => text.to_owned(),
    };
    let rows = rows.map(|row| vec![row.into_iter().map(print).join("|")]).collect();
    DBOutput::Rows { types: vec![DefaultColumnType::Text], rows }
}

fn scripts(folders: &[&str]) -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sql");
    let wanted = std::env::var("PXTUNE_SCRIPT").unwrap_or_default();
    let files =
        folders.iter().flat_map(|folder| root.join(folder).read_dir().unwrap()).map(|file| file.unwrap().path());
    files.filter(|path| path.to_string_lossy().contains(&wanted)).sorted().collect()
}

/// Runs each script on a client of its own, after the statements of `set_up`, and reports every record that fails.
fn check(scripts: Vec<PathBuf>, set_up: &str, connect: impl Fn() -> Client + Sync) {
    assert!(!scripts.is_empty());
    let failures = |script: &PathBuf| {
        let mut client = connect();
        client.run(set_up).unwrap();
        let is_server = matches!(client, Client::Seekdb(_));
        let mut client = Some(client);
        let mut runner = Runner::new(move || std::future::ready(Ok::<_, Refusal>(client.take().unwrap())));
        runner.with_normalizer(String::clone);
        let run = |mut record: Record<DefaultColumnType>| {
            // A server words its errors in its own way.
            if let (true, Record::Statement { expected: StatementExpect::Error(error), .. }) = (is_server, &mut record)
            {
                *error = ExpectedError::Empty;
            }
            runner.run(record).err().map(|error| error.to_string())
        };
        sqllogictest::parse_file(script).unwrap().into_iter().filter_map(run).collect_vec()
    };
    let failures = std::thread::scope(|scope| {
        let work = || scripts.iter().flat_map(failures).collect_vec();
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).unwrap().join().unwrap()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn check_builtin(set_up: &str) {
    let connect = || Client::Builtin(Box::new(Session::new(Options::default())));
    check(scripts(&[SHARED_FOLDERS, BUILTIN_FOLDERS].concat()), set_up, connect);
}

#[test]
fn serially() {
    check_builtin("");
}

#[test]
fn at_dop_2_without_parallel_dml() {
    check_builtin("SET _force_parallel_query_dop = 2");
}

#[test]
fn at_dop_3_with_parallel_dml() {
    check_builtin("SET _force_parallel_query_dop = 3, _force_parallel_dml_dop = 3");
}

#[test]
fn at_dop_7_with_parallel_dml() {
    check_builtin("SET _force_parallel_query_dop = 7, _force_parallel_dml_dop = 7");
}

#[test]
#[ignore = "needs seekdb"]
fn on_seekdb() {
    let server = Server::shared(Engine::OceanBase);
    let set_up = "DROP DATABASE IF EXISTS scripts; CREATE DATABASE scripts COLLATE utf8mb4_bin; USE scripts;
                  SET NAMES utf8mb4 COLLATE utf8mb4_bin; SET time_zone = '+00:00'";
    check(scripts(&SHARED_FOLDERS), set_up, || Client::Seekdb(server.mysql()));
}
