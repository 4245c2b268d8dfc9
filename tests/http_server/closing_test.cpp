// Requests that say `Connection: close`.

#include "wire.h"

namespace {

constexpr const char* closing = "Connection: close\r\n";

Server site_of_sizes() {
  return site_with({{"GET", "/{size}", [](const HttpRequest& request) {
                       mt::sleep(1s).value();
                       return HttpResponse{.body = std::string(std::stoul(request.param("size")), 'x')};
                     }}});
}

HTTP_TEST(Closing, TheServerLetsGoWithoutWaitingForTheClient) {
  const Server server = site_of_sizes();
  Wire wire(server);
  EXPECT_EQ(wire.ask("GET /3", closing).body, "xxx");
  EXPECT_TRUE(wire.has_ended());
  EXPECT_EQ(server.app().stats().at(0).connections, 0);
}

HTTP_TEST(Closing, BytesThatFollowTheLastRequestCostNoneOfItsReply) {
  const Server server = site_of_sizes();
  for (const std::size_t size : {std::size_t{3}, 4000 * kib}) {
    for (const mt::Duration gap : {0ms, 500ms, 1500ms}) {
      Wire wire(server);
      wire.send(head_of(fmt::format("GET /{}", size), closing));
      mt::sleep(gap).value();
      std::ignore = wire.stream.write_all("\r\nmore");
      mt::sleep(2s).value();
      EXPECT_EQ(wire.reply().body.size(), size);
    }
  }
}

}  // namespace
