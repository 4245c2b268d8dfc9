#include <micro_thread/net/internal/socket.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/net/internal/batch.h>
#include <micro_thread/net/internal/tls/filter.h>

namespace mt::detail {
namespace {

constexpr Duration unix_retry_interval = std::chrono::milliseconds(1);

constexpr Subject::Kind socket_call{WaitClass::backend, [](const void* object, WaitText& text) {
                                      const auto& call = *static_cast<const IoCall*>(object);
                                      if (call.then != nullptr && call.then->socket != nullptr)
                                        text.operation = call.then->step();
                                      text.subject = call.socket->name().to_string();
                                    }};

}  // namespace

// A read from a Unix stream also stops short where the peer passed a descriptor.
Socket::Socket(UniqueFd fd, int type, const Endpoint& name) noexcept
    : fd_(std::move(fd)),
      short_read_drains_(type == SOCK_STREAM && name.family() != AF_UNIX),
      is_stream_(type == SOCK_STREAM),
      name_(name) {}

Error Socket::error(std::error_code code, const char* step) const noexcept {
  return with_peer(Error(code, step), name_);
}

std::error_code Socket::attach(bool lazily) {
  Scheduler* scheduler = Scheduler::current();
  if (!fd_) return Errc::closed;
  if (scheduler == nullptr) return no_scheduler("").code();
  if (scheduler == scheduler_) return {};
  // After a fork the child may take the socket over: the parent's registration is in another epoll instance.
  if (scheduler_ != nullptr && !scheduler_->is_gone()) return Errc::wrong_scheduler;
  auto& batch = scheduler->attachment<Batch>();
  Poller& poller = scheduler->poller();
  if (const int error = lazily ? poller.watch_later(fd(), *this) : poller.watch(fd(), interest_, *this))
    return {error, std::system_category()};
  is_lazy_ = lazily;
  if (scheduler_ != nullptr) {
    std::construct_at(&in_);
    std::construct_at(&out_);
  }
  scheduler_ = scheduler;
  batch_ = &batch;
  return {};
}

int Socket::watch_for(std::uint32_t events) noexcept {
  const int error = scheduler_->poller().change(fd(), events);
  if (error != 0) return error;
  interest_ = events;
  is_lazy_ = false;
  return 0;
}

Socket::Claim::Claim(Socket& socket, bool writes)
    : socket_(socket), writes_(writes), refusal_(socket.attach()) {
  if (refusal_) return;
  unsigned& claims = socket.side(writes).claims;
  if (claims == 0 || (writes && !socket.is_stream_)) {  // Datagrams cannot interleave.
    ++claims;
  } else {
    refusal_ = Errc::busy;
  }
}

Socket::Claim::~Claim() {
  if (refusal_) return;
  --socket_.side(writes_).claims;
  socket_.free_if_unused();
}

std::error_code Socket::Claim::run(IoCall& call, Deadline deadline) noexcept {
  if (!refusal_) return socket_.run(call, deadline.time());
  if (Scheduler* scheduler = Scheduler::current()) scheduler->yield_if_greedy();
  return refusal_;
}

Result<std::size_t> Socket::Claim::perform(IoCall& call, Deadline deadline) noexcept {
  if (const std::error_code code = run(call, deadline))
    return socket_.failure<std::size_t>(code, call.step());
  return static_cast<std::size_t>(call.result);
}

Result<std::size_t> Socket::perform(IoCall& call, Deadline deadline) {
  return Claim(*this, call.writes()).perform(call, deadline);
}

// epoll never reports when a Unix peer's backlog or datagram queue gets room, and it reports each failed
// send.
bool Socket::must_repeat(const IoCall& call) const noexcept {
  return name_.family() == AF_UNIX &&
         (call.kind == IoCall::Kind::connect || call.kind == IoCall::Kind::sendmsg);
}

std::error_code Socket::run(IoCall& call, TimePoint deadline) noexcept {
  Scheduler& scheduler = *Scheduler::current();
  call.socket = this;
  call.thread = &scheduler.running();
  deadline = std::min(deadline, call.thread->deadline);
  // Against the loop's last reading of the clock: a peer that always has more cannot outlast the deadline,
  // and a timeout of zero still tries once.
  Wake wake = deadline < scheduler.recent_time() ? Wake::timed_out : Wake::ready;
  if (call.kind != IoCall::Kind::connect)
    scheduler.yield_if_greedy();  // Unconnected, it would poll as hung up.
  if (call.thread->sees_cancel()) wake = Wake::cancelled;

  while (wake == Wake::ready && scheduler_ != nullptr && !call.done()) {
    const TimePoint until = must_repeat(call) ? std::min(deadline, now() + unix_retry_interval) : deadline;
    wake = attempt(call, until);
    if (wake == Wake::timed_out && until != deadline) {
      out_.ready = true;
      wake = Wake::ready;
    }
  }
  // A call that went through counts, whatever woke the caller: its bytes have left or been taken.
  if (call.done()) return call.error();
  if (scheduler_ == nullptr) return Errc::closed;
  return wake == Wake::cancelled ? Errc::cancelled : Errc::timed_out;
}

Result<std::size_t> Socket::result_of(const IoCall& call) const noexcept {
  if (call.result < 0) return error(call.error(), call.step());
  return static_cast<std::size_t>(call.result);
}

Wake Socket::attempt(IoCall& call, TimePoint deadline) noexcept {
  Side& own = side(call.writes());
  if (own.ready) {
    if (batch_->worth_joining(call)) {
      batch_->add(call);
    } else {
      batch_->make_now(call);
      if (call.done()) return Wake::ready;
    }
  }
  own.calls.push_back(call);
  const Wake wake = scheduler_->park(deadline, call.step(), {&socket_call, &call});
  call.withdraw();
  if (call.then != nullptr) call.then->withdraw();
  return wake;
}

void Socket::submit(IoCall& call) noexcept {
  if (scheduler_ == nullptr) return;  // It has ended.
  check(scheduler_ == Scheduler::current(), "a BufferedStream was used from outside its scheduler");
  call.socket = this;
  call.result = -EAGAIN;
  Side& own = side(call.writes());
  own.calls.push_back(call);
  if (own.ready) batch_->add(call);
}

void Socket::submit_now(IoCall& call) noexcept {
  if (scheduler_ == nullptr) return;
  call.withdraw();
  call.socket = this;
  call.result = -EAGAIN;
  Side& own = side(call.writes());
  own.calls.push_back(call);
  if (own.ready) batch_->worth_joining(call) ? batch_->add(call) : batch_->make_now(call);
}

bool Socket::was_cut_short() const noexcept { return filter_ && filter_->was_cut_short(); }

void Socket::on_result(IoCall& call) noexcept {
  if (!call.done()) {
    side(call.writes()).ready = false;
    // Only asked for now: UDP and Unix sockets would report every packet that leaves.
    const std::uint32_t wanted = call.writes() && !must_repeat(call) ? interest_ | EPOLLOUT : interest_;
    if (wanted != interest_ || is_lazy_) {
      if (const int error = watch_for(wanted); error != 0) call.result = -error;
    }
  } else if (call.kind == IoCall::Kind::send) {
    if (call.result > 0) user_timeout_.on_sent(fd(), call.result);
  } else if (short_read_drains_ && call.kind == IoCall::Kind::recv && call.result > 0 &&
             static_cast<std::size_t>(call.result) < call.size) {
    in_.ready = false;  // This spares the read that would find nothing.
  }
  if (call.owner != nullptr) return call.owner->on_made(call);
  if (!call.done()) return;
  if (call.then == nullptr || !call.pending() || std::cmp_not_equal(call.result, call.size)) {
    scheduler_->wake_for_event(*call.thread);
    return;
  }
  call.then->socket = this;
  call.then->thread = call.thread;
  in_.calls.push_back(*call.then);
  if (in_.ready) batch_->add(*call.then);
}

void Socket::mark_ready(Side& side) noexcept {
  side.ready = true;
  for (IoCall& call : side.calls) {
    if (!call.done() && !call.Link<Batch>::linked()) batch_->add(call);
  }
}

void Socket::on_events(std::uint32_t events) noexcept {
  constexpr std::uint32_t failed = EPOLLERR | EPOLLHUP;
  // A read stops short before the end of the stream, an error or urgent data, and no new edge follows.
  if ((events & (failed | EPOLLRDHUP | EPOLLPRI)) != 0) short_read_drains_ = false;
  if ((events & (failed | EPOLLOUT)) != 0) mark_ready(out_);
  if ((events & ~std::uint32_t{EPOLLOUT}) == 0) return;
  mark_ready(in_);
  if (idle_watcher_ != nullptr) idle_watcher_->on_idle_input();
}

void Socket::wake_callers() noexcept {
  if (filter_) filter_->on_detached();
  for (Side* side : {&in_, &out_}) {
    while (IoCall* call = side->calls.pop_front()) {
      call->Link<Batch>::unlink();  // Or the batch would make it on whatever gets this number next.
      if (call->owner == nullptr) scheduler_->wake(*call->thread);
    }
  }
}

void Socket::on_evicted() noexcept {
  wake_callers();
  in_.ready = out_.ready = true;
  if (scheduler_ != Scheduler::current()) in_.claims = out_.claims = 0;  // It has ended: they are abandoned.
  scheduler_ = nullptr;
  is_lazy_ = false;
}

UniqueFd Socket::release() noexcept {
  if (scheduler_ != nullptr && scheduler_ == Scheduler::current()) {
    wake_callers();
    scheduler_->poller().forget(fd());
  } else if (scheduler_ != nullptr) {
    check(scheduler_->is_gone(), "a socket was closed from outside the scheduler that uses it");
  }
  scheduler_ = nullptr;
  return std::move(fd_);
}

void Socket::free_if_unused() noexcept {
  if (orphaned_ && in_.claims == 0 && out_.claims == 0) delete this;
}

void CloseSocket::operator()(Socket* socket) const noexcept {
  // Not in a child after a fork: the connection is still the parent's.
  if (socket->filter_ && socket->scheduler_ != nullptr && socket->scheduler_ == Scheduler::current())
    socket->filter_->before_close();
  socket->release().reset();
  socket->orphaned_ = true;
  socket->free_if_unused();
}

}  // namespace mt::detail
