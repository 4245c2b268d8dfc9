#include <load/grpc.h>
#include <load/grpc/channel.h>
#include <micro_thread/sched/current.h>
#include <micro_thread/sync/event.h>
#include <micro_thread/sync/task_set.h>

namespace load {
namespace {

using mt::grpc::Code;

Outcome outcome_of(const mt::Error& error) noexcept {
  if (is_connection_failure(error)) return Outcome::connection_error;
  switch (mt::grpc::code_of(error)) {
    case Code::deadline_exceeded: return Outcome::timed_out;
    case Code::resource_exhausted:
    case Code::unavailable: return Outcome::refused;
    default: return Outcome::wrong;
  }
}

/// A channel of its own, with a micro-thread for each call.
class GrpcConnection final : public Connection {
 public:
  explicit GrpcConnection(Dispatcher& dispatcher) : Connection(dispatcher), method_{plan().http.path} {
    request_.ParseFromString(plan().grpc.request);
  }

 private:
  /// A channel connects only for a call. Any status shows that it has.
  mt::Result<void> open(const mt::Endpoint& address) override {
    static constexpr mt::detail::grpc::Method probe{"/grpc.health.v1.Health/Check"};
    channel_ = make_channel(plan(), address);
    broken_.reset();
    AnyMessage reply;
    mt::Result<void> probed = exchange(probe, AnyMessage(), reply, plan().connect_timeout());
    if (probed || (channel_->stats().connections_opened != 0 && !is_connection_failure(probed.error())))
      return mt::check_interrupted();
    return probed;
  }

  void write(std::uint64_t id) override {
    if (const auto spawned = calls_.spawn([this, id] { call(id); }, {.name = "call"}); !spawned) {
      settle(pending_.end() - 1, Outcome::unsent, spawned.error().message(), mt::now());
      stop();
    }
  }

  void serve() override {
    if (broken_.wait()) std::ignore = calls_.wait();
    usable_ = false;
    calls_.cancel_and_join();
    // It may have opened more by itself, as after a GOAWAY.
    dispatcher_.tally().connects += std::max<std::uint64_t>(channel_->stats().connections_opened, 1) - 1;
    channel_.reset();
  }

  /// On the wire it is a unary call. Made as one, it would be held back once the server had fallen behind.
  mt::Result<void> exchange(const mt::detail::grpc::Method& method, const AnyMessage& request,
                            AnyMessage& reply, mt::Deadline deadline) {
    const auto stream = GrpcCalls::open(*channel_, method, &request, deadline, {});
    return stream ? (*stream)->read(reply, {}) : stream.error();
  }

  void call(std::uint64_t id) {
    AnyMessage reply;
    const mt::Result<void> done = exchange(method_, request_, reply, plan().patience());
    if (!mt::check_interrupted()) return;  // The run is over, and counts what was still open.

    const mt::TimePoint now = mt::now();
    const auto ticket = std::ranges::lower_bound(pending_, id, {}, &Ticket::id);
    ++dispatcher_.tally().statuses[mt::grpc::to_string(done ? Code::ok : mt::grpc::code_of(done.error()))];
    const std::string& needle = plan().http.body_contains;
    if (!done) {
      settle(ticket, outcome_of(done.error()), done.error().message(), now);
      if (is_connection_failure(done.error())) stop();
    } else if (needle.empty() || reply.SerializeAsString().find(needle) != std::string::npos) {
      settle(ticket, Outcome::ok, {}, now);
    } else {
      settle(ticket, Outcome::wrong, "the reply lacks the text of --body-contains", now);
    }
    refill(now);
  }

  /// It takes no more calls, and is reopened once those under way have ended.
  void stop() {
    usable_ = false;
    broken_.set();
  }

  mt::detail::grpc::Method method_;
  AnyMessage request_;
  std::optional<mt::grpc::Channel> channel_;
  mt::Event broken_;
  mt::TaskSet calls_;
};

}  // namespace

std::unique_ptr<Connection> make_grpc_connection(Dispatcher& dispatcher) {
  return std::make_unique<GrpcConnection>(dispatcher);
}

}  // namespace load
