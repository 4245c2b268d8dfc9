#pragma once

#include <micro_thread/base/detail/list.h>
#include <micro_thread/redis/internal/batch.h>
#include <micro_thread/redis/internal/error_reply.h>
#include <micro_thread/redis/internal/reply_reader.h>

namespace mt::detail::redis {

/// A connection that serves one caller at a time, so that it may block, watch keys or subscribe.
class DedicatedConnection : public Link<DedicatedConnection> {
 public:
  DedicatedConnection(Stream stream, const Endpoint& peer, std::size_t max_response) noexcept
      : stream_(std::move(stream)), peer_(peer), replies_(max_response) {}
  ~DedicatedConnection() { unlink(); }

  /// One outcome for each command. A failure of its own closes it. If it `may_block`, a deadline or a cancel
  /// first takes the commands back from the server, so that they consume nothing after this returns.
  [[nodiscard]] Outcomes exchange(const Batch& batch, Deadline deadline, bool may_block = false);
  [[nodiscard]] Result<Reply> call(const Command& command, Deadline deadline);

  /// For a subscription, which has one micro-thread for each.
  [[nodiscard]] Result<void> send(const Batch& batch, Deadline deadline);
  [[nodiscard]] Result<Reply> receive(Deadline deadline) { return replies_.receive(stream_, deadline); }

  /// Whether it is open, and the server has sent nothing since the last reply.
  [[nodiscard]] bool is_quiet();
  [[nodiscard]] bool is_open() const noexcept { return stream_.is_open(); }
  void close() noexcept { stream_.close(); }
  void set_max_reply(std::size_t limit) noexcept { replies_.set_limit(limit); }
  [[nodiscard]] const Endpoint& peer() const noexcept { return peer_; }

  /// Its last user left keys watched, so the next exchange begins with an UNWATCH.
  bool must_unwatch = false;

 private:
  [[nodiscard]] Outcomes send_and_receive(const Batch& batch, Deadline deadline, bool may_block);
  [[nodiscard]] Result<void> unwatch(Deadline deadline);
  [[nodiscard]] Result<void> receive_all(Outcomes& outcomes, std::size_t count, Deadline deadline);

  Stream stream_;
  Endpoint peer_;
  ReplyReader replies_;
};

}  // namespace mt::detail::redis
