#include <load/connection.h>
#include <load/payload.h>
#include <micro_thread/net/datagram_socket.h>
#include <unistd.h>

namespace load {
namespace {

/// A connected datagram socket: it hears only the server, and learns of a closed port. Replies may come in
/// any order, and are matched by their ids.
class DatagramConnection final : public Connection {
 public:
  explicit DatagramConnection(Dispatcher& dispatcher)
      : Connection(dispatcher), request_(plan().size, '\0'), reply_(plan().size + 1, '\0') {}

 private:
  mt::Result<void> open(const mt::Endpoint& address) override {
    const int fd = ::socket(address.family(), SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) return mt::Error::from_errno(errno, "socket");
    mt::Result<mt::DatagramSocket> adopted = mt::DatagramSocket::adopt(fd);
    if (!adopted) {
      ::close(fd);
      return adopted.error();
    }
    // A Unix socket needs a name to be answered. With only the family given, the kernel picks one.
    if (address.family() == AF_UNIX && ::bind(fd, address.data(), sizeof(sa_family_t)) != 0)
      return mt::Error::from_errno(errno, "bind");
    if (::connect(fd, address.data(), address.size()) != 0)
      return mt::Error::from_errno(errno, "connect", address.to_string());
    socket_ = std::move(*adopted);
    return {};
  }

  // Not `send_to`, which may park. A datagram that finds no room is lost like any other, and times out.
  void write(std::uint64_t id) override {
    fill_payload(request_, id);
    last_id_ = id;
    if (::send(socket_.fd(), request_.data(), request_.size(), MSG_NOSIGNAL) >= 0) return;
    if (errno == EAGAIN || errno == ENOBUFS) return;
    abandon(Outcome::connection_error, mt::Error::from_errno(errno, "send").message());
    socket_.close();
  }

  void serve() override {
    while (usable_) {
      const mt::Result<mt::Datagram> datagram = socket_.receive(reply_, give_up_time());
      const mt::TimePoint now = mt::now();
      if (datagram) {
        take_reply({reply_.data(), datagram->size}, now);
      } else if (datagram.failed_with(mt::Errc::too_large)) {
        take_reply({}, now);
      } else if (datagram.failed_with(mt::Errc::cancelled)) {
        break;
      } else if (!datagram.failed_with(mt::Errc::timed_out)) {
        abandon(Outcome::connection_error, datagram.error().message());
      }
      while (!pending_.empty() && give_up_time() <= now)
        settle(pending_.begin(), Outcome::timed_out, "no reply came", now);
      refill(now);
    }
    socket_.close();
  }

  void take_reply(std::string_view reply, mt::TimePoint now) {
    constexpr std::string_view differs = "the reply differs from its request";
    const std::uint64_t id = id_of(reply);
    fill_payload(request_, id);
    const bool intact = reply == request_ && id != 0 && id <= last_id_;
    const auto ticket = std::ranges::lower_bound(pending_, id, {}, &Ticket::id);
    if (ticket != pending_.end() && ticket->id == id)
      return intact ? settle(ticket, Outcome::ok, {}, now) : settle(ticket, Outcome::wrong, differs, now);
    if (intact) return;  // A duplicate, or its request was given up and counted.
    if (pending_.size() == 1) return settle(pending_.begin(), Outcome::wrong, differs, now);
    ++dispatcher_.tally().stray_replies;
  }

  mt::DatagramSocket socket_;
  std::string request_;
  std::string reply_;
  std::uint64_t last_id_ = 0;
};

}  // namespace

std::unique_ptr<Connection> make_datagram_connection(Dispatcher& dispatcher) {
  return std::make_unique<DatagramConnection>(dispatcher);
}

}  // namespace load
