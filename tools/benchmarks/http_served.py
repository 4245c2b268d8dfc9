"""The scenarios that measure an HTTP server under wrk or bench_http_load."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import nginx
import wrk
from certificate import make_certificate
from model import GO, OURS, BenchError, Program, Run
from processes import cpu_seconds, output_of, reserved_port, started
from report import note
from serving import Server, one_worker, serving

PEERS = ("h2o", "nginx")
CONTENDERS = (OURS, *PEERS, GO)
LEAST_BUSY = 0.9
WRK_SECONDS = 2


@dataclass(frozen=True)
class HttpWork:
    """`width` connections make `iterations` requests each on average, after a tenth as many to warm up."""

    tls: bool = False
    reconnects: bool = False
    """Each request has a connection of its own."""
    http2: bool = False
    """For `program` alone: http2_served.py has the load."""

    @contextmanager
    def program(self, run: Run) -> Iterator[Program]:
        """The contender's server. The files that it needs last as long as the block."""
        with tempfile.TemporaryDirectory() as folder, reserved_port() as port:
            files = make_certificate(Path(folder)) if self.tls else None
            if run.contender == OURS:
                flags = ("--tls.certificate", files.chain, "--tls.key", files.key) if files else ()
                yield Program((*one_worker("bench_http_server").command, *flags))
            elif run.contender == "nginx":
                yield Program(nginx.command(run.programs, Path(folder), port, files, self.http2))
            else:
                go = ("bench_go", "http2_server" if self.http2 else "http_server")
                command = go if run.contender == GO else ("bench_http_h2o",)
                yield Program((*command, *(files or ())))

    def load(self, run: Run, server: Server) -> tuple[float, float]:
        """Returns the server's CPU microseconds a request, and the share of the time that it was busy."""
        command = [
            "bench_http_load", "https" if self.tls else "http", "close" if self.reconnects else "keep",
            *map(str, (run.width, run.iterations, server.port, server.pid)),
        ]
        with started(run.programs, command, run.other_cpus) as process:
            output = output_of(process, "the load")
        if process.returncode != 0:
            raise BenchError(f"the load ended with status {process.returncode}")
        microseconds, busy = map(float, output.split())
        return microseconds, busy

    def cpu_a_request(self, run: Run) -> float:
        with self.program(run) as program, serving(run, program) as server:
            microseconds, busy = self.load(run, server)
        if busy < LEAST_BUSY:
            note(f"{run.contender} was busy only {busy:.0%} of the time, so its figure may include wake-ups")
        return microseconds

    def cpu_under_wrk(self, run: Run) -> float:
        """wrk reads only a reply's status, so our own load comes first, to check the rest and to warm up."""
        with self.program(run) as program, serving(run, program) as server:
            self.load(replace(run, iterations=run.iterations // 10), server)
            before = cpu_seconds(server.pid)
            replies = wrk.load(run, server, WRK_SECONDS, self.reconnects)
            return (cpu_seconds(server.pid) - before) * 1e6 / replies

    def requests_a_second(self, run: Run) -> float:
        return 1e6 / self.cpu_a_request(run)


WORK = {
    "http1": HttpWork(),
    "http1_connect": HttpWork(reconnects=True),
    "https": HttpWork(tls=True),
    "https_handshake": HttpWork(tls=True, reconnects=True),
}
