#include <sync_frame/internal/admin/admin_listener.h>

#include <fcntl.h>
#include <micro_thread/net/wait_fd.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sync/event.h>
#include <sync_frame/internal/log/throttle.h>
#include <sync_frame/internal/worker/worker.h>

namespace mt::detail::frame {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_connections = 32;
constexpr std::size_t most_headers = 1000;
constexpr Duration read_time = 2s;
constexpr Duration write_time = 30s;

/// Null if none comes in time. The stream is only lent.
std::unique_ptr<Exchange> read_request(Stream& stream, const Router& router) {
  struct Bell final : BufferedStream::Observer {
    void on_input() noexcept override { rung.set(); }
    void on_output() noexcept override {}
    Event rung;
  } bell;
  BufferedStream input = BufferedStream::open(std::move(stream), bell).value();
  const std::unique_ptr<Parser> parser = http_parser(router, {.body = 0, .headers = most_headers});
  std::unique_ptr<Exchange> exchange;
  for (const Deadline limit = read_time; !exchange && !input.read_error();) {
    bell.rung.reset();
    input.read_more();
    if (!bell.rung.wait(limit)) break;
    exchange = parser->next(input).value();
  }
  stream = std::move(input).release();
  return exchange;
}

}  // namespace

AdminListener::AdminListener(std::span<const ServerSocket> sockets, std::vector<HttpRoute> routes,
                             const LiveConfig& config)
    : router_(std::move(routes)), config_(config), places_(most_connections) {
  for (const ServerSocket& socket : sockets)
    listeners_.spawn([this, fd = socket.fd.get()] { accept_from(fd); }, {.name = "admin"}).value();
}

// On the master's own descriptor: a duplicate would be one more for each forked worker to close.
void AdminListener::accept_from(int fd) {
  ::fcntl(fd, F_SETFL, O_NONBLOCK);
  while (places_.acquire() && wait_readable(fd)) {
    UniqueFd accepted(::accept4(fd, nullptr, nullptr, SOCK_CLOEXEC));
    const bool is_short = !accepted && errno != EAGAIN;
    auto serve = [this, accepted = std::move(accepted)]() mutable {
      try {
        if (accepted) converse(Stream::adopt(accepted.release()).value());
      } catch (...) {
        log::debug("an admin connection failed: {}", exception_text());
      }
      places_.release();
    };
    const Result<void> spawned =
        conversations_.spawn(std::move(serve), {.name = "admin request", .stack_size = roomy_stack});
    if (!spawned) places_.release();
    if (is_short || !spawned) (void)sleep(100ms);
  }
}

void AdminListener::converse(Stream stream) {
  if (const auto tls = config_.get()->tls.server(admin_listener)) {
    if (auto shaken = tls->handshake(stream, read_time, [] { return Result<void>(); }); !shaken) {
      ::shutdown(stream.fd(), SHUT_WR);
      throw BadResult(shaken.error());
    }
  }
  if (const std::unique_ptr<Exchange> exchange = read_request(stream, router_)) {
    auto& request = static_cast<Http1Exchange&>(*exchange);
    const bool is_answered = request.state == Exchange::State::finished;
    (void)stream.write_all(is_answered ? std::move(request.held) : respond(request), write_time);
  }
  (void)stream.shutdown_write();  // A worker that was forked meanwhile has the descriptor too.
}

Buffer AdminListener::respond(Http1Exchange& exchange) const {
  HttpResponse response;
  try {
    response = exchange.match.respond(exchange.request).value();
  } catch (const ConfigError& error) {
    response = status_response(400, error.what());
  } catch (...) {
    response = status_response(500, exception_text());
  }
  response.headers.emplace_back("X-Content-Type-Options", "nosniff");
  response.headers.emplace_back("Cache-Control", "no-store");
  exchange.form.closes = true;
  return serialize(response, exchange.form).value();
}

void AdminListener::close(Deadline deadline) noexcept {
  stop_accepting();
  (void)conversations_.wait(deadline);
  conversations_.cancel_and_join();
}

}  // namespace mt::detail::frame
