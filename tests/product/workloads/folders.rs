//! Data sets of several files.

use super::parquet_files::{Values, parquet};
use super::run_in;

fn load(source: &str, files: &[(&str, &[u8])]) -> Result<Vec<String>, String> {
    let folder = tempfile::Builder::new().prefix("[a]").tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    run_in(
        folder.path(),
        &format!("CREATE TABLE t (day DATE, id INT, city TEXT);\n-- load: t {source}\nSELECT * FROM t"),
    )
}

#[test]
fn a_folder_or_pattern_loads_its_files_in_order_without_the_marks_that_spark_leaves() {
    let ids = |id| parquet("required int64 id;", &[Values::Int64(&[Some(id)])]);
    let (one, two) = (ids(1), ids(2));
    let files: [(&str, &[u8]); 7] = [
        ("x.parquet/part-1.parquet", &two),
        ("x.parquet/part-0.parquet", &one),
        ("x.parquet/part-2.parquet", b""),
        ("x.parquet/_SUCCESS", b"done"),
        ("x.parquet/.part-0.parquet.crc", b"crc"),
        ("hive/000000_0", &one),
        ("hive/000001_0", &two),
    ];
    for source in ["x.parquet", "x.parquet/", "x.parquet/part*.parquet", "*/part-?.parquet", "x.*", "hive"] {
        assert_eq!(load(source, &files).unwrap(), ["NULL|1|NULL", "NULL|2|NULL"], "{source}");
    }
}

#[test]
fn folders_named_for_a_column_give_its_value() {
    let files: [(&str, &[u8]); 2] =
        [("t/day=2024-02-01/city=San%20Jos%C3%A9/0.csv", b"id\n1\n"), ("t/day=2024-02-02/city=NULL/0.csv", b"2\n")];
    for source in ["t", "t/**/*.csv"] {
        assert_eq!(load(source, &files).unwrap(), ["2024-02-01|1|San José", "2024-02-02|2|NULL"], "{source}");
    }
}

#[test]
fn what_is_wrong_with_a_data_set_is_named() {
    let files: [(&str, &[u8]); 4] =
        [("t/a.csv", b"id\n1\n"), ("t/b.csv", b"id\n2\nx\n"), ("t/notes.md", b"x"), ("d/_delta_log/0.json", b"{}")];
    for (source, expected) in [
        ("t", "different kinds of file"),
        ("t/*.csv", "b.csv:3: column id"),
        ("t/*.tsv", "there is no data file in"),
        ("d", "Delta table"),
    ] {
        let error = load(source, &files).unwrap_err();
        assert!(error.contains(expected), "{source}: {error}");
    }
}
