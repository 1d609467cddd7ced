//! The prompt: line editing, history, and statements over several lines.

use std::sync::atomic::Ordering;

use anyhow::Result;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use super::Client;
use crate::cli::{note, report_error, warn};
use crate::workload::Workload;
use pxtune_sql as sql;

const HISTORY_FILE: &str = ".pxtune_history";

const HELP: &str = "\
End a statement with `;`. Ctrl-C stops a statement, and `exit` or Ctrl-D leaves.
  CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITION BY HASH (id) PARTITIONS 8;
  -- load: t generate 1000000
  EXPLAIN ANALYZE UPDATE /*+ ENABLE_PARALLEL_DML PARALLEL(4) */ t SET v = 0;
  SHOW VARIABLES LIKE '%parallel%';";

pub fn converse(client: &mut Client) -> Result<()> {
    let mut editor = DefaultEditor::new()?;
    let mut history = std::env::home_dir().map(|home| home.join(HISTORY_FILE));
    if let Some(Err(error)) = history.as_ref().filter(|path| path.exists()).map(|path| editor.load_history(path)) {
        warn(&format!("cannot read ~/{HISTORY_FILE}: {error}"));
    }
    note(concat!("pxtune ", env!("CARGO_PKG_VERSION"), ", built-in engine. Type `help` for examples."));
    client.timed = true;
    while let Some(entry) = read_entry(&mut editor)? {
        match command(&entry) {
            Some(PromptCommand::Exit) => break,
            Some(PromptCommand::Help) => note(HELP),
            None => {
                // CREATE DATABASE LINK holds a password.
                if !entry.to_uppercase().contains("IDENTIFIED") {
                    editor.add_history_entry(entry.trim_end())?;
                }
                if let Some(Err(error)) = history.as_ref().map(|path| editor.append_history(path)) {
                    warn(&format!("cannot save ~/{HISTORY_FILE}: {error}"));
                    history = None;
                }
                client.session.options.interrupt.store(false, Ordering::Relaxed);
                if let Err(error) = Workload::parse("input", &entry).and_then(|script| client.run(&script)) {
                    report_error(&error);
                }
            }
        }
    }
    Ok(())
}

enum PromptCommand {
    Exit,
    Help,
}

fn command(entry: &str) -> Option<PromptCommand> {
    match entry.trim().trim_end_matches(';').to_lowercase().as_str() {
        "exit" | "quit" | "\\q" => Some(PromptCommand::Exit),
        "help" | "\\h" | "?" => Some(PromptCommand::Help),
        _ => None,
    }
}

/// Lines up to the end of a statement; `None` at the end of input. Ctrl-C drops what was typed.
fn read_entry(editor: &mut DefaultEditor) -> Result<Option<String>> {
    let mut entry = String::new();
    loop {
        match editor.readline(if entry.is_empty() { "pxtune> " } else { "     -> " }) {
            Ok(line) if entry.is_empty() && line.trim().is_empty() => {}
            Ok(line) => {
                entry = entry + &line + "\n";
                if command(&entry).is_some() || !sql::is_unfinished(&entry) {
                    return Ok(Some(entry));
                }
            }
            Err(ReadlineError::Interrupted) => entry.clear(),
            Err(ReadlineError::Eof) => return Ok(Some(entry).filter(|entry| !entry.is_empty())),
            Err(error) => return Err(error.into()),
        }
    }
}
