//! The values of several columns as one string of bytes a row, which orders the rows as the columns do.

use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, SortOptions};

use super::lanes::Lanes;

pub struct SortKeys {
    bytes: Vec<u8>,
    /// Where each row's key starts, and where the last ends.
    starts: Vec<usize>,
}

impl SortKeys {
    pub fn new(columns: &[(ArrayRef, SortOptions)], rows: usize) -> Self {
        let lanes: Vec<Lanes> = columns.iter().map(|(column, _)| Lanes::of(column)).collect();
        let mut bytes = Vec::with_capacity(lanes.iter().map(|lanes| lanes.bytes() + rows).sum());
        let mut starts = Vec::with_capacity(rows + 1);
        let described: Vec<_> = (columns.iter().zip(lanes))
            .map(|((column, order), lanes)| (lanes, column.nulls(), *column.data_type() == DataType::Float64, *order))
            .collect();
        for row in 0..rows {
            starts.push(bytes.len());
            for (lanes, nulls, is_double, order) in &described {
                if let Some(nulls) = nulls {
                    bytes.push(u8::from(nulls.is_null(row) != order.nulls_first));
                    if nulls.is_null(row) {
                        continue;
                    }
                }
                let start = bytes.len();
                append(&mut bytes, *lanes, *is_double, row);
                if order.descending {
                    bytes[start..].iter_mut().for_each(|byte| *byte = !*byte);
                }
            }
        }
        starts.push(bytes.len());
        Self { bytes, starts }
    }

    /// It compares only with the other keys of this set.
    #[inline]
    pub fn row(&self, row: usize) -> &[u8] {
        &self.bytes[self.starts[row]..self.starts[row + 1]]
    }
}

/// Numbers go highest byte first, with their sign turned so that the negative ones come first.
fn append(bytes: &mut Vec<u8>, lanes: Lanes, is_double: bool, row: usize) {
    match lanes {
        Lanes::Four(values) => bytes.extend((values[row] ^ i32::MIN).to_be_bytes()),
        // A negative double's other bits grow as it falls.
        Lanes::Eight(values) if is_double && values[row] < 0 => bytes.extend((!values[row]).to_be_bytes()),
        Lanes::Eight(values) => bytes.extend((values[row] ^ i64::MIN).to_be_bytes()),
        Lanes::Sixteen(values) => bytes.extend((values[row] ^ i128::MIN).to_be_bytes()),
        // UTF-8 has no byte 255, so adding one frees 0 to end the text.
        Lanes::Text(text) => {
            bytes.extend(text.value(row).bytes().map(|byte| byte + 1));
            bytes.push(0);
        }
    }
}
