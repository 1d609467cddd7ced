//! Follows a statement through views, routines, triggers and cascades, and refuses what a rollback may not undo.

use std::collections::BTreeSet;

use itertools::Itertools;
use sqlparser::tokenizer::Token;

use super::OceanBase;
use super::audit::literals;
use crate::Failure;
use crate::dialect::{SafetyRules, Syntax};
use crate::link::Link;
use crate::safety::Tokens;
use crate::script::Subject;

/// In stored code these act outside the transaction, or run SQL that cannot be read here.
const LASTING: [&str; 9] =
    ["global", "@@global", "persist", "password", "outfile", "dumpfile", "kill", "prepare", "execute"];
const SYSTEM_DATABASES: [&str; 4] = ["oceanbase", "mysql", "information_schema", "sys"];
const UNUSED_NAME: &str = "pxtune_no_such_function";

/// A database and a name in it.
type Place = (String, String);

/// A text that may run.
struct Piece {
    /// Where its names without a database are found.
    database: String,
    tokens: Tokens,
    /// In lower case, the names of the tables that it writes.
    writes: BTreeSet<String>,
    is_stored: bool,
}

#[derive(Default)]
pub struct Trail {
    pub written: BTreeSet<Place>,
    /// Each with its table's name first.
    pub triggers: BTreeSet<(String, String)>,
    /// The written tables whose triggers this user may not see.
    pub with_hidden_triggers: Vec<String>,
    waiting: Vec<Piece>,
    seen_calls: BTreeSet<Place>,
    /// Each with whether it is written.
    seen_views: BTreeSet<(Place, bool)>,
}

/// Follows only the routines that a text calls, as its tables are pxtune's own.
pub fn check_calls(link: &mut Link, tokens: &Tokens) -> Result<(), Failure> {
    let calls = tokens.calls();
    let routines =
        format!("SELECT 1 FROM information_schema.routines WHERE LOWER(routine_name) IN ({})", literals(&calls));
    if calls.is_empty() || link.column(&routines)?.is_empty() {
        return Ok(());
    }
    let mut trail = Trail::default();
    let piece =
        Piece { database: current_database(link)?, tokens: tokens.clone(), writes: BTreeSet::new(), is_stored: false };
    trail.follow_calls(link, &piece, false)?;
    trail.follow_all(link).map(drop)
}

fn current_database(link: &mut Link) -> Result<String, Failure> {
    Ok(link.column("SELECT DATABASE()")?.concat())
}

impl Trail {
    pub fn of_statement(link: &mut Link, subject: &Subject) -> Result<Self, Failure> {
        let effects = &subject.effects;
        let writes = match effects.written.as_slice() {
            [] if effects.writes => subject.tokens.names(),
            tables => tables.iter().map(|table| table.name.to_lowercase()).collect(),
        };
        let piece =
            Piece { database: current_database(link)?, tokens: subject.tokens.clone(), writes, is_stored: false };
        Self { waiting: vec![piece], ..Self::default() }.follow_all(link)
    }

    fn follow_all(mut self, link: &mut Link) -> Result<Self, Failure> {
        while let Some(piece) = self.waiting.pop() {
            self.follow_calls(link, &piece, true)?;
            self.follow_tables(link, &piece)?;
        }
        Ok(self)
    }

    fn add_routine_or_trigger(&mut self, (database, name): &Place, body: &str) -> Result<(), Failure> {
        let refuse = |cause: &str| Failure::Statement(format!("it runs {name}, which {cause}"));
        let tokens = read(name, body)?;
        let names = tokens.names();
        if let Some(word) = names.iter().find(|word| LASTING.contains(&word.as_str()) || word.starts_with("dbms_")) {
            return Err(refuse(&format!("uses {}, and no rollback would undo that", word.to_uppercase())));
        }
        let mut writes = tokens.written_names();
        if tokens.find(&["UPDATE", "DELETE"]).is_some()
            && (tokens.find(&["JOIN", "USING"]).is_some() || has_table_list(&tokens))
        {
            // A write of joined tables may go to any of them.
            writes = names;
        }
        if !writes.is_empty() && tokens.positions().any(|at| OceanBase.leads_outside(&tokens, at)) {
            return Err(refuse("may write on another server, where a rollback is not sure to reach"));
        }
        self.waiting.push(Piece { database: database.clone(), tokens, writes, is_stored: true });
        Ok(())
    }

