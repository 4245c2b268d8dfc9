#include <micro_thread/net/internal/ring.h>

#ifdef MT_HAVE_LIBURING

#include <liburing.h>
#include <micro_thread/base/detail/check.h>
#include <micro_thread/context/internal/checkers.h>
#include <micro_thread/net/internal/socket.h>

#include <cstdlib>
#include <string_view>

namespace mt::detail {
namespace {

void describe(io_uring_sqe* entry, IoCall& call) noexcept {
  const int fd = call.socket->fd();
  const std::size_t size = std::min<std::size_t>(call.size, INT_MAX);
  auto* header = static_cast<msghdr*>(call.data);
  switch (call.kind) {
    case IoCall::Kind::recv: io_uring_prep_recv(entry, fd, call.data, size, call.flags); break;
    case IoCall::Kind::send: io_uring_prep_send(entry, fd, call.data, size, call.flags); break;
    case IoCall::Kind::recvmsg:
      io_uring_prep_recvmsg(entry, fd, header, static_cast<unsigned>(call.flags));
      break;
    default: io_uring_prep_sendmsg(entry, fd, header, static_cast<unsigned>(call.flags)); break;
  }
  io_uring_sqe_set_data(entry, &call);
}

}  // namespace

std::unique_ptr<Ring> Ring::open() {
  const char* setting = std::getenv("MT_IO_URING");  // NOLINT(concurrency-mt-unsafe)
  // valgrind cannot see what the ring writes, and would call all received bytes uninitialised.
  if ((setting != nullptr && std::string_view(setting) == "0") || under_valgrind()) return nullptr;
  std::unique_ptr<Ring> made(new Ring(nullptr));  // First, so that a throw leaves no descriptor open.
  auto ring = std::make_unique<io_uring>();
  // Kernels before 5.18 refuse this flag, which rules out their older ways with MSG_DONTWAIT too.
  constexpr unsigned needed = IORING_SETUP_SUBMIT_ALL;
  constexpr unsigned lock_free = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;  // Linux 6.1
  if (io_uring_queue_init(capacity, ring.get(), needed | lock_free) != 0 &&
      io_uring_queue_init(capacity, ring.get(), needed) != 0) {
    return nullptr;
  }
  made->ring_ = ring.release();
  return made;
}

Ring::~Ring() {
  if (ring_ != nullptr) io_uring_queue_exit(ring_);
  delete ring_;
}

std::size_t Ring::make(std::span<IoCall* const> calls) noexcept {
  for (IoCall* call : calls) describe(io_uring_get_sqe(ring_), *call);
  const auto made = static_cast<std::size_t>(std::max(io_uring_submit_and_get_events(ring_), 0));
  for (std::size_t reaped = 0; reaped < made;) {
    io_uring_cqe* completion = nullptr;
    const int status = io_uring_wait_cqe(ring_, &completion);  // It is there already: no system call.
    if (status == -EINTR) continue;
    check(status == 0, "io_uring lost a call that it had accepted");
    static_cast<IoCall*>(io_uring_cqe_get_data(completion))->result = completion->res;
    io_uring_cqe_seen(ring_, completion);
    ++reaped;
  }
  return made;
}

}  // namespace mt::detail

#else

namespace mt::detail {

std::unique_ptr<Ring> Ring::open() { return nullptr; }
Ring::~Ring() = default;
std::size_t Ring::make(std::span<IoCall* const> /*calls*/) noexcept { return 0; }

}  // namespace mt::detail

#endif
