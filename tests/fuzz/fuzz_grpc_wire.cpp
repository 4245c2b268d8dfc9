// gRPC's message framing, timeouts, status text and metadata, on any bytes.

#include <micro_thread/grpc/detail/details.h>
#include <micro_thread/grpc/detail/headers.h>
#include <micro_thread/http/detail/text.h>
#include <probe.pb.h>

#include <google/protobuf/stubs/logging.h>

#include "input.h"

namespace {

namespace wire = mt::detail::grpc;
namespace http = mt::detail::http;

constexpr std::size_t limit = 300;

/// What a reader gets of `bytes`, if they arrive in pieces of that size.
std::string read_all(std::string_view bytes, std::size_t piece, std::size_t most_spare) {
  wire::MessageQueue queue;
  std::string seen;
  std::size_t arrived = 0;
  std::size_t consumed = 0;
  while (arrived < bytes.size()) {
    queue.put(bytes.substr(arrived, piece), most_spare);
    arrived = std::min(bytes.size(), arrived + piece);
    for (; queue.check_front(limit) && queue.has_message(); consumed += queue.take_consumed(false)) {
      probe::Note note;
      const mt::Result<void> parsed = wire::parse_message(queue.pop(), wire::Encoding::gzip, limit, note);
      seen += parsed ? "[" + note.SerializeAsString() + "]" : parsed.error().message();
    }
    if (auto fits = queue.check_front(limit); !fits) return seen + fits.error().message();
    consumed += queue.take_consumed(true);
    require(consumed <= arrived && arrived - consumed < wire::Frame::prefix,
            "a reader that waits gives back all of the window but for part of a prefix");
    queue.free_if_empty();
  }
  return seen + std::to_string(queue.size());
}

void check_timeout(std::string_view text) {
  const std::optional<mt::Duration> timeout = wire::parse_timeout(text);
  if (!timeout) return;
  std::array<char, 9> room{};
  require(*timeout >= mt::Duration::zero(), "a timeout does not overflow");
  require(wire::parse_timeout(wire::format_timeout(*timeout, room)) >= timeout,
          "a timeout is never shortened");
}

bool is_fit_to_send(std::string_view value) {
  return http::is_field_value(value) && http::trim(value) == value;
}

void check_metadata(const std::string& name, std::string_view value) {
  mt::grpc::Metadata received;
  (void)wire::decode_metadata(name, value, received);
  mt::HttpFields sent;
  if (!wire::encode_metadata(name, value, sent)) return;
  require(http::is_token(sent.at(0).first) && is_fit_to_send(sent[0].second), "metadata is a valid header");
  received.clear();
  require(wire::decode_metadata(sent[0].first, sent[0].second, received).has_value() && received.size() == 1,
          "metadata that was sent can be read");
  require(received.get(name) == (sent[0].first.ends_with("-bin") ? value : http::trim(value)),
          "metadata keeps its value");
}

void check_status(std::string_view text) {
  const std::string encoded = wire::encode_message_text(text);
  require(is_fit_to_send(encoded), "a status's message is a valid header");
  require(wire::decode_message_text(encoded) == text, "a status's message keeps its text");
  require(wire::decode_message_text(text).size() <= text.size(), "any message can be read");
  require(wire::parse_code(text) <= wire::Code::unauthenticated, "any status has a known code");
  probe::Note detail;
  (void)wire::find_detail(text, detail);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const google::protobuf::LogSilencer quiet;
  Input input(data, size);
  const std::size_t piece = 1 + input.below(40);
  const std::size_t most_spare = input.below(64);
  const std::string name = std::string(input.bytes(input.below(6))) + (input.below(2) == 0 ? "-bin" : "");
  const std::string_view bytes = input.bytes();
  require(read_all(bytes, piece, most_spare) == read_all(bytes, bytes.size(), SIZE_MAX),
          "the messages do not depend on how the bytes were split");
  check_timeout(bytes.substr(0, piece % 11));
  check_metadata(name, bytes.substr(0, piece));
  check_status(bytes);
  return 0;
}
