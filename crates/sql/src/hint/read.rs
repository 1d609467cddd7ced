//! Reads the text of a hint comment. As on the server, a bad hint is passed over and leaves the others in force.

use sqlparser::ast::{OptimizerHint, OptimizerHintStyle};

use super::{Hint, HintKind, JoinOrder, Method, TableRef};
use crate::lexer::{Class, Lexeme, Lexer};
use crate::suggestion;

const MAX_LEADING_DEPTH: usize = 64;

const NAMES: [&str; 19] = [
    "PARALLEL",
    "NO_PARALLEL",
    "DML_PARALLEL",
    "ENABLE_PARALLEL_DML",
    "DISABLE_PARALLEL_DML",
    "USE_PX",
    "NO_USE_PX",
    "APPEND",
    "QB_NAME",
    "ORDERED",
    "LEADING",
    "USE_HASH",
    "PQ_DISTRIBUTE",
    "PQ_GBY",
    "PX_JOIN_FILTER",
    "NO_PX_JOIN_FILTER",
    "INDEX",
    "FULL",
    "QUERY_TIMEOUT",
];

/// The hints in force after one SELECT or DML keyword, given that node's `optimizer_hints`.
pub fn read(comments: &[OptimizerHint]) -> Vec<Hint> {
    let is_hint =
        |comment: &&OptimizerHint| comment.prefix.is_empty() && comment.style == OptimizerHintStyle::MultiLine;
    let mut hints = Vec::new();
    for (number, comment) in comments.iter().filter(is_hint).enumerate() {
        for item in items(&comment.text) {
            let mut arguments = Arguments(item.arguments());
            let block = arguments.block();
            let kind = match number {
                0 if item.is_closed() => interpret(&item.name(), arguments).unwrap_or_else(HintKind::Ignored),
                0 => HintKind::Ignored("its bracket is never closed".into()),
                _ => HintKind::Ignored("only the first hint comment after a keyword counts".into()),
            };
            hints.push(Hint { text: item.text.to_owned(), block, kind });
        }
    }
    hints
}

/// One hint's name, with its bracketed arguments if it has any.
pub struct HintText<'a> {
    pub text: &'a str,
    lexemes: Vec<Lexeme<'a>>,
    open_brackets: usize,
}

impl<'a> HintText<'a> {
    /// In upper case.
    pub fn name(&self) -> String {
        self.lexemes[0].text.to_uppercase()
    }

    fn is_closed(&self) -> bool {
        self.open_brackets == 0
    }

    fn arguments(&self) -> &[Lexeme<'a>] {
        self.lexemes.get(2..self.lexemes.len() - 1).unwrap_or_default()
    }
}

/// Cuts the inside of a hint comment into hints. Commas only ever separate, so they are dropped.
pub fn items(comment: &str) -> Vec<HintText<'_>> {
    let mut items: Vec<HintText> = Vec::new();
    for lexeme in Lexer::new(comment).filter(|lexeme| lexeme.is_code() && !lexeme.is(",")) {
        match items.last_mut() {
            Some(item) if !item.is_closed() || (lexeme.is("(") && item.lexemes.len() == 1) => {
                item.open_brackets = item.open_brackets + usize::from(lexeme.is("(")) - usize::from(lexeme.is(")"));
                item.lexemes.push(lexeme);
                item.text = &comment[item.lexemes[0].start..lexeme.end()];
            }
            _ if lexeme.is("+") => {}
            _ => items.push(HintText { text: lexeme.text, lexemes: vec![lexeme], open_brackets: 0 }),
        }
    }
    items
}

/// A hint's meaning, or why it has none.
type Reading<T> = Result<T, String>;

