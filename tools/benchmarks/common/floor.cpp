#include <common/floor.h>

#include <common/batch.h>
#include <common/exchange.h>
#include <common/measure.h>

#include <iostream>

namespace bench {
namespace {

struct Parent;

struct Connection {
  Descriptor socket;
  Parent* parent;
  Request request{};
  ReplySpace reply{};
};

/// Like a micro-thread that fans out, it sends its next calls only when all of the last have their replies.
struct Parent {
  std::vector<Connection> connections;
  std::size_t unanswered = 0;
  std::size_t turns_left = 0;
};

class Floor {
 public:
  Floor(int type, const Work& work) : parents_(parent_count(work)) {
    if (!batch_.uses_io_uring()) std::cerr << "floor: no io_uring, so it makes plain calls\n";
    for (Parent& parent : parents_) {
      while (parent.connections.size() < calls_per_parent)
        parent.connections.push_back({connect_to_backend(type, work.port), &parent});
      for (Connection& connection : parent.connections) epoll_.watch(connection.socket, &connection);
    }
  }

  void run(std::size_t iterations) {
    busy_parents_ = parents_.size();
    for (Parent& parent : parents_) {
      parent.turns_left = iterations;
      next_turn(parent);
    }
    while (busy_parents_ != 0) {
      // One message is under way on a socket, so one read an edge drains it and none finds nothing.
      for (const epoll_event& event : epoll_.wait(batch_.empty() ? -1 : 0)) {
        auto* connection = static_cast<Connection*>(event.data.ptr);
        batch_.recv(connection->socket, connection->reply, connection);
      }
      for (const Batch::Call& call : batch_.flush()) finish(call);
    }
  }

 private:
  void next_turn(Parent& parent) {
    if (parent.turns_left == 0) {
      --busy_parents_;
      return;
    }
    --parent.turns_left;
    parent.unanswered = calls_per_parent;
    for (Connection& connection : parent.connections) {
      connection.request = Request();
      batch_.send(connection.socket, {connection.request.data(), message_size}, &connection);
    }
  }

  void finish(const Batch::Call& call) {
    // Loopback never splits so short a message.
    require(std::cmp_equal(call.result, message_size), "a call did not move one whole message");
    if (call.is_send) return;
    const auto* connection = static_cast<Connection*>(call.tag);
    connection->request.check({call.data, message_size});
    if (--connection->parent->unanswered == 0) next_turn(*connection->parent);
  }

  Epoll epoll_;
  Batch batch_;
  std::vector<Parent> parents_;
  std::size_t busy_parents_ = 0;
};

double measure_floor(int type, const Work& work) {
  Floor floor(type, work);
  return measure<Microseconds>(cpu_time, work, [&](std::size_t iterations) { floor.run(iterations); });
}

}  // namespace

double tcp_floor(const Work& work) { return measure_floor(SOCK_STREAM, work); }
double udp_floor(const Work& work) { return measure_floor(SOCK_DGRAM, work); }

}  // namespace bench
