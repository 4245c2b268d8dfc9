#include <micro_thread/trace/internal/settings.h>

#include <fmt/ranges.h>
#include <micro_thread/base/internal/report.h>
#include <micro_thread/base/result.h>
#include <micro_thread/http/detail/text.h>

#include <cerrno>
#include <charconv>
#include <climits>
#include <map>

namespace mt::detail::trace {
namespace {

/// One that is empty counts as not set.
struct Variable {
  explicit Variable(const std::string& suffix) : name("OTEL_" + suffix) {
    const char* value = std::getenv(name.c_str());  // NOLINT(concurrency-mt-unsafe): the library sets none
    text = http::trim(value != nullptr ? value : "");
  }

  [[nodiscard]] Variable or_else(const std::string& suffix) const {
    return text.empty() ? Variable(suffix) : *this;
  }

  void ignore(std::string_view expected) const {
    warn(fmt::format("{} is ignored: it must be {}, not {:?}", name, expected, text));
  }

  template <class Number>
  [[nodiscard]] Number number(Number fallback, Number least, Number most) const {
    if (text.empty()) return fallback;
    Number value{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error == std::errc() && end == text.end() && value >= least && value <= most) return value;
    ignore(fmt::format("a number from {} to {}", least, most));
    return fallback;
  }
  [[nodiscard]] std::size_t count(std::size_t fallback, std::size_t least = 1) const {
    return number<std::size_t>(fallback, least, 1'000'000);
  }
  [[nodiscard]] Duration milliseconds(int fallback) const {
    return std::chrono::milliseconds(number(fallback, 1, INT_MAX));
  }

  /// Empty if it is none of them.
  [[nodiscard]] std::string_view one_of(std::initializer_list<std::string_view> choices) const {
    for (const std::string_view choice : choices) {
      if (http::equal_in_any_case(text, choice)) return choice;
    }
    if (!text.empty()) ignore(fmt::format("one of {}", fmt::join(choices, ", ")));
    return {};
  }

  /// Whether it is a list that has `item`.
  [[nodiscard]] bool lists(std::string_view item) const {
    for (std::string_view rest = text; !rest.empty();) {
      if (http::equal_in_any_case(http::trim(http::cut(rest, ',')), item)) return true;
    }
    return false;
  }

  /// None unless it is `name=value,...`, with percent-encoded values.
  [[nodiscard]] std::optional<HttpFields> pairs() const {
    HttpFields all;
    for (std::string_view rest = text; !rest.empty();) {
      std::string_view pair = http::trim(http::cut(rest, ','));
      if (pair.empty()) continue;
      if (pair.find('=') == std::string_view::npos) return std::nullopt;
      const std::string_view its_name = http::trim(http::cut(pair, '='));
      std::optional<std::string> value = http::percent_decode(http::trim(pair));
      if (its_name.empty() || !value) return std::nullopt;
      all.emplace_back(its_name, std::move(*value));
    }
    return all;
  }

