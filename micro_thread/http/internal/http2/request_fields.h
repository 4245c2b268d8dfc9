#pragma once

#include <micro_thread/http/detail/http2/fields.h>
#include <micro_thread/http/internal/call.h>
#include <micro_thread/span/detail/trace_headers.h>

namespace mt::detail::http {

/// A request's head, as HTTP/2 has it. It borrows from the call and the route.
class RequestFields {
 public:
  RequestFields(const Call& call, const Route& route);
  RequestFields(const RequestFields&) = delete;
  RequestFields& operator=(const RequestFields&) = delete;

  [[nodiscard]] const http2::FieldList& list() const noexcept { return list_; }

 private:
  RequestContext context_ = RequestContext::current();
  TraceHeaders trace_{context_};
  http2::FieldList list_;
  std::string path_;
  std::array<char, 20> length_{};
};

}  // namespace mt::detail::http
