#pragma once

// What every contender of the gRPC scenarios sends and expects. go_grpc/clients.go does the same.

#include <common/exchange.h>

namespace bench {

constexpr std::string_view hello = "Hello ";
constexpr std::size_t large_message_size = std::size_t{1} << 20U;
constexpr std::chrono::seconds stream_timeout{200};

/// Gives a request a name that no other of this process has.
inline void set_unique_name(std::string& name) {
  static std::uint64_t last_id = 0;
  std::array<char, 20> digits{};
  name.assign(digits.data(), std::to_chars(digits.begin(), digits.end(), ++last_id).ptr);
}

inline void check_greeting(std::string_view message, std::string_view name) {
  require(message.starts_with(hello) && message.substr(hello.size()) == name, "a reply greets someone else");
}

/// The contents of one stream's messages. Each starts with its number.
class Chunks {
 public:
  Chunks(std::size_t size, std::size_t count) : blank_(size, 'x'), count_(count) {}

  [[nodiscard]] bool all_sent() const noexcept { return sent_ == count_; }

  /// Makes `data` the next to send. It must be empty, or the last that was sent.
  void fill(std::string& data) {
    if (data.empty()) data = blank_;
    std::memcpy(data.data(), &sent_, sizeof sent_);
    ++sent_;
  }

  void check(std::string_view echo) {
    std::memcpy(blank_.data(), &received_, sizeof received_);
    require(echo == blank_, "a message differs from the one that was sent");
    ++received_;
  }

  void check_end() const { require(received_ == count_, "a stream has lost or gained messages"); }

 private:
  std::string blank_;
  std::uint64_t count_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
};

}  // namespace bench
