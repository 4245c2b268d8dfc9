"""The scenarios that measure, from outside, a server that speaks HTTP/2 to its clients or to its backend."""

import struct
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace

import serving
from h2load import Exchange
from http_served import HttpWork
from model import OURS, Program, Run
from processes import cpu_seconds
from rpc_programs import BACKEND, peer
from runner import backend_port
from serving import HOST, Server, one_worker


@dataclass(frozen=True)
class ServedWork:
    """`width` clients make `iterations` requests each on average, after a tenth as many to warm up."""

    program: Callable[[Run], AbstractContextManager[Program]]
    load: Callable[[Run, Server], None]

    def cpu_a_request(self, run: Run) -> float:
        with self.program(run) as program, serving.serving(run, program) as server:
            self.load(replace(run, iterations=run.iterations // 10), server)
            before = cpu_seconds(server.pid)
            self.load(run, server)
            return (cpu_seconds(server.pid) - before) * 1e6 / (run.width * run.iterations)


def _one_string(text: bytes) -> bytes:
    """A gRPC message whose field 1 is a short string."""
    return struct.pack(">BIBB", 0, 2 + len(text), 0x0A, len(text)) + text


GET_ROOT = Exchange(
    "/", b"Hello, World!",
    reply_fields=(":status: 200", "content-type: text/plain; charset=utf-8", "content-length: 13"),
)
SAY_HELLO = Exchange(
    "/helloworld.Greeter/SayHello", _one_string(b"Hello world"),
    reply_fields=(":status: 200", "content-type: application/grpc", "grpc-status: 0"),
    headers=("content-type: application/grpc", "te: trailers", "grpc-timeout: 60S"),
    body=_one_string(b"world"),
)


def _http2_server(run: Run) -> AbstractContextManager[Program]:
    if run.contender == "floor":
        return nullcontext(peer("floor", "server"))
    return HttpWork(http2=True).program(run)


def _greeter(run: Run) -> AbstractContextManager[Program]:
    return nullcontext(one_worker("greeter") if run.contender == OURS else peer(run.contender, "server"))


@contextmanager
def _gateway(run: Run) -> Iterator[Program]:
    with backend_port(run, BACKEND) as (port,):
        if run.contender == OURS:
            yield Program((*one_worker("gateway").command, "--backends.greeter.addresses", f"{HOST}:{port}"))
        else:
            yield peer(run.contender, "gateway", port)


def _load_gateway(run: Run, server: Server) -> None:
    body = "".join(f"Hello {name}\n" for name in "Ada Alan Barbara Dennis Edsger Grace Ken Leslie".split())
    serving.load(
        run, server, "--protocol=http", "--path=/hello", f"--body-contains={body}", "--timeout=60s",
        f"--connections={run.width}", f"--requests={run.width * run.iterations}",
    )


WORK = {
    "http2": ServedWork(_http2_server, GET_ROOT.load),
    "grpc_server": ServedWork(_greeter, SAY_HELLO.load),
    "gateway": ServedWork(_gateway, _load_gateway),
}
