#pragma once

// What every test file starts from.

#include <gmock/gmock.h>
#include <micro_thread/micro_thread.h>
#include <micro_thread/testing/test.h>

#include <ranges>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;
using mt::Errc;
using testing::ElementsAre;
using testing::HasSubstr;

#define SCHEDULER_TEST(suite, name, ...)                                \
  static void suite##_##name##_body();                                  \
  TEST(suite, name) { run_test(suite##_##name##_body, {__VA_ARGS__}); } \
  static void suite##_##name##_body()

/// A test whose body is a scheduler's first micro-thread, on real or on virtual time, in the usual order.
/// The kit's `MT_TEST` is for those that hold in any order.
#define REAL_TEST(suite, name) SCHEDULER_TEST(suite, name, )
#define VIRTUAL_TEST(suite, name) SCHEDULER_TEST(suite, name, .virtual_time = true)

/// Also fails if the body leaves a micro-thread that ignores the stop, a warning or a descriptor behind.
void run_test(void (*body)(), const mt::SchedulerOptions& options);

template <class T>
std::string outcome(const mt::Result<T>& result) {
  return result ? "ok" : result.error().message();
}

#define EXPECT_OK(...) EXPECT_EQ(outcome(__VA_ARGS__), "ok")
#define ASSERT_OK(...) ASSERT_EQ(outcome(__VA_ARGS__), "ok")

template <class T, class Code>
testing::AssertionResult fails_with(const mt::Result<T>& result, Code code) {
  if (result.failed_with(code)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the outcome is: " << outcome(result);
}

#define EXPECT_FAILS(result, code) EXPECT_TRUE(fails_with(result, code))

/// Whether a test that needs io_uring must stop. It has then been skipped, or under `CI=true` it has failed,
/// unless `MT_IO_URING=0` asks for that.
[[nodiscard]] bool lacks_io_uring();

/// Spawns a joined child, or throws.
template <class F>
auto start(F&& body, const mt::SpawnOptions& options = {}) {
  return mt::spawn(std::forward<F>(body), options).value();
}

/// Parks until the micro-thread is cancelled or past its deadline.
inline mt::Result<void> hang() { return mt::sleep_until(mt::Deadline::never()); }

/// Sleeps in short steps until `holds()`. False after ten seconds.
[[nodiscard]] bool eventually(mt::FunctionRef<bool()> holds);

inline auto upto(int count) { return std::views::iota(0, count); }

class Stopwatch {
 public:
  [[nodiscard]] mt::Duration elapsed() const { return mt::now() - start_; }

 private:
  mt::TimePoint start_ = mt::now();
};

/// Collects the library's warnings while it lives.
class CapturedLog {
 public:
  CapturedLog();
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog();

  /// All lines since the last call.
  [[nodiscard]] static std::string take();

 private:
  mt::LogSink earlier_;
};
