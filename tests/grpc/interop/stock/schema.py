"""The messages and methods of grpc.testing, from the descriptor set that the first argument names.

protoc's Python modules will not do: their package would be `grpc`, and hide the library.
"""

import sys
import types
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

ECHO_INITIAL = "x-grpc-test-echo-initial"
ECHO_TRAILING = "x-grpc-test-echo-trailing-bin"
# Ours: asks for the failure's EchoStatus as a detail of the status.
WANT_DETAILS = "x-want-details"
DETAILS = "grpc-status-details-bin"

# With this option gRPC passes on a compressed message as it came, which is how Python can see the flag.
KEEP_COMPRESSED = ("grpc.per_message_decompression", 0)

_pool = descriptor_pool.DescriptorPool()
_files = descriptor_pb2.FileDescriptorSet.FromString(Path(sys.argv[1]).read_bytes()).file
for _file in _files:
    _pool.Add(_file)
_classes = message_factory.MessageFactory(_pool).GetMessages([file.name for file in _files])

pb = types.SimpleNamespace(**{name.rpartition(".")[2]: kind for name, kind in _classes.items()})


def is_gzip(data: bytes) -> bool:
    """No message starts like this, as protobuf has no wire type 7."""
    return data.startswith(b"\x1f\x8b")


def methods(service: str) -> dict[str, tuple[str, Any, Any]]:
    """By name: the kind as grpcio spells it, such as "unary_stream", and the two message classes."""
    described = descriptor_pb2.ServiceDescriptorProto()
    _pool.FindServiceByName(service).CopyToProto(described)
    side = {False: "unary", True: "stream"}
    return {method.name: (f"{side[method.client_streaming]}_{side[method.server_streaming]}",
                          _classes[method.input_type[1:]], _classes[method.output_type[1:]])
            for method in described.method}
