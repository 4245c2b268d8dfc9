#pragma once

#include <sync_frame/internal/http/route_exchange.h>
#include <sync_frame/internal/http2/stream.h>

namespace mt::detail::frame {

/// A request for a route, over HTTP/2.
class RouteStream final : public RouteExchange, public Http2Stream {
 public:
  explicit RouteStream(Http2Connection& connection) noexcept : Http2Stream(*this, connection) {}

 private:
  void begin(bool has_body) override;
  void reject(const Error& why) override;
  void read_on() noexcept override;
  Input input() const noexcept override;
  void on_client_gone() noexcept override;
  void on_data(std::string_view piece) override;
  void on_input_end() override;

  Result<void> write_head(HttpResponse& response, bool is_unwanted) override;
  Result<void> write_piece(const HttpResponse& response, std::string_view piece) override;
  Result<void> end_pieces(const HttpResponse& response, bool is_unwanted) override;
  void write_continue() override;

  std::shared_ptr<IncomingBody> arriving_;  // Null once it is whole, or has failed.
  std::string reply_;
};

}  // namespace mt::detail::frame
