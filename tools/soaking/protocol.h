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

/// What a wrong reply prints. The run's output is searched for it.
inline constexpr std::string_view wrong_reply = "WRONG REPLY";

inline constexpr std::size_t largest_datagram = 8'000;
inline constexpr std::size_t largest_frame = 100'000;
inline constexpr std::chrono::milliseconds call_time(400);
inline constexpr std::chrono::milliseconds connect_time(500);
/// Short, so that a server is soon back at its baseline.
inline constexpr std::chrono::milliseconds idle_time(500);

/// A server's listeners, by how far their ports are from the main one's. nodes.py has them too.
enum class Listener : std::uint16_t { frames = 0, secure_frames = 200, web = 300, secure_web = 400 };
[[nodiscard]] mt::Endpoint address_of(Listener listener, const mt::Endpoint& main);

[[nodiscard]] mt::Framing framing();
[[nodiscard]] mt::Codec stream_codec();
[[nodiscard]] mt::Codec datagram_codec();

/// Zeros for a frame that is too short.
[[nodiscard]] Header header_of(std::string_view frame) noexcept;
/// Most are small. One in a thousand is up to `largest` bytes.
[[nodiscard]] mt::Buffer make_request(std::uint64_t nonce, std::size_t largest);
[[nodiscard]] mt::Buffer make_reply(std::string_view request, Outcome outcome, std::uint64_t calls);

struct Checked {
  Checked& operator+=(const Checked& other) noexcept {
    return *this = {answered && other.answered, calls + other.calls};
  }

  bool answered = false;
  std::uint64_t calls = 1;  ///< This one, and those behind its reply.
};

/// Both print `wrong_reply` for one.
[[nodiscard]] Checked check(const mt::Result<mt::Buffer>& reply, std::string_view request, const char* way);
[[nodiscard]] Checked expect(bool is_right, const char* way);

}  // namespace soak
