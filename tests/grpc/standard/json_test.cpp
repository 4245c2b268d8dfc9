#include "shop.h"

namespace {

constexpr const char* json_type = "Content-Type: application/json\r\n";

Reply post(const Server& server, std::string_view body, std::string_view headers = json_type,
           std::string_view path = "/probe.Probe/Unary") {
  return Wire(server).ask(fmt::format("POST {}", path), headers, body);
}

/// The status and the body, on one line.
std::string told(const Reply& reply) {
  return fmt::format("{} {}", reply.status, reply.body.substr(0, reply.body.find('\n')));
}

std::string put(const Server& server, std::string_view body) {
  return told(post(server, body, json_type, "/store.Store/Put"));
}

std::string nested(int depth, std::string_view before, std::string_view core, std::string_view after) {
  std::string text;
  for (int level = 0; level < depth; ++level) text += before;
  text += core;
  for (int level = 0; level < depth; ++level) text += after;
  return text;
}

HTTP_TEST(Json, RunsTheHandlerThroughProtobufsMapping) {
  const Server server = shop();
  const Reply reply = post(server, R"({"text": "it's é", "data": "AP8=", "number": 7})");
  EXPECT_EQ(told(reply), R"(200 {"text":"it's é","data":"AP8=","number":"7"})");
  EXPECT_EQ(reply.header("Content-Type"), "application/json");
  EXPECT_EQ(put(server, R"({"item_name": "a"})"), R"(200 {"itemName":"a"})");
  EXPECT_EQ(told(post(server, "")), "200 {}");
  EXPECT_EQ(told(post(server, "\xEF\xBB\xBF{\"number\": 1}\r\n")), R"(200 {"number":"1"})");
}

HTTP_TEST(Json, BadInputIsA400ThatNamesTheCause) {
  const Server server = shop({}, [](const Note& note) {
    ADD_FAILURE() << "the handler ran";
    return note;
  });
  for (const char* body : {"{", "[]", "7", "{} {}", "text=a", "{'text': 'a'}", "{\"text\": \"\xFF\"}"})
    EXPECT_THAT(told(post(server, body)), testing::StartsWith(R"(400 {"code":3,"message":"the JSON)"))
        << body;
  EXPECT_THAT(told(post(server, R"({"txet": "a"})")), HasSubstr("txet"));
  EXPECT_THAT(told(post(server, R"({"number": "many"})")), HasSubstr("many"));
  EXPECT_THAT(put(server, "{}"), testing::AllOf(testing::StartsWith("400"), HasSubstr("item_name")));
}

HTTP_TEST(Json, DeepNestingFitsTheStackOrIsRefused) {
  const Server server = shop();
  const auto items = [](int depth) {
    return nested(depth, R"({"itemName":"a","inner":)", R"({"itemName":"b"})", "}");
  };
  const auto holding = [](const std::string& value) {
    return R"({"itemName":"a","anything":)" + value + "}";
  };
  for (const std::string& deepest :
       {items(31), holding(nested(31, "[", "1", "]")), holding(nested(31, R"({"a":)", "1", "}"))})
    EXPECT_EQ(put(server, deepest), "200 " + deepest);
  EXPECT_THAT(put(server, items(32)), HasSubstr("nested too deeply"));
  EXPECT_THAT(put(server, holding(nested(50'000, "[", "1", "]"))), HasSubstr("nested too deeply"));
  EXPECT_THAT(put(server, holding("['\"'," + nested(50'000, "[", "1", "]") + "]")),
              HasSubstr("double quotes"));
}

HTTP_TEST(Json, WhatNestedAnysWouldCopyIsBounded) {
  const Server server = shop();
  const auto packed = [](const std::string& value) {
    const std::string core =
        R"({"value":)" + value + R"(,"@type":"type.googleapis.com/google.protobuf.Value"})";
    return R"({"itemName":"a","packed":)" +
           nested(27, R"({"value":)", core, R"(,"\u0040type":"type.googleapis.com/google.protobuf.Any"})") +
           "}";
  };
  const std::string zeros = "[" + nested(40'000, "0,", "0", "") + "]";
  EXPECT_THAT(put(server, packed("[0,0]")), testing::StartsWith("200"));
  for (const std::string& value : {zeros, '"' + std::string(3'000'000, 'x') + '"'})
    EXPECT_THAT(put(server, packed(value)).substr(0, 200), HasSubstr("too much deeply nested data"));
  EXPECT_THAT(told(post(server, packed(zeros))), HasSubstr("Cannot find"));  // A Note cannot hold an Any.
}

HTTP_TEST(Json, TakesCurlsTypesButNotFromAnotherSite) {
  const Server server = shop();
  const auto status = [&](const std::string& type, const std::string& more) {
    return post(server, "{}", (type.empty() ? "" : "Content-Type: " + type + "\r\n") + more).status;
  };
  for (const char* type : {"", "application/x-www-form-urlencoded", "text/plain; a=application/json"}) {
    for (const char* own :
         {"", "Origin: http://test\r\n", "Origin: https://front\r\nSec-Fetch-Site: same-origin\r\n"})
      EXPECT_EQ(status(type, own), 200) << type << own;
    for (const char* other : {"Origin: http://test.example\r\n", "Origin: null\r\n",
                              "Sec-Fetch-Site: cross-site\r\n", "Sec-Fetch-Site: same-site\r\n"}) {
      EXPECT_EQ(status(type, other), 403) << type << other;
    }
  }
  EXPECT_EQ(status("Application/JSON; charset=utf-8", "Origin: http://other\r\n"), 200);
  EXPECT_EQ(status("multipart/form-data", ""), 415);
  EXPECT_EQ(status("application/json", "Content-Encoding: gzip\r\n"), 415);
}

HTTP_TEST(Json, KeepsToTheLimitsOnMessages) {
  const Server server = shop({"--grpc.max-receive", "2KiB", "--grpc.max-send", "1KiB"});
  const auto of_size = [&](std::size_t size) {
    return post(server, R"({"text":")" + std::string(size, 'a') + "\"}");
  };
  EXPECT_EQ(of_size(1000).status, 200);
  EXPECT_THAT(told(of_size(1500)), testing::AllOf(HasSubstr(R"(429 {"code":8)"), HasSubstr("1024")));
  EXPECT_THAT(told(of_size(2048)), testing::AllOf(HasSubstr(R"(413 {"code":8)"), HasSubstr("2048")));
}

HTTP_TEST(Json, HonoursGrpcTimeout) {
  const Server server = shop({}, [](const Note& /*note*/) { return hang().error(); });
  const Stopwatch stopwatch;
  EXPECT_THAT(told(post(server, "{}", "grpc-timeout: 50m\r\n")), HasSubstr(R"(504 {"code":4)"));
  EXPECT_THAT(stopwatch.elapsed(), testing::AllOf(testing::Ge(50ms), testing::Lt(100ms)));
  EXPECT_EQ(post(server, "{}", "grpc-timeout: 0n\r\n").status, 504);
  EXPECT_EQ(post(server, "{}", "grpc-timeout: soon\r\n").status, 400);
}

HTTP_TEST(Json, CarriesMetadataAndTheStatus) {
  const Server server = shop({}, [](const Note& note) -> mt::Result<Note> {
    mt::grpc::ServerCall& call = mt::grpc::this_call();
    call.add_header("seen", call.metadata().get("x-user").value_or("nobody"));
    call.add_trailer("cost-bin", "\x01");
    call.add_detail(note);
    if (note.number() == 0) return note;
    return mt::grpc::error(Code::not_found, "no \"7\"\n\xFF");
  });
  for (const char* body : {"{}", R"({"number":1})"}) {
    const Reply reply = post(server, body, "X-User: ada\r\n");
    EXPECT_EQ(reply.header("seen") + reply.header("cost-bin"), "adaAQ");
  }
  EXPECT_EQ(
      told(post(server, R"({"number":1})")),
      R"(404 {"code":5,"message":"no \"7\"\n�","details":[{"@type":"type.googleapis.com/probe.Note","number":"1"}]})");
}

HTTP_TEST(Json, OtherFailuresAreLoggedAndNotTold) {
  const servers::Folder folder;
  const Server server = shop({"--log.file", folder / "log"}, [](const Note& note) -> mt::Result<Note> {
    if (note.number() == 1) throw std::runtime_error("first secret");
    if (note.number() == 2) return mt::Error(std::errc::io_error, "second secret");
    throw mt::BadResult(mt::grpc::error(Code::aborted, "routine"));
  });
  for (const char* body : {R"({"number":1})", R"({"number":2})"})
    EXPECT_EQ(told(post(server, body)), R"(500 {"code":2,"message":"the handler failed"})");
  EXPECT_EQ(told(post(server, "{}")), R"(409 {"code":10,"message":"routine"})");
  EXPECT_EQ(server.app().stats().front().failed, 2);
  server.app().stop();
  EXPECT_THAT(folder.read("log"),
              testing::AllOf(HasSubstr("threw: first secret"), HasSubstr("failed: second secret"),
                             testing::Not(HasSubstr("routine"))));
}

HTTP_TEST(Json, IsNotThereForTheLiteRuntimeOrWhenTurnedOff) {
  const Server server = shop();
  EXPECT_EQ(post(server, "{}", json_type, "/lite.Small/Echo").status, 404);
  EXPECT_OK(client_of<lite::SmallClient>(server).Echo({}));
  const Server closed = shop({"--grpc.json=false"});
  EXPECT_EQ(post(closed, "{}").status, 404);
  EXPECT_OK(client_of<probe::ProbeClient>(closed).Unary({}));
}

}  // namespace
