//! Reads a file's text a block of whole rows at a time.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bytesize::ByteSize;
use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};

use super::rows::Format;
use crate::{Interrupt, heed};

const BLOCK_BYTES: usize = 2 << 20;
const MOST_ROW_BYTES: usize = 32 << 20;
/// A pipe cannot be read twice, so it is kept in memory.
const MOST_PIPED_BYTES: u64 = 1 << 30;

/// Bytes that are not text in the encoding they were read in.
#[derive(Debug, thiserror::Error)]
#[error("{name}:{line}: this is not {encoding} text; save the file as UTF-8")]
pub struct WrongEncoding {
    pub name: String,
    pub line: usize,
    pub encoding: &'static str,
}

/// Counts LF, CRLF and lone CR.
pub fn line_ends(bytes: &[u8]) -> usize {
    memchr::memchr2_iter(b'\r', b'\n', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n")).count()
}

/// Text that can be read from its start as often as is needed.
#[derive(Clone)]
pub(crate) struct Text {
    /// The file, as errors name it.
    pub name: String,
    origin: Origin,
    size: u64,
    /// Unless a byte-order mark names another.
    encoding: &'static Encoding,
    interrupt: Interrupt,
    pub(super) block_bytes: usize,
}

#[derive(Clone)]
enum Origin {
    File(PathBuf),
    Memory(Arc<[u8]>),
}

impl Text {
    pub fn held(name: &str, text: String) -> Self {
        let (size, origin) = (text.len() as u64, Origin::Memory(text.into_bytes().into()));
        let interrupt = Interrupt::default();
        Self { name: name.into(), origin, size, encoding: UTF_8, interrupt, block_bytes: BLOCK_BYTES }
    }

    pub fn of_file(path: &Path, encoding: &'static Encoding, interrupt: &Interrupt) -> Result<Self> {
        let name = path.display().to_string();
        let unreadable = || format!("cannot read {name}");
        let file = File::open(path).with_context(unreadable)?;
        let facts = file.metadata().with_context(unreadable)?;
        let (size, origin) = if facts.is_file() {
            (facts.len(), Origin::File(path.into()))
        } else {
            let mut bytes = Vec::new();
            let size = file.take(MOST_PIPED_BYTES + 1).read_to_end(&mut bytes).with_context(unreadable)? as u64;
            ensure!(size <= MOST_PIPED_BYTES, "{name} brings more than {}; save it first", ByteSize(MOST_PIPED_BYTES));
            (size, Origin::Memory(bytes.into()))
        };
        Ok(Self { name, origin, size, encoding, interrupt: Arc::clone(interrupt), block_bytes: BLOCK_BYTES })
    }

    /// The first block's worth, which may end within a row.
    pub(super) fn beginning(&self) -> Result<String> {
        let mut reader = Reader::new(self.clone());
        reader.read_more()?;
        Ok(reader.pending)
    }
}

/// Decodes a text bit by bit.
struct Reader {
    text: Text,
    /// Opened at the first read and closed after the last, since a folder may hold thousands of files.
    source: Option<Box<dyn Read + Send>>,
    decoder: Decoder,
    reads_left: usize,
    /// What has been decoded and not yet handed on, and the line that it starts on.
    pending: String,
    line: usize,
}

impl Reader {
    fn new(text: Text) -> Self {
        let reads_left = (text.size / text.block_bytes as u64) as usize + 1;
        Self { decoder: text.encoding.new_decoder(), text, source: None, reads_left, pending: String::new(), line: 1 }
    }

    fn read_more(&mut self) -> Result<()> {
        heed(&self.text.interrupt)?;
        let name = &self.text.name;
        let unreadable = || format!("cannot read {name}");
        let mut source = match (self.source.take(), &self.text.origin) {
            (Some(source), _) => source,
            (None, Origin::File(path)) => Box::new(File::open(path).with_context(unreadable)?),
            (None, Origin::Memory(bytes)) => Box::new(Cursor::new(Arc::clone(bytes))),
        };
        let mut bytes = Vec::with_capacity(self.text.block_bytes.min(self.text.size as usize));
        source.by_ref().take(self.text.block_bytes as u64).read_to_end(&mut bytes).with_context(unreadable)?;
        self.reads_left -= 1;
        let is_last = self.reads_left == 0;
        ensure!((bytes.len() < self.text.block_bytes) == is_last, "{name} changed while it was being read");
        self.source = (!is_last).then_some(source);

        let mut rest = bytes.as_slice();
        loop {
            // Room for ASCII, and for any one character.
            self.pending.reserve(rest.len() + 16);
            let (result, read) = self.decoder.decode_to_string_without_replacement(rest, &mut self.pending, is_last);
            match result {
                DecoderResult::InputEmpty => return Ok(()),
                DecoderResult::OutputFull => rest = &rest[read..],
                DecoderResult::Malformed(..) => {
                    let line = self.line + line_ends(self.pending.as_bytes());
                    bail!(WrongEncoding { name: name.clone(), line, encoding: self.decoder.encoding().name() });
                }
            }
        }
    }

    /// Hands on the first `bytes` of what is pending.
    fn cut(&mut self, bytes: usize) -> Block {
        let rest = self.pending.split_off(bytes);
        let block = Block { text: std::mem::replace(&mut self.pending, rest), line: self.line };
        self.line += line_ends(block.text.as_bytes());
        block
    }
}

/// Whole rows, or none where one row fills the block.
pub(crate) struct Block {
    pub text: String,
    pub line: usize,
}

/// It ends at the first error.
pub(crate) struct Blocks {
    reader: Reader,
    format: Format,
    /// The bytes above the first row that are still to be passed over.
    skipped: usize,
}

impl Blocks {
    pub(super) fn new(text: Text, format: Format, body_start: usize) -> Self {
        Self { reader: Reader::new(text), format, skipped: body_start }
    }

    pub fn left(&self) -> usize {
        self.reader.reads_left
    }

    fn read(&mut self) -> Result<Block> {
        let reader = &mut self.reader;
        reader.read_more()?;
        if self.skipped > 0 {
            self.skipped -= reader.cut(reader.pending.floor_char_boundary(self.skipped)).text.len();
        }
        let whole = if reader.reads_left == 0 { reader.pending.len() } else { self.format.whole_rows(&reader.pending) };
        let block = reader.cut(whole);
        if reader.pending.len() > MOST_ROW_BYTES {
            let line = reader.line + usize::from(reader.pending.starts_with(['\r', '\n']));
            let (name, limit) = (&reader.text.name, ByteSize(MOST_ROW_BYTES as u64));
            bail!("{name}:{line}: this row is longer than the limit of {limit}, or a quote in it is never closed");
        }
        Ok(block)
    }
}

impl Iterator for Blocks {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        (self.left() > 0).then(|| self.read().inspect_err(|_| self.reader.reads_left = 0))
    }
}
