// The life of a replica's connections: each has a micro-thread, which makes it and then runs it.

#include <micro_thread/grpc/internal/session_set.h>

#include <micro_thread/client/internal/dialer.h>
#include <micro_thread/http/detail/http2/serving_threads.h>
#include <micro_thread/net/tls_error.h>
#include <micro_thread/sched/current.h>

namespace mt::detail::grpc {
namespace {

/// Up to this back-off, a server that accepts connections and drops them may only be restarting.
constexpr Duration back_off_of_a_restart = 4 * BackOff::shortest;
constexpr unsigned most_ping_complaints = 32;

/// Whatever kept a connection from being made is UNAVAILABLE to a call. Above all, its own deadline has not
/// passed.
Error as_outage(const Error& why) noexcept {
  const char* step = why.step().data();  // It is a literal.
  if (why == Errc::timed_out) return Error::from_errno(ETIMEDOUT, step);
  if (why == Errc::end_of_stream)
    return Error(std::errc::connection_reset, step).with_reason("the server closed the connection");
  return why == Code::unavailable ? why : why.with_step("connect");
}

}  // namespace

void SessionSet::start_dialling() noexcept try {
  if (is_dialling_) return;
  const Result<void> spawned = group.tasks.spawn(
      [self = boost::intrusive_ptr(this)] { self->keep_dialling(); }, {.name = "grpc connection"});
  is_dialling_ = spawned.has_value();
  spawn_failure_ = spawned ? std::nullopt : std::optional(spawned.error());
  if (spawned && usable_connections() == 0) on_connecting();
} catch (const std::bad_alloc&) {
  spawn_failure_ = Error(std::errc::not_enough_memory, "connect");
}

// After a failure this keeps trying by itself, so that no call has to find out whether the replica is back.
void SessionSet::keep_dialling() noexcept {
  group.scheduler->leave_parent();
  while (true) {
    if (!back_off_.wait(group) || (is_dismissed() && !is_anyone_waiting())) break;
    Connection connection(owner_);
    const Result<void> connected = connect(connection);
    if (!check_interrupted()) break;
    if (connection.tls != group.options.tls) continue;  // The options changed meanwhile.
    if (connected) return serve(connection);

    ++group.stats.connect_failures;
    back_off_.on_failure();
    if (usable_connections() != 0) {
      if (is_anyone_waiting()) continue;
      is_dialling_ = false;
      return;
    }
    const Error why = as_outage(connected.error());
    if (is_certificate_failure(why)) back_off_.on_failure(BackOff::longest);
    const bool was_dropped = why == std::errc::connection_reset || why == std::errc::broken_pipe;
    if (was_dropped && back_off_.length() <= back_off_of_a_restart) continue;
    on_down(why);
    turn_away_all(why);
  }
  is_dialling_ = false;
  on_stopped_connecting();
  turn_away_all(Error(Errc::closed, "call"));
}

Result<void> SessionSet::connect(Connection& connection) noexcept try {
  (void)group.scheduler->attachment<http2::ServingThreads>();  // It is made here, where that may fail.
  const Deadline deadline(group.options.connect_timeout);
  const Target place = target;  // Discovery assigns to it, while the dialer has a view.
  Result<mt::Stream> stream = Dialer({.host = place.host,
                                      .user_timeout = group.options.user_timeout,
                                      .tls = connection.tls,
                                      .alpn = {"h2"}})
                                  .dial({&place.address, 1}, deadline);
  if (!stream) return stream.error();
  http2::ClientSession& session = connection.session;
  if (auto opened = session.open(std::move(*stream)); !opened) return opened;
  if (auto greeted = session.wait_for_settings(deadline); !greeted) return greeted;
  if (session.is_usable()) return {};
  return Error(std::errc::connection_reset, "start HTTP/2").with_reason("the server is going away");
} catch (const std::bad_alloc&) {
  return Error(std::errc::not_enough_memory, "connect");
}

void SessionSet::serve(Connection& connection) noexcept {
  std::size_t& serving = group.scheduler->attachment<http2::ServingThreads>().count;
  is_dialling_ = false;
  ++group.stats.connections_opened;
  on_connected();
  connection.opened = now();
  connections_.push_back(connection);
  // It outlasts its scheduler's stop while anyone is left who might make a call under a Shield.
  const auto is_needed = [&] { return !group.closed && group.scheduler->stats().micro_threads > serving; };
  ++serving;
  (void)connection.session.run([&] { on_change(connection); }, is_needed);  // Its streams have been told.
  --serving;
  connection.unlink();
  on_change(connection);
}

void SessionSet::on_change(Connection& connection) noexcept {
  const http2::ClientSession& session = connection.session;
  // As soon as that is known, since the next connection may be dialled long before this one has drained.
  if (!connection.is_judged && (connection.has_answered || !session.is_usable())) {
    connection.is_judged = true;
    if (connection.has_answered || now() - connection.opened > BackOff::longest) {
      back_off_.reset();
    } else {
      back_off_.on_failure();
    }
  }
  if (session.was_told_too_many_pings()) {
    owner_.ping_complaints =
        std::clamp(connection.ping_complaints + 1, owner_.ping_complaints, most_ping_complaints);
  }
  serve_lines();
}

}  // namespace mt::detail::grpc
