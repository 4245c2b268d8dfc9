#pragma once

#include <sync_frame/grpc/internal/calls/call_base.h>

namespace mt::detail::frame {

/// A unary call whose messages are JSON, in protobuf's mapping. They must not be of the lite runtime.
class JsonCall final : public CallBase {
 public:
  JsonCall(std::string_view path, const HttpRequest& request, std::size_t max_send) noexcept
      : CallBase(path, request), body_(request.body), max_send_(max_send) {}

  void send_headers() override { has_sent_headers_ = true; }
  void set_compression(bool /*is_on*/) noexcept override {}
  bool was_compressed() const noexcept override { return false; }

  Result<void> read(grpc::Message& into) override;
  Result<void> read_status() const override { return {}; }
  Result<void> write(const grpc::Message& message) override { return reply(message); }
  Result<void> reply(const grpc::Message& message) override;

  /// Either ends the call. The handler's headers and trailers are the response's headers.
  [[nodiscard]] HttpResponse success();
  [[nodiscard]] HttpResponse failure(const CallStatus& status, int http_status);

 private:
  HttpResponse respond(int http_status, std::string body);

  std::string_view body_;
  std::size_t max_send_;
  std::string reply_;
};

}  // namespace mt::detail::frame