fn interpret(name: &str, mut arguments: Arguments) -> Reading<HintKind> {
    let kind = match name {
        "PARALLEL" if arguments.take("AUTO") => HintKind::ParallelAuto,
        "PARALLEL" if arguments.take("MANUAL") => HintKind::ParallelManual,
        "PARALLEL" if arguments.at_name() => HintKind::TableParallel(arguments.table()?, arguments.degree()?),
        "PARALLEL" => HintKind::Parallel(arguments.degree()?),
        "NO_PARALLEL" | "NOPARALLEL" if arguments.is_empty() => HintKind::Parallel(1),
        "NO_PARALLEL" | "NOPARALLEL" => HintKind::TableParallel(arguments.table()?, 1),
        "DML_PARALLEL" => HintKind::DmlParallel(arguments.degree()?),
        "ENABLE_PARALLEL_DML" => HintKind::EnableParallelDml,
        "DISABLE_PARALLEL_DML" => HintKind::DisableParallelDml,
        "USE_PX" | "NO_USE_PX" => HintKind::UsePx(name == "USE_PX"),
        "APPEND" => HintKind::Append,
        "QB_NAME" => HintKind::QbName(arguments.name("a name for the block")?),
        "ORDERED" => HintKind::Ordered,
        "LEADING" => HintKind::Leading(arguments.join_orders(0)?),
        "USE_HASH" => {
            let mut joins = vec![arguments.tables()?];
            while !arguments.is_empty() {
                joins.push(arguments.tables()?);
            }
            HintKind::UseHash(joins)
        }
        "PQ_DISTRIBUTE" => {
            HintKind::PqDistribute { right: arguments.tables()?, methods: (arguments.method()?, arguments.method()?) }
        }
        "PQ_GBY" if arguments.take("HASH") => HintKind::PqGroupByHash,
        "PQ_GBY" => return Err("the built-in engine knows only PQ_GBY(HASH)".into()),
        "PX_JOIN_FILTER" | "NO_PX_JOIN_FILTER" => {
            let right = if arguments.is_empty() { Vec::new() } else { arguments.tables()? };
            // An outline goes on to name the join's left input, which the right one determines.
            if !arguments.is_empty() {
                arguments.tables()?;
            }
            HintKind::JoinFilter { right, enabled: name == "PX_JOIN_FILTER" }
        }
        "INDEX" => HintKind::Index(arguments.table()?, arguments.name("an index name")?),
        "FULL" => HintKind::Full(arguments.table()?),
        "QUERY_TIMEOUT" => {
            let microseconds = arguments.positive().ok_or("it needs a whole number of microseconds above 0")?;
            HintKind::QueryTimeout { microseconds }
        }
        "USE_HASH_AGGREGATION"
        | "GBY_PUSHDOWN"
        | "USE_HASH_DISTINCT"
        | "NO_USE_NL"
        | "NO_USE_MERGE"
        | "MONITOR"
        | "NOAPPEND"
        | "BEGIN_OUTLINE_DATA"
        | "END_OUTLINE_DATA" => return Ok(HintKind::AlreadySo),
        "USE_NL" | "USE_MERGE" | "NO_USE_HASH" => return Err("the built-in engine has only hash joins".into()),
        _ => return Err(format!("the built-in engine has no such hint{}", suggestion(name, NAMES))),
    };
    match arguments.0.first() {
        Some(extra) => Err(format!("`{}` does not belong in it", extra.text)),
        None => Ok(kind),
    }
}

/// What is left of one hint's arguments.
struct Arguments<'a>(&'a [Lexeme<'a>]);

impl<'a> Arguments<'a> {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn take_if(&mut self, wanted: impl Fn(&Lexeme) -> bool) -> Option<&'a str> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| wanted(first))?;
        self.0 = rest;
        Some(first.text)
    }

    fn take(&mut self, text: &str) -> bool {
        self.take_if(|lexeme| lexeme.is(text)).is_some()
    }

    fn at_name(&self) -> bool {
        self.0.first().is_some_and(is_name)
    }

    fn name(&mut self, what: &str) -> Reading<String> {
        let name = self.take_if(is_name).ok_or_else(|| format!("it needs {what}"))?;
        Ok(name.trim_matches(['`', '"']).to_lowercase())
    }

    fn block(&mut self) -> Option<String> {
        self.take("@").then(|| self.name("a block").ok()).flatten()
    }

    fn table(&mut self) -> Reading<TableRef> {
        let mut alias = self.name("a table name")?;
        while self.take(".") {
            alias = self.name("a table name")?;
        }
        Ok(TableRef { alias, block: self.block() })
    }

    /// One table, or several in brackets.
    fn tables(&mut self) -> Reading<Vec<TableRef>> {
        let mut tables = Vec::new();
        let mut depth = 0;
        loop {
            while self.take("(") {
                depth += 1;
            }
            tables.push(self.table()?);
            while depth > 0 && self.take(")") {
                depth -= 1;
            }
            if depth == 0 {
                return Ok(tables);
            }
        }
    }

    fn join_orders(&mut self, depth: usize) -> Reading<Vec<JoinOrder>> {
        if depth > MAX_LEADING_DEPTH {
            return Err(format!("its brackets nest more than {MAX_LEADING_DEPTH} deep"));
        }
        let mut orders = Vec::new();
        loop {
            orders.push(match self.take("(") {
                true => JoinOrder::Group(self.join_orders(depth + 1)?),
                false => JoinOrder::Table(self.table()?),
            });
            if self.is_empty() || self.take(")") {
                return Ok(orders);
            }
        }
    }

    fn positive(&mut self) -> Option<u64> {
        let digits = self.take_if(|lexeme| lexeme.text.bytes().all(|byte| byte.is_ascii_digit()))?;
        Some(digits.parse().unwrap_or(u64::MAX)).filter(|number| *number > 0)
    }

    fn degree(&mut self) -> Reading<u32> {
        let degree = self.positive().ok_or("its degree must be a whole number above 0")?;
        Ok(degree.try_into().unwrap_or(u32::MAX))
    }

    fn method(&mut self) -> Reading<Method> {
        let methods = [
            ("HASH", Method::Hash),
            ("BROADCAST", Method::Broadcast),
            ("BC2HOST", Method::Bc2Host),
            ("PARTITION", Method::Partition),
            ("NONE", Method::None),
        ];
        let found = methods.into_iter().find(|(name, _)| self.take(name)).map(|(_, method)| method);
        found.ok_or_else(|| "it needs two methods out of HASH, BROADCAST, BC2HOST, PARTITION and NONE".into())
    }
}

