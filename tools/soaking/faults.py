"""What the soak does to a server. Each fault lasts for its `with` block, and then undoes itself."""

import os
import resource
import signal
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from random import Random
from typing import Any

from nodes import HOST, Server, Victim, wait_for


@contextmanager
def killed(server: Victim, _: Random) -> Iterator[None]:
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
def paused(server: Victim, _: Random) -> Iterator[None]:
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
def _filtered(server: Victim, action: str) -> Iterator[None]:
    table = f"inet port_{server.ports[0]}"
    ports = ", ".join(map(str, server.ports))
    rules = "".join(f"th {end} {{ {ports} }} {action}; " for end in ("sport", "dport"))
    chain = f"chain input {{ type filter hook input priority 0; {rules}}}"
    subprocess.run(["nft", f"table {table} {{ {chain}; }}"], check=True)
    yield
    subprocess.run(["nft", f"delete table {table}"], check=True)


@contextmanager
def reset(server: Victim, _: Random) -> Iterator[None]:
    with _filtered(server, "meta l4proto tcp numgen random mod 100 < 5 reject with tcp reset"):
        yield


@contextmanager
def losing_packets(server: Victim, random: Random) -> Iterator[None]:
    with _filtered(server, f"numgen random mod 100 < {random.choice((1, 5, 30))} drop"):
        yield


@contextmanager
def partitioned(server: Victim, _: Random) -> Iterator[None]:
    with _filtered(server, "drop"):
        yield


def choose(victim: Victim, random: Random, may_replace: bool) -> tuple[str, AbstractContextManager[None]]:
    """One that suits `victim`, with its name. Unless `may_replace`, our servers keep their processes."""
    choices: list[Callable[[Any, Random], AbstractContextManager[None]]]
    choices = [paused, reset, losing_packets, partitioned]
    if not isinstance(victim, Server):
        choices += [killed] * 2
    else:
        choices += [slowed, out_of_descriptors]
        if may_replace:
            choices += [killed, upgraded] * 2
            choices += [worker_killed] * 4 * (victim.mode == "processes")
    fault = random.choice(choices)
    return fault.__name__, fault(victim, random)
