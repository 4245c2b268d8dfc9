#pragma once

#include <memory>

namespace mt::detail {

class Socket;

/// Closes the socket, and frees it once the micro-threads that wait on it have woken.
struct CloseSocket {
  void operator()(Socket* socket) const noexcept;
};

using SocketPointer = std::unique_ptr<Socket, CloseSocket>;

}  // namespace mt::detail
