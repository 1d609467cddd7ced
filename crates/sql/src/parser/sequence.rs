//! The options of a sequence or an identity column.

use sqlparser::tokenizer::Token;

use super::Parsing;
use super::reader::StatementReader;
use crate::statement::SequenceOptions;

const IDLE: [&str; 14] = [
    "NOMINVALUE",
    "NO MINVALUE",
    "NOMAXVALUE",
    "NO MAXVALUE",
    "NOCACHE",
    "ORDER",
    "NOORDER",
    "KEEP",
    "NOKEEP",
    "NOSCALE",
    "NOSHARD",
    "NOPARTITION",
    "GLOBAL",
    "SESSION",
];

impl StatementReader<'_> {
    pub fn sequence_options(&mut self) -> Parsing<SequenceOptions> {
        let mut options = SequenceOptions::default();
        loop {
            if self.take_any(&["RESTART START WITH", "RESTART WITH", "START WITH", "START"]) {
                options.start = Some(self.whole_number()?);
            } else if self.take_any(&["INCREMENT BY", "INCREMENT"]) {
                options.increment = Some(self.whole_number()?);
            } else if self.take("MINVALUE") {
                options.least = Some(self.whole_number()?);
            } else if self.take("MAXVALUE") {
                options.greatest = Some(self.whole_number()?);
            } else if let Some(cycles) = self.choose(&[("CYCLE", true), ("NOCYCLE", false), ("NO CYCLE", false)]) {
                options.cycles = Some(cycles);
            } else if self.take("CACHE") {
                self.whole_number()?;
            } else if self.take_any(&["AS", "OWNED BY", "SEQUENCE NAME"]) {
                self.name()?;
            } else if !self.take_any(&IDLE) {
                return Ok(options);
            }
        }
    }

    /// Oracle's bounds of 28 digits become those of a BIGINT.
    fn whole_number(&mut self) -> Parsing<i64> {
        self.take("=");
        let sign = if self.parser.consume_token(&Token::Minus) { -1 } else { 1 };
        let size: i128 = self.number("a whole number")?;
        Ok(size.saturating_mul(sign).clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }
}
