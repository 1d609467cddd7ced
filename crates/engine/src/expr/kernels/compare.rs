//! Comparisons, straight to bitmaps. Both sides have one Arrow type.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float64Type};
use arrow_array::{Array, ArrayRef, BooleanArray, StringViewArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;

use super::super::Comparator;
use super::{at, extent, null_rows, text_at, zip_bits};
use crate::batch::{INLINE_BYTES, interleave};
use crate::error::Result;
use crate::types::exact::Units;

pub fn compare(comparison: Comparator, sides: &[ArrayRef]) -> ArrayRef {
    let (left, right, (rows, valid)) = (&sides[0], &sides[1], extent(sides));
    let bits = match comparison {
        Comparator::Equal => equal(left, right),
        Comparator::NotEqual => !&equal(left, right),
        Comparator::Less => less(left, right),
        Comparator::LessOrEqual => !&less(right, left),
        Comparator::Greater => less(right, left),
        Comparator::GreaterOrEqual => !&less(left, right),
        Comparator::NullSafeEqual => {
            let same = valid.iter().fold(equal(left, right), |same, valid| &same & valid.inner());
            return Arc::new(BooleanArray::new(&same | &(&null_rows(left, rows) & &null_rows(right, rows)), None));
        }
    };
    Arc::new(BooleanArray::new(bits, valid))
}

/// `list` holds single values.
pub fn in_list(values: &ArrayRef, list: &[ArrayRef]) -> ArrayRef {
    let matches = list.iter().filter(|item| item.is_valid(0)).map(|item| equal(values, item));
    let found = matches.fold(BooleanBuffer::new_unset(values.len()), |found, more| &found | &more);
    membership(values, found, list.iter().any(|item| item.is_null(0)))
}

/// A value that is not found in a list with a NULL may yet be that NULL.
pub fn membership(values: &ArrayRef, found: BooleanBuffer, list_has_null: bool) -> ArrayRef {
    let known = list_has_null.then(|| NullBuffer::new(found.clone()));
    Arc::new(BooleanArray::new(found, NullBuffer::union(values.nulls(), known.as_ref())))
}

/// GREATEST or LEAST, which is NULL if any argument is.
pub fn extreme(greatest: bool, arguments: &[ArrayRef]) -> Result<ArrayRef> {
    arguments[1..].iter().try_fold(arguments[0].clone(), |best, next| {
        let better = if greatest { less(&best, next) } else { less(next, &best) };
        let replaced = &(&better & &!&null_rows(&best, better.len())) | &null_rows(next, better.len());
        let sides = [&best, next];
        let source = |(row, side): (usize, bool)| (usize::from(side), row.min(sides[usize::from(side)].len() - 1));
        Ok(interleave(&sides, &replaced.iter().enumerate().map(source).collect::<Vec<_>>()))
    })
}

fn equal(left: &ArrayRef, right: &ArrayRef) -> BooleanBuffer {
    match left.as_string_view_opt() {
        Some(left) => equal_texts(left, right.as_string_view()),
        None => numbers::<true>(left, right),
    }
}

fn less(left: &ArrayRef, right: &ArrayRef) -> BooleanBuffer {
    let (Some(left), Some(right)) = (left.as_string_view_opt(), right.as_string_view_opt()) else {
        return numbers::<false>(left, right);
    };
    BooleanBuffer::collect_bool(left.len().max(right.len()), |row| text_at(left, row) < text_at(right, row))
}

fn numbers<const EQUAL: bool>(left: &ArrayRef, right: &ArrayRef) -> BooleanBuffer {
    fn test<const EQUAL: bool, T: Copy + PartialOrd>(left: &[T], right: &[T]) -> BooleanBuffer {
        zip_bits(left, right, |left, right| if EQUAL { left == right } else { left < right })
    }
    match left.data_type() {
        DataType::Date32 => {
            test::<EQUAL, i32>(left.as_primitive::<Date32Type>().values(), right.as_primitive::<Date32Type>().values())
        }
        DataType::Float64 => test::<EQUAL, f64>(
            left.as_primitive::<Float64Type>().values(),
            right.as_primitive::<Float64Type>().values(),
        ),
        _ => match (Units::of(left), Units::of(right)) {
            (Units::Narrow(left), Units::Narrow(right)) => test::<EQUAL, i64>(left, right),
            (Units::Wide(left), Units::Wide(right)) => test::<EQUAL, i128>(left, right),
            _ => unreachable!("both sides of a comparison have one type"),
        },
    }
}

fn equal_texts(left: &StringViewArray, right: &StringViewArray) -> BooleanBuffer {
    let is_inline = |texts: &StringViewArray| {
        texts.data_buffers().is_empty() || (texts.len() == 1 && texts.views()[0] as u32 <= INLINE_BYTES)
    };
    if is_inline(left) || is_inline(right) {
        return zip_bits(left.views(), right.views(), |left, right| left == right);
    }
    // The low half of a view is the length and the first four bytes, which tell most texts apart.
    BooleanBuffer::collect_bool(left.len().max(right.len()), |row| {
        at(left.views(), row) as u64 == at(right.views(), row) as u64 && text_at(left, row) == text_at(right, row)
    })
}
