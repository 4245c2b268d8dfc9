"""The programs of the gRPC scenarios. Each peer is one program, whose first argument is its role."""

from model import GO, GO_TUNED, OURS, Program

CONTENDERS = (OURS, "floor", GO, GO_TUNED, "grpcpp")
BACKEND = ("bench_http2_floor", "server")

_PEERS = {"floor": BACKEND[0], GO: "bench_go_grpc", GO_TUNED: "bench_go_grpc", "grpcpp": "bench_grpcpp"}


def peer(contender: str, *arguments: str) -> Program:
    return Program((_PEERS[contender], *arguments), {"GOGC": "400" if contender == GO_TUNED else "100"})


def client(scenario: str, contender: str) -> Program:
    return Program(("bench_grpc_client", scenario)) if contender == OURS else peer(contender, scenario)
