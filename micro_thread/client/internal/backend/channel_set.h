#pragma once

#include <micro_thread/client/internal/backend/channel.h>
#include <micro_thread/client/internal/policy/back_off.h>

namespace mt::detail {

/// A Backend's connections to one replica, and the line of tries that wait for one. It drives its channels,
/// which never call it.
class ChannelSet : public Replica {
 public:
  ChannelSet(GroupState& its_group, const Target& its_target, const Codec& codec)
      : Replica(its_group, its_target), codec_(codec) {}

  /// Sends it, or puts it in line, or fails it.
  void start(ChannelTry& one);
  void withdraw(ChannelTry& one) noexcept;

  void on_reconfigured() noexcept override;
  void describe_connections(ReplicaStats& stats) noexcept override;

 protected:
  /// For a protocol that logs in, or reads its replies, in a way of its own.
  [[nodiscard]] virtual Result<std::unique_ptr<Transport>> open_transport();
  /// Makes the channel, and gives it to `run`.
  [[nodiscard]] virtual Result<void> use_transport(std::unique_ptr<Transport> transport);
  [[nodiscard]] Result<void> run(Channel& channel);

 private:
  /// Sends as much of the line as there is room for, and opens a connection if one is wanted.
  void send_waiting() noexcept;
  void fail_waiting(const Error& why) noexcept;
  void leave_line(ChannelTry& one) noexcept;

  [[nodiscard]] std::size_t in_flight() noexcept;
  [[nodiscard]] std::size_t usable_channels() noexcept;
  /// Null if the try must wait.
  [[nodiscard]] Channel* find_channel();
  void open_channel();
  void keep_channel();
  [[nodiscard]] Result<void> use_connection();
  [[nodiscard]] Result<void> serve(Channel& channel);

  const Codec& codec_;
  List<Channel, Channel> channels_;
  List<ChannelTry, ChannelTry> waiting_;
  std::size_t waiting_count_ = 0;
  bool dialling_ = false;
  BackOff back_off_;
  TimePoint next_takeover_;
};

}  // namespace mt::detail
