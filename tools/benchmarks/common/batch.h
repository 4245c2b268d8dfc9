#pragma once

#include <common/sockets.h>
#include <liburing.h>

#include <vector>

namespace bench {

/// Collects a round's sends and receives, none of which waits, and makes them in one `io_uring_enter`.
/// It makes plain calls for a lone one, where io_uring is forbidden, and, like the library, if
/// `MT_IO_URING=0`.
class Batch {
 public:
  struct Call {
    void* tag;
    int fd;
    bool is_send;
    char* data;
    std::size_t size;
    ssize_t result = 0;  ///< A byte count, or a negated `errno`.
  };

  Batch();
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;
  ~Batch();

  [[nodiscard]] bool uses_io_uring() const noexcept { return has_ring_; }
  [[nodiscard]] bool empty() const noexcept { return queued_.empty(); }

  void send(const Descriptor& socket, std::span<char> bytes, void* tag) {
    queued_.push_back({tag, socket.get(), true, bytes.data(), bytes.size()});
  }
  void recv(const Descriptor& socket, std::span<char> space, void* tag) {
    queued_.push_back({tag, socket.get(), false, space.data(), space.size()});
  }

  /// Makes the queued calls and returns them, valid until the next flush. More may be queued meanwhile.
  std::span<const Call> flush();

 private:
  void make_together(std::span<Call> calls);

  io_uring ring_{};
  bool has_ring_ = false;
  std::vector<Call> queued_;
  std::vector<Call> made_;
};

}  // namespace bench
