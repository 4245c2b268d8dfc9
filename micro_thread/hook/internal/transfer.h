#pragma once

// Reads and writes as a blocking descriptor would do them. Each is its libc namesake, for a hooked caller.

#include <micro_thread/hook/internal/pieces.h>
#include <sys/socket.h>

#pragma GCC visibility push(hidden)

namespace mt::detail::hook {

ssize_t socket_recvfrom(int fd, void* buffer, std::size_t size, int flags, sockaddr* from,
                        socklen_t* from_size);
ssize_t socket_recvmsg(int fd, msghdr* message, int flags);
ssize_t socket_sendto(int fd, const void* buffer, std::size_t size, int flags, const sockaddr* to,
                      socklen_t to_size);
ssize_t socket_sendmsg(int fd, const msghdr* message, int flags);

/// For any descriptor but a socket.
ssize_t other_readv(int fd, Pieces pieces);
ssize_t other_writev(int fd, Pieces pieces);

}  // namespace mt::detail::hook

#pragma GCC visibility pop
