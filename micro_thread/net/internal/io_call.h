#pragma once

#include <micro_thread/base/detail/list.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <system_error>

namespace mt::detail {

class Batch;
class Socket;
struct MicroThread;

/// One system call on a socket, which a parked micro-thread or an Owner wants made, and keeps in its memory.
struct IoCall : Link<Batch>, Link<Socket> {
  /// Stands in for a micro-thread.
  class Owner {
   public:
    /// Follows every attempt. A call that is not `done` is made again at the next edge, unless withdrawn.
    virtual void on_made(IoCall& call) noexcept = 0;

   protected:
    Owner() = default;
    ~Owner() = default;
  };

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
  /// Empty unless it failed.
  [[nodiscard]] std::error_code error() const noexcept {
    return result < 0 ? std::error_code(static_cast<int>(-result), std::system_category())
                      : std::error_code();
  }

  /// Whether it stands in its socket's line.
  [[nodiscard]] bool pending() const noexcept { return Link<Socket>::linked(); }
  void withdraw() noexcept {
    Link<Socket>::unlink();
    Link<Batch>::unlink();
  }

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
  Owner* owner = nullptr;  // Set in place of `thread`.
};

}  // namespace mt::detail
