#include <sync_frame/internal/http/parser.h>

#include <micro_thread/http/detail/parser.h>

namespace mt::detail::frame {
namespace {

using Want = IncomingBody::Want;

std::size_t memory_of(const HttpFields& fields) noexcept {
  constexpr std::size_t allocations = 32;
  std::size_t bytes = fields.capacity() * sizeof(HttpFields::value_type);
  for (const auto& [name, value] : fields) bytes += name.size() + value.size() + allocations;
  return bytes;
}

/// A whole URL as the target overrides the Host header. Gives what is wrong, if anything is.
const char* settle_host(HttpRequest& request, bool is_optional) {
  std::string* host = nullptr;
  for (auto& [name, value] : request.headers) {
    if (http::equal_in_any_case(name, "Host") && std::exchange(host, &value) != nullptr)
      return "there must be one Host header";
  }
  if (host == nullptr && !is_optional) return "there must be one Host header";
  if (host != nullptr && !http::is_authority(*host)) return "the Host header is not a host";
  if (request.target.starts_with('/')) return nullptr;
  std::string_view url = request.target;
  url = http::cut(url, '?');
  const std::size_t scheme_end = url.find("://");
  if (scheme_end == std::string_view::npos) return nullptr;
  url.remove_prefix(scheme_end + 3);
  const std::string_view authority = http::cut(url, '/');
  if (authority.empty() || !http::is_authority(authority)) return "the target's host is not a host";
  if (host == nullptr) host = &request.headers.emplace_back("Host", "").second;
  *host = authority;
  return nullptr;
}

void answer_at_once(Exchange& exchange, Buffer reply) {
  exchange.held = std::move(reply);
  exchange.state = Exchange::State::finished;
}

class HttpParser final : public Parser {
 public:
  HttpParser(const Router& router, const HttpLimits& limits) noexcept
      : router_(router), body_limit_(limits.body), parser_(limits.headers), may_be_http2_(limits.has_http2) {}
  HttpParser(const HttpParser&) = delete;
  HttpParser& operator=(const HttpParser&) = delete;
  ~HttpParser() override {
    if (body_) body_->fail(mt::http::error(400, "the request is not whole"));
  }

  Result<std::unique_ptr<Exchange>> next(BufferedStream& stream) override {
    if (!body_) {
      std::unique_ptr<Exchange> exchange = read_head(stream);
      if (exchange || !body_) return exchange;
    }
    read_body(stream);
    return partial_ ? take_if_whole() : nullptr;
  }

  bool holds_input() const noexcept override { return body_ != nullptr; }
  Feed feed() const noexcept override {
    if (!body_->wants_input()) return Feed::paused;
    return body_->want() == Want::pieces ? Feed::piece_by_piece : Feed::whole;
  }

  std::unique_ptr<Exchange> give_up(bool timed_out) override {
    const Error why = timed_out ? mt::http::error(408) : mt::http::error(400, "the request is not whole");
    if (!is_feeding) return reject(why);
    body_->fail(why);
    end_body();
    return nullptr;
  }

 private:
  bool could_be_preface(const BufferedStream& stream) noexcept {
    constexpr std::string_view preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
    const std::string_view begun = stream.input().substr(0, preface.size());
    may_be_http2_ = preface.starts_with(begun) && !stream.stream().tls();  // Under TLS, ALPN decides.
    has_met_http2 = may_be_http2_ && begun == preface;
    return may_be_http2_;
  }

  std::unique_ptr<Exchange> read_head(BufferedStream& stream) {
    const std::string_view all = stream.input();
    if (all.empty() || (may_be_http2_ && could_be_preface(stream))) return nullptr;
    std::string_view input = all;
    http::Head head;
    const bool is_whole = parser_.read_head(http::Parser::Kind::request, input, head);
    head_only_ = all.substr(std::min(all.size(), all.find_first_not_of("\r\n"))).starts_with("HEAD ");
    stream.consume(all.size() - input.size());
    if (const http::Fault* fault = parser_.fault())
      return reject(mt::http::error(fault->status, fault->cause));
    if (!is_whole) return nullptr;

    partial_ = std::make_unique<Http1Exchange>();
    const char* flaw = take_head(head, *partial_);
    if (flaw != nullptr) return reject(mt::http::error(400, flaw));
    const std::string_view expectation = head.http_1_0 ? "" : partial_->request.header("Expect").value_or("");
    if (!expectation.empty() && !http::equal_in_any_case(expectation, "100-continue"))
      return reject(mt::http::error(417));
    if (!parser_.in_body() && !partial_->streams_its_body()) return std::move(partial_);
    return begin_body(stream, head.length, !expectation.empty() && parser_.in_body());
  }

