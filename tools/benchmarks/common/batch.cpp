#include <common/batch.h>

#include <common/check.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace bench {
namespace {

constexpr std::size_t ring_size = 1024;
constexpr int send_flags = MSG_DONTWAIT | MSG_NOSIGNAL;

void make_alone(Batch::Call& call) {
  call.result = call.is_send ? send(call.fd, call.data, call.size, send_flags)
                             : recv(call.fd, call.data, call.size, MSG_DONTWAIT);
  if (call.result < 0) call.result = -errno;
}

}  // namespace

Batch::Batch() {
  const char* setting = std::getenv("MT_IO_URING");  // NOLINT(concurrency-mt-unsafe): nothing sets it
  if (setting != nullptr && std::string_view(setting) == "0") return;
  // Kernels before 6.1 refuse the flags, which spare the ring its locks.
  constexpr unsigned one_thread = IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN;
  has_ring_ = io_uring_queue_init(ring_size, &ring_, one_thread) == 0 ||
              io_uring_queue_init(ring_size, &ring_, 0) == 0;
}

Batch::~Batch() {
  if (has_ring_) io_uring_queue_exit(&ring_);
}

std::span<const Batch::Call> Batch::flush() {
  made_.swap(queued_);
  queued_.clear();
  if (has_ring_ && made_.size() > 1) {
    for (std::size_t first = 0; first < made_.size(); first += ring_size)
      make_together(std::span(made_).subspan(first, std::min(ring_size, made_.size() - first)));
  } else {
    std::ranges::for_each(made_, make_alone);
  }
  return made_;
}

void Batch::make_together(std::span<Call> calls) {
  for (Call& call : calls) {
    io_uring_sqe* entry = io_uring_get_sqe(&ring_);
    if (call.is_send) {
      io_uring_prep_send(entry, call.fd, call.data, call.size, send_flags);
    } else {
      io_uring_prep_recv(entry, call.fd, call.data, call.size, MSG_DONTWAIT);
    }
    io_uring_sqe_set_data(entry, &call);
  }
  const auto count = static_cast<unsigned>(calls.size());
  require(std::cmp_equal(io_uring_submit_and_wait(&ring_, count), count), "io_uring refused a batch");
  for (unsigned index = 0; index < count; ++index) {
    io_uring_cqe* completion = nullptr;
    require(io_uring_peek_cqe(&ring_, &completion) == 0, "a batched call did not finish at once");
    static_cast<Call*>(io_uring_cqe_get_data(completion))->result = completion->res;
    io_uring_cqe_seen(&ring_, completion);
  }
}

}  // namespace bench
