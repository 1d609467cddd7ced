//! Numbers the distinct keys in the order they are met.
//!
//! Each key column is coded as one word a row, so that any mix of types is hashed and compared as a few integers.

use arrow_array::{Array, ArrayRef, StringViewArray};
use arrow_schema::DataType;
use hashbrown::HashTable;
use itertools::{Itertools, izip};

use crate::batch::{ColumnBuilder, Lanes, Purpose, ROWS_AHEAD, hash_bytes, is_cached, mix, prefetch, vectorised};

/// A value that fits in 63 bits is coded as itself, doubled. NULL is 1; other odd words number the values that do not fit.
const NULL_CODE: u64 = 1;
/// A double needs all 64 bits, but is never NaN.
const NULL_DOUBLE_CODE: u64 = u64::MAX;

pub const UNKNOWN: u32 = u32::MAX;
/// Up to this many groups, comparing every row with each is quicker than hashing it.
const COMPARED_GROUPS: usize = 5;

pub struct Groups {
    /// Open addressing: a hash's low half above a group's number plus one.
    slots: Vec<u64>,
    /// Each group's words, one group after another.
    words: Vec<u64>,
    count: usize,
    long_values: LongValues,
    keys: Vec<ColumnBuilder>,
}

#[derive(Default)]
struct LongValues {
    /// Where each value starts in `bytes`, and its length.
    places: HashTable<(usize, usize)>,
    bytes: Vec<u8>,
}

impl LongValues {
    fn code(&mut self, value: &[u8]) -> u64 {
        let Self { places, bytes } = self;
        let held = |(start, length): &(usize, usize)| &bytes[*start..start + length];
        let entry = places.entry(hash_bytes(value), |place| held(place) == value, |place| hash_bytes(held(place)));
        let (start, _) = *entry.or_insert((bytes.len(), value.len())).get();
        if start == bytes.len() {
            bytes.extend_from_slice(value);
        }
        (start as u64) << 2 | 3
    }

    fn encode_text(&mut self, text: &StringViewArray) -> Vec<u64> {
        let short = |view: u128| ((view as u64) >> 32 | ((view >> 64) as u64) << 32) << 8 | (view as u64 & 7) << 1;
        let mut codes = vec![0; text.len()];
        let lengths = vectorised(
            #[inline(always)]
            || {
                let mut lengths = 0;
                for (code, view) in codes.iter_mut().zip(text.views().iter()) {
                    (*code, lengths) = (short(*view), lengths | *view as u64);
                }
                lengths as u32
            },
        );
        if lengths >= 8 {
            // Within one array, equal views are equal strings.
            let mut recent = [(0, 0); 256];
            for (row, view) in text.views().iter().enumerate().filter(|(_, view)| **view as u32 >= 8) {
                let slot = &mut recent[Purpose::Bucket.pick(mix(*view as u64, (view >> 64) as u64), 256)];
                if slot.0 != *view {
                    *slot = (*view, self.code(text.value(row).as_bytes()));
                }
                codes[row] = slot.1;
            }
        }
        codes
    }

    fn encode(&mut self, column: &ArrayRef) -> Vec<u64> {
        let fits = |value: i64| value << 1 >> 1 == value;
        let is_double = column.data_type() == &DataType::Float64;
        let mut codes: Vec<u64> = match Lanes::of(column) {
            Lanes::Four(values) => values.iter().map(|value| (i64::from(*value) << 1) as u64).collect(),
            Lanes::Eight(bits) if is_double => bits.iter().map(|bits| *bits as u64).collect(),
            Lanes::Eight(values) => {
                values.iter().map(|v| if fits(*v) { (v << 1) as u64 } else { self.code(&v.to_le_bytes()) }).collect()
            }
            Lanes::Sixteen(values) => {
                let narrow = |value: &i128| i64::try_from(*value).ok().filter(|value| fits(*value));
                values
                    .iter()
                    .map(|v| narrow(v).map_or_else(|| self.code(&v.to_le_bytes()), |v| (v << 1) as u64))
                    .collect()
            }
            Lanes::Text(text) => self.encode_text(text),
        };
        if let Some(nulls) = column.nulls() {
            let null = if is_double { NULL_DOUBLE_CODE } else { NULL_CODE };
            codes.iter_mut().zip(nulls).filter(|(_, valid)| !valid).for_each(|(code, _)| *code = null);
        }
        codes
    }
}

fn hash_words(words: &[u64]) -> u64 {
    words.iter().fold(0x4528_21E6_38D0_1377, |hash, word| mix(hash, *word))
}

#[inline]
fn same(left: &[u64], right: &[u64]) -> bool {
    left.iter().zip(right).fold(0, |differences, (left, right)| differences | (left ^ right)) == 0
}

