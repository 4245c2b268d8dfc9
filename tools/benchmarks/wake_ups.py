"""Counts the threads of an idle server that one new connection, or one datagram, wakes."""

import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

from model import BenchError, Program, Run
from served import used_connection
from serving import HOST, Server, serving

SETTLE_SECONDS = 0.003


def threads_woken(run: Run) -> float:
    """The mean of `iterations` arrivals at `width` workers, less what their own timers wake in that time.

    Each connection makes one request and stays open, so that the workers must also share them out.
    """
    mode = "processes" if run.contender == "processes" else "threads"
    command = ("echo_server", "--workers", str(run.width), "--listen", f"{HOST}:0", "--mode", mode)
    with ExitStack() as connections, serving(run, Program(command)) as server:
        used_connection(connections, server)
        threads = _threads_of(server.pid)

        def arrive() -> None:
            if run.contender == "datagram":
                _datagram(server)
            else:
                used_connection(connections, server)

        woken = [_woken(threads, arrive) - _woken(threads, lambda: None) for _ in range(run.iterations)]
    return fmean(woken)


def _threads_of(pid: int) -> list[Path]:
    """Those of its child processes too."""
    children = subprocess.run(["pgrep", "--parent", str(pid)], capture_output=True, text=True).stdout.split()
    return [thread for process in (pid, *children) for thread in Path(f"/proc/{process}/task").iterdir()]


def _woken(threads: list[Path], event: Callable[[], None]) -> int:
    def times_run() -> list[str]:
        return [(thread / "schedstat").read_text().split()[2] for thread in threads]

    before = times_run()
    event()
    time.sleep(SETTLE_SECONDS)
    return sum(earlier != later for earlier, later in zip(before, times_run()))


def _datagram(server: Server) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as client:
        client.settimeout(5)
        client.sendto(b"ping", (HOST, server.port))
        if client.recv(64) != b"ping":
            raise BenchError("a reply differs from its request")
