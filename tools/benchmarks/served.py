"""The scenarios that measure a server from outside. Each function gives one contender's figure."""

import os
import resource
import socket
import struct
from contextlib import ExitStack

from model import OURS, BenchError, Program, Run
from processes import cpu_seconds, footprint_kib
from serving import HOST, Server, load, one_worker, serving

BODY_SIZE = 64
ADMIN_NAME = f"mt-bench-{os.getpid()}"

ECHO_SERVERS = {
    OURS: one_worker("echo_server"),
    "plain_calls": one_worker("echo_server", MT_IO_URING="0"),
    "traced": Program((*one_worker("echo_server").command, "--admin", f"unix:@{ADMIN_NAME}")),
    "floor": Program(("bench_echo_floor",)),
    "asio": Program(("bench_echo_asio",)),
}

CAPACITY = 1000
"""Requests a second that one core could serve, as bench_burner's handler burns 1 ms."""
WAITING_CAPACITY = 500
"""The same for bench_waiter as a backend, which serves 10 at a time in 20 ms."""
OVERLOADS = {OURS: 2, "micro_thread_10x": 10}


def echo_flags(run: Run) -> tuple[str, ...]:
    return (f"--connections={run.width}", f"--size={BODY_SIZE}", "--timeout=5s")


def echo(run: Run) -> float:
    """`width` connections make `iterations` requests each on average, after a tenth as many to warm up."""
    requests = run.width * run.iterations
    flags = echo_flags(run)
    with serving(run, ECHO_SERVERS[run.contender]) as server, socket.socket(socket.AF_UNIX) as admin:
        load(run, server, *flags, f"--requests={requests // 10}")
        if run.contender == "traced":
            admin.connect(f"\0{ADMIN_NAME}")
            admin.sendall(b"GET /trace?for=10s HTTP/1.1\r\nHost: localhost\r\n\r\n")
        before = cpu_seconds(server.pid)
        load(run, server, *flags, f"--requests={requests}")
        return (cpu_seconds(server.pid) - before) * 1e6 / requests


def overload(run: Run) -> float:
    """An open loop over `width` connections, for `iterations` seconds.

    `peak` is a closed loop that keeps the server busy and its queue short. An open loop at CAPACITY would
    already overload it a little, and so flatter the others.
    """
    if run.contender == "peak":
        pace = ["--connections=8"]
    else:
        pace = [f"--connections={run.width}", f"--rate={CAPACITY * OVERLOADS[run.contender]}"]
    with serving(run, one_worker("bench_burner")) as server:
        summary = load(
            run, server, *pace, f"--duration={run.iterations}s", "--timeout=100ms", "--empty-is-refusal",
            may_fail=("late", "timed_out", "refused", "unsent"),
        )
    return float(summary["ok_per_second"])


def overload_waiting(run: Run) -> float:
    """The same for handlers that wait on a backend, from a cold start. `capacity` keeps that backend busy."""
    with serving(run, one_worker("bench_waiter")) as backend:
        duration = f"--duration={run.iterations}s"
        if run.contender == "capacity":
            return float(load(run, backend, "--connections=40", duration)["ok_per_second"])
        flags = ("--replicas", f"{HOST}:{backend.port}", "--timeouts.request", "500ms")
        with serving(run, Program((*one_worker("bench_waiter").command, *flags))) as server:
            summary = load(
                run, server, f"--connections={run.width}", duration, "--timeout=500ms", "--empty-is-refusal",
                f"--rate={WAITING_CAPACITY * OVERLOADS[run.contender]}",
                may_fail=("late", "timed_out", "refused", "unsent"),
            )
    return float(summary["ok_per_second"])


def workers(run: Run) -> float:
    """A closed loop over `width` connections, for `iterations` seconds."""
    count = "2" if run.contender == OURS else "1"
    with serving(run, Program(("bench_burner", "--workers", count, "--listen", f"{HOST}:0"))) as server:
        summary = load(run, server, f"--connections={run.width}", f"--duration={run.iterations}s")
    return float(summary["ok_per_second"])


def idle_connections(run: Run) -> float:
    """The server's growth with `width` connections that have each made one request, and stay open."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with ExitStack() as connections, serving(run, ECHO_SERVERS[run.contender]) as server:
        # The first one pays for what a server sets up once.
        first = used_connection(connections, server)
        before = footprint_kib(server.pid)
        for _ in range(run.width):
            used_connection(connections, server)
        growth = footprint_kib(server.pid) - before
        _exchange(first)  # A server that had closed the oldest would look frugal.
    return growth / run.width


def used_connection(owner: ExitStack, server: Server) -> socket.socket:
    connection = owner.enter_context(socket.create_connection((HOST, server.port), timeout=5))
    _exchange(connection)
    return connection


def _exchange(connection: socket.socket) -> None:
    frame = struct.pack(">I", BODY_SIZE) + connection.fileno().to_bytes(BODY_SIZE, "big")
    connection.sendall(frame)
    with connection.makefile("rb") as replies:
        if replies.read(len(frame)) != frame:
            raise BenchError("a reply differs from its request")
