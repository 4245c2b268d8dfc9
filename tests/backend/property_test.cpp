// Whatever the peers' timing, no call gets another's reply, outlasts its deadline or is wrongly sent twice.

#include <map>
#include <random>

#include "backend/peer.h"

namespace {

enum class Wire { ordered, ids, datagrams };

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool one_in(std::size_t bound) { return below(bound) == 0; }
  mt::Duration up_to(mt::Duration most) {
    return mt::Duration(1 + below(static_cast<std::size_t>(most.count())));
  }

 private:
  std::mt19937_64 random_;
};

/// Delays and splits replies, and resets connections. If they have ids, it also reorders, repeats and drops.
class UnrulyPeer : public Peer {
 public:
  UnrulyPeer(Wire wire, Dice& dice)
      : Peer(abstract_address(), wire == Wire::datagrams ? Kind::datagram : Kind::stream),
        wire_(wire),
        dice_(dice) {
    script = [this](std::size_t request) {
      const std::size_t copies = wire_ == Wire::ordered || !dice_.one_in(5) ? 1 : dice_.below(4);
      for (std::size_t copy = 0; copy < copies; ++copy)
        tasks.spawn([this, request] { reply(request); }).value();
    };
  }
  ~UnrulyPeer() { tasks.cancel_and_join(); }

 private:
  void reply(std::size_t request) {
    const mt::Stream* stream = seen[request].stream.get();
    if (wire_ == Wire::ordered) unsent_[stream] += seen[request].frame;
    mt::sleep(dice_.up_to(dice_.one_in(10) ? 100ms : 3ms));
    if (wire_ == Wire::datagrams) return answer(request);
    std::string& bytes = unsent_[stream];
    if (wire_ == Wire::ids) bytes += seen[request].frame;
    const std::size_t part = dice_.below(bytes.size() + 1);
    send(request, bytes.substr(0, part));
    bytes.erase(0, part);
    if (dice_.one_in(150)) return hang_up(request);
    mt::sleep(dice_.up_to(1ms));
    send(request, std::exchange(bytes, {}));
  }

  Wire wire_;
  Dice& dice_;
  std::map<const mt::Stream*, std::string> unsent_;
};

mt::BackendOptions any_options(Dice& dice) {
  return {.balance = static_cast<mt::Balance>(dice.below(3)),
          .connections = 1 + dice.below(3),
          .max_in_flight = 1 + dice.below(30),
          .max_buffered = 1 + dice.below(500),
          .retries = dice.below(4),
          .try_timeout = dice.one_in(2) ? 5ms + dice.up_to(20ms) : mt::Duration::max(),
          .hedge_after = dice.one_in(2) ? dice.up_to(5ms) : mt::Duration::max(),
          .hedge_percentile = dice.one_in(4) ? 90.0 : 0.0,
          .eject_after = dice.below(5),
          .eject_time = dice.up_to(50ms)};
}

/// How often the peers may see each request.
using Allowance = std::map<std::string, std::size_t>;

void call_at_random(const mt::Backend& backend, Dice& dice, const std::string& body, Allowance& allowed) {
  const mt::CallOptions options{.idempotent = dice.one_in(2), .key = body};
  const mt::Deadline deadline = dice.up_to(80ms);
  auto call = start_asking(backend, body, deadline, options);
  if (dice.one_in(10) && !call.wait(dice.up_to(3ms))) call.cancel();
  const mt::Result<std::string> reply = call.join();
  EXPECT_EQ(reply.value_or(body), body);
  EXPECT_LE(mt::now(), deadline.time());
  allowed[body] = !reply && !reply.error().may_have_been_sent() ? 0 : options.idempotent ? 5 : 1;
  if (!reply) mt::sleep(1ms);
}

void play(Wire wire, std::uint64_t seed) {
  SCOPED_TRACE(fmt::format("seed {}", seed));
  Dice dice(seed);
  std::array<UnrulyPeer, 3> peers{UnrulyPeer(wire, dice), UnrulyPeer(wire, dice), UnrulyPeer(wire, dice)};
  const auto reshuffled = [&] {
    return all_of(std::span(peers).first(1 + dice.below(3)), any_options(dice));
  };
  mt::Backend backend(wire == Wire::ordered ? text::by_order()
                      : wire == Wire::ids   ? text::by_id(8)
                                            : text::datagrams(8),
                      reshuffled());
  Allowance allowed;
  mt::exec_all_task(upto(12), [&](int caller) {
    for (const int n : upto(50)) {
      call_at_random(backend, dice, fmt::format("{}.{}", caller, n), allowed);
      if (dice.one_in(200)) backend.configure(reshuffled()).value();
    }
  });
  mt::sleep(1s);
  for (const Peer& peer : peers) {
    for (const std::string& body : peer.bodies()) EXPECT_GT(allowed.at(body)--, 0) << body;
  }
  const mt::BackendStats stats = backend.stats();
  EXPECT_EQ(stats.latency.count() + stats.failed, 600);
  EXPECT_GT(stats.latency.count(), 20);
  for (const mt::ReplicaStats& replica : stats.replicas) EXPECT_EQ(replica.in_flight + replica.waiting, 0);
}

void play_seeds(Wire wire) {
  for (std::uint64_t seed = 1; seed <= 15 && !testing::Test::HasFailure(); ++seed) play(wire, seed);
}

}  // namespace

VIRTUAL_TEST(UnrulyPeers, ByOrder) { play_seeds(Wire::ordered); }
VIRTUAL_TEST(UnrulyPeers, ById) { play_seeds(Wire::ids); }
VIRTUAL_TEST(UnrulyPeers, ByDatagram) { play_seeds(Wire::datagrams); }
