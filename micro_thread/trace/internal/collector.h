#pragma once

#include <micro_thread/http/client.h>
#include <micro_thread/trace/internal/settings.h>

namespace mt::detail::trace {

/// Calls an OTLP receiver. A unary gRPC call is one POST too, so the HTTP client serves for both protocols.
class Collector {
 public:
  struct Failure {
    std::string text;
    bool may_pass = false;  ///< OTLP says to try again.
    Duration retry_after{};
  };

  /// It borrows the settings. Throws BadResult for a bad URL, header or certificate.
  explicit Collector(const Settings& settings);

  [[nodiscard]] std::optional<Failure> send(std::string_view spans, Deadline deadline) const;

 private:
  const Settings& settings_;
  mt::http::Client client_;
};

}  // namespace mt::detail::trace
