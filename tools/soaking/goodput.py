"""Checks that the client's goodput comes back after each fault."""

import time
from collections import deque
from statistics import median

from nodes import Client, SoakError

SPELL_SECONDS = 0.5
"""Longer than a call's deadline, so that a call which hangs shows as a failure."""
LEAST_SHARE = 0.6
LIMIT_SECONDS = 15


class Goodput:
    """It has recovered after a spell with no failed call, and LEAST_SHARE of the usual rate of answers."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._healthy_rates: list[float] = []
        self.waits: list[tuple[float, str]] = []
        """How long each recovery took to begin, and after what."""

    def await_recovery(self, after: str) -> None:
        start = time.monotonic()
        readings = deque([self._client.totals()])
        failed, rate = 0, 0.0
        while time.monotonic() - start < LIMIT_SECONDS:
            time.sleep(0.1)
            last = self._client.totals()
            readings.append(last)
            while last["seconds"] - readings[1]["seconds"] >= SPELL_SECONDS:
                readings.popleft()
            seconds = last["seconds"] - readings[0]["seconds"]
            if seconds < SPELL_SECONDS:
                continue
            failed = last["failed"] - readings[0]["failed"]
            rate = (last["answered"] - readings[0]["answered"]) / seconds
            if failed == 0 and rate > LEAST_SHARE * self._usual_rate():
                self._healthy_rates.append(rate)
                self.waits.append((max(time.monotonic() - start - seconds, 0), after))
                return
        raise SoakError(
            f"goodput is not back {LIMIT_SECONDS} s after {after}: {failed} calls of the last spell failed, "
            f"and {rate:.0f} a second were answered, against {self._usual_rate():.0f}"
        )

    def _usual_rate(self) -> float:
        return median(self._healthy_rates or [0])