impl Groups {
    pub fn new(types: impl Iterator<Item = DataType>) -> Self {
        let keys = types.map(|data_type| ColumnBuilder::new(&data_type)).collect();
        Self { slots: vec![0; 512], words: Vec::new(), count: 0, long_values: LongValues::default(), keys }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// Each row's group, and the rows that began a new one.
    pub fn assign(&mut self, keys: &[ArrayRef]) -> (Vec<u32>, Vec<u32>) {
        let codes = keys.iter().map(|key| self.long_values.encode(key)).collect_vec();
        let mut groups = self.known_by_codes(&codes);
        let (mut firsts, mut words) = (Vec::new(), vec![0; codes.len()]);
        if groups.contains(&UNKNOWN) {
            let mut last = UNKNOWN;
            for (row, group) in groups.iter_mut().enumerate().filter(|(_, group)| **group == UNKNOWN) {
                // Equal keys often come together, as an order's lines do.
                let mut differences = 0;
                words
                    .iter_mut()
                    .zip(&codes)
                    .for_each(|(word, codes)| differences |= std::mem::replace(word, codes[row]) ^ codes[row]);
                if differences != 0 || last == UNKNOWN {
                    last = self.group(&words, row as u32, &mut firsts);
                }
                *group = last;
            }
        }
        self.keys.iter_mut().zip(keys).for_each(|(builder, key)| builder.extend(key, Some(&firsts)));
        (groups, firsts)
    }

    /// Each row's group where that is found at once, and else `UNKNOWN`. No group is added.
    pub fn known(&mut self, keys: &[ArrayRef]) -> Vec<u32> {
        let codes = keys.iter().map(|key| self.long_values.encode(key)).collect_vec();
        self.known_by_codes(&codes)
    }

    fn known_by_codes(&self, codes: &[Vec<u64>]) -> Vec<u32> {
        match codes {
            [_] | [_, _] if self.count <= COMPARED_GROUPS => self.by_comparing(codes),
            [a] => self.at_first_try(a.iter().map(|a| [*a])),
            [a, b] => self.at_first_try(a.iter().zip(b).map(|(a, b)| [*a, *b])),
            [a, b, c] => self.at_first_try(izip!(a, b, c).map(|(a, b, c)| [*a, *b, *c])),
            _ => vec![UNKNOWN; codes[0].len()],
        }
    }

    /// For keys of one or two columns.
    fn by_comparing(&self, codes: &[Vec<u64>]) -> Vec<u32> {
        let mut groups = vec![UNKNOWN; codes[0].len()];
        let (a, b) = (codes[0].as_slice(), codes[codes.len() - 1].as_slice());
        for (key, number) in self.words.chunks_exact(codes.len()).zip(0..) {
            let (first, last) = (key[0], key[key.len() - 1]);
            vectorised(
                #[inline(always)]
                || {
                    for ((group, a), b) in groups.iter_mut().zip(a).zip(b) {
                        *group = if (*a ^ first) | (*b ^ last) == 0 { number } else { *group };
                    }
                },
            );
        }
        groups
    }

    /// The groups that are in the first slot looked at, which is most. The loop changes nothing, so rows overlap in it.
    fn at_first_try<const WIDTH: usize>(&self, keys: impl Iterator<Item = [u64; WIDTH]> + Clone) -> Vec<u32> {
        let (slots, (known, _)) = (self.slots.as_slice(), self.words.as_chunks::<WIDTH>());
        let place = |key: &[u64; WIDTH]| Purpose::Bucket.pick(hash_words(key), slots.len());
        let checked = |key: [u64; WIDTH], group: u32| {
            if known.get(group as usize).is_some_and(|known| same(known, &key)) { group } else { UNKNOWN }
        };
        if is_cached(slots) {
            return keys.map(|key| checked(key, (slots[place(&key)] as u32).wrapping_sub(1))).collect();
        }
        // A pass for each of the two lookups lets many cache misses overlap. The hash in a slot spares most second ones.
        let hashes = keys.clone().map(|key| hash_words(&key)).collect_vec();
        let candidate = |(row, hash): (usize, &u64)| {
            if let Some(later) = hashes.get(row + ROWS_AHEAD) {
                prefetch(slots, Purpose::Bucket.pick(*later, slots.len()));
            }
            let slot = slots[Purpose::Bucket.pick(*hash, slots.len())];
            if slot >> 32 == hash & 0xFFFF_FFFF { (slot as u32).wrapping_sub(1) } else { UNKNOWN }
        };
        let candidates = hashes.iter().enumerate().map(candidate).collect_vec();
        keys.zip(candidates).map(|(key, group)| checked(key, group)).collect()
    }

    fn group(&mut self, words: &[u64], row: u32, firsts: &mut Vec<u32>) -> u32 {
        let hash = hash_words(words);
        let mut at = Purpose::Bucket.pick(hash, self.slots.len());
        loop {
            let slot = self.slots[at];
            if slot == 0 {
                firsts.push(row);
                return self.add(words, hash, at);
            }
            let group = slot as u32 - 1;
            if slot >> 32 == hash & 0xFFFF_FFFF && same(&self.words[group as usize * words.len()..], words) {
                return group;
            }
            at = (at + 1) & (self.slots.len() - 1);
        }
    }

    fn add(&mut self, words: &[u64], hash: u64, at: usize) -> u32 {
        self.words.extend_from_slice(words);
        self.count += 1;
        self.slots[at] = hash << 32 | self.count as u64;
        if self.count * 2 > self.slots.len() {
            self.slots = vec![0; self.slots.len() * if self.count < 1 << 20 { 4 } else { 2 }];
            let keys = self.words.chunks_exact(words.len());
            let mut later_keys = keys.clone().skip(ROWS_AHEAD);
            for (hash, number) in keys.map(hash_words).zip(1..) {
                if let Some(later) = later_keys.next() {
                    prefetch(&self.slots, Purpose::Bucket.pick(hash_words(later), self.slots.len()));
                }
                let mut at = Purpose::Bucket.pick(hash, self.slots.len());
                while self.slots[at] != 0 {
                    at = (at + 1) & (self.slots.len() - 1);
                }
                self.slots[at] = hash << 32 | number;
            }
        }
        self.count as u32 - 1
    }

    pub fn bytes(&self) -> u64 {
        let long_values = self.long_values.bytes.capacity() + self.long_values.places.allocation_size();
        let own = (self.slots.capacity() + self.words.capacity()) * size_of::<u64>() + long_values;
        own as u64 + self.keys.iter().map(ColumnBuilder::bytes).sum::<u64>()
    }

    /// The key columns, with a row for each group.
    pub fn into_keys(mut self) -> Vec<ArrayRef> {
        self.keys.iter_mut().map(ColumnBuilder::finish).collect()
    }
}
