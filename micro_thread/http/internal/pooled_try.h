#pragma once

#include <micro_thread/http/internal/call.h>
#include <micro_thread/http/internal/pooled_replica.h>
#include <micro_thread/sched/task.h>

namespace mt::detail::http {

/// A try that borrows a connection from its replica's pool. The exchange runs on the caller's own stack, or
/// in a child if a hedge may have to run beside it.
class PooledTry final : public Try, Dial::Applicant {
 public:
  /// What all the tries of one call have in common.
  struct Shared {
    const Call& call;
    Answer& last_failure;   ///< The latest response that said that its server is unwell.
    bool was_sent = false;  ///< On a stale connection, which the policy is not told of.
    Moves moves{};
  };

  explicit PooledTry(Shared& shared) noexcept : shared_(shared) {}

  /// Of a try that has succeeded.
  [[nodiscard]] Answer& answer() noexcept { return answer_; }

 private:
  void start() override;
  void proceed(bool may_park) override;
  void withdraw() noexcept override;
  void describe(SpanRecord& its_span, const Error* failure) const override;
  void on_granted(Lease lease) noexcept override;
  void on_refused(const Error& why) noexcept override;

  void start_dial();
  void leave_dial() noexcept;
  void exchange();
  void on_mishap(const Mishap& mishap) noexcept;
  void on_server_failure() noexcept;
  [[nodiscard]] PooledReplica& own_replica() const noexcept { return static_cast<PooledReplica&>(*replica); }

  Shared& shared_;
  TimePoint full_deadline_;
  Lease lease_;  // Until the exchange takes it.
  Dial* dial_ = nullptr;
  Answer answer_;
  int status_ = 0;  // Of this try's response, once it has one.
  bool is_withdrawn_ = false;
  Task<> child_;
};

}  // namespace mt::detail::http
