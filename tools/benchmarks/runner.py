"""Runs the contenders of a scenario, pinned and interleaved."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from model import GO, OURS, BenchError, Program, Run, Samples, Scenario
from processes import output_of, started


def run_rounds(programs: Path, scenario: Scenario, contenders: Sequence[str], rounds: int) -> Samples:
    """Runs every contender once a round. The order rotates, so that none always comes first."""
    samples: Samples = {contender: [] for contender in contenders}
    for first in range(rounds):
        for place in range(len(contenders)):
            contender = contenders[(first + place) % len(contenders)]
            samples[contender].append(_run_once(programs, scenario, contender))
    return samples


def turn_of(programs: Path, scenario: Scenario, contender: str) -> Run:
    allowed = sorted(os.sched_getaffinity(0))
    own_cpus = allowed[-scenario.cores:]
    other_cpus = allowed[:-scenario.cores][:1] or own_cpus
    return Run(programs, contender, scenario.width, scenario.iterations, own_cpus, other_cpus)


def _run_once(programs: Path, scenario: Scenario, contender: str) -> float:
    if scenario.baseline is not None and contender == scenario.baseline.name:
        return _run_once(programs, scenario.baseline, OURS)
    run = turn_of(programs, scenario, contender)
    if scenario.measure is not None:
        return _figure(contender, str(scenario.measure(run)))

    with self_timed(run, scenario) as program:
        with started(programs, program.command, run.own_cpus, program.environment) as process:
            output = output_of(process, contender)
    if process.returncode != 0:
        raise BenchError(f"{contender} ended with status {process.returncode}")
    return _figure(contender, output)


def _figure(contender: str, output: str) -> float:
    try:
        figure = float(output)
    except ValueError:
        figure = math.nan
    if not 0 < figure < math.inf:
        raise BenchError(f"{contender} gave {output!r} in place of a positive number")
    return figure


@contextmanager
def self_timed(run: Run, scenario: Scenario) -> Iterator[Program]:
    """A contender that prints its own figure. Its backend runs as long as the block."""
    if scenario.program is not None:
        program = scenario.program(scenario.name, run.contender)
    elif run.contender == GO:
        program = Program(("bench_go", scenario.name))
    else:
        program = Program((f"bench_{scenario.name}", run.contender))
    command = (*program.command, str(run.width), str(run.iterations))
    if scenario.server is not None:
        with scenario.server(run) as number:
            yield replace(program, command=(*command, str(number)))
    else:
        with backend_port(run, scenario.backend) as port:
            yield replace(program, command=(*command, *port))


@contextmanager
def backend_port(run: Run, backend: Sequence[str]) -> Iterator[list[str]]:
    """Gives the arguments that lead a contender to the backend: its port, or nothing if there is none."""
    if not backend:
        yield []
        return
    with started(run.programs, backend, run.other_cpus) as process:
        assert process.stdout is not None
        port = process.stdout.readline().strip()
        if not port.isdigit():
            raise BenchError(f"{backend[0]} did not start")
        yield [port]
