#include <load/worker.h>

#include <load/connection.h>
#include <load/fine_timer.h>
#include <load/grpc.h>
#include <micro_thread/sync/task_set.h>

namespace load {
namespace {

using namespace std::chrono_literals;

// How soon a stop, or the end of the run, is noticed.
constexpr mt::Duration longest_pause = 5ms;
// At higher rates the requests of one such pause leave together, which costs less than a timer for each.
constexpr mt::Duration shortest_pause = 50us;
constexpr mt::Duration publish_period = 50ms;
// How long a stop waits for the requests that are under way.
constexpr mt::Duration stop_grace = 1s;

std::unique_ptr<Connection> make_connection(Dispatcher& dispatcher) {
  switch (dispatcher.plan().protocol) {
    case Protocol::udp: return make_datagram_connection(dispatcher);
    case Protocol::grpc: return make_grpc_connection(dispatcher);
    default: return make_stream_connection(dispatcher);
  }
}

void pace(Dispatcher& dispatcher, const mt::Event& stop, Progress publish) {
  const FineTimer timer;
  dispatcher.start(mt::now());
  Schedule& schedule = dispatcher.schedule();
  Tally& tally = dispatcher.tally();
  mt::TimePoint next_publish;
  for (mt::Deadline end; !end.passed();) {
    const mt::TimePoint now = mt::now();
    if (!tally.interrupted && stop.is_set()) {
      tally.interrupted = true;
      schedule.end_at(now);
      end = stop_grace;
    }
    dispatcher.dispatch(now);
    if (dispatcher.done(now)) return;
    if (now >= next_publish) {
      publish(tally);
      next_publish = now + publish_period;
    }
    // A backlog needs no timer: connections draw on it as they get room. But it may run out at any moment.
    if (const std::optional<mt::TimePoint> due = schedule.next_due()) {
      timer.sleep_until(*due > now ? std::clamp(*due, now + shortest_pause, now + longest_pause)
                                   : now + 500us);
    } else {
      mt::sleep(longest_pause);
    }
  }
  tally.add(Outcome::unsent, "the run was interrupted", schedule.drop_until(mt::now()));
}

}  // namespace

Tally run_worker(const Plan& plan, std::size_t thread, const mt::Event& stop, Progress publish) {
  const Plan share = plan.share(thread);
  Dispatcher dispatcher(share, thread);
  std::vector<std::unique_ptr<Connection>> connections;
  mt::Semaphore tried(0);
  mt::TaskSet tasks;
  while (connections.size() < share.connections) {
    Connection& connection = *connections.emplace_back(make_connection(dispatcher));
    tasks.spawn([&connection, &tried] { connection.run(tried); }, {.name = "connection"}).value();
  }
  // The clock starts after this, so that connecting is not counted as latency.
  for (std::size_t count = 0; count < share.connections && !stop.is_set();) {
    if (tried.acquire(longest_pause)) ++count;
  }
  pace(dispatcher, stop, publish);
  tasks.cancel_and_join();
  return dispatcher.tally();
}

}  // namespace load
