"""Runs a contender against a real Redis."""

import os
import shutil
import socket
import time

from model import BenchError, Run
from processes import listening_port, output_of, started


def hooks(run: Run) -> float:
    unpacked = run.programs.parents[1] / "servers/usr/bin"
    program = shutil.which("redis-server", path=f"{unpacked}:{os.environ.get('PATH', os.defpath)}")
    if program is None:
        raise BenchError("redis-server was not found")
    with socket.socket() as reservation:  # To Redis, port 0 means no TCP.
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        port = str(reservation.getsockname()[1])
        server = [program, "--bind", "127.0.0.1", "--port", port, "--save", ""]
        with started(run.programs, server, run.other_cpus) as redis:
            while redis.poll() is None and listening_port(redis.pid) is None:
                time.sleep(0.01)
            command = ["bench_hooks", run.contender, str(run.width), str(run.iterations), port]
            with started(run.programs, command, run.own_cpus) as clients:
                output = output_of(clients, run.contender)
    if clients.returncode != 0:
        raise BenchError(f"{run.contender} ended with status {clients.returncode}")
    return float(output)
