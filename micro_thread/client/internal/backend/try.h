#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/sched/internal/scheduler.h>

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <optional>

namespace mt::detail {

class Channel;
class Replica;

/// One sending of a call's request to one replica. It lives on the caller's stack, and is in its replica's
/// line, or on a channel, or done.
struct Try : Link<Try> {
  Try(std::string_view its_request, Replica& its_replica, TimePoint time, TimePoint its_deadline);
  Try(const Try&) = delete;
  Try& operator=(const Try&) = delete;
  /// Takes it back. Its reply, if one comes, is dropped.
  ~Try();

  /// Wakes the caller.
  void finish() noexcept;
  void fail(const Error& why) noexcept;

  std::string_view request;
  boost::intrusive_ptr<Replica> replica;
  MicroThread& caller;
  TimePoint started;
  TimePoint deadline;

  Channel* channel = nullptr;
  std::uint64_t number = 0;  ///< Its id on the channel, or its place in the order.
  std::uint64_t offset = 0;  ///< The bytes written to the channel before it.
  bool sent = false;         ///< Some of it may have left.
  bool done = false;
  bool hopeless = false;   ///< It failed in a way that another try would too.
  bool blameless = false;  ///< Its failure does not count against its replica.
  Buffer reply;
  std::optional<Error> error;
};

}  // namespace mt::detail
