#include "support/test.h"

REAL_TEST(Local, EachMicroThreadHasItsOwn) {
  const mt::Local<int> local;
  local.set(-1);
  mt::exec_all_task(upto(3), [&](int own) {
    EXPECT_EQ(local.get(), nullptr);
    local.set(own);
    mt::yield();
    EXPECT_EQ(*local.get(), own);
  });
  EXPECT_EQ(*local.get(), -1);
  local.reset();
  EXPECT_EQ(local.get(), nullptr);
}

REAL_TEST(Local, JoinedChildrenInheritTheValueAtTheirSpawn) {
  const mt::Local<std::string> trace(mt::Inherit::yes);
  trace.set("first");
  auto child = start([&] {
    EXPECT_EQ(start([&] { return *trace.get(); }).join(), "first");
    trace.set("child's");
  });
  trace.set("second");
  mt::spawn_detached([&] { EXPECT_EQ(trace.get(), nullptr); }).value();
  child.join();
  EXPECT_EQ(*trace.get(), "second");
}

VIRTUAL_TEST(Local, IsDestroyedBeforeTheJoinAndMayBlock) {
  const mt::Local<std::shared_ptr<void>> local;
  bool destroyed = false;
  start([&] { local.set(nullptr, [&](void*) { destroyed = mt::sleep(1s).has_value(); }); }).join();
  EXPECT_TRUE(destroyed);
}

REAL_TEST(Local, ANewKeyAtAnOldAddressStartsEmpty) {
  std::optional<mt::Local<int>> local;
  local.emplace().set(1);
  EXPECT_EQ(local.emplace().get(), nullptr);
}
