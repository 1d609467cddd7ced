//! Equality of rows in different batches. NULL equals NULL here.

use arrow_array::{Array, ArrayRef, StringViewArray};

use super::lanes::{INLINE_BYTES, Lanes};

fn text_equal(left: &StringViewArray, left_row: usize, right: &StringViewArray, right_row: usize) -> bool {
    let (left_view, right_view) = (left.views()[left_row], right.views()[right_row]);
    if left_view as u32 <= INLINE_BYTES {
        return left_view == right_view;
    }
    left_view as u64 == right_view as u64 && left.value(left_row) == right.value(right_row)
}

/// Sets the flag of each pair of rows whose values differ, and leaves the other flags as they are.
pub fn mark_unequal(
    left: &ArrayRef,
    right: &ArrayRef,
    pairs: impl Iterator<Item = (usize, usize)>,
    unequal: &mut [bool],
) {
    fn mark(
        (left, right): (&ArrayRef, &ArrayRef),
        flags: impl Iterator<Item = ((usize, usize), impl std::ops::DerefMut<Target = bool>)>,
        equal: impl Fn(usize, usize) -> bool,
    ) {
        if left.null_count() == 0 && right.null_count() == 0 {
            flags.for_each(|((l, r), mut flag)| *flag |= !equal(l, r));
            return;
        }
        for ((l, r), mut flag) in flags {
            let valid = left.is_valid(l);
            *flag |= valid != right.is_valid(r) || (valid && !equal(l, r));
        }
    }
    let flags = pairs.zip(unequal);
    match (Lanes::of(left), Lanes::of(right)) {
        (Lanes::Four(a), Lanes::Four(b)) => mark((left, right), flags, |l, r| a[l] == b[r]),
        (Lanes::Eight(a), Lanes::Eight(b)) => mark((left, right), flags, |l, r| a[l] == b[r]),
        (Lanes::Sixteen(a), Lanes::Sixteen(b)) => mark((left, right), flags, |l, r| a[l] == b[r]),
        (Lanes::Text(a), Lanes::Text(b)) => mark((left, right), flags, |l, r| text_equal(a, l, b, r)),
        _ => unreachable!("{} compared with {}", left.data_type(), right.data_type()),
    }
}

/// Compares one row of each list of columns.
pub fn rows_equal<'a>(
    left: impl IntoIterator<Item = &'a ArrayRef>,
    left_row: usize,
    right: &[ArrayRef],
    right_row: usize,
) -> bool {
    left.into_iter().zip(right).all(|(left, right)| {
        let mut unequal = [false];
        mark_unequal(left, right, std::iter::once((left_row, right_row)), &mut unequal);
        !unequal[0]
    })
}
