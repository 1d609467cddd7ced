//! A long IN list, hashed.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float64Type};
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use hashbrown::HashSet;

use super::compare::membership;
use crate::types::Value;
use crate::types::exact::Units;

#[derive(Debug, PartialEq)]
pub struct ValueSet {
    values: Vec<Value>,
    /// Units, days, microseconds or the bits of doubles.
    numbers: HashSet<i128>,
    texts: HashSet<Arc<str>>,
    has_null: bool,
}

impl ValueSet {
    /// `values` have the type of what will be looked up.
    pub fn new(values: Vec<Value>) -> Self {
        let (mut numbers, mut texts) = (HashSet::new(), HashSet::new());
        for value in &values {
            match value {
                Value::Text(text) => texts.extend([text.clone()]),
                Value::Double(double) => numbers.extend([i128::from(double.to_bits())]),
                Value::Date(days) => numbers.extend([i128::from(*days)]),
                Value::DateTime(micros) => numbers.extend([i128::from(*micros)]),
                _ => numbers.extend(value.units().map(|(units, _)| units)),
            }
        }
        Self { has_null: values.contains(&Value::Null), values, numbers, texts }
    }

    pub fn values(&self) -> &[Value] {
        &self.values
    }

    pub fn contains(&self, values: &ArrayRef) -> ArrayRef {
        let rows = values.len();
        let found = match values.data_type() {
            DataType::Utf8View => {
                let texts = values.as_string_view();
                BooleanBuffer::collect_bool(rows, |row| self.texts.contains(texts.value(row)))
            }
            DataType::Float64 => {
                let doubles = values.as_primitive::<Float64Type>().values();
                self.find(rows, |row| doubles[row].to_bits().into())
            }
            DataType::Date32 => {
                let days = values.as_primitive::<Date32Type>().values();
                self.find(rows, |row| days[row].into())
            }
            _ => {
                let units = Units::of(values);
                self.find(rows, |row| units.at(row))
            }
        };
        membership(values, found, self.has_null)
    }

    fn find(&self, rows: usize, number_at: impl Fn(usize) -> i128) -> BooleanBuffer {
        BooleanBuffer::collect_bool(rows, |row| self.numbers.contains(&number_at(row)))
    }
}
