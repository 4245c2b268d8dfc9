#include <micro_thread/span/span.h>

#include <micro_thread/span/detail/span_record.h>
#include <micro_thread/span/detail/trace_headers.h>

namespace mt {
namespace {

using detail::RequestContextAccess;

RequestContext context_under(std::string_view traceparent) {
  RequestContext context = RequestContext::current();
  if (context.get(detail::tracestate_name)) context = context.with(detail::tracestate_name, {}).value();
  RequestContextAccess::edit(context).trace = detail::parse_traceparent(traceparent);
  return context;
}

}  // namespace

Span::Span(std::string_view name) : scope_(begin(name, RequestContext::current())) {}

Span::Span(std::string_view name, std::string_view traceparent)
    : scope_(begin(name, context_under(traceparent))) {}

RequestContext Span::begin(std::string_view name, RequestContext context) {
  if (detail::Tracing::is_on()) record_ = detail::enter_span(context, detail::SpanRecord::Kind::internal);
  if (record_) record_->name = name.substr(0, detail::SpanRecord::longest_text);
  return context;
}

Span::~Span() {
  detail::end_span(std::move(record_), [this](detail::SpanRecord& span) {
    if (!span.failure && std::uncaught_exceptions() > exceptions_)
      span.fail("exception", "an exception ended it");
  });
}

void Span::set(std::string_view key, std::string_view value) const {
  if (record_) record_->set(key, value);
}

void Span::set(std::string_view key, double value) const {
  if (record_) record_->set_value(key, value);
}

void Span::set_number(std::string_view key, std::int64_t value, bool is_bool) const {
  using Value = detail::SpanRecord::Value;
  if (record_) record_->set_value(key, is_bool ? Value(value != 0) : Value(value));
}

void Span::fail(std::string_view description) const {
  if (record_) record_->failure = description.substr(0, detail::SpanRecord::longest_text);
}

void Span::fail(const Error& error) const {
  if (record_) record_->fail(error);
}

std::string current_traceparent() {
  const detail::SpanIds ids = RequestContextAccess::data(RequestContext::current()).trace;
  if (ids.span == 0) return {};
  const detail::Traceparent text = detail::format_traceparent(ids);
  return {text.data(), text.size()};
}

std::string current_trace_id() {
  const std::string whole = current_traceparent();
  return whole.empty() ? whole : whole.substr(3, 32);
}

}  // namespace mt
