// What our client meets in other people's servers, beyond the interop cases.

#include "messages.h"
#include "routes.h"

namespace servers {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

class OurClient : public WithGrpcio {};

TEST_F(OurClient, NeedsItsCertificateWhereOneIsRequired) {
  mt::run([] {
    const mt::Endpoint address = shared<StockServer>().address("mutual");
    pb::SimpleRequest request;
    request.set_fill_username(true);
    const pb::TestServiceClient known(Target{address, Security::mutual}.options());
    EXPECT_EQ(known.UnaryCall(request).value().username(), "billing");
    const pb::TestServiceClient stranger(Target{address, Security::tls}.options());
    EXPECT_THAT(status_text(stranger.UnaryCall(request)), StartsWith("UNAVAILABLE"));
  });
}

TEST_F(OurClient, PingsLessAfterTooManyPingsAndItsCallsGoOn) {
  mt::run([] {
    mt::grpc::ClientOptions options = Target{shared<StockServer>().address("few-pings")}.options();
    options.keepalive =
        20ms;  // The server allows one in 100 ms, and ends the connection at the third too many.
    const pb::TestServiceClient client(options);
    auto silent = client.FullDuplexCall().value();
    EXPECT_THAT(end_of(silent), AllOf(StartsWith("UNAVAILABLE"), HasSubstr("Too many pings")));

    pb::StreamingOutputCallRequest slow = ask_for({9});
    slow.mutable_response_parameters(0)->set_interval_us(600'000);
    std::string outcome;
    for (int doubled = 1; doubled <= 4 && outcome != zeros(9); ++doubled) {
      EXPECT_EQ(status_text(client.EmptyCall({})), "OK");
      outcome = payload_of(client.StreamingOutputCall(slow, patience).value().read());
    }
    EXPECT_EQ(outcome, zeros(9));
  });
}

struct OurClientAndNginx : testing::Test {
  void SetUp() override { need_program("nginx"); }
};

TEST_F(OurClientAndNginx, ItsOwnErrorPagesGiveTheMappedCode) {
  mt::run([] {
    const pb::ReconnectServiceClient client(shared<GrpcProxy>().target().options());
    EXPECT_THAT(status_text(client.Start({})), AllOf(StartsWith("UNIMPLEMENTED"), HasSubstr("404")));
    EXPECT_THAT(status_text(client.Stop({})), AllOf(StartsWith("UNAVAILABLE"), HasSubstr("502")));
    const pb::TestServiceClient other(static_cast<const mt::grpc::Channel&>(client));
    EXPECT_EQ(status_text(other.EmptyCall({})), "OK");
  });
}

}  // namespace
}  // namespace servers
