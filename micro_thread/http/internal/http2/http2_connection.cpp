#include <micro_thread/http/internal/http2/http2_connection.h>

#include <micro_thread/http/detail/http2/serving_threads.h>
#include <micro_thread/http/internal/response_decoder.h>
#include <micro_thread/sched/task.h>

namespace mt::detail::http {
namespace {

constexpr Duration first_shed_pause = std::chrono::milliseconds(10);
constexpr Duration longest_shed_pause = std::chrono::milliseconds(500);
/// If it has only refused for this long, the fault may be the connection's and not the server's.
constexpr Duration longest_shedding = std::chrono::milliseconds(250);

}  // namespace

Http2Connection::Http2Connection(Pool& pool, const Endpoint& peer, Duration user_timeout)
    : SharedConnection(pool),
      peer_(peer),
      jitter_(static_cast<std::uint32_t>(now().time_since_epoch().count())) {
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
  Scheduler& scheduler = *Scheduler::current();
  scheduler.leave_parent();
  std::size_t* serving = nullptr;
  // Only a scheduler's stop cancels this. A caller that is cancelled too soon ends its lease, and a shielded
  // one keeps it. So does a body that outlives the scheduler, but then nobody is left to read it.
  const auto is_needed = [&] { return is_leased() && scheduler.stats().micro_threads > *serving; };
  try {
    ++*(serving = &scheduler.attachment<http2::ServingThreads>().count);
    (void)session_->run([this] { on_change(); }, is_needed);  // Its streams have been told of any failure.
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): they fail as the session is destroyed
  }
  if (serving != nullptr) --*serving;
  session_.reset();
  pool().on_closed(*this);
}

Duration Http2Connection::on_shed(unsigned times) noexcept {
  const TimePoint time = now();
  shedding_since_ = std::min(shedding_since_, time);
  if (times == 1) return {};
  if (time - shedding_since_ >= longest_shedding) retire();
  if (times > Mishap::most_moves) return {};
  const Duration most = std::min(first_shed_pause * (1U << (times - 2)), longest_shed_pause);
  return Duration(std::uniform_int_distribution<Duration::rep>(most.count() / 2, most.count())(jitter_));
}

void Http2Connection::on_change() noexcept {
  if (session_->was_told_to_use_http1() && !pool().refuses_http2()) pool().fall_back();
  pool().serve_waiters();
}

}  // namespace mt::detail::http
