//! A statement's placeholders, `$1` or `?`, and the values that `-- bind:` gives them.

use std::ops::Range;

use super::lexer::{Class, Lexeme, Lexer, Quoting};

/// A value follows these, so a `?` there is none of PostgreSQL's operators.
const WORDS_BEFORE_VALUES: [&str; 25] = [
    "SELECT", "DISTINCT", "WHERE", "HAVING", "ON", "AND", "OR", "NOT", "BETWEEN", "LIKE", "ILIKE", "ESCAPE", "CASE",
    "WHEN", "THEN", "ELSE", "LIMIT", "OFFSET", "FIRST", "NEXT", "FROM", "FOR", "BY", "TO", "ZONE",
];

struct Placeholder {
    place: Range<usize>,
    /// Which value it takes, from 0.
    index: usize,
}

/// One value, as a driver sends it.
#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    /// As it was written.
    pub literal: String,
    pub value: Sent,
    /// In lower case, from `DATE '...'` or `'...'::date`.
    pub type_name: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Sent {
    Null,
    Boolean(bool),
    Integer(i64),
    /// Any other number, with all its digits.
    Number(String),
    Text(String),
    Bytes(Vec<u8>),
}

/// A statement with the placeholders of one server, and their values in that server's order.
#[derive(Debug, Clone, PartialEq)]
pub struct Bound {
    pub text: String,
    pub parameters: Vec<Parameter>,
}

pub(crate) fn number_of(lexeme: &Lexeme) -> Option<usize> {
    lexeme.text.strip_prefix('$').filter(|_| lexeme.class == Class::Word)?.parse().ok().filter(|number| *number > 0)
}

fn placeholders(text: &str, quoting: Quoting) -> Vec<Placeholder> {
    let (mut numbered, mut marks) = (Vec::new(), Vec::new());
    let (mut previous, mut follows_mark) = (None::<Lexeme>, false);
    for lexeme in Lexer::with_quoting(text, quoting).filter(Lexeme::is_code) {
        let place = lexeme.start..lexeme.end();
        let expects_value = |previous: Lexeme| match previous.text {
            ")" | "]" | "@" => false,
            "?" => !follows_mark && previous.end() < lexeme.start,
            _ => previous.class == Class::Symbol || previous.is_any(&WORDS_BEFORE_VALUES),
        };
        let is_mark = lexeme.is("?") && (quoting == Quoting::MySql || previous.is_some_and(expects_value));
        if is_mark {
            marks.push(Placeholder { place, index: marks.len() });
        } else if let Some(number) = number_of(&lexeme).filter(|_| !previous.is_some_and(|dot| dot.is("."))) {
            numbered.push(Placeholder { place, index: number - 1 });
        }
        (previous, follows_mark) = (Some(lexeme), is_mark);
    }
    // `$1` is a possible name in MySQL, and `?` an operator in PostgreSQL.
    let prefers_marks = if quoting == Quoting::MySql { !marks.is_empty() } else { numbered.is_empty() };
    if prefers_marks { marks } else { numbered }
}

/// How many values a statement takes.
pub fn count(text: &str, quoting: Quoting) -> usize {
    placeholders(text, quoting).iter().map(|placeholder| placeholder.index.saturating_add(1)).max().unwrap_or(0)
}

/// A `-- bind:` line with the values that are known, and a gap for each other.
pub fn line_to_fill(known: &[String], count: usize) -> String {
    // No server takes more.
    let gaps = (known.len() + 1..=count.min(u16::MAX.into())).map(|number| format!("<value {number}>"));
    format!("-- bind: {}", known.iter().cloned().chain(gaps).collect::<Vec<_>>().join(", "))
}

/// Gives each placeholder the text that `write` makes of its value's index.
fn rewrite(
    text: &str,
    quoting: Quoting,
    values: &[String],
    mut write: impl FnMut(usize) -> String,
) -> Result<String, String> {
    let (all, count) = (placeholders(text, quoting), count(text, quoting));
    if let Some(unbound) = all.iter().find(|placeholder| placeholder.index >= values.len()) {
        let (name, line) = (&text[unbound.place.clone()], line_to_fill(values, count));
        return Err(format!("the placeholder {name} has no value; put this line above the statement: {line}"));
    }
    if count > 0 && values.len() > count {
        return Err(format!("`-- bind:` has {} values, but the statement takes {count}", values.len()));
    }
    let is_in_word = |character: char| character.is_alphanumeric() || "_$'\"".contains(character);
    let (mut written, mut copied) = (String::new(), 0);
    for Placeholder { place, index } in all {
        written += &text[copied..place.start];
        written += if written.ends_with(is_in_word) { " " } else { "" };
        written += &write(index);
        written += if text[place.end..].starts_with(is_in_word) { " " } else { "" };
        copied = place.end;
    }
    Ok(written + &text[copied..])
}

