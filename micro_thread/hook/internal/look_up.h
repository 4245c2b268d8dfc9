#pragma once

#include <micro_thread/hook/internal/waiting.h>
#include <micro_thread/net/internal/resolver_pool.h>

#include <string>

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

/// A copy of a C string that may be null.
class OwnedText {
 public:
  explicit OwnedText(const char* text) {
    if (text != nullptr) text_ = text;
  }
  [[nodiscard]] const char* get() const noexcept { return text_ ? text_->c_str() : nullptr; }

 private:
  std::optional<std::string> text_;
};

/// Runs `work` among `mt::resolve`'s lookups. The caller may give up first, so `work` owns all that it uses,
/// and its result frees itself. `errno` is the work's afterwards, if it set that; with no result, it says
/// why.
template <class Work>
[[nodiscard]] std::optional<std::invoke_result_t<Work&>> look_up(Work work) {
  const int before = errno;
  auto job = [work = std::move(work), before]() mutable {
    errno = before;
    auto result = work();
    return std::pair(std::move(result), errno);
  };
  auto outcome = run_on<decltype(job)>(resolver_pool(), std::move(job), {}, OnInterrupt::abandon);
  errno = outcome ? outcome->second : outcome.error().code().default_error_condition().value();
  if (!outcome) return std::nullopt;
  return std::move(outcome->first);
}

}  // namespace mt::detail::hook

#pragma GCC visibility pop
