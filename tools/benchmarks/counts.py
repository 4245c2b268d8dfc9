"""Counts an operation's instructions, system calls and allocations, and the growth at ten times the size.

Each figure is the difference between two runs of different lengths, so starting and ending drop out.
"""

import json
import os
import re
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import http2_served
import http_served
from model import OURS, BenchError, Run, Scenario
from processes import listening_port, output_of, started
from runner import self_timed, turn_of
from served import echo_flags
from serving import START_TIMEOUT_SECONDS, Server, await_port, load, one_worker

MOST_GROWTH = 1.3
PATIENCE = ("--timeouts.queue", "60s", "--timeouts.request", "120s")
"""Under callgrind, thousands of requests queue for so long that our server would shed them."""

Load = Callable[[Run, Server], object]


@dataclass(frozen=True)
class Counter:
    """What `env` is given before the program, so that a count is printed at its end."""

    prefix: tuple[str, ...]
    pattern: str
    """Its matches in the output are added up."""


INSTRUCTIONS = Counter(
    ("valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"), r"Collected : (\d+)"
)
SYSTEM_CALLS = Counter(("perf", "stat", "-x", ",", "-e", "raw_syscalls:sys_enter"), r"(\d+),,raw_syscalls")
ALLOCATIONS = Counter(("LD_PRELOAD=libmemusage.so",), r"(?:m|re|c)alloc\|\S* +(\d+)")


@dataclass(frozen=True)
class Growth:
    """The smaller of a scenario's two widths, and about how many iterations a run at that width has."""

    width: int
    iterations: int
    warms_up: bool = True
    """The program runs a tenth more than it is told to."""
    widens: bool = True
    """False if the scenario has only one width."""
    peers: tuple[str, ...] = ()
    """The contenders whose instructions are counted too, at this width."""


GROWTHS = {
    "switch": Growth(1000, 500, warms_up=False),
    "fanout": Growth(1000, 200),
    "sleep": Growth(1000, 100, warms_up=False),
    "tcp_call": Growth(48, 1000),
    "udp_call": Growth(48, 1000),
    "service_ring": Growth(1000, 100),
    "mailbox": Growth(1, 500_000, widens=False),
    "thread_call": Growth(1, 10_000, widens=False),
    "multiplex": Growth(16, 2000),
    "echo": Growth(256, 200, warms_up=False),
    "http1": Growth(256, 50, peers=http_served.PEERS),
    "http1_connect": Growth(64, 50, widens=False, peers=http_served.PEERS),
    "https": Growth(32, 200, peers=http_served.PEERS),
    "https_handshake": Growth(8, 10, widens=False, peers=http_served.PEERS),
    "http_call": Growth(48, 200),
    "redis_call": Growth(256, 200),
    "postgres_call": Growth(4, 2000),
    "http2": Growth(256, 50, warms_up=False, peers=("floor", "h2o")),
    "grpc_server": Growth(256, 50, warms_up=False, peers=("floor",)),
    "grpc_call": Growth(256, 50, peers=("floor",)),
    "grpc_stream": Growth(1, 50_000, peers=("floor",)),
    "grpc_stream_large": Growth(1, 20, widens=False, peers=("floor",)),
    "gateway": Growth(32, 50, warms_up=False, peers=("floor",)),
}

Counts = Mapping[str, Mapping[str, float]]
"""Each contender's figures, by name."""


