#pragma once

#include <micro_thread/base/detail/list.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace mt::detail {

class Batch;
class Socket;
struct MicroThread;

/// One system call on a socket, which a parked micro-thread wants made. It lives on that one's stack.
struct IoCall : Link<Batch>, Link<Socket> {
  enum class Kind : std::uint8_t {
    recv,     ///< `data` and `size` are the bytes.
    send,     ///< Likewise.
    recvmsg,  ///< `data` is a msghdr.
    sendmsg,  ///< Likewise.
    accept,   ///< `data` is a msghdr, for its name.
    connect,  ///< `data` and `size` are the address.
  };

  IoCall(Kind kind_of_call, const void* argument, std::size_t argument_size = 0,
         int message_flags = 0) noexcept
      : kind(kind_of_call),
        flags(message_flags | MSG_DONTWAIT | (writes() ? MSG_NOSIGNAL : 0)),
        data(const_cast<void*>(argument)),
        size(argument_size) {}

  [[nodiscard]] bool writes() const noexcept {
    return kind == Kind::send || kind == Kind::sendmsg || kind == Kind::connect;
  }
  [[nodiscard]] bool can_batch() const noexcept { return kind < Kind::accept; }
  [[nodiscard]] bool done() const noexcept { return result != -EAGAIN; }
  [[nodiscard]] const char* step() const noexcept;

  /// Makes the call now, without blocking. Gives its result or `-errno`.
  [[nodiscard]] ssize_t make(int fd) const noexcept;

  Kind kind;
  int flags;
  void* data;
  std::size_t size;
  ssize_t result = -EAGAIN;
  /// A read to begin once this write has gone out whole, so that one wake-up serves both. It is only a
  /// short cut: if it is not `done` afterwards, the caller reads as usual. The caller is the only reader.
  IoCall* then = nullptr;
  Socket* socket = nullptr;
  MicroThread* thread = nullptr;
};

}  // namespace mt::detail
