#!/usr/bin/env python3
"""Holds what pxtune says of jobs against runs that did not choose it.

benches/job_check.py target/release/pxtune
"""

import argparse
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from sweeps import CPUS, sweep, table

WORKLOADS = Path(__file__).parent.parent / "workloads"
KEYWORD_AND_HINT = re.compile(r"\b(SELECT|INSERT|UPDATE|DELETE)\b(\s*/\*\+.*?\*/)?", re.DOTALL)
REAL_RUNS = 3
TABLES = """CREATE TABLE sales (id BIGINT PRIMARY KEY, store INT NOT NULL, amount DECIMAL(10,2) NOT NULL);
CREATE TABLE stage LIKE sales;
-- load: sales generate 5000000
"""
JOBS = {
    "night": {
        "fill": "INSERT {hint} INTO stage SELECT * FROM sales",
        "reprice": "UPDATE {hint} stage SET amount = amount / 2",
        "rank": "SELECT {hint} COUNT(DISTINCT amount) FROM stage",
    },
    "billing": {
        "copy": "INSERT {hint} INTO stage SELECT * FROM sales WHERE id % 2 = 0",
        "match": "SELECT {hint} COUNT(*) FROM sales a JOIN stage b ON a.id = b.id + 2",
    },
}


def on_two_cpus(*command: object) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, CPUS[:2])), *map(str, command)]


def output(*command: object) -> Any:
    return json.loads(subprocess.run(on_two_cpus(*command, "--format", "json"), check=True, capture_output=True).stdout)


def sweep_job(pxtune: str, job: str, folder: Path, *flags: str) -> Path:
    steps = "".join(f"-- name: {name}\n{sql.format(hint='')};\n" for name, sql in JOBS[job].items())
    (folder / f"{job}.sql").write_text(TABLES + steps)
    output(pxtune, "sweep", folder / f"{job}.sql", "--chain", "--out", folder / job, *flags)
    return folder / job / "run.json"


