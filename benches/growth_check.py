#!/usr/bin/env python3
"""Prints how well `--scale 0.1 --grow 10` foretells a sweep at `--scale 1`, for 20 cores.

    benches/growth_check.py target/release/pxtune

It needs two idle cores and 5 GiB, and takes about two minutes. The large sweep scores every choice, and makes none.
"""

import argparse
from statistics import mean, median

from sweeps import sweep, table

CORES = 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pxtune")
    pxtune = parser.parse_args().pxtune
    common = ["--cores", str(CORES), "--dop", "1,4,7,10,15,20,30"]
    grown = sweep(pxtune, 2, *common, "--runs", "8", "--scale", "0.1", "--grow", "10")
    large = sweep(pxtune, 2, *common, "--runs", "4", "--scale", "1")

    rows, errors, losses = [], [], []
    for name, statement in large.statements.items():
        real, foretold = large.times(name), grown.times(name)
        dops = [grown.advised(name), CORES, statement["advice"]["rule_dop"]]
        errors += [abs(foretold[dop] / real[dop] - 1) for dop in real]
        losses.append([real[dop] / min(real.values()) - 1 for dop in dops])
        cells = [f"{dop} (+{loss:.0%})" for dop, loss in zip(dops, losses[-1], strict=True)]
        rows.append([name, f"{foretold[CORES] / real[CORES] - 1:+.0%}", *cells])
    rows.append(["mean loss", "", *(f"{mean(column):.0%}" for column in zip(*losses, strict=True))])
    table(["statement", f"time at DOP {CORES}", "--grow 10", "DOP = cores", "rule"], rows)
    print(f"The median error of the times is {median(errors):.0%}.")


if __name__ == "__main__":
    main()
