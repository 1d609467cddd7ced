"""Runs the built-in engine through benches/driver.rs, and times things in turns."""

import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CORES = len(os.sched_getaffinity(0))

Timers = dict[str, Callable[[], float]]


class Pxtune:
    """The engine in a process of its own, holding one workload."""

    def __init__(self, driver: str, workload: str, scale: float) -> None:
        self.process = subprocess.Popen([driver, "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.statements: dict[str, str] = dict(self.ask("load", workload=workload, scale=scale))

    def ask(self, request: str, **arguments: object) -> Any:
        assert self.process.stdin and self.process.stdout
        print(json.dumps({request: arguments}), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def seconds(self, sql: str, dop: int) -> float:
        return float(self.ask("run", sql=sql, dop=dop)["seconds"])

    def cpu_seconds(self, sql: str, dop: int) -> float:
        return float(self.ask("run", sql=sql, dop=dop)["cpu"])

    def mebibytes(self, field: str) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) / 1024


def build_driver() -> str:
    command = ["cargo", "bench", "--bench", "driver", "--no-run", "--message-format", "json"]
    lines = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    built = [json.loads(line) for line in lines]
    return next(str(item["executable"]) for item in built if item.get("target", {}).get("name") == "driver")


def interleave(timers: Timers, runs: int) -> dict[str, float]:
    """Median seconds of each timer, taking turns after a warm-up."""
    samples = defaultdict(list)
    for _ in range(runs + 1):
        for label, timer in timers.items():
            samples[label].append(timer())
    return {label: median(seconds[1:]) for label, seconds in samples.items()}
