"""Runs clients, middle tiers and backends under faults, and checks every reply. tools/soak starts it in
network and process namespaces of its own, so its ports are free, and nothing outlives it."""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from random import Random
from statistics import median
from typing import Any

import faults
from goodput import Goodput
from nodes import PATIENCE_SECONDS, Client, Footprint, Server, SoakError, Victim, make_certificate
from stores import start_stores

SLACK_SECONDS = 0.5
"""How long after its deadline a call may return. All the processes share the machine's cores."""
WARM_UP_CALLS = 500_000
MODES = ("threads", "processes")


class Soak:
    def __init__(self, programs: Path, folder: Path, seed: int) -> None:
        self.programs = programs
        self.folder = folder
        self.random = Random(seed)
        make_certificate(folder)
        stores = start_stores(programs, folder)
        self.backends = [Server(programs, folder, 9000 + n, mode, []) for n, mode in enumerate(MODES)]
        flags = [f"--seed={seed}", *(word for one in self.backends for word in ("--next", one.address))]
        self.middles = [Server(programs, folder, 9010 + n, mode, flags) for n, mode in enumerate(MODES)]
        self.servers = self.backends + self.middles
        self.victims: list[Victim] = [*self.servers, *stores]
        self.inflicted: Counter[str] = Counter()

    def start_client(self) -> Client:
        return Client(self.programs, self.random.getrandbits(63), self.middles, self.folder)

    def inflict(self, victims: Sequence[Victim], may_replace: bool) -> str:
        """One fault on each victim at once. Returns what they were."""
        deeds = []
        with ExitStack() as undo:
            for victim in victims:
                name, fault = faults.choose(victim, self.random, may_replace)
                self.inflicted[name] += 1
                deeds.append(f"{victim.name}: {name}")
                with (self.folder / "faults.log").open("a") as log:
                    print(f"{time.time():.3f} {deeds[-1]}", file=log)
                undo.enter_context(fault)
            time.sleep(self.random.uniform(0.05, 0.8))
        return " and ".join(deeds)

    def abuse(self, seconds: float, calls: int) -> dict[str, Any]:
        """Servers are replaced only in the first half, as that would hide what they leak."""
        client = self.start_client()
        goodput = Goodput(client)
        goodput.await_recovery("the start")
        start = time.monotonic()
        while True:
            done = client.totals()["calls"] / calls if calls else (time.monotonic() - start) / seconds
            if done >= 1 or time.monotonic() - start > seconds:
                break
            victims = self.random.sample(self.victims, self.random.choice((1, 1, 2)))
            deeds = self.inflict(victims, done < 0.5)
            for server in self.servers:
                server.check()
            goodput.await_recovery(deeds)
        longest, after = max(goodput.waits)
        usual = median(wait for wait, _ in goodput.waits)
        print(f"Goodput was back {usual:.1f} s after a fault, and at worst {longest:.1f} s after {after}.")
        return client.finish()

    def settle(self) -> list[Footprint]:
        """Waits until a spell of calls has no failure, lets pools and caches expire, and measures."""
        end = time.monotonic() + PATIENCE_SECONDS
        while True:
            client = self.start_client()
            time.sleep(1)
            totals = client.finish()
            if totals["answered"] and not totals["failed"]:
                break
            if time.monotonic() > end:
                raise SoakError(f"calls keep failing with no fault: {totals}")
        time.sleep(3)
        return [server.footprint() for server in self.servers]

    def warm_up(self) -> None:
        """Some pools start with their first call, so the baseline must follow even the rarest kind."""
        client = self.start_client()
        end = time.monotonic() + PATIENCE_SECONDS
        while client.totals()["calls"] < WARM_UP_CALLS and time.monotonic() < end:
            time.sleep(0.1)
        client.finish()

    def run(self, seconds: float, calls: int) -> None:
        self.warm_up()
        baselines = self.settle()
        totals = self.abuse(seconds, calls)
        print(f"{totals['calls']:,} calls. Of the client's own, {totals['answered']:,} were answered and "
              f"{totals['failed']:,} failed; the latest was {totals['overdue'] * 1000:.0f} ms overdue.")
        print("Faults:", ", ".join(f"{count} {name}" for name, count in sorted(self.inflicted.items())))
        findings = [f"the client has {totals[left]} {left}"
                    for left in ("descriptors_left", "micro_threads_left") if totals[left]]
        if totals["calls"] < calls:
            findings.append("the time ran out before the calls were made")
        if totals["overdue"] > SLACK_SECONDS:
            findings.append(f"a call was more than {SLACK_SECONDS} s overdue")
        for server, before, after in zip(self.servers, baselines, self.settle()):
            end = time.monotonic() + PATIENCE_SECONDS
            while not after.is_back_at(before) and time.monotonic() < end:
                time.sleep(1)
                after = server.footprint()
            server.check()
            print(f"The {server.name}: {before.mebibytes} to {after.mebibytes} MiB, "
                  f"{before.descriptors} to {after.descriptors} descriptors, "
                  f"{before.micro_threads} to {after.micro_threads} micro-threads")
            if not after.is_back_at(before):
                findings.append(f"the {server.name} is not back at its baseline")
        if findings:
            raise SoakError("; ".join(findings))


def positive(text: str) -> int:
    if int(text) <= 0:
        raise ValueError(text)
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="tools/soak", description="Checks every reply under faults.")
    parser.add_argument("programs", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--seed", type=positive, default=1, help="decides the faults and the requests")
    parser.add_argument("--seconds", type=positive, help="how long: 60, or with --calls at most 3600")
    parser.add_argument("--calls", type=positive, default=0, help="go on until so many calls are made")
    options = parser.parse_args()
    if os.getpid() != 1:
        parser.error("it filters packets, so it runs only in the namespaces that tools/soak makes")
    folder = Path(tempfile.mkdtemp(prefix="mt-soak-"))
    try:
        seconds = options.seconds or (3600 if options.calls else 60)
        Soak(options.programs, folder, options.seed).run(seconds, options.calls)
    except SoakError as error:
        print(f"FAILED with --seed {options.seed}: {error}. The logs are in {folder}.", file=sys.stderr)
        return 1
    shutil.rmtree(folder)
    print("No wrong reply, no hang and no leak.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
