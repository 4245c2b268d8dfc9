// A whole server on virtual time, whose client opens, feeds, resets and pauses HTTP/2 streams in any order.

#include <micro_thread/sched/internal/scheduler.h>
#include <probe.mt.h>
#include <sanitizer/lsan_interface.h>
#include <sync_frame/sync_frame.h>
#include <sync_frame/testing.h>

#include <google/protobuf/stubs/logging.h>

#include "input.h"

namespace {

using namespace std::chrono_literals;
using probe::Note;

struct Probe : probe::ProbeService {
  mt::Result<Note> Unary(const Note& request) const override {
    mt::grpc::this_call().add_trailer("count", std::to_string(mt::grpc::this_call().metadata().size()));
    return mt::sleep(1ms).map([&request] { return request; });
  }
  mt::Result<void> Download(const Note& /*request*/, mt::grpc::Writer<Note>& out) const override {
    Note large;
    large.set_data(std::string(50'000, 'x'));
    for (int count = 0; count < 4; ++count) out.write(large).value();
    return {};
  }
  mt::Result<void> Chat(mt::grpc::Reader<Note>& in, mt::grpc::Writer<Note>& out) const override {
    while (const mt::Result<Note> next = in.read()) out.write(*next).value();
    return in.status();
  }
};

void describe(mt::App& app) {
  const auto echo = [](const mt::HttpRequest& request) {
    return mt::HttpResponse{.stream = [&request](auto write) { return request.stream.copy_to(write); }};
  };
  const auto whole = [](const mt::HttpRequest& request) { return mt::HttpResponse{.body = request.body}; };
  app.serve_http({{"*", "/echo", echo, {.stream_body = true}}, {"*", "/whole", whole}});
  app.serve_grpc(Probe());
  app.use(mt::http::request_id(), {.prefix = "/probe.Probe/Download"});
  for (const char* key : {"limits.frame", "grpc.max_receive"}) app.set_default(key, "100");
  app.set_default("limits.pipeline", "4");
  app.set_default("log.file", "/dev/null");
}

std::string frame(std::size_t type, std::size_t flags, std::size_t stream, std::string_view payload) {
  std::string bytes;
  for (const std::size_t byte :
       {0UL, payload.size() >> 8U, payload.size(), type, flags, 0UL, 0UL, stream >> 8U, stream})
    bytes += static_cast<char>(byte);
  return bytes.append(payload);
}

/// In HPACK, as a literal. Both must be shorter than 127 bytes.
std::string field(std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}{}{}", '\0', static_cast<char>(name.size()), name,
                     static_cast<char>(value.size()), value);
}

std::string head(Input& input) {
  constexpr std::array paths{"/probe.Probe/Unary", "/probe.Probe/Download", "/probe.Probe/Chat", "/echo",
                             "/whole"};
  constexpr std::array names{"grpc-timeout", "grpc-encoding", "a-bin", "content-length", "expect", "cookie"};
  std::string block = field(":method", "POST") + field(":scheme", "http") + field(":authority", "a") +
                      field(":path", paths.at(input.below(paths.size())));
  if (input.below(8) != 7) block += field("content-type", "application/grpc");
  for (std::size_t left = input.below(3); left != 0; --left) {
    const char* name = names.at(input.below(names.size()));
    block += field(name, input.bytes(input.below(5)));
  }
  return block;
}

/// Empty for a pause.
std::string next_frame(Input& input, std::size_t& streams) {
  const std::size_t action = input.below(8);
  const std::size_t stream = (2 * (streams - input.below(std::max<std::size_t>(streams, 1)))) - 1;
  const std::size_t ends = input.below(2);
  switch (streams == 0 ? 0 : action) {
    case 0:
    case 1: return frame(1, 4 | (input.below(4) == 3 ? ends : 0), (2 * ++streams) - 1, head(input));
    case 2: return frame(0, ends, stream, std::string_view("\0\0\0\0\2\x18\1", 7));
    case 3: return frame(0, ends, stream, input.bytes(input.below(128)));
    case 4: return frame(3, 0, stream, std::string_view("\0\0\0\x08", 4));
    case 5: return frame(8, 0, ends * stream, std::string_view("\0\1\0\0", 4));
    case 6: return {};
    default: {
      const std::size_t type = input.below(10);
      const std::size_t flags = input.below(256);
      return frame(type, flags, ends * stream, input.bytes(input.below(16)));
    }
  }
}

const mt::test::Server& the_server() {
  static const mt::test::Server* const server = [] {
    const __lsan::ScopedDisabler kept;  // The leak check does not look at the stacks of parked micro-threads.
    mt::detail::Scheduler::start({.virtual_time = true}).value();
    return new mt::test::Server(describe);
  }();
  return *server;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const google::protobuf::LogSilencer quiet;
  const mt::test::Server& server = the_server();
  Input input(data, size);
  {
    mt::Stream stream = mt::connect(server.address()).value();
    std::string bytes = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(4, 0, 0, {});
    for (std::size_t streams = 0; !input.empty();) {
      const std::string next = next_frame(input, streams);
      bytes += next;
      if (!next.empty() && !input.empty()) continue;
      (void)stream.write_all(std::exchange(bytes, {}), 1s);
      (void)mt::sleep(600us);
    }
  }
  (void)mt::sleep(2ms);
  const mt::WorkerStats stats = server.app().stats().front();
  require(stats.in_flight + stats.connections == 0, "nothing is left of a connection");
  return 0;
}
