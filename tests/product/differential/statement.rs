//! Random tables, queries and writes, each of which has only one right outcome.

use itertools::Itertools;

use super::expression::{Generator, VALUE_KINDS, fill};
use super::forms::{CLAUSES, KEYED_SOURCES, QUERIES, WRITES};

const COLUMNS: &str = "id INT NOT NULL, k INT, n BIGINT, d DECIMAL(10,2), f DOUBLE, s VARCHAR(40), t DATE, m DATETIME";

/// Name, rows, keys and partitioning. The tables named `w` are written to.
const TABLES: [(&str, i64, &str, &str); 8] = [
    ("r1", 40, ", PRIMARY KEY (id)", "PARTITION BY HASH (id) PARTITIONS 4"),
    ("r2", 25, ", PRIMARY KEY (id), KEY by_k (k)", "PARTITION BY HASH (id) PARTITIONS 4"),
    ("r3", 12, "", ""),
    ("one", 1, ", PRIMARY KEY (id)", ""),
    ("nothing", 0, ", PRIMARY KEY (id)", "PARTITION BY KEY (id) PARTITIONS 3"),
    ("w1", 30, ", PRIMARY KEY (id), KEY by_n (n) GLOBAL", "PARTITION BY KEY (id) PARTITIONS 3"),
    (
        "w2",
        20,
        ", PRIMARY KEY (id), KEY by_s (s) LOCAL",
        "PARTITION BY RANGE (id) (PARTITION low VALUES LESS THAN (15), PARTITION high VALUES LESS THAN (MAXVALUE))",
    ),
    ("w3", 0, ", PRIMARY KEY (id)", ""),
];
/// These run once the tables are filled, and leave every table and view with the same columns.
const DEFINITIONS: [&str; 8] = [
    "ALTER TABLE r3 ADD spare INT DEFAULT 4 FIRST",
    "ALTER TABLE r3 MODIFY n INT",
    "ALTER TABLE r3 DROP COLUMN k",
    "ALTER TABLE r3 CHANGE spare k INT AFTER id",
    "UPDATE r3 SET k = NULLIF(k - id % 6, 0)",
    "ALTER TABLE w2 MODIFY d DECIMAL(12,2)",
    "CREATE VIEW some_rows AS SELECT id, k, n + 1 AS n, d, f, s, t, m FROM r1 WHERE d > -50",
    "CREATE VIEW joined_rows AS SELECT a.id, b.k, a.n, b.d, a.f, b.s, a.t, b.m FROM some_rows a LEFT JOIN r2 b ON b.id = a.k",
];
const SOURCES: [&str; 12] =
    ["r1", "r1", "r1", "r2", "r2", "r3", "r3", "w1", "one", "nothing", "some_rows", "joined_rows"];
pub const TARGETS: [&str; 3] = ["w1", "w2", "w3"];

impl Generator {
    pub fn tables(&mut self) -> Vec<String> {
        let mut statements = Vec::new();
        for (name, rows, keys, partitions) in TABLES {
            statements.push(format!("CREATE TABLE {name} ({COLUMNS}{keys}) COLLATE utf8mb4_bin {partitions}"));
            let rows = (1..=rows).map(|id| self.row(id)).join(", ");
            statements.extend((!rows.is_empty()).then(|| format!("INSERT INTO {name} VALUES {rows}")));
        }
        statements.extend(DEFINITIONS.map(String::from));
        statements
    }

    pub fn query(&mut self) -> String {
        let form = self.pick(QUERIES);
        self.complete(form, &SOURCES)
    }

    /// MySQL refuses to write a table that a subquery reads, so writes read only tables that never change.
    pub fn write(&mut self) -> String {
        let form = self.pick(WRITES);
        // The server refuses IGNORE on a table with a global index, as the first has.
        let form = form.replace("{target}", self.pick(&TARGETS[usize::from(form.contains("IGNORE"))..]));
        self.complete(&form, &KEYED_SOURCES)
    }

    fn complete(&mut self, form: &str, tables: &[&str]) -> String {
        fill(form, |hole| {
            let (kind, aliases) = hole.split_once(' ').unwrap_or((hole, ""));
            match kind {
                "hint" => "{hint}".into(),
                "table" => self.pick(tables).into(),
                "values" => {
                    (0..3).map(|_| self.between(25, 45)).collect_vec().into_iter().map(|id| self.row(id)).join(", ")
                }
                "link" => self.link(&aliases[..1], &aliases[1..]),
                "value" => {
                    let kind = self.pick(&VALUE_KINDS);
                    self.expression(kind, aliases, 3)
                }
                _ => match CLAUSES.iter().find(|(name, _)| *name == kind) {
                    Some((_, forms)) => {
                        let form = self.pick(forms).replace('@', aliases);
                        self.complete(&form, tables)
                    }
                    None => self.expression(kind, aliases, 2),
                },
            }
        })
    }

    fn link(&mut self, left: &str, right: &str) -> String {
        let forms = [
            "L.id = R.id",
            "L.k = R.k",
            "L.k = R.id",
            "L.n = R.k",
            "L.s = R.s",
            "L.t = R.t",
            "L.k <=> R.k",
            "L.k = FLOOR(R.d / 20)",
            "L.k = R.k AND L.s = R.s",
            "L.k = R.f",
            "L.k = R.k AND L.d < R.d",
        ];
        self.pick(&forms).replace("L.", &format!("{left}.")).replace("R.", &format!("{right}."))
    }

    /// Doubles are quarters, whose sums are exact in any order.
    fn row(&mut self, id: i64) -> String {
        let texts =
            ["", "a", "ab", "B", "abc-def", "é-ü", "banana", "longer-than-twelve-bytes", "longer-than-twelve-bytez"];
        let dates = ["2019-12-31", "2020-01-31", "2020-02-29", "2020-03-01", "2020-12-31", "2021-01-03"];
        let values = [
            self.between(-1, 5).to_string(),
            self.between(-30, 30).to_string(),
            format!("{}.{:02}", self.between(-99, 99), self.pick(&[0, 0, 5, 25, 50, 99])),
            format!("{}", self.between(-20, 20) as f64 / 4.0),
            format!("'{}'", self.pick(&texts)),
            format!("'{}'", self.pick(&dates)),
            format!("'{} {}'", self.pick(&dates), self.pick(&["00:00:00", "12:30:15", "23:59:59"])),
        ];
        format!("({id}, {})", values.map(|value| if self.chance(0.15) { "NULL".into() } else { value }).join(", "))
    }
}
