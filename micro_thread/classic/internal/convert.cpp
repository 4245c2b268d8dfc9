#include <micro_thread/classic/internal/convert.h>

#include <micro_thread/base/internal/report.h>

#include <atomic>
#include <cerrno>

namespace mt::detail {

void set_errno(const Error& error) noexcept {
  static std::atomic<bool> warned{false};
  if (error == Errc::forked && !warned.exchange(true)) warn(error.message());
  errno = error == Errc::timed_out ? ETIME : error.code().default_error_condition().value();
}

}  // namespace mt::detail
