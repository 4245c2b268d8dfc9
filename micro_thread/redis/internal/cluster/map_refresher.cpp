#include <micro_thread/redis/internal/cluster/map_refresher.h>

#include <micro_thread/net/internal/address_text.h>
#include <micro_thread/net/resolve.h>
#include <micro_thread/redis/internal/dedicated/connection.h>
#include <micro_thread/sched/current.h>

namespace mt::detail::redis {
namespace {

// Between refreshes. It doubles for as long as they find nothing new.
constexpr Duration shortest_refresh_pause = std::chrono::milliseconds(50);
constexpr Duration longest_refresh_pause = std::chrono::milliseconds(400);
constexpr Duration between_checks_for_doubt = std::chrono::milliseconds(500);
// A node that has not answered by then is raced against the next.
constexpr Duration head_start = std::chrono::milliseconds(100);

}  // namespace

/// One refresh. It asks the masters, the replicas and then the seeds, until one gives a map.
class MapRefresher::Round {
 public:
  explicit Round(Node& seeds) noexcept : seeds_(seeds) {}

  Result<Layout> run(std::vector<NodePointer> masters, std::vector<std::string> replicas) {
    // In a random order, so that one node's stale view does not last.
    std::ranges::shuffle(masters, seeds_.group.random);
    std::ranges::shuffle(replicas, seeds_.group.random);
    std::ranges::partition(masters, [](const NodePointer& node) { return !is_ailing(*node); });
    for (const NodePointer& master : masters) start([master] { return ask_master(*master); });
    for (const std::string& address : replicas) start([this, address] { return ask_replica(address); });
    ask_seeds();
    while (!layout_ && asking_ != 0 && wait_for_an_answer({})) continue;
    tasks_.cancel_and_join();
    if (layout_) return std::move(*layout_);
    return failure_.value_or(Error(Errc::cancelled, "read the cluster's slots")).with_sent(false);
  }

 private:
  static Result<Layout> ask_master(Node& node) {
    const Result<Reply> reply = node.call({"CLUSTER", "SLOTS"}, {}, {});
    return reply ? layout_of(*reply, node.options().backend.addresses.front()) : reply.error();
  }

  Result<Layout> ask_replica(const std::string& address) {
    const Result<std::vector<Endpoint>> found = resolve(address);
    if (!found) return found.error();
    const std::string_view host = names_a_host(address) ? split_address(address)->host : "";
    return ask({found->front(), std::string(host)});
  }

  /// On a connection that lasts only for this, as no call would use it.
  Result<Layout> ask(const Target& target) {
    Result<Stream> stream = seeds_.dial(target, {});
    if (!stream) return stream.error();
    DedicatedConnection connection(std::move(*stream), target.address, seeds_.options().max_response);
    const Result<Reply> reply = connection.call({"CLUSTER", "SLOTS"}, {});
    return reply ? layout_of(*reply, AddressText(target.address).view()) : reply.error();
  }

  void ask_seeds() {
    if (layout_) return;
    const Result<ReplicaPointer> found = seeds_.choose({}, seeds_.options().backend.connect_timeout);
    if (!found) return note(found.error());
    std::vector<ReplicaPointer> seeds(seeds_.balancer.replicas().begin(), seeds_.balancer.replicas().end());
    std::ranges::shuffle(seeds, seeds_.group.random);
    for (const ReplicaPointer& seed : seeds) {
      start([this, seed] {
        Result<Layout> layout = ask(seed->target);
        if (!layout && !layout_) seeds_.look_up_again(*seed);
        return layout;
      });
    }
  }

  template <class Question>
  void start(Question question) {
    if (layout_ || !check_interrupted()) return;
    const auto body = [this, question = std::move(question)] {
      const DeadlineScope limit(seeds_.options().backend.connect_timeout);
      Result<Layout> layout = question();
      if (!layout) note(layout.error());
      if (layout && !layout_) layout_ = std::move(*layout);
      --asking_;
      answered_.set();
    };
    if (const auto spawned = tasks_.spawn(body, {.name = "redis slots"}); !spawned)
      return note(spawned.error());
    ++asking_;
    std::ignore = wait_for_an_answer(head_start);
  }

  Result<void> wait_for_an_answer(Deadline deadline) {
    answered_.reset();
    return answered_.wait(deadline);
  }

  /// A server's own words, such as of a wrong password, say more than another's silence.
  void note(const Error& error) {
    if (!failure_ || failure_->peer_message().empty()) failure_ = error;
  }

  Node& seeds_;
  std::size_t asking_ = 0;
  std::optional<Layout> layout_;
  std::optional<Error> failure_;
  Event answered_;
  TaskSet tasks_;
};

void MapRefresher::request() noexcept {
  wanted_.set();
  if (is_running_ || Scheduler::current()->is_stopping()) return;
  is_running_ = tasks_.spawn([this] { keep_fresh(); }, {.name = "redis cluster"}).has_value();
}

Result<void> MapRefresher::wait_for_map(Deadline deadline) {
  while (!map_.is_known()) {
    request();
    if (is_running_) {
      if (const auto waited = ended_.wait(deadline); !waited)
        return waited.error().with_step("read the cluster's slots");
    } else {  // As for a call that cleans up while the scheduler stops.
      const DeadlineScope limit(deadline);
      refresh();
    }
    if (failure_ && !map_.is_known()) return *failure_;
  }
  return {};
}

void MapRefresher::start_over() noexcept {
  ++version_;
  map_.forget();
  wanted_.set();
}

void MapRefresher::keep_fresh() {
  Scheduler::current()->leave_parent();
  Duration pause = shortest_refresh_pause;
  TimePoint last = now();
  while (check_interrupted()) {
    const Duration period = seeds_.options().backend.resolve_every;
    const bool is_wanted = wanted_.wait(std::min(period, between_checks_for_doubt)).has_value();
    if (!is_wanted && !map_.is_in_doubt() && now() - last < period) continue;
    const bool was_quiet = now() - last > 2 * longest_refresh_pause;
    wanted_.reset();
    pause = refresh() || was_quiet ? shortest_refresh_pause : std::min(2 * pause, longest_refresh_pause);
    last = now();
    std::ignore = sleep(pause);
  }
  is_running_ = false;
  ended_.set();
  ended_.reset();
}

bool MapRefresher::refresh() {
  const std::uint64_t version = version_;
  const Result<Layout> layout = Round(seeds_).run(map_.masters(), map_.replicas());
  if (version != version_) return true;
  failure_ = layout ? std::nullopt : std::optional(layout.error());
  ++(layout ? refreshes : seeds_.group.stats.resolve_failures);
  const bool has_changed = layout && map_.adopt(*layout);
  ended_.set();
  ended_.reset();
  if (layout) map_.shut_unused();
  return has_changed;
}

}  // namespace mt::detail::redis
