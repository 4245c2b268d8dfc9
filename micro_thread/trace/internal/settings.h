#pragma once

#include <micro_thread/base/deadline.h>
#include <micro_thread/http/fields.h>

namespace mt::detail::trace {

/// What the `OTEL_*` variables say.
struct Settings {
  /// Warns of a bad value and takes the default, as OpenTelemetry's specification asks. Throws BadResult
  /// where no default would do.
  [[nodiscard]] static Settings from_environment();

  std::string url;  ///< Where batches are posted. Empty if none are.
  bool is_grpc = false;
  bool gzip = false;
  HttpFields headers;
  std::string ca;
  std::string certificate;
  std::string key;
  Duration timeout{};        ///< Of one try.
  Duration batch_timeout{};  ///< Of all tries.
  Duration delay{};
  std::size_t most_queued = 0;
  std::size_t batch_size = 0;

  HttpFields resource;
  double share = 1;
  bool follows_parent = true;
  bool passes_trace = true;
  bool passes_baggage = true;
  std::size_t most_attributes = 0;
  std::size_t longest_value = 0;
};

}  // namespace mt::detail::trace
