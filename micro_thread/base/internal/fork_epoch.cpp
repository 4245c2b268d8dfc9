#include <micro_thread/base/internal/fork_epoch.h>

#include <pthread.h>

namespace mt::detail {

unsigned fork_epoch() noexcept {
  static unsigned epoch = 0;  // Written only while the child has one thread.
  [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, [] { ++epoch; });
  return epoch;
}

}  // namespace mt::detail
