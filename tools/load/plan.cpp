#include <load/plan.h>

namespace load {

Plan Plan::share(std::size_t thread) const {
  const std::size_t first = connections * thread / threads;
  const std::size_t last = connections * (thread + 1) / threads;
  Plan part = *this;
  part.connections = last - first;
  if (rate) part.rate = *rate * static_cast<double>(part.connections) / static_cast<double>(connections);
  if (requests) {
    const auto before = [&](std::size_t connection) {
      return (*requests / connections * connection) + (*requests % connections * connection / connections);
    };
    part.requests = before(last) - before(first);
  }
  return part;
}

}  // namespace load
