//! The passwords in a command line, which no report may repeat.

use itertools::Itertools;
use regex::{Match, Regex};

const HIDDEN: &str = "***";
/// A shorter password would also be found inside harmless words of a command's output.
const SHORTEST_IN_OUTPUT: usize = 3;

/// The group in each is the password.
const PLACES: [&str; 6] = [
    // postgres://user:password@host
    r#"://[^\s:/'"]*:([^\s'"]+)@"#,
    // PGPASSWORD=..., MYSQL_PWD=..., --password=..., Password=...;
    r#"(?i)(?:password|passwd|_pwd|;\s*pwd)=('[^']*'|"[^"]*"|[^\s;&'"]+)"#,
    r#"--password\s+('[^']*'|"[^"]*"|[^\s;&'"-][^\s;&'"]*)"#,
    r#"\b(?:mysql\w*|mariadb[\w-]*|obclient)\s(?:(?:'[^']*'|"[^"]*"|\\\n|[^;|&\n])*?\s)?-p('[^']*'|"[^"]*"|[^\s;&'"]+)"#,
    r#"\b(?:sqlcmd|bcp|osql)\s(?:(?:'[^']*'|"[^"]*"|\\\n|[^;|&\n])*?\s)?-P\s*('[^']*'|"[^"]*"|[^\s;&'"]+)"#,
    // Oracle's user/password, as an argument or after CONNECT.
    r#"(?i)\b(?:(?:sqlplus|sqlldr|sql|expdp|impdp|rman target|connect|conn)\s+(?:-\w+\s+)*|userid=)['"]?[\w$#]+/("[^"]*"|[^\s@;'"]+)"#,
];

pub struct Passwords {
    places: Vec<Regex>,
    found: Vec<String>,
}

/// A variable or a command's output in place of a password is no secret, and is worth showing.
fn is_literal(command: &str, password: &Match) -> bool {
    let open_quote = command[..password.start()].chars().fold(None, |open, c| match (open, c) {
        (None, '\'' | '"') => Some(c),
        _ if open == Some(c) => None,
        _ => open,
    });
    open_quote == Some('\'') || !password.as_str().trim_start_matches('"').starts_with(['$', '`'])
}

impl Passwords {
    pub fn find(command: &str) -> Self {
        let places = PLACES.iter().map(|place| Regex::new(place).expect("the pattern is valid")).collect_vec();
        let found = places.iter().flat_map(|place| place.captures_iter(command)).filter_map(|found| found.get(1));
        let found = found
            .filter(|password| is_literal(command, password))
            .map(|text| text.as_str().trim_matches(['\'', '"']).into());
        Self { found: found.collect(), places }
    }

    pub fn hide(&self, command: &str) -> String {
        let mut shown = command.to_owned();
        for place in &self.places {
            let passwords = place.captures_iter(&shown).filter_map(|found| found.get(1));
            let ranges = passwords.filter(|found| is_literal(&shown, found)).map(|found| found.range()).collect_vec();
            ranges.into_iter().rev().for_each(|range| shown.replace_range(range, HIDDEN));
        }
        shown
    }

    /// A program may echo its password anywhere.
    pub fn hide_in_output(&self, output: &str) -> String {
        let found = self.found.iter().filter(|password| password.len() >= SHORTEST_IN_OUTPUT);
        found.fold(output.to_owned(), |text, password| text.replace(password, HIDDEN))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_are_hidden_and_variables_are_not() {
        let cases = [
            ("psql postgres://ann:s3@cret@db/shop -c 'x'", "psql postgres://ann:***@db/shop -c 'x'"),
            ("PGPASSWORD='a b' psql 'host=db password=tiger'", "PGPASSWORD=*** psql 'host=db password=***'"),
            ("obclient -uroot -ptiger -P2881; mkdir -pv x", "obclient -uroot -p*** -P2881; mkdir -pv x"),
            ("mysql -e \"SET x={dop}; SELECT 1\" \\\n -ptiger", "mysql -e \"SET x={dop}; SELECT 1\" \\\n -p***"),
            ("psql 'postgres://ann:$e/cret@db'", "psql 'postgres://ann:***@db'"),
            ("sqlcmd -U sa -P tiger -Q 'x'", "sqlcmd -U sa -P *** -Q 'x'"),
            ("sqlplus -S -L scott/tiger@db @job {dop}", "sqlplus -S -L scott/***@db @job {dop}"),
            ("PGPASSWORD=\"$SECRET\" pg_dump -p5433 -f a/b", "PGPASSWORD=\"$SECRET\" pg_dump -p5433 -f a/b"),
        ];
        for (command, shown) in cases {
            assert_eq!(Passwords::find(command).hide(command), shown);
        }
    }
}
