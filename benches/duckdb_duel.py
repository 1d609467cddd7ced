#!/usr/bin/env python3
"""Time pxtune's engine against DuckDB, interleaved on the same data and cores, and print Markdown tables.

Needs `pip install duckdb tpchgen-cli`. Results are compared before anything is timed.
"""

import argparse
import json
import os
import re
import subprocess
import sysconfig
import tempfile
import time
from decimal import Decimal, InvalidOperation
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import duckdb
from engine import CORES, ROOT, Pxtune, Timers, build_driver, interleave

DOPS = sorted({1, CORES, 2 * CORES})


def unhinted(engine: Pxtune, name: str) -> str:
    """Each side picks its own join order."""
    return re.sub(r"/\*\+.*?\*/", "", engine.statements[name], flags=re.DOTALL)


def open_duckdb(scale: float, schemas: list[str]) -> list[duckdb.DuckDBPyConnection]:
    """One in-memory database for each schema, with its TPC-H tables filled."""
    databases = []
    with tempfile.TemporaryDirectory() as folder:
        path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        generate = ["tpchgen-cli", "parquet", "-s", str(scale), "-o", folder]
        subprocess.run(generate, check=True, capture_output=True, env={**os.environ, "PATH": path})
        for schema in schemas:
            database = duckdb.connect(config={"threads": CORES})
            database.execute(f"SET enable_progress_bar = false; {schema}")
            for file in Path(folder).glob("*.parquet"):
                database.execute(f"CREATE TABLE IF NOT EXISTS {file.stem} AS FROM read_parquet(?) LIMIT 0", [str(file)])
                database.execute(f"INSERT INTO {file.stem} FROM read_parquet(?)", [str(file)])
            databases.append(database)
    return databases


def duckdb_rows(database: duckdb.DuckDBPyConnection, sql: str, check: str | None = None) -> list[Any]:
    database.execute("BEGIN")
    rows = database.execute(sql).fetchall()
    rows += database.execute(check).fetchall() if check else []
    database.execute("ROLLBACK")
    return rows


def duckdb_seconds(database: duckdb.DuckDBPyConnection, sql: str) -> float:
    """Until the result stands in DuckDB's own memory, as on pxtune's side. BEGIN and ROLLBACK are not timed."""
    is_query = re.match(r"\s*(SELECT|WITH)\b", sql, flags=re.IGNORECASE)
    database.execute("BEGIN")
    # Making a relation binds the query, which running it does again; so only the second is timed.
    run = database.sql(sql).materialize if is_query else partial(database.execute, sql)
    start = time.perf_counter()
    run()
    seconds = time.perf_counter() - start
    database.execute("ROLLBACK")
    return seconds


def same_value(ours: str | None, theirs: object) -> bool:
    """A quotient is a double in DuckDB and a decimal in pxtune, so it is compared to the digits that pxtune shows."""
    if ours is None or not isinstance(theirs, float):
        return ours == (None if theirs is None else str(theirs))
    try:
        last_digit = Decimal(10) ** int(Decimal(ours).as_tuple().exponent)
        return abs(Decimal(ours) - Decimal(theirs)) <= last_digit
    except InvalidOperation:
        return False


def require_same(name: str, ours: list[Any], theirs: list[Any]) -> None:
    if len(ours) != len(theirs):
        raise SystemExit(f"{name}: {len(ours)} rows against DuckDB's {len(theirs)}")
    for our_row, their_row in zip(ours, theirs, strict=True):
        if not all(same_value(*pair) for pair in zip(our_row, their_row, strict=True)):
            raise SystemExit(f"{name}: {our_row} against DuckDB's {their_row}")


def pxtune_timers(engine: Pxtune, name: str) -> Timers:
    return {str(dop): partial(engine.seconds, unhinted(engine, name), dop) for dop in DOPS}


def best(times: dict[str, float]) -> float:
    return min(times[str(dop)] for dop in DOPS)


def standard(driver: str, scale: float, runs: int) -> None:
    parts = re.split(r"^-- name: (\w+)\n", (ROOT / "benches/duckdb.sql").read_text(), flags=re.MULTILINE)
    theirs = dict(zip(parts[1::2], parts[2::2], strict=True))
    answers = json.loads((ROOT / "tests/data/answers.json").read_text())["0.01"]
    # The query that reads back what a write did.
    checks = {name: answers.get(name, {}).get("check") for name in theirs}
    schema = (ROOT / "workloads/standard.sql").read_text().split("-- load:")[0]
    schema = re.sub(r"( GLOBAL)? PARTITION BY (HASH|KEY) \(\w+\) PARTITIONS \d+", "", schema)
    keyed, bare = open_duckdb(scale, [schema, re.sub(r",\s*PRIMARY KEY \([^)]*\)|CREATE INDEX [^;]*;", "", schema)])
    engine = Pxtune(driver, "standard", scale)

    print("| Statement | pxtune, ms | DuckDB with keys, ms | Without, ms |\n|---|--:|--:|--:|")
    times = {}
    for name, sql in theirs.items():
        check = checks[name]
        ours = engine.ask("run", sql=unhinted(engine, name), dop=CORES, check=check)
        require_same(name, ours["rows"] + (ours["checked"] or []), duckdb_rows(keyed, sql, check))
        timers = pxtune_timers(engine, name)
        timers |= {"keys": partial(duckdb_seconds, keyed, sql), "bare": partial(duckdb_seconds, bare, sql)}
        took = times[name] = interleave(timers, runs)
        cells = " | ".join(f"{1000 * seconds:.0f}" for seconds in (best(took), took["keys"], took["bare"]))
        print(f"| {name} | {cells} |", flush=True)

    writes = [took for name, took in times.items() if checks[name]]
    queries = [took for name, took in times.items() if not checks[name]]
    figures = {
        "writes against DuckDB with keys": [best(took) / took["keys"] for took in writes],
        "writes against DuckDB without keys": [best(took) / took["bare"] for took in writes],
        "queries against the faster DuckDB": [best(took) / min(took["keys"], took["bare"]) for took in queries],
    }
    print("", *(f"{label}: {geometric_mean(ratios):.2f}" for label, ratios in figures.items()), sep="\n")


def tpch(driver: str, scale: float, runs: int) -> None:
    (database,) = open_duckdb(scale, [""])
    engine = Pxtune(driver, "tpch", scale)
    print("| Query | pxtune, ms | DuckDB, ms | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for name in engine.statements:
        sql = unhinted(engine, name)
        require_same(name, engine.ask("run", sql=sql, dop=CORES)["rows"], duckdb_rows(database, sql))
        took = interleave(pxtune_timers(engine, name) | {"duckdb": partial(duckdb_seconds, database, sql)}, runs)
        ratios.append(best(took) / took["duckdb"])
        print(f"| {name} | {1000 * best(took):.0f} | {1000 * took['duckdb']:.0f} | {ratios[-1]:.2f} |", flush=True)
    print(f"\ngeometric mean: {geometric_mean(ratios):.2f}\nworst ratio: {max(ratios):.2f}")


def main() -> None:
    suites = {"standard": standard, "tpch": tpch}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", choices=list(suites), default="standard")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--runs", type=int, default=5, help="timed runs after one warm-up")
    parser.add_argument("--driver", help="a built benches/driver.rs; by default cargo builds it")
    arguments = parser.parse_args()
    suites[arguments.suite](arguments.driver or build_driver(), arguments.scale, arguments.runs)


if __name__ == "__main__":
    main()
