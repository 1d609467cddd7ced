#!/usr/bin/env python3
"""Sweeps DuckDB's TPC-H queries 1 and 9 by `pxtune sweep --command`, on two idle cores. Each should get 2 threads.

    pip install duckdb tpchgen-cli && benches/duckdb_threads.py target/release/pxtune target/tpch.duckdb

The database is made if it is missing.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from sweeps import sweep

QUERIES = {
    1: """SELECT l_returnflag, l_linestatus, SUM(l_quantity), SUM(l_extendedprice),
            SUM(l_extendedprice * (1 - l_discount)), SUM(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
            AVG(l_quantity), AVG(l_extendedprice), AVG(l_discount), COUNT(*)
          FROM lineitem WHERE l_shipdate <= DATE '1998-09-02' GROUP BY 1, 2 ORDER BY 1, 2""",
    9: """SELECT n_name, EXTRACT(year FROM o_orderdate),
            SUM(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity)
          FROM part, supplier, lineitem, partsupp, orders, nation
          WHERE s_suppkey = l_suppkey AND ps_suppkey = l_suppkey AND ps_partkey = l_partkey AND p_partkey = l_partkey
            AND o_orderkey = l_orderkey AND s_nationkey = n_nationkey AND p_name LIKE '%green%'
          GROUP BY 1, 2 ORDER BY 1, 2 DESC""",
}

# The first run reads the tables into memory, and is not timed.
RUN_QUERY = """
import sys, time, duckdb
database, query, threads = sys.argv[1:]
connection = duckdb.connect(database, read_only=True, config={"threads": threads})
connection.execute(query).fetchall()
start = time.perf_counter()
connection.execute(query).fetchall()
print("seconds:", time.perf_counter() - start)
"""


def make_database(path: str, scale: float) -> None:
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(path) as database:
        subprocess.run(["tpchgen-cli", "parquet", "-s", str(scale), "-o", folder], check=True)
        for file in Path(folder).glob("*.parquet"):
            database.execute(f"CREATE TABLE {file.stem} AS FROM read_parquet(?)", [str(file)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pxtune")
    parser.add_argument("database")
    parser.add_argument("--budget", default="20s", help="for each query")
    parser.add_argument("--scale", type=float, default=0.5, help="of a new database")
    args = parser.parse_args()
    if not Path(args.database).exists():
        make_database(args.database, args.scale)
    advised = []
    for number, query in QUERIES.items():
        command = shlex.join([sys.executable, "-c", RUN_QUERY, args.database, query]) + " {dop}"
        run = sweep(args.pxtune, 2, "--command", command, "--time-pattern", r"seconds: (\S+)", "--budget", args.budget)
        times = ", ".join(f"{dop}: {seconds * 1000:.0f} ms" for dop, seconds in run.times("command").items())
        verdict = run.statements["command"]["advice"]["verdict"]
        advised.append(run.advised("command"))
        print(f"query {number}: DOP {advised[-1]}, {verdict} ({times})")
    if advised != [2, 2]:
        sys.exit("error: each query should get 2")


if __name__ == "__main__":
    main()
