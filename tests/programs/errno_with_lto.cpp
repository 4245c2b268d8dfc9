#include <micro_thread/sched/current.h>
#include <micro_thread/sched/run.h>
#include <micro_thread/sched/task.h>

#include <cerrno>
#include <vector>

int main() {
  return mt::run([] {
    std::vector<mt::Task<bool>> tasks;
    for (int own = 1; own <= 100; ++own) {
      tasks.push_back(mt::spawn([own] {
                        errno = own;
                        mt::yield();
                        return errno == own;
                      }).value());
    }
    int wrong = 0;
    for (auto& task : tasks) wrong += task.join() ? 0 : 1;
    return wrong;
  });
}
