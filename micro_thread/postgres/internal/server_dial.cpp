// How a server's pool gets its sessions, and how the server comes back once it is down.

#include <micro_thread/client/internal/policy/back_off.h>
#include <micro_thread/net/resolve.h>
#include <micro_thread/postgres/internal/group.h>
#include <micro_thread/postgres/internal/server.h>

namespace mt::detail::postgres {
namespace {

/// A host that has failed is tried last for this long, so that new sessions do not each wait for it.
constexpr Duration tried_last_for = std::chrono::minutes(5);

constexpr Duration between_looks_for_a_primary = std::chrono::seconds(1);

/// A server's own words, such as of a wrong password, say more than another's silence.
void keep_most_telling(std::optional<Error>& kept, const Error& next) {
  if (!kept || mt::postgres::sqlstate(*kept).empty()) kept = next;
}

}  // namespace

TimePoint Server::failed_at(const std::string& address) const {
  const auto found = failed_at_.find(address);
  return found != failed_at_.end() ? found->second : TimePoint::min();
}

Result<std::unique_ptr<Session>> Server::dial(const Host& host, const std::string& role) {
  const Result<std::vector<Endpoint>> addresses =
      host.address.empty() ? std::vector{Endpoint()} : resolve(host.address, connect_timeout());
  if (!addresses) return addresses.error();
  std::multimap<TimePoint, Endpoint> in_turn;
  for (const Endpoint& address : *addresses) in_turn.emplace(failed_at(address.to_string()), address);
  std::optional<Error> failure;
  for (const auto& [time, address] : in_turn) {
    if (sessions() == 0) latest_address_ = address;
    const Keywords keywords = owner_.login.keywords_for(host, address, role);
    auto session = std::make_unique<Session>(address, owner_.counts);
    const Result<void> opened = session->open(keywords, group.options.user_timeout, connect_timeout());
    ++(opened ? group.stats.connections_opened : group.stats.connect_failures);
    if (opened) {
      failed_at_.erase(address.to_string());
      return session;
    }
    if (opened.error() == Code::too_many_connections) return opened.error();
    failed_at_[address.to_string()] = now();
    const bool was_strict = !owner_.login.has_sslmode && keywords.contains("sslmode");
    keep_most_telling(failure, was_strict && opened.error() == Code::connection_failed
                                   ? opened.error().with_reason("no sslmode is set, so it is verify-full")
                                   : opened.error());
  }
  return *failure;
}

Result<std::unique_ptr<Session>> Server::dial(std::span<const std::string> roles) {
  std::vector<Host> hosts = owner_.login.hosts;
  if (!owner_.uses_url_hosts) {
    const Result<Host> only = host_at(target.address, target.host);
    if (!only) return only.error();
    hosts = {*only};
  }
  std::erase_if(failed_at_,
                [time = now()](const auto& entry) { return time - entry.second > tried_last_for; });
  std::multimap<TimePoint, Host> in_turn;
  for (const Host& host : hosts) in_turn.emplace(failed_at(host.address), host);
  std::optional<Error> failure;
  for (const std::string& role : roles) {
    for (const auto& [time, host] : in_turn) {
      if (auto going = check_interrupted(); !going) return going.error().with_step("connect");
      Result<std::unique_ptr<Session>> session = dial(host, role);
      if (session) {
        failed_at_.erase(host.address);
        return session;
      }
      // A full server is still the right one.
      if (session.failed_with(Code::too_many_connections)) return session;
      failed_at_[host.address] = now();
      keep_most_telling(failure, session.error());
    }
  }
  return failure->with_sent(false);
}

Result<std::unique_ptr<Session>> Server::make_session() {
  if (sessions() == 0 && !is_connecting() && !outage()) on_connecting();
  for (BackOff back_off; true;) {
    Result<std::unique_ptr<Session>> session = dial(owner_.login.roles);
    if (session) {
      latest_address_ = (*session)->connection.peer();
      on_connected();
      return session;
    }
    if (sessions() == 0) go_down(session.error());
    // Callers can share the sessions that the server has let in.
    back_off.on_failure(BackOff::longest / 4);
    if (!session.failed_with(Code::too_many_connections) || sessions() == 0 || !back_off.wait(group) ||
        !pool_ || pool_->stats().waiting == 0) {
      return session;
    }
  }
}

void Server::on_read_only() {
  const std::string& role = owner_.login.roles.front();
  if (looks_for_primary_ || role == "standby" || role == "read-only") return;
  if (target.is_discovered) group.lookup_wanted.set();
  looks_for_primary_ =
      group.tasks.spawn([self = ServerPointer(this)] { self->look_for_primary(); }, {.name = "postgres dial"})
          .has_value();
}

// The sessions stay until there is one, as they still serve reads. The hosts that take no write are then
// tried last.
void Server::look_for_primary() noexcept {
  group.scheduler->leave_parent();
  try {
    const std::string role = "read-write";
    if (dial({&role, 1})) pool_->clear();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next refusal tries again.
  }
  std::ignore = sleep(between_looks_for_a_primary);
  looks_for_primary_ = false;
}

void Server::go_down(const Error& why) {
  if (why == Errc::unresolved) latest_address_ = {};
  if (!is_redialling_ && !group.closed && !is_dismissed() && check_interrupted()) {
    is_redialling_ =
        group.tasks.spawn([self = ServerPointer(this)] { self->keep_dialling(); }, {.name = "postgres dial"})
            .has_value();
  }
  // With nothing to bring it back, it must not be down.
  is_redialling_ ? on_down(why) : on_stopped_connecting();
}

// So that no call has to find out whether the server is back. But a pool that is not called stops, and leaves
// that to its next call.
void Server::keep_dialling() noexcept {
  group.scheduler->leave_parent();
  for (BackOff back_off; outage();) {
    back_off.on_failure();
    const std::uint64_t calls = group.stats.calls;
    if (!back_off.wait(group) || is_dismissed() || !outage()) break;
    if (calls == group.stats.calls && owner_.counts->open == 0) break;
    try {
      if (Result<SessionPool::Lease> lease = acquire({})) lease->release();
    } catch (const std::bad_alloc&) {
      break;
    }
  }
  is_redialling_ = false;
  if (outage()) on_stopped_connecting();
}

}  // namespace mt::detail::postgres