/// The statement with its values written into it, for an engine that has no prepared statements.
pub fn inline(text: &str, quoting: Quoting, values: &[String]) -> Result<String, String> {
    // After a minus, a bare negative number would open a comment.
    let write = |value: &String| if value.starts_with('-') { format!("({value})") } else { value.clone() };
    rewrite(text, quoting, values, |index| write(&values[index]))
}

/// The statement as a driver would prepare it: with `?` for MySQL, and `$1` for PostgreSQL.
pub fn bind(text: &str, quoting: Quoting, values: &[String]) -> Result<Bound, String> {
    let mut order = Vec::new();
    let text = rewrite(text, quoting, values, |index| {
        order.push(index);
        if quoting == Quoting::MySql { "?".into() } else { format!("${}", index + 1) }
    })?;
    if quoting == Quoting::PostgreSql && !order.is_empty() {
        order = (0..values.len()).collect();
    }
    let parameter = |index: usize| {
        let literal = &values[index];
        Parameter::read(literal, quoting)
            .ok_or_else(|| format!("{literal} cannot be sent as a parameter; write it into the statement"))
    };
    Ok(Bound { text, parameters: order.into_iter().map(parameter).collect::<Result<_, _>>()? })
}

impl Parameter {
    /// `None` unless the text is one literal.
    pub fn read(literal: &str, quoting: Quoting) -> Option<Self> {
        let all: Vec<_> = Lexer::with_quoting(literal, quoting).collect();
        let (lexemes, cast) = match all.iter().position(|lexeme| lexeme.is("::")) {
            Some(at) => (&all[..at], Some(literal[all[at].end()..].trim().to_lowercase())),
            None => (&all[..], None),
        };
        let is_type =
            |name: &String| name.trim_end_matches("[]").chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_string = |lexeme: &Lexeme| lexeme.class == Class::Text && lexeme.text.starts_with('\'');
        let text = |lexeme: &Lexeme| unquote(lexeme.text, quoting == Quoting::MySql, quoting);
        let types = ["DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "DATETIME", "INTERVAL"];
        let (value, prefix) = match lexemes {
            [word] if word.is("NULL") => (Sent::Null, None),
            [word] if word.is_any(&["TRUE", "FALSE"]) => (Sent::Boolean(word.is("TRUE")), None),
            [string] if is_string(string) => (Sent::Text(text(string)?), None),
            [digits] if digits.class == Class::Number => (number("", digits.text), None),
            [word] => (Sent::Bytes(hexadecimal(word.text.to_lowercase().strip_prefix("0x")?)?), None),
            [sign, digits] if sign.is_any(&["-", "+"]) && digits.class == Class::Number => {
                (number(sign.text, digits.text), None)
            }
            [word, string] if is_string(string) => match word.text.to_lowercase().as_str() {
                "e" => (Sent::Text(unquote(string.text, true, quoting)?), None),
                "n" => (Sent::Text(text(string)?), None),
                "x" if quoting == Quoting::MySql => (Sent::Bytes(hexadecimal(&text(string)?)?), None),
                "b" if quoting == Quoting::MySql => (Sent::Integer(i64::from_str_radix(&text(string)?, 2).ok()?), None),
                base @ ("x" | "b") => (Sent::Text(format!("{base}{}", text(string)?)), Some("varbit".into())),
                name if word.is_any(&types) => (Sent::Text(text(string)?), Some(name.into())),
                _ => return None,
            },
            [word, amount, unit] if word.is("INTERVAL") && unit.class == Class::Word => {
                let amount =
                    if is_string(amount) { text(amount)? } else { amount.text.parse::<u64>().ok()?.to_string() };
                (Sent::Text(format!("{amount} {}", unit.text)), Some("interval".into()))
            }
            _ => return None,
        };
        cast.as_ref().is_none_or(is_type).then(|| Self { literal: literal.into(), value, type_name: cast.or(prefix) })
    }
}

fn number(sign: &str, digits: &str) -> Sent {
    let text = format!("{sign}{digits}");
    text.parse().map_or(Sent::Number(text), Sent::Integer)
}

fn hexadecimal(digits: &str) -> Option<Vec<u8>> {
    let padded = format!("{}{digits}", "0".repeat(digits.len() % 2));
    (0..padded.len()).step_by(2).map(|at| u8::from_str_radix(padded.get(at..at + 2)?, 16).ok()).collect()
}

/// The text inside single quotes. `None` for PostgreSQL's numeric escapes that make no character.
pub(crate) fn unquote(quoted: &str, has_escapes: bool, quoting: Quoting) -> Option<String> {
    let (mut rest, mut text) = (quoted.get(1..quoted.len() - 1)?, String::new());
    while let Some(at) = rest.find(|c| c == '\'' || (c == '\\' && has_escapes)) {
        text += &rest[..at];
        let next = rest[at + 1..].chars().next()?;
        let mut length = 1 + next.len_utf8();
        let mut coded = |skip: usize, most: usize, radix: u32| {
            let digits = &rest[at + skip..];
            let count = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            length = skip + count;
            char::from_u32(u32::from_str_radix(&digits[..count], radix).ok()?)
        };
        match (next, quoting) {
            ('n', _) => text.push('\n'),
            ('r', _) => text.push('\r'),
            ('t', _) => text.push('\t'),
            ('b', _) => text.push('\u{8}'),
            ('0', Quoting::MySql) => text.push('\0'),
            ('Z', Quoting::MySql) => text.push('\u{1a}'),
            // They keep their backslash, for LIKE.
            ('%' | '_', Quoting::MySql) => text.extend(['\\', next]),
            ('f', Quoting::PostgreSql) => text.push('\u{c}'),
            ('u', Quoting::PostgreSql) => text.push(coded(2, 4, 16)?),
            ('U', Quoting::PostgreSql) => text.push(coded(2, 8, 16)?),
            ('x', Quoting::PostgreSql) => text.push(coded(2, 2, 16).filter(char::is_ascii)?),
            ('0'..='7', Quoting::PostgreSql) => text.push(coded(1, 3, 8).filter(char::is_ascii)?),
            _ => text.push(next),
        }
        rest = &rest[at + length..];
    }
    Some(text + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(literals: &[&str]) -> Vec<String> {
        literals.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn only_placeholders_take_values() {
        let text = "SELECT '?', `?`, 5-? /* ? */ FROM t WHERE a LIKE?LIMIT ? -- ?";
        let inlined = inline(text, Quoting::MySql, &values(&["-3", "'?'", "7"]));
        assert_eq!(inlined.unwrap(), "SELECT '?', `?`, 5-(-3) /* ? */ FROM t WHERE a LIKE '?' LIMIT 7 -- ?");
        let text = "SELECT j ? 'k', j ?| a, j @? p, j ? ? FROM t WHERE a = ? AND b BETWEEN ? AND ?";
        let bound = bind(text, Quoting::PostgreSql, &values(&["1", "2", "3", "4"])).unwrap();
        assert_eq!(bound.text, "SELECT j ? 'k', j ?| a, j @? p, j ? $1 FROM t WHERE a = $2 AND b BETWEEN $3 AND $4");
    }

    #[test]
    fn numbered_values_are_put_in_order_for_mysql() {
        let bound = bind("SELECT $2, $1, $2", Quoting::MySql, &values(&["1", "'b'"])).unwrap();
        let literals: Vec<_> = bound.parameters.iter().map(|parameter| parameter.literal.as_str()).collect();
        assert_eq!((bound.text.as_str(), literals), ("SELECT ?, ?, ?", vec!["'b'", "1", "'b'"]));
    }

    #[test]
    fn a_wrong_number_of_values_is_named() {
        let error = |literals| inline("SELECT $1, $3", Quoting::MySql, &values(literals)).unwrap_err();
        assert!(
            error(&["7"]).contains("$3 has no value") && error(&["7"]).ends_with("-- bind: 7, <value 2>, <value 3>")
        );
        assert!(error(&["1", "2", "3", "4"]).contains("takes 3"));
    }

    #[test]
    fn literals_are_read_by_their_servers_rules() {
        let text = |text: &str| Some(Sent::Text(text.into()));
        let cases = [
            (r"'a''\n\%'", Quoting::MySql, text("a'\n\\%")),
            (r"'a''\n'", Quoting::PostgreSql, text(r"a'\n")),
            (r"E'\x41\101\u00e9\\'::text", Quoting::PostgreSql, text("AAé\\")),
            ("interval 3 day", Quoting::PostgreSql, text("3 day")),
            ("-1.50", Quoting::MySql, Some(Sent::Number("-1.50".into()))),
            ("0x1ff", Quoting::MySql, Some(Sent::Bytes(vec![1, 255]))),
            ("1 OR 1", Quoting::MySql, None),
            ("1::int; DROP TABLE t", Quoting::PostgreSql, None),
        ];
        for (literal, quoting, sent) in cases {
            assert_eq!(Parameter::read(literal, quoting).map(|parameter| parameter.value), sent, "{literal}");
        }
    }
}
