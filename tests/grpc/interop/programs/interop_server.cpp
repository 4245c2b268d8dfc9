// Our server for grpc.testing.TestService, as gRPC's doc/interop-test-descriptions.md describes it, with a
// few HTTP routes. It has three listeners, so that the tests can give two of them TLS.

#include <sync_frame/sync_frame.h>
#include <unistd.h>

#include <atomic>

#include "grpc/testing/test.mt.h"

namespace {

using namespace std::chrono_literals;
namespace pb = grpc::testing;
using mt::grpc::Code;
using mt::grpc::this_call;

/// The master's, so it tells the binaries of an upgrade apart.
const pid_t server_id = ::getpid();

// Of CacheableUnaryCall's handlers.
std::atomic<int> started;
std::atomic<int> running;
std::atomic<int> most_running;

void echo_metadata() {
  mt::grpc::ServerCall& call = this_call();
  if (const auto value = call.metadata().get("x-grpc-test-echo-initial"))
    call.add_header("x-grpc-test-echo-initial", *value);
  if (const auto value = call.metadata().get("x-grpc-test-echo-trailing-bin"))
    call.add_trailer("x-grpc-test-echo-trailing-bin", *value);
}

mt::Result<void> echo_status(const pb::EchoStatus& status) {
  if (status.code() == 0) return {};
  if (this_call().metadata().get("x-want-details")) this_call().add_detail(status);
  return mt::grpc::error(static_cast<Code>(status.code()), status.message());
}

mt::Result<void> check_compression(const pb::BoolValue& expected) {
  if (expected.value() == this_call().was_compressed()) return {};
  return mt::grpc::error(Code::invalid_argument, fmt::format("compressed: {}", !expected.value()));
}

mt::Result<void> respond(const pb::StreamingOutputCallRequest& request,
                         mt::grpc::Writer<pb::StreamingOutputCallResponse>& out) {
  if (auto status = echo_status(request.response_status()); !status) return status;
  for (const pb::ResponseParameters& wanted : request.response_parameters()) {
    if (auto slept = mt::sleep(std::chrono::microseconds(wanted.interval_us())); !slept) return slept;
    this_call().set_compression(wanted.compressed().value());
    pb::StreamingOutputCallResponse response;
    response.mutable_payload()->mutable_body()->resize(static_cast<std::size_t>(wanted.size()));
    if (auto written = out.write(response); !written) return written;
  }
  return {};
}

// NOLINTBEGIN(readability-identifier-naming): the .proto file names the methods.
struct Interop : pb::TestService {
  mt::Result<pb::Empty> EmptyCall(const pb::Empty& /*request*/) const override { return pb::Empty(); }

  mt::Result<pb::SimpleResponse> UnaryCall(const pb::SimpleRequest& request) const override {
    mt::grpc::ServerCall& call = this_call();
    echo_metadata();
    if (auto checked = check_compression(request.expect_compressed()); !checked) return checked.error();
    if (auto status = echo_status(request.response_status()); !status) return status.error();
    if (call.metadata().get("x-hold")) {  // Until a while into the drain.
      mt::log::info("holding");
      mt::this_worker::wait_for_stop().value();
      mt::sleep(100ms).value();
    }
    call.set_compression(request.response_compressed().value());
    pb::SimpleResponse response;
    response.mutable_payload()->mutable_body()->resize(static_cast<std::size_t>(request.response_size()));
    if (request.fill_username() && call.tls()) response.set_username(call.tls()->common_name);
    if (request.fill_server_id()) {
      response.set_server_id(std::to_string(server_id));
      response.set_hostname(call.peer().to_string());  // The client's, to tell its connections apart.
    }
    return response;
  }

  /// No interop case here needs it, so it stands for a handler that is slow to notice a cancel.
  mt::Result<pb::SimpleResponse> CacheableUnaryCall(const pb::SimpleRequest& /*request*/) const override {
    ++started;
    const int now = ++running;
    for (int most = most_running; most < now && !most_running.compare_exchange_weak(most, now);) {
    }
    const mt::Result<void> waited = mt::sleep_until(mt::Deadline::never());
    const mt::Shield shield;
    mt::sleep(20ms).value();
    --running;
    return waited.error();
  }

  mt::Result<pb::StreamingInputCallResponse> StreamingInputCall(
      mt::grpc::Reader<pb::StreamingInputCallRequest>& in) const override {
    std::size_t total = 0;
    while (const auto request = in.read()) {
      if (auto checked = check_compression(request->expect_compressed()); !checked) return checked.error();
      total += request->payload().body().size();
    }
    pb::StreamingInputCallResponse response;
    response.set_aggregated_payload_size(static_cast<int>(total));
    return response;
  }

  mt::Result<void> StreamingOutputCall(
      const pb::StreamingOutputCallRequest& request,
      mt::grpc::Writer<pb::StreamingOutputCallResponse>& out) const override {
    return respond(request, out);
  }

  mt::Result<void> FullDuplexCall(mt::grpc::Reader<pb::StreamingOutputCallRequest>& in,
                                  mt::grpc::Writer<pb::StreamingOutputCallResponse>& out) const override {
    echo_metadata();
    while (const auto request = in.read()) {
      if (auto responded = respond(*request, out); !responded) return responded;
    }
    return in.status();
  }
};
// NOLINTEND(readability-identifier-naming)

mt::HttpResponse count_handlers(const mt::HttpRequest& /*request*/) {
  return {.body = fmt::format("{} {} {}", started.load(), running.load(), most_running.load())};
}

mt::HttpResponse echo(const mt::HttpRequest& request) { return {.body = request.body}; }

/// The same, read and written in pieces.
mt::Result<mt::HttpResponse> echo_in_pieces(const mt::HttpRequest& request) {
  std::vector<std::string> pieces;
  const auto keep = [&](std::string_view piece) {
    pieces.emplace_back(piece);
    return mt::Result<void>();
  };
  if (auto read = request.stream.copy_to(keep); !read) return read.error();
  return mt::HttpResponse{.stream = [pieces = std::move(pieces)](mt::HttpResponse::Writer write) {
    for (const std::string& piece : pieces) {
      if (auto written = write(piece); !written) return written;
    }
    return mt::Result<void>();
  }};
}

}  // namespace

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  for (const std::string listener : {"main", "tls", "mutual"}) {
    app.serve_grpc(Interop(), {.listener = listener});
    app.serve_http({{"GET", "/handlers", count_handlers},
                    {"POST", "/echo", echo},
                    {"POST", "/pieces", echo_in_pieces, {.stream_body = true}}},
                   {.listener = listener});
    if (listener != "main") app.set_default("listeners." + listener, "127.0.0.1:0");
  }
  // The tests may run on a loaded machine.
  app.set_default("timeouts.request", "60s");
  app.set_default("timeouts.queue", "30s");
  return app.run();
}
