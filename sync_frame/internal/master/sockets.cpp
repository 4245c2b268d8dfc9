#include <sync_frame/internal/master/sockets.h>

#include <micro_thread/net/datagram_socket.h>
#include <micro_thread/net/detail/keepalive.h>
#include <micro_thread/net/listener.h>
#include <netinet/tcp.h>
#include <sync_frame/internal/serve/datagram_server.h>

namespace mt::detail::frame {
namespace {

constexpr int tries_for_a_shared_port = 16;

int socket_option(int fd, int name) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  ::getsockopt(fd, SOL_SOCKET, name, &value, &size);
  return value;
}

Endpoint address_of(int fd) noexcept {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  return ::getsockname(fd, reinterpret_cast<sockaddr*>(&address), &size) == 0
             ? Endpoint(reinterpret_cast<sockaddr*>(&address), size)
             : Endpoint();
}

/// systemd has one name for all sockets of a unit, by default the unit's own.
std::string_view listener_for(const InheritedSocket& socket, const std::vector<Server>& servers) {
  const bool is_named = socket.label == admin_listener ||
                        std::ranges::find(servers, socket.label, &Server::listener) != servers.end();
  return is_named ? std::string_view(socket.label) : "main";
}

class Opener {
 public:
  Opener(const Blueprint& blueprint, const Config& config, std::vector<InheritedSocket> inherited)
      : servers_(blueprint.servers), config_(config), inherited_(std::move(inherited)) {}

  std::vector<ServerSocket> open_all() && {
    for (const int type : {SOCK_STREAM, SOCK_DGRAM}) {
      for (const Server& server : servers_) {
        // Datagrams would be a way around the check of the client.
        if (type == SOCK_DGRAM && config_.tls.requires_client_certificates(server.listener)) continue;
        if (server.type == type) open(server);
      }
    }
    static const Server admin{std::string(admin_listener)};
    open(admin);
    for (const InheritedSocket& unused : inherited_) {
      if (!unused.fd || !unused.from_systemd) continue;
      throw std::runtime_error(fmt::format("nothing serves the socket {:?} on {} that systemd passed",
                                           unused.label, address_of(unused.fd.get())));
    }
    return std::move(sockets_);
  }

 private:
  void open(const Server& server) {
    const std::string prefix =
        fmt::format("{} {} ", server.type == SOCK_STREAM ? "stream" : "datagram", server.listener);
    const std::string activated = prefix + "systemd";
    const std::size_t before = sockets_.size();
    while (adopt(server, activated, [&](const InheritedSocket& socket) {
      return socket.from_systemd ? listener_for(socket, servers_) == server.listener
                                 : socket.label == activated;
    })) {
    }
    if (sockets_.size() != before) return;

    const auto& addresses = config_.get<std::vector<Endpoint>>(Schema::listener_path(server.listener));
    for (std::size_t index = 0; index < addresses.size(); ++index) {
      const std::string label = prefix + addresses[index].to_string();
      if (adopt(server, label, [&](const InheritedSocket& socket) { return socket.label == label; }))
        continue;
      const auto has_address = [&](const InheritedSocket& socket) {
        return address_of(socket.fd.get()) == addresses[index];
      };
      if (adopt(server, label, has_address)) continue;
      add(server, label,
          server.type == SOCK_STREAM ? listen_on(addresses[index])
                                     : bind_beside_stream(server, addresses[index], index));
    }
  }

  /// `[::]` also takes IPv4, unless a socket of its own is meant to.
  [[nodiscard]] bool is_ipv6_only(const Endpoint& address) const {
    const auto takes_ipv4 = [&](std::string_view listener) {
      const auto& all = config_.get<std::vector<Endpoint>>(Schema::listener_path(listener));
      return std::ranges::any_of(all, [&](const Endpoint& other) {
        return other.family() == AF_INET && other.port() == address.port();
      });
    };
    return address.port() != 0 && address.to_string().starts_with("[::]:") &&
           (takes_ipv4(admin_listener) || std::ranges::any_of(servers_, takes_ipv4, &Server::listener));
  }

  [[nodiscard]] UniqueFd listen_on(const Endpoint& address) const {
    return UniqueFd(listen(address, {.ipv6_only = is_ipv6_only(address)}).value().release());
  }

  [[nodiscard]] Result<DatagramSocket> bind_to(const Endpoint& address) const {
    return bind_datagram_socket(address, is_ipv6_only(address));
  }

  bool adopt(const Server& server, const std::string& label, FunctionRef<bool(const InheritedSocket&)> fits) {
    const auto found = std::ranges::find_if(inherited_, [&](const InheritedSocket& socket) {
      return socket.fd && socket_option(socket.fd.get(), SO_TYPE) == server.type &&
             (server.type != SOCK_STREAM || socket_option(socket.fd.get(), SO_ACCEPTCONN) != 0) &&
             fits(socket);
    });
    if (found != inherited_.end()) add(server, label, std::move(found->fd));
    return found != inherited_.end();
  }

  /// On the address that the listener's stream socket has, if it has one.
  UniqueFd bind_beside_stream(const Server& server, const Endpoint& asked, std::size_t index) {
    const auto twin = std::ranges::find_if(sockets_, [&, left = index](const ServerSocket& socket) mutable {
      return socket.server->type == SOCK_STREAM && socket.server->listener == server.listener && left-- == 0;
    });
    if (twin == sockets_.end()) return UniqueFd(bind_to(asked).value().release());
    if (twin->address.family() == AF_UNIX) {  // A path has room for one socket.
      return UniqueFd(
          bind_datagram(Endpoint::parse(twin->address.to_string() + ".dgram").value()).value().release());
    }
    Result<DatagramSocket> bound = bind_to(twin->address);
    const bool may_move = asked.port() == 0 && inherited_.empty();
    for (int tries = 0;
         may_move && bound.failed_with(std::errc::address_in_use) && tries < tries_for_a_shared_port;
         ++tries) {
      twin->fd = listen_on(asked);
      twin->address = address_of(twin->fd.get());
      bound = bind_to(twin->address);
    }
    return UniqueFd(bound.value().release());
  }

  void add(const Server& server, const std::string& label, UniqueFd fd) {
    const Endpoint address = address_of(fd.get());
    const int on = 1;
    if (server.type == SOCK_DGRAM) {
      ask_for_destinations(fd.get(), address.family());
    } else {
      ::setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // For systemd's; ours have it.
      set_keepalive(fd.get(), std::max(ListenOptions().user_timeout, config_.timeouts.write));
    }
    sockets_.push_back({&server, label, std::move(fd), address});
  }

  const std::vector<Server>& servers_;
  const Config& config_;
  std::vector<InheritedSocket> inherited_;
  std::vector<ServerSocket> sockets_;
};

}  // namespace

std::vector<ServerSocket> open_sockets(const Blueprint& blueprint, const Config& config,
                                       std::vector<InheritedSocket> inherited) {
  return Opener(blueprint, config, std::move(inherited)).open_all();
}

}  // namespace mt::detail::frame
