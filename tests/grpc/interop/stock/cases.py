"""The cases of gRPC's doc/interop-test-descriptions.md, by their names there, for grpcio's client."""

import gzip
import random
from typing import Any

from grpc import Compression, StatusCode

from calls import PATIENCE, Outbox, Target, ask_for, expect, expect_failure, expect_rest, expect_zeros, zeros
from schema import ECHO_INITIAL, ECHO_TRAILING, KEEP_COMPRESSED, is_gzip, pb

REQUEST_SIZES = (27182, 8, 1828, 45904)
RESPONSE_SIZES = (31415, 9, 2653, 58979)


def _large(**fields: Any) -> Any:
    return pb.SimpleRequest(response_size=314159, payload=zeros(271828), **fields)


def _parse(kind: Any, data: bytes, is_compressed: bool) -> Any:
    expect(is_gzip(data), is_compressed)
    return kind.FromString(gzip.decompress(data) if is_compressed else data)


def empty_unary(target: Target) -> None:
    expect(target.stub(parses=False).EmptyCall(pb.Empty(), PATIENCE), b"")


def large_unary(target: Target) -> None:
    expect_zeros(target.stub().UnaryCall(_large(), PATIENCE), 314159)


def client_compressed_unary(target: Target) -> None:
    call = target.stub().UnaryCall
    compressed = _large(expect_compressed={"value": True})
    expect_failure(StatusCode.INVALID_ARGUMENT, lambda: call(compressed, PATIENCE))
    expect_zeros(call(compressed, PATIENCE, compression=Compression.Gzip), 314159)
    expect_zeros(call(_large(expect_compressed={"value": False}), PATIENCE), 314159)


def server_compressed_unary(target: Target) -> None:
    """One channel shows that the bytes are gzip. The other could not parse them if the flag did not agree."""
    raw, usual = target.stub(KEEP_COMPRESSED, parses=False), target.stub()
    for is_compressed in (True, False):
        request = _large(response_compressed={"value": is_compressed})
        expect_zeros(_parse(pb.SimpleResponse, raw.UnaryCall(request, PATIENCE), is_compressed), 314159)
        expect_zeros(usual.UnaryCall(request, PATIENCE), 314159)


def client_streaming(target: Target) -> None:
    requests = (pb.StreamingInputCallRequest(payload=zeros(size)) for size in REQUEST_SIZES)
    expect(target.stub().StreamingInputCall(requests, PATIENCE).aggregated_payload_size, 74922)


def client_compressed_streaming(target: Target) -> None:
    call = target.stub().StreamingInputCall
    first = pb.StreamingInputCallRequest(expect_compressed={"value": True}, payload=zeros(27182))
    expect_failure(StatusCode.INVALID_ARGUMENT, lambda: call(iter([first]), PATIENCE))
    # Python has no switch for one message, but gRPC sends as it is one that gzip would not shrink. The server
    # checks that it came so.
    second = pb.StreamingInputCallRequest(expect_compressed={"value": False},
                                          payload={"body": random.Random(1).randbytes(45904)})
    response = call(iter([first, second]), PATIENCE, compression=Compression.Gzip)
    expect(response.aggregated_payload_size, 73086)


def server_streaming(target: Target) -> None:
    expect_rest(target.stub().StreamingOutputCall(ask_for(*RESPONSE_SIZES), PATIENCE), *RESPONSE_SIZES)


def server_compressed_streaming(target: Target) -> None:
    request = ask_for(31415, 92653)
    request.response_parameters[0].compressed.value = True
    request.response_parameters[1].compressed.value = False
    first, second = target.stub(KEEP_COMPRESSED, parses=False).StreamingOutputCall(request, PATIENCE)
    expect_zeros(_parse(pb.StreamingOutputCallResponse, first, True), 31415)
    expect_zeros(_parse(pb.StreamingOutputCallResponse, second, False), 92653)
    expect_rest(target.stub().StreamingOutputCall(request, PATIENCE), 31415, 92653)


