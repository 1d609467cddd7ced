//! Sorts a batch's rows by where they go.

use std::ops::Range;

use super::bits::{LIST_SLACK, bits_where, list_set};

/// Up to this many destinations, a vectorised pass for each beats one pass that moves every row.
const FEW_DESTINATIONS: usize = 5;

/// Lists the rows that go to each destination, keeping their order. The memory is reused from batch to batch.
pub struct Buckets {
    rows: Vec<u32>,
    /// Each destination's part of `rows`.
    lists: Vec<Range<u32>>,
}

impl Buckets {
    pub fn new(destinations: usize) -> Self {
        Self { rows: Vec::new(), lists: vec![0..0; destinations] }
    }

    pub fn destinations(&self) -> usize {
        self.lists.len()
    }

    pub fn sort(&mut self, destinations: &[u32]) {
        if self.lists.len() <= FEW_DESTINATIONS {
            return self.sort_by_bitmaps(destinations);
        }
        // Counting first would take a second pass, so each list gets twice an even share and they are checked after.
        let room = (2 * destinations.len() / self.lists.len() + 8) as u32;
        self.lists.iter_mut().zip((0..).step_by(room as usize)).for_each(|(list, start)| *list = start..start);
        self.make_room(room as usize * self.lists.len() + destinations.len());
        self.scatter(destinations);
        if self.lists.iter().any(|list| list.end - list.start > room) {
            let mut start = 0;
            for list in &mut self.lists {
                (*list, start) = (start..start, start + list.end - list.start);
            }
            self.scatter(destinations);
        }
    }

    fn sort_by_bitmaps(&mut self, destinations: &[u32]) {
        self.make_room(destinations.len() + LIST_SLACK);
        let mut start = 0;
        for (list, wanted) in self.lists.iter_mut().zip(0..) {
            let bits = bits_where(destinations, |destination| destination == wanted);
            *list = start..start + list_set(&bits, &mut self.rows[start as usize..]) as u32;
            start = list.end;
        }
    }

    fn make_room(&mut self, rows: usize) {
        if self.rows.len() < rows {
            self.rows.resize(rows, 0);
        }
    }

    fn scatter(&mut self, destinations: &[u32]) {
        let (rows, lists) = (self.rows.as_mut_slice(), self.lists.as_mut_slice());
        let mut place = |row: u32, destination: u32| {
            let end = &mut lists[destination as usize].end;
            let at = *end;
            *end = at + 1;
            rows[at as usize] = row;
        };
        let (fours, rest) = destinations.as_chunks::<4>();
        let mut row = 0;
        for [a, b, c, d] in fours {
            place(row, *a);
            place(row + 1, *b);
            place(row + 2, *c);
            place(row + 3, *d);
            row += 4;
        }
        rest.iter().zip(row..).for_each(|(destination, row)| place(row, *destination));
    }

    pub fn rows_for(&self, destination: usize) -> &[u32] {
        let list = &self.lists[destination];
        &self.rows[list.start as usize..list.end as usize]
    }

    /// The destinations that have rows.
    pub fn filled(&self) -> impl Iterator<Item = (usize, &[u32])> {
        (0..self.lists.len())
            .map(|destination| (destination, self.rows_for(destination)))
            .filter(|(_, rows)| !rows.is_empty())
    }
}

/// The destination of every row, when they all have the same.
pub fn sole(destinations: &[u32]) -> Option<usize> {
    let first = *destinations.first()?;
    let all_first = |chunk: &[u32]| chunk.iter().fold(0, |bits, destination| bits | (destination ^ first)) == 0;
    destinations.chunks(256).all(all_first).then_some(first as usize)
}
