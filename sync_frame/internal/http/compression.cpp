#include <sync_frame/internal/http/compression.h>

namespace mt::detail::frame {
namespace {

constexpr std::size_t least_to_compress = 1024;
constexpr std::size_t compressed_at_once = std::size_t{256} * 1024;

bool accepts_gzip(const HttpRequest& request) noexcept {
  bool by_wildcard = false;
  for (std::string_view rest = request.header("Accept-Encoding").value_or(""); !rest.empty();) {
    std::string_view weight = http::cut(rest, ',');
    const std::string_view coding = http::trim(http::cut(weight, ';'));
    const bool is_refused = !weight.empty() && weight.find_first_of("123456789") == std::string_view::npos;
    if (http::is_gzip(coding)) return !is_refused;
    if (coding == "*") by_wildcard = !is_refused;
  }
  return by_wildcard;
}

// An event stream is left alone: its pieces are tiny, and it would hold the compressor's memory for hours.
bool is_worth_compressing(const HttpResponse& response) {
  const auto header = [&](std::string_view name) { return http::find_field(response.headers, name); };
  if (!ResponseForm().has_body(response) || header("Content-Encoding") || header("Content-Range") ||
      header("Cache-Control").value_or("").find("no-transform") != std::string_view::npos ||
      (response.stream ? response.stream_size.value_or(UINT64_MAX) : response.body.size()) <
          least_to_compress)
    return false;
  std::string type(http::media_type(header("Content-Type").value_or("text/plain")));
  std::ranges::transform(type, type.begin(), http::to_lower);
  return type != "text/event-stream" && (type.starts_with("text/") || type.ends_with("json") ||
                                         type.ends_with("xml") || type.ends_with("javascript"));
}

/// Counts against `limits.memory` while it lives.
class CountedDeflater : public http::Deflater {
 public:
  explicit CountedDeflater(Exchange& exchange) : exchange_(exchange) {
    exchange_.channel->recount(exchange_, exchange_.memory + memory);
  }
  CountedDeflater(const CountedDeflater&) = delete;
  CountedDeflater& operator=(const CountedDeflater&) = delete;
  ~CountedDeflater() { exchange_.channel->recount(exchange_, exchange_.memory - memory); }

 private:
  Exchange& exchange_;
};

void compress_stream(Exchange& exchange, HttpResponse& response) {
  response.stream = [&exchange, first = std::exchange(response.body, {}), stream = std::move(response.stream),
                     size = std::exchange(response.stream_size, std::nullopt)](HttpResponse::Writer write) {
    CountedDeflater deflater(exchange);
    std::uint64_t written = 0;
    const auto compress = [&](std::string_view piece) {
      Result<void> sent;
      for (written += piece.size(); sent && !piece.empty();
           piece.remove_prefix(std::min(piece.size(), compressed_at_once))) {
        std::string packed;
        deflater.write(piece.substr(0, compressed_at_once), false, packed);
        sent = write(packed);
      }
      return sent;
    };
    Result<void> streamed = compress(first);
    if (streamed) streamed = stream(compress);
    if (streamed && written != size.value_or(written)) streamed = wrong_stream_size();
    if (!streamed) return streamed;
    std::string end;
    deflater.write({}, true, end);
    return write(end);
  };
}

}  // namespace

void open_gzip_request(HttpExchange& exchange) {
  HttpRequest& request = exchange.request;
  if (!exchange.incoming || !http::is_gzip(request.header("Content-Encoding").value_or(""))) return;
  exchange.incoming->expect_gzip(request.body);
  http::remove_field(request.headers, "Content-Encoding");
  http::remove_field(request.headers, "Content-Length");
}

void compress_if_wanted(HttpExchange& exchange, HttpResponse& response) {
  if (!is_worth_compressing(response)) return;
  response.headers.emplace_back("Vary", "Accept-Encoding");
  if (!accepts_gzip(exchange.request)) return;
  response.headers.emplace_back("Content-Encoding", "gzip");
  for (auto& [name, value] : response.headers) {  // A strong one promises the same bytes.
    if (http::equal_in_any_case(name, "ETag") && value.starts_with('"')) value.insert(0, "W/");
  }
  if (response.stream) return compress_stream(exchange, response);
  std::string packed;
  CountedDeflater(exchange).write(response.body, true, packed);
  response.body = std::move(packed);
}

}  // namespace mt::detail::frame
