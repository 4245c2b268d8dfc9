#pragma once

#include <micro_thread/client/internal/backend/shared.h>
#include <micro_thread/client/internal/backend/transport.h>
#include <micro_thread/client/internal/backend/try_table.h>

namespace mt::detail {

/// One connection's calls: it numbers their requests, and gives each reply to its own caller. It lives on the
/// stack of the micro-thread that reads for it.
class Channel : public Link<Channel> {
 public:
  Channel(BackendShared& shared, Replica& replica, std::unique_ptr<Transport> transport);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { unlink(); }

  /// Reads until it is retired and no caller is left, or until it breaks. That fails the calls on it.
  [[nodiscard]] Result<void> run();

  /// Whether it takes new requests at all, and whether one now.
  [[nodiscard]] bool is_usable() const noexcept { return !retired_ && !doom_ && !transport_->has_failed(); }
  [[nodiscard]] bool has_room();
  void send(Try& one, TimePoint time);
  void withdraw(Try& one) noexcept;

  void retire() noexcept;
  void abort(const Error& why) noexcept;

  [[nodiscard]] const TryTable& table() const noexcept { return table_; }
  /// Whether a reply has come that the codec did not reject.
  [[nodiscard]] bool has_answered() const noexcept { return answered_; }
  [[nodiscard]] bool was_used() const noexcept { return written_ != 0; }

 private:
  [[nodiscard]] Result<void> read();
  void deliver(std::string_view frame);
  [[nodiscard]] Result<void> accept_reply(Try& one) const noexcept;
  [[nodiscard]] Result<std::string_view> stamp(const Try& one, TimePoint time);
  void note_answer() noexcept;
  [[nodiscard]] bool watch_for_silence() noexcept;
  void abort_for_stray() noexcept;
  [[nodiscard]] bool has_left(const Try& one) const noexcept {
    return one.offset < written_ - transport_->unsent();
  }
  [[nodiscard]] std::uint64_t find_oversized() const noexcept;
  void fail_all(const Error& why) noexcept;

  BackendShared& shared_;
  Replica& replica_;
  MicroThread& reader_;
  std::unique_ptr<Transport> transport_;
  TryTable table_;
  Buffer stamped_;
  std::uint64_t written_ = 0;
  bool answered_ = false;
  bool retired_ = false;
  TimePoint silent_at_ = TimePoint::max();  // When it retires, unless a reply comes first.
  std::optional<Error> doom_;
};

/// A request that is not exactly one frame would be answered twice or not at all, and shift others' replies.
[[nodiscard]] Result<void> check_request(const Codec& codec, std::string_view request);

}  // namespace mt::detail
