"""Turns a scenario's samples into a table or into JSON lines."""

import json
import sys
from collections.abc import Mapping
from statistics import median

from model import OURS, Samples, Scenario, Target


def note(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr)


def as_json(scenario: Scenario, samples: Samples) -> str:
    return "\n".join(
        json.dumps({"scenario": scenario.name, "contender": name, "median": value, "unit": scenario.unit})
        for name, value in _medians(samples).items()
    )


def as_table(scenario: Scenario, samples: Samples) -> str:
    """The ratio is to our median, or without us to the first.

    The spread is the range of the rounds, as a share of their median.
    """
    medians = _medians(samples)
    base = medians.get(OURS, next(iter(medians.values())))
    lines = [
        f"{scenario.name}: {scenario.figure}, in {scenario.unit}",
        f"  {'contender':<16}{'median':>10}{'ratio':>9}{'least':>10}{'most':>10}{'spread':>8}",
    ]
    for name, middle in medians.items():
        least, most = min(samples[name]), max(samples[name])
        lines.append(
            f"  {name:<16}{middle:>10.2f}{middle / base:>8.2f}x"
            f"{least:>10.2f}{most:>10.2f}{(most - least) / middle:>8.0%}"
        )
    lines += [f"  target: {_verdict(target, medians, scenario.unit)}" for target in scenario.targets]
    return "\n".join(lines) + "\n"


def _medians(samples: Samples) -> dict[str, float]:
    return {name: median(values) for name, values in samples.items()}


def _verdict(target: Target, medians: Mapping[str, float], unit: str) -> str:
    suffix = f" {unit}" if target.peer is None or target.above else "x"
    bound = f"{target.bound:g}{suffix}"
    goal = f"{bound} ahead of" if target.ahead else f"at {'least' if target.at_least else 'most'} {bound}"
    claim = " ".join(filter(None, (target.subject, goal, "above" if target.above else "", target.peer)))
    reached = target.reached(medians)
    if reached is None:
        return f"{claim}: not measured"
    return f"{claim}: {reached:.2f}{suffix}, {'met' if target.is_met_by(reached) else 'MISSED'}"
