#include <sync_frame/internal/serve/datagram_server.h>

#include <micro_thread/net/detail/shared_input.h>
#include <micro_thread/sched/current.h>
#include <sync_frame/internal/serve/protocol.h>

#include <cstring>

namespace mt::detail::frame {
namespace {

constexpr std::size_t largest_datagram = std::size_t{64} * 1024;
constexpr std::size_t datagrams_per_call = 32;
// Under overload the kernel's queue must still be emptied: nothing tells how long a datagram has waited
// there.
constexpr int calls_per_turn = 8;

/// The address that a datagram was sent to, as a control message that makes it the source of the reply.
struct Destination {
  /// An IPv6 socket has both kinds for an IPv4 datagram. Only IPv4's names an address of ours that can answer
  /// a broadcast.
  void keep_only_packet_info(msghdr& received) noexcept {
    for (cmsghdr* part = CMSG_FIRSTHDR(&received); part != nullptr; part = CMSG_NXTHDR(&received, part)) {
      const bool v4 = part->cmsg_level == IPPROTO_IP && part->cmsg_type == IP_PKTINFO;
      const bool v6 = part->cmsg_level == IPPROTO_IPV6 && part->cmsg_type == IPV6_PKTINFO;
      if (!v4 && !v6) continue;
      // The route back is the kernel's to choose, except on a link. A group's address cannot be a source.
      if (v4) reinterpret_cast<in_pktinfo*>(CMSG_DATA(part))->ipi_ifindex = 0;
      if (v6) {
        auto* info = reinterpret_cast<in6_pktinfo*>(CMSG_DATA(part));
        if (IN6_IS_ADDR_MULTICAST(&info->ipi6_addr) || IN6_IS_ADDR_V4MAPPED(&info->ipi6_addr)) continue;
        if (!IN6_IS_ADDR_LINKLOCAL(&info->ipi6_addr)) info->ipi6_ifindex = 0;
      }
      size = std::min(part->cmsg_len, bytes.size());
      std::memcpy(bytes.data(), part, size);
    }
  }

  /// Puts it in place of the wildcard that a socket may be bound to.
  void fill_in(sockaddr_storage& address) const noexcept {
    const char* info = bytes.data() + CMSG_LEN(0);
    if (size == 0) return;
    const in_addr& v4 = reinterpret_cast<const in_pktinfo*>(info)->ipi_addr;
    in6_addr& v6 = reinterpret_cast<sockaddr_in6&>(address).sin6_addr;
    if (address.ss_family == AF_INET) {
      reinterpret_cast<sockaddr_in&>(address).sin_addr = v4;
    } else if (reinterpret_cast<const cmsghdr*>(bytes.data())->cmsg_level == IPPROTO_IP) {
      const std::array<std::uint32_t, 4> mapped{0, 0, htonl(0xffff), v4.s_addr};
      std::memcpy(&v6, mapped.data(), sizeof v6);
    } else {
      v6 = reinterpret_cast<const in6_pktinfo*>(info)->ipi6_addr;
    }
  }

  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(in6_pktinfo))> bytes{};
  std::size_t size = 0;
};

struct DatagramExchange final : Exchange {
  Endpoint from;
  Destination to;
};

class DatagramChannel final : public ReplyChannel {
 public:
  DatagramChannel(UniqueFd its_socket, const Binding& binding)
      : ReplyChannel(binding), socket(std::make_shared<UniqueFd>(std::move(its_socket))) {
    context->close_at_stop(socket);
  }

  const Endpoint& peer(const Exchange& exchange) const noexcept override {
    return static_cast<const DatagramExchange&>(exchange).from;
  }

