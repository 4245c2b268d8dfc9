"""Runs the contenders of a scenario, pinned and interleaved."""

import math
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from model import GO, BenchError, Samples, Scenario

RUN_TIMEOUT_SECONDS = 300


def run_rounds(programs: Path, scenario: Scenario, contenders: Sequence[str], rounds: int) -> Samples:
    """Runs every contender once a round. The order rotates, so that none always comes first."""
    samples: Samples = {contender: [] for contender in contenders}
    for first in range(rounds):
        for place in range(len(contenders)):
            contender = contenders[(first + place) % len(contenders)]
            samples[contender].append(_run_once(programs, scenario, contender))
    return samples


def _run_once(programs: Path, scenario: Scenario, contender: str) -> float:
    allowed = sorted(os.sched_getaffinity(0))
    own_cpus, other_cpus = allowed[-scenario.cores:], allowed[:-scenario.cores]
    program, choice = (GO, scenario.name) if contender == GO else (scenario.name, contender)
    command = [f"bench_{program}", choice, str(scenario.width), str(scenario.iterations)]

    with _backend(programs, scenario, other_cpus[:1] or own_cpus) as port:
        with _started(programs, command + port, own_cpus) as process:
            try:
                output, _ = process.communicate(timeout=RUN_TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                raise BenchError(f"{contender} did not end within {RUN_TIMEOUT_SECONDS} s") from None
    if process.returncode != 0:
        raise BenchError(f"{contender} ended with status {process.returncode}")
    return _figure(contender, output)


def _figure(contender: str, output: str) -> float:
    try:
        figure = float(output)
    except ValueError:
        figure = math.nan
    if not 0 < figure < math.inf:
        raise BenchError(f"{contender} printed {output!r} in place of a positive number")
    return figure


@contextmanager
def _backend(programs: Path, scenario: Scenario, cpus: Sequence[int]) -> Iterator[list[str]]:
    """Gives the arguments that lead a contender to the scenario's backend: its port, or nothing."""
    if not scenario.backend:
        yield []
        return
    with _started(programs, scenario.backend, cpus) as process:
        assert process.stdout is not None
        port = process.stdout.readline().strip()
        if not port.isdigit():
            raise BenchError(f"{scenario.backend[0]} did not start")
        yield [port]


@contextmanager
def _started(programs: Path, command: Sequence[str], cpus: Sequence[int]) -> Iterator[subprocess.Popen[str]]:
    """A pinned process that does not outlive the block."""
    with subprocess.Popen(
        [str(programs / command[0]), *command[1:]],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, "GOMAXPROCS": str(len(cpus))},
        preexec_fn=lambda: os.sched_setaffinity(0, cpus),
    ) as process:
        try:
            yield process
        finally:
            process.kill()
