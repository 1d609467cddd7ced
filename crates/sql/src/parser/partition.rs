//! PARTITION BY.

use sqlparser::ast::{Expr, Ident};
use sqlparser::tokenizer::{Location, Span};

use super::reader::StatementReader;
use super::{Parsing, error_at};
use crate::schema::{Partition, PartitionMethod, Partitioning};

/// As in OceanBase's MySQL mode.
const MAX_PARTITIONS: usize = 8192;

impl StatementReader<'_> {
    pub fn partitioning(&mut self) -> Parsing<Partitioning> {
        let span = self.span();
        self.expect("PARTITION BY")?;
        if self.at_any(&["REFERENCE", "SYSTEM"]) {
            return Ok(self.unrunnable_partitioning(span, "REFERENCE or SYSTEM partitioning"));
        }
        let (method, keys) = self.partition_keys()?;
        if self.at("AUTOMATIC") || (self.at_end() && matches!(method, PartitionMethod::Range | PartitionMethod::List)) {
            return Ok(self.unrunnable_partitioning(span, "partitions that its definition does not list"));
        }
        let mut count = None;
        loop {
            if self.take("PARTITIONS") {
                count = Some(self.number::<usize>("the number of partitions")?);
            } else if self.take("SUBPARTITION BY") {
                self.partition_keys()?;
                self.warn("subpartitions are left out: tables are cut by their first level of partitions only");
            } else if self.take_any(&["SUBPARTITIONS", "SUBPARTITION TEMPLATE", "STORE IN"]) {
                self.skip()?;
            } else if self.take("INTERVAL") {
                self.unrunnable.push("INTERVAL partitioning".into());
                self.skip()?;
            } else {
                break;
            }
        }
        let listed = self.at("( PARTITION") || matches!(method, PartitionMethod::Range | PartitionMethod::List);
        let mut partitions = if listed { self.bracketed(|reader| reader.partition(method))? } else { Vec::new() };
        let count = count.unwrap_or(partitions.len().max(1));
        if !(1..=MAX_PARTITIONS).contains(&count) {
            return Err(error_at(span.start, format!("there can be 1 to {MAX_PARTITIONS} partitions, not {count}")));
        }
        if !listed {
            let numbered =
                |number| Partition { name: Ident::with_span(span, format!("p{number}")), values: Vec::new() };
            partitions = (0..count).map(numbered).collect();
        } else if partitions.len() != count {
            return Err(error_at(span.start, format!("PARTITIONS says {count}, but {} are listed", partitions.len())));
        }
        Ok(Partitioning { span, method, keys, partitions })
    }

    /// Passes over the rest of the statement. What it returns is never bound, since the table is left out first.
    fn unrunnable_partitioning(&mut self, span: Span, feature: &str) -> Partitioning {
        self.unrunnable.push(feature.into());
        self.skip_body();
        Partitioning { span, method: PartitionMethod::Key, keys: Vec::new(), partitions: Vec::new() }
    }

    fn partition_keys(&mut self) -> Parsing<(PartitionMethod, Vec<Expr>)> {
        self.take("LINEAR");
        let method = self.choose(&[
            ("HASH", PartitionMethod::Hash),
            ("KEY", PartitionMethod::Key),
            ("RANGE", PartitionMethod::Range),
            ("LIST", PartitionMethod::List),
        ]);
        let method = method.ok_or_else(|| self.expected("HASH, KEY, RANGE or LIST"))?;
        self.take("COLUMNS");
        if self.take("ALGORITHM =") {
            self.skip()?;
        }
        let of_primary_key = method == PartitionMethod::Key && self.take("( )");
        Ok((method, if of_primary_key { Vec::new() } else { self.bracketed(Self::expression)? }))
    }

    fn partition(&mut self, method: PartitionMethod) -> Parsing<Partition> {
        self.expect("PARTITION")?;
        // In Oracle a partition needs no name. It gets one from its place in the script.
        let Location { line, column } = self.span().start;
        let name =
            if self.at("VALUES") { Ident::with_span(self.span(), format!("p_{line}_{column}")) } else { self.name()? };
        let values = match method {
            PartitionMethod::Hash | PartitionMethod::Key => Vec::new(),
            PartitionMethod::Range => {
                self.expect("VALUES LESS THAN")?;
                let bound = |reader: &mut Self| (!reader.take("MAXVALUE")).then(|| reader.expression()).transpose();
                vec![if self.take("MAXVALUE") { vec![None] } else { self.bracketed(bound)? }]
            }
            PartitionMethod::List if self.take_any(&["VALUES IN ( DEFAULT )", "VALUES ( DEFAULT )", "DEFAULT"]) => {
                Vec::new()
            }
            PartitionMethod::List => {
                self.expect("VALUES")?;
                self.take("IN");
                self.bracketed(|reader| match reader.expression()? {
                    Expr::Tuple(values) => Ok(values.into_iter().map(Some).collect()),
                    value => Ok(vec![Some(value)]),
                })?
            }
        };
        while self.idle_option()? {}
        if self.at("( SUBPARTITION") {
            self.skip()?;
        }
        Ok(Partition { name, values })
    }
}
