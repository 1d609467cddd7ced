//! Parquet files.

use std::sync::Arc;

use parquet::basic::{Compression, Encoding};
use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::{ByteArray, Int96};
use parquet::file::metadata::{ParquetMetaDataReader, ParquetMetaDataWriter};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::load_into;

const OPEN_END: i32 = 2_932_896;

pub enum Values<'a> {
    Int32(&'a [Option<i32>]),
    Int64(&'a [Option<i64>]),
    /// Days since 1970, and nanoseconds within the day.
    Int96(i32, u64),
    Float(f32),
    Double(&'a [Option<f64>]),
    Bytes(&'a [Option<&'a [u8]>]),
    Fixed(&'a [u8]),
    /// One row.
    List(&'a [i32]),
}

pub fn parquet(fields: &str, columns: &[Values]) -> Vec<u8> {
    parquet_with(WriterProperties::builder(), fields, columns)
}

fn parquet_with(properties: WriterPropertiesBuilder, fields: &str, columns: &[Values]) -> Vec<u8> {
    use parquet::data_type::*;
    fn write<T: DataType>(writer: &mut ColumnWriterImpl<T>, values: impl IntoIterator<Item = Option<T::T>>) {
        let values: Vec<_> = values.into_iter().collect();
        let levels: Vec<_> = values.iter().map(|value| i16::from(value.is_some())).collect();
        writer.write_batch(&values.into_iter().flatten().collect::<Vec<_>>(), Some(&levels), None).unwrap();
    }
    let schema = Arc::new(parse_message_type(&format!("message m {{ {fields} }}")).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build())).unwrap();
    let mut group = file.next_row_group().unwrap();
    for values in columns {
        let mut column = group.next_column().unwrap().unwrap();
        match *values {
            Values::Int32(values) => write::<Int32Type>(column.typed(), values.to_vec()),
            Values::Int64(values) => write::<Int64Type>(column.typed(), values.to_vec()),
            Values::Int96(day, nanos) => write::<Int96Type>(column.typed(), [Some(int96(day, nanos))]),
            Values::Float(value) => write::<FloatType>(column.typed(), [Some(value)]),
            Values::Double(values) => write::<DoubleType>(column.typed(), values.to_vec()),
            Values::Bytes(values) => write::<ByteArrayType>(column.typed(), values.iter().map(|v| v.map(bytes))),
            Values::Fixed(value) => write::<FixedLenByteArrayType>(column.typed(), [Some(bytes(value).into())]),
            Values::List(items) => {
                let repeats: Vec<_> = (0..items.len()).map(|at| i16::from(at > 0)).collect();
                column.typed::<Int32Type>().write_batch(items, Some(&vec![1; items.len()]), Some(&repeats)).unwrap();
            }
        }
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

fn int96(day: i32, nanos: u64) -> Int96 {
    vec![nanos as u32, (nanos >> 32) as u32, (day + 2_440_588) as u32].into()
}

fn bytes(value: &[u8]) -> ByteArray {
    value.to_vec().into()
}

fn load_one(field: &str, values: Values, declared: &str) -> Result<String, String> {
    Ok(load_into(&format!("x {declared}"), "t.parquet", &parquet(&format!("{field};"), &[values]))?.join(" "))
}

#[test]
fn columns_are_matched_by_name_and_converted_under_every_codec() {
    let fields = "optional double Price; required int32 ID; optional binary name (STRING); required int32 unused;";
    let columns = [
        Values::Double(&[Some(1234.5), None]),
        Values::Int32(&[Some(1), Some(2)]),
        Values::Bytes(&[None, Some("Zoë, J".as_bytes())]),
        Values::Int32(&[Some(0), Some(0)]),
    ];
    let (zstd, gzip) = (Compression::ZSTD(Default::default()), Compression::GZIP(Default::default()));
    for codec in [Compression::UNCOMPRESSED, Compression::SNAPPY, Compression::LZ4_RAW, zstd, gzip] {
        let file = parquet_with(WriterProperties::builder().set_compression(codec), fields, &columns);
        let loaded = load_into("id INT, name VARCHAR(8), price DECIMAL(8,2)", "t.parquet", &file);
        assert_eq!(loaded.unwrap(), ["1|NULL|1234.50", "2|Zoë, J|NULL"], "{codec}");
    }
    let file = parquet(fields, &columns);
    assert!(
        load_into("id INT, name CHAR(2)", "t.parquet", &file).unwrap_err().contains("t.parquet: row 2, column name")
    );
    assert!(load_into("id INT", "t.parquet", &file[..100]).unwrap_err().contains("as Parquet"));
}

#[test]
fn every_type_keeps_its_value() {
    use Values::*;
    let uuid = 0x0011_2233_4455_6677_8899_aabb_ccdd_eeff_u128.to_be_bytes();
    let mut minus_five = [0xFF; 20];
    minus_five[19] = 0xFB;
    let interval = [14_u32, 2, 61_500].map(u32::to_le_bytes).concat();
    for (field, values, declared, expected) in [
        ("required int96 x", Int96(OPEN_END, 86_399_000_000_000), "DATETIME", "9999-12-31 23:59:59"),
        ("required int96 x", Int96(-719_162, 0), "DATE", "0001-01-01"),
        ("optional int32 x (DATE)", Int32(&[Some(OPEN_END), None]), "DATE", "9999-12-31 NULL"),
        ("required int64 x (TIMESTAMP(MILLIS,true))", Int64(&[Some(1500)]), "DATETIME(3)", "1970-01-01 00:00:01.500"),
        (
            "required int64 x (TIMESTAMP(NANOS,false))",
            Int64(&[Some(-1000)]),
            "DATETIME(6)",
            "1969-12-31 23:59:59.999999",
        ),
        ("required int64 x (TIME(MICROS,false))", Int64(&[Some(47_100_250_000)]), "TIME", "13:05:00.250"),
        ("required int32 x (INTEGER(32,false))", Int32(&[Some(-1)]), "BIGINT", "4294967295"),
        ("required int64 x (INTEGER(64,false))", Int64(&[Some(-1)]), "BIGINT UNSIGNED", "18446744073709551615"),
        ("required int32 x (DECIMAL(9,2))", Int32(&[Some(-150)]), "DECIMAL(5,1)", "-1.5"),
        ("required fixed_len_byte_array(2) x (DECIMAL(4,2))", Fixed(&[0xFF, 0x6A]), "DOUBLE", "-1.5"),
        ("required fixed_len_byte_array(20) x (DECIMAL(45,3))", Fixed(&minus_five), "DECIMAL(9,3)", "-0.005"),
        (
            "required fixed_len_byte_array(16) x (UUID)",
            Fixed(&uuid),
            "CHAR(36)",
            "00112233-4455-6677-8899-aabbccddeeff",
        ),
        (
            "required fixed_len_byte_array(12) x (INTERVAL)",
            Fixed(&interval),
            "TEXT",
            "14 mons 2 days 1 mins 1.500 secs",
        ),
        ("required float x", Float(1.1), "DOUBLE", "1.1"),
        ("optional double x", Double(&[Some(f64::NAN), None, Some(2.0)]), "DOUBLE", "NULL NULL 2"),
    ] {
        assert_eq!(load_one(field, values, declared).as_deref(), Ok(expected), "{field}");
    }
    let list = parquet("required group x (LIST) { repeated group list { required int32 element; } }", &[List(&[1, 2])]);
    assert_eq!(load_into("x TEXT", "t.parquet", &list).unwrap(), ["[1, 2]"]);
}

#[test]
fn a_value_that_no_column_holds_is_refused_with_its_row() {
    use Values::*;
    let no_date = "row 1, column x: the date is infinite or outside";
    for (field, values, declared, expected) in [
        ("required int32 x (DATE)", Int32(&[Some(i32::MAX)]), "DATE", no_date),
        ("required int32 x (DATE)", Int32(&[Some(-i32::MAX)]), "TEXT", no_date),
        ("required int32 x (DATE)", Int32(&[Some(OPEN_END + 1)]), "DATETIME", no_date),
        ("required int64 x (TIMESTAMP(MILLIS,true))", Int64(&[Some(i64::MAX)]), "DATETIME(6)", no_date),
        ("required int64 x (TIMESTAMP(MICROS,true))", Int64(&[Some(-i64::MAX)]), "DATETIME(6)", no_date),
        ("required int64 x (TIMESTAMP(NANOS,true))", Int64(&[Some(i64::MAX)]), "DATETIME", no_date),
        ("required int96 x", Int96(OPEN_END + 1, 0), "DATETIME", no_date),
        (
            "optional double x",
            Double(&[None, Some(f64::INFINITY)]),
            "DOUBLE",
            "row 2, column x: the value is not a finite",
        ),
        ("optional binary x", Bytes(&[None, Some(&[0xFF])]), "BLOB", "row 2, column x: the bytes are not UTF-8"),
    ] {
        let error = load_one(field, values, declared).unwrap_err();
        assert!(error.contains(expected), "{field}: {error}");
    }
    let nested =
        parquet("required int32 id; required group x { required int32 a; }", &[Int32(&[Some(1)]), Int32(&[Some(2)])]);
    assert!(load_into("id INT, x TEXT", "t.parquet", &nested).unwrap_err().contains("column x is a struct"));
    assert_eq!(load_into("id INT", "t.parquet", &nested).unwrap(), ["1"]);
}

#[test]
fn unsigned_deltas_load_and_a_long_group_keeps_its_order() {
    let numbers: Vec<_> = (0..140_000).map(|row| (row % 7 > 0).then_some(-row)).collect();
    let deltas = WriterProperties::builder().set_dictionary_enabled(false).set_encoding(Encoding::DELTA_BINARY_PACKED);
    let file = parquet_with(deltas, "optional int32 x (INTEGER(32,false));", &[Values::Int32(&numbers)]);
    let printed = |number: &Option<i32>| number.map_or("NULL".into(), |bits| bits.cast_unsigned().to_string());
    assert!(load_into("x BIGINT", "t.parquet", &file).unwrap() == numbers.iter().map(printed).collect::<Vec<_>>());
}

#[test]
fn a_codec_that_is_not_built_in_is_refused_with_those_that_are() {
    let mut file = tempfile::tempfile().unwrap();
    let mut content = parquet("required int32 x;", &[Values::Int32(&[Some(1)])]);
    std::io::Write::write_all(&mut file, &content).unwrap();
    let mut metadata = ParquetMetaDataReader::new().parse_and_finish(&file).unwrap().into_builder();
    let mut groups = metadata.take_row_groups();
    let column = &mut groups[0].columns_mut()[0];
    *column = column.clone().into_builder().set_compression(Compression::BROTLI(Default::default())).build().unwrap();
    // The last footer is the one that counts.
    ParquetMetaDataWriter::new(&mut content, &metadata.set_row_groups(groups).build()).finish().unwrap();
    let error = load_into("x INT", "t.parquet", &content).unwrap_err();
    assert!(error.contains("compressed with BROTLI; write it again with Snappy, Zstandard"), "{error}");
}
