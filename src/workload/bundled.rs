//! The files in workloads/ that are compiled into the binary.

use super::tpch_queries;

pub struct Bundled {
    pub name: &'static str,
    pub about: &'static str,
    file: &'static str,
}

macro_rules! bundle {
    ($name:literal, $about:literal) => {
        Bundled { name: $name, about: $about, file: include_str!(concat!("../../workloads/", $name, ".sql")) }
    };
}

pub const ALL: &[Bundled] = &[
    bundle!("standard", "single-table, join, global-index and right-deep queries and writes"),
    bundle!("tpch", "the 22 TPC-H queries"),
    bundle!("nightly-job", "a job of six steps, each of which needs the one before: sweep it with --chain"),
    bundle!("serial-write", "a serial write stops scaling, and parallel DML does not"),
    bundle!("join-distribution", "one join under each of the six PQ_DISTRIBUTE pairs"),
    bundle!("partition-wise", "an upsert with fewer partitions than workers"),
    bundle!("skewed-join", "a hot join key, which leaves most of the work to one worker"),
    bundle!("global-index", "the same writes with a local and with a global index"),
    bundle!("io-bound", "a scan that waits for storage and wants more workers than cores"),
];

/// By name in any letter case, with or without `.sql`.
pub fn find(name: &str) -> Option<&'static Bundled> {
    let name = name.to_lowercase().replace('_', "-");
    ALL.iter().find(|workload| workload.name.replace('_', "-") == name.trim_end_matches(".sql"))
}

impl Bundled {
    pub fn text(&self) -> String {
        let queries = if self.name == "tpch" { tpch_queries::script() } else { String::new() };
        format!("{}{queries}", self.file)
    }
}
