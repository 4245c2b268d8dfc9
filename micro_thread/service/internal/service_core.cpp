#include <micro_thread/service/internal/service_core.h>

#include <micro_thread/base/internal/census.h>
#include <micro_thread/base/internal/report.h>

namespace mt::detail {

ServiceStats stats_of(const ServiceCore& service) { return service.stats(); }
std::shared_ptr<MailboxCore> mailbox_of(const ServiceCore& service) noexcept { return service.mailbox(); }

Result<void> wait_for_end(ServiceCore& service, Deadline deadline) {
  const Result<void> ended = service.ended().wait(deadline, "wait for the end of");
  if (!ended) return ended.error().with_peer(service.mailbox()->name());
  return {};
}

ServiceCore::ServiceCore(std::unique_ptr<Behaviour> behaviour, std::shared_ptr<MailboxCore> mailbox,
                         const std::type_info& type_id, const ServiceOptions& options) noexcept
    : mailbox_(std::move(mailbox)),
      type_id_(type_id),
      is_named_(!options.name.empty()),
      behaviour_(std::move(behaviour)),
      outbox_capacity_(options.outbox_capacity),
      max_timers_(options.max_timers) {}

ServiceCore::~ServiceCore() {
  if (is_named_) Census<ServiceCore>::remove(this);
}

void ServiceCore::begin(ReadyQueue& queue) noexcept {
  queue_ = &queue;
  if (behaviour_->has_start() || !mailbox_->watch(*this)) queue.make_ready(*this);
}

// Does one thing, or returns false if there is none. Timers, room and mail take turns, so that none starves.
bool ServiceCore::do_next(Counts& counts, TimePoint time) {
  caught_up_at = TimePoint::max();
  if (!std::exchange(started_, true) && behaviour_->has_start()) {
    behaviour_->start(context_);
    return true;
  }
  enum Source : std::uint8_t { timer, room, mail, sources };
  for (int tried = 0; tried < sources; ++tried) {
    const std::uint8_t source =
        std::exchange(next_source_, static_cast<std::uint8_t>((next_source_ + 1) % sources));
    if (source == timer && next_alarm() <= time) {
      timers_->fire_first(context_);
    } else if (source == room && outbox_ != nullptr && outbox_->take_room_notice()) {
      behaviour_->room(context_);
    } else if (source == mail && mailbox_->front() != nullptr) {
      if (!mailbox_->has_second()) caught_up_at = time;
      counts.handled = 1;  // Also if it throws.
      if (!behaviour_->handle(*mailbox_, context_)) std::swap(counts.handled, counts.skipped);
    } else {
      continue;
    }
    return true;
  }
  return false;
}

ReadyQueue::Next ServiceCore::take_turn(const ServicesOptions& budget, const void* runtime) noexcept {
  MicroThread& self = Scheduler::current()->running();
  self.set_name(mailbox_->name());
  const RunClock::Pointer clock = self.clock = Scheduler::current()->new_clock(runtime);
  const TimePoint end = saturating_add(clock->last_reading(), budget.turn_time);
  add({.times = {.ready = clock->last_reading() - queued_at}, .turns = 1});

  bool busy = true;
  for (std::size_t done = 0; busy && !exiting_.load() &&
                             (done == 0 || (done < budget.turn_messages && clock->last_reading() < end));
       ++done) {
    Counts counts;
    try {
      busy = do_next(counts, clock->last_reading());
    } catch (...) {
      counts.exceptions = 1;
      warn(fmt::format("service \"{}\" threw: {}", printable(mailbox_->name()),
                       describe(std::current_exception())));
    }
    if (!busy) break;
    counts.times = clock->take();
    add(counts);
  }
  if (outbox_ != nullptr) outbox_->tidy();

  if (!exiting_.load() && !mailbox_->is_finished()) {
    // Even at the end of its budget, it needs no further turn just to find that there is nothing to do.
    const bool has_work =
        busy && (next_alarm() <= now() || (outbox_ != nullptr && outbox_->has_room_notice()));
    return has_work || !mailbox_->watch(*this) ? ReadyQueue::Next::go_on : ReadyQueue::Next::wait;
  }
  mailbox_->close();
  timers_.reset();
  behaviour_.reset();  // Before the outbox goes, as its destructor may post.
  cut_off();
  return ReadyQueue::Next::end;
}

void ServiceCore::abandon() noexcept {
  if (behaviour_ != nullptr) behaviour_->fail_current_call();
  cut_off();
}

std::uint64_t ServiceCore::posts_dropped() const noexcept {
  const ObjectLock lock = lock_object(this);
  return outbox_ != nullptr ? outbox_->dropped() : 0;
}

void ServiceCore::cut_off() noexcept {
  mailbox_->unwatch();
  add({.times = {}, .skipped = mailbox_->discard_all()});
  if (outbox_ != nullptr) outbox_->abandon();
}

void ServiceCore::add(const Counts& counts) noexcept {
  const ObjectLock lock = lock_object(this);
  counts_.times.running += counts.times.running;
  counts_.times.ready += counts.times.ready;
  counts_.times.parked += counts.times.parked;
  counts_.turns += counts.turns;
  counts_.handled += counts.handled;
  counts_.skipped += counts.skipped;
  counts_.exceptions += counts.exceptions;
}

ServiceStats ServiceCore::stats() const {
  const MailboxStats mail = mailbox_->stats();
  const ObjectLock lock = lock_object(this);
  return {.name = mailbox_->name(),
          .running = counts_.times.running,
          .ready = counts_.times.ready,
          .parked = counts_.times.parked,
          .turns = counts_.turns,
          .handled = counts_.handled,
          .skipped = counts_.skipped,
          .exceptions = counts_.exceptions,
          .outbox_length = outbox_ != nullptr ? outbox_->length() : 0,
          .posts_dropped = outbox_ != nullptr ? outbox_->dropped() : 0,
          .mailbox = mail};
}

Outbox& ServiceCore::outbox() {
  if (outbox_ == nullptr) {
    auto made = std::make_unique<Outbox>(outbox_capacity_, static_cast<MailListener&>(*this));
    const ObjectLock lock = lock_object(this);
    outbox_ = std::move(made);
  }
  return *outbox_;
}

Result<TimerId> ServiceCore::add_timer(TimePoint due, Duration period,
                                       ServiceContext::TimerCallback callback) {
  if (timers_ == nullptr) timers_ = std::make_unique<ServiceTimers>();
  if (timers_->size() >= max_timers_)
    return Error(Errc::full, "start a timer", mailbox_->name()).with_limit(max_timers_);
  return timers_->add(due, period, std::move(callback));
}

}  // namespace mt::detail
