#include <sync_frame/internal/admin/admin_pages.h>

#include <fmt/ranges.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sync/exec_all_task.h>
#include <sync_frame/internal/admin/server_metrics.h>
#include <sync_frame/internal/http/response.h>
#include <sync_frame/internal/log/throttle.h>

#include <nlohmann/json.hpp>

namespace mt::detail::frame {

/// One process's.
struct AdminPages::Answer {
  std::optional<std::size_t> worker;
  nlohmann::json value;
  std::string failure;
  std::uint64_t life = 0;
};

namespace {

using namespace std::chrono_literals;

constexpr Duration longest_trace = 10s;

Duration patience_for(Inquiry inquiry) noexcept {
  return inquiry == Inquiry::stacks || inquiry == Inquiry::finish_trace ? 20s : 3s;
}

HttpResponse typed(const char* type, std::string body) {
  return {.headers = {{"Content-Type", type}}, .body = std::move(body)};
}

/// Reads a query parameter as the config reads a key. Throws ConfigError.
template <class T>
T parameter(const HttpRequest& request, Key key) {
  try {
    const std::optional<std::string> text = request.query(key.path);
    return std::get<T>(text ? key.parse({*text}) : std::move(key.fallback));
  } catch (const ConfigError& error) {
    throw ConfigError(fmt::format("{} {}", key.path, error.what()));
  }
}

}  // namespace

AdminPages::AdminPages(const WorkerResources& resources, const Phase& phase)
    : lines(resources.blueprint.config.get()->processes ? resources.table.rows().size() : 0),
      resources_(resources),
      phase_(phase),
      own_process_(resources.table.rows().size()),
      counters_(std::max<std::size_t>(lines.size(), 1)) {}

std::vector<HttpRoute> AdminPages::routes() {
  const auto page = [](const HttpRequest& /*request*/) {
    HttpResponse response = typed("text/html; charset=utf-8", std::string(dashboard));
    response.headers.emplace_back(
        "Content-Security-Policy",
        "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; connect-src 'self'");
    return response;
  };
  return {{"GET", "/", page},
          {"GET", "/metrics", [this](const HttpRequest& /*request*/) { return metrics(); }},
          {"GET", "/healthz", [this](const HttpRequest& /*request*/) { return health(false); }},
          {"GET", "/readyz", [this](const HttpRequest& /*request*/) { return health(true); }},
          {"GET", "/threads", [this](const HttpRequest& request) { return threads(request); }},
          {"GET", "/trace", [this](const HttpRequest& request) { return trace(request); }}};
}

std::vector<AdminPages::Answer> AdminPages::ask_all(Inquiry inquiry) {
  if (lines.empty()) return {{std::nullopt, own_process_.answer(inquiry), {}}};
  const Deadline deadline = patience_for(inquiry);
  const auto ask = [&](std::size_t worker) -> Answer {
    const std::shared_ptr<InquiryLine> line = lines[worker];
    try {
      if (line == nullptr) return {worker, {}, "it is being replaced"};
      const std::uint64_t life = resources_.table.rows()[worker].lives;
      return {worker, line->ask(inquiry, deadline), {}, life};
    } catch (...) {
      return {worker, {}, "it does not answer: " + exception_text()};
    }
  };
  std::vector<Answer> answers;
  for (Result<Answer>& answer : exec_all_task(std::views::iota(std::size_t{0}, lines.size()), ask))
    answers.push_back(std::move(answer).value());
  return answers;
}

HttpResponse AdminPages::metrics() {
  const std::lock_guard one_at_a_time(scraping_);
  // What `main` recorded before it forked the workers.
  std::vector<Metric> all = lines.empty() ? std::vector<Metric>() : read_used_series();
  for (Metric& metric : all) metric.labels.try_emplace("worker", "main");
  for (const Answer& answer : ask_all(Inquiry::metrics)) {
    if (answer.worker) {
      all.push_back({.name = "mt_worker_answered",
                     .help = "0 if the metrics that its process keeps are missing here",
                     .labels = {{"worker", fmt::to_string(*answer.worker)}},
                     .value = answer.failure.empty() ? 1.0 : 0.0});
    }
    for (Metric& metric :
         counters_[answer.worker.value_or(0)].steady(metrics_from(answer.value), answer.life)) {
      if (answer.worker) metric.labels.try_emplace("worker", fmt::to_string(*answer.worker));
      all.push_back(std::move(metric));
    }
  }
  add_server_metrics(all, resources_);
  return typed("text/plain; version=0.0.4; charset=utf-8", to_prometheus(all));
}

HttpResponse AdminPages::threads(const HttpRequest& request) {
  const auto format = parameter<std::string>(
      request, {.path = "format", .fallback = std::string("text"), .choices = {"text", "json"}});
  const bool stacks = parameter<bool>(request, {"stacks", false});
  std::string text;
  nlohmann::json schedulers = nlohmann::json::array();
  for (Answer& answer : ask_all(stacks ? Inquiry::stacks : Inquiry::tree)) {
    if (!answer.failure.empty()) {
      std::vector<SchedulerTree> silent(1);
      silent[0].name = fmt::format("worker {}", *answer.worker);
      silent[0].stuck = answer.failure;
      answer.value = describe_trees(silent);
    }
    text += answer.value.at("text").get<std::string>();
    std::ranges::move(answer.value.at("schedulers"), std::back_inserter(schedulers));
  }
  if (format == "text") return {.body = std::move(text)};

  nlohmann::json workers = nlohmann::json::array();
  for (const WorkerRow& row : resources_.table.rows()) {
    workers.push_back({{"state", state_of(row)},
                       {"connections", row.connections.load()},
                       {"in_flight", row.counts.in_flight.get()},
                       {"requests", row.counts.requests.get()},
                       {"shed", row.counts.shed.get()},
                       {"failed", row.counts.failed.get()}});
  }
  const nlohmann::json whole{{"workers", std::move(workers)}, {"schedulers", std::move(schedulers)}};
  return typed("application/json",
               whole.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

HttpResponse AdminPages::trace(const HttpRequest& request) {
  const auto span = parameter<Duration>(request, {.path = "for", .fallback = Duration(1s), .least = 1});
  if (span > longest_trace) throw ConfigError("for must be at most 10s");
  const std::unique_lock lock(tracing_, std::try_to_lock);
  if (!lock) return status_response(409, "another trace is under way");
  for (const Answer& answer : ask_all(Inquiry::start_trace)) {
    if (!answer.failure.empty())
      log::warning("the trace goes without worker {}: {}", *answer.worker, answer.failure);
  }
  (void)sleep(span);
  const std::vector<Answer> answers = ask_all(Inquiry::finish_trace);
  std::vector<std::string_view> parts;
  for (const Answer& answer : answers) {
    const std::string_view array =
        answer.value.is_string() ? answer.value.get_ref<const std::string&>() : std::string_view();
    if (!array.empty()) parts.push_back(array.substr(1, array.rfind(']') - 1));
  }
  HttpResponse response = typed("application/json", fmt::format("[{}]\n", fmt::join(parts, ",\n")));
  response.headers.emplace_back("Content-Disposition", "attachment; filename=trace.json");
  return response;
}

const char* AdminPages::state_of(const WorkerRow& row) const {
  const TimePoint time = now();
  if (phase_ != Phase::serving) return phase_ == Phase::starting ? "starting" : "stopping";
  if (row.can_take(time)) return row.is_lame_duck ? "lame duck" : "ready";
  if (row.is_silent(time, resources_.blueprint.config.get()->timeouts.hang)) return "hung";
  return row.accepting ? "stalled" : "restarting";
}

HttpResponse AdminPages::health(bool readiness) const {
  HttpResponse response{.status = 503};
  for (std::size_t index = 0; const WorkerRow& row : resources_.table.rows()) {
    const std::string_view state = state_of(row);
    if (readiness ? state == "ready" : state != "hung") response.status = 200;
    response.body += fmt::format("worker {}: {}\n", index++, state);
  }
  return response;
}

}  // namespace mt::detail::frame
