//! A statement that is copied from the page must plan at the DOP that the page advises.

use itertools::Itertools;
use mysql::prelude::Queryable;
use regex::Regex;

use super::{folder, swept};
use crate::servers::private::{Engine, Server};
use crate::support::sql;

const TABLES: &str = "CREATE TABLE sales (id INT PRIMARY KEY, store INT NOT NULL, note VARCHAR(20) NOT NULL);
    CREATE TABLE archive (id INT PRIMARY KEY, store INT NOT NULL);";
const STATEMENTS: [&str; 9] = [
    "select*from sales WHERE store < 9 AND note <> 'SELECT /*+ NO_PARALLEL */ <b>&'",
    "WITH busy AS (SELECT store, COUNT(*) n FROM sales GROUP BY store) SELECT MAX(n) FROM busy",
    "WITH few AS (SELECT /*+ NO_PARALLEL */ * FROM sales WHERE id > 3)\nSELECT /*+ FULL(few) */ SUM(store) FROM few",
    "SELECT /* why */ /*+ PARALLEL(2) FULL(sales) */ SUM(store) FROM sales",
    "SELECT -- it's a total\n SUM(store) FROM sales",
    "(SELECT store FROM sales) UNION (SELECT /*+ PARALLEL(sales 2) */ id FROM sales)",
    "INSERT /*+ DISABLE_PARALLEL_DML */ INTO archive SELECT /*+ PARALLEL(2) */ id, store FROM sales",
    "UPDATE /*+ NO_PARALLEL */ sales SET store = store + 1",
    "DELETE FROM sales WHERE store IN (SELECT /*+ NO_PARALLEL */ store FROM sales WHERE id < 50)",
];

/// Each hinted statement on the page of a sweep that can only advise DOP 5.
fn copied(name: &str) -> Vec<String> {
    let path = folder(&format!("{name}-workload")).join("job.sql");
    std::fs::write(&path, format!("{TABLES}\n-- load: sales generate 50000\n{};", STATEMENTS.join(";\n"))).unwrap();
    let page = swept(name, &format!("{} --dop 5 --runs 1", path.display())).file("report.html");
    let (block, markup) =
        (Regex::new(r#"(?s)data-dop="5"><pre>(.*?)</pre>"#).unwrap(), Regex::new(r"</?mark>|&#(\d+);").unwrap());
    let character = |found: &regex::Captures| {
        found.get(1).map(|code| char::from(code.as_str().parse::<u8>().unwrap()).to_string()).unwrap_or_default()
    };
    let texts =
        block.captures_iter(&page).map(|found| markup.replace_all(&found[1], character).into_owned()).collect_vec();
    assert_eq!(texts.len(), STATEMENTS.len());
    texts
}

#[test]
fn on_the_built_in_engine() {
    let copied = copied("copied");
    assert!(copied[0].ends_with("<b>&';"), "{}", copied[0]);
    for statement in copied {
        let plan = &sql(&format!("{TABLES} EXPLAIN {statement}"))[2]["plan"];
        let mut dops = plan["scan_dop"].as_object().unwrap().values();
        assert!(
            plan["max_dop"] == 5 && dops.all(|dop| dop == 5) && plan["parallel_write"] != false,
            "{statement}: {plan}"
        );
    }
}

#[test]
#[ignore = "needs seekdb"]
fn on_seekdb() {
    let server = Server::shared(Engine::OceanBase);
    let mut connection = server.mysql();
    connection.query_drop(format!("CREATE DATABASE copied; USE copied; {TABLES}")).unwrap();
    let dop = Regex::new(r"dop=(\d+)").unwrap();
    for statement in copied("copied-for-seekdb") {
        let plan = connection.query::<String, _>(format!("EXPLAIN {statement}")).unwrap().join("\n");
        let dops = dop.captures_iter(&plan).map(|found| found[1].to_owned()).unique().collect_vec();
        assert_eq!(dops, ["5"], "{statement}\n{plan}");
    }
}
