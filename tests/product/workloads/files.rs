//! CSV and TSV files.

use super::load_into;

const COLUMNS: &str = "id INT PRIMARY KEY, name VARCHAR(8), price DECIMAL(8,2), due_on DATE DEFAULT '2000-01-01'";
const ROWS: [&str; 2] = ["1|Zoë, J|1234.50|2024-02-01", "2|NULL|NULL|2024-12-31"];

fn load(source: &str, content: &[u8]) -> Result<Vec<String>, String> {
    load_into(COLUMNS, source, content)
}

#[test]
fn every_spelling_of_a_file_loads_the_same_rows() {
    for text in [
        "id,name,price,due_on\n1,\"Zoë, J\",1234.5,2024-02-01\n2,,,2024-12-31\n",
        "1,\"Zoë, J\",\"1,234.50\",2/1/2024\n2,NULL,N/A,12/31/2024",
        "\u{feff}Prices;;;\r\n;;;\r\nDue On;ID;Name;Price\r\n01/02/2024;1;Zoë, J;1.234,50\r\n\r\n31/12/2024;2;;\r\n",
        "no\twho\tcost\twhen\n1\tZoë, J\t1234.5\t01-FEB-24\n2\t\\N\t\\N\t2024-12-31 00:00:00\n",
        "1|Zoë, J|1234.5|20240201|\n2|||20241231|\n",
        "id | name | price | due_on | remark\n1 | Zoë, J | 1234.5 | 1.2.2024 | x\n2 | | | 31.12.2024 | y\n",
    ] {
        assert_eq!(load("t.csv", text.as_bytes()).unwrap(), ROWS, "{text}");
    }
}

#[test]
fn the_load_line_settles_what_the_file_does_not() {
    let file = b"id;name;price;due_on\n1;Zo\xeb;1.234;01/02/2024\n";
    for (options, expected) in [
        ("", "t.csv:2: this is not UTF-8"),
        ("encoding latin1", "t.csv:2: column price: \"1.234\" may mean"),
        ("encoding latin1 decimal comma", "`dates dmy`"),
    ] {
        let error = load(&format!("t.csv {options}"), file).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert_eq!(load("t.csv encoding latin1 decimal comma dates mdy", file).unwrap(), ["1|Zoë|1234.00|2024-01-02"]);
}

#[test]
fn missing_columns_take_their_defaults() {
    assert_eq!(load("t.csv", b"NAME,ID\nx,1\n").unwrap(), ["1|x|NULL|2000-01-01"]);
}

#[test]
fn a_bad_value_names_its_file_line_and_column() {
    // Far enough down to be in the file's second chunk.
    let good: String = (1..=4000).map(|id| format!("{id},a,1,2024-01-01{}\r\n", " ".repeat(600))).collect();
    for (row, expected) in [
        ("0,a,12x,2024-01-01", "column price"),
        ("0,a,1234567,2024-01-01", "column price"),
        ("0,much too long,1,2024-01-01", "column name"),
        ("0,a,1,2024-02-30", "column due_on"),
        ("0.5,a,1,2024-01-01", "column id"),
        (",a,1,2024-01-01", "column id"),
        ("0,a,1", "this row ends after 3"),
        ("0,a,b,1,2024-01-01", "this row has 5 columns"),
    ] {
        let error = load("t.csv", format!("id,name,price,due_on\r\n\r\n{good}{row}\r\n").as_bytes()).unwrap_err();
        assert!(error.contains(&format!("t.csv:4003: {expected}")), "{row}: {error}");
    }
}

#[test]
fn a_header_that_does_not_fit_is_refused() {
    for (header, expected) in
        [("name,price", "id is missing"), ("id,prices", "rename it to price"), ("id,ID", "two columns")]
    {
        let error = load("t.csv", format!("{header}\n1,2\n").as_bytes()).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

/// The second column of each row, in brackets unless it is NULL.
fn texts(source: &str, content: &str) -> Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.txt"), content).unwrap();
    let script =
        format!("CREATE TABLE t (id INT, a TEXT);\n-- load: t t.txt {source}\nSELECT CONCAT('[', a, ']') FROM t");
    super::run_in(folder.path(), &script)
}

#[test]
fn quotes_make_a_text_value_of_what_would_be_null() {
    let file = "id,a\n1,\n2,\"\"\n3,NULL\n\"4\",\"NULL\"\n5,\\N\n6,\"\\N\"\n";
    assert_eq!(texts("", file).unwrap(), ["NULL", "[]", "NULL", "[NULL]", "NULL", "[\\N]"]);
    let all_quoted = "\"id\",\"a\"\n\"1\",\"\"\n";
    assert_eq!(texts("", all_quoted).unwrap(), ["NULL"]);
    assert_eq!(texts("", &format!("{all_quoted}\"2\",\n")).unwrap(), ["[]", "NULL"]);
    let after_quotes = load_into("a TEXT, b TEXT, c TEXT, n INT", "t.csv", b"a,b,c,n\n\"x\"\",y\",\"\",,\"\"\n");
    assert_eq!(after_quotes.unwrap(), ["x\",y||NULL|NULL"]);
    assert_eq!(load_into("a TEXT", "t.csv", b"a\nx\n\"\"\n\ny\n").unwrap(), ["x", "", "y"]);
}

#[test]
fn the_text_format_of_database_dumps_has_escapes_and_no_quotes() {
    let file = "1\t\"5 inch\n2\ta\\tb\\\\c\\nd\n3\t\\N\n4\t\n5\tNULL\n6\t\\\\N\n7\ta\\\tb\\\nc\n8\t\"x\"\n";
    let expected = ["[\"5 inch]", "[a\tb\\c\nd]", "NULL", "[]", "[NULL]", "[\\N]", "[a\tb\nc]", "[\"x\"]"];
    assert_eq!(texts("", file).unwrap(), expected);
}

#[test]
fn backslashes_stay_where_the_file_shows_that_they_are_text() {
    assert_eq!(texts("", "1\tC:\\temp\n2\tC:\\Users\n3\t\\N\n").unwrap(), ["[C:\\temp]", "[C:\\Users]", "NULL"]);
    assert_eq!(texts("", "1,C:\\temp\n2,\\N\n").unwrap(), ["[C:\\temp]", "NULL"]);
    let open = "1\tx\n2\tC:\\temp\n";
    let error = texts("", open).unwrap_err();
    assert!(error.contains("t.txt:2: a backslash") && error.contains("`escapes none`"), "{error}");
    assert_eq!(texts("escapes none", open).unwrap()[1], "[C:\\temp]");
    assert_eq!(texts("escapes backslash", open).unwrap()[1], "[C:\temp]");
}

#[test]
fn a_cell_in_a_later_block_settles_the_spelling_in_any_encoding() {
    let filler = "x".repeat(1000);
    let rows: String = (0..1200).map(|_| format!("1,250;01/02/2024;\"{filler}\n\"\n")).collect();
    let text = format!("\u{feff}n;d;note\n{rows}0,5;31/01/2024;\n");
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let loaded = load_into("n DECIMAL(8,3), d DATE", "t.csv", &utf16).unwrap();
    assert_eq!((loaded.len(), loaded[0].as_str()), (1201, "1.250|2024-02-01"));
}
