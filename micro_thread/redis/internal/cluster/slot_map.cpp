#include <micro_thread/redis/internal/cluster/slot_map.h>

namespace mt::detail::redis {
namespace {

// Time for a live node to answer what it was sent. Calls on a paused one should go elsewhere soon.
constexpr Duration kept_after_last_slot = std::chrono::seconds(1);
// A node that is importing its first slot has none yet.
constexpr Duration kept_after_ask = std::chrono::seconds(60);

void add_node_counters(BackendStats& total, const BackendStats& node) noexcept {
  total.late_replies += node.late_replies;
  total.unknown_replies += node.unknown_replies;
  total.connections_opened += node.connections_opened;
  total.connect_failures += node.connect_failures;
  total.shed += node.shed;
}

}  // namespace

bool is_ailing(const Node& node) noexcept {
  const auto replicas = node.balancer.replicas();
  return !replicas.empty() && std::ranges::all_of(replicas, [](const ReplicaPointer& replica) {
    return replica->outage() || replica->is_stalled(Duration::max(), false, now());
  });
}

SlotMap::~SlotMap() {
  for (auto& [address, member] : members_) member.node->shut();
}

Node* SlotMap::any() const noexcept {
  Node* ailing = nullptr;
  for (const auto& [address, member] : members_) {
    if (member.slots == 0) continue;
    if (!is_ailing(*member.node)) return member.node.get();
    ailing = member.node.get();
  }
  return ailing;
}

std::vector<NodePointer> SlotMap::masters() const {
  std::vector<NodePointer> nodes;
  for (const auto& [address, member] : members_) {
    if (member.slots != 0) nodes.push_back(member.node);
  }
  return nodes;
}

bool SlotMap::is_in_doubt() const noexcept {
  return std::ranges::any_of(members_, [time = now()](const auto& entry) {
    const Member& member = entry.second;
    return member.slots != 0 ? is_ailing(*member.node) : member.kept_until <= time;
  });
}

bool SlotMap::adopt(const Layout& layout) {
  std::vector<Member*> owners(slot_count);
  for (const SlotRange& range : layout.ranges)
    std::fill(owners.begin() + range.first, owners.begin() + range.last + 1, &member_at(range.master));
  replicas_ = layout.replicas;
  if (owners == owners_) return false;
  owners_.resize(slot_count);
  for (std::size_t slot = 0; slot < slot_count; ++slot) assign(slot, owners[slot]);
  return true;
}

Node* SlotMap::follow(const Redirection& redirection, bool is_for_good) {
  if (members_.size() >= most_cluster_nodes && !members_.contains(redirection.address)) return nullptr;
  Member& member = member_at(redirection.address);
  if (is_for_good && is_known()) {
    assign(redirection.slot, &member);
  } else {
    member.kept_until = now() + kept_after_ask;
  }
  return member.node.get();
}

void SlotMap::forget() noexcept {
  for (std::size_t slot = 0; slot < owners_.size(); ++slot) assign(slot, nullptr);
  owners_.clear();
  replicas_.clear();
}

void SlotMap::shut_unused() {
  std::vector<NodePointer> unused;
  std::erase_if(members_, [&, time = now()](const auto& entry) {
    const bool goes = entry.second.slots == 0 && entry.second.kept_until <= time;
    if (goes) unused.push_back(entry.second.node);
    return goes;
  });
  for (const NodePointer& node : unused) add_node_counters(of_departed_, node->group.stats);
  for (const NodePointer& node : unused) node->shut();
}

void SlotMap::reconfigure(const ClientOptions& options) {
  options_ = options;
  // It cannot fail: the addresses stay, and the seeds' node has taken the rest.
  for (auto& [address, member] : members_) std::ignore = member.node->reconfigure(options_for(address));
}

void SlotMap::add_stats(BackendStats& total) const {
  add_node_counters(total, of_departed_);
  for (const auto& [address, member] : members_) {
    add_node_counters(total, member.node->group.stats);
    if (member.slots == 0) continue;
    for (const ReplicaPointer& server : member.node->balancer.replicas())
      total.replicas.push_back(server->stats());
  }
}

SlotMap::Member& SlotMap::member_at(const std::string& address) {
  if (const auto found = members_.find(address); found != members_.end()) return found->second;
  const NodePointer node(new Node(options_for(address)));
  node->waits_out_refusals = false;
  return members_.emplace(address, Member{node, 0, now()}).first->second;
}

ClientOptions SlotMap::options_for(const std::string& address) const {
  ClientOptions options = options_;
  BackendOptions& backend = options.backend;
  if (backend.name.empty() && !backend.addresses.empty()) backend.name = backend.addresses.front();
  backend.name += "/" + address;
  backend.addresses = {address};
  backend.resolver = nullptr;
  backend.retries = 0;  // The cluster makes those, as the slot may have another master by then.
  return options;
}

void SlotMap::assign(std::size_t slot, Member* member) noexcept {
  Member* before = std::exchange(owners_[slot], member);
  if (member != nullptr) ++member->slots;
  if (before != nullptr && --before->slots == 0) before->kept_until = now() + kept_after_last_slot;
}

}  // namespace mt::detail::redis