    /// With `seeks_hidden`, it also asks the server about each name that the catalog does not show this user.
    fn follow_calls(&mut self, link: &mut Link, piece: &Piece, seeks_hidden: bool) -> Result<(), Failure> {
        let tokens = &piece.tokens;
        let mut calls = Vec::new();
        for at in tokens.positions().filter(|at| *tokens.before(*at) != Token::Period) {
            let (name, is_procedure) =
                (tokens.dotted_name(at), piece.is_stored && tokens.is(at.wrapping_sub(1), &["CALL"]));
            let place = match name.as_slice() {
                [name] => (piece.database.to_lowercase(), name.clone()),
                [database, name] => (database.clone(), name.clone()),
                _ => continue,
            };
            let is_call = is_procedure || *tokens.token(at + 2 * name.len() - 1) == Token::LParen;
            if is_call && self.seen_calls.insert(place.clone()) {
                calls.push((place, is_procedure));
            }
        }
        if calls.is_empty() {
            return Ok(());
        }
        let routines: Vec<[String; 3]> = link.texts(&format!(
            "SELECT routine_schema, routine_name, routine_definition FROM information_schema.routines \
             WHERE LOWER(routine_name) IN ({}) AND routine_schema <> 'oceanbase'",
            literals(calls.iter().map(|((_, name), _)| name))
        ))?;
        for (place, is_procedure) in calls {
            let is_it = |[database, name, _]: &&[String; 3]| (database.to_lowercase(), name.to_lowercase()) == place;
            let visible = routines.iter().filter(is_it).collect_vec();
            if visible.is_empty() && seeks_hidden && (is_procedure || is_function(link, &place)?) {
                return Err(unreadable(&place.1));
            }
            for [database, name, body] in visible {
                self.add_routine_or_trigger(&(database.clone(), name.clone()), body)?;
            }
        }
        Ok(())
    }

    fn follow_tables(&mut self, link: &mut Link, piece: &Piece) -> Result<(), Failure> {
        let names = piece.tokens.names();
        let tables: Vec<[String; 3]> = link.texts(&format!(
            "SELECT table_schema, table_name, table_type FROM information_schema.tables \
             WHERE LOWER(table_schema) IN ({}) AND LOWER(table_name) IN ({})",
            literals(names.iter().chain([&piece.database.to_lowercase()])),
            literals(&names)
        ))?;
        for [database, name, kind] in &tables {
            let (place, is_written) = ((database.clone(), name.clone()), piece.writes.contains(&name.to_lowercase()));
            if is_written
                && (SYSTEM_DATABASES.contains(&database.as_str()) || !["BASE TABLE", "VIEW"].contains(&kind.as_str()))
            {
                // OceanBase stores every base table transactionally, whatever its ENGINE clause says.
                return Err(Failure::Statement(format!(
                    "{database}.{name} is no ordinary table, so a rollback may not undo a write"
                )));
            }
            if kind == "VIEW" && self.seen_views.insert((place.clone(), is_written)) {
                let view = format!(
                    "SELECT view_definition FROM information_schema.views WHERE {}",
                    is_at("table_schema", "table_name", &place)
                );
                let tokens = read(name, &link.column(&view)?.concat())?;
                let writes = if is_written { tokens.names() } else { BTreeSet::new() };
                self.waiting.push(Piece { database: database.clone(), tokens, writes, is_stored: true });
            } else if kind != "VIEW" && is_written {
                self.follow_write(link, place)?;
            }
        }
        // Stored code runs with its definer's rights, so it can write a table that this user cannot even see.
        let is_listed = |name: &String| tables.iter().any(|[_, table, _]| table.to_lowercase() == *name);
        for name in piece.tokens.written_names().into_iter().filter(|name| piece.is_stored && !is_listed(name)) {
            if !may_see_triggers(link, &(piece.database.clone(), name.clone()))? {
                self.with_hidden_triggers.push(name);
            }
        }
        Ok(())
    }

