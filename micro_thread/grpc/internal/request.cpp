#include <micro_thread/grpc/internal/request.h>

#include <micro_thread/grpc/detail/headers.h>
#include <micro_thread/http/detail/text.h>
#include <micro_thread/span/detail/span_record.h>

namespace mt::detail::grpc {

Result<void> Request::add_metadata(const mt::grpc::Metadata& more) {
  for (const auto& [name, value] : more) {
    if (auto encoded = encode_metadata(name, value, metadata); !encoded) return encoded;
  }
  return {};
}

void Request::write_head(const Destination& to, http2::FieldList& head) const {
  head.add_constant(":method", "POST");
  head.add_constant(":scheme", to.is_tls ? std::string_view("https") : std::string_view("http"));
  head.add_constant(":path", method.path);
  // What the options own is copied, as a cancelled call's head may wait in nghttp2 for longer than they live.
  head.add_value(":authority", setup.options.authority.empty() ? to.authority : setup.options.authority);
  if (!to.timeout.empty()) head.add_unique_value("grpc-timeout", to.timeout);
  head.add_constant("te", "trailers");
  head.add_constant("content-type", "application/grpc");
  if (gzip) head.add_constant("grpc-encoding", "gzip");
  head.add_constant("grpc-accept-encoding", "gzip");
  const std::string* agent = nullptr;
  for (const HttpFields* fields : {&setup.metadata, &metadata}) {
    for (const auto& [name, value] : *fields) {
      if (name == "user-agent") {
        agent = &value;
      } else if (!to.trace.replaces(value) || name != traceparent_name) {
        head.add(name, value);
      }
    }
  }
  const auto find = [&](std::string_view name) {
    const auto own = http::find_field(metadata, name);
    return own ? own : http::find_field(setup.metadata, name);
  };
  // A request's calls send the same traceparent unless each has a span. HPACK's table then saves encoding it
  // again.
  const bool repeats = !RequestContextAccess::data(context).trace.is_sampled() || !Tracing::is_on();
  to.trace.for_each(find, [&](std::string_view name, std::string_view value) {
    repeats&& name == traceparent_name ? head.add_value(name, value) : head.add_unique_value(name, value);
  });
  agent != nullptr ? head.add_value("user-agent", *agent) : head.add_constant("user-agent", "grpc-mt");
}

}  // namespace mt::detail::grpc
