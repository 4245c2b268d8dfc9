#include "protocol.h"

#include <cstring>

namespace soak {
namespace {

template <class Change>
void amend(mt::Buffer& frame, Change change) {
  Header header = header_of(frame);
  change(header);
  std::memcpy(frame.data(), &header, sizeof header);
}

char inverse(char byte) noexcept { return static_cast<char>(~byte); }

}  // namespace

Header header_of(std::string_view frame) noexcept {
  Header header;
  if (frame.size() >= sizeof header) std::memcpy(&header, frame.data(), sizeof header);
  return header;
}

mt::Endpoint address_of(Listener listener, const mt::Endpoint& main) {
  return mt::Endpoint::parse(fmt::format("{}:{}", main.host(), main.port() + static_cast<int>(listener)))
      .value();
}

mt::Framing framing() { return mt::framing::length_prefix({.order = std::endian::native, .adjust = -4}); }

mt::Codec datagram_codec() {
  using std::chrono::microseconds;
  return {
      .read_id =
          [](std::string_view frame) {
            return frame.size() < sizeof(Header) ? std::nullopt : std::optional(header_of(frame).id);
          },
      .write_id =
          [](mt::Buffer& frame, std::uint64_t id) {
            amend(frame, [&](Header& header) { header.id = static_cast<std::uint32_t>(id); });
          },
      .id_bits = 20,  // Few enough to run out, which replaces the connection.
      .read_timeout =
          [](std::string_view frame) {
            const microseconds left(header_of(frame).microseconds_left);
            return left.count() == 0 ? std::nullopt : std::optional(left);
          },
      .write_timeout =
          [](mt::Buffer& frame, mt::Duration left) {
            const auto count = static_cast<std::uint32_t>(std::chrono::ceil<microseconds>(left).count());
            amend(frame, [&](Header& header) { header.microseconds_left = count; });
          },
      .refusal = [](std::string_view request,
                    const mt::Error& /*why*/) { return make_reply(request, Outcome::refused, 0); },
  };
}

mt::Codec stream_codec() {
  mt::Codec codec = datagram_codec();
  codec.framing = framing();
  return codec;
}

mt::Buffer make_request(std::uint64_t nonce, std::size_t largest) {
  const std::size_t size = sizeof(Header) + ((nonce >> 32U) % (nonce % 1000 == 0 ? largest : 64));
  mt::Buffer request;
  request.resize(size);
  for (std::size_t at = 0; at < size; ++at) request.data()[at] = static_cast<char>((nonce >> (at % 57)) + at);
  amend(request,
        [&](Header& header) { header = {.length = static_cast<std::uint32_t>(size), .nonce = nonce}; });
  return request;
}

mt::Buffer make_reply(std::string_view request, Outcome outcome, std::uint64_t calls) {
  mt::Buffer reply(request);
  std::transform(reply.begin() + sizeof(Header), reply.end(), reply.begin() + sizeof(Header), inverse);
  amend(reply, [&](Header& header) {
    header.outcome = outcome;
    header.calls = calls;
  });
  return reply;
}

Checked expect(bool is_right, const char* way) {
  if (!is_right) fmt::print(stderr, "{} by {}\n", wrong_reply, way);
  return {.answered = is_right};
}

Checked check(const mt::Result<mt::Buffer>& reply, std::string_view request, const char* way) {
  if (!reply) return {};
  const Header got = header_of(*reply);
  const Header sent = header_of(request);
  const bool answers =
      got.outcome != Outcome::request && got.nonce == sent.nonce && got.id == sent.id &&
      std::ranges::equal(reply->view().substr(sizeof got), request.substr(sizeof sent), {}, inverse);
  return {expect(answers, way).answered && got.outcome == Outcome::answered, answers ? got.calls + 1 : 1};
}

}  // namespace soak
