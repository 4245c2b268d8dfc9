// Which connection an exchange gets, and when.

#include <micro_thread/grpc/internal/session_set.h>

#include <micro_thread/sched/current.h>

namespace mt::detail::grpc {
namespace {

/// Beyond `connections`, in place of those that streams hold.
constexpr std::size_t most_extra_connections = 64;
constexpr Duration first_look = std::chrono::milliseconds(10);
constexpr Duration longest_between_looks = std::chrono::seconds(1);

std::string authority_of(const Target& target) {
  if (target.address.family() == AF_UNIX) return "localhost";
  if (!target.host.empty()) return fmt::format("{}:{}", target.host, target.address.port());
  std::string address = target.address.to_string();
  if (const std::size_t zone = address.find('%'); zone != std::string::npos)
    address.erase(zone, address.find(']') - zone);
  return address;
}

}  // namespace

SessionSet::SessionSet(Group& owner, const Target& its_target)
    : Replica(owner.group, its_target), owner_(owner), authority_(authority_of(its_target)) {}

void SessionSet::start(Exchange& one, TimePoint time) noexcept {
  if (Connection* connection = is_anyone_waiting() ? nullptr : find_connection(one))
    return one.send_on(*connection, time);
  (one.is_stream() ? waiting_streams_ : waiting_calls_).push_back(one);
  ++waiting_count_;
  outage() ? turn_away_all(*outage()) : serve_lines();
}

void SessionSet::leave_line(Exchange& one) noexcept {
  if (one.Link<Exchange>::linked()) --waiting_count_;
  one.Link<Exchange>::unlink();
}

void SessionSet::serve_lines() noexcept {
  if (is_anyone_waiting()) {
    send_from(waiting_streams_);
    send_from(waiting_calls_);
    if (spawn_failure_ && usable_connections() == 0) turn_away_all(*std::exchange(spawn_failure_, {}));
  }
  if (is_dismissed() || !connections_.has_one()) retire_surplus(is_dismissed());
  move_streams();
}

void SessionSet::send_from(Line& line) noexcept {
  while (!line.empty()) {
    Exchange& one = line.front();
    Connection* connection = find_connection(one);
    if (connection == nullptr) return;
    leave_line(one);
    if (const TimePoint time = now(); one.is_wanted(time)) one.send_on(*connection, time);
  }
}

void SessionSet::turn_away_all(const Error& why) noexcept {
  for (Line* line : {&waiting_streams_, &waiting_calls_}) {
    while (!line->empty()) line->front().turn_away(why);
  }
  move_streams();
}

void SessionSet::move_streams() noexcept {
  // A stream that comes back here calls this again, which would take stack for each one.
  if (moving_.empty() || std::exchange(is_moving_, true)) return;
  const ReplicaPointer kept(this);  // They may have the last references.
  while (Exchange* one = moving_.pop_front()) one->move();
  is_moving_ = false;
}

void SessionSet::watch_streams() {
  if (is_watching_) return;
  const auto watch = [self = boost::intrusive_ptr(this)] {
    self->group.scheduler->leave_parent();
    for (Duration pause = first_look; !self->waiting_streams_.empty() && sleep(pause);
         pause = std::min(2 * pause, longest_between_looks))
      self->reconsider_streams();
    self->is_watching_ = false;
  };
  // Without it they stay in this line, where their alarms still bound the wait.
  is_watching_ = group.tasks.spawn(watch, {.name = "grpc waiting streams"}).has_value();
}

void SessionSet::reconsider_streams() noexcept try {
  std::vector<Exchange*> all;  // One that leaves may change the line in any way, but nothing parks.
  for (Exchange& one : waiting_streams_) all.push_back(&one);
  for (Exchange* one : all) one->reconsider();
} catch (const std::bad_alloc&) {
  return;  // Until the next look.
}

std::size_t SessionSet::stream_load() noexcept {
  std::size_t count = waiting_count_;
  for (const Connection& connection : connections_) count += connection.streams;
  return count;
}

Connection* SessionSet::find_connection(const Exchange& one) noexcept {
  Connection* best = nullptr;
  std::size_t usable = 0;
  std::size_t held = 0;
  std::size_t calls = 0;  // Not those of a retired connection, which may be dead.
  for (Connection& connection : connections_) {
    const http2::ClientSession& session = connection.session;
    if (!session.is_usable()) continue;
    ++usable;
    calls += connection.calls;
    if (connection.is_held()) ++held;
    if (session.has_room() && (best == nullptr || session.stream_count() < best->session.stream_count()))
      best = &connection;
  }
  if (calls >= group.options.max_in_flight && !one.is_stream()) return nullptr;
  const std::size_t wanted = group.options.connections;
  if (best != nullptr ? usable < wanted && best->session.stream_count() != 0
                      : usable - held < wanted && usable - std::min(usable, wanted) < most_extra_connections)
    start_dialling();
  return best;
}

void SessionSet::retire_surplus(bool even_if_busy) noexcept {
  const bool is_leaving = is_dismissed() && !is_anyone_waiting();
  std::size_t kept = 0;
  for (Connection& connection : connections_) {
    http2::ClientSession& session = connection.session;
    if (!session.is_usable()) continue;
    const bool is_surplus = !connection.is_held() && ++kept > group.options.connections;
    if (is_leaving || (is_surplus && (even_if_busy || session.stream_count() == 0))) session.retire();
  }
}

void SessionSet::on_reconfigured() noexcept {
  for (Connection& connection : connections_) {
    connection.session.reconfigure(owner_.session_options(connection.ping_complaints));
    if (connection.tls != group.options.tls) connection.session.retire();
  }
  // Each connection now wakes, and serves the lines. Doing that here could move a stream while the balancer
  // is changing.
  retire_surplus(true);
}

std::size_t SessionSet::usable_connections() noexcept {
  std::size_t count = 0;
  for (const Connection& connection : connections_) count += connection.session.is_usable() ? 1U : 0U;
  return count;
}

void SessionSet::describe_connections(ReplicaStats& stats) noexcept {
  stats.connections = usable_connections();
  stats.in_flight = 0;
  for (const Connection& connection : connections_) stats.in_flight += connection.calls + connection.streams;
  stats.waiting = waiting_count_;
}

}  // namespace mt::detail::grpc
