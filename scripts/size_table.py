#!/usr/bin/env python3
"""Writes the table of DOPs by size that `pxtune advise` looks up, from one sweep of the standard set.

    scripts/size_table.py target/release/pxtune

Run it after a change to the standard set, the model or workloads/oceanbase-costs.json, and then build again.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

TABLE = Path(__file__).resolve().parent.parent / "crates/advisor/src/plan_review/by-size.json"
CORES = (1, 2, 4, 8, 16, 32, 64)
DOPS = "1,2,3,4,6,8,12,16,24,32,48,64"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pxtune")
    pxtune = parser.parse_args().pxtune
    entries = []
    with tempfile.TemporaryDirectory() as out:
        # The model prices rows and not times, so one round will do.
        flags = ["--cores", "64", "--dop", DOPS, "--runs", "1", "--scale", "0.2", "--out", out]
        subprocess.run([pxtune, "sweep", *flags], stdout=subprocess.DEVNULL, check=True)
        for cores in CORES:
            run = json.loads(subprocess.check_output([pxtune, "report", out, f"--cores={cores}", "--format=json"]))
            rows = ",\n".join(f"  {json.dumps(row)}" for row in run["by_size"])
            entries.append(f"[{cores}, [\n{rows}\n]]")
    TABLE.write_text("[\n" + ",\n".join(entries) + "\n]\n")


if __name__ == "__main__":
    main()
