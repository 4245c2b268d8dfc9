#include <sync_frame/internal/config/memory_limit.h>

#include <micro_thread/base/detail/cgroup.h>

namespace mt::detail::frame {

std::size_t default_memory_limit(std::size_t ram, const std::filesystem::path& root) {
  const std::size_t lowest = cgroup_memory_limit(root);
  return lowest <= ram ? lowest / 2 : ram / 4;
}

}  // namespace mt::detail::frame
