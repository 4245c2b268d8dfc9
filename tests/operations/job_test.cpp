#include "deployment.h"

#include <micro_thread/sched/task.h>

namespace servers {
namespace {

class PeriodicJob : public InBothModes {};
RUN_IN_BOTH_MODES(PeriodicJob);

TEST_P(PeriodicJob, ARunFinishesInAnUpgradeAndTheNewBinaryWaitsForIt) {
  mt::run([] {
    Deployment server;
    for (const char* file : {"run-a-job", "hold-the-job"}) server.folder.write(file);
    server.start(PROBE_SERVER, flags());
    server.await_log("the job begins");
    const auto release = mt::spawn([&] {
      server.await_log("serving with", 2);
      mt::sleep(std::chrono::milliseconds(300)).value();
      EXPECT_EQ(server.times_logged("the job begins"), 1);
      server.folder.remove("hold-the-job");
    });
    server.upgrade();
    server.await_log("the job ends", 3);
    EXPECT_EQ(server.times_logged("a periodic job failed"), 0);
  });
}

}  // namespace
}  // namespace servers
