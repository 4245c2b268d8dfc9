#include <sync_frame/testing.h>

#include "support/test.h"

MT_TEST(PeriodicJob, ItRunsOnceForTheServerAndKeepsItsRhythmAcrossRestarts, .runs = 2) {
  std::vector<mt::TimePoint> runs;
  mt::test::Server server(
      [&](mt::App& app) {
        app.serve_tcp(mt::framing::line(), [](mt::Request& request) { return request.bytes(); });
        app.periodic_job(10s, [&] {
          runs.push_back(mt::now());
          if (runs.size() == 2) mt::sleep(15s).value();
        });
      },
      {"--workers", "3"});
  while (runs.size() < 3) mt::sleep(1s).value();
  while (runs.size() < 4) {
    mt::sleep(3s).value();
    server.restart();
  }
  EXPECT_THAT(runs, ElementsAre(runs[0], runs[0] + 10s, runs[0] + 30s, runs[0] + 40s));
}
