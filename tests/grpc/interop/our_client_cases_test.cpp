// The cases of gRPC's doc/interop-test-descriptions.md, by their names there: our client calls grpcio's
// server, or ours through nginx.

#include "messages.h"
#include "routes.h"

namespace servers {
namespace {

using testing::StartsWith;

class OurClientCase : public OnEachRoute {
 public:
  /// The stock server decompresses as usual, or else checks `expect_compressed`: it cannot do both.
  [[nodiscard]] static mt::grpc::ClientOptions options(bool checks_flags = false) {
    if (has_proxy()) return shared<GrpcProxy>().target().options();
    return Target{shared<StockServer>().address(GetParam() + (checks_flags ? "-flags" : "")), security()}
        .options();
  }
};
RUN_ON_EACH_ROUTE(OurClientCase);

#define CLIENT_CASE(name)                            \
  void name(const pb::TestServiceClient& client);    \
  TEST_P(OurClientCase, name) {                      \
    mt::run([] {                                     \
      const pb::TestServiceClient client(options()); \
      const mt::DeadlineScope limit(patience);       \
      name(client);                                  \
    });                                              \
  }                                                  \
  void name(const pb::TestServiceClient& client)

CLIENT_CASE(empty_unary) { EXPECT_EQ(status_text(client.EmptyCall({})), "OK"); }

CLIENT_CASE(large_unary) { EXPECT_EQ(payload_of(client.UnaryCall(simple_request())), zeros(314159)); }

CLIENT_CASE(client_compressed_unary) {
  const pb::TestServiceClient checked(OurClientCase::options(true));
  pb::SimpleRequest request = simple_request();
  request.mutable_expect_compressed()->set_value(true);
  EXPECT_THAT(status_text(checked.UnaryCall(request)), StartsWith("INVALID_ARGUMENT"));
  for (const bool gzip : {true, false}) {
    request.mutable_expect_compressed()->set_value(gzip);
    EXPECT_EQ(payload_of(checked.UnaryCall(request, {}, {.gzip = gzip})), zeros(314159));
    EXPECT_EQ(payload_of(client.UnaryCall(request, {}, {.gzip = gzip})), zeros(314159));
  }
}

CLIENT_CASE(server_compressed_unary) {
  for (const bool is_compressed : {true, false}) {
    pb::SimpleRequest request = simple_request();
    request.mutable_response_compressed()->set_value(is_compressed);
    mt::grpc::ReplyInfo info;
    EXPECT_EQ(payload_of(client.UnaryCall(request, {}, {.info = &info})), zeros(314159));
    EXPECT_EQ(info.was_compressed, is_compressed);
  }
}

CLIENT_CASE(client_streaming) {
  auto call = client.StreamingInputCall().value();
  for (const int size : {27182, 8, 1828, 45904})
    call.write(with_zeros<pb::StreamingInputCallRequest>(size)).value();
  EXPECT_EQ(call.finish().value().aggregated_payload_size(), 74922);
}

CLIENT_CASE(client_compressed_streaming) {
  const pb::TestServiceClient checked(OurClientCase::options(true));
  auto first = with_zeros<pb::StreamingInputCallRequest>(27182);
  first.mutable_expect_compressed()->set_value(true);
  auto second = with_zeros<pb::StreamingInputCallRequest>(45904);
  second.mutable_expect_compressed()->set_value(false);

  auto probe = checked.StreamingInputCall().value();
  probe.write(first).value();
  EXPECT_THAT(status_text(probe.finish()), StartsWith("INVALID_ARGUMENT"));
  for (const pb::TestServiceClient* each : {&checked, &client}) {
    auto call = each->StreamingInputCall({}, {.gzip = true}).value();
    call.write(first).value();
    call.set_compression(false);
    call.write(second).value();
    EXPECT_EQ(call.finish().value().aggregated_payload_size(), 73086);
  }
}

CLIENT_CASE(server_streaming) {
  const std::vector sizes{31415, 9, 2653, 58979};
  auto call = client.StreamingOutputCall(ask_for(sizes)).value();
  for (const int size : sizes) EXPECT_EQ(payload_of(call.read()), zeros(size));
  EXPECT_EQ(end_of(call), "OK");
}

CLIENT_CASE(server_compressed_streaming) {
  pb::StreamingOutputCallRequest request = ask_for({31415, 92653});
  request.mutable_response_parameters(0)->mutable_compressed()->set_value(true);
  request.mutable_response_parameters(1)->mutable_compressed()->set_value(false);
  auto call = client.StreamingOutputCall(request).value();
  EXPECT_EQ(payload_of(call.read()), zeros(31415));
  EXPECT_TRUE(call.info().was_compressed);
  EXPECT_EQ(payload_of(call.read()), zeros(92653));
  EXPECT_FALSE(call.info().was_compressed);
  EXPECT_EQ(end_of(call), "OK");
}

CLIENT_CASE(ping_pong) {
  auto call = client.FullDuplexCall().value();
  for (const auto& [sent, wanted] : {std::pair{27182, 31415}, {8, 9}, {1828, 2653}, {45904, 58979}}) {
    call.write(ask_for({wanted}, sent)).value();
    EXPECT_EQ(payload_of(call.read()), zeros(wanted));
  }
  call.close_write();
  EXPECT_EQ(end_of(call), "OK");
}

CLIENT_CASE(empty_stream) {
  auto call = client.FullDuplexCall().value();
  call.close_write();
  EXPECT_EQ(end_of(call), "OK");
}

CLIENT_CASE(custom_metadata) {
  const mt::grpc::Metadata metadata{{echo_initial, "test_initial_metadata_value"},
                                    {echo_trailing, "\xab\xab\xab"}};
  mt::grpc::ReplyInfo unary;
  EXPECT_EQ(payload_of(client.UnaryCall(simple_request(), {}, {.metadata = metadata, .info = &unary})),
            zeros(314159));
  auto call = client.FullDuplexCall({}, {.metadata = metadata}).value();
  call.write(ask_for({314159}, 271828)).value();
  call.close_write();
  EXPECT_EQ(payload_of(call.read()), zeros(314159));
  EXPECT_EQ(end_of(call), "OK");
  for (const mt::grpc::ReplyInfo& info : {unary, call.info()}) {
    EXPECT_EQ(info.headers.get(echo_initial), "test_initial_metadata_value");
    EXPECT_EQ(info.trailers.get(echo_trailing), "\xab\xab\xab");
  }
}

CLIENT_CASE(status_code_and_message) {
  const std::string text = "test status message";
  EXPECT_EQ(status_text(client.UnaryCall(ask_to_fail<pb::SimpleRequest>(Code::unknown, text))),
            "UNKNOWN: " + text);
  auto call = client.FullDuplexCall().value();
  call.write(ask_to_fail<pb::StreamingOutputCallRequest>(Code::unknown, text)).value();
  call.close_write();
  EXPECT_EQ(end_of(call), "UNKNOWN: " + text);
}

CLIENT_CASE(special_status_message) {
  const std::string text = "\t\ntest with whitespace\r\nand Unicode BMP \u263a and non-BMP \U0001f608\t\n";
  EXPECT_EQ(status_text(client.UnaryCall(ask_to_fail<pb::SimpleRequest>(Code::unknown, text))),
            "UNKNOWN: " + text);
}

CLIENT_CASE(unimplemented_method) {
  EXPECT_THAT(status_text(client.UnimplementedCall({})), StartsWith("UNIMPLEMENTED"));
}

CLIENT_CASE(unimplemented_service) {
  const pb::UnimplementedServiceClient other(static_cast<const mt::grpc::Channel&>(client));
  EXPECT_THAT(status_text(other.UnimplementedCall({})), StartsWith("UNIMPLEMENTED"));
}

CLIENT_CASE(cancel_after_begin) {
  auto call = client.StreamingInputCall().value();
  call.cancel();
  EXPECT_THAT(status_text(call.finish()), StartsWith("CANCELLED"));
  EXPECT_EQ(status_text(client.EmptyCall({})), "OK");
}

CLIENT_CASE(cancel_after_first_response) {
  auto call = client.FullDuplexCall().value();
  call.write(ask_for({31415}, 27182)).value();
  EXPECT_EQ(payload_of(call.read()), zeros(31415));
  call.cancel();
  EXPECT_THAT(end_of(call), StartsWith("CANCELLED"));
  EXPECT_EQ(status_text(client.EmptyCall({})), "OK");
}

CLIENT_CASE(timeout_on_sleeping_server) {
  client.EmptyCall({}).value();  // Or the time would go on connecting.
  const auto call_and_wait = [&]() -> mt::Result<void> {
    auto call = client.FullDuplexCall(1ms);
    if (!call) return call.error();
    if (auto written = call->write(ask_for({}, 27182)); !written) return written;
    EXPECT_FALSE(call->read());
    return call->status();
  };
  EXPECT_THAT(status_text(call_and_wait()), StartsWith("DEADLINE_EXCEEDED"));
  EXPECT_EQ(status_text(client.EmptyCall({})), "OK");  // So it was not the test's deadline that passed.
}

// Not among gRPC's cases.
CLIENT_CASE(status_details_and_trailers) {
  mt::grpc::ReplyInfo info;
  const mt::grpc::Metadata metadata{{"x-want-details", "yes"}, {echo_trailing, std::string("\0\xff", 2)}};
  EXPECT_EQ(status_text(client.UnaryCall(ask_to_fail<pb::SimpleRequest>(Code::not_found, "no such item"), {},
                                         {.metadata = metadata, .info = &info})),
            "NOT_FOUND: no such item");
  EXPECT_EQ(info.trailers.get(echo_trailing), std::string_view("\0\xff", 2));
  EXPECT_EQ(info.detail<pb::EchoStatus>().value().message(), "no such item");
  EXPECT_FALSE(info.detail<pb::Payload>());
}

}  // namespace
}  // namespace servers
