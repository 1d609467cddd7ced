//! A Parquet list column as text, such as `[1, 2, 3]`.

use std::sync::Arc;

use anyhow::Result;
use arrow_array::ArrayRef;
use arrow_array::builder::StringViewBuilder;
use itertools::Itertools;
use parquet::file::reader::RowGroupReader;
use parquet::record::Field;
use parquet::schema::types::{Type, TypePtr};

/// All of the group's rows.
pub fn read(group: &dyn RowGroupReader, list: &TypePtr) -> Result<ArrayRef> {
    let root = Type::group_type_builder(group.metadata().schema_descr().name());
    let mut texts = StringViewBuilder::new();
    for row in group.get_row_iter(Some(root.with_fields(vec![Arc::clone(list)]).build()?))? {
        let row = row?;
        let value = row.get_column_iter().map(|(_, value)| value).find(|value| !matches!(value, Field::Null));
        texts.append_option(value.map(printed));
    }
    Ok(Arc::new(texts.finish()))
}

fn printed(value: &Field) -> String {
    match value {
        Field::Null => String::new(),
        Field::Str(text) => text.clone(),
        Field::ListInternal(list) => format!("[{}]", list.elements().iter().map(printed).join(", ")),
        Field::Group(parts) => {
            format!(
                "{{{}}}",
                parts.get_column_iter().map(|(name, part)| format!("{name}: {}", printed(part))).join(", ")
            )
        }
        other => other.to_string(),
    }
}
