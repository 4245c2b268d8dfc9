#pragma once

#include <micro_thread/client/internal/policy/replica.h>

namespace mt::detail {

struct SpanRecord;

/// One sending of a call's request to one replica. A transport derives from it, adds the request and the
/// reply, and gives two to each call, which uses them for all its tries. They live on the caller's stack.
class Try {
 public:
  Try() = default;
  Try(const Try&) = delete;
  Try& operator=(const Try&) = delete;

  /// Begins to send the request to `replica`, without parking. Unless it is withdrawn first, the transport
  /// ends it with `finish` or `fail`, now or later. One that needs a stack can spawn a child for it.
  virtual void start() = 0;
  /// Takes back a try that is not `done`, and settles `sent`. It runs in the caller, and may join that child.
  virtual void withdraw() noexcept = 0;

  /// Runs in the caller, after `ask_to_proceed`. If `may_park`, no other try is or will be under way before
  /// `deadline`, so a blocking exchange needs no child. It may return with the try not `done` only at that
  /// deadline, at a cancel, or without having parked. A probe does not get this call.
  virtual void proceed(bool /*may_park*/) {}

  /// What reports call the request, such as its method.
  [[nodiscard]] virtual std::string_view name() const noexcept { return {}; }

  /// Names its span as it ends, and adds what the protocol knows. `failure` is null if the policy saw none.
  virtual void describe(SpanRecord& its_span, const Error* failure) const;

  /// All three wake the caller.
  void ask_to_proceed() noexcept {
    wants_to_proceed = true;
    replica->group.scheduler->wake_for_event(*caller);
  }
  void finish() noexcept {
    done = true;
    replica->group.scheduler->wake_for_event(*caller);
  }
  void fail(const Error& why) noexcept;

  // Set by the policy, before `start`.
  ReplicaPointer replica;  ///< Null while it is not in use.
  MicroThread* caller;
  TimePoint started;
  TimePoint deadline;
  std::size_t position;        ///< In its replica's backlog.
  SpanRecord* span = nullptr;  ///< If the request is being recorded. The try's end frees it.

  // Set by the transport. The policy clears them for the next try.
  bool sent = false;           ///< Some of it may have left.
  bool non_retryable = false;  ///< It failed in a way that another try would too.
  bool shuns_replica = false;  ///< Only another replica may get a further try of this call.
  bool blameless = false;      ///< Its failure does not count against its replica.
  bool done = false;
  bool wants_to_proceed = false;
  const char* step = nullptr;  ///< What it was doing when it was withdrawn, if the transport can tell.
  std::optional<Error> error;

 protected:
  ~Try() = default;
};

}  // namespace mt::detail
