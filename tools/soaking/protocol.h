#pragma once

// The soak's messages. A reply repeats its request's nonce and gives the inverse of its payload, so a reply
// to any other request, or a torn one, shows. Both ends are on one machine, so fields are in its byte order.

#include <micro_thread/micro_thread.h>

namespace soak {

enum class Outcome : std::uint32_t { request, answered, refused };

struct Header {
  std::uint32_t length = 0;  ///< Of the whole frame.
  std::uint32_t id = 0;
  std::uint64_t nonce = 0;  ///< It also decides the payload.
  std::uint32_t microseconds_left = 0;
  Outcome outcome = Outcome::request;
  std::uint64_t calls = 0;  ///< In a reply: the checked calls that it took to make it.
};

[[nodiscard]] mt::Framing framing();
[[nodiscard]] mt::Codec stream_codec();
[[nodiscard]] mt::Codec datagram_codec();

/// Zeros for a frame that is too short.
[[nodiscard]] Header header_of(std::string_view frame) noexcept;
/// Most are small. One in a thousand is up to `largest` bytes.
[[nodiscard]] mt::Buffer make_request(std::uint64_t nonce, std::size_t largest);
[[nodiscard]] mt::Buffer make_reply(std::string_view request, Outcome outcome, std::uint64_t calls);
[[nodiscard]] bool answers(std::string_view reply, std::string_view request) noexcept;

}  // namespace soak
