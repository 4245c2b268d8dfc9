#include <micro_thread/context/internal/checkers.h>

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define RUNNING_ON_VALGRIND 0
#define VALGRIND_STACK_REGISTER(bottom, top) ((void)(bottom), (void)(top), 0U)
#define VALGRIND_STACK_DEREGISTER(id) ((void)(id))
#endif

namespace mt::detail {

bool under_valgrind() noexcept { return RUNNING_ON_VALGRIND != 0; }

unsigned register_stack_with_valgrind(const char* bottom, const char* top) noexcept {
  return VALGRIND_STACK_REGISTER(bottom, top);
}

void forget_stack_in_valgrind(unsigned id) noexcept { VALGRIND_STACK_DEREGISTER(id); }

}  // namespace mt::detail
