#pragma once

#include <micro_thread/base/deadline.h>
#include <sync_frame/log.h>

#include <exception>
#include <utility>

namespace mt::detail::frame {

/// Logs what clients can make happen at any rate, up to some lines a second, and counts the rest.
class Throttle {
 public:
  explicit Throttle(log::Level level, unsigned per_second = 1) noexcept
      : level_(level), per_second_(per_second) {}

  template <class... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    if (const TimePoint time = now(); time >= renewal_) {
      renewal_ = time + std::chrono::seconds(1);
      allowance_ = per_second_;
    }
    if (allowance_ == 0) {
      ++left_out_;
      return;
    }
    --allowance_;
    std::string line = fmt::format(format, std::forward<Args>(args)...);
    if (left_out_ != 0) line += fmt::format(" ({} such lines were left out)", std::exchange(left_out_, 0));
    log::write(level_, line);
  }

 private:
  log::Level level_;
  unsigned per_second_;
  unsigned allowance_ = 0;
  std::uint64_t left_out_ = 0;
  TimePoint renewal_;
};

/// What the exception being handled says.
inline std::string exception_text() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace mt::detail::frame
