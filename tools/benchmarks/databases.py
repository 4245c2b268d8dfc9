"""Runs a real Redis or a real PostgreSQL for a contender, and measures pgbench."""

import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from model import OURS, BenchError, Run
from processes import listening_port, output_of, packaged_program, reserved_port, started

PGBENCH = "pgbench"
NOBODY = 65534


@contextmanager
def redis(run: Run) -> Iterator[int]:
    program = packaged_program(run.programs, "redis-server")
    with reserved_port() as port:  # To Redis, port 0 means no TCP.
        command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        with started(run.programs, command, run.other_cpus) as server:
            while server.poll() is None and listening_port(server.pid) is None:
                time.sleep(0.01)
            yield port


def _postgres_programs(run: Run) -> Path:
    unpacked = next(run.programs.parents[1].glob("servers/usr/lib/postgresql/*/bin"), None)
    return unpacked or Path(packaged_program(run.programs, "initdb")).resolve().parent


@contextmanager
def postgres(run: Run) -> Iterator[int]:
    """It has pgbench's tables, at scale 1."""
    programs = _postgres_programs(run)
    with (tempfile.TemporaryDirectory() as folder, reserved_port() as port,
          tempfile.TemporaryFile("a+") as log):
        as_user: list[str] = []
        if os.geteuid() == 0:  # It refuses to run as root. An unpacked copy may be out of another's reach.
            as_user = ["/usr/bin/setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups",
                       "--pdeathsig=QUIT"]
            os.chown(folder, NOBODY, NOBODY)
            if programs.is_relative_to(run.programs.parents[1]):
                usr = programs.parents[3]
                programs = shutil.copytree(usr, Path(folder, "usr")) / programs.relative_to(usr)
        data = f"{folder}/data"
        initdb = [str(programs / "initdb"), "--no-sync", "--no-locale", "--auth=trust", "-U", "bench", data]
        subprocess.run([*as_user, *initdb], check=True, cwd="/", stdout=subprocess.DEVNULL)
        command = [*as_user, str(programs / "postgres"), "-D", data, "-h", "127.0.0.1", "-k", "",
                   "-p", str(port), "-c", "fsync=off", "-c", "autovacuum=off"]
        with started(run.programs, command, run.other_cpus, log=log) as server:
            try:
                fill = _pgbench(run, port, "--initialize")
                while subprocess.run(fill, check=False, stderr=subprocess.DEVNULL).returncode != 0:
                    if server.poll() is not None:
                        log.seek(0)
                        raise BenchError(f"PostgreSQL did not start:\n{log.read()}")
                    time.sleep(0.05)
                yield port
            finally:
                server.send_signal(signal.SIGQUIT)  # Unlike SIGKILL, that takes its children along.
                server.wait()


def _pgbench(run: Run, port: int, *flags: str) -> list[str]:
    login = f"host=127.0.0.1 port={port} user=bench dbname=postgres sslmode=disable gssencmode=disable"
    return [str(_postgres_programs(run) / PGBENCH), *flags, login]


def _cpu_and_output(run: Run, command: Sequence[str]) -> tuple[float, str]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with started(run.programs, command, run.own_cpus) as client:
        output = output_of(client, run.contender)
    if client.returncode != 0:
        raise BenchError(f"{run.contender} ended with status {client.returncode}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def postgres_call(run: Run) -> float:
    with postgres(run) as port:
        if run.contender == OURS:
            command = ["bench_postgres_call", OURS, str(run.width), str(run.iterations), str(port)]
            return float(_cpu_and_output(run, command)[1])
        # The difference between two runs, so that starting and connecting drop out, as they do for ours.
        flags = ("--select-only", "--protocol=prepared", "--no-vacuum", f"--client={run.width}")
        short, long = (
            _cpu_and_output(run, _pgbench(run, port, *flags, f"--transactions={count}"))[0]
            for count in (run.iterations // 10, run.iterations // 10 + run.iterations)
        )
        return (long - short) * 1e6 / (run.width * run.iterations)
