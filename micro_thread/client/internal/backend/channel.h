#pragma once

#include <micro_thread/client/internal/backend/transport.h>
#include <micro_thread/client/internal/backend/try_table.h>

namespace mt::detail {

/// One connection's calls: it numbers their requests, and gives each reply to its own caller. It lives on the
/// stack of the micro-thread that reads for it. A protocol whose replies are not a Codec's frames derives
/// from it.
class Channel : public Link<Channel> {
 public:
  /// It tells `replica`, as the policy knows it, of late replies.
  Channel(const Codec& codec, Replica& replica, std::unique_ptr<Transport> transport);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  virtual ~Channel() { unlink(); }

  /// Gives out the replies that have come. Fails if it has broken.
  [[nodiscard]] virtual Result<void> deliver_replies();
  /// Parks until there may be more replies, or room. False once it is retired and has nothing left to wait
  /// for.
  [[nodiscard]] Result<bool> wait();
  /// Ends it, and fails the calls on it.
  void fail_all(const Error& why) noexcept;

  /// Whether it takes new requests at all, and whether one now.
  [[nodiscard]] bool is_usable() const noexcept {
    return !retired_ && !fatal_error_ && !transport_->has_failed();
  }
  [[nodiscard]] bool has_room();
  void send(ChannelTry& one, TimePoint time);
  void withdraw(ChannelTry& one) noexcept;

  /// Whether `one`, just withdrawn, shows that abandoned requests hold up the others on an ordered
  /// connection.
  [[nodiscard]] bool is_clogged(const ChannelTry& one, TimePoint time) const noexcept;

  /// It takes no more requests, and ends with its last caller.
  void retire() noexcept;
  /// The same, but it reads on while late replies come, as they tell how far behind the replica is.
  void drain() noexcept;
  /// Its share of `max_in_flight`.
  [[nodiscard]] std::size_t in_flight() const noexcept {
    return drains_ ? table_.awaited() : table_.unanswered();
  }

  [[nodiscard]] const TlsConnector& tls() const noexcept { return transport_->tls; }
  [[nodiscard]] const TryTable& table() const noexcept { return table_; }
  /// Whether a reply has come that the codec did not reject.
  [[nodiscard]] bool has_answered() const noexcept { return answered_; }
  [[nodiscard]] bool was_used() const noexcept { return written_ != 0; }

 protected:
  /// The next frame; empty if none has come. Fails if it has broken.
  [[nodiscard]] Result<std::string_view> next_frame();
  /// In order, for a reply that has come: the try that it is for, or null if that was given up. If no request
  /// has asked for it, the channel breaks.
  [[nodiscard]] Result<ChannelTry*> find_asker() noexcept;
  /// That request has had all its replies. Its try is no longer on the channel, and is the caller's to end.
  void on_answered() noexcept;
  void abort(const Error& why) noexcept;

 private:
  void deliver(std::string_view frame);
  void on_no_more_frames() noexcept;
  [[nodiscard]] Result<void> accept_reply(ChannelTry& one) const noexcept;
  [[nodiscard]] Result<std::string_view> stamp(const ChannelTry& one, TimePoint time);
  [[nodiscard]] bool watch_for_silence() noexcept;
  void abort_for_stray() noexcept;
  [[nodiscard]] bool has_left(const ChannelTry& one) const noexcept {
    return one.offset < written_ - transport_->unsent();
  }
  [[nodiscard]] std::uint64_t find_oversized() const noexcept;

  const Codec& codec_;
  GroupState& group_;
  Replica& replica_;
  MicroThread& reader_;
  std::unique_ptr<Transport> transport_;
  TryTable table_;
  Buffer stamped_;
  std::uint64_t written_ = 0;
  const bool is_ordered_ = !codec_.read_id;
  bool answered_ = false;
  bool drains_ = false;
  bool retired_ = false;
  TimePoint abandoned_since_;               // In order: since when some unanswered request has had no caller.
  TimePoint silent_at_ = TimePoint::max();  // When it retires, unless a reply comes first.
  std::optional<Error> fatal_error_;
};

/// A request that is not exactly one frame would be answered twice or not at all, and shift others' replies.
/// Gives the id that the caller left in it, or 0 if the codec has no ids.
[[nodiscard]] Result<std::uint64_t> check_request(const Codec& codec, std::string_view request);

}  // namespace mt::detail
