#pragma once

#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/pooled_fixedsize_stack.hpp>
#include <vector>

namespace bench {

/// Boost.Fiber with pooled stacks, in the shape that runtimes.h describes.
class BoostFiber {
 public:
  static auto host(auto body) { return body(); }
  static void yield() { boost::this_fiber::yield(); }

  explicit BoostFiber(std::size_t count) : stacks_(stack_size), fibers_(count) {}

  void run_all(auto task) {
    for (std::size_t index = 0; index < fibers_.size(); ++index) {
      fibers_[index] = boost::fibers::fiber(std::allocator_arg, stacks_, [&task, index] { task(index); });
    }
    for (boost::fibers::fiber& fiber : fibers_) fiber.join();
  }

 private:
  // Boost's pool packs stacks back to back, so without the extra all their tops share a few cache sets.
  static constexpr std::size_t stack_size = (std::size_t{128} * 1024) + 256;

  boost::fibers::pooled_fixedsize_stack stacks_;
  std::vector<boost::fibers::fiber> fibers_;
};

}  // namespace bench
