#include <micro_thread/postgres/internal/connection.h>

#include <dlfcn.h>
#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/net/internal/user_timeout.h>
#include <micro_thread/net/internal/wait_events.h>
#include <micro_thread/sync/internal/offload_pool.h>

namespace mt::detail::postgres {
namespace {

/// libpq may leave part of a large TLS record inside OpenSSL, where no poll sees it. OpenSSL is libpq's own.
bool has_pending_plaintext(const void* tls) noexcept {
  static const auto pending = reinterpret_cast<int (*)(const void*)>(::dlsym(RTLD_DEFAULT, "SSL_pending"));
  return tls != nullptr && pending != nullptr && pending(tls) > 0;
}

/// `PQcancel` blocks, for as long as a server is paused, so it must not take the threads of users' work.
OffloadPool& cancel_threads() {
  static OffloadPool& pool = OffloadPool::create({.max_threads = 256, .max_queued = 1024});
  return pool;
}

/// As keywords, so that libpq gives it to a cancel's connection too. Nothing else ends that one, and frees
/// its thread, if the server's close is lost.
Keywords with_keepalive(Keywords keywords, Duration user_timeout) {
  const auto is_keepalive = [](const auto& keyword) { return keyword.first.starts_with("keepalives"); };
  if (std::ranges::any_of(keywords, is_keepalive)) return keywords;
  const KeepalivePace pace = keepalive_pace(user_timeout);
  keywords["keepalives_idle"] = std::to_string(pace.idle_seconds);
  keywords["keepalives_interval"] = std::to_string(pace.interval_seconds);
  keywords["keepalives_count"] = std::to_string(pace.probes);
  return keywords;
}

}  // namespace

Error Connection::blame(const Error& why) const noexcept { return with_peer(why, peer_); }

Result<void> Connection::open(const Keywords& keywords, Duration user_timeout, Deadline deadline) {
  const Keywords all = with_keepalive(keywords, user_timeout);
  const KeywordArrays arrays(all);
  connection_ = PQconnectStartParams(arrays.names.data(), arrays.values.data(), 0);
  if (connection_ == nullptr) throw std::bad_alloc();
  PQsetErrorVerbosity(connection_, PQERRORS_VERBOSE);
  PQsetNoticeReceiver(connection_, [](void*, const PGresult*) {}, nullptr);
  // It may change its socket on the way, so these waits trust no registration.
  for (auto step = PGRES_POLLING_WRITING; step != PGRES_POLLING_OK; step = PQconnectPoll(connection_)) {
    if (step == PGRES_POLLING_FAILED || PQstatus(connection_) == CONNECTION_BAD)
      return blame(error_of(*connection_, "connect"));
    const std::uint32_t events = step == PGRES_POLLING_READING ? EPOLLIN : EPOLLOUT;
    if (const auto ready = wait_events(PQsocket(connection_), events, deadline, "connect"); !ready)
      return blame(ready.error());
  }
  if (PQsetnonblocking(connection_, 1) != 0) return blame(error_of(*connection_, "connect"));
  fd_ = PQsocket(connection_);
  tls_ = PQsslStruct(connection_, "OpenSSL");
  Scheduler& scheduler = *Scheduler::current();
  if (const int error = scheduler.poller().watch(fd_, interest_ = EPOLLIN, *this))
    return blame(Error::from_errno(error, "connect"));
  scheduler_ = &scheduler;
  return {};
}

void Connection::unwatch() noexcept {
  if (scheduler_ != nullptr) std::exchange(scheduler_, nullptr)->poller().forget(fd_);
}

void Connection::close() noexcept {
  unwatch();
  PQfinish(std::exchange(connection_, nullptr));
  tls_ = nullptr;
}

void Connection::on_events(std::uint32_t /*events*/) noexcept {
  waiter_ != nullptr ? scheduler_->wake_for_event(*waiter_) : unwatch();
}

void Connection::on_evicted() noexcept {
  if (waiter_ != nullptr) scheduler_->wake(*waiter_);
  scheduler_ = nullptr;
}

bool Connection::is_quiet() noexcept {
  if (scheduler_ != nullptr) scheduler_->refresh_events(now());
  if (scheduler_ != nullptr) return true;
  // The event may be older than the last command.
  pollfd input{fd_, POLLIN, 0};
  return state() == PQTRANS_IDLE && ::poll(&input, 1, 0) == 0;
}

Result<void> Connection::wait(std::uint32_t events, Deadline deadline, const char* step) noexcept {
  static constexpr Subject::Kind awaited{WaitClass::backend, [](const void* object, WaitText& text) {
                                           const auto& self = *static_cast<const Connection*>(object);
                                           text.operation = "query";
                                           text.subject = fmt::format("{} at {}", self.doing, self.peer_);
                                         }};
  Scheduler& scheduler = *Scheduler::current();
  // Or endless rows would outlast it.
  if (std::min(deadline.time(), scheduler.running().deadline) < scheduler.recent_time())
    return blame(Error(Errc::timed_out, step));
  if (scheduler_ == nullptr || interest_ != events) {
    Poller& poller = scheduler.poller();
    if (const int error =
            scheduler_ == nullptr ? poller.watch(fd_, events, *this) : poller.change(fd_, events))
      return blame(Error::from_errno(error, step));
    scheduler_ = &scheduler;
    interest_ = events;
  }
  waiter_ = &scheduler.running();
  const Wake wake = scheduler.park(deadline.time(), step, {&awaited, this});
  waiter_ = nullptr;
  if (wake != Wake::ready) return blame(wake_error(wake, step));
  return {};
}

Result<void> Connection::read(const char* step) noexcept {
  if (PQconsumeInput(connection_) != 0) return {};
  const Error failure = blame(error_of(*connection_, step));
  close();
  return failure;
}

Result<void> Connection::finish_sending(int status, Deadline deadline) {
  const auto fail = [&](const Error& why) {
    close();
    return why;
  };
  for (int unsent = status != 0 ? PQflush(connection_) : -1; unsent != 0; unsent = PQflush(connection_)) {
    if (unsent < 0) return fail(blame(error_of(*connection_, "send")));
    if (auto ready = wait(EPOLLIN | EPOLLOUT, deadline, "send"); !ready) return fail(ready.error());
    // The server may have to be rid of its notices before it reads on.
    if (auto taken = read("send"); !taken) return taken;
  }
  return {};
}

Result<ResultPointer> Connection::next_result(Deadline deadline, Duration patience) {
  while (PQisBusy(connection_) != 0) {
    if (!has_pending_plaintext(tls_)) {
      const Deadline limit = patience == Duration::max() ? deadline : std::min<Deadline>(deadline, patience);
      if (auto ready = wait(EPOLLIN, limit, "recv"); !ready) return ready.error();
    }
    if (auto taken = read("recv"); !taken) return taken.error();
  }
  ResultPointer result(PQgetResult(connection_));
  if (result) return result;
  // Nobody would ever take them.
  while (PGnotify* notification = PQnotifies(connection_)) PQfreemem(notification);
  return result;
}

Result<void> Connection::request_cancel() {
  const std::shared_ptr<PGcancel> key(PQgetCancel(connection_), PQfreeCancel);
  auto send = [key]() -> Result<void> {
    std::array<char, 256> cause{};
    if (PQcancel(key.get(), cause.data(), cause.size()) != 0) return {};
    return Error(Code::connection_failed, "cancel").with_peer_message(cause.data());
  };
  return run_on<decltype(send)>(cancel_threads(), std::move(send), {}, OnInterrupt::abandon);
}

}  // namespace mt::detail::postgres
