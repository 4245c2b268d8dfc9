"""What the stock client's tests share: channels, stubs and checks."""

import queue
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc

from schema import methods, pb

PATIENCE = 30


class Target:
    """A server, as "plaintext=ADDRESS", "tls=ADDRESS" or "mutual=ADDRESS"."""

    def __init__(self, text: str) -> None:
        self.security, self.address = text.split("=")
        self.channels: list[Any] = []

    def connect(self, *options: tuple[str, int]) -> Any:
        """A channel with a connection of its own. It has no retry policy, and does not wait for ready."""
        options += (("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1))
        if self.security == "plaintext":
            channel = grpc.insecure_channel(f"ipv4:{self.address}", options)
        else:
            authority, certificate, key = (Path(path).read_bytes() for path in sys.argv[2:])
            identity = (key, certificate) if self.security == "mutual" else ()
            channel = grpc.secure_channel(f"ipv4:{self.address}",
                                          grpc.ssl_channel_credentials(authority, *identity), options)
        self.channels.append(channel)
        return channel

    def stub(self, *options: tuple[str, int], service: str = "grpc.testing.TestService",
             parses: bool = True) -> Any:
        """Unless it `parses`, its replies are bytes."""
        channel = self.connect(*options)
        return types.SimpleNamespace(**{
            name: getattr(channel, kind)(f"/{service}/{name}", request.SerializeToString,
                                         response.FromString if parses else None)
            for name, (kind, request, response) in methods(service).items()})

    def close(self) -> None:
        for channel in self.channels:
            channel.close()


class Outbox:
    """The requests of a streaming call, which are given one by one. Leaving the `with` half-closes it."""

    def __init__(self) -> None:
        self.requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.send = self.requests.put

    def __enter__(self) -> "Outbox":
        return self

    def __exit__(self, *_: object) -> None:
        self.send(None)

    def __iter__(self) -> "Outbox":
        return self

    def __next__(self) -> Any:
        if (request := self.requests.get()) is None:
            raise StopIteration
        return request


def zeros(size: int) -> dict[str, bytes]:
    return {"body": bytes(size)}


def ask_for(*sizes: int, sending: int = 0) -> Any:
    return pb.StreamingOutputCallRequest(response_parameters=[{"size": size} for size in sizes],
                                         payload=zeros(sending))


def expect(actual: object, wanted: object) -> None:
    if actual != wanted:
        raise AssertionError(f"got {actual!r:.500}, not {wanted!r:.500}")


def expect_zeros(response: Any, size: int) -> None:
    expect(len(response.payload.body), size)
    expect(response.payload.body, bytes(size))


def expect_rest(call: Iterator[Any], *sizes: int) -> None:
    """Exactly these responses, and then OK: the iterator raises any other status."""
    responses = list(call)
    expect(len(responses), len(sizes))
    for response, size in zip(responses, sizes):
        expect_zeros(response, size)


def expect_failure(code: Any, action: Callable[[], object]) -> Any:
    try:
        action()
    except grpc.RpcError as error:
        if error.code() != code:
            raise
        return error
    raise AssertionError(f"it did not fail with {code}")
