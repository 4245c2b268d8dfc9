#pragma once

#include <micro_thread/grpc/detail/headers.h>
#include <micro_thread/grpc/server_call.h>
#include <sync_frame/http_message.h>

namespace mt::detail::frame {

/// The part of a call that is the same over gRPC and over JSON: what it learns from its request, and the
/// metadata that its handler adds.
class CallBase : public grpc::ServerStream {
 public:
  std::string_view method() const noexcept final { return path_; }
  const Endpoint& peer() const noexcept final { return request_.peer; }
  const std::shared_ptr<const TlsInfo>& tls() const noexcept final { return request_.tls; }
  const grpc::Metadata& metadata() final;
  void add_header(std::string_view name, std::string_view value) final;
  void add_trailer(std::string_view name, std::string_view value) final;
  void add_detail(const grpc::Message& detail) final;

 protected:
  CallBase(std::string_view path, const HttpRequest& request) noexcept : path_(path), request_(request) {}
  ~CallBase() = default;

  // As they go on the wire.
  HttpFields headers_;
  HttpFields trailers_;
  std::string details_;  ///< For `make_status`.
  bool has_sent_headers_ = false;

 private:
  std::string_view path_;
  const HttpRequest& request_;
  std::optional<grpc::Metadata> metadata_;
};

/// What a client is told of a failure.
struct CallStatus {
  grpc::Code code = grpc::Code::ok;
  std::string message{};
};

/// Only a `grpc::error`, an `http::error` or another server's status says more than its code.
[[nodiscard]] CallStatus status_of(const Error& error);
/// For the response of a middleware that has refused a call.
[[nodiscard]] CallStatus status_of(const HttpResponse& refusal);
/// The status that stands for `code` in a JSON reply.
[[nodiscard]] int http_status_of(grpc::Code code) noexcept;

}  // namespace mt::detail::frame
