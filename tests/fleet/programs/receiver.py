"""An OTLP receiver made of stock gRPC and OpenTelemetry's own messages.

It prints its gRPC and HTTP ports, and then each span, as lines of JSON. Its argument says how many of the
first batches it refuses for now.
"""

import gzip
import itertools
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

batches = itertools.count()
printing = threading.Lock()


def plain(attributes):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in attributes}


def take(request, key):
    if next(batches) < int(sys.argv[1]):
        return False
    for source in request.resource_spans:
        for span in (span for scope in source.scope_spans for span in scope.spans):
            line = json.dumps({
                "resource": plain(source.resource.attributes), "key": key, "name": span.name,
                "trace": span.trace_id.hex(), "id": span.span_id.hex(), "parent": span.parent_span_id.hex(),
                "state": span.trace_state, "kind": span.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_"),
                "start": span.start_time_unix_nano, "end": span.end_time_unix_nano,
                "failed": span.status.code == span.status.STATUS_CODE_ERROR, "why": span.status.message,
                "attributes": plain(span.attributes)})
            with printing:
                print(line, flush=True)
    return True


class OverGrpc(trace_service_pb2_grpc.TraceServiceServicer):
    def Export(self, request, context):
        if not take(request, dict(context.invocation_metadata()).get("api-key")):
            context.abort(grpc.StatusCode.UNAVAILABLE, "not now")
        return trace_service_pb2.ExportTraceServiceResponse()


class OverHttp(BaseHTTPRequestHandler):
    def do_POST(self):
        assert (self.path, self.headers["Content-Type"]) == ("/v1/traces", "application/x-protobuf")
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        request = trace_service_pb2.ExportTraceServiceRequest.FromString(body)
        self.send_response_only(200 if take(request, self.headers["api-key"]) else 503)
        self.end_headers()


over_grpc = grpc.server(ThreadPoolExecutor(2))
trace_service_pb2_grpc.add_TraceServiceServicer_to_server(OverGrpc(), over_grpc)
grpc_port = over_grpc.add_insecure_port("127.0.0.1:0")
over_grpc.start()
over_http = ThreadingHTTPServer(("127.0.0.1", 0), OverHttp)
print(json.dumps({"grpc": grpc_port, "http/protobuf": over_http.server_port}), flush=True)
over_http.serve_forever()