  const char* take_head(http::Head& head, Http1Exchange& exchange) {
    HttpRequest& request = exchange.request;
    request.method = std::move(head.method);
    request.target = std::move(head.target);
    request.headers = std::move(head.fields);
    exchange.find_route(router_);
    exchange.size = head.size;
    exchange.memory += sizeof(Http1Exchange) + request.method.size() + request.target.size() +
                       memory_of(request.headers) + memory_of(request.params);
    exchange.form = {.head_only = head_only_, .http_1_0 = head.http_1_0};
    exchange.last = !head.keep_alive;
    // HTTP lets pipelined requests run together only if none of them changes anything.
    const std::string_view method = request.method;
    exchange.exclusive = method != "GET" && method != "HEAD" && method != "OPTIONS";
    return settle_host(request, head.http_1_0);
  }

  /// Gives the exchange if it starts before its body is read, or else what must be said first.
  std::unique_ptr<Exchange> begin_body(BufferedStream& stream, std::optional<std::uint64_t> length,
                                       bool awaits_continue) {
    Http1Exchange& exchange = *partial_;
    body_ = exchange.expect_body(body_limit_, length, awaits_continue);
    if (!exchange.incoming) {
      if (!awaits_continue || body_->failure()) return nullptr;
      auto invitation = std::make_unique<Http1Exchange>();
      answer_at_once(*invitation, Buffer(continue_response));
      return invitation;
    }
    std::unique_ptr<Exchange> started = std::move(partial_);
    is_feeding = true;
    read_body(stream);  // What came with the head, which is often all of it.
    exchange.exclusive = exchange.exclusive || !exchange.incoming->is_whole();
    return started;
  }

  void read_body(BufferedStream& stream) {
    std::string_view input = stream.input();
    while (!body_->failure() && body_->want() != Want::no_more) {
      const std::string_view piece = parser_.read_body(input);
      if (piece.empty()) break;
      body_->put(piece);
    }
    stream.consume(stream.input().size() - input.size());
    if (const http::Fault* fault = parser_.fault()) body_->fail(mt::http::error(fault->status, fault->cause));
    const std::size_t head = partial_ ? partial_->memory : 0;
    memory = head + body_->memory();
    announced = body_->expected_memory() != 0 ? head + body_->expected_memory() : 0;
    if (is_feeding && (body_->failure() || body_->want() == Want::no_more || !parser_.in_body())) end_body();
  }

  std::unique_ptr<Exchange> take_if_whole() {
    if (body_->failure()) return reject(Error(*body_->failure()));
    if (parser_.in_body()) return nullptr;
    partial_->take_body(*body_);
    body_.reset();
    memory = announced = 0;
    return std::move(partial_);
  }

  /// For a body whose request has started.
  void end_body() noexcept {
    const std::shared_ptr<IncomingBody> body = std::move(body_);
    memory = announced = 0;
    is_feeding = false;
    has_stopped_midway = body->failure() || parser_.in_body();
    if (!has_stopped_midway) body->end();
  }

  std::unique_ptr<Exchange> reject(const Error& why) {
    std::unique_ptr<Http1Exchange> exchange = std::move(partial_);
    if (!exchange) {
      exchange = std::make_unique<Http1Exchange>();
      exchange->find_route(router_);
    }
    has_stopped_midway = parser_.in_body();
    body_.reset();
    memory = announced = 0;
    const HttpResponse response = as_response(why).value();
    answer_at_once(*exchange, serialize(response, {.head_only = head_only_, .closes = true}).value());
    exchange->outcome = {.status = response.status, .body_bytes = head_only_ ? 0 : response.body.size()};
    exchange->last = true;
    return exchange;
  }

  const Router& router_;
  std::size_t body_limit_;
  http::Parser parser_;
  bool may_be_http2_;
  bool head_only_ = false;
  std::unique_ptr<Http1Exchange> partial_;  // It starts when its body is whole.
  std::shared_ptr<IncomingBody> body_;
};

}  // namespace

std::unique_ptr<Parser> http_parser(const Router& router, const HttpLimits& limits) {
  return std::make_unique<HttpParser>(router, limits);
}

}  // namespace mt::detail::frame
