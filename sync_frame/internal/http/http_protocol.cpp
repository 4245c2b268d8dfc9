#include <sync_frame/internal/http/http_protocol.h>

#include <sync_frame/internal/http/chain.h>
#include <sync_frame/internal/http/parser.h>
#include <sync_frame/internal/http/server_span.h>

namespace mt::detail::frame {
namespace {

void describe_client(HttpExchange& exchange) {
  exchange.request.peer = exchange.channel->peer(exchange);
  exchange.request.tls = exchange.channel->tls;
}

}  // namespace

std::unique_ptr<Parser> HttpProtocol::new_parser(const Config& config) const {
  return http_parser(
      router,
      {.body = config.limits.frame, .headers = config.limits.headers, .has_http2 = config.http2.enabled});
}

std::vector<std::string> HttpProtocol::route_names() const {
  std::vector<std::string> names = router.names();
  if (calls) std::ranges::move(calls->names(), std::back_inserter(names));
  return names;
}

void HttpProtocol::identify(Exchange& exchange) const noexcept {
  Protocol::identify(exchange);
  begin_server_span(static_cast<HttpExchange&>(exchange));
}

Result<void> HttpProtocol::handle(Exchange& exchange, Request& /*request*/) const {
  auto& own = static_cast<HttpExchange&>(exchange);
  describe_client(own);
  return own.serve();
}

bool HttpProtocol::refuse(Exchange& exchange, const Error& why) const {
  return static_cast<HttpExchange&>(exchange).refuse(why);
}

void HttpProtocol::report(Exchange& exchange) const noexcept {
  auto& own = static_cast<HttpExchange&>(exchange);
  if (own.incoming) (void)own.incoming->give_up();
  if (own.outcome.status != 0 && own.state != Exchange::State::started) {
    describe_client(own);
    identify(own);
  }
  if (own.span) end_server_span(own);
  if (own.outcome.status == 0) return;
  own.outcome.shed = own.was_shed;
  Chain::report(own);
}

}  // namespace mt::detail::frame
