// How workers share limits.memory, at moments that a running server meets only by chance.

#include <micro_thread/sched/current.h>
#include <micro_thread/sync/task_set.h>
#include <micro_thread/testing/test.h>
#include <sync_frame/internal/serve/memory_budget.h>

#include <array>
#include <list>
#include <thread>

namespace mt::detail::frame {
namespace {

constexpr std::size_t mib = std::size_t{1} << 20U;
constexpr std::size_t request_size = 15 * mib;

class Reader final : public MemoryAccount {
 public:
  explicit Reader(MemoryBudget& budget) noexcept : budget_(budget) { budget_.open(*this); }
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() {
    budget_.close(*this);
    budget_.count(*this, {});
  }

  /// Asks as a connection does.
  [[nodiscard]] bool may_read() noexcept {
    return !budget_.is_tight() || budget_.may_read(*this, request_size);
  }

  std::uint64_t received = 0;
  bool is_dropped = false;

 private:
  void on_memory() noexcept override {}
  std::optional<std::uint64_t> progress() const noexcept override { return received; }
  void drop() override { is_dropped = true; }
  std::string client_name() const override { return "a reader"; }

  MemoryBudget& budget_;
};

struct TwoWorkers {
  TwoWorkers() {
    first.set_limit(128 * mib, 16 * mib);
    second.set_limit(128 * mib, 16 * mib);
  }

  Reader& add_reader(MemoryBudget& budget, std::size_t held = 0) {
    Reader& reader = readers.emplace_back(budget);
    budget.count(reader, {.input = held});
    return reader;
  }

  std::array<MemoryCounters, 2> rows;
  RequestCounters requests;
  MemoryBudget first{{.worker = 0, .requests = requests, .routes = {}, .memory = rows}};
  MemoryBudget second{{.worker = 1, .requests = requests, .routes = {}, .memory = rows}};
  std::list<Reader> readers;
};

MT_TEST(MemoryBudget, AWorkerThatHasNotLookedForAWhileKnowsThatMemoryIsTight, .runs = 1) {
  TwoWorkers workers;
  Reader& reader = workers.add_reader(workers.first);
  EXPECT_TRUE(reader.may_read());
  workers.add_reader(workers.second, 100 * mib);
  EXPECT_FALSE(reader.may_read());
}

MT_TEST(MemoryBudget, AGrantIsNotGivenFromWhatAnotherWorkerHasTakenSince, .runs = 1) {
  TwoWorkers workers;
  workers.add_reader(workers.first, 70 * mib);
  Reader& reader = workers.add_reader(workers.first);
  workers.add_reader(workers.second, 30 * mib);
  EXPECT_FALSE(reader.may_read());
}

MT_TEST(MemoryBudget, ARequestThatHasItsMemoryIsReadToItsEndHoweverFullTheServerIs, .runs = 1) {
  TwoWorkers workers;
  workers.add_reader(workers.second, 100 * mib);
  EXPECT_TRUE(workers.add_reader(workers.first, request_size).may_read());
  EXPECT_FALSE(workers.add_reader(workers.first, mib).may_read());
}

TEST(MemoryBudget, AClientHasNotStalledWhileItsWorkerWasHeld) {
  using namespace std::chrono_literals;
  run([] {
    TwoWorkers workers;
    Reader& reader = workers.add_reader(workers.first, 100 * mib);
    TaskSet watcher;
    watcher.spawn([&] { workers.first.run(); }).value();
    for (int turn = 0; turn < 4; ++turn, sleep(1ms).value()) {
      reader.received += mib;
      std::this_thread::sleep_for(550ms);
    }
    EXPECT_FALSE(reader.is_dropped);

    for (const Deadline limit = 30s; !reader.is_dropped && !limit.passed();) sleep(10ms).value();
    EXPECT_TRUE(reader.is_dropped);
  });
}

}  // namespace
}  // namespace mt::detail::frame
