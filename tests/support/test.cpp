#include "support/test.h"

#include <cstdlib>
#include <mutex>

#include "support/process.h"

namespace {

std::mutex log_mutex;
std::string log_text;

}  // namespace

CapturedLog::CapturedLog()
    : earlier_(mt::set_log_sink([](std::string_view line) {
        const std::lock_guard lock(log_mutex);
        log_text += fmt::format("{}\n", line);
      })) {}

CapturedLog::~CapturedLog() {
  const bool is_outermost = mt::set_log_sink(earlier_) != earlier_;
  if (is_outermost) (void)take();  // Or the next test would get it.
}

std::string CapturedLog::take() {
  const std::lock_guard lock(log_mutex);
  return std::exchange(log_text, {});
}

void run_test(void (*body)(), const mt::SchedulerOptions& options) {
  const CapturedLog log;
  const std::size_t descriptors = open_descriptors();
  mt::run(body, options);
  EXPECT_EQ(CapturedLog::take(), "");
  EXPECT_EQ(open_descriptors(), descriptors);
}

bool eventually(mt::FunctionRef<bool()> holds) {
  for (const mt::Deadline end = 10s; !holds(); mt::sleep(1ms)) {
    if (end.passed()) return false;
  }
  return true;
}

int main(int argc, char** argv) {
  ::setenv("RC_PARAMS", "seed=20240229", 0);  // NOLINT(concurrency-mt-unsafe): set it to try another seed
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}

bool lacks_io_uring() {
  if (mt::io_stats().batching) return false;
  const auto is_set = [](const char* name, std::string_view value) {
    const char* found = std::getenv(name);
    return found != nullptr && found == value;
  };
  if (is_set("CI", "true") && !is_set("MT_IO_URING", "0")) ADD_FAILURE() << "io_uring is not available";
  [] { GTEST_SKIP() << "io_uring is not in use"; }();
  return true;
}
