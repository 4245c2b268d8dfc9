// How a call's RequestContext crosses to the receiving process.

#include <micro_thread/mailbox/internal/shared_region.h>

#include <cstring>

namespace mt::detail {

void SharedRegion::write_context(std::size_t sender, std::size_t slot,
                                 const RequestContext& context) const noexcept {
  const std::string_view values = RequestContextAccess::data(context).values.view();
  SharedReply& call = reply(sender, slot);
  call.request_id.store(context.id(), std::memory_order_release);
  const SpanIds& trace = RequestContextAccess::data(context).trace;
  call.context_size.store(values.size() | (std::uint64_t{trace.flags} << 32U), std::memory_order_release);
  call.trace_high.store(trace.trace_high, std::memory_order_release);
  call.trace_low.store(trace.trace_low, std::memory_order_release);
  call.span.store(trace.span, std::memory_order_release);
  for (std::size_t offset = 0; offset < values.size(); offset += sizeof(SharedWord)) {
    std::uint64_t word = 0;
    values.copy(reinterpret_cast<char*>(&word), sizeof word, offset);
    context_words(sender, slot)[offset / sizeof word].store(word, std::memory_order_release);
  }
}

std::optional<RequestContext> SharedRegion::read_context(std::size_t sender, std::size_t slot,
                                                         std::uint64_t ticket) const {
  const SharedReply& call = reply(sender, slot);
  const std::uint64_t size_and_flags = call.context_size.load();
  RequestData data{.id = call.request_id.load(),
                   .trace = {call.trace_high.load(), call.trace_low.load(), call.span.load(),
                             static_cast<std::uint8_t>(size_and_flags >> 32U)}};
  if (const std::size_t size = std::min<std::size_t>(size_and_flags & UINT32_MAX, RequestContext::max_bytes);
      size != 0) {
    Buffer values;
    values.resize(size);
    for (std::size_t offset = 0; offset < size; offset += sizeof(SharedWord)) {
      const std::uint64_t word = context_words(sender, slot)[offset / sizeof word].load();
      std::memcpy(values.data() + offset, &word, std::min(sizeof word, size - offset));
    }
    data.values = SharedBytes({values.view()});
  }
  // Checked last: if any word above was a later call's, the status has changed too.
  if (call.status.load() != SharedReply::word(ticket, SharedReply::waiting)) return std::nullopt;
  return RequestContextAccess::make(std::move(data));
}

}  // namespace mt::detail
