#pragma once

#include <sync_frame/internal/http/http_exchange.h>

namespace mt::detail::frame {

/// Runs a request through its middleware to its handler.
class Chain {
 public:
  /// Whether any middleware could refuse it before its body is read.
  [[nodiscard]] static bool starts_at_head(const Match& match) noexcept;
  /// From that middleware on. An `http::error` becomes its response at each step.
  [[nodiscard]] static Result<HttpResponse> run(HttpExchange& exchange, std::size_t step = 0);
  /// Counts the exchange's `outcome`, and shows it to the observers.
  static void report(HttpExchange& exchange) noexcept;

  [[nodiscard]] static HttpExchange& exchange_of(const mt::http::Next& next) noexcept {
    return *next.exchange_;
  }

 private:
  [[nodiscard]] static Result<HttpResponse> run_step(HttpExchange& exchange, std::size_t step);
};

}  // namespace mt::detail::frame