  std::string name;
  std::string_view text;
};

Variable exporter_variable(const std::string& suffix) {
  return Variable("EXPORTER_OTLP_TRACES_" + suffix).or_else("EXPORTER_OTLP_" + suffix);
}

bool wants_export() {
  if (Variable("SDK_DISABLED").one_of({"true", "false"}) == "true") return false;
  const Variable exporter("TRACES_EXPORTER");
  if (exporter.text.empty()) return !exporter_variable("ENDPOINT").text.empty();
  if (!exporter.lists("otlp") && !exporter.lists("none"))
    warn(fmt::format("no spans are exported: {} is {:?}, and only otlp is supported", exporter.name,
                     exporter.text));
  return exporter.lists("otlp");
}

void read_endpoint(Settings& settings) {
  const Variable endpoint = exporter_variable("ENDPOINT");
  std::string_view base = endpoint.text.substr(0, endpoint.text.find_last_not_of('/') + 1);
  const std::string_view protocol = exporter_variable("PROTOCOL").one_of({"grpc", "http/protobuf"});
  settings.is_grpc = protocol.empty() ? base.ends_with(":4317") : protocol == "grpc";
  if (base.empty()) base = settings.is_grpc ? "http://localhost:4317" : "http://localhost:4318";
  if (base.find("://") == std::string_view::npos)
    settings.url = exporter_variable("INSECURE").one_of({"true", "false"}) == "true" ? "http://" : "https://";
  if (settings.is_grpc) {
    settings.url.append(base).append("/opentelemetry.proto.collector.trace.v1.TraceService/Export");
  } else if (endpoint.name == "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
    settings.url.append(endpoint.text);
  } else {
    settings.url.append(base).append("/v1/traces");
  }
}

void read_transport(Settings& settings) {
  const Variable headers = exporter_variable("HEADERS");
  const std::optional<HttpFields> fields = headers.pairs();
  if (!fields) {
    throw BadResult(
        Error(std::errc::invalid_argument, "read", headers.name)
            .with_reason("it must be name=value pairs, with commas between them and %25 for a %"));
  }
  settings.headers = *fields;
  settings.gzip = exporter_variable("COMPRESSION").one_of({"gzip", "none"}) == "gzip";
  settings.ca = exporter_variable("CERTIFICATE").text;
  settings.certificate = exporter_variable("CLIENT_CERTIFICATE").text;
  settings.key = exporter_variable("CLIENT_KEY").text;
  settings.timeout = exporter_variable("TIMEOUT").milliseconds(10'000);
  settings.batch_timeout = Variable("BSP_EXPORT_TIMEOUT").milliseconds(30'000);
  settings.delay = Variable("BSP_SCHEDULE_DELAY").milliseconds(5'000);
  settings.most_queued = Variable("BSP_MAX_QUEUE_SIZE").count(2048);
  settings.batch_size = std::min(settings.most_queued, Variable("BSP_MAX_EXPORT_BATCH_SIZE").count(512));
}

void read_sampler(Settings& settings) {
  const std::string_view sampler =
      Variable("TRACES_SAMPLER")
          .one_of({"always_on", "always_off", "traceidratio", "parentbased_always_on",
                   "parentbased_always_off", "parentbased_traceidratio"});
  settings.follows_parent = sampler.empty() || sampler.starts_with("parentbased");
  if (sampler.ends_with("off")) settings.share = 0;
  if (sampler.ends_with("ratio")) settings.share = Variable("TRACES_SAMPLER_ARG").number(1.0, 0.0, 1.0);
}

void read_resource(Settings& settings) {
  std::map<std::string, std::string> resource{
      {"service.name", fmt::format("unknown_service:{}", program_invocation_short_name)},
      {"telemetry.sdk.name", "micro_thread"},
      {"telemetry.sdk.language", "cpp"}};
  const Variable attributes("RESOURCE_ATTRIBUTES");
  const std::optional<HttpFields> pairs = attributes.pairs();
  if (!pairs) attributes.ignore("name=value pairs with commas between them");
  for (const auto& [name, value] : pairs.value_or(HttpFields())) resource[name] = value;
  if (const Variable name("SERVICE_NAME"); !name.text.empty()) resource["service.name"] = name.text;
  settings.resource.assign(resource.begin(), resource.end());
}

void read_propagators(Settings& settings) {
  const Variable propagators("PROPAGATORS");
  if (propagators.lists("tracecontext") || propagators.lists("baggage") || propagators.lists("none")) {
    settings.passes_trace = propagators.lists("tracecontext");
    settings.passes_baggage = propagators.lists("baggage");
  } else if (!propagators.text.empty()) {
    propagators.ignore("none, or have tracecontext or baggage");
  }
}

}  // namespace

Settings Settings::from_environment() {
  Settings settings;
  read_propagators(settings);
  if (!wants_export()) return settings;
  read_endpoint(settings);
  read_transport(settings);
  read_sampler(settings);
  read_resource(settings);
  settings.most_attributes =
      Variable("SPAN_ATTRIBUTE_COUNT_LIMIT").or_else("ATTRIBUTE_COUNT_LIMIT").count(128, 0);
  settings.longest_value =
      Variable("SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT").or_else("ATTRIBUTE_VALUE_LENGTH_LIMIT").count(4096, 0);
  return settings;
}

}  // namespace mt::detail::trace
