#pragma once

// What the tests of the database clients share.

#include <sync_frame/sync_frame.h>

#include "eventually.h"
#include "server_process.h"
#include "support/peers.h"

/// A REAL_TEST that needs that program.
#define SERVER_TEST(program, suite, name)         \
  static void suite##_##name##_body();            \
  TEST(suite, name) {                             \
    servers::need_program(program);               \
    if (IsSkipped() || HasFatalFailure()) return; \
    run_test(suite##_##name##_body, {});          \
  }                                               \
  static void suite##_##name##_body()

#define EXPECT_COMES(...) EXPECT_TRUE(servers::eventually([&] { return __VA_ARGS__; }))
#define ASSERT_COMES(...) ASSERT_TRUE(servers::eventually([&] { return __VA_ARGS__; }))

/// The sum over a metric's series that have the label, if one is given.
inline double metric_total(std::string_view name, const std::string& label = {},
                           std::string_view value = {}) {
  double total = 0;
  for (const mt::Metric& metric : mt::read_metrics().value()) {
    const auto found = metric.labels.find(label);
    if (metric.name == name && (label.empty() || (found != metric.labels.end() && found->second == value)))
      total += metric.value;
  }
  return total;
}

/// What `--check-config` prints, with its exit code first.
inline std::string check_config(mt::FunctionRef<void(mt::App&)> describe, std::vector<std::string> flags) {
  flags.emplace_back("--check-config");
  mt::App app(std::move(flags));
  describe(app);
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  const int code = app.run();
  return fmt::format("{} {}{}", code, testing::internal::GetCapturedStdout(),
                     testing::internal::GetCapturedStderr());
}

/// Callers that keep calling until this is destroyed. `call(caller)` checks its reply, and gives whether it
/// had one.
class SteadyLoad {
 public:
  SteadyLoad(int callers, std::function<bool(int caller)> call)
      : call_(std::move(call)), successes_(static_cast<std::size_t>(callers)) {
    for (const int caller : upto(callers)) {
      tasks_.push_back(start([this, caller] {
        while (!is_over_ && mt::sleep(1ms))
          ++(call_(caller) ? successes_[static_cast<std::size_t>(caller)] : failures);
      }));
    }
  }
  SteadyLoad(const SteadyLoad&) = delete;
  SteadyLoad& operator=(const SteadyLoad&) = delete;
  ~SteadyLoad() {
    is_over_ = true;
    for (mt::Task<>& task : tasks_) task.join();
  }

  /// Waits until every caller has had some more replies.
  [[nodiscard]] bool all_get_replies() const {
    std::vector<int> wanted = successes_;
    for (int& count : wanted) count += 10;
    return servers::eventually([&] { return std::ranges::equal(successes_, wanted, std::greater_equal()); });
  }

  int failures = 0;

 private:
  std::function<bool(int)> call_;
  std::vector<int> successes_;
  bool is_over_ = false;
  std::vector<mt::Task<>> tasks_;
};

/// A counter that one caller alone adds to. Each reply must follow from what that caller has sent.
class CheckedCounter {
 public:
  template <class T>
  bool check(const mt::Result<T>& reply) {
    if (!reply) {
      most_ += reply.error().may_have_been_sent() ? 1 : 0;
      return false;
    }
    EXPECT_LE(*reply, ++most_) << "an increment ran twice, or another caller's reply came";
    EXPECT_GT(*reply, may_lose_writes ? 0 : last_);
    last_ = *reply;
    return true;
  }

  /// Set it before a crash or a failover.
  bool may_lose_writes = false;

 private:
  long last_ = 0;
  long most_ = 0;
};
