#include "stand_ins.h"

#include <sync_frame/sync_frame.h>

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  describe_stand_ins(app);
  return app.run();
}
