#include <micro_thread/http/internal/http2/http2_connection.h>

#include <micro_thread/http/internal/response_decoder.h>
#include <micro_thread/sched/task.h>

namespace mt::detail::http {

Http2Connection::Http2Connection(Pool& pool, const Endpoint& peer, Duration user_timeout)
    : SharedConnection(pool), peer_(peer) {
  session_.emplace(http2::ClientSession::Options{.keepalive_timeout = user_timeout,
                                                 .most_header_bytes = ResponseDecoder::head_limit});
}

Result<boost::intrusive_ptr<SharedConnection>> Http2Connection::start(Stream stream, Pool& pool,
                                                                      Duration user_timeout,
                                                                      Deadline deadline) {
  // The server's SETTINGS show that it speaks HTTP/2, and say how many streams it takes. A lone caller who
  // knows the first from ALPN can do without the second, and saves a round trip.
  const bool needs_settings = stream.tls() == nullptr || pool.has_waiters() || pool.open() != 0;
  const boost::intrusive_ptr<Http2Connection> made(new Http2Connection(pool, stream.peer(), user_timeout));
  Result<void> started = made->session_->open(std::move(stream));
  if (started && needs_settings) started = made->session_->wait_for_settings(deadline);
  if (started) started = spawn_detached([made] { made->serve(); }, {.name = "http2 connection"});
  if (!started) return started.error();
  return boost::intrusive_ptr<SharedConnection>(made);
}

void Http2Connection::serve() noexcept {
  Scheduler::current()->leave_parent();
  try {
    (void)session_->run([this] { on_change(); });  // Its streams have been told of any failure.
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): they fail as the session is destroyed
  }
  session_.reset();
  pool().on_closed(*this);
}

void Http2Connection::on_change() noexcept {
  if (session_->was_told_to_use_http1() && !pool().refuses_http2()) pool().fall_back();
  pool().serve_waiters();
}

}  // namespace mt::detail::http
