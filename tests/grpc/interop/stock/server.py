"""grpcio's servers for grpc.testing.TestService. Prints "NAME ADDRESS" for each listener, and then "ready".

usage: server.py DESCRIPTORS AUTHORITY CERTIFICATE KEY
"""

import gzip
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc

from schema import DETAILS, ECHO_INITIAL, ECHO_TRAILING, KEEP_COMPRESSED, WANT_DETAILS, is_gzip, methods, pb

SERVICE = "grpc.testing.TestService"
CODES = {code.value[0]: code for code in grpc.StatusCode}


def echo_metadata(context: Any) -> None:
    metadata = dict(context.invocation_metadata())
    if ECHO_INITIAL in metadata:
        context.send_initial_metadata([(ECHO_INITIAL, metadata[ECHO_INITIAL])])
    if ECHO_TRAILING in metadata:
        context.set_trailing_metadata([(ECHO_TRAILING, metadata[ECHO_TRAILING])])


def echo_status(request: Any, context: Any) -> None:
    status = request.response_status
    if status.code == 0:
        return
    if WANT_DETAILS in dict(context.invocation_metadata()):
        rich = pb.RichStatus(code=status.code, text=status.message)
        rich.details.add().Pack(status)
        context.set_trailing_metadata([*(context.trailing_metadata() or ()),
                                       (DETAILS, rich.SerializeToString())])
    context.abort(CODES[status.code], status.message)


class Service:
    """Each request comes as its bytes. Unless `sees_flags`, gRPC has decompressed them."""

    def __init__(self, sees_flags: bool) -> None:
        self.sees_flags = sees_flags

    def parse(self, kind: Any, data: bytes, context: Any) -> Any:
        is_compressed = self.sees_flags and is_gzip(data)
        request = kind.FromString(gzip.decompress(data) if is_compressed else data)
        if self.sees_flags and request.expect_compressed.value != is_compressed:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"compressed: {is_compressed}")
        return request

    def EmptyCall(self, data: bytes, context: Any) -> Any:
        if data:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "an empty message has no bytes")
        return pb.Empty()

    def UnaryCall(self, data: bytes, context: Any) -> Any:
        request = self.parse(pb.SimpleRequest, data, context)
        if request.response_compressed.value:
            context.set_compression(grpc.Compression.Gzip)
        echo_metadata(context)
        echo_status(request, context)
        response = pb.SimpleResponse(payload={"body": bytes(request.response_size)})
        if request.fill_username:
            response.username = context.auth_context()["x509_common_name"][0].decode()
        return response

    def StreamingInputCall(self, stream: Iterable[bytes], context: Any) -> Any:
        requests = (self.parse(pb.StreamingInputCallRequest, data, context) for data in stream)
        return pb.StreamingInputCallResponse(
            aggregated_payload_size=sum(len(request.payload.body) for request in requests))

    def StreamingOutputCall(self, data: bytes, context: Any) -> Iterator[Any]:
        context.set_compression(grpc.Compression.Gzip)
        return self.FullDuplexCall([data], context)

    def FullDuplexCall(self, stream: Iterable[bytes], context: Any) -> Iterator[Any]:
        echo_metadata(context)
        for request in map(pb.StreamingOutputCallRequest.FromString, stream):
            echo_status(request, context)
            for wanted in request.response_parameters:
                time.sleep(wanted.interval_us / 1e6)
                if not wanted.compressed.value:
                    context.disable_next_message_compression()
                yield pb.StreamingOutputCallResponse(payload={"body": bytes(wanted.size)})


def serve(listeners: dict[str, Any], options: list[tuple[str, int]]) -> Any:
    service = Service(sees_flags=KEEP_COMPRESSED in options)
    handlers = {}
    for name, (kind, _, response) in methods(SERVICE).items():
        if hasattr(service, name):
            make_handler = getattr(grpc, f"{kind}_rpc_method_handler")
            handlers[name] = make_handler(getattr(service, name), None, response.SerializeToString)
    server = grpc.server(ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(SERVICE, handlers)],
                         options=[("grpc.so_reuseport", 0), *options])
    for name, credentials in listeners.items():
        free = "127.0.0.1:0"
        port = server.add_secure_port(free, credentials) if credentials else server.add_insecure_port(free)
        print(f"{name} 127.0.0.1:{port}")
    server.start()
    return server


def main() -> None:
    authority, certificate, key = (Path(path).read_bytes() for path in sys.argv[2:])
    tls = grpc.ssl_server_credentials([(key, certificate)])
    mutual = grpc.ssl_server_credentials([(key, certificate)], authority, require_client_auth=True)
    servers = [serve({"plaintext": None, "tls": tls, "mutual": mutual}, []),
               serve({"plaintext-flags": None, "tls-flags": tls}, [KEEP_COMPRESSED]),
               serve({"few-pings": None}, [("grpc.http2.min_ping_interval_without_data_ms", 100)])]
    print("ready", flush=True)
    while servers:
        signal.pause()


if __name__ == "__main__":
    main()
