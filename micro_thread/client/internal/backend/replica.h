#pragma once

#include <micro_thread/client/internal/backend/channel.h>

#include <boost/smart_ptr/intrusive_ref_counter.hpp>

namespace mt::detail {

/// One address of a Backend: its connections, and the line of tries that wait for one.
class Replica : public boost::intrusive_ref_counter<Replica, boost::thread_unsafe_counter> {
 public:
  Replica(BackendShared& its_shared, const Endpoint& its_address) noexcept
      : shared(its_shared), address(its_address) {}

  /// Sends it, or puts it in line, or fails it.
  void start(Try& one);
  void withdraw(Try& one) noexcept;
  /// Sends as much of the line as there is room for, and opens a connection if one is wanted.
  void send_waiting() noexcept;
  /// It has left the group. Its connections close as their calls end.
  void dismiss() noexcept;
  void fail_waiting(const Error& why) noexcept;
  /// A connection has shown that the replica works.
  void forget_back_off() noexcept { back_off_ = {}; }

  /// Whether it has no connection, and the last attempt at one has failed.
  [[nodiscard]] bool is_down() const noexcept { return outage_.has_value(); }
  [[nodiscard]] std::size_t load() noexcept { return in_flight() + waiting_count_; }
  [[nodiscard]] ReplicaStats stats() noexcept;

  BackendShared& shared;
  const Endpoint address;

  // The group's.
  std::uint64_t hash = 0;
  std::uint64_t tries = 0;
  std::uint64_t failures = 0;
  std::size_t failures_in_a_row = 0;
  bool ejected = false;
  bool dismissed = false;
  Duration ejected_for{};
  TimePoint next_probe;

 private:
  [[nodiscard]] std::size_t in_flight() noexcept;
  [[nodiscard]] std::size_t usable_channels() noexcept;
  /// Null if the try must wait.
  [[nodiscard]] Channel* find_channel();
  void open_channel();
  void keep_channel();
  [[nodiscard]] Result<void> use_connection();
  void leave_line(Try& one) noexcept;

  List<Channel, Channel> channels_;
  List<Try, Try> waiting_;
  std::size_t waiting_count_ = 0;
  bool connecting_ = false;
  Duration back_off_{};
  std::optional<Error> outage_;
};

}  // namespace mt::detail
