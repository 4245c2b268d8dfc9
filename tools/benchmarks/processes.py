"""Starts pinned processes, and reads what the kernel knows of them."""

import ctypes
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from model import BenchError

RUN_TIMEOUT_SECONDS = 300
PR_SET_PDEATHSIG = 1


@contextmanager
def started(
    programs: Path,
    command: Sequence[str],
    cpus: Sequence[int],
    environment: Mapping[str, str] | None = None,
    log: IO[str] | None = None,
) -> Iterator[subprocess.Popen[str]]:
    """A pinned process that does not outlive the block. With a `log`, all its output goes there."""

    def prepare() -> None:
        os.sched_setaffinity(0, cpus)
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # In case this process is killed.

    with subprocess.Popen(
        [str(programs / command[0]), *command[1:]],
        stdin=subprocess.DEVNULL,
        stdout=log or subprocess.PIPE,
        stderr=log,
        text=True,
        env={**os.environ, "GOMAXPROCS": str(len(cpus)), **(environment or {})},
        preexec_fn=prepare,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def packaged_program(programs: Path, name: str) -> str:
    """A server that tools/bench has unpacked, or that the machine has."""
    unpacked = programs.parents[1] / "servers/usr"
    path = f"{unpacked}/bin:{unpacked}/sbin:{os.environ.get('PATH', os.defpath)}:/usr/sbin"
    program = shutil.which(name, path=path)
    if program is None:
        raise BenchError(f"{name} was not found")
    return program


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free loopback port, for a server that cannot be left to take one."""
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        yield reservation.getsockname()[1]


def output_of(process: subprocess.Popen[str], name: str) -> str:
    """Waits for the process to end."""
    try:
        return process.communicate(timeout=RUN_TIMEOUT_SECONDS)[0]
    except subprocess.TimeoutExpired:
        raise BenchError(f"{name} did not end within {RUN_TIMEOUT_SECONDS} s") from None


def cpu_seconds(pid: int) -> float:
    """User and system time of all its threads. /proc/PID/stat would round that to 10 ms."""
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise BenchError(f"process {pid} has no CPU clock")
    return time.clock_gettime(clock.value)


def footprint_kib(pid: int) -> int:
    """Resident memory and page tables."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(("VmRSS:", "VmPTE:")))


def listening_port(pid: int) -> int | None:
    """The TCP port that the process listens on, so that any server can be left to take a free one."""
    files = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            files.add(os.readlink(descriptor))
    for table in Path(f"/proc/{pid}/net").glob("tcp*"):  # grpc++ listens for IPv4 on an IPv6 socket.
        with table.open() as lines:
            next(lines)
            for line in lines:
                _, address, _, state, _, _, _, _, _, inode, *_ = line.split()
                if state != "0A":  # Listeners come first. 100,000 sockets in TIME_WAIT may follow.
                    break
                if f"socket:[{inode}]" in files:
                    return int(address.partition(":")[2], 16)
    return None
