"""What an entry of the scenario table consists of."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

OURS = "micro_thread"
GO = "go"
GO_TUNED = "go_tuned"

Samples = dict[str, list[float]]
"""Each contender's figures, one a round."""


class BenchError(Exception):
    """A program could not be built, or did not give its figure."""


@dataclass(frozen=True)
class Target:
    """A bound on one contender's median, which is better when lower unless `at_least` is set."""

    bound: float
    peer: str | None = None
    """The bound is on the ratio to this contender. With none, it is in the scenario's unit."""
    ahead: bool = False
    """The peer must take at least `bound` times as much. Otherwise `subject` may take at most `bound`."""
    subject: str = OURS
    at_least: bool = False
    """`subject` must reach at least `bound`."""
    above: bool = False
    """The bound is on the difference from the peer, not on the ratio."""

    def reached(self, medians: Mapping[str, float]) -> float | None:
        """The figure to hold against the bound, or None if a contender did not run."""
        ours = medians.get(self.subject)
        theirs = 1.0 if self.peer is None else medians.get(self.peer)
        if ours is None or theirs is None:
            return None
        if self.above:
            return ours - theirs
        return theirs / ours if self.ahead else ours / theirs

    def is_met_by(self, reached: float) -> bool:
        return reached >= self.bound if self.ahead or self.at_least else reached <= self.bound


@dataclass(frozen=True)
class Program:
    """One process. If it is a server, it takes a free loopback port."""

    command: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """One contender's turn in a round."""

    programs: Path
    contender: str
    width: int
    iterations: int
    own_cpus: Sequence[int]
    other_cpus: Sequence[int]
    """For whatever the contender talks to."""


@dataclass(frozen=True)
class Scenario:
    """Each contender runs as `bench_NAME CONTENDER WIDTH ITERATIONS [PORT]` and prints one figure.

    The contender `go` runs as `bench_go NAME WIDTH ITERATIONS [PORT]`.
    """

    name: str
    figure: str
    unit: str
    width: int
    iterations: int
    contenders: tuple[str, ...]
    targets: tuple[Target, ...]
    backend: tuple[str, ...] = ()
    """A program and its arguments. It starts afresh for each run, on another core, and prints the PORT."""
    server: Callable[[Run], AbstractContextManager[int]] | None = None
    """In place of `backend`: runs a real server for as long as the block, and gives its PORT."""
    cores: int = 1
    """How many cores a contender is pinned to, and how many threads Go gets."""
    measure: Callable[[Run], float] | None = None
    """Gives the figure in place of `bench_NAME`, for a contender that is measured from outside."""
    program: Callable[[str, str], Program] | None = None
    """Given the scenario's name and a contender, gives what runs in place of `bench_NAME CONTENDER`."""
    baseline: "Scenario | None" = None
    """The contender that has this scenario's name is ours, running that scenario."""
    also_runs: tuple[str, ...] = ()
    """The scenarios that run too when this one is named."""
