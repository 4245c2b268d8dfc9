// CPU nanoseconds to lock and unlock a mutex that nobody else wants, in a process that has several threads.

#include <common/measure.h>
#include <dlfcn.h>
#include <micro_thread/hook/hook.h>
#include <micro_thread/micro_thread.h>

#include <thread>

namespace bench {
namespace {

using MutexCall = int (*)(pthread_mutex_t*);

double locks(const Work& work, MutexCall lock = ::pthread_mutex_lock,
             MutexCall unlock = ::pthread_mutex_unlock) {
  std::thread([] {
  }).join();  // Until there has been a second thread, libc leaves out the atomic instructions.
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  return measure<Nanoseconds>(cpu_time, work, [&](std::size_t iterations) {
    for (; iterations != 0; --iterations) require(lock(&mutex) == 0 && unlock(&mutex) == 0, "a call failed");
  });
}

double locks_in_scope(const Work& work, bool on) {
  return mt::run([&] {
    const mt::HookScope outer;
    const mt::HookScope inner(on);
    return locks(work);
  });
}

double locks_of_libc(const Work& work) {
  void* const libc = ::dlopen("libc.so.6", RTLD_NOW);
  return locks(work, reinterpret_cast<MutexCall>(::dlsym(libc, "pthread_mutex_lock")),
               reinterpret_cast<MutexCall>(::dlsym(libc, "pthread_mutex_unlock")));
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  using namespace bench;
  return run_program(argc, argv,
                     {{"micro_thread", [](const Work& work) { return locks_in_scope(work, true); }},
                      {"switched_off", [](const Work& work) { return locks_in_scope(work, false); }},
                      {"other_thread", [](const Work& work) { return locks(work); }},
                      {"libc", locks_of_libc}});
}
