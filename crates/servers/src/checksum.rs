//! Checksums that ignore the order of rows, of a query's result and of the tables that a write changed.

use std::hash::{DefaultHasher, Hash, Hasher};

use itertools::Itertools;

use crate::Failure;
use crate::link::{Link, optional};
use crate::safety::Table;

#[derive(Hash)]
pub enum Cell<'a> {
    Null,
    Exact(&'a [u8]),
    Rounded(u64),
}

impl Cell<'_> {
    /// Parallel sums of doubles differ in their last bits, so about 7 digits count. The odd offset keeps round
    /// numbers away from the points where rounding flips.
    pub fn double(value: f64) -> Self {
        const DROPPED_BITS: u32 = 30;
        const OFFSET: u64 = 0x2789_ABCD;
        Self::Rounded(if value.abs() < 1e-6 { 0 } else { value.to_bits().wrapping_add(OFFSET) >> DROPPED_BITS })
    }
}

pub fn add_row<'a>(sum: &mut u64, cells: impl Iterator<Item = Cell<'a>>) {
    let mut hasher = DefaultHasher::new();
    cells.for_each(|cell| cell.hash(&mut hasher));
    *sum = sum.wrapping_add(hasher.finish());
}

/// Summed on the server, without floats and without the columns that it fills from a counter, a clock or a function.
/// `None` when no table is known, or it will not read the tables, as some versions will not straight after a parallel write.
pub fn of_tables(link: &mut Link, tables: &[Table]) -> Result<Option<u64>, Failure> {
    let dialect = link.dialect();
    let is_given = dialect.is_given_column();
    let mut sum = 0;
    for table in tables {
        let columns = link.column(&format!(
            "SELECT column_name FROM information_schema.columns WHERE table_schema = {} AND table_name = {} \
             AND data_type NOT IN ('float', 'double', 'real', 'double precision') AND {is_given} \
             AND COALESCE(column_default, '') NOT LIKE '%(%' AND COALESCE(column_default, '') NOT LIKE 'CURRENT%' \
             ORDER BY ordinal_position",
            dialect.current_namespace(),
            dialect.literal(&table.name),
        ))?;
        let values = columns.iter().map(|column| dialect.quote(column)).chain(["0".into()]).join(", ");
        let hash = dialect.row_hash(&values);
        let query = format!("SELECT COUNT(*), SUM({hash}) FROM {}", dialect.quote(&table.name));
        let Some(totals) = optional(link.query_slow(&query))? else { return Ok(None) };
        add_row(&mut sum, totals.iter().flatten().flatten().map(|total| Cell::Exact(total.as_bytes())));
    }
    Ok((!tables.is_empty()).then_some(sum))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(values: &[f64]) -> u64 {
        let mut sum = 0;
        values.iter().for_each(|value| add_row(&mut sum, [Cell::double(*value)].into_iter()));
        sum
    }

    #[test]
    fn order_and_rounding_do_not_count_but_values_do() {
        assert_eq!(sum(&[0.1 + 0.2, 1024.0, 0.0]), sum(&[1_023.999_999_999_999_9, -1e-15, 0.3]));
        assert_ne!(sum(&[0.3, 1024.0]), sum(&[0.3, 1024.01]));
        assert_ne!(sum(&[1.0, 1.0, 2.0]), sum(&[1.0, 2.0, 2.0]));
    }
}
