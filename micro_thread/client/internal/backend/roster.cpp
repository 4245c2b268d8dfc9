#include <micro_thread/client/internal/backend/roster.h>

#include <unordered_map>

namespace mt::detail {
namespace {

constexpr int longest_ejection = 16;  // Times `eject_time`.

// These two decide where keys live, so they must not change from one release or machine to the next.
constexpr std::uint64_t fnv_1a(std::string_view text) noexcept {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3U;
  return hash;
}

constexpr std::uint64_t mix(std::uint64_t bits) noexcept {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

}  // namespace

void Roster::assign(const std::vector<Endpoint>& addresses) {
  std::unordered_map<Endpoint, boost::intrusive_ptr<Replica>> known;
  for (const auto& replica : replicas_) known.emplace(replica->address, replica);
  std::unordered_map<Endpoint, boost::intrusive_ptr<Replica>> staying;
  std::vector<boost::intrusive_ptr<Replica>> next;
  const bool is_replayable = Scheduler::current() != nullptr && Scheduler::current()->is_replayable();
  for (const Endpoint& address : addresses) {
    if (staying.contains(address)) continue;
    auto old = known.extract(address);
    next.push_back(old ? old.mapped() : new Replica(shared_, address));
    next.back()->hash = mix(is_replayable ? next.size() : fnv_1a(address.to_string()));
    staying.emplace(address, next.back());
  }
  // Name servers shuffle their answers, which would make a round robin skip and repeat.
  if (!is_replayable) std::ranges::sort(next, {}, [](const auto& replica) { return replica->hash; });
  replicas_ = std::move(next);
  for (const auto& [address, gone] : known) gone->dismiss();

  ejected_ = static_cast<std::size_t>(
      std::ranges::count_if(replicas_, [](const auto& replica) { return replica->ejected; }));
  const bool restore_all = ejected_ == replicas_.size() || shared_.options.eject_after == 0;
  for (const auto& replica : replicas_) {
    if (restore_all) restore(*replica);
    replica->send_waiting();  // The limits may have changed.
  }
}

template <class Filter>
Replica* Roster::balance(std::string_view key, Filter allowed) {
  const std::size_t size = replicas_.size();
  const auto first_from = [&](std::size_t start, const Replica* but = nullptr) {
    for (std::size_t step = 0; step < size; ++step) {
      const std::size_t index = (start + step) % size;
      if (replicas_[index] != but && allowed(*replicas_[index])) return index;
    }
    return size;
  };
  if (size <= 1) return size == 1 && allowed(*replicas_[0]) ? replicas_[0].get() : nullptr;

  if (shared_.options.balance == Balance::hash && !key.empty()) {
    // Rendezvous hashing: the key goes to the replica with which it scores highest.
    const std::uint64_t hash = fnv_1a(key);
    Replica* best = nullptr;
    for (const auto& replica : replicas_) {
      if (allowed(*replica) && (best == nullptr || mix(hash ^ replica->hash) > mix(hash ^ best->hash)))
        best = replica.get();
    }
    return best;
  }
  const bool by_load = shared_.options.balance == Balance::least_loaded;
  const std::size_t one = first_from(by_load ? shared_.random_below(size) : turn_);
  if (one == size) return nullptr;
  turn_ = one + 1;
  const std::size_t other =
      by_load ? first_from(one + 1 + shared_.random_below(size - 1), replicas_[one].get()) : size;
  return replicas_[other != size && replicas_[other]->load() < replicas_[one]->load() ? other : one].get();
}

Replica* Roster::choose(const CallOptions& call, std::span<const Replica* const> tried, TimePoint time) {
  const auto is_open = [&](const Replica& replica) {
    return !replica.is_down() && std::ranges::find(tried, &replica) == tried.end();
  };
  // A call that could not be retried is risked on a probe only if no other has come for a whole ejection
  // more.
  const auto may_probe = [&](const Replica& replica) {
    return shared_.codec.probe.empty() && tried.empty() &&
           time - replica.next_probe >= (call.idempotent ? Duration::zero() : replica.ejected_for);
  };
  Replica* chosen = balance(call.key, [&](const Replica& replica) {
    return is_open(replica) && (!replica.ejected || may_probe(replica));
  });
  if (chosen == nullptr) return balance(call.key, is_open);
  if (chosen->ejected) put_off_probe(*chosen, time);
  return chosen;
}

Replica* Roster::take_due_probe(TimePoint time) noexcept {
  for (std::size_t index = 0; ejected_ != 0 && index < replicas_.size(); ++index) {
    Replica& replica = *replicas_[index];
    if (!replica.ejected || replica.is_down() || time < replica.next_probe) continue;
    put_off_probe(replica, time);
    return &replica;
  }
  return nullptr;
}

void Roster::put_off_probe(Replica& replica, TimePoint time) const noexcept {
  const Duration first = shared_.options.eject_time;
  replica.ejected_for = std::clamp(2 * replica.ejected_for, first, longest_ejection * first);
  replica.next_probe = time + replica.ejected_for;
}

void Roster::restore(Replica& replica) noexcept {
  if (std::exchange(replica.ejected, false)) --ejected_;
  replica.ejected_for = {};
}

void Roster::on_success(Replica& replica) noexcept {
  replica.failures_in_a_row = 0;
  if (replica.ejected && !replica.dismissed) restore(replica);
}

void Roster::on_failure(Replica& replica, TimePoint time) noexcept {
  ++replica.failures;
  const std::size_t limit = shared_.options.eject_after;
  if (++replica.failures_in_a_row < limit || limit == 0 || replica.ejected || replica.dismissed) return;
  if (ejected_ + 1 >= replicas_.size()) return;  // Never the last.
  replica.ejected = true;
  ++ejected_;
  ++shared_.stats.ejections;
  put_off_probe(replica, time);
}

}  // namespace mt::detail
