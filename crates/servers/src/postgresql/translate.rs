//! The bundled workloads, which are written for OceanBase, in PostgreSQL's dialect. A user's SQL is never translated.

use itertools::Itertools;
use regex::Regex;
use sqlparser::ast::{
    Assignment, AssignmentTarget, Expr, FromTable, JoinConstraint, JoinOperator, OnInsert, Statement, TableFactor,
    TableWithJoins,
};
use sqlparser::dialect::MySqlDialect;
use sqlparser::parser::Parser;

/// Tables stay unpartitioned, as PostgreSQL's workers share a table by blocks and all its indexes are local.
pub fn set_up(text: &str) -> String {
    let rewrites = [
        (r"\s+PARTITION BY (KEY|HASH) \([^)]*\) PARTITIONS \d+$", ""),
        (r"\s+(GLOBAL|LOCAL)$", ""),
        (r"^(CREATE TABLE \w+) (LIKE \w+)$", "$1 ($2 INCLUDING ALL)"),
    ];
    rewrites.into_iter().fold(text.to_owned(), |text, (pattern, replacement)| {
        Regex::new(pattern).expect("the pattern is valid").replace(&text, replacement).into_owned()
    })
}

pub fn measured(text: &str) -> Result<String, String> {
    let statement = Parser::parse_sql(&MySqlDialect {}, text).ok().and_then(|mut statements| statements.pop());
    match statement {
        Some(Statement::Insert(insert)) if matches!(insert.on, Some(OnInsert::DuplicateKeyUpdate(_))) => {
            Err("left out: it shows OceanBase's partition-wise ON DUPLICATE KEY UPDATE, which PostgreSQL lacks".into())
        }
        Some(Statement::Insert(insert)) if insert.ignore => {
            Ok(format!("{} ON CONFLICT DO NOTHING", text.replacen(" IGNORE", "", 1)))
        }
        Some(Statement::Update(update)) if !update.table.joins.is_empty() => {
            let (targets, values): (Vec<_>, Vec<_>) =
                update.assignments.iter().map(assignment).process_results(|all| all.unzip())?;
            let target = targets.into_iter().all_equal_value().map_err(|_| untranslatable())?;
            let Unjoined { target, others, condition } = unjoin(&update.table, &target, &update.selection)?;
            Ok(format!("UPDATE {target}\nSET {}\nFROM {others}\nWHERE {condition}", values.join(", ")))
        }
        Some(Statement::Delete(delete)) if !delete.tables.is_empty() => {
            let (FromTable::WithFromKeyword(from) | FromTable::WithoutKeyword(from)) = &delete.from;
            let ([target], [from]) = (delete.tables.as_slice(), from.as_slice()) else { return Err(untranslatable()) };
            let Unjoined { target, others, condition } = unjoin(from, &target.to_string(), &delete.selection)?;
            Ok(format!("DELETE FROM {target}\nUSING {others}\nWHERE {condition}"))
        }
        _ => Ok(text.to_owned()),
    }
}

fn untranslatable() -> String {
    "left out: PostgreSQL has no such write of joined tables".into()
}

/// The alias of the table that is assigned to, and the assignment without it.
fn assignment(assignment: &Assignment) -> Result<(String, String), String> {
    match &assignment.target {
        AssignmentTarget::ColumnName(name) if let [table, column] = name.0.as_slice() => {
            Ok((table.to_string(), format!("{column} = {}", assignment.value)))
        }
        _ => Err(untranslatable()),
    }
}

struct Unjoined {
    target: String,
    others: String,
    condition: String,
}

/// Takes the target out of a chain of inner joins, whose conditions move to the WHERE clause.
fn unjoin(from: &TableWithJoins, target: &str, filter: &Option<Expr>) -> Result<Unjoined, String> {
    let mut tables = vec![&from.relation];
    let mut conditions = Vec::new();
    for join in &from.joins {
        let (JoinOperator::Join(JoinConstraint::On(on)) | JoinOperator::Inner(JoinConstraint::On(on))) =
            &join.join_operator
        else {
            return Err(untranslatable());
        };
        tables.push(&join.relation);
        conditions.push(on);
    }
    let is_target = |table: &&TableFactor| matches!(table, TableFactor::Table { alias: Some(alias), .. } if alias.name.value == target);
    let target = tables.remove(tables.iter().position(is_target).ok_or_else(untranslatable)?);
    Ok(Unjoined {
        target: target.to_string(),
        others: tables.iter().join(", "),
        condition: conditions.into_iter().chain(filter).map(|condition| format!("({condition})")).join(" AND "),
    })
}
