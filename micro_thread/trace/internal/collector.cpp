#include <micro_thread/trace/internal/collector.h>

#include <micro_thread/http/detail/gzip.h>
#include <micro_thread/trace/internal/otlp.h>
#ifdef MT_HAVE_TLS
#include <micro_thread/tls/client.h>
#endif

#include <algorithm>
#include <array>
#include <charconv>

namespace mt::detail::trace {
namespace {

constexpr std::size_t grpc_prefix = 5;

mt::http::ClientOptions client_options(const Settings& settings) {
  mt::http::ClientOptions options{.url = settings.url,
                                  .headers = settings.headers,
                                  .max_response = std::size_t{1} << 20U,
                                  .max_redirects = 0,
                                  .gzip = false,
                                  .backend = {.name = "otlp"}};
  if (settings.is_grpc) {
    options.http2 = mt::http::Http2::prior_knowledge;
    options.headers.emplace_back("te", "trailers");
  }
  if (settings.gzip)
    options.headers.emplace_back(settings.is_grpc ? "grpc-encoding" : "content-encoding", "gzip");
#ifdef MT_HAVE_TLS
  if (settings.url.starts_with("https:")) {
    options.backend.tls =
        mt::tls::Client::create({.ca = settings.ca, .certificate = settings.certificate, .key = settings.key})
            .value();
  }
#endif
  return options;
}

std::string as_grpc_message(std::string_view bytes, bool is_compressed) {
  std::string message(1, is_compressed ? '\1' : '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U}) message += static_cast<char>(bytes.size() >> shift);
  return message.append(bytes);
}

unsigned number_in(std::string_view text) noexcept {
  unsigned number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

std::optional<Collector::Failure> judge_grpc(const mt::http::Response& response) {
  // CANCELLED, DEADLINE_EXCEEDED, ABORTED, OUT_OF_RANGE, UNAVAILABLE and DATA_LOSS.
  constexpr std::array passing{1U, 4U, 10U, 11U, 14U, 15U};
  // Only a call that succeeds has a message. One that fails usually has its status in its head.
  if (response.body.size() >= grpc_prefix) return std::nullopt;
  const std::optional<std::string_view> status = response.header("grpc-status");
  if (!status) return Collector::Failure{"the collector's call ended with no reply", true};
  const unsigned code = number_in(*status);
  if (code == 0) return std::nullopt;
  return Collector::Failure{fmt::format("the collector answered with gRPC status {}", code),
                            std::ranges::find(passing, code) != passing.end()};
}

}  // namespace

Collector::Collector(const Settings& settings) : settings_(settings), client_(client_options(settings)) {}

std::optional<Collector::Failure> Collector::send(std::string_view spans, Deadline deadline) const {
  std::string body = encode_request(settings_.resource, spans);
  if (settings_.gzip) {
    const std::string plain = std::exchange(body, {});
    http::Deflater().write(plain, true, body);
  }
  if (settings_.is_grpc) body = as_grpc_message(body, settings_.gzip);
  const Result<mt::http::Response> response =
      client_.post("", settings_.is_grpc ? "application/grpc" : "application/x-protobuf", body, deadline);
  if (!response) return Failure{response.error().message(), true};
  if (response->ok()) return settings_.is_grpc ? judge_grpc(*response) : std::nullopt;
  const int status = response->status;
  return Failure{fmt::format("the collector answered with HTTP status {}", status),
                 status == 429 || (status >= 502 && status <= 504),
                 std::chrono::seconds(number_in(response->header("retry-after").value_or("")))};
}

}  // namespace mt::detail::trace
