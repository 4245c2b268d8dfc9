#pragma once

#include <fmt/format.h>
#include <micro_thread/base/detail/shared_bytes.h>

#include <array>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>

namespace mt {

/// The library's own failures. Those of the system keep their `errno`, in `std::system_category()`.
/// Each also compares equal to the `std::errc` that its comment names.
enum class Errc : std::uint8_t {
  timed_out = 1,           ///< The deadline passed. `timed_out`
  cancelled,               ///< The micro-thread was cancelled. `operation_canceled`
  closed,                  ///< Our side closed the object. `bad_file_descriptor`
  end_of_stream,           ///< The peer will send no more. `connection_reset`
  busy,                    ///< Another micro-thread is doing the same. `device_or_resource_busy`
  no_scheduler,            ///< The calling thread has no scheduler. `operation_not_permitted`
  wrong_scheduler,         ///< The object belongs to another scheduler. `operation_not_permitted`
  forked,                  ///< The scheduler belongs to the parent process. `operation_not_permitted`
  too_many_micro_threads,  ///< The scheduler's cap was reached. `resource_unavailable_try_again`
  full,                    ///< A bounded queue has no room. `resource_unavailable_try_again`
  too_large,               ///< A frame or message is past its limit. `message_size`
  bad_frame,               ///< The framing rejected the bytes. `bad_message`
  bad_address,             ///< The text is not an address. `invalid_argument`
  unresolved,              ///< The host name gave no address. `host_unreachable`
  threw,                   ///< The task ended with an exception. `state_not_recoverable`
  empty,                   ///< The mailbox has no message now. `resource_unavailable_try_again`
  no_reply,                ///< The call was dropped without an answer. `no_message`
  no_receiver,             ///< The process that receives is dead. `no_such_process`
  name_taken,              ///< Another service has the name. `file_exists`
  not_found,               ///< Nothing has that name or number. `no_such_file_or_directory`
};

/// The category of Errc.
const std::error_category& error_category() noexcept;

/// Lets an Errc convert to a `std::error_code`.
inline std::error_code make_error_code(Errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

}  // namespace mt

template <>
struct std::is_error_code_enum<mt::Errc> : std::true_type {};

namespace mt {

/// An expected failure: what went wrong, in which step, and with whom. Making one allocates nothing, unless
/// it carries a peer's message. Copies never allocate, and may go to any thread.
class Error {
 public:
  /// The most bytes that `peer_message` keeps.
  static constexpr std::size_t max_peer_message = 4096;

  /// `step` is kept by pointer: pass a literal. `peer` is copied, and cut if it is very long.
  Error(std::error_code code, const char* step, std::string_view peer = {}) noexcept;

  Error(std::errc condition, const char* step, std::string_view peer = {}) noexcept
      : Error(std::make_error_code(condition), step, peer) {}

  /// The failure of a system call.
  static Error from_errno(int number, const char* step, std::string_view peer = {}) noexcept;

  /// What went wrong: an Errc, an `errno` or a protocol's `Code`.
  [[nodiscard]] std::error_code code() const noexcept { return {value_, *category_}; }
  /// What was being done, such as "connect", "send" or "recv".
  [[nodiscard]] std::string_view step() const noexcept { return step_; }
  /// The address or name that the step dealt with; empty if there is none.
  [[nodiscard]] std::string_view peer() const noexcept { return {peer_.data(), peer_size_}; }
  /// What the peer itself said of the failure, unescaped; empty if it said nothing. It is valid while this
  /// Error or a copy lives.
  [[nodiscard]] std::string_view peer_message() const noexcept { return peer_message_.view(); }
  /// The bound that was hit, if one was.
  [[nodiscard]] std::optional<std::uint64_t> limit() const noexcept;
  /// False only if the peer certainly got none of the request, so that sending it again is safe.
  [[nodiscard]] bool may_have_been_sent() const noexcept { return may_have_been_sent_; }
  /// One line, such as "connect 127.0.0.1:6379: Connection refused".
  [[nodiscard]] std::string message() const;

  /// A copy with another step. `step` is kept by pointer, so pass a literal.
  [[nodiscard]] Error with_step(const char* step) const noexcept;
  /// A copy whose message also gives `reason`. That is kept by pointer, so pass a literal.
  [[nodiscard]] Error with_reason(const char* reason) const noexcept;
  /// A copy that names the bound that was hit.
  [[nodiscard]] Error with_limit(std::uint64_t limit) const noexcept;
  /// A copy with another peer.
  [[nodiscard]] Error with_peer(std::string_view peer) const noexcept;
  /// A copy that says whether the request may have reached the peer.
  [[nodiscard]] Error with_sent(bool may_have_been_sent = true) const noexcept;
  /// A copy with the peer's own words. `text` is copied, and cut to `max_peer_message` bytes. If there is no
  /// memory for it, it is left out.
  [[nodiscard]] Error with_peer_message(std::string_view text) const noexcept;

  bool operator==(Errc other) const noexcept { return code() == other; }
  bool operator==(std::errc condition) const noexcept { return code() == condition; }
  template <class Code>
    requires std::is_error_code_enum_v<Code>
  bool operator==(Code other) const noexcept {
    return code() == other;
  }

 private:
  void set_peer(std::string_view peer) noexcept;

  // The code is kept in two parts, without its padding, so that a Result fits in two cache lines.
  const std::error_category* category_;
  const char* step_;
  const char* reason_ = nullptr;
  detail::SharedBytes peer_message_;
  std::uint64_t limit_ = 0;
  int value_;
  bool has_limit_ = false;
  bool may_have_been_sent_ = false;
  std::uint8_t peer_size_ = 0;
  std::array<char, 73> peer_{};
};

std::ostream& operator<<(std::ostream& out, const Error& error);

}  // namespace mt

template <>
struct fmt::formatter<mt::Error> : fmt::formatter<std::string_view> {
  auto format(const mt::Error& error, fmt::format_context& context) const {
    return fmt::formatter<std::string_view>::format(error.message(), context);
  }
};
