#!/usr/bin/env python3
"""Time the built-in engine against itself: what a second core gains, what many workers cost, and how time grows."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter

from engine import CORES, Pxtune, Timers, build_driver, interleave

CROWDED_DOP = 20
# l_returnflag and l_linestatus as 16-byte string views, four decimals and a date.
SCAN_BYTES_PER_ROW = 2 * 16 + 4 * 8 + 4


def scaling(driver: str, scale: float, runs: int) -> None:
    """The standard statements with their hints."""
    engine = Pxtune(driver, "standard", scale)
    scanned = SCAN_BYTES_PER_ROW * int(engine.ask("run", sql="SELECT COUNT(*) FROM lineitem", dop=1)["rows"][0][0])
    print(f"| Statement | DOP 1, ms | Speed-up | CPU at DOP {CROWDED_DOP} over DOP 1 |\n|---|--:|--:|--:|")
    gains, costs, loop_gains, scan_share = [], [], [], 0.0
    for name, sql in engine.statements.items():
        timers: Timers = {str(dop): partial(engine.seconds, sql, dop) for dop in (1, CORES, 2 * CORES)}
        timers |= {f"cpu {dop}": partial(engine.cpu_seconds, sql, dop) for dop in (1, CROWDED_DOP)}
        if name == "scan":
            timers |= {f"spin {threads}": partial(engine.ask, "spin", threads=threads) for threads in (1, CORES)}
            timers["sum"] = partial(engine.ask, "sum", bytes=scanned, threads=CORES)
        took = interleave(timers, runs)
        parallel = min(took[str(CORES)], took[str(2 * CORES)])
        gains.append(took["1"] / parallel)
        costs.append(took[f"cpu {CROWDED_DOP}"] / took["cpu 1"])
        if name == "scan":
            loop_gains.append(took["spin 1"] / took[f"spin {CORES}"])
            scan_share = took["sum"] / parallel
        print(f"| {name} | {1000 * took['1']:.0f} | {gains[-1]:.2f} | {costs[-1]:.2f} |", flush=True)
    print(f"\nspeed-up: median {median(gains):.2f}, least {min(gains):.2f}, a pure loop's {median(loop_gains):.2f}")
    print(f"CPU at DOP {CROWDED_DOP}: median {median(costs):.2f}, most {max(costs):.2f}")
    print(f"the scan's bytes a second, against a plain sum's: {scan_share:.2f}")
    print(f"INSERT into a table of ten times its rows, against an empty one: {filled_against_empty(engine, runs):.2f}")


def filled_against_empty(engine: Pxtune, runs: int) -> float:
    def rows(copy: int) -> str:
        values = (
            f"l_orderkey, l_linenumber + {10 * copy}, l_partkey, l_quantity, l_extendedprice, l_shipdate, l_shipmode"
        )
        return f"SELECT {values} FROM lineitem WHERE l_shipdate < DATE '1993-01-01'"

    insert = partial(engine.seconds, f"INSERT INTO lineitem_archive {rows(0)}", CORES)
    fill = "INSERT INTO lineitem_archive " + " UNION ALL ".join(rows(copy) for copy in range(1, 11))
    empty = interleave({"insert": insert}, runs)["insert"]
    engine.ask("apply", sql=fill)
    return interleave({"insert": insert}, runs)["insert"] / empty


def growth(driver: str, scale: float, runs: int) -> None:
    """Time and memory from 0.3 to 3 times the scale, and memory over many runs of one write."""
    small, large = (Pxtune(driver, "standard", factor * scale) for factor in (0.3, 3))
    ratios = {}
    for name, sql in small.statements.items():
        took = interleave(
            {"small": partial(small.seconds, sql, CORES), "large": partial(large.seconds, sql, CORES)}, runs
        )
        ratios[name] = took["large"] / took["small"]
        print(f"{name}: {1000 * took['small']:.1f} to {1000 * took['large']:.1f} ms, {ratios[name]:.1f} times")
    print(f"time grows {geometric_mean(ratios.values()):.1f} times, at worst {max(ratios.values()):.1f}")
    print(f"peak memory grows {large.mebibytes('VmHWM') / small.mebibytes('VmHWM'):.1f} times")
    for hundreds in range(1, 11):
        for _ in range(100):
            small.seconds(small.statements["join_insert"], CORES)
        print(f"after {100 * hundreds} writes: {small.mebibytes('VmRSS'):.0f} MiB")


def one_row_inserts(count: int) -> str:
    partitions = ", ".join(f"PARTITION p{at} VALUES LESS THAN ({at + 1})" for at in range(count))
    table = f"CREATE TABLE t (id INT PRIMARY KEY, v INT) PARTITION BY RANGE (id) ({partitions});"
    index = "CREATE INDEX by_v ON t (v) GLOBAL;"
    return "\n".join([table, index, *(f"INSERT INTO t VALUES ({at}, {at});" for at in range(count))])


def updates_by_key(count: int) -> str:
    rows = (", ".join(f"({10 * at + row}, 0)" for row in range(10)) for at in range(count))
    inserts = (f"INSERT INTO t VALUES {ten};" for ten in rows)
    updates = (f"UPDATE t SET v = v + 1 WHERE id = {7 * at};" for at in range(count))
    return "\n".join(["CREATE TABLE t (id INT PRIMARY KEY, v INT);", *inserts, *updates])


def chain_of_foreign_keys(count: int) -> str:
    child = "CREATE TABLE t{} (id INT PRIMARY KEY, up INT, FOREIGN KEY (up) REFERENCES t{} (id));"
    tables = ["CREATE TABLE t0 (id INT PRIMARY KEY);", *(child.format(at, at - 1) for at in range(1, count))]
    return "\n".join([*tables, *(f"-- load: t{at} generate 500" for at in range(count))])


def scripts(driver: str, scale: float, runs: int) -> None:
    """Set-up scripts of many small statements, at one size and at ten times that."""
    writers: list[tuple[Callable[[int], str], int]] = [
        (one_row_inserts, 400),
        (updates_by_key, 2000),
        (chain_of_foreign_keys, 200),
    ]
    engine = Pxtune(driver, "standard", 0.001)

    def load(path: Path) -> float:
        began = perf_counter()
        engine.ask("load", workload=str(path), scale=scale)
        return perf_counter() - began

    with tempfile.TemporaryDirectory() as folder:
        for write, count in writers:
            paths = {size: Path(folder, f"{size}.sql") for size in ("small", "large")}
            for path, size in zip(paths.values(), (count, 10 * count), strict=True):
                path.write_text(write(size) + "\n-- name: last\nSELECT 1;\n")
            took = interleave({size: partial(load, path) for size, path in paths.items()}, min(runs, 3))
            print(
                f"{write.__name__}: {took['small']:.2f} to {took['large']:.2f} s, {took['large'] / took['small']:.1f} times"
            )


def main() -> None:
    suites = {"scaling": scaling, "growth": growth, "scripts": scripts}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", nargs="?", choices=list(suites), default="scaling")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--runs", type=int, default=5, help="timed runs after one warm-up")
    parser.add_argument("--driver", help="a built benches/driver.rs; by default cargo builds it")
    arguments = parser.parse_args()
    suites[arguments.suite](arguments.driver or build_driver(), arguments.scale, arguments.runs)


if __name__ == "__main__":
    main()
