"""Starts a server on the contender's CPU, and aims mt-load at it from the other."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from model import BenchError, Program, Run
from processes import listening_port, output_of, started

HOST = "127.0.0.1"
START_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Server:
    pid: int
    port: int


def one_worker(name: str, **environment: str) -> Program:
    """A program that is built on the server frame."""
    return Program((name, "--workers", "1", "--listen", f"{HOST}:0"), environment)


@contextmanager
def serving(run: Run, program: Program) -> Iterator[Server]:
    """The server's log is shown only if the block fails."""
    with tempfile.TemporaryFile("a+") as log:
        try:
            with started(run.programs, program.command, run.own_cpus, program.environment, log) as process:
                yield Server(process.pid, await_port(process))
                if process.poll() is not None:
                    raise BenchError(f"the server ended with status {process.returncode}")
        except (BenchError, OSError) as error:
            log.seek(0)
            raise BenchError(f"{run.contender}: {error}\n{log.read()[-2000:]}".rstrip()) from None


def load(run: Run, server: Server, *flags: str, may_fail: tuple[str, ...] = ()) -> dict[str, Any]:
    """Returns mt-load's summary. Every request must end as `ok`, or as one of `may_fail`."""
    command = ["mt-load", f"{HOST}:{server.port}", "--json", "--quiet", *flags]
    with started(run.programs, command, run.other_cpus) as process:
        output = output_of(process, "mt-load")
    if not output:
        raise BenchError(f"mt-load ended with status {process.returncode}")
    summary: dict[str, Any] = json.loads(output)
    if summary["stray_replies"] or summary["failed"] > sum(summary[outcome] for outcome in may_fail):
        raise BenchError(f"requests failed: {output.strip()}")
    return summary


def await_port(process: subprocess.Popen[str]) -> int:
    end = time.monotonic() + START_TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < end:
        if port := listening_port(process.pid):
            return port
        time.sleep(0.01)
    raise BenchError("the server did not start")
