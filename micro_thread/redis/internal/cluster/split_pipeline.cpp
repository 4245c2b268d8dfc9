#include <micro_thread/redis/internal/cluster/split_pipeline.h>

#include <micro_thread/sync/exec_all_task.h>

#include <unordered_map>

namespace mt::detail::redis {
namespace {

class SplitPipeline {
 public:
  SplitPipeline(Router& router, std::span<const Command> commands, Deadline deadline,
                const CallOptions& options)
      : router_(router),
        commands_(commands),
        deadline_(deadline),
        options_(options),
        routes_(commands.size()),
        outcomes_(commands.size()) {}

  Outcomes run() && {
    for (std::size_t place = 0; place < commands_.size(); ++place) {
      Result<Route> route = Router::route_of(commands_[place], options_);
      if (route) {
        routes_[place] = std::move(*route);
        pending_.push_back(place);
      } else {
        outcomes_[place] = route.error();
      }
    }
    Patience patience(router_.seeds->options(), deadline_);
    for (bool is_first = true; !pending_.empty(); is_first = false) {
      send(split(is_first));
      if (const std::optional<Error> cause = keep_what_may_go_again()) wait(patience, *cause);
    }
    for (std::size_t place = 0; place < commands_.size(); ++place) {
      if (!outcomes_[place] && routes_[place].was_sent)
        outcomes_[place] = outcomes_[place].error().with_sent();
    }
    return std::move(outcomes_);
  }

 private:
  struct Share {
    NodePointer node;
    Batch batch{};
    std::vector<std::pair<std::size_t, std::size_t>> places{};  ///< In the pipeline, and in the batch.
  };

  /// Commands that have no key count as one more slot.
  [[nodiscard]] std::size_t slot_at(std::size_t place) const noexcept {
    return routes_[place].slot ? std::size_t{*routes_[place].slot} : slot_count;
  }

  /// A slot's commands go only as far as they share a node, as two nodes would run them in either order.
  std::vector<Share> split(bool is_first) {
    std::vector<Share> shares;
    std::unordered_map<std::size_t, const Node*> open;  // Null once a slot's further commands must wait.
    is_held_.assign(commands_.size(), false);
    std::optional<Error> no_map;
    for (const std::size_t place : pending_) {
      const Result<NodePointer> node = no_map ? *no_map : router_.node_for(routes_[place], deadline_);
      if (!node) {
        if (!router_.map.is_known()) no_map = node.error();
        outcomes_[place] = node.error();
        continue;
      }
      if (!is_first) {
        const Node*& of_slot = open.try_emplace(slot_at(place), node->get()).first->second;
        is_held_[place] = of_slot != node->get();
        if (is_held_[place] || outcomes_[place].failed_with(Code::try_again)) of_slot = nullptr;
        if (is_held_[place]) continue;
      }
      auto share = std::ranges::find(shares, *node, &Share::node);
      if (share == shares.end()) share = shares.insert(share, Share{*node});
      add_asking(share->batch, routes_[place]);
      share->places.emplace_back(place, share->batch.size());
      share->batch.add(commands_[place]);
    }
    return shares;
  }

  void send(const std::vector<Share>& shares) {
    const auto send_one = [&](const Share& share) {
      Outcomes got = share.node->send(share.batch, deadline_, options_);
      for (const auto& [place, in_batch] : share.places) outcomes_[place] = std::move(got[in_batch]);
    };
    if (shares.size() == 1) return send_one(shares.front());
    const std::vector<Result<void>> started = exec_all_task(shares, send_one);
    for (std::size_t share = 0; share < shares.size(); ++share) {
      if (started[share]) continue;
      for (const auto& places : shares[share].places) outcomes_[places.first] = started[share].error();
    }
  }

  /// Gives the failure that calls for the longest wait, unless nothing has failed.
  std::optional<Error> keep_what_may_go_again() {
    if (std::ranges::all_of(pending_, [&](std::size_t place) { return outcomes_[place].has_value(); })) {
      pending_.clear();
      return {};
    }
    std::vector<bool> goes_again(commands_.size());
    std::optional<bool> may_retry;  // The whole pipeline counts as one call.
    for (const std::size_t place : pending_) {
      if (is_held_[place] || outcomes_[place]) {
        goes_again[place] = is_held_[place];
        continue;
      }
      const Error& error = outcomes_[place].error();
      goes_again[place] = router_.reroute(routes_[place], error);
      if (!goes_again[place] || setback_of(error) != Setback::lost) continue;
      if (!may_retry) may_retry = spend_retry(*router_.seeds, repeats_);
      goes_again[place] = *may_retry;
    }
    drop_those_behind_a_loss(goes_again);
    drop_those_that_were_passed(goes_again);
    std::erase_if(pending_, [&](std::size_t place) { return !goes_again[place]; });
    std::optional<Error> cause;
    for (const std::size_t place : pending_) {
      if (!is_held_[place] && (!cause || setback_of(*cause) == Setback::redirected))
        cause = outcomes_[place].error();
    }
    return cause;
  }

  /// A write that was lost may still run, after whatever goes again.
  void drop_those_behind_a_loss(std::vector<bool>& goes_again) const {
    std::vector<bool> has_loss(slot_count + 1);
    for (const std::size_t place : pending_) {
      if (has_loss[slot_at(place)]) goes_again[place] = false;
      if (!goes_again[place] && routes_[place].was_sent && !outcomes_[place] && !is_read(commands_[place]))
        has_loss[slot_at(place)] = true;
    }
  }

  /// Reads may pass each other. So may a command that got an ASK, and one that ran on the same node: the
  /// first one's keys had all gone from there, and the second one's were all there.
  void drop_those_that_were_passed(std::vector<bool>& goes_again) const {
    std::vector<bool> has_run(slot_count + 1);
    std::vector<bool> has_written(slot_count + 1);
    for (const std::size_t place : pending_ | std::views::reverse) {
      const std::size_t slot = slot_at(place);
      const Result<Reply>& outcome = outcomes_[place];
      const bool reads = is_read(commands_[place]);
      if (!outcome.failed_with(Code::ask) && (reads ? has_written[slot] : has_run[slot]))
        goes_again[place] = false;
      if (goes_again[place] ||
          (!outcome && !outcome.error().may_have_been_sent() && !routes_[place].was_sent))
        continue;
      has_run[slot] = true;
      if (!reads) has_written[slot] = true;
    }
  }

  void wait(Patience& patience, const Error& cause) {
    const Result<void> waited = patience.wait(cause);
    if (waited) return;
    if (waited.error() == Errc::cancelled) {
      for (const std::size_t place : pending_) outcomes_[place] = waited.error().with_sent(false);
    }
    pending_.clear();
  }

  Router& router_;
  std::span<const Command> commands_;
  Deadline deadline_;
  const CallOptions& options_;
  std::vector<Route> routes_;
  Outcomes outcomes_;
  std::vector<std::size_t> pending_;
  std::vector<bool> is_held_;  // In this round. It keeps the failure of its last try.
  std::size_t repeats_ = 0;
};

}  // namespace

Outcomes run_split_pipeline(Router& router, std::span<const Command> commands, Deadline deadline,
                            const CallOptions& options) {
  return SplitPipeline(router, commands, deadline, options).run();
}

}  // namespace mt::detail::redis
