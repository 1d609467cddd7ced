//! Why a statement failed.

use std::time::Duration;

use pxtune_sql::types::TypeError;
use pxtune_sql::{Position, SyntaxError};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// The statement is wrong whatever the data: bad syntax, an unknown name, mismatched types.
    #[error("{message}")]
    Invalid { message: String, position: Option<Position> },
    #[error("{feature} is not supported by the built-in engine")]
    Unsupported { feature: String, position: Option<Position> },
    /// A value broke a rule: an overflow, a duplicate key, a failed conversion. `row` counts within its batch.
    #[error("{message}")]
    Data { message: String, row: Option<usize> },
    #[error("interrupted")]
    Interrupted,
    #[error("timed out after {}", humantime::format_duration(*.0))]
    TimedOut(Duration),
    #[error("the statement needs more than the memory limit of {}; raise --memory-limit", bytesize::ByteSize(*.0))]
    OutOfMemory(u64),
    #[error("cannot start {workers} workers: {cause}")]
    NoThreads { workers: usize, cause: String },
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid { message: message.into(), position: None }
    }

    pub fn unsupported(feature: impl Into<String>) -> Self {
        Self::Unsupported { feature: feature.into(), position: None }
    }

    pub fn data(message: impl Into<String>) -> Self {
        Self::Data { message: message.into(), row: None }
    }

    /// Places the error in the script, unless it has a closer position already.
    pub fn at(mut self, span: sqlparser::tokenizer::Span) -> Self {
        if let Self::Invalid { position, .. } | Self::Unsupported { position, .. } = &mut self
            && span.start.line > 0
        {
            position.get_or_insert(Position { line: span.start.line, column: span.start.column });
        }
        self
    }

    pub fn position(&self) -> Option<Position> {
        match self {
            Self::Invalid { position, .. } | Self::Unsupported { position, .. } => *position,
            _ => None,
        }
    }
}

impl From<SyntaxError> for Error {
    fn from(error: SyntaxError) -> Self {
        Self::Invalid { message: error.message, position: Some(error.position) }
    }
}

impl From<TypeError> for Error {
    fn from(error: TypeError) -> Self {
        match error {
            TypeError::Unsupported(feature) => Self::unsupported(feature),
            TypeError::Invalid(message) => Self::invalid(message),
        }
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::Internal(error.to_string())
    }
}

/// As much of a value or expression as a message has room for.
pub fn abridged(shown: impl ToString) -> String {
    const SHOWN_CHARS: usize = 60;
    let text = shown.to_string();
    text.char_indices().nth(SHOWN_CHARS).map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]))
}
