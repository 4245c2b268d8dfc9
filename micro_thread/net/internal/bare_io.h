#pragma once

// Blocking-style calls on descriptors that the user owns. Whether or not a descriptor is in blocking mode,
// only the micro-thread waits. Each tries once before it looks at the deadline, and none raises SIGPIPE.

#include <micro_thread/base/deadline.h>
#include <micro_thread/base/result.h>
#include <sys/socket.h>

#include <span>

namespace mt::detail::bare {

/// These two also take pipes, terminals and files.
[[nodiscard]] Result<std::size_t> read(int fd, std::span<char> into, Deadline deadline);
[[nodiscard]] Result<std::size_t> write_all(int fd, std::string_view bytes, Deadline deadline);

[[nodiscard]] Result<std::size_t> recvfrom(int fd, std::span<char> into, int flags, sockaddr* from,
                                           socklen_t* from_size, Deadline deadline);
[[nodiscard]] Result<std::size_t> sendto(int fd, std::string_view bytes, int flags, const sockaddr* to,
                                         socklen_t to_size, Deadline deadline);
[[nodiscard]] Result<std::size_t> send_all(int fd, std::string_view bytes, int flags, Deadline deadline);

/// Gives 0, also if `fd` is connected already.
[[nodiscard]] Result<std::size_t> connect(int fd, const sockaddr* peer, socklen_t size, Deadline deadline);

/// Leaves the listener non-blocking: other processes may share it, so its mode cannot be switched back
/// safely.
[[nodiscard]] Result<std::size_t> accept(int fd, sockaddr* peer, socklen_t* size, Deadline deadline);

}  // namespace mt::detail::bare
