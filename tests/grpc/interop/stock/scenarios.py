"""What the stock client does beyond the interop cases. At a `yield` one waits for a word from the test."""

import itertools
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from grpc import StatusCode

from calls import PATIENCE, Outbox, Target, ask_for, expect, expect_failure, expect_rest, expect_zeros, zeros
from schema import DETAILS, ECHO_INITIAL, ECHO_TRAILING, WANT_DETAILS, pb

Steps = Generator[None, str, None]


def _own_address(stub: Any) -> str:
    """As the server sees it, so it changes with the connection."""
    return str(stub.UnaryCall(pb.SimpleRequest(fill_server_id=True), PATIENCE).hostname)


def is_known_by_its_certificate(target: Target) -> None:
    expect(target.stub().UnaryCall(pb.SimpleRequest(fill_username=True), PATIENCE).username, "billing")


def is_refused(target: Target) -> None:
    expect_failure(StatusCode.UNAVAILABLE, lambda: target.stub().EmptyCall(pb.Empty(), PATIENCE))


def status_details_and_trailers(target: Target) -> None:
    status = pb.EchoStatus(code=5, message="no such item")
    call = target.stub().UnaryCall.future(pb.SimpleRequest(response_status=status), PATIENCE,
                                          [(WANT_DETAILS, "yes"), (ECHO_TRAILING, b"\0\xff")])
    trailers = dict(expect_failure(StatusCode.NOT_FOUND, call.result).trailing_metadata())
    expect(trailers[ECHO_TRAILING], b"\0\xff")
    rich = pb.RichStatus.FromString(trailers[DETAILS])
    expect((rich.code, rich.text), (5, "no such item"))
    expect([(detail.type_url, detail.value) for detail in rich.details],
           [("type.googleapis.com/grpc.testing.EchoStatus", status.SerializeToString())])


def sees_the_code_of_a_huge_error(target: Target) -> None:
    stub = target.stub()
    before = _own_address(stub)
    for letter, metadata in itertools.product("x\u263a", ([], [(WANT_DETAILS, "yes")])):
        text = letter * (1_000_000 // len(letter.encode()))
        call = stub.UnaryCall.future(pb.SimpleRequest(response_status={"code": 9, "message": text}), PATIENCE,
                                     metadata)
        expect(expect_failure(StatusCode.FAILED_PRECONDITION, call.result).details()[:100], text[:100])
    expect(_own_address(stub), before)


def cancels_5000_calls(target: Target) -> None:
    stub = target.stub()
    before = _own_address(stub)
    with Outbox() as outbox:
        bystander = stub.FullDuplexCall(outbox, 3 * PATIENCE)
        for _ in range(100):
            calls = [stub.CacheableUnaryCall.future(pb.SimpleRequest(), PATIENCE) for _ in range(50)]
            # Its reply shows that the server has the calls before it.
            expect(_own_address(stub), before)
            for call in calls:
                if not call.cancel():
                    raise call.exception()
            outbox.send(ask_for(9))
            expect_zeros(next(bystander), 9)
    expect_rest(bystander)


def pings_through_a_download(target: Target) -> None:
    stub = target.stub(("grpc.keepalive_time_ms", 1), ("grpc.keepalive_timeout_ms", PATIENCE * 1000),
                       ("grpc.http2.max_pings_without_data", 0))
    before = _own_address(stub)
    sizes = [1 << 20] * 64
    request = ask_for(*sizes)
    for wanted in request.response_parameters:
        wanted.interval_us = 3000  # Time for pings, however fast the machine is.
    expect_rest(stub.StreamingOutputCall(request, PATIENCE), *sizes)
    expect(_own_address(stub), before)


def has_calls_in_flight(target: Target) -> Steps:
    stub = target.stub()
    unary = stub.UnaryCall.future(pb.SimpleRequest(response_size=314159), PATIENCE, [("x-hold", "yes")])
    with Outbox() as outbox:
        duplex = stub.FullDuplexCall(outbox, PATIENCE)
        outbox.send(ask_for(9))
        expect_zeros(next(duplex), 9)
        yield
        outbox.send(ask_for(58979, sending=271828))
    expect_rest(duplex, 58979)
    expect_zeros(unary.result(), 314159)


class _Load:
    """Threads that share a channel. Each call has a tag and a size of its own, which its reply must have."""

    def __init__(self, target: Target) -> None:
        self.stub = target.stub()
        self.serials = itertools.count()
        self.is_over = threading.Event()
        self.servers: set[str] = set()
        self.connections: set[str] = set()
        self.pool = ThreadPoolExecutor(4)
        self.callers = [self.pool.submit(self.repeat, call) for call in [self.unary] * 3 + [self.duplex]]

    def repeat(self, call: Callable[[int, Any], Any]) -> None:
        while not self.is_over.is_set():
            serial = next(self.serials)
            finished = call(serial % 5000, [(ECHO_INITIAL, str(serial))])
            expect(dict(finished.initial_metadata())[ECHO_INITIAL], str(serial))

    def unary(self, size: int, metadata: Any) -> Any:
        request = pb.SimpleRequest(response_size=size, payload=zeros(size), fill_server_id=True)
        response, call = self.stub.UnaryCall.with_call(request, PATIENCE, metadata)
        expect_zeros(response, size)
        self.servers.add(response.server_id)
        self.connections.add(response.hostname)
        return call

    def duplex(self, size: int, metadata: Any) -> Any:
        call = self.stub.FullDuplexCall(iter([ask_for(size), ask_for(1, 2)]), PATIENCE, metadata)
        expect_rest(call, size, 1, 2)
        return call

    def run_until(self, holds: Callable[[], bool]) -> None:
        limit = time.monotonic() + PATIENCE
        while not holds():
            for caller in self.callers:
                if caller.done():
                    caller.result()
            if time.monotonic() > limit:
                raise TimeoutError(f"it has seen servers {self.servers} on connections {self.connections}")
            time.sleep(0.002)

    def __enter__(self) -> "_Load":
        return self

    def __exit__(self, *_: object) -> None:
        self.is_over.set()
        self.pool.shutdown()
        for caller in self.callers:
            caller.result()


def keeps_calling(target: Target) -> Steps:
    """Each word but "end" names a server that must answer before the step is over."""
    with _Load(target) as load:
        while (server := (yield)) != "end":
            load.run_until(lambda: server in load.servers)


def calls_over_ten_connections(target: Target) -> Steps:
    with _Load(target) as load:
        yield
        load.run_until(lambda: len(load.connections) >= 10)
