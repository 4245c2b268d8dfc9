#pragma once

#include <micro_thread/grpc/internal/channel_state.h>
#include <micro_thread/span/detail/trace_headers.h>

namespace mt::detail::grpc {

/// The head that every try of one call sends.
struct Request {
  /// `its_setup` must outlive it.
  Request(const Setup& its_setup, const Method& its_method, const mt::grpc::CallOptions& options) noexcept
      : setup(its_setup),
        method(its_method),
        gzip(options.gzip.value_or(its_setup.options.gzip)),
        is_idempotent(options.idempotent.value_or(its_method.is_idempotent)) {}

  /// Fails for metadata that cannot be sent.
  [[nodiscard]] Result<void> add_metadata(const mt::grpc::Metadata& more);

  [[nodiscard]] bool has_metadata() const noexcept { return !metadata.empty() || !setup.metadata.empty(); }

  /// What differs from try to try.
  struct Destination {
    std::string_view authority;  ///< Unless the options have one.
    bool is_tls;
    std::string_view timeout;  ///< Empty if it has no deadline.
    const TraceHeaders& trace;
  };
  void write_head(const Destination& to, http2::FieldList& head) const;

  /// Names the method in an Error that has no peer.
  [[nodiscard]] Error named(const Error& error) const noexcept {
    return error.peer().empty() ? error.with_peer(method.path) : error;
  }

  const Setup& setup;
  Method method;
  bool gzip;
  bool is_idempotent;
  HttpFields metadata;  ///< The call's own, as it goes on the wire.
  /// The caller's. Its head may be written in another micro-thread.
  RequestContext context = RequestContext::current();
};

}  // namespace mt::detail::grpc