    fn follow_write(&mut self, link: &mut Link, table: Place) -> Result<(), Failure> {
        if !self.written.insert(table.clone()) {
            return Ok(());
        }
        if !may_see_triggers(link, &table)? {
            self.with_hidden_triggers.push(table.1.clone());
        }
        let triggers = link.texts(&format!(
            "SELECT trigger_name, action_statement FROM information_schema.triggers WHERE {}",
            is_at("event_object_schema", "event_object_table", &table)
        ))?;
        for [name, body] in triggers {
            self.add_routine_or_trigger(&(table.0.clone(), name.clone()), &body)?;
            self.triggers.insert((table.1.clone(), name));
        }
        let children = link.texts(&format!(
            "SELECT constraint_schema, table_name FROM information_schema.referential_constraints \
             WHERE {} AND (update_rule IN ('CASCADE', 'SET NULL') OR delete_rule IN ('CASCADE', 'SET NULL'))",
            is_at("unique_constraint_schema", "referenced_table_name", &table)
        ))?;
        children.into_iter().try_for_each(|[database, child]| self.follow_write(link, (database, child)))
    }
}

fn unreadable(name: &str) -> Failure {
    Failure::Statement(format!("it may run {name}, whose text this user may not read, so pxtune cannot judge it"))
}

fn read(name: &str, text: &str) -> Result<Tokens, Failure> {
    Tokens::read(text, &OceanBase).ok().filter(|tokens| !tokens.code.is_empty()).ok_or_else(|| unreadable(name))
}

fn is_at(database_column: &str, name_column: &str, (database, name): &Place) -> String {
    format!("{database_column} = {} AND {name_column} = {}", OceanBase.literal(database), OceanBase.literal(name))
}

/// Whether an UPDATE or DELETE names several tables before its SET or FROM, or a DELETE names its target first.
fn has_table_list(tokens: &Tokens) -> bool {
    tokens
        .positions()
        .filter(|at| tokens.is(*at, &["UPDATE", "DELETE"]) && !tokens.is(at.wrapping_sub(1), &["KEY", "FOR"]))
        .any(|verb| {
            let mut head = (verb + 1..tokens.code.len()).take_while(|at| !tokens.is(*at, &["SET", "FROM"]));
            head.any(|at| tokens.is(verb, &["DELETE"]) || *tokens.token(at) == Token::Comma)
        })
}

/// The server answers differently when it parses a call of a stored function than one of a name that is not there.
fn is_function(link: &mut Link, (database, name): &Place) -> Result<bool, Failure> {
    let mut refusal =
        |name: &str| match link.parse_one(&format!("SELECT {}.{}()", OceanBase.quote(database), OceanBase.quote(name)))
        {
            Ok(()) => Ok(None),
            Err(Failure::Statement(cause)) => Ok(cause.rsplit_once("(error ").map(|(_, code)| code.to_owned())),
            Err(failure) => Err(failure),
        };
    Ok(!database.is_empty() && refusal(name)? != refusal(UNUSED_NAME)?)
}

fn may_see_triggers(link: &mut Link, (database, table): &Place) -> Result<bool, Failure> {
    let scopes = ["*.*".into(), format!("`{database}`.*"), format!("`{database}`.`{table}`")];
    let covers = |grant: &String| {
        let Some((privileges, rest)) = grant.split_once(" ON ") else { return false };
        (privileges.contains("ALL PRIVILEGES") || privileges.contains("TRIGGER"))
            && scopes.iter().any(|scope| rest.starts_with(scope))
    };
    Ok(link.column("SHOW GRANTS")?.iter().any(covers))
}
