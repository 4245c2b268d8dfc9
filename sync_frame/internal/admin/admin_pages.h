#pragma once

#include <sync_frame/http.h>
#include <sync_frame/internal/admin/inquiry_line.h>
#include <sync_frame/internal/admin/steady_counters.h>
#include <sync_frame/internal/worker/worker_resources.h>

namespace mt::detail::frame {

/// What the admin listener serves. Use it on the master's scheduler.
class AdminPages {
 public:
  enum class Phase : std::uint8_t { starting, serving, stopping };

  /// It borrows both.
  AdminPages(const WorkerResources& resources, const Phase& phase);

  [[nodiscard]] std::vector<HttpRoute> routes();

  /// One for each worker process, and null between two lives. With threads there are none.
  std::vector<std::shared_ptr<InquiryLine>> lines;

 private:
  struct Answer;

  [[nodiscard]] std::vector<Answer> ask_all(Inquiry inquiry);
  [[nodiscard]] HttpResponse metrics();
  [[nodiscard]] HttpResponse threads(const HttpRequest& request);
  [[nodiscard]] HttpResponse trace(const HttpRequest& request);
  [[nodiscard]] HttpResponse health(bool readiness) const;
  [[nodiscard]] const char* state_of(const WorkerRow& row) const;

  const WorkerResources& resources_;
  const Phase& phase_;
  Respondent own_process_;
  Mutex tracing_;
  Mutex scraping_;                        // An older reading that came in later would pass for a loss.
  std::vector<SteadyCounters> counters_;  // For each process that is asked.
};

/// The self-contained page at `/`.
extern const std::string_view dashboard;

}  // namespace mt::detail::frame
