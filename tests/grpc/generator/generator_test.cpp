// Much of this is tested by its compiling. tests/packaging has the errors, and the build's own steps.

#include <awkward.mt.h>
#include <bare.mt.h>
#include <probe.mt.h>
#include <protoc_plugin/comments.h>
#include <units/all-units.v1.mt.h>

#include "simulation/open_loop.h"

namespace {

namespace odd = acme::mt::grpc::google::detail;
using mt::grpc::Code;

static_assert(mt::detail::frame::ConfigurableClient<odd::AwkwardClient>);
static_assert(std::copyable<odd::IdleService> && std::default_initializable<odd::IdleService>);
static_assert(!std::is_convertible_v<mt::grpc::Channel, odd::IdleServiceClient>);

odd::Deadline of_seconds(int seconds) {
  odd::Deadline message;
  message.set_seconds(seconds);
  return message;
}

struct Awkward : odd::AwkwardService {
  using Reply = mt::Result<odd::Deadline>;

  Reply delete__(const odd::Deadline& /*request*/) const override { return of_seconds(1); }
  Reply delete_(const odd::Deadline& /*request*/) const override { return of_seconds(2); }
  Reply Options_(const odd::Deadline& request) const override { return request; }
  mt::Result<acme::units::Money> Quote(const acme::units::Money::Range& range) const override {
    return range.most();
  }
};

Server awkward_server() {
  return Server([](mt::App& app) {
    app.serve_grpc(Awkward());
    app.serve_grpc(odd::IdleService());
    app.serve_grpc(probe::ProbeService());
    app.serve_grpc(BareService());
  });
}

std::vector<std::string> methods_of(const mt::detail::grpc::Service& service) {
  std::vector<std::string> lines;
  for (const auto& [method, run] : definition_of(service).methods) {
    lines.push_back(fmt::format("{}{}{}{}", method.path, method.client_streams ? " in" : "",
                                method.server_streams ? " out" : "", method.is_idempotent ? " safe" : ""));
  }
  return lines;
}

TEST(Generator, DescribesEachMethod) {
  EXPECT_EQ(definition_of(probe::ProbeService()).name, "probe.Probe");
  EXPECT_THAT(methods_of(probe::ProbeService()),
              ElementsAre("/probe.Probe/Unary", "/probe.Probe/Safe safe", "/probe.Probe/Download out",
                          "/probe.Probe/Upload in", "/probe.Probe/Chat in out"));
  EXPECT_THAT(methods_of(BareService()), ElementsAre("/Bare/Ping"));
  EXPECT_THAT(methods_of(odd::IdleService()), ElementsAre());
  EXPECT_EQ(methods_of(Awkward()).front(), "/acme.mt.grpc.google.detail.Awkward/delete");
  EXPECT_EQ(methods_of(Awkward()).back(), "/acme.mt.grpc.google.detail.Awkward/Quote safe");
}

TEST(Generator, KeepsTheDescriptorsOfAFileWithNoMessage) {
  EXPECT_NE(google::protobuf::DescriptorPool::generated_pool()->FindServiceByName("Bare"), nullptr);
}

TEST(Generator, KeepsCommentsComments) {
  using mt::protoc::to_comment;
  EXPECT_EQ(to_comment(" One.\n\n   Two.\n", "  "), "  /// One.\n  ///\n  ///   Two.\n");
  EXPECT_EQ(to_comment(" a\rint b;\\ \n", ""), "/// a int b;\\ .\n");
  EXPECT_EQ(to_comment(" \n", ""), "");
}

VIRTUAL_TEST(Generator, RenamedMethodsReachTheirOwnHandlers) {
  const Server server = awkward_server();
  const odd::AwkwardClient client(server.address().to_string());
  EXPECT_EQ(client.delete__({}).value().seconds(), 1);
  EXPECT_EQ(client.delete_({}).value().seconds(), 2);
  EXPECT_FALSE(client.Options_({}).value().has_seconds());
  EXPECT_TRUE(client.Options_(of_seconds(0)).value().has_seconds());
  EXPECT_EQ(client.stats().calls, 4);
}

VIRTUAL_TEST(Generator, TakesNestedProto2MessagesFromAPublicImport) {
  const Server server = awkward_server();
  acme::units::Money::Range range;
  range.mutable_most()->set_cents(250);
  const acme::units::Money price = odd::AwkwardClient(server.address().to_string()).Quote(range).value();
  EXPECT_EQ(price.cents(), 250);
  EXPECT_EQ(price.currency(), "EUR");
}

VIRTUAL_TEST(Generator, EveryKindOfMethodIsUnimplementedByDefault) {
  const Server server = awkward_server();
  const BareClient bare(server.address().to_string());
  const probe::ProbeClient client(bare);
  EXPECT_EQ(bare.Ping({}).error().peer_message(), "Bare.Ping is not implemented");
  EXPECT_FAILS(client.Unary({}), Code::unimplemented);
  EXPECT_FAILS(client.Download({}).value().read(), Code::unimplemented);
  EXPECT_FAILS(client.Upload().value().finish(), Code::unimplemented);
  EXPECT_FAILS(client.Chat().value().read(), Code::unimplemented);
  EXPECT_EQ(bare.stats().connections_opened, 1);
}

}  // namespace
