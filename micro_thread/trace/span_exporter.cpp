#include <micro_thread/trace/span_exporter.h>

#include <micro_thread/sched/current.h>
#include <micro_thread/service/scheduler_threads.h>
#include <micro_thread/trace/internal/sender.h>
#include <micro_thread/trace/internal/span_queue.h>

namespace mt {

using detail::trace::Sender;
using detail::trace::SpanQueue;

struct SpanExporter::State {
  State(detail::trace::Settings its_settings, SchedulerThreads its_thread) noexcept
      : settings(std::move(its_settings)), thread(std::move(its_thread)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (!has_queue) return;
    detail::Tracing::sink = nullptr;
    std::ignore = on_own_thread([this] {
      if (sender) sender->finish();
      sender.reset();
    });
    SpanQueue::close();
  }

  /// With none of the caller's deadline, cancel or trace.
  Result<void> on_own_thread(FunctionRef<void()> work) const {
    const Shield shield;
    const RequestScope untraced({});
    return thread.run_on(0, work);
  }

  detail::trace::Settings settings;
  SchedulerThreads thread;
  std::optional<Sender> sender;
  bool has_queue = false;
};

SpanExporter::SpanExporter() noexcept = default;
SpanExporter::SpanExporter(SpanExporter&&) noexcept = default;
SpanExporter& SpanExporter::operator=(SpanExporter&&) noexcept = default;
SpanExporter::~SpanExporter() = default;

Result<SpanExporter> SpanExporter::start() try {
  using detail::Tracing;
  detail::trace::Settings settings = detail::trace::Settings::from_environment();
  Tracing::passes_trace = settings.passes_trace;
  Tracing::passes_baggage = settings.passes_baggage;
  SpanExporter exporter;
  if (settings.url.empty()) return exporter;

  auto state = std::make_unique<State>(
      std::move(settings), SchedulerThreads::start({.count = 1, .scheduler = {.io_uring = false}}).value());
  state->has_queue = SpanQueue::open(state->settings.most_queued, state->settings.batch_size);
  if (!state->has_queue) return Error(Errc::busy, "start a SpanExporter").with_reason("the process has one");
  const auto begin = [&] {
    name_scheduler("span exporter");
    state->sender.emplace(state->settings);
  };
  state->on_own_thread(begin).value();
  Tracing::sampled_traces =
      static_cast<std::uint64_t>(state->settings.share * static_cast<double>(Tracing::all_traces));
  Tracing::follows_parent = state->settings.follows_parent;
  Tracing::most_attributes = state->settings.most_attributes;
  Tracing::longest_value = state->settings.longest_value;
  Tracing::sink = SpanQueue::put;
  exporter.state_ = std::move(state);
  return exporter;
} catch (const BadResult& thrown) {
  return thrown.error();
}

}  // namespace mt
