#pragma once

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/service/internal/service_core.h>

#include <string_view>
#include <unordered_map>

namespace mt::detail {

/// The running services that have names. Thread-safe.
class ServiceNames {
 public:
  [[nodiscard]] Result<void> add(const std::shared_ptr<ServiceCore>& service) {
    const std::string& name = service->mailbox()->name();
    const std::lock_guard lock(mutex_);
    if (service->is_named() && !by_name_.try_emplace(name, service).second)
      return Error(Errc::name_taken, "spawn", name);
    return {};
  }

  void remove(const ServiceCore& service) noexcept {
    const std::lock_guard lock(mutex_);
    if (service.is_named()) by_name_.erase(service.mailbox()->name());
  }

  [[nodiscard]] std::shared_ptr<ServiceCore> find(std::string_view name) const {
    const std::lock_guard lock(mutex_);
    const auto found = by_name_.find(name);
    return found != by_name_.end() ? found->second : nullptr;
  }

 private:
  mutable ThreadMutex mutex_;
  std::unordered_map<std::string_view, std::shared_ptr<ServiceCore>> by_name_;  // Keys lie in the values.
};

}  // namespace mt::detail
