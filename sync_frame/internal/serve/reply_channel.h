#pragma once

#include <micro_thread/base/buffer.h>
#include <micro_thread/base/deadline.h>
#include <micro_thread/net/endpoint.h>
#include <micro_thread/net/tls_info.h>
#include <sync_frame/internal/serve/hook_list.h>

#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <memory>

namespace mt::detail::frame {

class Exchange;
class Protocol;
struct RequestQueue;
class ServeContext;

/// What a listener's requests need in one worker.
struct Binding {
  std::shared_ptr<ServeContext> context;
  const Protocol& protocol;  ///< Gone once the App is, which a kept request may outlive.
  std::size_t first_route;   ///< Where the protocol's routes begin among the App's.
};

/// Where requests come from and their replies go: a connection, or a datagram socket. Its requests keep it
/// alive.
class ReplyChannel : public Binding,
                     public boost::intrusive_ref_counter<ReplyChannel, boost::thread_unsafe_counter> {
 public:
  explicit ReplyChannel(Binding binding) noexcept;
  ReplyChannel(const ReplyChannel&) = delete;
  ReplyChannel& operator=(const ReplyChannel&) = delete;
  virtual ~ReplyChannel() = default;

  [[nodiscard]] virtual const Endpoint& peer(const Exchange& exchange) const noexcept = 0;
  [[nodiscard]] virtual Endpoint local(const Exchange& /*exchange*/) { return {}; }
  /// An exchange that is never admitted, and that sends where `request` does. Only for unordered replies.
  [[nodiscard]] virtual std::unique_ptr<Exchange> return_address(const Exchange& request);
  /// Keeps an exchange that may not start yet, as its client is behind or there is no memory for a reply of
  /// `expected` bytes. False if it may start.
  [[nodiscard]] virtual bool defer(Exchange& exchange, std::size_t expected) noexcept = 0;
  /// Parks until the exchange may add to the output. The caller holds `bytes` for that meanwhile.
  [[nodiscard]] virtual Result<void> wait_for_room(Exchange& exchange, std::size_t bytes,
                                                   Deadline deadline) = 0;
  /// Never parks. A channel whose exchanges write their own replies has no use for it.
  [[nodiscard]] virtual Result<void> send(Exchange& /*exchange*/, Buffer&& /*bytes*/) {
    return Error(std::errc::operation_not_supported, "reply");
  }
  virtual void close_after(Exchange& exchange) = 0;
  /// Whether the connection will close after this exchange.
  [[nodiscard]] virtual bool ends_with(const Exchange& /*exchange*/) const noexcept { return false; }
  /// What a started request wants of its body has changed.
  virtual void read_on(Exchange& /*exchange*/) noexcept {}
  /// Changes an admitted exchange's `memory`.
  virtual void recount(Exchange& exchange, std::size_t memory) noexcept = 0;
  /// The exchange's last handle is gone.
  virtual void finish(std::unique_ptr<Exchange> exchange) noexcept = 0;

  [[nodiscard]] virtual bool peer_closed(const Exchange& exchange) const noexcept = 0;
  [[nodiscard]] virtual Result<void> wait_for_peer_close(Deadline /*deadline*/) {
    return Error(std::errc::operation_not_supported, "").with_reason("a datagram has no connection");
  }

  const bool ordered;
  std::shared_ptr<const TlsInfo> tls;  ///< Null on a plain connection.
};

}  // namespace mt::detail::frame
