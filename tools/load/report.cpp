#include <load/report.h>

#include <fmt/format.h>

namespace load {
namespace {

std::string readable(mt::Duration span) {
  const double microseconds = std::chrono::duration<double, std::micro>(span).count();
  if (microseconds < 1e3) return fmt::format("{:.1f} us", microseconds);
  if (microseconds < 1e6) return fmt::format("{:.2f} ms", microseconds / 1e3);
  return fmt::format("{:.2f} s", microseconds / 1e6);
}

std::string latency_line(const mt::Histogram& latency) {
  if (latency.count() == 0) return "latency: no right reply came\n";
  std::string line =
      fmt::format("latency: min {}, mean {}", readable(latency.min()), readable(latency.mean()));
  for (const double percent : reported_percentiles)
    line += fmt::format(", p{:g} {}", percent, readable(latency.percentile(percent)));
  return line + fmt::format(", max {}\n", readable(latency.max()));
}

}  // namespace

std::string progress_line(const Tally& now, const Tally& before) {
  const double seconds = now.seconds() - before.seconds();
  const auto fresh = static_cast<double>(now.count(Outcome::ok) - before.count(Outcome::ok));
  std::string line = fmt::format("{:5.0f} s {:9.0f} ok/s; so far {} ok", now.seconds(),
                                 seconds > 0 ? fresh / seconds : 0, now.count(Outcome::ok));
  for (const Outcome outcome : outcomes) {
    if (outcome != Outcome::ok && now.count(outcome) != 0)
      line += fmt::format(", {} {}", now.count(outcome), name_of(outcome));
  }
  if (now.latency.count() != 0) line += fmt::format(", p99 {}", readable(now.latency.percentile(99)));
  return line + '\n';
}

std::string text_summary(const Tally& tally) {
  std::string text = fmt::format("{} requests in {:.2f} s, {} failed{}\n", tally.requests(), tally.seconds(),
                                 tally.failed(), tally.interrupted ? " (interrupted)" : "");
  for (const Outcome outcome : outcomes) {
    text += fmt::format("  {:<17}{:>12}", name_of(outcome), tally.count(outcome));
    text += tally.cause(outcome).empty() ? "\n" : fmt::format("  first: {}\n", tally.cause(outcome));
  }
  if (!tally.statuses.empty()) text += "status codes:\n";
  for (const auto& [name, calls] : tally.statuses) text += fmt::format("  {:<20}{:>9}\n", name, calls);
  if (tally.stray_replies != 0) text += fmt::format("replies to no request: {}\n", tally.stray_replies);
  text += fmt::format("connections: {} opened, {} attempts failed\n", tally.connects, tally.failed_connects);
  text += fmt::format("throughput: {:.1f} ok/s\n", tally.ok_per_second());
  return text + latency_line(tally.latency);
}

}  // namespace load
