// The span of each try of a sampled request.

#include <micro_thread/client/internal/policy/outcome.h>

#include <micro_thread/span/detail/conventions.h>

namespace mt::detail {

void Try::describe(SpanRecord& its_span, const Error* /*failure*/) const {
  const std::string& backend = replica->group.options.name;
  its_span.name = backend.empty() ? "call" : backend;
}

void begin_try_span(Try& one, std::size_t number, bool is_hedge) noexcept try {
  SpanPointer span = begin_client_span();
  if (!span) return;
  span->set("mt.try.number", static_cast<std::int64_t>(number));
  if (is_hedge) span->set_value("mt.try.hedge", true);
  one.span = span.release();
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it goes without one
}

void end_try_span(Try& one, const Error* failure, bool was_abandoned) noexcept {
  end_span(SpanPointer(std::exchange(one.span, nullptr)), [&](SpanRecord& span) {
    const Replica& replica = *one.replica;
    describe_server(span, *replica.shown_address, replica.target.host);
    if (!replica.group.options.name.empty()) span.set("peer.service", replica.group.options.name);
    if (was_abandoned) span.set_value("mt.try.abandoned", true);
    if (failure != nullptr && !was_abandoned) span.fail(*failure);
    one.describe(span, failure);
  });
}

}  // namespace mt::detail
