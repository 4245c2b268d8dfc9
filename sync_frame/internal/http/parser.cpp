// The one file that sees Boost.Beast, whose headers are heavy.

#include <sync_frame/internal/http/parser.h>

#include <sync_frame/internal/http/text.h>

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

namespace mt::detail::frame {
namespace {

namespace http = boost::beast::http;

/// The request line with the headers. It also bounds a chunk's header, and the trailers.
constexpr std::size_t head_limit = std::size_t{32} * 1024;

std::string_view view(boost::beast::string_view text) noexcept { return {text.data(), text.size()}; }

std::unique_ptr<Exchange> answered(Buffer reply, bool last) {
  auto exchange = std::make_unique<Exchange>();
  exchange->held = std::move(reply);
  exchange->finished = true;
  exchange->last = last;
  return exchange;
}

class HttpParser final : public Parser {
 public:
  explicit HttpParser(std::size_t body_limit) noexcept : body_limit_(body_limit) {}

  Result<std::unique_ptr<Exchange>> next(BufferedStream& stream) override {
    if (!partial_) stream.consume(stream.input().find_first_not_of("\r\n"));
    while (!stream.input().empty()) {
      if (!partial_) partial_ = std::make_unique<Partial>(body_limit_);
      if (std::unique_ptr<Exchange> exchange = feed(stream)) return exchange;
      if (partial_->starved) break;
    }
    return nullptr;
  }

  bool holds_input() const noexcept override { return partial_ != nullptr; }

  std::unique_ptr<Exchange> give_up(bool timed_out) override {
    return timed_out ? reject(408) : reject(400, "the request is not whole");
  }

 private:
  /// A request that is being read. An idle connection has none.
  struct Partial {
    explicit Partial(std::size_t body_limit) {
      beast.header_limit(2 * head_limit);  // Ours is exact, and comes first.
      beast.body_limit(body_limit);
    }

    http::request_parser<http::string_body> beast;
    std::unique_ptr<HttpExchange> exchange;  // Once the head is whole.
    std::size_t head_size = 0;
    bool starved = false;
  };

  std::unique_ptr<Exchange> feed(BufferedStream& stream) {
    Partial& partial = *partial_;
    const std::size_t window = head_limit - (partial.exchange ? 0 : partial.head_size);
    const std::string_view input = stream.input().substr(0, window);
    boost::beast::error_code error;
    const std::size_t used = partial.beast.put(boost::asio::const_buffer(input.data(), input.size()), error);
    stream.consume(used);
    if (!partial.exchange) partial.head_size += used;

    partial.starved = error == http::error::need_more;
    if (partial.starved && input.size() < window) return nullptr;
    if (partial.starved)
      return reject(partial.beast.get().target().empty() ? 414 : partial.exchange ? 413 : 431);
    if (error == http::error::body_limit)
      return reject(413, fmt::format("the limit is {} bytes", body_limit_));
    if (error) return reject(400, error.message());

    if (!partial.exchange) {
      if (std::unique_ptr<Exchange> early = take_head()) return early;
    }
    return partial.beast.is_done() ? take_whole() : nullptr;
  }

  /// Copies the head now, as Beast would later mix trailers into it. Gives what must be said before the body.
  std::unique_ptr<Exchange> take_head() {
    const auto& message = partial_->beast.get();
    const bool http_1_0 = message.version() == 10;
    const std::size_t hosts = message.count(http::field::host);
    if (hosts > 1 || (hosts == 0 && !http_1_0)) return reject(400, "there must be one Host header");
    // Where a proxy in front could see the body end elsewhere than we do, there is no safe way on.
    if (const std::size_t codings = message.count(http::field::transfer_encoding); codings != 0) {
      if (!partial_->beast.chunked() || http_1_0) return reject(400, "the body's length cannot be told");
      if (codings > 1 || !equal_in_any_case(view(message[http::field::transfer_encoding]), "chunked")) {
        return reject(501, "the only transfer coding is chunked");
      }
    }
    const std::string_view expectation = http_1_0 ? "" : view(message[http::field::expect]);
    if (!expectation.empty() && !equal_in_any_case(expectation, "100-continue")) return reject(417);

    partial_->exchange = std::make_unique<HttpExchange>();
    HttpExchange& exchange = *partial_->exchange;
    HttpRequest& request = exchange.request;
    request.method = view(message.method_string());
    request.target = view(message.target());
    for (const auto& field : message)
      request.headers.emplace_back(view(field.name_string()), view(field.value()));
    exchange.form = {.head_only = request.method == "HEAD", .http_1_0 = http_1_0};
    exchange.last = !partial_->beast.keep_alive();
    // HTTP lets pipelined requests run together only if none of them changes anything.
    exchange.exclusive = request.method != "GET" && request.method != "HEAD" && request.method != "OPTIONS";
    if (expectation.empty() || partial_->beast.is_done()) return nullptr;
    return answered(Buffer("HTTP/1.1 100 Continue\r\n\r\n"), false);
  }

  std::unique_ptr<Exchange> take_whole() {
    const std::unique_ptr<Partial> whole = std::move(partial_);
    whole->exchange->request.body = std::move(whole->beast.get().body());
    whole->exchange->size = whole->head_size + whole->exchange->request.body.size();
    return std::move(whole->exchange);
  }

  std::unique_ptr<Exchange> reject(int status, std::string_view cause = {}) {
    partial_.reset();
    return answered(serialize(status_response(status, cause), {.closes = true}).value(), true);
  }

  std::size_t body_limit_;
  std::unique_ptr<Partial> partial_;
};

}  // namespace

std::unique_ptr<Parser> http_parser(std::size_t body_limit) {
  return std::make_unique<HttpParser>(body_limit);
}

std::string_view reason_phrase(int status) noexcept {
  const http::status known = http::int_to_status(static_cast<unsigned>(status));
  return known == http::status::unknown ? "" : view(http::obsolete_reason(known));
}

}  // namespace mt::detail::frame
