#!/usr/bin/env python3
"""Prints how steady the 20-core advice is: between seeds, between copies of a statement, and on one core.

    benches/advice_check.py target/release/pxtune

It needs two idle cores and takes about five minutes. Further arguments, such as --scale 0.1, go to every sweep.
"""

import argparse
import re
import tempfile
from collections import Counter
from itertools import permutations
from pathlib import Path
from statistics import mean

from sweeps import Sweep, sweep, table

STANDARD = Path(__file__).resolve().parent.parent / "workloads" / "standard.sql"
COPIED, COPIES = "join_update", 6


def is_clear(one: Sweep, name: str) -> bool:
    return bool(one.statements[name]["advice"]["verdict"] == "clear")


def copies_of_one_statement() -> str:
    set_up, *parts = re.split(r"(?m)^-- name: (\w+)\n", STANDARD.read_text())
    sql = parts[parts.index(COPIED) + 1]
    return str(set_up) + "".join(f"-- name: copy_{number}\n{sql}" for number in range(COPIES))


def print_losses(seeds: list[Sweep]) -> None:
    """Each sweep's advice is scored on the times of the others, which did not choose it."""
    scores: dict[str, list[tuple[int, float]]] = {}
    for chooser, judge in permutations(seeds, 2):
        for name, statement in chooser.statements.items():
            times, advice = judge.times(name), statement["advice"]
            for policy, dop in {"the advice": advice["dop"], "DOP = cores": 20, "the rule": advice["rule_dop"]}.items():
                scores.setdefault(policy, []).append((dop, times[dop] / min(times.values()) - 1))
    rows = []
    for policy, pairs in scores.items():
        dops, losses = zip(*pairs, strict=True)
        rows.append([policy, f"{mean(losses):.1%}", f"{max(losses):.0%}", f"{mean(dops):.1f}"])
    table(["following", "mean loss", "worst loss", "mean DOP"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pxtune")
    arguments, extra = parser.parse_known_args()

    def on(cpus: int, *flags: str) -> Sweep:
        return sweep(arguments.pxtune, cpus, "--cores", "20", *extra, *flags)

    seeds = [on(2, "--seed", str(seed)) for seed in (1, 2, 3)]
    everything = [*seeds, on(1)]
    names, shapes = list(seeds[0].statements), list(seeds[0].shapes)
    rows = [
        [name, *(f"{one.advised(name)}{'' if is_clear(one, name) else '?'}" for one in everything)] for name in names
    ]
    rows += [[f"shape {shape}", *(str(one.shapes[shape]) for one in everything)] for shape in shapes]
    rows.append(["clear", *(str(sum(is_clear(one, name) for name in names)) for one in everything)])
    rows.append(["runs", *(str(one.runs()) for one in everything)])
    rows.append(["seconds", *(f"{one.seconds:.0f}" for one in everything)])
    rows.append(["peak GiB", *(f"{one.peak_bytes / 2**30:.1f}" for one in everything)])
    table(["advised DOP (? inconclusive)", "seed 1", "seed 2", "seed 3", "on one core"], rows)

    statements = sum(len({one.advised(name) for one in seeds}) == 1 for name in names)
    alike = sum(len({one.shapes[shape] for one in seeds}) == 1 for shape in shapes)
    print(
        f"The seeds agree for {statements} of {len(names)} statements and {alike} of {len(shapes)} shapes.", flush=True
    )
    print_losses(seeds)

    with tempfile.NamedTemporaryFile("w", suffix=".sql") as file:
        print(copies_of_one_statement(), file=file, flush=True)
        copies = on(2, file.name)
    print(f"{COPIES} copies of {COPIED}, by DOP: {dict(Counter(map(copies.advised, copies.statements)))}")


if __name__ == "__main__":
    main()
