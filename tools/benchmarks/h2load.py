"""Aims h2load at a server from the other CPU, and then checks one reply with nghttp."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from model import BenchError, Run
from processes import output_of, packaged_program, started
from serving import HOST, Server

STREAMS_A_CONNECTION = 16


@dataclass(frozen=True)
class Exchange:
    """A request, which is a POST if it has a body, and the reply that it must get."""

    path: str
    reply_body: bytes
    reply_fields: tuple[str, ...]
    """How some of the reply's headers or trailers start."""
    headers: tuple[str, ...] = ()
    body: bytes = b""

    def _check(self, run: Run, server: Server) -> None:
        """h2load looks at a reply's status alone, and a failed gRPC call has status 200 too."""
        with self._arguments(server) as arguments:
            command = [packaged_program(run.programs, "nghttp"), "--timeout=30", "--no-dep", *arguments]
            body, frames = (
                subprocess.run([*command, *flags], capture_output=True).stdout
                for flags in ((), ("--verbose", "--null-out"))
            )
        fields = re.findall(r"recv \(stream_id=\d+\) (.*)", frames.decode(errors="replace"))
        has_fields = all(any(field.startswith(start) for field in fields) for start in self.reply_fields)
        if body != self.reply_body or not has_fields:
            raise BenchError(f"the reply is wrong: {body!r} with {fields}")

    def load(self, run: Run, server: Server) -> None:
        """`width` streams make `iterations` requests each. The replies must add up to the right size."""
        requests = run.width * run.iterations
        with self._arguments(server) as arguments:
            command = [
                packaged_program(run.programs, "h2load"), f"-n{requests}",
                f"-c{run.width // STREAMS_A_CONNECTION}", f"-m{STREAMS_A_CONNECTION}", *arguments,
            ]
            with started(run.programs, command, run.other_cpus) as process:
                output = output_of(process, "h2load")
        signs = (f" {requests} succeeded", f" {requests} 2xx", f"({requests * len(self.reply_body)}) data")
        if process.returncode != 0 or not all(sign in output for sign in signs):
            raise BenchError(f"requests failed:\n{output}")
        self._check(run, server)

    @contextmanager
    def _arguments(self, server: Server) -> Iterator[list[str]]:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(self.body)
            yield [
                *(f"--header={header}" for header in self.headers),
                *([f"--data={file.name}"] if self.body else []),
                f"http://{HOST}:{server.port}{self.path}",
            ]
