#pragma once

#include <micro_thread/redis/internal/cluster/slots.h>
#include <micro_thread/redis/internal/node.h>

#include <map>

namespace mt::detail::redis {

/// A cluster's masters, with a Node for each, and which has which slot. Only `shut_unused` and the
/// destructor park.
class SlotMap {
 public:
  explicit SlotMap(ClientOptions options) : options_(std::move(options)) {}
  SlotMap(const SlotMap&) = delete;
  SlotMap& operator=(const SlotMap&) = delete;
  ~SlotMap();

  [[nodiscard]] bool is_known() const noexcept { return !owners_.empty(); }
  /// Null if the slot has none. The map must be known.
  [[nodiscard]] Node* owner(Slot slot) const noexcept {
    return owners_[slot] != nullptr ? owners_[slot]->node.get() : nullptr;
  }
  /// The same master each time, for as long as that one seems well. Null if there is none.
  [[nodiscard]] Node* any() const noexcept;
  [[nodiscard]] std::vector<NodePointer> masters() const;
  [[nodiscard]] const std::vector<std::string>& replicas() const noexcept { return replicas_; }
  /// Whether a master seems down or paused, or one that has no slots is due to be shut.
  [[nodiscard]] bool is_in_doubt() const noexcept;

  /// Gives whether any slot has changed hands.
  bool adopt(const Layout& layout);
  /// The node that a redirection names. If `is_for_good`, the slot is its own from now on. Null if there are
  /// too many nodes.
  [[nodiscard]] Node* follow(const Redirection& redirection, bool is_for_good);
  void forget() noexcept;
  /// Shuts the nodes that have had no slot for a while, which fails the calls that still wait on them.
  void shut_unused();

  void reconfigure(const ClientOptions& options);
  /// Adds what only the nodes know, such as their connections.
  void add_stats(BackendStats& total) const;

 private:
  struct Member {
    NodePointer node;
    std::size_t slots = 0;
    TimePoint kept_until;  ///< If it has no slots.
  };

  [[nodiscard]] Member& member_at(const std::string& address);
  [[nodiscard]] ClientOptions options_for(const std::string& address) const;
  void assign(std::size_t slot, Member* member) noexcept;

  ClientOptions options_;
  std::map<std::string, Member> members_;
  std::vector<Member*> owners_;
  std::vector<std::string> replicas_;
  BackendStats of_departed_;
};

/// Whether it seems down or paused.
[[nodiscard]] bool is_ailing(const Node& node) noexcept;

}  // namespace mt::detail::redis