def count(programs: Path, scenario: Scenario, contenders: Sequence[str]) -> Counts:
    """Instructions are counted at both widths of GROWTHS, and the rest as the scenario is timed."""
    growth = GROWTHS[scenario.name]
    timed = turn_of(programs, scenario, OURS)
    small = replace(timed, width=growth.width, iterations=growth.iterations)
    large = replace(timed, width=10 * growth.width, iterations=growth.iterations // 10)
    runs = {"instructions": small, "instructions_10x": large} if growth.widens else {"instructions": small}
    ours = {
        **{name: _per_operation(INSTRUCTIONS, scenario, run) for name, run in runs.items()},
        "system_calls": _per_operation(SYSTEM_CALLS, scenario, timed),
        "allocations": _per_operation(ALLOCATIONS, scenario, timed),
    }
    theirs = {
        peer: {"instructions": _per_operation(INSTRUCTIONS, scenario, replace(small, contender=peer))}
        for peer in growth.peers if peer in contenders
    }
    return {OURS: ours, **theirs}


def profile(programs: Path, scenario: Scenario, contender: str) -> str:
    """Counts the instructions at the smaller width, and keeps callgrind's file of the longer run."""
    growth = GROWTHS[scenario.name]
    run = replace(turn_of(programs, scenario, contender), width=growth.width, iterations=growth.iterations)
    file = programs.parent / f"callgrind.{scenario.name}.{contender}"
    counter = replace(INSTRUCTIONS, prefix=(*INSTRUCTIONS.prefix, f"--callgrind-out-file={file}"))
    instructions = _per_operation(counter, scenario, run)
    operations = run.width * (2 * run.iterations + (run.iterations // 5 if growth.warms_up else 0))
    return (
        f"{scenario.name}: {instructions:.0f} instructions of {contender} for each operation\n"
        f"  {file} has the start, the end and about {operations} operations"
    )


def as_json(scenario: Scenario, counted: Counts) -> str:
    return "\n".join(
        json.dumps({"scenario": scenario.name, "contender": name, **counts})
        for name, counts in counted.items()
    )


def as_table(scenario: Scenario, counted: Counts) -> str:
    growth = GROWTHS[scenario.name]
    width, counts = growth.width, counted[OURS]
    peers = "".join(
        f"  {counted[peer]['instructions']:8.0f} instructions of {peer} at width {width}\n"
        for peer in counted if peer != OURS
    )
    wider = verdict = ""
    if "instructions_10x" in counts:
        ratio = counts["instructions_10x"] / counts["instructions"]
        wider = f"  {counts['instructions_10x']:8.0f} instructions at width {10 * width}\n"
        outcome = "met" if ratio <= MOST_GROWTH else "MISSED"
        verdict = f"  target: at most {MOST_GROWTH}x: {ratio:.2f}x, {outcome}\n"
    return (
        f"{scenario.name}: work for each operation\n"
        f"  {counts['instructions']:8.0f} instructions at width {width}\n"
        f"{wider}{peers}"
        f"  {counts['system_calls']:8.3f} system calls at width {scenario.width}\n"
        f"  {counts['allocations']:8.3f} allocations at width {scenario.width}\n"
        f"{verdict}"
    )


def _per_operation(counter: Counter, scenario: Scenario, run: Run) -> float:
    short, long = run.iterations // 5, 2 * run.iterations
    more = long - short + (long // 10 - short // 10 if GROWTHS[scenario.name].warms_up else 0)
    first, second = (_total(counter, scenario, replace(run, iterations=each)) for each in (short, long))
    return max(0, second - first) / (run.width * more)


def _total(counter: Counter, scenario: Scenario, run: Run) -> int:
    with tempfile.TemporaryDirectory() as folder, _counted(scenario, run) as (words, apply_load):
        # A server of ours may be a child of the counter, so it is found by its pid file.
        pid_file = Path(folder, "pid") if apply_load and run.contender == OURS else None
        program, *arguments = [*words, "--pid-file", str(pid_file)] if pid_file else words
        command = ["/usr/bin/env", *counter.prefix, str(run.programs / program), *arguments]
        with Path(folder, "log").open("a+") as log:
            with started(run.programs, command, run.own_cpus, log=log) as process:
                if apply_load:
                    server = _server_of(pid_file) if pid_file else Server(process.pid, await_port(process))
                    try:
                        apply_load(run, server)
                    finally:
                        os.kill(server.pid, signal.SIGTERM)
                output_of(process, program)
            log.seek(0)
            output = log.read()
    figures = re.findall(counter.pattern, output)
    if process.returncode != 0 or not figures:
        raise BenchError(f"{' '.join(command[1:])} gave no count:\n{output[-2000:]}")
    return sum(map(int, figures))


@contextmanager
def _counted(scenario: Scenario, run: Run) -> Iterator[tuple[Sequence[str], Load | None]]:
    """The command whose work is counted and, if that is a server, its load."""
    patience = PATIENCE if run.contender == OURS else ()
    if scenario.name == "echo":
        yield (*one_worker("echo_server").command, *patience), _load_echo
    elif work := http_served.WORK.get(scenario.name):
        with work.program(run) as program:
            yield (*program.command, *patience), work.load
    elif multiplexed := http2_served.WORK.get(scenario.name):
        with multiplexed.program(run) as program:
            yield (*program.command, *patience), multiplexed.load
    else:
        with self_timed(run, scenario) as program:
            yield program.command, None


def _load_echo(run: Run, server: Server) -> None:
    load(run, server, *echo_flags(run), f"--requests={run.width * run.iterations}")


def _server_of(pid_file: Path) -> Server:
    end = time.monotonic() + START_TIMEOUT_SECONDS
    while not pid_file.exists():
        if time.monotonic() > end:
            raise BenchError("the server did not start")
        time.sleep(0.01)
    pid = int(pid_file.read_text())
    return Server(pid, listening_port(pid) or 0)
