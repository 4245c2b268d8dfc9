#include <micro_thread/sync/request_context.h>

#include <micro_thread/sched/internal/scheduler.h>

#include <bit>

namespace mt {
namespace {

using detail::LocalValues;
using detail::RequestData;
using detail::Scheduler;

MT_THREAD_LOCAL const RequestData* plain_thread_context = nullptr;

struct PairHeader {
  std::uint16_t name_size;
  std::uint16_t value_size;
};
using PairHeaderBytes = std::array<char, sizeof(PairHeader)>;
static_assert(RequestContext::max_bytes <= UINT16_MAX);

/// Where a name and its value stand among all the values. It is empty, and at the end, if there is none.
struct PairPlace {
  std::size_t begin;
  std::size_t end;
};

PairPlace find_pair(std::string_view values, std::string_view name) noexcept {
  for (std::size_t begin = 0; begin + sizeof(PairHeader) <= values.size();) {
    PairHeaderBytes bytes{};
    values.copy(bytes.data(), bytes.size(), begin);
    const auto header = std::bit_cast<PairHeader>(bytes);
    const std::size_t end = begin + sizeof header + header.name_size + header.value_size;
    if (values.substr(begin + sizeof header, header.name_size) == name)
      return {begin, std::min(end, values.size())};
    begin = end;
  }
  return {values.size(), values.size()};
}

}  // namespace

RequestContext RequestContext::current() noexcept {
  RequestContext context;
  if (Scheduler* scheduler = Scheduler::current()) {
    if (const LocalValues* locals = scheduler->running().inherited_locals.get())
      context.data_ = locals->request;
  } else if (plain_thread_context != nullptr) {
    context.data_ = *plain_thread_context;
  }
  return context;
}

std::optional<std::string_view> RequestContext::get(std::string_view name) const noexcept {
  const std::string_view values = data_.values.view();
  const PairPlace pair = find_pair(values, name);
  if (pair.begin == pair.end) return std::nullopt;
  return values.substr(0, pair.end).substr(pair.begin + sizeof(PairHeader) + name.size());
}

Result<RequestContext> RequestContext::with(std::string_view name, std::string_view value) const {
  const std::string_view values = data_.values.view();
  const PairPlace old = find_pair(values, name);
  const std::string_view before = values.substr(0, old.begin);
  const std::string_view after = values.substr(old.end);
  if (before.size() + after.size() + sizeof(PairHeader) + name.size() + value.size() > max_bytes) {
    return Error(Errc::too_large, "set the request context's value", name)
        .with_reason("see RequestContext::max_bytes")
        .with_limit(max_bytes);
  }
  const auto header = std::bit_cast<PairHeaderBytes>(
      PairHeader{static_cast<std::uint16_t>(name.size()), static_cast<std::uint16_t>(value.size())});
  return detail::RequestContextAccess::make(
      {data_.id, detail::SharedBytes({before, {header.data(), header.size()}, name, value, after}),
       data_.trace});
}

RequestScope::RequestScope(const RequestContext& context) {
  const RequestData& data = detail::RequestContextAccess::data(context);
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) {
    data_ = data;
    outer_on_thread_ = std::exchange(plain_thread_context, &data_);
    place_ = Place::plain_thread;
    return;
  }
  LocalValues::Pointer& locals = scheduler->running().inherited_locals;
  if (locals ? locals->request.is(data) : data.empty()) return;
  if (!locals) locals.swap(scheduler->spare_locals());
  data_ = std::exchange(LocalValues::unshare(locals).request, data);
  place_ = Place::micro_thread;
}

void RequestScope::restore() noexcept {
  if (place_ == Place::plain_thread) {
    plain_thread_context = outer_on_thread_;
    return;
  }
  Scheduler* scheduler = Scheduler::current();
  if (scheduler == nullptr) return;  // In a forked child.
  LocalValues::Pointer& locals = scheduler->running().inherited_locals;
  if (data_.empty() && (!locals || locals->entries.empty())) {
    if (locals && locals->use_count() == 1) {
      locals->request = {};
      locals.swap(scheduler->spare_locals());
    }
    locals.reset();
  } else {
    LocalValues::unshare(locals).request = std::move(data_);
  }
}

}  // namespace mt
