#pragma once

#include "peers.h"

namespace servers {

/// For tests that run in plaintext, with TLS, and through nginx to our server.
class OnEachRoute : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    need_grpcio();
    if (has_proxy()) need_program("nginx");
  }

  [[nodiscard]] static bool has_proxy() { return GetParam() == "nginx"; }
  [[nodiscard]] static Security security() {
    return GetParam() == "tls" ? Security::tls : Security::plaintext;
  }
};

#define RUN_ON_EACH_ROUTE(suite)                                                       \
  INSTANTIATE_TEST_SUITE_P(Route, suite, testing::Values("plaintext", "tls", "nginx"), \
                           [](const auto& route) { return route.param; })

struct WithGrpcio : testing::Test {
  void SetUp() override { need_grpcio(); }
};

}  // namespace servers
