//! Statements as a server's history or log records them: telling which are the same, and writing them out safely.

use std::hash::{DefaultHasher, Hasher};

use super::lexer::{Class, Lexeme, Lexer, Quoting, dollar_tag};
use super::parameters::{Parameter, number_of, unquote};
use super::split::{Piece, split};

/// Why a recorded text cannot stand in a workload file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    CutOff,
    SeveralStatements,
    /// A line break in a name, or syntax that a workload file would read in another way.
    Unwritable,
}

fn is_name_in_quotes(lexeme: &Lexeme, quoting: Quoting) -> bool {
    lexeme.class == Class::QuotedName || (quoting == Quoting::PostgreSql && lexeme.text.starts_with('"'))
}

/// The same for two texts that differ only in blanks, comments, letter case, values and the length of lists of values.
pub fn fingerprint(text: &str, quoting: Quoting) -> u64 {
    const VALUE: &[u8] = b"? ";
    let mut words = Vec::with_capacity(text.len());
    let mut is_in_positions = false;
    for lexeme in Lexer::with_quoting(text, quoting) {
        let is_value = match lexeme.class {
            Class::LineComment | Class::BlockComment | Class::Delimiter => continue,
            Class::Number => !is_in_positions,
            Class::Text => !is_name_in_quotes(&lexeme, quoting),
            // pg_stat_statements makes a parameter of EXTRACT's field.
            Class::Word if words.ends_with(b"extract ( ") => true,
            Class::Word => number_of(&lexeme).is_some() || lexeme.is_any(&["TRUE", "FALSE", "NULL"]),
            _ => lexeme.text == "?",
        };
        // The numbers of ORDER BY 1, 2 are no values.
        is_in_positions = lexeme.is("BY") || (is_in_positions && (lexeme.class == Class::Number || lexeme.text == ","));
        if !is_value {
            words.extend_from_slice(lexeme.text.as_bytes());
            words.push(b' ');
            let start = words.len() - lexeme.text.len() - 1;
            words[start..].make_ascii_lowercase();
            continue;
        }
        let is_prefix = matches!(words[..], [.., b' ', b'e' | b'b' | b'x' | b'n', b' ']) && lexeme.class == Class::Text;
        if is_prefix || words.ends_with(b" - ") {
            words.truncate(words.len() - 2);
        }
        if words.ends_with(b"? , ") { words.truncate(words.len() - 2) } else { words.extend_from_slice(VALUE) }
    }
    let mut hasher = DefaultHasher::new();
    hasher.write(&words);
    hasher.finish()
}

/// The statements of a text that a client sent at once, without the comments around them.
pub fn statements(text: &str, quoting: Quoting) -> Vec<&str> {
    let (mut all, mut open) = (Vec::new(), None::<(usize, usize)>);
    for lexeme in Lexer::with_quoting(text, quoting) {
        match lexeme.class {
            Class::Delimiter => all.extend(open.take()),
            Class::LineComment | Class::BlockComment => {}
            _ => open = Some((open.map_or(lexeme.start, |(start, _)| start), lexeme.end())),
        }
    }
    all.into_iter().chain(open).map(|(start, end)| &text[start..end]).collect()
}

/// A statement's keywords and names, without quotes and in lower case.
pub fn words(text: &str, quoting: Quoting) -> Vec<String> {
    let is_word = |lexeme: &Lexeme| lexeme.class == Class::Word || is_name_in_quotes(lexeme, quoting);
    Lexer::with_quoting(text, quoting)
        .filter(is_word)
        .map(|word| word.text.trim_matches(['`', '"']).to_lowercase())
        .collect()
}

/// A string literal that takes one line.
pub fn string_literal(text: &str, quoting: Quoting) -> String {
    let escaped = escape_line_breaks(&text.replace('\\', r"\\").replace('\'', "''"));
    let prefix = if quoting == Quoting::PostgreSql && escaped.contains('\\') { "E" } else { "" };
    format!("{prefix}'{escaped}'")
}

fn escape_line_breaks(text: &str) -> String {
    text.replace('\n', r"\n").replace('\r', r"\r")
}

/// The literals of a list such as `42, 'a'`, each on one line. `None` if it holds anything else.
pub fn literals(list: &str, quoting: Quoting) -> Option<Vec<String>> {
    let commas = Lexer::with_quoting(list, quoting).filter(|lexeme| lexeme.text == ",").map(|comma| comma.start);
    let mut start = 0;
    let literal = |end: usize| {
        let literal =
            without_comments(list[std::mem::replace(&mut start, end + 1)..end].trim(), quoting, false).ok()?;
        Parameter::read(&literal, quoting).map(|_| literal)
    };
    commas.chain([list.len()]).map(literal).collect()
}

/// One statement, in a form that a workload file reads back as just that statement. Its comments are gone, since one
/// could be a directive, and line breaks within its strings are escaped.
pub fn as_workload_text(text: &str, quoting: Quoting, keeps_lines: bool) -> Result<String, Flaw> {
    let [statement] = statements(text, quoting)[..] else { return Err(Flaw::SeveralStatements) };
    let written = without_comments(statement, quoting, keeps_lines)?;
    match split(&format!("{written};\nSELECT 1;"), quoting).as_deref() {
        Ok([Piece::Statement(first), Piece::Statement(_)]) if first.text == written => Ok(written),
        _ => Err(Flaw::Unwritable),
    }
}