class Connection:
    """A job's own process, with its tables loaded."""

    def __init__(self, pxtune: str) -> None:
        command = on_two_cpus(pxtune, "sql", "--interactive", "--format", "json", "-e", TABLES)
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout
        for _ in range(TABLES.count(";")):
            self.process.stdout.readline()
        # The answer comes once the load has ended.
        self.ask("SELECT 1")

    def ask(self, sql: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(f"{sql};", file=self.process.stdin, flush=True)
        return str(self.process.stdout.readline())


def run_step(connection: Connection, step: Any) -> None:
    sql = JOBS[step["job"]][step["name"]]
    enable = "" if sql.startswith("SELECT") else "ENABLE_PARALLEL_DML "
    reply = connection.ask(sql.format(hint=f"/*+ {enable}PARALLEL({step['dop']}) */"))
    if "error" in json.loads(reply):
        raise SystemExit(reply)


def really_run(pxtune: str, plan: Any, is_warm: bool) -> float:
    """Each step starts when the plan says, or else as soon as the one before it has ended."""
    connections = {job: Connection(pxtune) for job in JOBS}
    if is_warm:
        for step in plan["steps"]:
            run_step(connections[step["job"]], step)
        for connection in connections.values():
            connection.ask("TRUNCATE TABLE stage")
    begun = time.monotonic()

    def run(job: str) -> float:
        for step in (step for step in plan["steps"] if step["job"] == job):
            time.sleep(max(0.0, begun + step["start"] - time.monotonic()))
            run_step(connections[job], step)
        return time.monotonic() - begun

    with ThreadPoolExecutor() as pool:
        seconds = max(pool.map(run, JOBS))
    for connection in connections.values():
        connection.process.communicate()
    return seconds


def check_schedule(pxtune: str, folder: Path) -> None:
    runs = [sweep_job(pxtune, job, folder, "--dop", "1,2", "--runs", "3") for job in JOBS]
    rows = []
    for workers in (2, 8):
        plan = output(pxtune, "schedule", *runs, "--workers", workers)
        for is_warm in (False, True):
            real = statistics.median(really_run(pxtune, plan, is_warm) for _ in range(REAL_RUNS))
            process = "has run the job before" if is_warm else "new"
            rows.append(
                [workers, process, f"{plan['seconds']:.3f}", f"{real:.3f}", f"{plan['seconds'] / real - 1:+.0%}"]
            )
    table(["workers", "process", "planned seconds", "real seconds", "the plan's error"], rows)


def check_speed(pxtune: str, folder: Path) -> None:
    """Twenty jobs of twenty steps, each with nine DOPs, whose curves are drawn at random."""
    run = json.loads(sweep_job(pxtune, "billing", folder, "--dop", "1", "--runs", "1").read_text())
    step, draw = run["statements"][0], random.Random(1)

    def drawn(number: int) -> Any:
        serial, share = draw.uniform(10, 600), draw.uniform(0, 0.3)
        points = [
            step["points"][0]
            | {"dop": dop, "actual_dop": dop, "workers": 1 if dop == 1 else 2 * dop, "cpu_seconds": serial}
            | {"seconds": serial * (share + (1 - share) / dop)}
            for dop in (1, 2, 4, 7, 10, 15, 20, 30, 50)
        ]
        return step | {"name": f"step{number}", "points": points}

    paths = [folder / f"job{job}.json" for job in range(20)]
    for path in paths:
        path.write_text(json.dumps(run | {"cores": 128, "statements": [drawn(number) for number in range(20)]}))
    rows = []
    for workers in (16, 100):
        start = time.monotonic()
        plan = output(pxtune, "schedule", *paths, "--workers", workers)
        rows.append([workers, f"{time.monotonic() - start:.2f}", f"{plan['alone_seconds'] / plan['seconds']:.1f}"])
    table(["workers", "seconds to plan", "times as fast as one job after another"], rows)


def check_hints(pxtune: str, folder: Path, workload: str, *flags: str) -> None:
    """Each hint that is offered for 20 cores is pasted, and swept afresh beside the statement as it was."""
    found = sweep(pxtune, 2, workload, "--cores", "20", "--runs", "2", *flags).statements
    set_up = (WORKLOADS / f"{workload}.sql").read_text().split("-- name:")[0]
    rows = []
    for name, statement in found.items():
        if not (offer := statement["advice"].get("redistribution")):
            continue
        sql = statement["sql"]
        pasted = KEYWORD_AND_HINT.sub(rf"\1 {offer['hint']}", sql, count=1)
        (folder / "again.sql").write_text(f"{set_up}-- name: plain\n{sql};\n-- name: hinted\n{pasted};\n")
        dops = f"{offer['dop']},{offer['against_dop']}"
        again = sweep(pxtune, 2, str(folder / "again.sql"), "--cores", "20", "--dop", dops, "--runs", "5")
        speedup = again.times("plain")[offer["against_dop"]] / again.times("hinted")[offer["dop"]]
        rows.append([name, offer["hint"], f"{offer['speedup']:.2f}", f"{speedup:.2f}"])
    print(f"{workload}: hints offered for {len(rows)} of {len(found)} statements")
    table(["statement", "hint", "claimed speed-up", "when run again"], rows)


def main() -> None:
    checks: dict[str, Callable[[str, Path], None]] = {
        "schedule": check_schedule,
        "speed": check_speed,
        "skew": lambda pxtune, folder: check_hints(pxtune, folder, "skewed-join", "--only", "hot_key"),
        "standard": lambda pxtune, folder: check_hints(pxtune, folder, "standard"),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pxtune")
    parser.add_argument("--only", choices=list(checks))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [arguments.only] if arguments.only else checks:
            checks[name](arguments.pxtune, Path(folder))


if __name__ == "__main__":
    main()
