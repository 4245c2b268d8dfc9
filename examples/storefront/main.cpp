#include <sync_frame/sync_frame.h>

#include "storefront.h"

int main(int argc, char** argv) {
  mt::App app(argc, argv);
  describe_storefront(app);
  return app.run();
}
