#include <sync_frame/grpc/internal/standard/standard_service.h>

#include <micro_thread/sched/current.h>
#include <sync_frame/internal/worker/blueprint.h>

namespace mt::detail::frame {

Result<void> StandardService::check_on() const {
  if (is_on(*blueprint_.config.peek())) return {};
  return mt::grpc::error(grpc::Code::unimplemented,
                         fmt::format("{} is turned off", definition_of(*this).name));
}

bool StandardService::is_offered(std::string_view name) const {
  return std::ranges::any_of(served_, [&](const std::shared_ptr<const grpc::Service>& service) {
    if (definition_of(*service).name != name) return false;
    const auto* standard = dynamic_cast<const StandardService*>(service.get());
    return standard == nullptr || standard->is_on(*blueprint_.config.peek());
  });
}

// The connection's GOAWAY must come first. Or a balancer would take the end of its Watch for a failure of the
// replica, and would open another on the same connection.
Error StandardService::take_leave() const {
  std::ignore =
      sleep(std::min<Duration>(std::chrono::milliseconds(100), blueprint_.config.peek()->timeouts.drain / 4));
  return mt::grpc::error(grpc::Code::unavailable, "this worker is stopping");
}

}  // namespace mt::detail::frame
