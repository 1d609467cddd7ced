//! What a command prints, of which only the start and the end are kept.

use std::collections::VecDeque;

/// At each end.
const KEPT_BYTES: usize = 1 << 20;
const SHOWN_LINES: usize = 10;
const SHOWN_CHARACTERS: usize = 1000;

#[derive(Default)]
pub struct Output {
    start: Vec<u8>,
    end: VecDeque<u8>,
}

impl Output {
    pub fn add(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.start.len()));
        self.start.extend_from_slice(first);
        self.end.extend(rest);
        self.end.drain(..self.end.len().saturating_sub(KEPT_BYTES));
    }

    pub fn text(&self) -> String {
        let (older, newer) = self.end.as_slices();
        String::from_utf8_lossy(&[&self.start, older, newer].concat()).into_owned()
    }
}

/// Enough to see why a command failed.
pub fn last_lines(text: &str) -> String {
    let text = text.trim_end();
    let from = text.char_indices().nth_back(SHOWN_CHARACTERS - 1).map_or(0, |(at, _)| at);
    let lines: Vec<_> = text[from..].lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_output_keeps_its_start_and_its_end() {
        let mut output = Output::default();
        output.add(b"first\n");
        (0..5).for_each(|_| output.add(&b"more\n".repeat(KEPT_BYTES / 5)));
        output.add(b"last\n");
        let text = output.text();
        assert!(text.len() == 2 * KEPT_BYTES && text.starts_with("first\n"));
        assert_eq!(last_lines(&text), format!("{}last", "more\n".repeat(9)));
    }
}
