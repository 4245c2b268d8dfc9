#pragma once

// Asks every scheduler of the process one question, at once.

#include <micro_thread/base/detail/thread_mutex.h>
#include <micro_thread/base/function_ref.h>
#include <micro_thread/sched/internal/scheduler.h>

#include <condition_variable>
#include <functional>

namespace mt::detail {

/// Runs `work` on a plain thread: the caller's, or else a new one, while the caller is parked. Not on the
/// offload pool, as that being full may be what a report is about.
[[nodiscard]] Result<void> run_apart(const char* what, FunctionRef<void()> work);

/// One scheduler's share of a survey.
class Question : public Visit {
 public:
  enum class State : std::uint8_t { open, answered, gone };

  Question(const Question&) = delete;
  Question& operator=(const Question&) = delete;

  /// Blocks until it is settled, or its scheduler has given no sign of life for `patience`.
  [[nodiscard]] State wait(Duration patience);

  /// For a long answer: call it often, and it lets the other micro-threads run every 200 µs. False if the
  /// scheduler is stopping.
  [[nodiscard]] bool give_way();

 protected:
  Question() = default;
  ~Question() = default;
  virtual void answer(Scheduler& scheduler) = 0;

 private:
  void run(Scheduler& scheduler) noexcept override;
  void on_gone() noexcept override { settle(State::gone); }
  void settle(State state) noexcept;

  ThreadMutex mutex_;
  std::condition_variable settled_;
  State state_ = State::open;
  std::atomic<TimePoint> last_sign_{std::chrono::steady_clock::now()};
};

template <class Answer>
struct Surveyed {
  std::shared_ptr<Listing> scheduler;
  std::optional<Answer> answer;  ///< Empty if it is stuck.
};

/// Blocks, so call it on a plain thread. `ask` may run after this has returned: it must borrow nothing.
template <class Answer>
std::vector<Surveyed<Answer>> survey(Duration patience,
                                     const std::function<Answer(Scheduler&, Question&)>& ask) {
  struct Asked final : Question {
    void answer(Scheduler& scheduler) override { result = function(scheduler, *this); }
    std::function<Answer(Scheduler&, Question&)> function;
    Answer result;
  };
  std::vector<std::pair<std::shared_ptr<Listing>, std::shared_ptr<Asked>>> pending;
  for (const std::shared_ptr<Listing>& listing : Listing::all()) {
    const auto question = pending.emplace_back(listing, std::make_shared<Asked>()).second;
    question->function = ask;
    listing->invite(question);
  }
  std::vector<Surveyed<Answer>> all;
  for (const auto& [listing, question] : pending) {
    const Question::State state = question->wait(patience);
    if (state == Question::State::open) all.push_back({listing, std::nullopt});
    if (state == Question::State::answered) all.push_back({listing, std::move(question->result)});
  }
  return all;
}

/// The CPU time that a scheduler's thread has used; zero once it has ended.
[[nodiscard]] Duration cpu_time_of(const Listing& scheduler) noexcept;

}  // namespace mt::detail
