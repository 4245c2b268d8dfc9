#pragma once

#include <sync_frame/internal/http/route_exchange.h>

namespace mt::detail::frame {

inline constexpr std::string_view continue_response = "HTTP/1.1 100 Continue\r\n\r\n";

struct Http1Exchange final : RouteExchange {
  Http1Exchange() {}  // NOLINT(modernize-use-equals-default): as HttpExchange's

  Result<void> write_head(HttpResponse& response, bool is_unwanted) override;
  Result<void> write_piece(const HttpResponse& response, std::string_view piece) override;
  Result<void> end_pieces(const HttpResponse& response, bool is_unwanted) override;
  void write_continue() override { (void)channel->send(*this, Buffer(continue_response)); }
};

}  // namespace mt::detail::frame
