"""Runs the benchmarks and holds their medians against the targets.

The exit status is 1 if a scenario could not run. A missed target does not change it.
"""

import argparse
import os
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

import counts
from go_build import build_go, build_go_grpc
from model import GO, GO_TUNED, OURS, BenchError, Scenario
from report import as_json, as_table, note
from runner import run_rounds
from scenarios import SCENARIOS

BY_NAME = {scenario.name: scenario for scenario in SCENARIOS}


def parse_arguments() -> argparse.Namespace:
    known = ", ".join(BY_NAME)
    parser = argparse.ArgumentParser(prog="tools/bench", description=__doc__)
    parser.add_argument("scenarios", nargs="*", metavar="SCENARIO", help=f"any of {known}; all by default")
    parser.add_argument("--json", action="store_true", help="print one object a line in place of tables")
    parser.add_argument("--rounds", type=int, default=7, metavar="N", help="runs of each contender (7)")
    parser.add_argument("--only", type=lambda text: text.split(","), metavar="NAME,...",
                        help="run only these contenders")
    parser.add_argument("--counts", action="store_true", help="count each operation's work in place of time")
    parser.add_argument("--profile", action="store_true",
                        help="count only instructions, and keep callgrind's profile; ours by default")
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_intermixed_args()
    for name in arguments.scenarios:
        if name not in BY_NAME:
            parser.error(f"unknown scenario {name!r}; choose from {known}")
        if (arguments.counts or arguments.profile) and name not in counts.GROWTHS:
            parser.error(f"--counts and --profile take {', '.join(counts.GROWTHS)}; not {name}")
    if arguments.profile and (arguments.counts or arguments.json):
        parser.error("--profile goes with neither --counts nor --json")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def chosen_contenders(scenario: Scenario, arguments: argparse.Namespace) -> list[str]:
    """Those that were asked for, and can be measured in this way."""
    able = scenario.contenders
    if arguments.counts or arguments.profile:
        able = (OURS, *counts.GROWTHS[scenario.name].peers)
    wanted = arguments.only or ((OURS,) if arguments.profile else able)
    return [name for name in able if name in wanted]


@cache
def builds(builder: Callable[[Path], None], build: Path) -> bool:
    try:
        builder(build)
    except BenchError as error:
        note(f"skipping the Go contenders: {error}")
        return False
    return True


def is_built(contender: str, scenario: Scenario, build: Path) -> bool:
    """Builds a contender that CMake does not."""
    uses_grpc = GO_TUNED in scenario.contenders
    return contender not in (GO, GO_TUNED) or builds(build_go_grpc if uses_grpc else build_go, build)


def main() -> int:
    arguments = parse_arguments()
    build: Path = arguments.build.resolve()
    available = [*(counts.GROWTHS.keys() if arguments.counts or arguments.profile else BY_NAME)]
    names: list[str] = arguments.scenarios or available
    names = [each for name in names for each in (name, *BY_NAME[name].also_runs)]
    scenarios = [BY_NAME[name] for name in dict.fromkeys(names) if name in available]
    chosen = {scenario.name: chosen_contenders(scenario, arguments) for scenario in scenarios}
    for name in arguments.only or ():
        if not any(name in contenders for contenders in chosen.values()):
            note(f"--only: none of these scenarios can measure {name!r} in this way")
            return 2
    for scenario in scenarios:
        chosen[scenario.name] = [name for name in chosen[scenario.name] if is_built(name, scenario, build)]
    scenarios = [scenario for scenario in scenarios if chosen[scenario.name]]
    if len(os.sched_getaffinity(0)) < 2:
        note("only one CPU is allowed, so a backend shares it with its caller")

    def result_of(scenario: Scenario) -> str:
        contenders = chosen[scenario.name]
        if arguments.profile:
            return "\n".join(counts.profile(build / "bin", scenario, name) for name in contenders)
        if arguments.counts:
            counted = counts.count(build / "bin", scenario, contenders)
            return (counts.as_json if arguments.json else counts.as_table)(scenario, counted)
        samples = run_rounds(build / "bin", scenario, contenders, arguments.rounds)
        return (as_json if arguments.json else as_table)(scenario, samples)

    status = 0 if scenarios else 1
    for scenario in scenarios:
        try:
            print(result_of(scenario), flush=True)
        except (BenchError, OSError) as error:
            note(f"{scenario.name} failed: {error}")
            status = 1
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
