#pragma once

// A request fans out to WIDTH backends of two replicas each, and one reply in 100 is 50 ms late. ITERATIONS
// requests start on a fixed schedule, and each one's time counts from its place in that.

#include <common/id_codec.h>
#include <micro_thread/micro_thread.h>

#include <random>

namespace bench::tail {

using namespace std::chrono_literals;

constexpr mt::Duration interval = 2ms;
constexpr mt::Duration lateness = 50ms;

/// All the replicas, on one scheduler.
class Replicas {
 public:
  std::string add() {
    mt::Listener listener = mt::listen(mt::Endpoint::parse("127.0.0.1:0").value()).value();
    std::string address = listener.local().to_string();
    auto accept = [this, listener = std::move(listener)]() mutable {
      while (mt::Result<mt::Stream> stream = listener.accept()) {
        tasks_.spawn([this, own = std::move(*stream)]() mutable { serve(own); }).value();
      }
    };
    tasks_.spawn(std::move(accept)).value();
    return address;
  }

  std::uint64_t requests = 0;

 private:
  void serve(mt::Stream& stream) {
    mt::Mutex writing;
    const auto answer = [&](std::string_view frame) {
      const std::lock_guard lock(writing);
      (void)stream.write_all(frame);
    };
    mt::TaskSet late;
    mt::FrameReader reader(stream, mt::framing::fixed(message_size));
    while (const mt::Result<std::string_view> frame = reader.next()) {
      ++requests;
      if (random_() % 100 != 0) {
        answer(*frame);
        continue;
      }
      late.spawn([&, kept = mt::Buffer(*frame)] { (void)mt::sleep(lateness).map([&] { answer(kept); }); })
          .value();
    }
  }

  std::mt19937_64 random_{std::random_device()()};
  mt::TaskSet tasks_;
};

struct Outcome {
  double p99_ms;
  double extra_percent;  ///< Requests that reached a replica, over those that the work needs.
};

inline mt::Histogram send_requests(const std::vector<mt::Backend>& backends, std::size_t count) {
  mt::Histogram times;
  mt::TaskSet running;
  const mt::TimePoint start = mt::now();
  for (mt::TimePoint due = start; count-- > 0; due += interval) {
    mt::sleep_until(due).value();
    const auto fan_out = [&, due] {
      mt::exec_all_task(backends, [](const mt::Backend& backend) {
        const Request request;
        request.check(backend.call(request.view(), call_timeout, {.idempotent = true}).value());
      });
      times.record(mt::now() - due);
    };
    running.spawn(fan_out).value();
  }
  running.wait().value();
  return times;
}

inline Outcome measure(const Work& work, mt::BackendOptions options) {
  const mt::SchedulerThreads threads = mt::SchedulerThreads::start({.count = 2, .pin = true}).value();
  const auto replicas = mt::Sharded<Replicas>::create(threads).value();
  const auto received = [&] {
    return replicas.call_shard(1, [](Replicas& all) { return all.requests; }).value();
  };
  const auto call = [&] {
    std::vector<mt::Backend> backends;
    while (backends.size() < work.width) {
      options.addresses =
          replicas.call_shard(1, [](Replicas& all) { return std::vector{all.add(), all.add()}; }).value();
      backends.emplace_back(id_codec(), options);
    }
    send_requests(backends, 300);  // To connect, and to learn the percentile.
    const std::uint64_t before = received();
    const mt::Duration p99 = send_requests(backends, work.iterations).percentile(99);
    return Outcome{
        std::chrono::duration<double, std::milli>(p99).count(),
        100 * (static_cast<double>(received() - before) / static_cast<double>(work.operations()) - 1)};
  };
  return threads.run_on(0, call).value();
}

template <double Outcome::* figure>
int run(int argc, char** argv) {
  return run_program(
      argc, argv,
      {{"micro_thread", [](const Work& work) { return measure(work, {.hedge_after = 3ms}).*figure; }},
       {"percentile", [](const Work& work) { return measure(work, {.hedge_percentile = 98}).*figure; }},
       {"unhedged", [](const Work& work) { return measure(work, {}).*figure; }}});
}

}  // namespace bench::tail
