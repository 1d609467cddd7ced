#!/usr/bin/env python3
"""Times how long pxtune takes to load the same rows from a 300 MB CSV file and from Parquet. Needs duckdb.

benches/load_times.py target/release/pxtune target/dist/pxtune

The binaries take turns, and each time is also given as a ratio to the last binary's.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import duckdb

TABLE = """CREATE TABLE t (id BIGINT PRIMARY KEY, customer INT, quantity INT, amount DECIMAL(12,2), weight DOUBLE,
  ordered DATE, seen DATETIME, status VARCHAR(10), note VARCHAR(60))"""
ROWS = """SELECT i AS id, (hash(i) % 200000)::INT AS customer, (hash(i + 1) % 50)::INT AS quantity,
  (hash(i + 2) % 10000000 / 100)::DECIMAL(12,2) AS amount, hash(i + 3) % 1000000 / 1000 AS weight,
  DATE '2020-01-01' + (hash(i + 4) % 2000)::INT AS ordered,
  TIMESTAMP '2020-01-01' + to_seconds(hash(i + 5) % 100000000) AS seen,
  ['open', 'shipped', 'returned', 'paid'][1 + (hash(i + 6) % 4)::INT] AS status,
  CASE WHEN i % 20 > 0 THEN 'note, ' || md5(i::VARCHAR) END AS note
FROM range(2720000) numbers(i)"""
CHECK = "SELECT COUNT(*), SUM(amount), MAX(seen), COUNT(note), MIN(note), MAX(status) FROM t"
FILES = {"t.csv": "HEADER", "snappy.parquet": "COMPRESSION snappy", "zstd.parquet": "COMPRESSION zstd"}


def load(binary: Path, file: Path) -> tuple[float, str]:
    """The seconds that it takes, and what it says of the rows."""
    command = [str(binary), "sql", "--format", "json", "-e", f"{TABLE};\n-- load: t {file}\n{CHECK}"]
    start = time.perf_counter()
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    return time.perf_counter() - start, done.stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binaries", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name, options in FILES.items():
            file = Path(folder) / name
            duckdb.execute(f"COPY ({ROWS}) TO '{file}' ({options})")
            rounds = [[load(binary, file) for binary in arguments.binaries] for _ in range(arguments.runs)]
            if len({said for loads in rounds for _, said in loads}) > 1:
                raise SystemExit(f"the rows loaded from {name} differ")
            medians = [statistics.median(seconds for seconds, _ in loads) for loads in zip(*rounds, strict=True)]
            for binary, median in zip(arguments.binaries, medians, strict=True):
                size = file.stat().st_size / 1e6
                print(f"{name:<15} {size:4.0f} MB {median:6.2f} s {median / medians[-1]:5.2f}  {binary}")


if __name__ == "__main__":
    main()
