"""Runs tests with grpcio's client, one step for each line of input, so that Python starts only once.

usage: client.py DESCRIPTORS AUTHORITY CERTIFICATE KEY

"start TARGET NAME" runs a function of cases.py or scenarios.py to its end or its first `yield`.
"resume TARGET WORD" goes on with the one that waits for that target. The answer is a line "=> ok", or a
traceback and "=> failed".
"""

import sys
import traceback

import cases
import scenarios
from calls import Target


def run(name: str, target: Target) -> scenarios.Steps:
    try:
        test = getattr(cases, name, None) or getattr(scenarios, name)
        yield from test(target) or ()
    finally:
        target.close()


def main() -> None:
    waiting: dict[str, scenarios.Steps] = {}
    for line in sys.stdin:
        verb, target, word = line.split()
        try:
            if verb == "start":
                waiting[target] = run(word, Target(target))
                next(waiting[target])
            else:
                waiting[target].send(word)
        except StopIteration:
            del waiting[target]
        except Exception:
            waiting.pop(target, None)
            print(f"{traceback.format_exc()}=> failed", flush=True)
            continue
        print("=> ok", flush=True)


if __name__ == "__main__":
    main()
