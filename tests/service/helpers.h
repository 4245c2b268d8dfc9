#pragma once

#include "support/test.h"

/// A message that is the work to do. Most tests need no other.
using Step = std::function<void(mt::ServiceContext&)>;
using Actor = mt::Service<Step>;

inline mt::Services start_services(std::size_t workers, mt::ServicesOptions options = {}) {
  options.workers.count = workers;
  return mt::Services::start(options).value();
}

inline Actor spawn_actor(const mt::Services& services, const mt::ServiceOptions& options = {}) {
  return services.spawn<Step>([](Step& step, mt::ServiceContext& context) { step(context); }, options)
      .value();
}

template <class F>
void tell(const Actor& actor, F step) {
  if constexpr (std::invocable<F>) {
    actor.send([step](mt::ServiceContext&) { step(); }).value();
  } else {
    actor.send(step).value();
  }
}

/// Has `actor` take `step`, and waits until it has.
template <class F>
void perform(const Actor& actor, F step) {
  mt::Event done;
  tell(actor, step);
  tell(actor, [&] { done.set(); });
  done.wait(60s).value();
}

/// Blocks the thread, as a handler that computes would, until `flag` is set. False after twenty seconds.
inline bool hog_until(const mt::Event& flag) {
  for (const auto end = std::chrono::steady_clock::now() + 20s; !flag.is_set();
       std::this_thread::sleep_for(100us)) {
    if (std::chrono::steady_clock::now() > end) return false;
  }
  return true;
}