fn without_comments(text: &str, quoting: Quoting, keeps_lines: bool) -> Result<String, Flaw> {
    let (mut written, mut end, mut depth) = (String::new(), 0, 0_i64);
    for lexeme in Lexer::with_quoting(text, quoting) {
        if matches!(lexeme.class, Class::LineComment | Class::BlockComment) {
            continue;
        }
        let gap = &text[end..lexeme.start];
        match gap.rsplit_once('\n') {
            _ if gap.is_empty() || written.is_empty() => {}
            Some((_, indent)) if keeps_lines && lexeme.class != Class::Symbol => {
                written.push('\n');
                written.extend(indent.chars().take_while(|blank| matches!(blank, ' ' | '\t')));
            }
            _ => written.push(' '),
        }
        let is_prefixed = gap.is_empty() && written.ends_with(char::is_alphabetic);
        let has_escapes = quoting == Quoting::MySql || (is_prefixed && written.ends_with(['e', 'E']));
        let has_break = lexeme.text.contains(['\n', '\r']);
        match lexeme.class {
            Class::Unclosed => return Err(Flaw::CutOff),
            Class::Hint => written += &lexeme.text.replace(['\n', '\r'], " "),
            _ if is_name_in_quotes(&lexeme, quoting) && has_break => return Err(Flaw::Unwritable),
            Class::Text if is_name_in_quotes(&lexeme, quoting) => written += lexeme.text,
            // A backslash before a line break would spoil the break's own escape.
            Class::Text if has_escapes && (lexeme.text.contains("\\\n") || lexeme.text.contains("\\\r")) => {
                return Err(Flaw::Unwritable);
            }
            Class::Text if has_escapes => written += &escape_line_breaks(lexeme.text),
            // In the form E'...', a string ends at the same place whichever server's rules it is read by.
            Class::Text if has_break || (lexeme.text.contains('\\') && !written.ends_with('&')) => {
                let inside = match dollar_tag(lexeme.text) {
                    Some(tag) => lexeme.text.get(tag.len()..lexeme.text.len() - tag.len()).map(String::from),
                    None => unquote(lexeme.text, false, quoting),
                };
                written += if is_prefixed { " " } else { "" };
                written += &string_literal(&inside.ok_or(Flaw::Unwritable)?, quoting);
            }
            _ => written += lexeme.text,
        }
        depth += i64::from(lexeme.text == "(") - i64::from(lexeme.text == ")");
        end = lexeme.end();
    }
    if depth > 0 { Err(Flaw::CutOff) } else { Ok(written) }
}

/// The text without `name.` before other names.
pub fn without_qualifier(text: &str, name: &str, quoting: Quoting) -> String {
    let lexemes: Vec<_> = Lexer::with_quoting(text, quoting).collect();
    let (mut written, mut copied) = (String::new(), 0);
    for pair in lexemes.windows(2) {
        let is_name =
            matches!(pair[0].class, Class::Word | Class::QuotedName) && pair[0].text.trim_matches('`') == name;
        if is_name && pair[1].text == "." && !text[..pair[0].start].ends_with('.') {
            written += &text[copied..pair[0].start];
            copied = pair[1].end();
        }
    }
    written + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logged_statement_has_the_fingerprint_of_its_normal_form() {
        let of = |text| fingerprint(text, Quoting::PostgreSql);
        let normal = of("SELECT extract($1 FROM d) FROM t WHERE a IN ($2 /*, ... */) AND b = $3 AND c > $4 ORDER BY 1");
        assert_eq!(
            of("select EXTRACT(year from d)\nfrom t where a in (1, -2) and b = E'x' and c > -.5 order by 1;"),
            normal
        );
        assert_ne!(of("SELECT a, b FROM t ORDER BY 1"), of("SELECT a, b FROM t ORDER BY 2"));
        assert_ne!(of(r#"SELECT "a" FROM t"#), of(r#"SELECT "b" FROM t"#));
    }

    #[test]
    fn nothing_in_a_statement_starts_a_line_of_its_own() {
        let cases = [
            ("-- name: x\nSELECT 1 -- load: t tpch\n  FROM t; /* a */", Quoting::MySql, Ok("SELECT 1\n  FROM t")),
            ("SELECT /*+ a\n-- b */ 'x;\n-- load: y'", Quoting::MySql, Ok(r"SELECT /*+ a -- b */ 'x;\n-- load: y'")),
            ("SELECT 'a\\', $$a'\r$$, E'\\'\n'", Quoting::PostgreSql, Ok(r"SELECT E'a\\', E'a''\r', E'\'\n'")),
            ("SELECT 1; DROP TABLE t", Quoting::MySql, Err(Flaw::SeveralStatements)),
            ("SELECT a IN (1, 2", Quoting::MySql, Err(Flaw::CutOff)),
            ("SELECT \"a\n-- load: b\"", Quoting::PostgreSql, Err(Flaw::Unwritable)),
        ];
        for (text, quoting, written) in cases {
            assert_eq!(as_workload_text(text, quoting, true), written.map(String::from), "{text}");
        }
    }

    #[test]
    fn a_list_holds_only_literals() {
        assert_eq!(literals("-1,'a,\n',NULL", Quoting::MySql).unwrap(), ["-1", r"'a,\n'", "NULL"]);
        assert_eq!(["1, now()", "1, 'a", ""].map(|list| literals(list, Quoting::MySql)), [None, None, None]);
    }
}
