#pragma once

#include <micro_thread/base/result.h>

#include <memory>

namespace mt {

/// Records this process's sampled spans while it lives, and sends them to a collector by OTLP, from a thread
/// of its own. The standard `OTEL_*` environment variables configure it. `App::run` starts one by itself.
class SpanExporter {
 public:
  /// One that does nothing.
  SpanExporter() noexcept;
  /// Gives one that does nothing unless the variables name a collector. A variable with a bad value is logged
  /// and ignored. It fails for a bad endpoint, header or certificate, and with `Errc::busy` if another runs.
  [[nodiscard]] static Result<SpanExporter> start();

  SpanExporter(SpanExporter&& other) noexcept;
  SpanExporter& operator=(SpanExporter&& other) noexcept;
  /// Gives the queued spans half a second to leave. It parks a micro-thread, or blocks a plain thread.
  ~SpanExporter();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mt
