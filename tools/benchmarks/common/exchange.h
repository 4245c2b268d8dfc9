#pragma once

// What every contender of the call scenarios sends and expects. go/calls.go does the same.

#include <common/check.h>
#include <common/program.h>

#include <array>
#include <chrono>
#include <cstring>
#include <string_view>

namespace bench {

constexpr std::size_t message_size = 64;
constexpr std::size_t calls_per_parent = 16;
constexpr std::chrono::milliseconds call_timeout{5000};

/// Longer than a message, so that surplus bytes show.
using ReplySpace = std::array<char, 2 * message_size>;

/// Starts with an id that no other request of this process has.
class Request {
 public:
  Request() noexcept {
    static std::uint64_t last_id = 0;
    ++last_id;
    bytes_.fill('x');
    std::memcpy(bytes_.data(), &last_id, id_size);
  }

  [[nodiscard]] char* data() noexcept { return bytes_.data(); }
  [[nodiscard]] std::string_view view() const noexcept { return {bytes_.data(), bytes_.size()}; }
  [[nodiscard]] bool matches(std::string_view reply) const {
    return reply.starts_with(view().substr(0, id_size));
  }
  void check(std::string_view reply) const { require(reply == view(), "a reply differs from its request"); }

 private:
  static constexpr std::size_t id_size = sizeof(std::uint64_t);

  std::array<char, message_size> bytes_{};
};

inline std::size_t parent_count(const Work& work) {
  require(work.width % calls_per_parent == 0, "WIDTH must be a multiple of 16");
  return work.width / calls_per_parent;
}

}  // namespace bench
