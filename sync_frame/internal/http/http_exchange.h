#pragma once

#include <micro_thread/sync/request_context.h>
#include <sync_frame/internal/http/incoming_body.h>
#include <sync_frame/internal/http/response.h>
#include <sync_frame/internal/http/router.h>

namespace mt::detail::frame {

class Http2Stream;

/// What middleware runs around: a request for a route, or a gRPC call.
struct HttpExchange : Exchange {
  // Not defaulted, or making one would first clear all its bytes.
  HttpExchange() {}  // NOLINT(modernize-use-equals-default)
  HttpExchange(const HttpExchange&) = delete;
  HttpExchange& operator=(const HttpExchange&) = delete;
  ~HttpExchange() override {
    if (incoming) incoming->detach();
  }

  /// As the Protocol's `handle` and `refuse`.
  [[nodiscard]] virtual Result<void> serve() = 0;
  [[nodiscard]] virtual bool refuse(const Error& why) = 0;
  /// What follows the last middleware.
  [[nodiscard]] virtual Result<HttpResponse> run_handler() = 0;
  /// As `Next::read_body`.
  [[nodiscard]] virtual Result<void> read_body() = 0;

  HttpRequest request;
  Match match;
  /// Null if the body is in the request from the start, or there is none.
  std::shared_ptr<IncomingBody> incoming;
  HttpFields added_headers;
  mt::http::Outcome outcome;
  Http2Stream* stream = nullptr;  ///< Its other half, over HTTP/2.
};

}  // namespace mt::detail::frame