fn is_name(lexeme: &Lexeme) -> bool {
    matches!(lexeme.class, Class::Word | Class::QuotedName) || lexeme.text.starts_with('"')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hints(texts: &[&str]) -> Vec<Hint> {
        let comment = |text: &&str| OptimizerHint {
            prefix: String::new(),
            text: text.to_string(),
            style: OptimizerHintStyle::MultiLine,
        };
        read(&texts.iter().map(comment).collect::<Vec<_>>())
    }

    fn kinds(text: &str) -> Vec<HintKind> {
        hints(&[text]).into_iter().map(|hint| hint.kind).collect()
    }

    fn table(alias: &str) -> TableRef {
        TableRef { alias: alias.into(), block: None }
    }

    #[test]
    fn separators_case_and_quotes_are_free() {
        let expected = [HintKind::TableParallel(table("t1"), 3), HintKind::Parallel(1), HintKind::Append];
        assert_eq!(kinds("PARALLEL(t1 3) NO_PARALLEL APPEND"), expected);
        assert_eq!(kinds("parallel ( `db`.`T1`, 3 )+no_parallel,\n append"), expected);
    }

    #[test]
    fn a_block_is_named_before_or_after_the_table() {
        assert_eq!(hints(&["PARALLEL(@SEL$1 t 4)"])[0].block.as_deref(), Some("sel$1"));
        let qualified = TableRef { alias: "t".into(), block: Some("sel$1".into()) };
        assert_eq!(kinds(r#"PARALLEL("t"@"SEL$1" 4)"#), [HintKind::TableParallel(qualified, 4)]);
    }

    #[test]
    fn brackets_group_tables() {
        let leaf = |alias| JoinOrder::Table(table(alias));
        assert_eq!(
            kinds("LEADING(a (b c)) USE_HASH(c (b c)) PQ_DISTRIBUTE((b c) NONE, BROADCAST)"),
            [
                HintKind::Leading(vec![leaf("a"), JoinOrder::Group(vec![leaf("b"), leaf("c")])]),
                HintKind::UseHash(vec![vec![table("c")], vec![table("b"), table("c")]]),
                HintKind::PqDistribute {
                    right: vec![table("b"), table("c")],
                    methods: (Method::None, Method::Broadcast)
                },
            ]
        );
    }

    #[test]
    fn a_bad_hint_leaves_the_others_in_force() {
        for bad in ["PARALLEL(0)", "PARALLEL(-1)", "PARALLEL(2.5)", "PARALLEL", "PARALLEL(t)", "NOSUCH(3)", "FULL()"] {
            let read = kinds(&format!("{bad} PARALLEL(4)"));
            assert!(matches!(read[..], [HintKind::Ignored(_), HintKind::Parallel(4)]), "{bad}: {read:?}");
        }
        assert!(matches!(&kinds("PARALEL(4)")[0], HintKind::Ignored(why) if why.contains("did you mean PARALLEL")));
    }

    #[test]
    fn an_unclosed_bracket_and_a_second_comment_hide_what_follows() {
        assert!(matches!(kinds("APPEND FULL(t PARALLEL(4)")[..], [HintKind::Append, HintKind::Ignored(_)]));
        assert!(matches!(hints(&["APPEND", "PARALLEL(4)"])[1].kind, HintKind::Ignored(_)));
    }
}
