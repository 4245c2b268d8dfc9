#pragma once

// The calls, for a caller that provides the reply's memory. Each returns the reply's length.

#include <micro_thread/client/tcp.h>
#include <micro_thread/net/detail/frame_buffer.h>

namespace mt::detail {

[[nodiscard]] Result<std::size_t> tcp_exchange(const Endpoint& peer, std::string_view request,
                                               const Framing& framing, FrameBuffer& reply, Deadline deadline,
                                               const TcpOptions& options);

[[nodiscard]] Result<std::size_t> udp_exchange(const Endpoint& peer, std::string_view request,
                                               std::span<char> reply, Deadline deadline);

}  // namespace mt::detail
