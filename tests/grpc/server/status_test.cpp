// Statuses, metadata and middleware.

#include <micro_thread/grpc/detail/details.h>

#include "grpc/server/probe.h"

namespace {

using mt::HttpRequest;
using mt::HttpResponse;
using testing::StartsWith;

HTTP2_TEST(GrpcStatus, AllFourKindsOfCallWork) {
  const Server server = serve_probe();
  Caller caller(server);
  const std::string two = framed(note("a")) + framed(note("b"));
  for (const auto& [method, sent, expected] :
       std::vector<std::array<std::string, 3>>{{"Unary", framed(note("a")), framed(note("a"))},
                                               {"Unary", h2::framed(""), h2::framed("")},
                                               {"Download", framed(note("a")), framed(note("a"))},
                                               {"Upload", two, framed(note("ab"))},
                                               {"Chat", two, two},
                                               {"Chat", "", ""}}) {
    const h2::Reply& reply = caller.call(method, sent);
    EXPECT_EQ(status_of(reply), "OK") << method;
    EXPECT_EQ(reply.body, expected);
    EXPECT_EQ(reply.heads.front().field("content-type"), "application/grpc");
    EXPECT_TRUE(reply.heads.back().ends_stream());
  }
  EXPECT_EQ(calls_of(server, "Chat", "OK"), 2);
}

HTTP2_TEST(GrpcStatus, AFailureBeforeTheFirstMessageIsOneHeadersFrame) {
  const Server server = serve_probe({.unary = [](const Note& request) {
    return mt::grpc::error(Code::not_found,
                           request.text().empty() ? std::string(1'000'000, '\xe9') : request.text());
  }});
  Caller caller(server);
  const h2::Reply& small = caller.call("Unary", framed(note(" 100%\r\n☺ ")));
  EXPECT_EQ(small.field("grpc-message"), "%20100%25%0D%0A%E2%98%BA%20");
  const h2::Reply& huge = caller.call("Unary", framed(note("")));
  EXPECT_LE(huge.field("grpc-message").size(), 3000U);
  for (const h2::Reply* reply : {&small, &huge}) {
    ASSERT_EQ(reply->heads.size(), 1U);
    EXPECT_TRUE(reply->heads[0].ends_stream());
    EXPECT_EQ(reply->status(), "200");
    EXPECT_EQ(reply->field("grpc-status"), "5");
  }
  EXPECT_EQ(calls_of(server, "Unary", "NOT_FOUND"), 2);
  EXPECT_EQ(server.app().stats().front().failed, 0U);
}

HTTP2_TEST(GrpcStatus, OnlyAStatusTellsTheClientItsCause) {
  const Server server = serve_probe({.unary = [](const Note& request) -> mt::Result<Note> {
    if (request.text() == "throw") throw std::runtime_error("secret");
    if (request.text() == "thrown status") throw mt::BadResult(mt::grpc::error(Code::aborted, "again"));
    if (request.text() == "backend")
      return mt::Error(std::errc::connection_refused, "connect", "secret:5432");
    if (request.text() == "http") return mt::http::error(403, "no");
    return mt::Error(std::errc::no_such_file_or_directory, "open", "/secret");
  }});
  Caller caller(server);
  const auto ask = [&](const char* text) { return status_of(caller.call("Unary", framed(note(text)))); };
  EXPECT_EQ(ask("throw"), "UNKNOWN: the handler failed");
  EXPECT_EQ(ask("file"), "UNKNOWN: the handler failed");
  EXPECT_EQ(ask("backend"), "UNAVAILABLE");
  EXPECT_EQ(ask("thrown status"), "ABORTED: again");
  EXPECT_EQ(ask("http"), "PERMISSION_DENIED: 403 Forbidden: no");
  EXPECT_EQ(server.app().stats().front().failed, 3U);
}

HTTP2_TEST(GrpcStatus, AFailureAfterMessagesFollowsThem) {
  const Server server = serve_probe({.download = [](const Note& request, Out& out) -> mt::Result<void> {
    out.write(request).value();
    throw std::runtime_error("late");
  }});
  Caller caller(server);
  const h2::Reply& reply = caller.call("Download", framed(note("a", 200'000)));
  EXPECT_EQ(reply.body, framed(note("a", 200'000)));
  EXPECT_THAT(status_of(reply), StartsWith("UNKNOWN"));
}

HTTP2_TEST(GrpcStatus, TheTrailersComeBeforeTheResetOfAClientThatStillSends) {
  const Server server = serve_probe({.upload = [](Notes& in) { return in.read(); }});
  Caller caller(server);
  const std::uint32_t id = caller.begin("Upload");
  caller.upload(id, framed(note("first")) + framed(note("second", h2::mib)));
  caller.until([&] { return caller.replies[id].reset.has_value(); });
  EXPECT_TRUE(caller.replies[id].is_whole);
  EXPECT_EQ(status_of(caller.replies[id]), "OK");
  EXPECT_EQ(caller.replies[id].reset, NGHTTP2_NO_ERROR);
}

HTTP2_TEST(GrpcStatus, WhatIsNotServedIsUnimplemented) {
  const Server server = serve_probe();
  Caller caller(server);
  EXPECT_EQ(status_of(caller.call("Missing", "")), "UNIMPLEMENTED: there is no method /probe.Probe/Missing");
  EXPECT_THAT(status_of(caller.call("/other.Service/Unary", "")), StartsWith("UNIMPLEMENTED"));
  EXPECT_THAT(status_of(caller.call("Safe", framed(note("")))), StartsWith("UNIMPLEMENTED"));
  EXPECT_EQ(calls_of(server, "/unknown", "UNIMPLEMENTED"), 2);
}

HTTP2_TEST(GrpcMetadata, GoesBothWaysAndReachesChildren) {
  const Server server = serve_probe({.unary = [](const Note&) {
    mt::grpc::ServerCall& call = mt::grpc::this_call();
    const auto [in_child] = mt::exec_all_task([] { return std::string(mt::grpc::this_call().method()); });
    std::string seen = *in_child;
    for (const auto& [name, value] : call.metadata()) seen += fmt::format(" {}={}", name, value);
    call.add_header("Head", "1");
    call.add_trailer("tail-bin", std::string("\0\xff", 2));
    for (const char* bad : {"grpc-status", "a b", "content-type", ""})
      EXPECT_THROW(call.add_trailer(bad, "0"), mt::BadResult);
    EXPECT_THROW(call.add_header("text", "a\r\nb"), mt::BadResult);
    return note(seen);
  }});
  Caller caller(server);
  const h2::Reply& reply =
      caller.call("Unary", framed(note("")), {{"a", "1"}, {"b-bin", "YQ==, Ymk"}, {"a", " 2 "}});
  EXPECT_EQ(reply.body, framed(note("/probe.Probe/Unary a=1 b-bin=a b-bin=bi a=2")));
  EXPECT_EQ(reply.heads.at(0).field("head"), "1");
  EXPECT_EQ(reply.heads.at(1).field("tail-bin"), "AP8");
  EXPECT_THAT(status_of(caller.call("Unary", framed(note("")), {{"b-bin", "!"}})), HasSubstr("not base64"));
  EXPECT_THROW((void)mt::grpc::this_call(), mt::BadResult);
}

HTTP2_TEST(GrpcMetadata, DetailsAreSentUnlessTheyWouldCostTheClientItsCode) {
  const Server server = serve_probe({.unary = [](const Note& request) {
    mt::grpc::this_call().add_detail(request);
    return mt::grpc::error(Code::invalid_argument, "see the details");
  }});
  Caller caller(server.address(), {{NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, 8192}});
  const std::string details = caller.call("Unary", framed(note("why"))).field("grpc-status-details-bin");
  Note found;
  EXPECT_TRUE(mt::detail::grpc::find_detail(mt::detail::grpc::from_base64(details).value(), found));
  EXPECT_EQ(found.text(), "why");
  const h2::Reply& large = caller.call("Unary", framed(note("why", 8000)));
  EXPECT_EQ(status_of(large), "INVALID_ARGUMENT: see the details");
  EXPECT_EQ(large.field("grpc-status-details-bin"), "none");
}

HTTP2_TEST(GrpcMiddleware, GuardsEveryCallBeforeItsMessagesAreRead) {
  std::vector<std::string> seen;
  const Server server = h2::serve([&seen](mt::App& app) {
    app.serve_http({{"GET", "/{any...}", [](const HttpRequest&) { return HttpResponse{.body = "page"}; }}});
    app.serve_grpc(Probe());
    app.use(mt::http::observe([&seen](const HttpRequest& request, const mt::http::Outcome& outcome) {
      seen.push_back(fmt::format("{} {} {}", request.route, outcome.status, outcome.grpc_code.value_or(-1)));
    }));
    app.use(mt::http::request_id());
    app.use([](HttpRequest& request, mt::http::Next next) -> mt::Result<HttpResponse> {
      return request.header("token") ? next() : mt::http::error(401, "no token");
    });
  });
  Caller caller(server);
  for (const char* method : {"Unary", "Chat", "Missing", "/grpc.health.v1.Health/Check",
                             "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"}) {
    const std::uint32_t id = caller.begin(method);
    EXPECT_LE(caller.upload(id, framed(note("", h2::mib))), 64 * h2::kib);
    EXPECT_EQ(status_of(caller.await(id)), "UNAUTHENTICATED: 401 Unauthorized: no token") << method;
    EXPECT_NE(caller.await(id).field("x-request-id"), "none");
  }
  EXPECT_EQ(caller.post("/probe.Probe/Unary", "{}").status(), "401");
  EXPECT_EQ(seen.front(), "/probe.Probe/Unary 401 16");
  EXPECT_EQ(caller.call("Unary", framed(note("a", h2::mib)), {{"token", "1"}}).body,
            framed(note("a", h2::mib)));
  EXPECT_EQ(seen.back(), "/probe.Probe/Unary 200 0");
  EXPECT_EQ(caller.get("/probe.Probe/x", {{"token", "1"}}).body, "page");
}

HTTP2_TEST(GrpcMiddleware, CanReadTheMessageAddHeadersAndOverruleTheReply) {
  const mt::http::Middleware check = [](HttpRequest& request,
                                        mt::http::Next next) -> mt::Result<HttpResponse> {
    if (request.route.ends_with("Unary")) next.read_body().value();
    mt::Result<HttpResponse> response = next();
    if (request.body == note("overrule").SerializeAsString()) return mt::grpc::error(Code::data_loss);
    if (response) response->headers.emplace_back("Checked", "yes");
    return response;
  };
  const Server server = serve_probe(
      {}, {}, {.methods = {{"Unary", {.middleware = {check}}}, {"Chat", {.middleware = {check}}}}});
  Caller caller(server);
  EXPECT_EQ(caller.call("Unary", framed(note("a"))).heads.at(0).field("checked"), "yes");
  EXPECT_EQ(caller.call("Chat", framed(note("a"))).heads.at(1).field("checked"), "yes");
  EXPECT_EQ(caller.call("Download", framed(note("a"))).field("checked"), "none");
  const h2::Reply& overruled = caller.call("Unary", framed(note("overrule")));
  EXPECT_EQ(status_of(overruled), "DATA_LOSS");
  EXPECT_EQ(overruled.body, "");
}

TEST(GrpcSetup, MistakesThrow) {
  mt::App app;
  EXPECT_THROW(app.serve_grpc(Probe(), {.methods = {{"Unery", {}}}}), std::invalid_argument);
  EXPECT_THROW(app.serve_grpc(Probe(), {.methods = {{"Unary", {.max_in_flight = 0}}}}),
               std::invalid_argument);
  app.serve_grpc(Probe());
  EXPECT_THROW(app.serve_grpc(Probe()), std::invalid_argument);
  EXPECT_THROW(app.serve_connections([](mt::Stream&) {}), std::invalid_argument);
  app.serve_http({});
  EXPECT_THROW(app.serve_http({}), std::invalid_argument);
  app.set_default("http2.enabled", "false");
  EXPECT_THAT([&] { app.start(); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr("serves gRPC")));
}

}  // namespace
