"""What the soak does to a server. Each fault lasts for its `with` block, and then undoes itself."""

import os
import resource
import signal
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from random import Random

from nodes import HOST, Server, wait_for


@contextmanager
def killed(server: Server, _: Random) -> Iterator[None]:
    server.kill()
    yield
    server.start()


@contextmanager
def worker_killed(server: Server, random: Random) -> Iterator[None]:
    """For a server whose workers are processes."""
    victim = random.choice(server.workers())
    server.workers_killed += 1
    os.kill(victim, signal.SIGKILL)
    yield
    wait_for("a replacement worker", lambda: len(set(server.workers()) - {victim}) == 2)


@contextmanager
def upgraded(server: Server, _: Random) -> Iterator[None]:
    server.upgrade()
    yield


@contextmanager
def paused(server: Server, _: Random) -> Iterator[None]:
    server.signal_all(signal.SIGSTOP)
    yield
    server.signal_all(signal.SIGCONT)


@contextmanager
def slowed(server: Server, random: Random) -> Iterator[None]:
    server.reload(f'app.delay = "{random.choice((5, 100, 1000))}ms"')
    yield
    server.reload("")


@contextmanager
def out_of_descriptors(server: Server, _: Random) -> Iterator[None]:
    """Its limit falls to what it has open, and a crowd of clients takes whatever becomes free."""
    with ExitStack() as undo:
        for pid in server.workers():
            limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
            resource.prlimit(pid, resource.RLIMIT_NOFILE, (len(os.listdir(f"/proc/{pid}/fd")), limits[1]))
            undo.callback(resource.prlimit, pid, resource.RLIMIT_NOFILE, limits)
        for _client in range(100):
            with suppress(OSError):
                undo.enter_context(socket.create_connection((HOST, server.port), timeout=0.05))
        yield


@contextmanager
def _filtered(server: Server, action: str) -> Iterator[None]:
    table = f"inet port_{server.port}"
    rules = "".join(f"th {end} {server.port} {action}; " for end in ("sport", "dport"))
    chain = f"chain input {{ type filter hook input priority 0; {rules}}}"
    subprocess.run(["nft", f"table {table} {{ {chain}; }}"], check=True)
    yield
    subprocess.run(["nft", f"delete table {table}"], check=True)


@contextmanager
def reset(server: Server, _: Random) -> Iterator[None]:
    with _filtered(server, "meta l4proto tcp numgen random mod 100 < 5 reject with tcp reset"):
        yield


@contextmanager
def losing_packets(server: Server, random: Random) -> Iterator[None]:
    with _filtered(server, f"numgen random mod 100 < {random.choice((1, 5, 30))} drop"):
        yield


@contextmanager
def partitioned(server: Server, _: Random) -> Iterator[None]:
    with _filtered(server, "drop"):
        yield


SURVIVED = (paused, slowed, out_of_descriptors, reset, losing_packets, partitioned)
"""Those that leave the same processes running."""
