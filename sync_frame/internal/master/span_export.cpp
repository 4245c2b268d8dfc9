#include <sync_frame/internal/master/span_export.h>

#ifdef MT_HAVE_TRACE
#include <micro_thread/trace/span_exporter.h>
#include <sync_frame/log.h>
#endif

namespace mt::detail::frame {

std::shared_ptr<void> start_span_export() {
#ifdef MT_HAVE_TRACE
  Result<SpanExporter> exporter = SpanExporter::start();
  if (exporter) return std::make_shared<SpanExporter>(std::move(*exporter));
  // If it is busy, the program has started its own.
  if (exporter.error() != Errc::busy)
    log::error("no spans are exported; see the OTEL_* variables: {}", exporter.error());
#endif
  return nullptr;
}

}  // namespace mt::detail::frame
