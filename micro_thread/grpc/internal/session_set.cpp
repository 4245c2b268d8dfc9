// Which connection an exchange gets, and when.

#include <micro_thread/grpc/internal/session_set.h>

namespace mt::detail::grpc {
namespace {

/// Beyond `connections`, in place of those that streams hold.
constexpr std::size_t most_extra_connections = 64;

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
  if (moving_.empty()) return;
  const ReplicaPointer kept(this);  // They may have the last references.
  while (Exchange* one = moving_.pop_front()) one->move();
}

Connection* SessionSet::find_connection(const Exchange& one) noexcept {
  if (calls_in_flight_ >= group.options.max_in_flight && !one.is_stream()) return nullptr;
  Connection* best = nullptr;
  std::size_t usable = 0;
  std::size_t held = 0;
  for (Connection& connection : connections_) {
    const http2::ClientSession& session = connection.session;
    if (!session.is_usable()) continue;
    ++usable;
    if (connection.is_held()) ++held;
    if (session.has_room() && (best == nullptr || session.stream_count() < best->session.stream_count()))
      best = &connection;
  }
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
  stats.in_flight = calls_in_flight_;
  for (const Connection& connection : connections_) stats.in_flight += connection.streams;
  stats.waiting = waiting_count_;
}

}  // namespace mt::detail::grpc
