#include <sync_frame/internal/worker/acceptor.h>

#include <micro_thread/net/detail/shared_input.h>
#include <micro_thread/net/listener.h>
#include <micro_thread/net/wait_fd.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sched/detail/simulated_thread.h>
#include <sync_frame/internal/serve/datagram_server.h>
#include <sync_frame/internal/worker/deferred_accept.h>

#ifdef MT_HAVE_HTTP2
#include <sync_frame/internal/http2/connection.h>
#endif

namespace mt::detail::frame {
namespace {

using namespace std::chrono_literals;

// Nothing signals that a descriptor, or a place under the limit, has become free in some worker.
constexpr Duration retry_interval = 20ms;
constexpr unsigned accepts_per_turn = 32;
constexpr Duration drain_interval = 2ms;
constexpr Duration linger_interval = 20ms;
// At a stop, for a handshake that is under way and the request that follows it.
constexpr Duration longest_grace_at_a_stop = 1s;

}  // namespace

Acceptor::Acceptor(const WorkerResources& resources, std::size_t worker,
                   std::shared_ptr<ServeContext> context, Dispatcher& dispatcher)
    : resources_(resources),
      worker_(worker),
      row_(resources.table.rows()[worker]),
      context_(std::move(context)),
      dispatcher_(dispatcher) {
  for (const ServerSocket& socket : resources.sockets) sockets_.push_back(duplicate(socket.fd.get()));
}

void Acceptor::open() {
  for (std::size_t index = 0; index < sockets_.size(); ++index) {
    auto listen = [this, fd = std::move(sockets_[index]), &socket = resources_.sockets[index]]() mutable {
      if (socket.server->type == SOCK_STREAM) return accept_from(std::move(fd), *socket.server);
      serve_datagrams(std::move(fd), socket.address.family(),
                      {context_, *socket.server->protocol, socket.server->first_route}, dispatcher_);
    };
    listeners_.spawn(std::move(listen), {.name = "listener"}).value();
  }
  for (const HandoverQueue* queue : {&resources_.hand_over, &resources_.intakes[worker_]}) {
    listeners_.spawn([this, queue] { take_from(*queue); }, {.name = "intake"}).value();
  }
  row_.last_beat = now();
  row_.accepting = true;
}

void Acceptor::accept_from(UniqueFd fd, const Server& server) {
  Listener listener = Listener::adopt(fd.release()).value();
  SharedInput arrivals(listener.fd());
  // An HTTP client speaks first. A test on virtual time would not wait for the kernel's timer.
  DeferredAccept deferral(
      listener.fd(), ended_,
      server.protocol && server.protocol->is_http() && SimulatedThread::current() == nullptr);
  for (unsigned accepted = 0; check_interrupted();) {
    Result<Stream> stream = try_accept(listener);
    if (!stream) {
      deferral.update();
      const Result<void> waited = stream.error() == Errc::empty ? arrivals.wait() : stream.error();
      accepted = 0;
      if (waited || waited.error() == Errc::cancelled) continue;
      troubles_.print("connections have to wait: {}", waited.error());
      arrivals.step_aside();
      (void)sleep(retry_interval);
      continue;
    }
    if (!resources_.table.try_count(worker_, context_->config->limits.connections)) {
      arrivals.step_aside();
      wait_for_place();
    }
    // A worker that stayed first in line would take every connection, only to pass most of them on.
    if (!place(std::move(*stream), server, {}, true)) arrivals.step_aside();
    deferral.count_accept();
    if (++accepted % accepts_per_turn == 0) yield();
  }
}

void Acceptor::wait_for_place() {
  do {
    if (handshakes_.close_one_stalled()) {
      yield();
      continue;
    }
    troubles_.print("connections have to wait: limits.connections ({}) is reached{}",
                    context_->config->limits.connections,
                    context_->config->memory_limits_connections ? ", as lowered by limits.memory" : "");
    if (!sleep(retry_interval)) return (void)++row_.connections;  // It ends with the others.
  } while (!resources_.table.try_count(worker_, context_->config->limits.connections));
}

void Acceptor::take_from(const HandoverQueue& queue) {
  while (wait_readable(queue.exit()) || sleep(retry_interval)) {
    const Error why = take_all(queue);
    if (why == Errc::empty) continue;
    troubles_.print("connections have to wait: {}", why);
    (void)sleep(retry_interval);
  }
}

Error Acceptor::take_all(const HandoverQueue& queue) {
  const bool is_intake = &queue != &resources_.hand_over;
  while (true) {
    Result<PassedConnection> passed = is_intake ? queue.take_in_turn(row_.intake_in_use) : queue.take();
    if (!passed) return passed.error();
    const auto server = std::ranges::find_if(resources_.blueprint.servers, [&](const Server& one) {
      return one.listener == passed->listener && one.type == SOCK_STREAM;
    });
    Result<Stream> stream = Stream::adopt(passed->socket.get());
    if (stream) (void)passed->socket.release();
    const bool can_serve =
        stream && server != resources_.blueprint.servers.end() && (server->protocol || passed->input.empty());
    if (can_serve) ++row_.connections;
    if (is_intake) --row_.arriving;
    if (can_serve) place(std::move(*stream), *server, passed->input, !is_intake);
  }
}

bool Acceptor::place(Stream stream, const Server& server, std::string_view input, bool may_pass_on) {
  if (const std::size_t home = may_pass_on ? resources_.table.best_home(worker_) : worker_; home != worker_) {
    WorkerRow& other = resources_.table.rows()[home];
    ++other.arriving;
    --row_.connections;  // Now, as the worker that is woken may take this one's CPU.
    if (resources_.intakes[home].put(stream.fd(), server.listener, input)) return false;
    ++row_.connections;
    --other.arriving;
  }
  try {
    std::shared_ptr<const TlsServerContext> tls = context_->config->tls.server(server.listener);
    if (tls && !input.empty()) throw std::runtime_error("it began before its listener had TLS");
    tls ? secure(std::move(stream), server, std::move(tls)) : serve(std::move(stream), server, input);
  } catch (const std::exception& error) {
    drop(error);
  }
  return true;
}

void Acceptor::drop(const std::exception& why) {
  --row_.connections;
  troubles_.print("a connection was dropped: {}", why.what());
}

void Acceptor::secure(Stream stream, const Server& server, std::shared_ptr<const TlsServerContext> tls) {
  handshakes_.start(std::move(stream), std::move(tls), [this, &server](Stream secured) {
    if (!secured.is_open()) return (void)--row_.connections;
    try {
      serve(std::move(secured), server, {});
    } catch (const std::exception& error) {
      return drop(error);
    }
    // At a stop too, as its first request is on its way.
    if (is_draining_ && server.protocol) connections_.back().drain(Ending::hand_over);
  });
}

void Acceptor::serve(Stream stream, const Server& server, std::string_view input) {
  if (server.protocol) {
    Binding binding{context_, *server.protocol, server.first_route};
    if (const auto tls = stream.tls(); tls && tls->alpn == "h2")
      return serve_http2(binding, std::move(stream), input);
    boost::intrusive_ptr<Connection> connection(new Connection(std::move(binding), *this, server.listener));
    connection->open(std::move(stream), input).value();
    return connections_.push_back(*connection.detach());
  }
  auto own = [this, &server, stream = std::move(stream)]() mutable {
    try {
      server.own_connection(stream);
    } catch (...) {
      context_->failures.print("the handler threw: {}", exception_text());
    }
    --row_.connections;
  };
  owners_.spawn(std::move(own), {.name = "connection"}).value();
}

void Acceptor::serve_http2([[maybe_unused]] const Binding& binding, [[maybe_unused]] Stream stream,
                           [[maybe_unused]] std::string_view input) {
#ifdef MT_HAVE_HTTP2  // Without it, no listener offers it.
  boost::intrusive_ptr<Http2Connection> connection(new Http2Connection(binding, *this));
  connection->open(std::move(stream), input).value();
  connections_.push_back(*connection.detach());
#endif
}

void Acceptor::switch_to_http2(const Binding& binding, Stream stream, std::string_view input) {
  ++row_.connections;
  try {
    serve_http2(binding, std::move(stream), input);
  } catch (const std::exception& error) {
    return drop(error);
  }
  if (is_draining_) connections_.back().drain(Ending::close);
}

void Acceptor::on_gone(ClientConnection& connection, std::optional<PassedConnection> moved) {
  const boost::intrusive_ptr<ClientConnection> last(&connection, false);
  connection.Hook<ConnectionOwner>::unlink();
  ++ended_;
  if (connection.has_place) --row_.connections;
  if (moved) leavers_.push_back(std::move(*moved));
}

void Acceptor::send_leavers() {
  for (; !leavers_.empty(); leavers_.pop_front()) {
    const PassedConnection& passed = leavers_.front();
    const Result<void> put = resources_.hand_over.put(passed.socket.get(), passed.listener, passed.input);
    if (put) continue;
    if (put.error() != std::errc::resource_unavailable_try_again)
      troubles_.print("connections have to wait: {}", put.error());
    return;
  }
}

void Acceptor::for_each_connection(FunctionRef<void(ClientConnection&)> visit) {
  for (auto next = connections_.begin(); next != connections_.end();) {
    const boost::intrusive_ptr<ClientConnection> connection(&*next++);
    visit(*connection);
  }
}

void Acceptor::check_times() {
  handshakes_.make_room();
  for_each_connection([this, time = now()](ClientConnection& connection) {
    // Its client may still read, so it stays open. `limits.requests` bounds how many such there are.
    if (connection.is_deserted() && std::exchange(connection.has_place, false)) --row_.connections;
    connection.check_time(time);
  });
}

bool Acceptor::drain(Ending ending, Deadline deadline) {
  row_.accepting = false;
  listeners_.cancel_and_join();
  sockets_.clear();
  if (ending == Ending::close) (void)take_all(resources_.intakes[worker_]);  // These were accepted too.
  is_draining_ = true;
  for_each_connection([&](ClientConnection& connection) { connection.drain(ending); });
  // TLS connections have until then to leave by themselves, and the other half to finish their requests.
  const Duration half = (deadline.time() - now()) / 2;
  Deadline grace = ending == Ending::close ? std::min(half, longest_grace_at_a_stop) : half;
  for (TimePoint next_check; true; (void)sleep(drain_interval)) {
    yield();
    send_leavers();
    if (grace.passed()) {
      grace = Deadline::never();
      handshakes_.cancel_and_join();
      for_each_connection([](ClientConnection& connection) { connection.drain(Ending::close); });
    }
    if (now() >= next_check) {
      check_times();
      next_check = now() + linger_interval;
    }
    if (connections_.empty() && leavers_.empty() && owners_.size() == 0 && handshakes_.empty() &&
        context_->admission.is_idle())
      return true;
    if (deadline.passed() || !check_interrupted()) return false;
  }
}

void Acceptor::close_connections() {
  for_each_connection([](ClientConnection& connection) { connection.close(); });
}

void Acceptor::close_all() {
  row_.accepting = false;
  listeners_.cancel_and_join();
  handshakes_.cancel_and_join();
  close_connections();
  leavers_.clear();
  owners_.cancel_and_join();
}

}  // namespace mt::detail::frame
