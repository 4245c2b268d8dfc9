#include <fmt/format.h>
#include <load/report.h>

#include <nlohmann/json.hpp>

namespace load {
namespace {

using Json = nlohmann::ordered_json;

Json latency_of(const mt::Histogram& latency) {
  if (latency.count() == 0) return nullptr;
  const auto micro = [](mt::Duration span) {
    return std::chrono::duration<double, std::micro>(span).count();
  };
  Json json;
  json["min"] = micro(latency.min());
  json["mean"] = micro(latency.mean());
  for (const double percent : reported_percentiles)
    json[fmt::format("p{:g}", percent)] = micro(latency.percentile(percent));
  json["max"] = micro(latency.max());
  return json;
}

}  // namespace

std::string json_summary(const Tally& tally) {
  Json json;
  json["requests"] = tally.requests();
  json["failed"] = tally.failed();
  Json causes = Json::object();
  for (const Outcome outcome : outcomes) {
    const std::string name(name_of(outcome));
    json[name] = tally.count(outcome);
    if (!tally.cause(outcome).empty()) causes[name] = tally.cause(outcome);
  }
  for (const auto& [name, calls] : tally.statuses) json["status_codes"][std::string(name)] = calls;
  json["stray_replies"] = tally.stray_replies;
  json["connects"] = tally.connects;
  json["failed_connects"] = tally.failed_connects;
  json["interrupted"] = tally.interrupted;
  json["seconds"] = tally.seconds();
  json["ok_per_second"] = tally.ok_per_second();
  json["latency_us"] = latency_of(tally.latency);
  json["first_causes"] = std::move(causes);
  // A cause may quote a Unix address, which need not be UTF-8.
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace load
