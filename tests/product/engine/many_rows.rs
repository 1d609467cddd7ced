//! The paths that only full batches take, held against answers that are worked out here.

use std::collections::BTreeMap;

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use crate::support::{rows_of, sql};

const DOPS: [u32; 5] = [1, 2, 3, 7, 20];

struct Fact {
    key: i64,
    divisor: i64,
    note: String,
}

/// `keys` holds 9,000 keys that lie `stride` apart. Of the 40,000 facts, many have one hot key, and some have none.
fn tables(stride: i64) -> (TempDir, String, Vec<Fact>) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(stride as u64);
    let fact = |row: usize| Fact {
        key: match random.random_range(0..10) {
            0..3 => 0,
            3 => random.random_range(-200 * stride..9200 * stride),
            _ => random.random_range(-100..8900) * stride,
        },
        divisor: random.random_range(0..4),
        note: format!("{}{row}", "long text ".repeat(row % 4)),
    };
    let facts = (0..40_000).map(fact).collect_vec();
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, lines: Vec<String>| {
        let path = folder.path().join(name);
        std::fs::write(&path, lines.join("\n")).unwrap();
        format!("-- load: {} {}\n", name.trim_end_matches(".csv"), path.display())
    };
    let loads = [
        save("ks.csv", (-100..8900).map(|at: i64| format!("{},{}", at * stride, at.rem_euclid(7))).collect()),
        save(
            "facts.csv",
            facts
                .iter()
                .enumerate()
                .map(|(id, fact)| format!("{id},{},{},{}", fact.key, fact.divisor, fact.note))
                .collect(),
        ),
    ];
    let script = format!(
        "CREATE TABLE ks (k BIGINT PRIMARY KEY, kind INT NOT NULL);
         CREATE TABLE facts (id INT PRIMARY KEY, k BIGINT NOT NULL, divisor INT NOT NULL, note VARCHAR(60) NOT NULL)
           PARTITION BY HASH (id) PARTITIONS 3;\n{}",
        loads.concat()
    );
    (folder, script, facts)
}

/// `{hint}` in the statements stands for the DOP. Only the last of them may return rows.
fn assert_at_each_dop(script: &str, statements: &str, expected: &[String]) {
    let at = |dop| {
        format!("BEGIN; {}; ROLLBACK;", statements.replace("{hint}", &format!("ENABLE_PARALLEL_DML PARALLEL({dop})")))
    };
    let replies = sql(&format!("{script}{}", DOPS.map(at).concat()));
    let results = replies.iter().filter(|reply| reply.get("rows").is_some()).map(rows_of).collect_vec();
    assert_eq!(results, vec![expected; DOPS.len()], "{statements}");
}

#[test]
fn joins_find_every_key_however_far_apart_the_keys_lie() {
    for stride in [1, 9, 45, 1_000_003] {
        let (_folder, script, facts) = tables(stride);
        let mut by_kind = BTreeMap::<i64, (usize, usize, &str)>::new();
        for fact in facts.iter().filter(|fact| fact.key % stride == 0 && (-100..8900).contains(&(fact.key / stride))) {
            let (count, length, last) = by_kind.entry((fact.key / stride).rem_euclid(7)).or_default();
            (*count, *length, *last) = (*count + 1, *length + fact.note.len(), (*last).max(&fact.note));
        }
        let expected =
            by_kind.iter().map(|(kind, (count, length, last))| format!("{kind}|{count}|{length}|{last}")).collect_vec();
        for methods in ["HASH HASH", "BROADCAST NONE"] {
            let join = format!(
                "SELECT /*+ {{hint}} LEADING(ks facts) PQ_DISTRIBUTE(facts {methods}) */ kind, COUNT(*), SUM(LENGTH(note)), MAX(note)
                 FROM ks JOIN facts USING (k) GROUP BY kind ORDER BY kind"
            );
            assert_at_each_dop(&script, &join, &expected);
            assert_at_each_dop(&script, &join.replace("LEADING", "PX_JOIN_FILTER(facts) LEADING"), &expected);
        }
    }
}

#[test]
fn a_row_that_the_filter_drops_adds_nothing_and_raises_no_error() {
    let (_folder, script, facts) = tables(9);
    let kept = facts.iter().filter(|fact| fact.divisor < 3).into_group_map_by(|fact| fact.divisor);
    let total = |(divisor, facts): (&i64, &Vec<&Fact>)| {
        format!("{divisor}|{}|{}", facts.iter().map(|fact| fact.key).sum::<i64>(), divisor * 4_000_000_000_000_000_000)
    };
    // The product overflows for the dropped rows alone.
    let query = "SELECT /*+ {hint} */ divisor, SUM(k), MAX(divisor * 4000000000000000000) FROM facts WHERE divisor < 3
                 GROUP BY divisor ORDER BY divisor";
    assert_at_each_dop(&script, query, &kept.iter().map(total).sorted().collect_vec());
}

#[test]
fn thousands_of_groups_are_told_apart() {
    let (_folder, script, facts) = tables(45);
    let sizes = facts.iter().counts_by(|fact| (fact.key, fact.divisor));
    let query = "SELECT /*+ {hint} */ COUNT(*), SUM(n * n) FROM (SELECT COUNT(*) n FROM facts GROUP BY k, divisor) x";
    assert_at_each_dop(&script, query, &[format!("{}|{}", sizes.len(), sizes.values().map(|n| n * n).sum::<usize>())]);
}

#[test]
fn a_lookup_by_key_sees_the_writes_before_it() {
    let (_folder, script, facts) = tables(9);
    let statements = "DELETE /*+ {hint} */ FROM facts WHERE id % 2 = 1;
        UPDATE /*+ {hint} */ facts SET id = id + 100001 WHERE id % 4 = 0;
        INSERT INTO facts VALUES (39999, 0, 0, 'again');
        SELECT note FROM facts WHERE id = 39999 UNION ALL SELECT note FROM facts WHERE id = 39997
        UNION ALL SELECT note FROM facts WHERE id = 8 UNION ALL SELECT note FROM facts WHERE id = 100009
        UNION ALL SELECT note FROM facts WHERE id = 39998 ORDER BY 1";
    assert_at_each_dop(&script, statements, &[facts[8].note.clone(), "again".into(), facts[39_998].note.clone()]);
}
