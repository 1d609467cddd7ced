#!/usr/bin/env python3
"""Starts a private OceanBase (seekdb) or PostgreSQL server, prints its --target URL, and stops it when ended.

    pip install pylibseekdb pymysql && scripts/server.py oceanbase /tmp/ob
    apt install postgresql && scripts/server.py postgresql /tmp/pg
    apt install postgresql pgbouncer && scripts/server.py postgresql /tmp/pg --pooled

Either listens on a unix socket in the directory, which only its owner may enter. The data stays for the next start.
"""

import argparse
import fcntl
import importlib.util
import os
import pwd
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

START_SECONDS = 180
STOP_SECONDS = 20
LONGEST_SOCKET_PATH = 107
POOLER_PORT = 6432
POOL_SIZE = 3

Command = Sequence[str | Path]


class Server(NamedTuple):
    process: subprocess.Popen[bytes]
    url: str
    is_ready: Callable[[], bool]


@contextmanager
def running(
    command: Command, directory: Path, stop: signal.Signals, owner: pwd.struct_passwd | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    with (directory / "server.log").open("ab") as log:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=directory,
            env={**os.environ, "TELEMETRY_ENABLED": "false"},
            user=owner.pw_uid if owner else None,
            group=owner.pw_gid if owner else None,
            extra_groups=[] if owner else None,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        process.send_signal(stop)
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def checked_socket(path: Path) -> Path:
    if len(os.fsencode(path)) > LONGEST_SOCKET_PATH:
        sys.exit(f"error: {path} is too long for a unix socket; choose a shorter directory")
    return path


@contextmanager
def oceanbase(directory: Path) -> Iterator[Server]:
    package = importlib.util.find_spec("pylibseekdb")
    if package is None or package.origin is None or importlib.util.find_spec("pymysql") is None:
        sys.exit(f"error: seekdb is missing; run: {sys.executable} -m pip install pylibseekdb pymysql")
    import pymysql

    socket = checked_socket(directory / "run" / "sql.sock")
    socket.parent.mkdir(exist_ok=True)

    def is_ready() -> bool:
        try:
            with pymysql.connect(unix_socket=str(socket), user="root", database="test", read_timeout=10) as connection:
                connection.cursor().execute("SELECT 1")
        except pymysql.MySQLError:
            return False
        return True

    # seekdb ends itself once nobody holds this lock, so it cannot outlive the script.
    with (socket.parent / "seekdb.clients").open("a") as clients:
        fcntl.flock(clients, fcntl.LOCK_SH)
        # Without --embedded it would listen on every interface, with a root that has no password.
        binary = Path(package.origin).with_name("seekdb")
        with running(
            [binary, "--nodaemon", "--embedded", "--base-dir", directory], directory, signal.SIGKILL
        ) as process:
            yield Server(process, f"mysql://root@localhost/test?socket={quote(str(socket))}", is_ready)


def unprivileged_owner() -> pwd.struct_passwd | None:
    """PostgreSQL and PgBouncer refuse to run as root."""
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def postgresql_programs() -> Path:
    on_path = shutil.which("initdb")
    if on_path:
        return Path(on_path).resolve().parent
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if not installed:
        sys.exit("error: PostgreSQL's initdb is neither on PATH nor under /usr/lib/postgresql; install PostgreSQL")
    return installed[-1].parent


@contextmanager
def postgresql(directory: Path, loopback_port: int | None, settings: Sequence[str]) -> Iterator[Server]:
    programs = postgresql_programs()
    port = str(loopback_port or 5432)
    checked_socket(directory / f".s.PGSQL.{port}")
    owner = unprivileged_owner()
    if owner:
        os.chown(directory, owner.pw_uid, owner.pw_gid)
    data = directory / "data"
    if not (data / "PG_VERSION").exists():
        access = ["-Upostgres", "--auth-local=trust", "--auth-host=scram-sha-256"]
        initdb: Command = [programs / "initdb", "--no-sync", "--locale=C", "-EUTF8", *access, data]
        with running(initdb, directory, signal.SIGTERM, owner) as process:
            if process.wait() != 0:
                sys.exit(f"error: initdb failed; see {directory / 'server.log'}")

    def is_ready() -> bool:
        probe: Command = [programs / "pg_isready", "-q", "-h", directory, "-p", port, "-U", "postgres"]
        return subprocess.run(probe, check=False).returncode == 0

    host = "127.0.0.1" if loopback_port else ""
    command: Command = [programs / "postgres", "-D", data, "-k", directory, "-p", port, "-h", host]
    command = [*command, *(f"--{setting}" for setting in settings)]
    with running(command, directory, signal.SIGINT, owner) as process:
        yield Server(process, postgresql_url(directory, port), is_ready)


def postgresql_url(directory: Path, port: str) -> str:
    return f"postgres://postgres@/postgres?host={quote(str(directory))}&port={port}"


@contextmanager
def pgbouncer(directory: Path, server: Server, server_port: int) -> Iterator[Server]:
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        sys.exit("error: pgbouncer is missing; install PgBouncer")
    (directory / "users.txt").write_text('"postgres" ""\n')
    (directory / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={directory} port={server_port}\n"
        f"[pgbouncer]\nunix_socket_dir = {directory}\nlisten_port = {POOLER_PORT}\n"
        "auth_type = trust\nauth_file = users.txt\n"
        f"pool_mode = transaction\ndefault_pool_size = {POOL_SIZE}\nserver_round_robin = 1\n"
    )
    socket = directory / f".s.PGSQL.{POOLER_PORT}"
    with running([program, "pgbouncer.ini"], directory, signal.SIGQUIT, unprivileged_owner()) as process:
        url = postgresql_url(directory, str(POOLER_PORT))
        yield Server(process, url, lambda: socket.exists() and server.is_ready())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("engine", choices=["oceanbase", "postgresql"])
    parser.add_argument("directory", type=Path, help="where the data, the log and the socket go")
    parser.add_argument("--until-eof", action="store_true", help="also stop when standard input ends")
    parser.add_argument("--port", type=int, help="PostgreSQL only: also take password logins on this loopback port")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="PostgreSQL only: a setting")
    parser.add_argument("--pooled", action="store_true", help="PostgreSQL only: behind PgBouncer in transaction mode")
    args = parser.parse_args()
    if (args.set or args.pooled) and args.engine == "oceanbase":
        parser.error("--set and --pooled are for PostgreSQL")
    if args.port and args.engine == "oceanbase":
        parser.error("--port is for PostgreSQL; seekdb would listen on every interface")

    directory: Path = args.directory.resolve()
    directory.mkdir(parents=True, exist_ok=True)
    claim = directory / f"{args.engine}.lock"
    if not claim.exists() and any(directory.iterdir()):
        sys.exit(f"error: {directory} holds other files; give a new or empty directory")
    directory.chmod(0o700)

    ended = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: ended.set())

    def end_at_eof() -> None:
        while os.read(sys.stdin.fileno(), 4096):
            pass
        ended.set()

    if args.until_eof:
        threading.Thread(target=end_at_eof, daemon=True).start()

    with claim.open("a") as lock, ExitStack() as started:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit(f"error: a server already runs in {directory}")
        server = started.enter_context(
            oceanbase(directory) if args.engine == "oceanbase" else postgresql(directory, args.port, args.set)
        )
        if args.pooled:
            server = started.enter_context(pgbouncer(directory, server, args.port or 5432))
        serve(server, ended, directory / "server.log")


def serve(server: Server, ended: threading.Event, log: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    announced = False
    while not ended.wait(0.2):
        if server.process.poll() is not None:
            sys.exit(f"error: the server ended with status {server.process.returncode}; see {log}")
        if announced:
            continue
        if server.is_ready():
            print(server.url, flush=True)
            announced = True
        elif time.monotonic() > deadline:
            sys.exit(f"error: the server did not answer within {START_SECONDS} s; see {log}")


if __name__ == "__main__":
    main()
