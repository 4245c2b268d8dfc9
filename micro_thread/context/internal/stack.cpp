#include <micro_thread/context/internal/stack.h>

#include <micro_thread/context/internal/checkers.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fcntl.h>
#include <algorithm>
#include <cerrno>
#include <cstdint>

namespace mt::detail {
namespace {

constexpr int madv_guard_install = 102;  // Linux 6.13: a guard that does not split the mapping.
constexpr std::size_t largest_mapping = std::size_t{256} << 20U;

char* map(std::size_t size) noexcept {
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  return start == MAP_FAILED ? nullptr : static_cast<char*>(start);
}

/// qemu-user accepts the advice and does nothing, so have the kernel read a guarded byte, as a path.
bool guard_advice_works(char* guarded) noexcept {
  return ::syscall(SYS_faccessat, AT_FDCWD, guarded, F_OK) != 0 && errno == EFAULT;
}

bool install_guard(char* start) noexcept {
  // valgrind does not know the advice, and would fault when it scans the guard itself.
  if (!under_valgrind() && ::madvise(start, stack_guard_size, madv_guard_install) == 0) {
    static const bool works = guard_advice_works(start);
    if (works) return true;
  }
  return ::mprotect(start, stack_guard_size, PROT_NONE) == 0;
}

}  // namespace

Stack Stack::of_this_thread() noexcept {
  pthread_attr_t attributes;
  if (::pthread_getattr_np(::pthread_self(), &attributes) != 0) return {};
  void* bottom = nullptr;
  std::size_t size = 0;
  ::pthread_attr_getstack(&attributes, &bottom, &size);
  ::pthread_attr_destroy(&attributes);
  return {static_cast<char*>(bottom), size};
}

bool Stack::guards(const void* address) const noexcept {
  const auto fault = reinterpret_cast<std::uintptr_t>(address);
  const auto limit = reinterpret_cast<std::uintptr_t>(bottom);
  return fault < limit && limit - fault <= stack_guard_size;
}

std::size_t Stack::high_water() const {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> pages(size / page);
  if (::mincore(bottom, size, pages.data()) != 0) return 0;
  const auto lowest = std::ranges::find_if(pages, [](unsigned char state) { return (state & 1U) != 0; });
  return static_cast<std::size_t>(pages.end() - lowest) * page;
}

void Stack::release_pages() const noexcept { ::madvise(bottom, size, MADV_DONTNEED); }

StackArena::StackArena(std::size_t stack_size) noexcept {
  const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  stack_size_ = (stack_size + page - 1) / page * page;
}

StackArena::~StackArena() {
  for (const unsigned id : valgrind_ids_) forget_stack_in_valgrind(id);
  for (const Mapping& mapping : mappings_) {
    // The last frames of a micro-thread never return, so their red zones would outlive the mapping.
    if (under_asan()) __asan_unpoison_memory_region(mapping.start, mapping.size);
    ::munmap(mapping.start, mapping.size);
  }
}

Result<void> StackArena::map_more() {
  if (mappings_.size() == mappings_.capacity()) mappings_.reserve(2 * mappings_.size() + 1);
  const std::size_t most = std::max<std::size_t>(largest_mapping / stride(), 1);
  for (std::size_t count = std::min(std::max<std::size_t>(stacks_, 8), most); count > 0; count /= 2) {
    const std::size_t size = count * stride();
    if (char* start = map(size)) {
      ::madvise(start, size, MADV_NOHUGEPAGE);  // One touched byte must cost one page, not 2 MiB.
      mappings_.push_back({start, size});
      next_ = start;
      end_ = start + size;
      return {};
    }
  }
  return Error::from_errno(errno, "map a stack")
      .with_reason("check ulimit -v, vm.overcommit_memory and vm.max_map_count");
}

Result<Stack> StackArena::allocate() {
  if (next_ == end_) {
    if (auto mapped = map_more(); !mapped) return mapped.error();
  }
  if (!install_guard(next_)) {
    return Error::from_errno(errno, "guard a stack")
        .with_reason("before Linux 6.13 each stack takes two of vm.max_map_count");
  }
  const Stack stack{next_ + stack_guard_size, stack_size_};
  if (under_valgrind()) valgrind_ids_.push_back(register_stack_with_valgrind(stack.bottom, stack.top()));
  next_ += stride();
  ++stacks_;
  return stack;
}

}  // namespace mt::detail
