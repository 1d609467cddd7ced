#!/usr/bin/env python3
"""Builds a release archive for Linux: the binary, its man pages and completions, the manual and the example files.

    pip install cargo-zigbuild ziglang && scripts/release.py

The binary needs no library newer than glibc 2.17, so it also runs on CentOS 7.
"""

import argparse
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OLDEST_GLIBC = (2, 17)
COPIED = ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "workloads", "reports/example"]
COMPLETIONS = {"bash": "pxtune.bash", "zsh": "_pxtune", "fish": "pxtune.fish"}


def build() -> Path:
    target = f"{platform.machine()}-unknown-linux-gnu"
    with_glibc = f"{target}.{OLDEST_GLIBC[0]}.{OLDEST_GLIBC[1]}"
    command = ["cargo", "zigbuild", "--locked", "--profile", "dist", "--bin", "pxtune", "--target", with_glibc]
    subprocess.run([*command, "--target-dir", "target"], cwd=ROOT, check=True)
    return ROOT / "target" / target / "dist" / "pxtune"


def check_glibc(binary: Path) -> None:
    versions = [(int(major), int(minor)) for major, minor in re.findall(rb"GLIBC_(\d+)\.(\d+)", binary.read_bytes())]
    if max(versions) > OLDEST_GLIBC:
        raise SystemExit(f"{binary} needs glibc {max(versions)[0]}.{max(versions)[1]}")


def fill(folder: Path, binary: Path) -> None:
    shutil.copy(binary, folder)
    for name in COPIED:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    subprocess.run([binary, "man", folder / "man" / "man1"], check=True)
    (folder / "completions").mkdir()
    for shell, name in COMPLETIONS.items():
        (folder / "completions" / name).write_bytes(subprocess.check_output([binary, "completions", shell]))


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter).parse_args()
    binary = build()
    check_glibc(binary)
    version = subprocess.check_output([binary, "--version"], text=True).split()[-1]
    name = f"pxtune-{version}-{platform.machine()}-linux"
    archive = ROOT / "target" / f"{name}.tar.gz"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / name
        folder.mkdir()
        fill(folder, binary)
        with tarfile.open(archive, "w:gz") as tar:
            tar.add(folder, name, filter=without_owner)
    print(archive)


if __name__ == "__main__":
    main()
