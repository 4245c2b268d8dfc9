#pragma once

#include <micro_thread/base/internal/per_process.h>

#include <memory>
#include <ranges>
#include <unordered_map>
#include <vector>

namespace mt::detail {

/// The live objects of one type that reports cover. A child has none of its parent's, whose locks may be
/// held.
template <class T>
class Census {
 public:
  static void add(const std::shared_ptr<T>& object) { PerProcess<Census>()->objects_[object.get()] = object; }
  static void remove(const T* object) noexcept { PerProcess<Census>()->objects_.erase(object); }

  [[nodiscard]] static std::vector<std::weak_ptr<const T>> all() {
    const PerProcess<Census> census;
    const auto objects = census->objects_ | std::views::values;
    return {objects.begin(), objects.end()};
  }

  void after_fork() noexcept { objects_.clear(); }

 private:
  std::unordered_map<const T*, std::weak_ptr<const T>> objects_;
};

}  // namespace mt::detail
