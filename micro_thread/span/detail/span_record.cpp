#include <micro_thread/span/detail/span_record.h>

#include <micro_thread/sched/internal/scheduler.h>
#include <micro_thread/span/detail/trace_headers.h>
#include <pthread.h>

#include <random>

namespace mt::detail {

constinit std::atomic<void (*)(const SpanRecord&)> Tracing::sink{nullptr};
constinit std::atomic<std::uint64_t> Tracing::sampled_traces{0};
constinit std::atomic<bool> Tracing::follows_parent{true};
constinit std::atomic<bool> Tracing::passes_trace{true};
constinit std::atomic<bool> Tracing::passes_baggage{true};
constinit std::atomic<std::size_t> Tracing::most_attributes{0};
constinit std::atomic<std::size_t> Tracing::longest_value{0};

namespace {

/// Two counters with random starts, so that a trace's id has 128 bits of chance. Zero until they are seeded.
MT_THREAD_LOCAL std::array<std::uint64_t, 2> id_counters{};

[[gnu::cold, gnu::noinline]] void seed_ids() {
  // Or a forked child would repeat its parent's ids.
  [[maybe_unused]] static const int registered = ::pthread_atfork(nullptr, nullptr, [] { id_counters = {}; });
  std::random_device device;
  for (std::uint64_t& counter : id_counters)
    counter = std::uniform_int_distribution<std::uint64_t>(1)(device);
}

/// Never zero. A standard engine would cost an unsampled request several times as much.
std::uint64_t next_id(std::uint64_t& counter) noexcept {
  counter += 0x9e3779b97f4a7c15U;
  const std::uint64_t mixed = (counter ^ (counter >> 32U)) * 0xd6e8feb86659fd93U;
  return std::max<std::uint64_t>(mixed ^ (mixed >> 32U), 1);
}

[[gnu::noinline]] SpanPointer new_record(const RequestContext& context, SpanIds ids, std::uint64_t parent,
                                         SpanRecord::Kind kind) {
  auto span =
      std::make_unique<SpanRecord>(SpanRecord{.ids = ids, .parent = parent, .kind = kind, .start = now()});
  span->tracestate = context.get(tracestate_name).value_or("").substr(0, longest_tracestate);
  return span;
}

}  // namespace

void SpanRecord::set_value(std::string_view key, Value value) {
  constexpr std::size_t usual_count = 16;
  key = key.substr(0, longest_text);
  const auto known =
      std::ranges::find(attributes, key, [](const auto& one) { return std::string_view(one.first); });
  if (known != attributes.end()) {
    known->second = std::move(value);
  } else if (attributes.size() < Tracing::most_attributes.load(std::memory_order_relaxed)) {
    attributes.reserve(usual_count);
    attributes.emplace_back(key, std::move(value));
  } else {
    ++dropped_attributes;
  }
}

void SpanRecord::set(std::string_view key, std::string_view text) {
  set_value(key, std::string(text.substr(0, Tracing::longest_value.load(std::memory_order_relaxed))));
}

void SpanRecord::fail(std::string_view type, std::string_view description) {
  set("error.type", type);
  failure = description;
}

void SpanRecord::fail(const Error& error) {
  const std::string cause = error.code().message();
  fail(cause, fmt::format("{}: {}", error.step(), cause));
}

SpanPointer enter_span(RequestContext& context, SpanRecord::Kind kind) noexcept try {
  if (id_counters[0] == 0) [[unlikely]]
    seed_ids();
  SpanIds& ids = RequestContextAccess::edit(context).trace;
  const std::uint64_t parent = std::exchange(ids.span, next_id(id_counters[0]));
  if (parent == 0) {
    ids.trace_high = next_id(id_counters[0]);
    ids.trace_low = next_id(id_counters[1]);
  }
  if (parent == 0 || !Tracing::follows_parent.load(std::memory_order_relaxed)) {
    const bool is_chosen =
        ids.trace_low % Tracing::all_traces < Tracing::sampled_traces.load(std::memory_order_relaxed);
    ids.flags = static_cast<std::uint8_t>((ids.flags & SpanIds::random_trace_id) |
                                          (is_chosen ? SpanIds::sampled : 0));
  }
  return ids.is_sampled() ? new_record(context, ids, parent, kind) : nullptr;
} catch (const std::exception&) {
  return nullptr;
}

SpanPointer begin_client_span(const RequestContext& context) noexcept try {
  const SpanIds& outer = RequestContextAccess::data(context).trace;
  if (!outer.is_sampled() || !Tracing::is_on()) return nullptr;
  if (id_counters[0] == 0) seed_ids();
  return new_record(context, {outer.trace_high, outer.trace_low, next_id(id_counters[0]), outer.flags},
                    outer.span, SpanRecord::Kind::client);
} catch (const std::exception&) {
  return nullptr;
}

RequestContext context_inside(const SpanRecord& span) noexcept {
  RequestContext context = RequestContext::current();
  RequestContextAccess::edit(context).trace = span.ids;
  return context;
}

void end_span(SpanPointer span, FunctionRef<void(SpanRecord&)> describe) noexcept try {
  const auto sink = span ? Tracing::sink.load(std::memory_order_acquire) : nullptr;
  if (sink == nullptr) return;
  describe(*span);
  sink(*span);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the request matters more than its span
}

}  // namespace mt::detail
