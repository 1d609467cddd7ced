//! The options of tables, indexes and partitions.

use sqlparser::tokenizer::Token;

use super::reader::StatementReader;
use super::{Parsing, error_at};
use crate::statement::{Collation, TableChange};
use crate::suggestion;

/// Options that change nothing here, with commas between them. These take a value, with or without `=`.
const IDLE_WITH_VALUE: &str = "AUTO_INCREMENT_MODE,AVG_ROW_LENGTH,BLOCK_SIZE,CHUNK,COMMENT,COMPRESSION,DATA DIRECTORY,\
    ENGINE,INDEX DIRECTORY,INITRANS,KEY_BLOCK_SIZE,LOCALITY,MAXTRANS,MAX_ROWS,MIN_ROWS,ORGANIZATION,PCTFREE,\
    PCTTHRESHOLD,PCTUSED,PRIMARY_ZONE,REPLICA_NUM,ROW_FORMAT,SEGMENT CREATION,STORAGE,STORING,TABLEGROUP,TABLESPACE,\
    TABLET_SIZE,TABLE_MODE,USE_BLOOM_FILTER,WITH COLUMN GROUP,WITH PARSER";

/// These stand alone. Where one begins another, the longer comes first.
const IDLE_ALONE: &str = "COMPRESS FOR ARCHIVE HIGH,COMPRESS FOR ARCHIVE LOW,COMPRESS FOR ARCHIVE,\
    COMPRESS FOR QUERY HIGH,COMPRESS FOR QUERY LOW,COMPRESS FOR QUERY,COMPRESS FOR OLTP,COMPRESS BASIC,\
    COMPRESS ADVANCED LOW,COMPRESS ADVANCED HIGH,COMPRESS ADVANCED,COMPRESS,NOCOMPRESS,ROW STORE,COLUMN STORE,\
    LOGGING,NOLOGGING,CACHE,NOCACHE,MONITORING,NOMONITORING,ROWDEPENDENCIES,NOROWDEPENDENCIES,INMEMORY,NO INMEMORY,\
    ENABLE ROW MOVEMENT,DISABLE ROW MOVEMENT,COMPUTE STATISTICS,ON COMMIT PRESERVE ROWS,ON COMMIT DELETE ROWS,\
    READ WRITE,USING BTREE,USING HASH,VISIBLE,INVISIBLE,ENABLE,VALIDATE,ONLINE,REVERSE,NOSORT,OVERFLOW,WITHOUT OIDS";

impl StatementReader<'_> {
    /// A table's options and partitioning, in any order.
    pub fn options(&mut self, changes: &mut Vec<TableChange>) -> Parsing<Collation> {
        let mut collation = Collation::default();
        loop {
            // Options may have commas between them, which also part the changes of one ALTER TABLE.
            if self.at(",") && (*self.peek(2) == Token::Eq || self.at_any(&[", DEFAULT", ", PARALLEL", ", COMMENT"])) {
                self.take(",");
            }
            self.take("DEFAULT");
            if let Some(degree) = self.parallel()? {
                changes.push(TableChange::Parallel(degree));
            } else if self.take_any(&["AUTO_INCREMENT =", "AUTO_INCREMENT"]) {
                changes.push(TableChange::AutoIncrement(self.number("the next auto-increment value")?));
            } else if self.at("PARTITION BY") {
                changes.push(TableChange::Partition(Some(self.partitioning()?)));
            } else if !self.collation(&mut collation)? && !self.idle_option()? {
                return Ok(collation);
            }
        }
    }

    /// The degree of a PARALLEL or NOPARALLEL attribute, if one comes next.
    pub fn parallel(&mut self) -> Parsing<Option<u32>> {
        if self.take("NOPARALLEL") {
            return Ok(Some(1));
        }
        if !self.take_any(&["PARALLEL =", "PARALLEL"]) {
            return Ok(None);
        }
        let is_bare = matches!(self.peek(0), Token::EOF | Token::Word(_));
        if is_bare || self.at("( DEGREE DEFAULT") {
            self.warn("PARALLEL without a degree leaves that to the server; the built-in engine takes it as 1");
            return if is_bare { Ok(Some(1)) } else { self.skip().map(|()| Some(1)) };
        }
        if !self.take_any(&["( DEGREE", "("]) {
            return self.degree().map(Some);
        }
        let degree = self.degree()?;
        if self.take("INSTANCES") {
            self.skip()?;
        }
        self.expect(")")?;
        Ok(Some(degree))
    }

    pub fn degree(&mut self) -> Parsing<u32> {
        let start = self.span().start;
        let degree = self.number("a degree of parallelism, as in PARALLEL 8")?;
        if degree == 0 { Err(error_at(start, "a degree of parallelism must be at least 1")) } else { Ok(degree) }
    }

    pub fn collation(&mut self, collation: &mut Collation) -> Parsing<bool> {
        let stated = if self.take_any(&["CHARACTER SET", "CHARSET"]) {
            &mut collation.character_set
        } else if self.take("COLLATE") {
            &mut collation.name
        } else {
            return Ok(false);
        };
        self.take("=");
        *stated = Some(self.name()?.value.to_lowercase());
        Ok(true)
    }

    /// The options that hold names, or further options in brackets.
    fn idle_storage(&mut self) -> Parsing<bool> {
        if self.at_any(&["WITH (", "LOB ("]) {
            self.skip()?;
            self.skip()?;
            if self.take("STORE AS") {
                self.take_any(&["SECUREFILE", "BASICFILE"]);
                self.skip_name_or_bracket()?;
            }
        } else if self.take("USING INDEX") {
            self.skip_name_or_bracket()?;
        } else if self.at("COMPRESS") && matches!(self.peek(1), Token::Number(..)) {
            self.skip()?;
            self.skip()?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Either may be left out. A word is a name unless it is an option.
    fn skip_name_or_bracket(&mut self) -> Parsing<()> {
        let others = "LOCAL,GLOBAL,DISABLE,NOVALIDATE,PARALLEL,NOPARALLEL,PARTITION,NOT,NULL,LOB";
        let is_option =
            [IDLE_ALONE, IDLE_WITH_VALUE, others].iter().flat_map(|list| list.split(',')).any(|it| self.at(it));
        if !is_option && matches!(self.peek(0), Token::Word(_) | Token::DoubleQuotedString(_)) {
            self.name()?;
        }
        if self.at("(") { self.skip() } else { Ok(()) }
    }

    /// Passes over one option that changes nothing here, if one comes next.
    pub fn idle_option(&mut self) -> Parsing<bool> {
        if self.at("ORGANIZATION EXTERNAL") {
            return Ok(false);
        }
        if self.idle_storage()? || IDLE_ALONE.split(',').any(|words| self.take(words)) {
            return Ok(true);
        }
        if !IDLE_WITH_VALUE.split(',').any(|words| self.take(words)) {
            let (Token::Word(name), Token::Eq) = (self.peek(0), self.peek(1)) else { return Ok(false) };
            let misspelling = suggestion(&name.value, ["PARALLEL"]);
            if !misspelling.is_empty() {
                self.warnings.push(format!("the option {} changes nothing{misspelling}", name.value));
            }
            self.skip()?;
        }
        self.take("=");
        if *self.peek(0) == Token::Minus {
            self.skip()?;
        }
        self.skip()?;
        Ok(true)
    }
}
