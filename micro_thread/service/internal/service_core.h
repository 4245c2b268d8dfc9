#pragma once

#include <micro_thread/service/internal/outbox.h>
#include <micro_thread/service/internal/ready_queue.h>
#include <micro_thread/service/internal/service_timers.h>
#include <micro_thread/sync/internal/latch.h>

namespace mt::detail {

class WorkerPool;

/// One service. Between turns it has no stack and no thread, which is why any worker can take it.
class ServiceCore final : public Runnable, public Link<WorkerPool>, MailListener {
 public:
  ServiceCore(std::unique_ptr<Behaviour> behaviour, std::shared_ptr<MailboxCore> mailbox,
              const std::type_info& type_id, const ServiceOptions& options) noexcept;
  ~ServiceCore();

  // Any thread may call these.
  [[nodiscard]] const std::shared_ptr<MailboxCore>& mailbox() const noexcept { return mailbox_; }
  [[nodiscard]] const std::type_info& type_id() const noexcept { return type_id_; }
  [[nodiscard]] bool is_named() const noexcept { return is_named_; }
  [[nodiscard]] ServiceStats stats() const;
  [[nodiscard]] Latch& ended() noexcept { return ended_; }
  /// Makes it end at its next chance.
  void ask_to_exit() noexcept { exiting_.store(true); }

  /// Lets mail make it ready in `queue` from now on.
  void begin(ReadyQueue& queue) noexcept;
  /// Runs one turn in the calling micro-thread, and says what follows. Before `end`, it has wound up.
  /// Meanwhile, `runtime` is the owner of that micro-thread's clock.
  [[nodiscard]] ReadyQueue::Next take_turn(const ServicesOptions& budget, const void* runtime) noexcept;
  [[nodiscard]] TimePoint next_alarm() const noexcept {
    return timers_ != nullptr ? timers_->earliest() : TimePoint::max();
  }
  /// For a service whose turn will never end: fails all its callers.
  void abandon() noexcept;
  [[nodiscard]] std::uint64_t posts_dropped() const noexcept;

  /// The service lives until it has ended, whatever becomes of its handles.
  std::shared_ptr<ServiceCore> keep_alive;

 private:
  friend class mt::ServiceContext;

  struct Counts {
    RunClock::Times times;
    std::uint64_t turns = 0;
    std::uint64_t handled = 0;
    std::uint64_t skipped = 0;
    std::uint64_t exceptions = 0;
  };

  void on_mail() noexcept override { queue_->make_ready(*this); }
  bool do_next(Counts& counts, TimePoint time);
  /// Drops its mail and its posts, after which nothing makes it ready.
  void cut_off() noexcept;
  void add(const Counts& counts) noexcept;
  Outbox& outbox();
  Result<TimerId> add_timer(TimePoint due, Duration period, ServiceContext::TimerCallback callback);

  std::shared_ptr<MailboxCore> mailbox_;
  const std::type_info& type_id_;
  ReadyQueue* queue_ = nullptr;
  Latch ended_;
  std::atomic<bool> exiting_{false};
  bool is_named_;

  // Only its turns touch these.
  bool started_ = false;
  std::uint8_t next_source_ = 0;
  ServiceContext context_{*this};
  std::unique_ptr<Behaviour> behaviour_;
  std::unique_ptr<ServiceTimers> timers_;
  std::size_t outbox_capacity_;
  std::size_t max_timers_;

  // Written under the object lock.
  std::unique_ptr<Outbox> outbox_;
  Counts counts_;
};

}  // namespace mt::detail
