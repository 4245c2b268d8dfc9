#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstdint>
#include <memory>
#include <vector>

namespace mt::detail {

/// A micro-thread's locals, by key. Children share their parent's set, so a shared one is never changed.
struct LocalValues : boost::intrusive_ref_counter<LocalValues, boost::thread_unsafe_counter> {
  using Pointer = boost::intrusive_ptr<LocalValues>;

  struct Entry {
    std::uint64_t key;
    std::shared_ptr<void> value;
  };

  std::vector<Entry> entries;
};

}  // namespace mt::detail