def ping_pong(target: Target) -> None:
    with Outbox() as outbox:
        call = target.stub().FullDuplexCall(outbox, PATIENCE)
        for sent, wanted in zip(REQUEST_SIZES, RESPONSE_SIZES):
            outbox.send(ask_for(wanted, sending=sent))
            expect_zeros(next(call), wanted)
    expect_rest(call)


def empty_stream(target: Target) -> None:
    expect_rest(target.stub().FullDuplexCall(iter([]), PATIENCE))


def custom_metadata(target: Target) -> None:
    stub = target.stub()
    metadata = [(ECHO_INITIAL, "test_initial_metadata_value"), (ECHO_TRAILING, b"\xab\xab\xab")]
    response, unary = stub.UnaryCall.with_call(_large(), PATIENCE, metadata)
    expect_zeros(response, 314159)
    duplex = stub.FullDuplexCall(iter([ask_for(314159, sending=271828)]), PATIENCE, metadata)
    expect_rest(duplex, 314159)
    for call in (unary, duplex):
        expect(dict(call.initial_metadata()).get(ECHO_INITIAL), "test_initial_metadata_value")
        expect(dict(call.trailing_metadata()).get(ECHO_TRAILING), b"\xab\xab\xab")


def status_code_and_message(target: Target) -> None:
    stub = target.stub()
    status = {"code": 2, "message": "test status message"}
    unary = stub.UnaryCall.future(pb.SimpleRequest(response_status=status), PATIENCE)
    expect(expect_failure(StatusCode.UNKNOWN, unary.result).details(), status["message"])
    duplex = stub.FullDuplexCall(iter([pb.StreamingOutputCallRequest(response_status=status)]), PATIENCE)
    expect(expect_failure(StatusCode.UNKNOWN, lambda: next(duplex)).details(), status["message"])


def special_status_message(target: Target) -> None:
    text = "\t\ntest with whitespace\r\nand Unicode BMP \u263a and non-BMP \U0001f608\t\n"
    request = pb.SimpleRequest(response_status={"code": 2, "message": text})
    call = target.stub().UnaryCall.future(request, PATIENCE)
    expect(expect_failure(StatusCode.UNKNOWN, call.result).details(), text)


def unimplemented_method(target: Target) -> None:
    expect_failure(StatusCode.UNIMPLEMENTED, lambda: target.stub().UnimplementedCall(pb.Empty(), PATIENCE))


def unimplemented_service(target: Target) -> None:
    stub = target.stub(service="grpc.testing.UnimplementedService")
    expect_failure(StatusCode.UNIMPLEMENTED, lambda: stub.UnimplementedCall(pb.Empty(), PATIENCE))


def _connected(target: Target) -> Any:
    """A call that ends at once would otherwise never reach the server."""
    stub = target.stub()
    stub.EmptyCall(pb.Empty(), PATIENCE)
    return stub


def cancel_after_begin(target: Target) -> None:
    stub = _connected(target)
    with Outbox() as outbox:
        call = stub.StreamingInputCall.future(outbox, PATIENCE)
        expect(call.cancel(), True)
        expect(call.code(), StatusCode.CANCELLED)
    stub.EmptyCall(pb.Empty(), PATIENCE)


def cancel_after_first_response(target: Target) -> None:
    stub = target.stub()
    with Outbox() as outbox:
        call = stub.FullDuplexCall(outbox, PATIENCE)
        outbox.send(ask_for(31415, sending=27182))
        expect_zeros(next(call), 31415)
        expect(call.cancel(), True)
        expect_failure(StatusCode.CANCELLED, lambda: next(call))
    stub.EmptyCall(pb.Empty(), PATIENCE)


def timeout_on_sleeping_server(target: Target) -> None:
    stub = _connected(target)
    with Outbox() as outbox:
        outbox.send(ask_for(sending=27182))
        call = stub.FullDuplexCall(outbox, 0.001)
        expect_failure(StatusCode.DEADLINE_EXCEEDED, lambda: next(call))
    stub.EmptyCall(pb.Empty(), PATIENCE)
