#include <micro_thread/grpc/internal/group.h>

#include <micro_thread/base/detail/check.h>
#include <micro_thread/grpc/internal/session_set.h>

namespace mt::detail::grpc {

Group::Group(const mt::grpc::ClientOptions& options) : CallPolicy(options.backend) {
  most_redials = 5;  // Each upgrade of a server can turn one call away twice.
  reconfigure(options).value();
}

Result<void> Group::reconfigure(const mt::grpc::ClientOptions& options) {
  if (auto configured = configure(options.backend); !configured) return configured;
  keepalive_ = options.keepalive;
  keepalive_timeout_ = options.keepalive_timeout;
  for (const ReplicaPointer& replica : balancer.replicas()) replica->on_reconfigured();
  return {};
}

void Group::take_counters(Group& before) {
  group.stats = before.group.stats;
  counts_ = before.counts_;
  ping_complaints = before.ping_complaints;
  before.unlink();
}

void Group::check_caller() const noexcept {
  // A scheduler that is gone but has left tasks is never freed.
  check(group.scheduler == Scheduler::current() || group.tasks.size() == 0 || group.scheduler->is_gone(),
        "a gRPC client or stream was used from outside its scheduler");
}

http2::ClientSession::Options Group::session_options(unsigned complaints) const noexcept {
  http2::ClientSession::Options options{
      .keepalive = keepalive_, .keepalive_timeout = keepalive_timeout_, .first_stream_id = first_stream_id};
  for (unsigned step = 0; step < complaints; ++step) {
    options.keepalive = options.keepalive < Duration::max() / 2 ? 2 * options.keepalive : Duration::max();
    options.most_pings_in_silence /= 2;
  }
  return options;
}

ReplicaPointer Group::make_replica(const Target& target) { return new SessionSet(*this, target); }

bool Group::find_counts(std::string_view method) noexcept try {
  auto place = counts_.find(method);
  if (place == counts_.end()) place = counts_.emplace(method, CodeCounts{}).first;
  latest_ = &*place;
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

std::vector<ClientCount> Group::own_counts() const {
  std::vector<ClientCount> all;
  for (const auto& [method, counts] : counts_) {
    for (std::size_t code = 0; code < counts.size(); ++code) {
      if (counts[code] == 0) continue;
      all.push_back({"grpc_calls",
                     "gRPC calls that have ended, by method and code",
                     {{"method", method}, {"code", std::string(to_string(static_cast<Code>(code)))}},
                     counts[code]});
    }
  }
  return all;
}

}  // namespace mt::detail::grpc
