//! How a server shared a statement's work among its workers, in words.

use itertools::Itertools;
use pxtune_advisor::findings::{FromWorkers, Obstacle, Unevenness};

use super::actor;
use crate::report::words::{count, percent};

pub fn message(figures: &FromWorkers) -> String {
    let part = |load: &Unevenness, of: &str| {
        format!("{} of {of}, {:.1} times its even share", percent(load.share), load.times_even_share)
    };
    match figures {
        FromWorkers::UnevenTimes { dop, dfo, column, load } => format!(
            "At DOP {dop}, by the server's audit, one worker of {} does {}, and the others wait for it. {}",
            actor(dfo),
            part(load, "the work"),
            column.as_ref().map_or("Look for uneven partitions, or a key with a very common value.".into(), |column| {
                format!("Its join is on {column}: look for a very common value there.")
            }),
        ),
        FromWorkers::UnevenRows { dop, node, column, load } => format!(
            "At DOP {dop}, one process gets {}, so the others have less to do above that node. Processes take blocks as \
             they go, so the rows that count lie close together in the table{}.",
            part(load, &format!("the rows of the {node}")),
            column.as_ref().map(|column| format!("; its condition is {column}")).unwrap_or_default(),
        ),
        FromWorkers::BusyLeader { dop, gathered_rows } => format!(
            "At DOP {dop}, {} pass through a Gather, and the leader reads each of them alone, so more workers gain \
             little. Filter or aggregate below the Gather.",
            count(gathered_rows, "row")
        ),
        FromWorkers::JoinByPartition { dop, partitions } => format!(
            "A join goes partition by partition, so at DOP {dop} it gets only {}. More partitions would let it use more.",
            count(partitions, "worker")
        ),
        FromWorkers::WriteKeptSerial { notes, obstacles } => {
            let (causes, remedies): (Vec<_>, Vec<_>) = obstacles.iter().map(obstacle).unzip();
            let quoted = notes.iter().map(|note| format!(" The server says: \"{note}\".")).join("");
            format!(
                "The write is serial because {}. To make it parallel, {}.{quoted}",
                causes.join(", and because "),
                remedies.iter().unique().join("; and ")
            )
        }
    }
}

fn obstacle(obstacle: &Obstacle) -> (String, String) {
    let (cause, remedy) = match obstacle {
        Obstacle::SeveralTables => ("it changes more than one table".into(), "write one statement for each table"),
        Obstacle::Ignore => ("it has IGNORE".into(), "leave out IGNORE"),
        Obstacle::Upsert { global_indexes } if global_indexes.is_empty() => (
            "it is a REPLACE or has ON DUPLICATE KEY UPDATE".into(),
            "use a plain INSERT, or partition source and target alike and copy the partition key",
        ),
        Obstacle::Upsert { global_indexes } => (
            format!(
                "it is a REPLACE or has ON DUPLICATE KEY UPDATE, and the global index {} rules out a partition-wise write",
                global_indexes.join(" and ")
            ),
            "use a plain INSERT, or else make every index local, partition source and target alike and copy the \
             partition key",
        ),
        Obstacle::ForeignKey { name } => (format!("of the foreign key {name}"), "drop the foreign keys while it runs"),
        Obstacle::Trigger { name } => (format!("of the trigger {name}"), "do without triggers"),
        Obstacle::SuppliedCounter { column } => (
            format!("it supplies {column}, an AUTO_INCREMENT column in the primary key"),
            "leave that column out of the INSERT",
        ),
    };
    (cause, remedy.into())
}
