// CPU nanoseconds for a one-byte read of /dev/zero, which the hooks pass straight through.

#include <common/measure.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <micro_thread/hook/hook.h>
#include <micro_thread/micro_thread.h>

namespace bench {
namespace {

double reads(const Work& work, decltype(&::read) read) {
  const mt::UniqueFd file(checked(::open("/dev/zero", O_RDONLY | O_CLOEXEC), "open"));
  return measure<Nanoseconds>(cpu_time, work, [&](std::size_t iterations) {
    for (char byte = 0; iterations != 0; --iterations)
      require(read(file.get(), &byte, 1) == 1, "a read failed");
  });
}

double in_scope(const Work& work, bool on) {
  return mt::run([&] {
    const mt::HookScope outer;
    const mt::HookScope inner(on);
    return reads(work, ::read);
  });
}

double from_libc(const Work& work) {
  void* const own = ::dlsym(::dlopen("libc.so.6", RTLD_NOW), "read");
  return reads(work, reinterpret_cast<decltype(&::read)>(own));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv,
                     {{"micro_thread", [](const Work& work) { return in_scope(work, true); }},
                      {"switched_off", [](const Work& work) { return in_scope(work, false); }},
                      {"other_thread", [](const Work& work) { return reads(work, ::read); }},
                      {"libc", from_libc}});
}
