#!/usr/bin/env python3
"""Prints what following each source of advice costs on seekdb, and how far modelled times are from the server's.

    benches/server_check.py target/release/pxtune [--like costs.json]...

For each of three workloads it models a sweep on the built-in engine, and then times the same rows on a private seekdb.
None of the advice sees those timings. Needs `pip install pylibseekdb pymysql`, and about six idle minutes.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median
from typing import Any

import pymysql
from pymysql.cursors import Cursor
from sweeps import table

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = [
    ROOT / "workloads/standard.sql",
    ROOT / "benches/workloads/telecom.sql",
    ROOT / "benches/workloads/mixed.sql",
]
# A statement's name, and the DOP that one source of advice gives it.
Choices = dict[str, int]


@contextmanager
def seekdb(directory: Path) -> Iterator[tuple[str, Cursor]]:
    command = [sys.executable, str(ROOT / "scripts" / "server.py"), "oceanbase", str(directory), "--until-eof"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as script:
        url = script.stdout.readline().strip() if script.stdout else ""
        if not url:
            sys.exit("error: seekdb did not start")
        socket = str(directory / "run" / "sql.sock")
        with pymysql.connect(unix_socket=socket, user="root", database="test", autocommit=True) as connection:
            cursor = connection.cursor()
            cursor.execute("SET ob_query_timeout = 600000000")
            yield url, cursor


def output(*command: str | Path, script: str = "") -> str:
    done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stderr)
    return done.stdout


def load(cursor: Cursor, pxtune: Path, script: str, scale: str) -> None:
    """Makes the tables outside a scratch database, so that Auto DOP can be asked about them too."""
    cursor.execute("SHOW TABLES")
    for (name,) in cursor.fetchall():
        cursor.execute(f"DROP TABLE {name}")
    for statement in re.findall(r"(?m)^CREATE [^;]*", script):
        cursor.execute(statement)
    names = [name for name in re.findall(r"(?m)^CREATE TABLE (\w+)", script) if name != "counter"]
    queries = "".join(f"SELECT * FROM {name};" for name in names)
    replies = output(pxtune, "sql", "-", "--scale", scale, "--format", "json", script=script + queries).splitlines()
    for name, reply in zip(names, map(json.loads, replies[-len(names) :]), strict=True):
        cursor.executemany(f"INSERT INTO {name} VALUES ({', '.join(['%s'] * len(reply['columns']))})", reply["rows"])
        cursor.execute(f"ANALYZE TABLE {name}")


def auto_dop(cursor: Cursor, sql: str) -> int:
    cursor.execute("SET parallel_degree_policy = AUTO")
    cursor.execute(f"EXPLAIN {sql}")
    plan = str(cursor.fetchall())
    cursor.execute("SET parallel_degree_policy = MANUAL")
    return max(map(int, re.findall(r"\bdop=(\d+)", plan)), default=1)


def by_dop(run: Any, field: str) -> dict[str, dict[int, float]]:
    return {each["name"]: {point["dop"]: point[field] for point in each["points"]} for each in run["statements"]}


def advice(run: Any, field: str) -> Choices:
    return {each["name"]: each["advice"][field] for each in run["statements"]}


def print_losses(policies: dict[str, Choices], on_server: Any) -> None:
    """A loss is the server's time at the chosen DOP, against its time at the fastest."""
    seconds, workers = by_dop(on_server, "seconds"), by_dop(on_server, "workers")

    def loss(name: str, choices: Choices) -> float:
        return seconds[name][choices[name]] / min(seconds[name].values()) - 1

    rows = [
        [name, " ".join(f"{dop}:{time * 1000:.1f}" for dop, time in times.items())]
        + [f"{choices[name]} (+{loss(name, choices):.0%})" for choices in policies.values()]
        for name, times in seconds.items()
    ]
    for title, summary in ("mean loss", mean), ("worst loss", max):
        rows.append(
            [title, ""] + [f"{summary(loss(name, each) for name in seconds):.0%}" for each in policies.values()]
        )
    for title, values in ("seconds in all", seconds), ("workers in all", workers):
        rows.append(
            [title, ""] + [f"{sum(values[n][dop] for n, dop in each.items()):.3g}" for each in policies.values()]
        )
    table(["statement", "ms by DOP", *policies], rows)


def print_errors(like: str, modelled: Any, on_server: Any) -> None:
    model, real, cores = by_dop(modelled, "seconds"), by_dop(on_server, "seconds"), on_server["cores"]
    times = median(abs(model[name][dop] / real[name][dop] - 1) for name in real for dop in model[name])
    speed_ups = median(abs(model[n][1] / model[n][cores] / (real[n][1] / real[n][cores]) - 1) for n in real)
    print(f"--like {like}: median error of times {times:.0%}, and of speed-ups at DOP {cores} {speed_ups:.0%}.")
    print("Serial time, modelled over real:", ", ".join(f"{n} {model[n][1] / real[n][1]:.2f}" for n in real), "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pxtune", type=Path, help="an optimised binary")
    parser.add_argument("--like", action="append", default=["oceanbase"], help="further costs to judge")
    parser.add_argument("--scale", default="0.03", help="of the standard set")
    parser.add_argument("--runs", default="7", help="rounds on the server")
    parser.add_argument("--keep", type=Path, help="a folder for the reports")
    args = parser.parse_args()
    pxtune = args.pxtune.resolve()

    with tempfile.TemporaryDirectory() as temporary, seekdb(Path(temporary) / "seekdb") as (url, cursor):
        for workload in WORKLOADS:
            out = (args.keep or Path(temporary)) / workload.stem

            def as_json(*command: str | Path) -> Any:
                return json.loads(output(pxtune, *command, "--format", "json"))

            plain = as_json("sweep", workload, "--scale", args.scale, "--runs", "7", "--out", out / "built-in")
            modelled = {like: as_json("report", out / "built-in", "--like", like) for like in args.like}
            set_up, mark, measured = workload.read_text().partition("\n-- name:")
            load(cursor, pxtune, set_up + "\n", args.scale)
            policies = {f"--like {like}": advice(run, "dop") for like, run in modelled.items()} | {
                "built-in": advice(plain, "dop"),
                "DOP = cores": {each["name"]: plain["cores"] for each in plain["statements"]},
                "rule": advice(plain, "rule_dop"),
                "Auto DOP": {each["name"]: auto_dop(cursor, each["sql"]) for each in plain["statements"]},
            }
            dops = {dop for times in by_dop(plain, "seconds").values() for dop in times}
            dops.update(policies["Auto DOP"].values())
            (out / "measured.sql").write_text(mark + measured)
            flags = ["--allow-dml", "--runs", args.runs, "--dop", ",".join(map(str, sorted(dops)))]
            on_server = as_json("sweep", out / "measured.sql", "--target", url, *flags, "--out", out / "server")

            print(f"## {workload.stem}: {on_server['target']['version']}, {on_server['cores']} cores\n")
            print_losses(policies, on_server)
            for like, run in modelled.items():
                print_errors(like, run, on_server)


if __name__ == "__main__":
    main()
