#include <micro_thread/service/service_context.h>

#include <micro_thread/mailbox/internal/sender_state.h>
#include <micro_thread/service/internal/service_core.h>

namespace mt {
namespace {

class PostedBytes final : public detail::Posted {
 public:
  explicit PostedBytes(std::string_view bytes) : bytes_(bytes), outgoing_{bytes_} { message = &outgoing_; }

 private:
  Buffer bytes_;
  detail::SenderState::Outgoing outgoing_;
};

}  // namespace

std::string_view ServiceContext::name() const noexcept { return core_.mailbox_->name(); }

Result<bool> ServiceContext::offer(detail::SendQueue& queue, void* message) {
  Result<bool> placed = queue.offer(message);
  if (!placed || *placed) return placed;
  if (auto room = core_.outbox().check_room(queue); !room) return room.error();
  return false;
}

void ServiceContext::keep(std::shared_ptr<detail::SendQueue> queue, std::unique_ptr<detail::Posted> posted) {
  core_.outbox().add(std::move(queue), std::move(posted));
}

Result<void> ServiceContext::post(const ProcessSender& to, std::string_view bytes) {
  if (auto ours = to.state_->check_process(); !ours) return ours;
  detail::SenderState::Outgoing outgoing{bytes};
  const Result<bool> placed = offer(*to.state_, &outgoing);
  if (!placed) return placed.error();
  if (!*placed) keep(to.state_, std::make_unique<PostedBytes>(bytes));
  return {};
}

Result<TimerId> ServiceContext::after(Deadline time, TimerCallback callback) {
  return core_.add_timer(time.time(), Duration::zero(), std::move(callback));
}

Result<TimerId> ServiceContext::every(Duration period, TimerCallback callback) {
  if (period <= Duration::zero())
    return Error(std::errc::invalid_argument, "start a timer").with_reason("the period must be positive");
  return core_.add_timer(Deadline(period).time(), period, std::move(callback));
}

void ServiceContext::cancel(TimerId timer) noexcept {
  if (core_.timers_ != nullptr) core_.timers_->cancel(timer);
}

void ServiceContext::exit() noexcept { core_.ask_to_exit(); }

}  // namespace mt
