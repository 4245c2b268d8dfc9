// A backend, or with --next a middle tier that fans each request out to those.

#include <sync_frame/sync_frame.h>
#include <unistd.h>

#include "caller.h"

namespace {

using namespace std::chrono_literals;
using namespace soak;

constexpr unsigned multiplexed_percent = 98;
constexpr std::size_t widest_fan_out = 48;

/// A trip through a worker's mailbox and the offload pool.
Checked ask_a_worker(Caller& caller) {
  const mt::Buffer request = make_request(caller.random(), 8'000);
  return check(mt::this_worker::call(caller.random() % mt::this_worker::count(), request), request,
               "a mailbox");
}

mt::Buffer fan_out(Caller& caller, std::string_view request) {
  // A little early, so that the refusal gets back in time to say how many calls were made.
  const mt::DeadlineScope budget(mt::current_deadline().remaining() * 3 / 4);
  const std::size_t width = 1 + (caller.random() % widest_fan_out);
  const auto branch = [&](std::size_t index) {
    return index == widest_fan_out - 1 ? ask_a_worker(caller) : caller.call();
  };
  Checked all{.answered = true, .calls = 0};
  for (const mt::Result<Checked>& one : mt::exec_all_task(std::views::iota(std::size_t{0}, width), branch)) {
    all.answered = all.answered && one && one->answered;
    all.calls += one ? one->calls : 0;
  }
  return make_reply(request, all.answered ? Outcome::answered : Outcome::refused, all.calls);
}

}  // namespace

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  const auto next = app.setting<std::vector<mt::Endpoint>>("next", {}, "The tier behind this one");
  const auto seed = app.setting<std::int64_t>("seed", 1);
  const auto delay = app.setting<mt::Duration>("delay", 0s, "The longest that it sleeps before a reply");

  const auto caller = app.per_worker([=]() -> std::optional<Caller> {
    if (next.get().empty()) return std::nullopt;
    // With the pid, so that a successor does not repeat the nonces of the worker that it follows.
    const auto own = static_cast<std::uint64_t>(seed.get() ^ (std::int64_t{::gettid()} << 32U));
    return std::optional<Caller>(std::in_place, next.get(), own, multiplexed_percent);
  });
  const auto longest_nap = app.per_worker([=] { return delay.get(); });
  app.on_reload([=] { *longest_nap = delay.get(); });

  const auto handle = [=](mt::Request& request) -> mt::Result<mt::Buffer> {
    if (*longest_nap != 0s) {
      const auto share = static_cast<int>(header_of(request.bytes()).nonce % 100);
      if (const auto slept = mt::sleep(*longest_nap * share / 100); !slept) return slept.error();
    }
    return *caller ? fan_out(**caller, request.bytes()) : make_reply(request.bytes(), Outcome::answered, 0);
  };
  app.serve(stream_codec(), handle);
  app.serve(datagram_codec(), handle);
  app.on_message([](std::string_view request) {
    return mt::offload([&] { return make_reply(request, Outcome::answered, 0); });
  });
  return app.run();
}