  Endpoint local(const Exchange& exchange) override {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    if (::getsockname(socket->get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) return {};
    static_cast<const DatagramExchange&>(exchange).to.fill_in(address);
    return {reinterpret_cast<sockaddr*>(&address), size};
  }

  std::unique_ptr<Exchange> return_address(const Exchange& exchange) override {
    const auto& request = static_cast<const DatagramExchange&>(exchange);
    auto address = std::make_unique<DatagramExchange>();
    address->channel = this;
    address->from = request.from;
    address->to = request.to;
    return address;
  }

  Result<void> send(Exchange& exchange, Buffer&& bytes) override {
    if (!*socket) return Error(Errc::closed, "reply");
    auto& request = static_cast<DatagramExchange&>(exchange);
    iovec payload{bytes.data(), bytes.size()};
    msghdr header{.msg_name = const_cast<sockaddr*>(request.from.data()),
                  .msg_namelen = request.from.size(),
                  .msg_iov = &payload,
                  .msg_iovlen = 1,
                  .msg_control = request.to.bytes.data(),
                  .msg_controllen = request.to.size,
                  .msg_flags = 0};
    if (::sendmsg(socket->get(), &header, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0) return {};
    // Such as an anycast address, or one that is ours only by a route: any source is better than no reply.
    if ((errno == EINVAL || errno == ENETUNREACH) && std::exchange(header.msg_controllen, 0) != 0 &&
        ::sendmsg(socket->get(), &header, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0)
      return {};
    const int why = errno;
    return (why == EAGAIN ? Error(Errc::full, "reply") : Error::from_errno(why, "reply"))
        .with_peer(request.from.to_string());
  }

  bool defer(Exchange& /*exchange*/, std::size_t /*expected*/) noexcept override { return false; }
  Result<void> wait_for_room(Exchange& /*exchange*/, std::size_t /*bytes*/, Deadline /*deadline*/) override {
    return {};
  }
  void close_after(Exchange& /*exchange*/) override {}
  void recount(Exchange& exchange, std::size_t memory) noexcept override {
    context->memory.count_requests(memory - std::exchange(exchange.memory, memory));
  }
  void finish(std::unique_ptr<Exchange> exchange) noexcept override {
    if (!context->has_stopped()) context->memory.count_requests(0 - exchange->memory);
  }
  bool peer_closed(const Exchange& /*exchange*/) const noexcept override { return false; }

  const std::shared_ptr<UniqueFd> socket;
};

/// Memory for one `recvmmsg`. Only the pages that datagrams reach are ever touched.
class ReceiveBuffers {
 public:
  explicit ReceiveBuffers(bool wants_destinations) : wants_destinations_(wants_destinations) {
    memory_.resize(datagrams_per_call * largest_datagram);
  }

  /// Admits what one call brings. Returns how many that was.
  std::size_t receive(DatagramChannel& channel, Dispatcher& dispatcher) {
    for (std::size_t index = 0; index < datagrams_per_call; ++index) {
      Place& place = places_[index];
      place.bytes = {memory_.data() + index * largest_datagram, largest_datagram};
      headers_[index].msg_hdr = {.msg_name = &place.from,
                                 .msg_namelen = sizeof place.from,
                                 .msg_iov = &place.bytes,
                                 .msg_iovlen = 1,
                                 .msg_control = place.control.data(),
                                 .msg_controllen = wants_destinations_ ? place.control.size() : 0,
                                 .msg_flags = 0};
    }
    const int count =
        ::recvmmsg(channel.socket->get(), headers_.data(), datagrams_per_call, MSG_DONTWAIT, nullptr);
    const TimePoint arrival = now();
    for (std::size_t index = 0; std::cmp_less(index, count); ++index)
      admit(channel, dispatcher, headers_[index], arrival);
    return static_cast<std::size_t>(std::max(count, 0));
  }

 private:
  struct Place {
    iovec bytes;
    sockaddr_storage from;
    alignas(cmsghdr) std::array<char, 128> control;
  };

  static void admit(DatagramChannel& channel, Dispatcher& dispatcher, mmsghdr& received, TimePoint arrival) {
    msghdr& header = received.msg_hdr;
    ServeContext& context = *channel.context;
    const Endpoint from(static_cast<sockaddr*>(header.msg_name), header.msg_namelen);
    if ((header.msg_flags & MSG_TRUNC) != 0 || received.msg_len > context.config->limits.frame) {
      return context.bad_clients.print("dropping a datagram from {}: it is past 64 KiB or limits.frame",
                                       from);
    }
    auto exchange = std::make_unique<DatagramExchange>();
    exchange->set_bytes(Buffer({static_cast<char*>(header.msg_iov->iov_base), received.msg_len}));
    exchange->body = exchange->bytes;
    if (auto sound = channel.protocol.inspect(*exchange); !sound) {
      return context.bad_clients.print("dropping a datagram from {}: {}", from, sound.error());
    }
    exchange->from = from;
    exchange->to.keep_only_packet_info(header);
    exchange->channel = &channel;
    exchange->arrival = arrival;
    context.memory.count_requests(exchange->memory);
    dispatcher.admit(*exchange.release());
  }

  bool wants_destinations_;
  Buffer memory_;
  std::array<Place, datagrams_per_call> places_{};
  std::array<mmsghdr, datagrams_per_call> headers_{};
};

}  // namespace

void ask_for_destinations(int socket, int family) noexcept {
  const int on = 1;
  if (family != AF_UNIX) ::setsockopt(socket, IPPROTO_IP, IP_PKTINFO, &on, sizeof on);
  if (family == AF_INET6) ::setsockopt(socket, IPPROTO_IPV6, IPV6_RECVPKTINFO, &on, sizeof on);
}

void serve_datagrams(UniqueFd socket, int family, const Binding& binding, Dispatcher& dispatcher) {
  const boost::intrusive_ptr<DatagramChannel> channel(new DatagramChannel(std::move(socket), binding));
  // With room for control messages, a Unix client could fill the process with descriptors.
  const auto buffers = std::make_unique<ReceiveBuffers>(family != AF_UNIX);
  SharedInput arrivals(channel->socket->get());
  for (std::size_t taken = 0; check_interrupted();) {
    std::size_t count = datagrams_per_call;
    for (int call = 0; count == datagrams_per_call && call < calls_per_turn; ++call)
      taken += count = buffers->receive(*channel, dispatcher);
    // A worker whose handlers mostly wait is mostly asleep. If it stayed first in line, it would get them
    // all.
    if (taken >= datagrams_per_call) {
      arrivals.step_aside();
      taken = 0;
    }
    if (count == datagrams_per_call || !arrivals.wait()) yield();
  }
}  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): its requests share it

}  // namespace mt::detail::frame
