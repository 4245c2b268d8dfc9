#include <sync_frame/http_middleware.h>

#include <micro_thread/sync/request_context.h>
#include <sync_frame/internal/http/chain.h>
#include <sync_frame/internal/http/compression.h>
#include <sync_frame/log.h>
#include <sys/random.h>

namespace mt::http {

using detail::frame::Chain;

namespace {

constexpr const char* id_header = "X-Request-Id";

/// The client's id, if it is fit for a log line and a header.
std::optional<std::string_view> given_id(const HttpRequest& request) noexcept {
  constexpr std::size_t longest = 128;
  const std::string_view id = request.header(id_header).value_or("");
  const auto is_plain = [](char letter) {
    return letter > ' ' && letter <= '~' && letter != '"' && letter != '\\';
  };
  if (id.empty() || id.size() > longest || !std::ranges::all_of(id, is_plain)) return std::nullopt;
  return id;
}

std::string new_id() {
  std::array<std::uint64_t, 2> bits{};
  if (::getentropy(bits.data(), sizeof bits) != 0)
    throw BadResult(Error::from_errno(errno, "make a request id"));
  return fmt::format("{:016x}{:016x}", bits[0], bits[1]);
}

}  // namespace

Result<HttpResponse> Next::operator()() const { return Chain::run(*exchange_, step_); }

Result<void> Next::read_body() const { return exchange_->read_body(); }

void Next::add_header(std::string name, std::string value) const {
  detail::frame::check_header(name, value).value();  // Now, or not even the 500 could be sent.
  exchange_->added_headers.emplace_back(std::move(name), std::move(value));
}

Middleware observe(Middleware::After function) {
  Middleware middleware;
  middleware.after_ = std::move(function);
  return middleware;
}

Middleware access_log() {
  return observe([](const HttpRequest& request, const Outcome& outcome) {
    constexpr std::size_t longest = 512;
    const std::optional<std::string_view> id = given_id(request);
    log::info("{} {} {} {} {} B {:.3f} ms{}{}{}{}", request.peer,
              request.method.empty() ? "-" : std::string_view(request.method).substr(0, 32),
              request.path().empty() ? "-" : request.path().substr(0, longest), outcome.status,
              outcome.body_bytes, std::chrono::duration<double, std::milli>(outcome.duration).count(),
              outcome.shed ? " shed" : "", outcome.cut_short ? " cut-short" : "", id ? " id=" : "",
              id.value_or(""));
  });
}

Middleware request_id() {
  return [](HttpRequest& request, Next next) -> Result<HttpResponse> {
    const std::optional<std::string_view> given = given_id(request);
    const std::string id = given ? std::string(*given) : new_id();
    detail::http::remove_field(request.headers, id_header);
    request.headers.emplace_back(id_header, id);
    next.add_header(id_header, id);
    const Result<RequestContext> context = RequestContext::current().with("x-request-id", id);
    if (!context) return context.error();
    const RequestScope scope(*context);
    return next();
  };
}

Middleware gzip() {
  return [](HttpRequest& /*request*/, Next next) {
    detail::frame::HttpExchange& exchange = Chain::exchange_of(next);
    detail::frame::open_gzip_request(exchange);
    Result<HttpResponse> response = next();
    if (response) detail::frame::compress_if_wanted(exchange, *response);
    return response;
  };
}

}  // namespace mt::http
