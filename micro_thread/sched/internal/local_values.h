#pragma once

#include <micro_thread/base/detail/block_cache.h>
#include <boost/container/small_vector.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <cstdint>
#include <memory>

namespace mt::detail {

/// A micro-thread's locals, by key. Children share their parent's set, so a shared one is never changed.
struct LocalValues : boost::intrusive_ref_counter<LocalValues, boost::thread_unsafe_counter>, BlockAllocated {
  using Pointer = boost::intrusive_ptr<LocalValues>;

  struct Entry {
    std::uint64_t key;
    std::shared_ptr<void> value;
  };

  boost::container::small_vector<Entry, 2> entries;
};

}  // namespace mt::detail
